/*
 * Two or more groups over time.
 *
 *   mean[g, t] = trend[t] + jumps[g, t] + drift[g, t]
 *   y          ~ normal(mean[g, t] + x * coefficient + subject_curve[i, g, t], noise[g, t])
 *
 * docs/time-series-model.md describes each component. The sampler moves only their scales, the Cauchy mixing
 * variables and the coefficients. The curves are integrated out, then drawn exactly in generated quantities.
 * The data arrive standardised.
 *
 * In the other families the mean is under a link, or the noise is Student's. The sampler then moves the groups'
 * means and the subjects' curves too, and the means are only divided into their components afterwards.
 */
functions {
  #include functions/components.stan
  #include functions/families.stan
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
  int<lower=0> J;                             // patterns, their places and the cells: see pool_subjects
  int<lower=0> V;
  int<lower=0> C;
  array[J, 2] int<lower=1> pattern;
  array[V] int<lower=1, upper=G * T> place;
  vector<lower=1>[V] repeats;
  vector[C] cell_value;
  matrix[C, P] cell_x;
  int<lower=0> R;                             // places where some cell has several rows
  array[R] int<lower=1, upper=G * T> repeated;
  vector[R] repeated_df;
  array[R] matrix[P + 1, P + 1] scatter;      // of the covariates and the value, within those cells

  int<lower=0, upper=4> family;               // Gaussian, or one of those in rows_log_likelihood
  int<lower=0, upper=1> has_noise;
  vector[T] may_vary;                         // zero where the groups share one spread
  int<lower=0> F;                             // the rest is empty for the Gaussian. The means that are free:
  array[F > 0 ? G * T : 0] int free_place;    // all but the other groups' up to the baseline
  array[2] int<lower=0> n_curves;             // of subjects in one group each, and shared by their groups
  int<lower=0> L;                             // cells whose noise is under the link
  int<lower=0> N;                             // rows
  array[N] int row_place, row_cell;
  array[2, N] int row_curve;                  // its place among all the times of all the curves
  matrix[N, P] row_x;
  vector[N] value, row_offset;
  array[N] int events, trials;
  real<lower=0> df;
  tuple(real, real, real) overdispersion_prior; // of its logarithm: the mean, a shared SD and a group's own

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
  vector[F] free_means;
  matrix[T, n_curves[1]] standard_own;
  matrix[T, n_curves[2]] standard_shared;
  vector[L] standard_noise;
  vector[family == 4 ? G + 1 : 0] standard_overdispersion;
}
transformed parameters {
  real sigma_obs, sigma_trend, sigma_difference;
  array[S] vector[4] subject_scales;
  real subject_length = least_length + exp(log_length);
  real noise_power = has_subjects ? free_power : 1;
  real line_growth = exp(log_line_growth), wave_growth = exp(log_wave_growth);
  vector[K] spread;
  matrix[G, 2] group_scales;                  // at the first time and at the last
  vector[G] noise_ratios = ones_vector(G), overdispersion = zeros_vector(G);
  if (family == 4) {
    overdispersion = exp(overdispersion_prior.1 + overdispersion_prior.2 * standard_overdispersion[G + 1]
                         + overdispersion_prior.3 * head(standard_overdispersion, G));
  }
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
  if (family > 0) {
    vector[N] eta = estimate[row_place] + row_offset + (P > 0 ? row_x * coefficient : zeros_vector(N));
    for (s in 1 : S) {
      matrix[T, T] curve_root = cholesky_decompose(add_diag(curve_covariance[s], 1e-10));
      eta += curve_size[row_place] .* to_vector(curve_root * (s == 1 ? standard_own : standard_shared))[row_curve[s]];
    }
    if (L > 0) {
      eta += sqrt(noise)[row_place] .* standard_noise[row_cell];
    }
    vector[G * T] scale = family == 4 ? to_vector(rep_matrix(overdispersion', T)) : sqrt(noise);
    target += rows_log_likelihood(family, value, events, trials, df, eta, scale[row_place]);
    to_vector(append_col(standard_own, standard_shared)) ~ std_normal();
    append_row(standard_noise, standard_overdispersion) ~ std_normal();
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
