/**
 * The log likelihood of rows that are not Gaussian.
 *
 * @param family 1 for Student's, 2 for the binomial, 3 for Poisson's and 4 for the negative binomial
 * @param eta The mean, its log odds or its logarithm
 * @param scale Student's, or the negative binomial's overdispersion
 */
real rows_log_likelihood(int family, data vector value, data array[] int events, data array[] int trials,
                         data real df, vector eta, vector scale) {
  if (family == 1) {
    return student_t_lpdf(value | df, eta, scale);
  } else if (family == 2) {
    return binomial_logit_lpmf(events | trials, eta);
  } else if (family == 3) {
    return poisson_log_lpmf(events | eta);
  }
  return neg_binomial_2_log_lpmf(events | eta, inv_square(scale));
}
