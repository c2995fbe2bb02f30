/*
 * Two groups over time, with independent rows.
 *
 *   trend[t]      ~ normal(2 trend[t-1] - trend[t-2], sigma_trend)
 *   difference[t] ~ cauchy(difference[t-1], sigma_difference)
 *   y             ~ normal(trend[t] + group * difference[t], sigma_obs)
 *
 * With uneven times the Cauchy scale is multiplied by the gap, and the variance of a change of slope
 * by the mean of the gaps on either side. The sampler moves only the three scales and the Cauchy
 * mixing variables. The curves are integrated out, then drawn exactly in generated quantities.
 *
 * The data arrive standardised, as counts and sums at each time.
 */
functions {
  #include functions/curves.stan
  #include functions/steps.stan
}
data {
  int<lower=3> T;
  vector<lower=0>[T - 1] gap;           // from each time to the next, in median gaps
  array[2] vector<lower=0>[T] rows_at;  // rows at each time: both groups, then the second group
  array[2] vector[T] total;             // sums of the same rows
  real<lower=0> sum_of_squares;         // of all rows
  vector<lower=0>[3] scale_prior;       // half-normal SDs of sigma_obs, sigma_trend, sigma_difference
  vector<lower=0>[3] start_prior;       // normal SDs of the first level, slope and difference
  real level_mean;                      // prior mean of the first level
  real<lower=0> noise_floor;            // keeps the posterior proper when the curves can fit exactly
}
parameters {
  real<lower=noise_floor> sigma_obs;
  real<lower=0> sigma_trend;
  real<lower=0> sigma_difference;
  vector[T - 1] mixing;
}
model {
  vector[T - 1] divisor = log1p_exp(mixing);
  target += marginal_log_likelihood(
    gap, rows_at, total, level_mean,
    state_variances(gap, sigma_obs, sigma_trend, sigma_difference, start_prior, divisor),
    sum_of_squares, sigma_obs);
  target += mixing_log_density(mixing, divisor);
  [sigma_obs, sigma_trend, sigma_difference] ~ normal(0, scale_prior);
}
generated quantities {
  vector[T] trend;
  vector[T] difference;
  (trend, difference) = draw_curves(
    gap, rows_at, total, level_mean,
    state_variances(gap, sigma_obs, sigma_trend, sigma_difference, start_prior, log1p_exp(mixing)),
    normal_rng(zeros_vector(2 * T + 1), sigma_obs));
}
