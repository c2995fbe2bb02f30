/*
 * The prior on the steps of the two curves.
 */

/**
 * The prior variance of every state given the one before, in units of the noise variance.
 *
 * @param gap Distance from each time to the next
 * @param sigma_obs, sigma_trend, sigma_difference The three scales
 * @param start Prior SDs of the first level, slope and difference
 * @param divisor Half-normal variables that make the steps of the difference Cauchy
 * @return Variances of the first level; of the first slope and each change of it (the last slope
 *   leads nowhere, and gets zero); and of the first difference and each step of it
 */
tuple(real, vector, vector) state_variances(data vector gap, real sigma_obs, real sigma_trend,
                                            real sigma_difference, data vector start, vector divisor) {
  int n = rows(gap);
  vector[3] first = square(start / sigma_obs);
  vector[n + 1] slope = square(sigma_trend / sigma_obs)
                        * append_row(0, append_row((head(gap, n - 1) + tail(gap, n - 1)) / 2, 0));
  slope[1] = first[2];
  return (first[1], slope,
          append_row(first[3], square(sigma_difference / sigma_obs * gap ./ divisor)));
}

/**
 * A Cauchy step is a normal one whose SD is divided by a half-normal variable. This is the log
 * density of `mixing`, up to a constant, when log1p_exp(mixing) is that variable.
 *
 * On the log scale the variable's density ends in a wall, where trajectories diverge. On this scale
 * that side is normal, and the side of the jumps is exponential.
 *
 * @param mixing Unconstrained mixing variables
 * @param divisor log1p_exp(mixing)
 */
real mixing_log_density(vector mixing, vector divisor) {
  return sum(mixing) - sum(divisor) - dot_self(divisor) / 2;
}
