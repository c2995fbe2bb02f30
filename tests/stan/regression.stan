// Logistic (family 1) or negative binomial (family 2) regression, to check the built-in posterior.
data {
  int N;
  int P;
  int family;
  matrix[N, P] x;
  array[N] int y;
  vector[P] prior_sd;
}
parameters {
  vector[P] beta;
  real<lower=0> overdispersion;
}
model {
  beta ~ normal(0, prior_sd);
  overdispersion ~ std_normal();
  if (family == 1) {
    y ~ bernoulli_logit(x * beta);
  } else {
    y ~ neg_binomial_2_log(x * beta, inv_square(overdispersion));
  }
}
