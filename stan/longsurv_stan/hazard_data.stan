// Each of the C causes has its own columns of exposure and z, one cause after the other.
int<lower=1> C;
array[C] int pieces;
array[C] int covariates;
matrix[N, C] event;
matrix[N, K] exposure;
vector[K] piece_events;
int<lower=0> Z;
matrix[N, Z] z;
