/** Of all the rows, less terms that no parameter enters. */
real log_likelihood(int family, data vector y, data vector weight, real observations, vector eta, real scale) {
  if (family == 0) {
    return -observations * log(scale) - 0.5 * dot_product(weight, square(y - eta)) / square(scale);
  }
  if (family == 1) {
    return dot_product(weight .* y, eta) - dot_product(weight, log1p_exp(eta));
  }
  if (family == 2) {
    return dot_product(weight .* y, eta) - dot_product(weight, exp(eta));
  }
  // The variance is the mean plus the square of the scale times the mean.
  real shape = inv_square(fmax(scale, 1e-4));
  vector[rows(y)] log_odds = eta - log(shape);
  return dot_product(weight, lgamma(y + shape) - lgamma(shape) + y .* log_odds - (y + shape) .* log1p_exp(log_odds));
}

/** Cholesky's factor of the covariance of one level's effects in grouping g. */
matrix covariance_root(vector scales, array[] int width, int g) {
  int done = 0;
  for (h in 1 : g - 1) {
    done += (width[h] * (width[h] + 1)) %/% 2;
  }
  matrix[width[g], width[g]] root = rep_matrix(0, width[g], width[g]);
  for (a in 1 : width[g]) {
    real unexplained = scales[done + a];
    for (b in 1 : a - 1) {
      root[a, b] = unexplained * scales[done + b];
      unexplained *= sqrt(1 - square(scales[done + b]));
    }
    root[a, a] = unexplained;
    done += a;
  }
  return root;
}

/**
 * Cholesky's factor of a sparse matrix, in the places of its lower triangle. Column j has the entries from
 * start[j] on, beginning at the diagonal, and has places for all that the factor fills.
 */
vector sparse_cholesky(vector entries, array[] int start, array[] int row_of) {
  vector[rows(entries)] L = entries;
  for (j in 1 : size(start) - 1) {
    int last = start[j + 1] - 1;
    L[start[j] : last] = L[start[j] : last] / sqrt(L[start[j]]);
    for (a in start[j] + 1 : last) {
      int place = start[row_of[a]];
      for (b in a : last) {
        while (row_of[place] != row_of[b]) {
          place += 1;
        }
        L[place] -= L[a] * L[b];
      }
    }
  }
  return L;
}

/**
 * The effects that z stands for: their mean under a Gaussian likelihood, plus inverse(L') z, where L L' is
 * their precision under it. That likelihood has the precision weight * gram and, at the anchor, the slope
 * weight * pull. Effect k is column_of[k] of L, and a level's effects are neighbours there.
 */
vector effects_jacobian(vector z, vector scales, real weight, array[] int levels, array[] int width,
                        data vector coefficient_mean, data matrix coefficient_precision, data vector anchor,
                        array[] int column_of, array[] int start, array[] int row_of, data vector gram,
                        data vector pull) {
  int G = size(levels);
  int K = rows(z);
  vector[rows(gram)] L = weight * gram;
  vector[K] change = weight * pull;
  int k = 1;
  for (g in 1 : G + 1) {
    int q = g > G ? rows(coefficient_mean) : width[g];
    matrix[q, q] precision = g > G ? coefficient_precision : chol2inv(covariance_root(scales, width, g));
    for (level in 1 : (g > G ? 1 : levels[g])) {
      int j = column_of[k];
      change[j : j + q - 1] += precision * ((g > G ? coefficient_mean : zeros_vector(q)) - segment(anchor, k, q));
      for (a in 1 : q) {
        L[start[j + a - 1] : start[j + a - 1] + q - a] += precision[a : q, a];
      }
      k += q;
    }
  }
  L = sparse_cholesky(L, start, row_of);
  for (j in 1 : K) {
    change[j] /= L[start[j]];
    for (a in start[j] + 1 : start[j + 1] - 1) {
      change[row_of[a]] -= L[a] * change[j];
    }
  }
  change += z;
  for (back in 1 : K) {
    int j = K + 1 - back;
    for (a in start[j] + 1 : start[j + 1] - 1) {
      change[j] -= L[a] * change[row_of[a]];
    }
    change[j] /= L[start[j]];
  }
  jacobian += -sum(log(L[start[1 : K]]));
  return anchor + change[column_of];
}
