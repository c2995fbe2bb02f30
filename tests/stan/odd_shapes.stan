// Every kind of data and output, and faults on request.
data {
  int N;
  array[N] int<lower=1, upper=2> count;
  matrix[N, 2] x;
  tuple(int, vector[2]) pair;
  int fault;
}
parameters {
  real mu;
  real neck;
  cholesky_factor_corr[2] L;
  tuple(real, vector[2]) both;
  vector[0] nothing;
}
model {
  mu ~ std_normal();
  neck ~ normal(0, fault == 1 ? exp(3 * mu) : 1);
  L ~ lkj_corr_cholesky(2);
  both.1 ~ std_normal();
  both.2 ~ normal(pair.2, 1);
  if (fault == 2) target += negative_infinity();
  if (fault == 3) target += x[N + 1, 1];
}
generated quantities {
  matrix[N, 2] echo = x;
  real unset;
  real root = fault == 4 ? sqrt(mu) : 1;
  int rare = mu > 3.2;
  array[N] int y_rep = poisson_log_rng(rep_vector(mu, N));
  vector[N] log_lik = to_vector(count) * mu;
}
