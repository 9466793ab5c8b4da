// Functions shared by all programs. Everything is standardised, and vectorised over subjects.

// The Cholesky factor of the covariance of (U, I, S), from their log SDs and their partial correlations on the atanh
// scale, as (U_U, I_U, S_U, I_0, S_0, S_1).
vector loadings(vector spread) {
  vector[3] sd = exp(spread[1:3]);
  vector[3] r = tanh(spread[4:6]);
  vector[3] c = inv(cosh(spread[4:6]));
  return [sd[1], sd[2] * r[1], sd[3] * r[2], sd[2] * c[1], sd[3] * c[2] * r[3], sd[3] * c[2] * c[3]]';
}

// A hazard's loadings on the three standard normals, from its associations with (I, S, U).
vector hazard_loadings(vector gamma, vector L) {
  return [gamma[1] * L[2] + gamma[2] * L[3] + gamma[3] * L[1], gamma[1] * L[4] + gamma[2] * L[5], gamma[2] * L[6]]';
}

// The prior of `spread`, with its Jacobian: inverse Wishart if it has degrees of freedom, or else half-normal and LKJ.
real spread_prior(vector spread, data vector sd_scale, data real lkj, data real wishart_df, data matrix wishart_root) {
  vector[3] log_c = -log(cosh(spread[4:6]));
  real uniform_correlations = 3 * log_c[1] + 3 * log_c[2] + 2 * log_c[3];
  if (wishart_df > 0) {
    vector[6] L = loadings(spread);
    row_vector[3] first = wishart_root[1] / L[1];
    row_vector[3] second = (wishart_root[2] - L[2] * first) / L[4];
    row_vector[3] third = (wishart_root[3] - L[3] * first - L[5] * second) / L[6];
    return uniform_correlations + 4 * sum(spread[1:3]) - (wishart_df + 4) * (sum(spread[1:3]) + sum(log_c))
           - 0.5 * (dot_self(first) + dot_self(second) + dot_self(third));
  }
  return uniform_correlations + 2 * (lkj - 1) * sum(log_c) + sum(spread[1:3]) - 0.5 * dot_self(exp(spread[1:3]) ./ sd_scale);
}

// The piecewise exponential log-likelihood. `exposure` has a column per piece.
real hazard(data vector event, data matrix exposure, data vector piece_events, vector log_hazards, vector predictor) {
  return dot_product(piece_events, log_hazards) + dot_product(event, predictor)
         - dot_product(exposure * exp(log_hazards), exp(predictor));
}

// Normal priors on linear functions of the parameters, and gamma priors on the exponentials of others.
real linear_priors(vector theta, data matrix normal_map, data vector normal_offset, data matrix gamma_map,
                   data vector gamma_offset, data real gamma_shape) {
  real total = -0.5 * dot_self(normal_map * theta + normal_offset);
  if (rows(gamma_map) > 0) {
    vector[rows(gamma_map)] logs = gamma_map * theta + gamma_offset;
    total += gamma_shape * sum(logs) - sum(exp(logs));
  }
  return total;
}
