// The marker's model alone: stage one of regression calibration.
functions {
#include shared.stan
}
data {
#include population_data.stan
#include marker_data.stan
}
transformed data {
  // Nothing here depends on z, so it is integrated out, and the effects are their means given U.
  vector[N] z0 = rep_vector(0, N);
  vector[N] z1 = z0;
  vector[N] outcome_level = z0;
  vector[N] outcome_slope = z0;
  vector[N] outcome_variability = z0;
}
parameters {
  vector[P] raw;
  vector[N] own;
}
model {
  vector[P] theta = centre + root * raw;
#include subjects.stan
  target += marker_density;
  target += spread_prior(theta[4:9], sd_scale, lkj, wishart_df, wishart_root);
  target += linear_priors(theta, normal_map, normal_offset, gamma_map, gamma_offset, gamma_shape);
}
generated quantities {
  vector[3 * N] effects;
  {
    vector[P] theta = centre + root * raw;
#include subjects.stan
    effects = append_row(I, append_row(S, U));
  }
}
