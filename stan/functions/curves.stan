/*
 * The trend and the difference, integrated out and drawn again.
 *
 * The state at a time is (a, b, d): the trend, the slope that leads to the next time, and the
 * difference. Given the variances of their steps the states are jointly normal, so the data from one
 * time on say exp(-x' J x / 2 + e' x) about its state x. The filter carries J and e from the last
 * time to the first. In this form a variance may be as near zero or as wide as it likes.
 *
 * Variances are in units of the noise variance, so that the data enter as plain counts and sums.
 */

/**
 * Integrate out the states.
 *
 * @param gap Distance from each time to the next
 * @param rows_at Rows at each time: of both groups in [1], of the second group in [2]
 * @param total Sums of the same rows
 * @param level_mean Prior mean of the first level
 * @param variances As state_variances returns them
 * @return For rows y of covariance V, with r = y - level_mean: y'y - r' inverse(V) r; log det V; what
 *   the data say about the first level, (Jaa, ea); and what they say about each time's step of the
 *   difference, (Jad, Jbd, Jdd, ed), and then change of slope, (Jab, Jbb, Jbd, eb)
 */
tuple(real, real, tuple(real, real), tuple(vector, vector, vector, vector),
      tuple(vector, vector, vector, vector))
backward_filter(data vector gap, data array[] vector rows_at, data array[] vector total,
                data real level_mean, tuple(real, vector, vector) variances) {
  int T = rows(gap) + 1;
  real level_variance;
  vector[T] slope_variance, step_variance;
  (level_variance, slope_variance, step_variance) = variances;
  vector[T] step_Jad, step_Jbd, step_Jdd, step_ed, turn_Jab, turn_Jbb, turn_Jbd, turn_eb;
  vector[T] inflation;
  real explained = 0;
  real Jaa = 0, Jab = 0, Jad = 0, Jbb = 0, Jbd = 0, Jdd = 0, ea = 0, eb = 0, ed = 0;
  for (back in 1 : T) {
    int t = T + 1 - back;
    if (t < T) {
      // The next level is a + gap * b.
      real next_Jab = Jab;
      Jab = fma(gap[t], Jaa, Jab);
      Jbb = fma(gap[t], Jab + next_Jab, Jbb);
      Jbd = fma(gap[t], Jad, Jbd);
      eb = fma(gap[t], ea, eb);
    }
    Jaa += rows_at[1, t];
    Jad += rows_at[2, t];
    Jdd += rows_at[2, t];
    ea += total[1, t];
    ed += total[2, t];

    // The step of the difference into this time.
    step_Jad[t] = Jad;
    step_Jbd[t] = Jbd;
    step_Jdd[t] = Jdd;
    step_ed[t] = ed;
    real step_inflation = fma(step_variance[t], Jdd, 1);
    real gain = -step_variance[t] / step_inflation;
    real gain_a = gain * Jad;
    real gain_b = gain * Jbd;
    explained = fma(gain, square(ed), explained);
    Jaa = fma(gain_a, Jad, Jaa);
    Jab = fma(gain_a, Jbd, Jab);
    Jbb = fma(gain_b, Jbd, Jbb);
    ea = fma(gain_a, ed, ea);
    eb = fma(gain_b, ed, eb);
    Jad /= step_inflation;
    Jbd /= step_inflation;
    Jdd /= step_inflation;
    ed /= step_inflation;

    // The change of slope at this time.
    turn_Jab[t] = Jab;
    turn_Jbb[t] = Jbb;
    turn_Jbd[t] = Jbd;
    turn_eb[t] = eb;
    real slope_inflation = fma(slope_variance[t], Jbb, 1);
    gain = -slope_variance[t] / slope_inflation;
    gain_a = gain * Jab;
    real gain_d = gain * Jbd;
    explained = fma(gain, square(eb), explained);
    Jaa = fma(gain_a, Jab, Jaa);
    Jad = fma(gain_a, Jbd, Jad);
    Jdd = fma(gain_d, Jbd, Jdd);
    ea = fma(gain_a, eb, ea);
    ed = fma(gain_d, eb, ed);
    Jab /= slope_inflation;
    Jbb /= slope_inflation;
    Jbd /= slope_inflation;
    eb /= slope_inflation;

    inflation[t] = step_inflation * slope_inflation;
  }
  real level_inflation = fma(level_variance, Jaa, 1);
  real level_explained = level_variance * square(ea) + level_mean * (2 * ea - Jaa * level_mean);
  return (level_explained / level_inflation - explained,
          sum(log(inflation)) + log(level_inflation), (Jaa, ea),
          (step_Jad, step_Jbd, step_Jdd, step_ed), (turn_Jab, turn_Jbb, turn_Jbd, turn_eb));
}

/**
 * One state, from its prior and from what the data say about it.
 *
 * @param previous Prior mean
 * @param variance Prior variance
 * @param precision The state's own entry of J
 * @param pull Its entry of e, less the terms of the states already drawn
 * @param noise A standard normal draw times the noise SD
 */
real next_state(real previous, real variance, real precision, real pull, real noise) {
  real inflation = fma(variance, precision, 1);
  return (previous + variance * pull + sqrt(variance * inflation) * noise) / inflation;
}

/**
 * Turn independent noise into a posterior draw of both curves. Zero noise gives their mean.
 *
 * The first five arguments are those of backward_filter.
 *
 * @param noise Standard normal draws times the noise SD: the first level, then two for each time
 * @return The trend and the difference
 */
tuple(vector, vector)
draw_curves(data vector gap, data array[] vector rows_at, data array[] vector total,
            data real level_mean, tuple(real, vector, vector) variances,
            array[] real noise) {
  int T = rows(gap) + 1;
  real level_variance, explained, log_determinant, Jaa, ea;
  vector[T] slope_variance, step_variance;
  vector[T] step_Jad, step_Jbd, step_Jdd, step_ed, turn_Jab, turn_Jbb, turn_Jbd, turn_eb;
  (level_variance, slope_variance, step_variance) = variances;
  (explained, log_determinant, (Jaa, ea), (step_Jad, step_Jbd, step_Jdd, step_ed),
   (turn_Jab, turn_Jbb, turn_Jbd, turn_eb)) = backward_filter(gap, rows_at, total, level_mean, variances);
  vector[T] trend;
  vector[T] difference;
  real a = next_state(level_mean, level_variance, Jaa, ea, noise[1]);
  real b = 0;
  real d = 0;
  for (t in 1 : T) {
    if (t > 1) {
      a += gap[t - 1] * b;
    }
    b = next_state(b, slope_variance[t], turn_Jbb[t], turn_eb[t] - turn_Jab[t] * a - turn_Jbd[t] * d,
                   noise[2 * t]);
    d = next_state(d, step_variance[t], step_Jdd[t], step_ed[t] - step_Jad[t] * a - step_Jbd[t] * b,
                   noise[2 * t + 1]);
    trend[t] = a;
    difference[t] = d;
  }
  return (trend, difference);
}

/**
 * The log likelihood of all the rows, with the states integrated out, up to a constant.
 *
 * The first five arguments are those of backward_filter.
 *
 * @param sum_of_squares Of all rows
 * @param sigma_obs The noise SD
 */
real marginal_log_likelihood(data vector gap, data array[] vector rows_at, data array[] vector total,
                             data real level_mean, tuple(real, vector, vector) variances,
                             data real sum_of_squares, real sigma_obs) {
  int T = rows(gap) + 1;
  real explained, log_determinant;
  tuple(real, real) level;
  tuple(vector[T], vector[T], vector[T], vector[T]) steps, turns;
  (explained, log_determinant, level, steps, turns) = backward_filter(gap, rows_at, total, level_mean, variances);
  return -sum(rows_at[1]) * log(sigma_obs)
         - (log_determinant + (sum_of_squares - explained) / square(sigma_obs)) / 2;
}
