// theta ends with the K log hazards and the hazard's coefficients.
vector[N] event;
matrix[N, K] exposure;
vector[K] piece_events;
int<lower=0> Z;
matrix[N, Z] z;
