/*
 * What the subjects say about the groups' means, with their own curves integrated out.
 *
 * The means of all G groups at all T times are one vector, a group at a time. A place is an index into it.
 * The rows of one subject at one place are a cell.
 */

/**
 * Pool the cells into an estimate of the means.
 *
 * Subjects who have the same rows at each place form a pattern, and share one inverse.
 *
 * @param covariance Of a subject's curve at all places
 * @param noise The variance of one row at each place
 * @param pattern For each: its number of subjects, and of places
 * @param place, repeats For each pattern in turn: its places, and how many rows a subject has at each
 * @param cell For each subject in turn: the means of its cells
 * @return The estimate; its covariance; and the log density of how the cells scatter about it
 */
tuple(vector, matrix, real) pool_subjects(matrix covariance, vector noise, data array[,] int pattern,
                                          data array[] int place, data vector repeats, vector cell) {
  int size_all = rows(noise);
  // So little precision says nothing, and gives an estimate to a place that has no rows.
  matrix[size_all, size_all] precision = 1e-9 * identity_matrix(size_all);
  vector[size_all] pull = zeros_vector(size_all);
  real deviance = 0;
  int first_place = 1;
  int first_cell = 1;
  for (j in 1 : size(pattern)) {
    int subjects = pattern[j, 1];
    int n = pattern[j, 2];
    array[n] int at = segment(place, first_place, n);
    matrix[n, n] own = add_diag(covariance[at, at], noise[at] ./ segment(repeats, first_place, n));
    matrix[n, n] weights = inverse(own);
    matrix[n, subjects] values = to_matrix(segment(cell, first_cell, n * subjects), n, subjects);
    matrix[n, subjects] weighted = weights * values;
    deviance += subjects * log_determinant(own) + dot_product(to_vector(values), to_vector(weighted));
    precision[at, at] = precision[at, at] + subjects * weights;
    pull[at] = pull[at] + weighted * ones_vector(subjects);
    first_place += n;
    first_cell += n * subjects;
  }
  matrix[size_all, size_all] root = cholesky_decompose(symmetrize_from_lower_tri(precision));
  matrix[size_all, size_all] uncertainty = chol2inv(root);
  vector[size_all] estimate = uncertainty * pull;
  return (estimate, uncertainty, (dot_product(pull, estimate) - deviance) / 2 - sum(log(diagonal(root))));
}

/**
 * The covariance at all places, from what every two groups share and from what each has of its own.
 */
matrix over_groups(matrix shared, array[] matrix own) {
  int G = size(own);
  int T = rows(shared);
  matrix[G * T, G * T] covariance;
  for (a in 1 : G) {
    for (b in 1 : G) {
      covariance[(a - 1) * T + 1 : a * T, (b - 1) * T + 1 : b * T] = a == b ? shared + own[a] : shared;
    }
  }
  return covariance;
}
