// Calls the functions of the article's model on given numbers.
functions {
  #include functions/curves.stan
  #include functions/steps.stan
}
data {
  int T;
  vector[T - 1] gap;
  array[2] vector[T] rows_at;
  array[2] vector[T] total;
  real sum_of_squares;
  real level_mean;
  vector[3] scales;
  vector[3] start;
  vector[T - 1] mixing;
  int R;
  array[R, 2 * T + 1] real noise;
  int G;
  vector[G] grid;
}
generated quantities {
  real level_variance;
  vector[T] slope_variance;
  vector[T] step_variance;
  real explained;
  real log_determinant;
  real marginal;
  array[R] vector[2 * T] curves;
  vector[G] log_density;
  {
    tuple(real, vector[T], vector[T]) variances
      = state_variances(gap, scales[1], scales[2], scales[3], start, log1p_exp(mixing));
    (level_variance, slope_variance, step_variance) = variances;
    explained = backward_filter(gap, rows_at, total, level_mean, variances).1;
    log_determinant = backward_filter(gap, rows_at, total, level_mean, variances).2;
    marginal = marginal_log_likelihood(gap, rows_at, total, level_mean, variances, sum_of_squares, scales[1]);
    for (r in 1 : R) {
      tuple(vector[T], vector[T]) drawn = draw_curves(gap, rows_at, total, level_mean, variances, noise[r]);
      curves[r] = append_row(drawn.1, drawn.2);
    }
    for (g in 1 : G) {
      log_density[g] = mixing_log_density([grid[g]]', log1p_exp([grid[g]]'));
    }
  }
}
