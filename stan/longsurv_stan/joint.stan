// The joint model. In theta, each cause has three associations from first[c] on, then its log hazards and coefficients.
functions {
#include shared.stan
}
data {
#include population_data.stan
#include marker_data.stan
#include hazard_data.stan
  array[C] int first;
  matrix[N, C] residual;
  // Delayed entry: the exposure before it, and M nodes for the causes' linear predictors.
  matrix[N, K] exposure_before;
  int<lower=0> M;
  matrix[C, M] entry_nodes;
  vector[M] entry_weights;
}
parameters {
  vector[P] raw;
  vector[N] own;
  vector[N] z0;
  vector[N] z1;
}
model {
#include pulls.stan
#include subjects.stan
  target += marker_density;
  // The loadings of the last cause and of the first, whose lengths and angle are all that entry depends on.
  vector[3] k1 = hazard_loadings(theta[first[1]:first[1] + 2], L);
  vector[3] k2 = hazard_loadings(theta[first[C]:first[C] + 2], L);
  matrix[N, M] risk_before = rep_matrix(0, N, M);
  for (c in 1:C) {
    int k = c == 1 ? 0 : pieces[1];
    int j = c == 1 ? 0 : covariates[1];
    vector[pieces[c]] log_hazards = theta[first[c] + 3:first[c] + 2 + pieces[c]];
    vector[N] fixed = rep_vector(0, N);
    if (covariates[c] > 0) {
      fixed = z[:, j + 1:j + covariates[c]] * theta[first[c] + 3 + pieces[c]:first[c] + 2 + pieces[c] + covariates[c]];
    }
    target += hazard(event[:, c], exposure[:, k + 1:k + pieces[c]], piece_events[k + 1:k + pieces[c]], log_hazards,
                     fixed + theta[first[c]] * I + theta[first[c] + 1] * S + theta[first[c] + 2] * U);
    if (M > 0) {
      real length = sqrt(dot_self(k1) + 1e-12);
      real along = c == 1 ? length : dot_product(k1, k2) / length;
      row_vector[M] eta = along * entry_nodes[1];
      if (c == 2) eta += sqrt(dot_self(k2) - square(along) + 1e-12) * entry_nodes[C];
      risk_before += ((exposure_before[:, k + 1:k + pieces[c]] * exp(log_hazards)) .* exp(fixed)) * exp(eta);
    }
  }
  if (M > 0) target += -sum(log(exp(-risk_before) * entry_weights));
  target += spread_prior(theta[4:9], sd_scale, lkj, wishart_df, wishart_root);
  target += linear_priors(theta, normal_map, normal_offset, gamma_map, gamma_offset, gamma_shape);
}
generated quantities {
  vector[3 * N] effects;
  {
#include pulls.stan
#include subjects.stan
    effects = append_row(I, append_row(S, U));
  }
}
