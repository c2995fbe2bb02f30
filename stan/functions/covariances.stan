// The part of series.stan that both its model and its generated quantities begin with: from the parameters
// to the subjects' estimate of the groups' means, and to the covariances of the components of those means.

// A subject's own curve in each group, the curve that its groups share, and the noise.
array[2] matrix[T, T] curve_covariance = rep_array(rep_matrix(0, T, T), 2);
real curve_variance = 0;
for (s in 1 : S) {
  real level = subject_scales[s, 1], slope = subject_scales[s, 2];
  real walk = subject_scales[s, 3], bend = subject_scales[s, 4];
  curve_covariance[s] = line_covariance(clock, level, slope)
                        + wave_covariance(warped(clock, subject_warp), walk, bend, subject_length);
  curve_variance += square(level) + square(walk) + square(bend);
}
real noise_variance = has_noise * square(sigma_obs) + 1e-60;
vector[K] of_curve, of_noise;
(of_curve, of_noise) = divide_spread(spread, curve_variance, noise_variance, noise_power);
matrix[T, G] group_scale = 1 + diag_pre_multiply(may_vary, append_col(1 - clock, clock) * group_scales' - 1);
matrix[T, G] noise_ratio = 1 + may_vary * (noise_ratios' - 1);
vector[G * T] curve_size = to_vector(diag_pre_multiply(from_knots * of_curve, group_scale));
vector[G * T] noise_size = to_vector(diag_pre_multiply(from_knots * of_noise, noise_ratio .* group_scale));
vector[G * T] noise = extra_noise + noise_variance * square(noise_size);

vector[G * T] estimate;
matrix[G * T, G * T] uncertainty;
real scatter_density = 0;
if (family == 0) {
  (estimate, uncertainty, scatter_density) = pool_subjects(
    quad_form_diag(over_groups(curve_covariance[2], rep_array(curve_covariance[1], G)), curve_size),
    noise, pattern, place, repeats, P > 0 ? cell_value - cell_x * coefficient : cell_value);
} else {
  // The means are parameters. A trace of uncertainty lets those that are equal have a density.
  estimate = free_means[free_place];
  uncertainty = 1e-7 * identity_matrix(G * T);
}

// The groups' means. Two groups' jumps differ by a Cauchy walk whose scale is sigma_difference.
matrix[T, T] trend_covariance = trend_starts + square(sigma_trend) * trend_turns;
matrix[T, T] drift_shape_covariance = square(line_growth) * drift_line + square(wave_growth) * drift_wave;
matrix[T, T] drift_covariance = quad_form_diag(drift_shape_covariance, may_differ .* drift_size);
array[G] vector[T] jump_variances;
array[G] matrix[T, T] own_jumps, own_covariance;
for (g in 1 : G) {
  jump_variances[g] = append_row(square(line_growth * difference_prior) / 2,
                                 square(sigma_difference / 2 * gap ./ log1p_exp(mixing[g])));
  own_jumps[g] = quad_form_diag(jumps_covariance(jump_variances[g]), may_differ);
  own_covariance[g] = own_jumps[g] + drift_covariance;
}
matrix[G * T, G * T] root = cholesky_decompose(over_groups(trend_covariance, own_covariance) + uncertainty);
