/*
 * Two or more groups over time.
 *
 *   mean[g, t] = trend[t] + jumps[g, t] + drift[g, t]
 *   y          ~ normal(mean[g, t] + x * coefficient + subject_curve[i, g, t], noise[g, t])
 *
 * docs/time-series-model.md describes each component. The sampler moves only their scales, the Cauchy mixing
 * variables and the coefficients. The curves are integrated out, then drawn exactly in generated quantities.
 * The data arrive standardised.
 */
functions {
  #include functions/components.stan
  #include functions/pooling.stan
  #include functions/steps.stan

  /** A scale moves linearly above its typical size. On the log scale it would meet a wall there. */
  vector as_scales(vector free, data vector typical) {
    return typical .* log1p_exp(free);
  }

  /** Student's distribution of several numbers together, with 3 degrees of freedom. */
  real together_lpdf(vector standard) {
    return -(3.0 + rows(standard)) / 2 * log1p(dot_self(standard) / 3);
  }
}
data {
  int<lower=3> T;
  int<lower=2> G;
  vector<lower=0>[T - 1] gap;                 // from each time to the next, in median gaps
  vector[T] clock;                            // the time of the drift and the subjects, from 0 to 1
  vector[T] may_differ;                       // zero up to the baseline, and then one
  vector<lower=0>[T] drift_size;
  tuple(real, real, real, real, real) drift_shape; // its level, slope, walk, bend and length

  int<lower=2> K;                             // knots of the spread
  matrix[T, K] from_knots;                    // straight lines between them
  int<lower=1, upper=K> anchor;               // where the spread is one
  matrix[G, G - 1] group_basis;               // orthonormal columns that sum to zero

  int<lower=0, upper=2> S;                    // a subject's curves: none, its own, or also a shared one
  int<lower=0> P;                             // covariates
  int<lower=1> J;                             // patterns, their places and the cells: see pool_subjects
  int<lower=1> V;
  int<lower=1> C;
  array[J, 2] int<lower=1> pattern;
  array[V] int<lower=1, upper=G * T> place;
  vector<lower=1>[V] repeats;
  vector[C] cell_value;
  matrix[C, P] cell_x;
  int<lower=0> R;                             // places where some cell has several rows
  array[R] int<lower=1, upper=G * T> repeated;
  vector[R] repeated_df;
  array[R] matrix[P + 1, P + 1] scatter;      // of the covariates and the value, within those cells

  vector<lower=0>[3] scale_prior;             // half-normal SDs of sigma_obs, sigma_trend, sigma_difference
  array[S] vector<lower=0>[4] subject_prior;  // and of the level, slope, walk and bend
  vector<lower=0>[3] typical;                 // guesses at them, which change the geometry and nothing else
  array[S] vector<lower=0>[4] subject_typical;
  real<lower=0> level_prior, slope_prior, difference_prior, coefficient_prior;
  real<lower=0> least_length;
  tuple(real, real) length_prior;             // the mean and SD of the logarithm of the rest
  tuple(real, real) power_prior;              // the mean and SD of noise_power
  real<lower=0> warp_prior, group_scale_prior, group_tilt_prior, noise_ratio_prior, growth_prior;
  vector<lower=0>[K - 1] spread_prior;
  vector<lower=0>[G * T] extra_noise;         // a variance that is not learnt
}
transformed data {
  int has_subjects = S > 0;
  matrix[T, T] bends = trend_basis(gap);
  matrix[T, T] trend_starts = tcrossprod(diag_post_multiply(bends[ : , 1 : 2], [level_prior, slope_prior]));
  matrix[T, T] trend_turns = tcrossprod(bends[ : , 3 : ]);
  matrix[T, T] drift_line, drift_wave;
  {
    real level, slope, walk, bend, length;
    (level, slope, walk, bend, length) = drift_shape;
    drift_line = line_covariance(clock, level, slope);
    drift_wave = wave_covariance(clock, walk, bend, length);
  }
}
parameters {
  vector[3] free_scales;
  array[S] vector[4] free_subject_scales;
  real log_length, subject_warp, free_power;  // without subjects, only their priors bear on these
  vector[G - 1] standard_scale, standard_tilt;
  array[has_subjects] vector[G - 1] standard_ratio;
  vector[K - 1] standard_steps;
  real<lower=0> log_line_growth, log_wave_growth;
  array[G] vector[T - 1] mixing;
  vector[P] coefficient;
}
transformed parameters {
  real sigma_obs, sigma_trend, sigma_difference;
  array[S] vector[4] subject_scales;
  real subject_length = least_length + exp(log_length);
  real noise_power = has_subjects ? free_power : 1;
  real line_growth = exp(log_line_growth), wave_growth = exp(log_wave_growth);
  vector[K] spread;
  matrix[G, 2] group_scales;                  // at the first time and at the last
  vector[G] noise_ratios = ones_vector(G);
  {
    vector[3] scales = as_scales(free_scales, typical);
    (sigma_obs, sigma_trend, sigma_difference) = (scales[1], scales[2], scales[3]);
    for (s in 1 : S) {
      subject_scales[s] = as_scales(free_subject_scales[s], subject_typical[s]);
    }
    vector[K] log_spread = append_row(0, cumulative_sum(spread_prior .* standard_steps));
    spread = exp(log_spread - log_spread[anchor]);
    vector[G] log_scale = group_scale_prior * (group_basis * standard_scale);
    vector[G] tilt = group_tilt_prior * (group_basis * standard_tilt);
    group_scales = exp(append_col(log_scale - tilt, log_scale + tilt));
    if (has_subjects) {
      noise_ratios = exp(noise_ratio_prior * (group_basis * standard_ratio[1]));
    }
  }
}
model {
  #include functions/covariances.stan

  target += scatter_density + multi_normal_cholesky_lupdf(estimate | zeros_vector(G * T), root);
  for (r in 1 : R) {
    real squares = quad_form(scatter[r], append_row(coefficient, -1));
    target += -(repeated_df[r] * log(noise[repeated[r]]) + squares / noise[repeated[r]]) / 2;
  }

  [sigma_obs, sigma_trend, sigma_difference] ~ normal(0, scale_prior);
  target += sum(log_inv_logit(free_scales));
  for (s in 1 : S) {
    subject_scales[s] ~ normal(0, subject_prior[s]);
    target += sum(log_inv_logit(free_subject_scales[s]));
  }
  log_length ~ normal(length_prior.1, length_prior.2);
  subject_warp ~ normal(0, warp_prior);
  free_power ~ normal(power_prior.1, power_prior.2);
  standard_scale ~ together();
  standard_tilt ~ together();
  for (ratio in standard_ratio) {
    ratio ~ together();
  }
  standard_steps ~ student_t(3, 0, 1);
  [log_line_growth, log_wave_growth] ~ exponential(1 / growth_prior);
  for (g in 1 : G) {
    target += mixing_log_density(mixing[g], log1p_exp(mixing[g]));
  }
  coefficient ~ normal(0, coefficient_prior);
}
generated quantities {
  vector[T] trend;
  matrix[G, T] jumps, drift;
  {
    #include functions/covariances.stan

    // Draw each component and the estimate's error from their priors, then share out what they leave.
    vector[T] trend_sds = append_row([level_prior, slope_prior]', rep_vector(sigma_trend, T - 2));
    matrix[T, T] drift_root = cholesky_decompose(drift_shape_covariance);
    trend = bends * to_vector(normal_rng(0, trend_sds));
    for (g in 1 : G) {
      jumps[g] = (may_differ .* cumulative_sum(to_vector(normal_rng(0, sqrt(jump_variances[g])))))';
      drift[g] = (may_differ .* drift_size .* multi_normal_cholesky_rng(zeros_vector(T), drift_root))';
    }
    vector[G * T] left = multi_normal_rng(estimate, uncertainty) - to_vector(rep_matrix(trend, G) + (jumps + drift)');
    matrix[T, G] pull = to_matrix(mdivide_right_tri_low(mdivide_left_tri_low(root, left)', root), T, G);
    trend += trend_covariance * (pull * ones_vector(G));
    drift += (drift_covariance * pull)';
    for (g in 1 : G) {
      jumps[g] += (own_jumps[g] * pull[ : , g])';
    }
  }
}
