/*
 * Two groups of subjects over time.
 *
 * The model is that of two_group_series.stan, with each subject's own curve added to its rows:
 *
 *   y ~ normal(trend[t] + group * difference[t] + subject_curve[t], sigma_obs)
 *
 * and with a smooth drift added to the difference. Subjects' curves are smooth and Cauchy steps are not,
 * so without it a steadily growing difference would be put down to the subjects.
 *
 * The sampler moves the eight scales and the Cauchy mixing variables. All curves are integrated out,
 * and the trend and difference are then drawn exactly in generated quantities.
 */
functions {
  #include functions/steps.stan
  #include functions/subjects.stan

  /** The prior of the curves: SDs of the trend's terms, and variances of the difference's jumps. */
  tuple(vector, vector) curve_priors(data vector gap, vector scales, data vector start, vector divisor) {
    int T = rows(gap) + 1;
    tuple(real, vector[T], vector[T]) variances = state_variances(gap, scales, start, divisor);
    return (scales[1] * sqrt(append_row(variances.1, head(variances.2, T - 1))), square(scales[1]) * variances.3);
  }
}
data {
  int<lower=3> T;
  vector<lower=0>[T - 1] gap;          // from each time to the next, in median gaps
  int<lower=1> J;                      // patterns, visits and pairs of visits: see pool_subjects
  int<lower=1> V;
  int<lower=1> W;
  array[J, 3] int<lower=1> pattern;
  array[V] int<lower=1, upper=T> visit;
  vector<lower=1>[V] repeats;
  vector[V] total;
  vector[W] scatter;
  real<lower=0> within_df;             // of rows about their subject's mean at their time
  real<lower=0> within_squares;
  vector<lower=0>[8] scale_prior;      // half-normal SDs, in the order of scales
  vector<lower=0>[3] start_prior;      // normal SDs of the first level, slope and difference
  real level_mean;
  real<lower=0> noise_floor;
  vector<lower=0>[8] typical;          // a guess at each scale. It changes the geometry, not the posterior
}
transformed data {
  matrix[T * T, 4] kernels = subject_kernels(gap);
  matrix[T, T] bends = trend_basis(gap);
  matrix[T, T] drifting = drift_kernel(gap);
  vector[8] floors = append_row(noise_floor, zeros_vector(7));
}
parameters {
  vector[8] free_scales;
  vector[T - 1] mixing;
}
transformed parameters {
  // sigma_obs, sigma_trend, sigma_difference, then the subjects' level, slope, walk and bend, then
  // sigma_drift. Above its typical size a scale moves linearly: on the log scale it would meet a wall.
  vector[8] scales = floors + typical .* log1p_exp(free_scales);
}
model {
  vector[T - 1] divisor = log1p_exp(mixing);
  tuple(real, array[2] matrix[T, T], array[2] vector[T]) pooled
    = pool_subjects(to_matrix(kernels * square(scales[4 : 7]), T, T), square(scales[1]), pattern, visit,
                    repeats, total, scatter);
  tuple(vector[T], vector[T]) prior = curve_priors(gap, scales, start_prior, divisor);
  tuple(matrix[2 * T, 2 * T], vector[2 * T]) whitened
    = whiten_curves(pooled.2, pooled.3, bends, prior.1,
                    cholesky_decompose(add_diag(square(scales[8]) * drifting, prior.2)), level_mean);
  target += (dot_self(whitened.2) - pooled.1 - within_squares / square(scales[1])) / 2
            - sum(log(diagonal(whitened.1))) - within_df * log(scales[1]);
  target += mixing_log_density(mixing, divisor) + sum(log_inv_logit(free_scales));
  target += normal_lpdf(scales | 0, scale_prior);
}
generated quantities {
  vector[T] trend;
  vector[T] difference;
  vector[T] drift;
  {
    tuple(vector[T], vector[T]) prior = curve_priors(gap, scales, start_prior, log1p_exp(mixing));
    matrix[T, T] root = cholesky_decompose(add_diag(square(scales[8]) * drifting, prior.2));
    tuple(real, array[2] matrix[T, T], array[2] vector[T]) pooled
      = pool_subjects(to_matrix(kernels * square(scales[4 : 7]), T, T), square(scales[1]), pattern, visit,
                      repeats, total, scatter);
    tuple(matrix[2 * T, 2 * T], vector[2 * T]) whitened
      = whiten_curves(pooled.2, pooled.3, bends, prior.1, root, level_mean);
    vector[2 * T] terms = mdivide_right_tri_low(to_row_vector(normal_rng(whitened.2, 1)), whitened.1)';
    vector[T] steps = root * tail(terms, T);
    trend = bends * (prior.1 .* head(terms, T));
    difference = cumulative_sum(steps);

    // The drift's share of those steps: draw both parts from their priors, then correct to the known sum.
    vector[T] smooth = zeros_vector(T);
    smooth[2 : ] = scales[8] * multi_normal_rng(zeros_vector(T - 1), drifting[2 : , 2 : ]);
    vector[T] excess = mdivide_left_tri_low(root, steps - smooth - to_vector(normal_rng(0, sqrt(prior.2))));
    drift = cumulative_sum(smooth + square(scales[8]) * drifting * mdivide_right_tri_low(excess', root)');
  }
}
