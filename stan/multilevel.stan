/*
 * Regression with group terms.
 *
 *   y                ~ family(eta, scale),  eta = offset + W * effects
 *   a level's effects ~ multi_normal(0, diag(sd) * correlation * diag(sd))
 *   coefficients     ~ multi_normal(mean, inverse(precision))
 *   sd, scale        ~ half-normal
 *   correlation      ~ LKJ, through beta priors on its canonical partial correlations
 *
 * The vector of effects holds each grouping's, level by level, and then the coefficients. The scales hold
 * each grouping's lower triangle, row by row, with the SDs on its diagonal, and then the family's scale.
 *
 * The sampler moves z, which `effects_jacobian` turns into the effects. That takes the funnel away, and
 * leaves the posterior as the model block states it. The data arrive in standard units.
 */
functions {
  #include functions/multilevel.stan
}
data {
  int<lower=0, upper=3> family;         // Gaussian, binomial, Poisson or negative binomial
  int<lower=1> N;
  vector[N] y;                          // a binomial outcome is a share
  vector<lower=0>[N] weight;            // precisions, trials, or how often a row counts
  real<lower=0> observations;           // of a Gaussian outcome
  vector[N] eta_offset;

  int<lower=1> G;                       // groupings
  array[G] int<lower=2> levels;
  array[G] int<lower=1> width;          // effects of one level
  int<lower=1> P;                       // coefficients
  int<lower=1> K;                       // all effects
  int<lower=1> E;                       // W, as compressed rows
  vector[E] entry;
  array[E] int<lower=1, upper=K> entry_column;
  array[N + 1] int row_start;

  vector[P] coefficient_mean;
  matrix[P, P] coefficient_precision;
  int<lower=2> S;                       // scales
  vector[S] known;                      // the values of those that have no prior
  int<lower=1> D;
  array[D] int sd_at;
  vector<lower=0>[D] sd_prior;
  int<lower=0> C;
  array[C] int partial_at;
  vector<lower=0>[C] partial_shape;

  // A Gaussian likelihood that is near the true one, which serves only to choose the sampler's coordinates.
  vector[K] anchor;
  array[K] int<lower=1, upper=K> column_of;
  int<lower=1> F;
  array[K + 1] int factor_start;
  array[F] int<lower=1, upper=K> factor_row;
  vector[F] gram;
  vector[K] pull;
}
parameters {
  vector<lower=0>[D] sds;
  vector<lower=-1, upper=1>[C] partial;
  vector[K] z;
}
transformed parameters {
  vector[S] scales = known;
  scales[sd_at] = sds;
  scales[partial_at] = partial;
  vector[K] effects
    = effects_jacobian(z, scales, family == 0 ? inv_square(scales[S]) : 1.0, levels, width, coefficient_mean,
                       coefficient_precision, anchor, column_of, factor_start, factor_row, gram, pull);
}
model {
  vector[N] eta = eta_offset + csr_matrix_times_vector(N, K, entry, entry_column, row_start, effects);
  target += log_likelihood(family, y, weight, observations, eta, scales[S]);

  int first = 1;
  for (g in 1 : G) {
    matrix[width[g], levels[g]] own = to_matrix(segment(effects, first, width[g] * levels[g]), width[g], levels[g]);
    matrix[width[g], width[g]] root = covariance_root(scales, width, g);
    target += -0.5 * dot_self(to_vector(mdivide_left_tri_low(root, own))) - levels[g] * sum(log(diagonal(root)));
    first += width[g] * levels[g];
  }
  target += -0.5 * quad_form(coefficient_precision, tail(effects, P) - coefficient_mean);
  sds ~ normal(0, sd_prior);
  (partial + 1) / 2 ~ beta(partial_shape, partial_shape);
}
