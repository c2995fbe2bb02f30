/*
 * The covariance over time of each kind of component.
 */

/**
 * A sum of independent steps, which are Cauchy once their variances are mixed.
 *
 * @param variances Of the first value, and of each later step
 */
matrix jumps_covariance(vector variances) {
  int T = rows(variances);
  vector[T] sums = cumulative_sum(variances);
  matrix[T, T] covariance;
  for (t in 1 : T) {
    covariance[ : , t] = append_row(head(sums, t), rep_vector(sums[t], T - t));
  }
  return covariance;
}

/**
 * The trend is this matrix times independent standard normals, each times its scale.
 *
 * @param gap Distance from each time to the next
 * @return Columns for the first level, the first slope, and the change of slope at each inner time
 */
matrix trend_basis(data vector gap) {
  int T = rows(gap) + 1;
  vector[T] x = append_row(0, cumulative_sum(gap));
  matrix[T, T] basis;
  basis[ : , 1] = ones_vector(T);
  basis[ : , 2] = x;
  for (t in 2 : T - 1) {
    basis[ : , t + 1] = fmax(x - x[t], 0) * sqrt((gap[t - 1] + gap[t]) / 2);
  }
  return basis;
}

/**
 * A level in mid-series, and a slope.
 *
 * @param clock The times, from 0 to 1
 */
matrix line_covariance(data vector clock, real level, real slope) {
  return square(level) + square(slope) * ((clock - 0.5) * (clock - 0.5)');
}

/**
 * Two stationary curves that fade equally fast: a rough walk (Ornstein-Uhlenbeck), and smooth bends
 * (Matern 3/2).
 *
 * @param clock The times, which may be warped
 */
matrix wave_covariance(vector clock, real walk, real bend, real length) {
  array[rows(clock)] real x = to_array_1d(clock);
  return gp_exponential_cov(x, walk, length / sqrt(3)) + gp_matern32_cov(x, bend, length);
}

/**
 * A clock whose pace changes steadily, by the factor exp(warp) over the series.
 */
vector warped(data vector clock, real warp) {
  int n = rows(clock) - 1;
  vector[n] pace = exp(warp * (head(clock, n) + tail(clock, n) - 1) / 2);
  return append_row(0, cumulative_sum(pace .* (tail(clock, n) - head(clock, n))));
}

/**
 * The factors of a subject's curve and of the noise.
 *
 * Together they grow as the spread, and the noise's is the curve's times spread^(power - 1).
 *
 * @param curve, noise Their variances where the spread is one
 */
tuple(vector, vector) divide_spread(vector spread, real curve, real noise, real power) {
  vector[rows(spread)] ratio = exp((power - 1) * log(spread));
  vector[rows(spread)] of_curve = spread .* sqrt((curve + noise) ./ (curve + noise * square(ratio)));
  return (of_curve, of_curve .* ratio);
}
