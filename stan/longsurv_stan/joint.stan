// The joint model. The three associations follow the marker's parameters in theta.
functions {
#include shared.stan
}
data {
#include population_data.stan
#include marker_data.stan
#include hazard_data.stan
}
parameters {
  vector[P] raw;
  vector[N] own;
  vector[N] z0;
  vector[N] z1;
}
model {
  vector[P] theta = centre + root * raw;
  vector[3] gamma = theta[X + 10:X + 12];
#include subjects.stan
  vector[N] predictor = gamma[1] * I + gamma[2] * S + gamma[3] * U;
  if (Z > 0) predictor += z * theta[P - Z + 1:P];
  target += marker_density;
  target += hazard(event, exposure, piece_events, theta[X + 13:X + 12 + K], predictor);
  target += spread_prior(theta[4:9], sd_scale, lkj, wishart_df, wishart_root);
  target += linear_priors(theta, normal_map, normal_offset, gamma_map, gamma_offset, gamma_shape);
}
generated quantities {
  vector[3 * N] effects;
  {
    vector[P] theta = centre + root * raw;
    vector[3] gamma = theta[X + 10:X + 12];
#include subjects.stan
    effects = append_row(I, append_row(S, U));
  }
}
