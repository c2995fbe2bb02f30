// Calls each function of stan/functions on given numbers.
functions {
  #include functions/curves.stan
  #include functions/steps.stan
  #include functions/subjects.stan
}
data {
  int T;
  vector[T - 1] gap;
  array[2] vector[T] count;
  array[2] vector[T] total;
  real level_mean;
  vector[3] scales;
  vector[3] start;
  vector[T - 1] mixing;
  int R;
  array[R, 2 * T + 1] real noise;
  int G;
  vector[G] grid;
  vector[4] subject_scales;
  vector[T] means;
}
generated quantities {
  real level_variance;
  vector[T] slope_variance;
  vector[T] step_variance;
  real explained;
  real log_determinant;
  array[R] vector[2 * T] curves;
  vector[G] log_density;
  matrix[T, T] covariance = to_matrix(subject_kernels(gap) * square(subject_scales), T, T);
  matrix[T, T] bends = trend_basis(gap);
  matrix[T, T] drifting = drift_kernel(gap);
  real misfit;
  array[2] matrix[T, T] P;
  array[2] vector[T] h;
  matrix[2 * T, 2 * T] root;
  vector[2 * T] whitened;
  // One subject in each group: the first is seen at every time, the second twice at the last.
  (misfit, P, h) = pool_subjects(covariance, 0.3, {{1, 1, T}, {2, 1, 1}},
                                 append_array(linspaced_int_array(T, 1, T), {T}),
                                 append_row(ones_vector(T), 2), append_row(means, 0.7),
                                 append_row(to_vector(means * means'), 0.49));
  (root, whitened) = whiten_curves(P, h, bends, linspaced_vector(T, 1, 2),
                                   cholesky_decompose(add_diag(drifting, 1)), level_mean);
  {
    tuple(real, vector[T], vector[T]) variances = state_variances(gap, scales, start, log1p_exp(mixing));
    (level_variance, slope_variance, step_variance) = variances;
    explained = backward_filter(gap, count, total, level_mean, variances).1;
    log_determinant = backward_filter(gap, count, total, level_mean, variances).2;
    for (r in 1 : R) {
      tuple(vector[T], vector[T]) drawn = draw_curves(gap, count, total, level_mean, variances, noise[r]);
      curves[r] = append_row(drawn.1, drawn.2);
    }
    for (g in 1 : G) {
      log_density[g] = mixing_log_density([grid[g]]', log1p_exp([grid[g]]'));
    }
  }
}
