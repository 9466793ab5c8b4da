// The hazard's model alone: the Bayesian second stage of the two-stage methods.
functions {
#include shared.stan
}
data {
#include population_data.stan
#include hazard_data.stan
}
parameters {
  vector[P] raw;
}
model {
  vector[P] theta = centre + root * raw;
  target += hazard(event[:, 1], exposure, piece_events, theta[1:K], z * theta[K + 1:P]);
  target += linear_priors(theta, normal_map, normal_offset, gamma_map, gamma_offset, gamma_shape);
}
