/*
 * Subject curves, and the trend and difference beneath them, integrated out with dense matrices.
 *
 * A subject's curve is the sum of a level, a slope, a random walk and an integrated random walk. Each
 * starts at the first time, and its scale is its SD at the last.
 */

/**
 * The covariance of each part of a subject's curve, at a scale of one.
 *
 * @param gap Distance from each time to the next
 * @return A column for each part, which holds its flattened T by T matrix
 */
matrix subject_kernels(data vector gap) {
  int T = rows(gap) + 1;
  vector[T] x = append_row(0, cumulative_sum(gap)) / sum(gap);
  matrix[T * T, 4] kernels;
  for (i in 1 : T) {
    for (j in 1 : T) {
      real early = fmin(x[i], x[j]);
      kernels[(j - 1) * T + i] = [1, x[i] * x[j], early, square(early) * (3 * fmax(x[i], x[j]) - early) / 2];
    }
  }
  return kernels;
}

/**
 * The trend as a sum of independent terms.
 *
 * @param gap Distance from each time to the next
 * @return Columns for the first level, the first slope, and the change of slope at each inner time
 */
matrix trend_basis(data vector gap) {
  int T = rows(gap) + 1;
  vector[T] x = append_row(0, cumulative_sum(gap));
  matrix[T, T] basis;
  basis[ : , 1] = ones_vector(T);
  for (t in 2 : T) {
    basis[ : , t] = fmax(x - x[t - 1], 0);
  }
  return basis;
}

/**
 * The covariance of the drift's steps, at a scale of one.
 *
 * The drift is the smooth part of the difference. It starts at zero with a standard normal slope over the
 * whole series, and that slope then changes as the trend's does.
 *
 * @param gap Distance from each time to the next
 * @return A T by T matrix, whose first row and column stand for the first difference and are zero
 */
matrix drift_kernel(data vector gap) {
  int n = rows(gap);
  vector[n] share = gap / sum(gap);
  vector[n] slope_variance = cumulative_sum(append_row(1, 1.5 * (head(share, n - 1) + tail(share, n - 1))));
  matrix[n + 1, n + 1] kernel = rep_matrix(0, n + 1, n + 1);
  for (i in 1 : n) {
    for (j in 1 : n) {
      kernel[i + 1, j + 1] = share[i] * share[j] * slope_variance[min(i, j)];
    }
  }
  return kernel;
}

/**
 * What the subjects say about their group's mean curve m: exp(-m' P m / 2 + h' m).
 *
 * Subjects of one group with the same rows at each time form a pattern, and share one inverse. The last
 * four arguments run through the patterns, a visit at a time or, for scatter, a pair of visits.
 *
 * @param covariance Of a subject's curve at all times
 * @param noise Variance of one row
 * @param pattern For each: its group (1 or 2), its number of subjects, and its number of visits
 * @param visit The time of each visit
 * @param repeats The rows at each visit
 * @param total The sum over subjects of their mean at each visit
 * @param scatter The sum over subjects of the products of those means
 * @return Minus twice the log likelihood at m = 0, less constants; then P and h for each group
 */
tuple(real, array[] matrix, array[] vector)
pool_subjects(matrix covariance, real noise, data array[,] int pattern, data array[] int visit,
              data vector repeats, data vector total, data vector scatter) {
  int T = rows(covariance);
  array[2] matrix[T, T] P = rep_array(rep_matrix(0, T, T), 2);
  array[2] vector[T] h = rep_array(zeros_vector(T), 2);
  real misfit = 0;
  int first = 1;
  int first_pair = 1;
  for (j in 1 : size(pattern)) {
    int g = pattern[j, 1];
    int n = pattern[j, 3];
    array[n] int at = segment(visit, first, n);
    matrix[n, n] V = add_diag(covariance[at, at], noise ./ segment(repeats, first, n));
    matrix[n, n] W = inverse(V);
    misfit += pattern[j, 2] * log_determinant_spd(V)
              + dot_product(to_vector(W), segment(scatter, first_pair, n * n));
    P[g, at, at] = P[g, at, at] + (pattern[j, 2] == 1 ? W : pattern[j, 2] * W);
    h[g, at] = h[g, at] + W * segment(total, first, n);
    first += n;
    first_pair += n * n;
  }
  return (misfit, P, h);
}

/**
 * The posterior of the curves' independent terms, each with a standard normal prior.
 *
 * @param P, h As pool_subjects returns them
 * @param bends From trend_basis
 * @param sds Prior SDs of the trend's terms
 * @param root Cholesky factor of the prior covariance of the first difference and its steps
 * @param level_mean Prior mean of the first level
 * @return The Cholesky factor L of their precision, and L' times their mean
 */
tuple(matrix, vector) whiten_curves(array[] matrix P, array[] vector h, data matrix bends, vector sds,
                                    matrix root, data real level_mean) {
  int T = rows(bends);
  matrix[T, T] steps;
  matrix[T, T] mixed;
  // The difference is a sum of steps, so multiplying by their basis is summing from the end.
  for (t in 1 : T) {
    mixed[ : , t] = reverse(cumulative_sum(reverse(P[2, : , t])));
  }
  for (t in 1 : T) {
    steps[t] = reverse(cumulative_sum(reverse(mixed[t])));
  }
  mixed = diag_post_multiply(root' * (mixed * bends), sds);
  matrix[2 * T, 2 * T] precision
    = add_diag(append_row(append_col(quad_form_diag(quad_form(P[1] + P[2], bends), sds), mixed'),
                          append_col(mixed, quad_form(steps, root))), 1);
  vector[2 * T] pull = append_row(sds .* (bends' * (h[1] + h[2])),
                                  root' * reverse(cumulative_sum(reverse(h[2]))));
  pull[1] += level_mean / sds[1];
  matrix[2 * T, 2 * T] L = cholesky_decompose(symmetrize_from_lower_tri(precision));
  return (L, mdivide_left_tri_low(L, pull));
}
