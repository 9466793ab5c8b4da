// The population's parameters are theta = centre + root * raw, where root is the Cholesky factor of their approximate
// posterior covariance. That gives them a dense metric while the subjects' keep a diagonal one.
int<lower=1> N;
int<lower=1> P;
vector[P] centre;
matrix[P, P] root;
int<lower=1> normal_priors;
matrix[normal_priors, P] normal_map;
vector[normal_priors] normal_offset;
int<lower=0> K;
matrix[K, P] gamma_map;
vector[K] gamma_offset;
real<lower=0> gamma_shape;
