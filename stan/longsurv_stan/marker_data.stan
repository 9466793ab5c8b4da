// theta starts with level, slope, log variance, the six numbers of the spread, and the marker's coefficients.
vector[N] visits;
vector[N] mean_time;
vector[N] mean_value;
vector[N] time_spread;
vector[N] own_slope;
vector[N] rss;
vector[N] own_log_variance;
vector[N] own_precision;
vector[N] residual;
int<lower=0> X;
matrix[N, X] x;
vector<lower=0>[3] sd_scale;
real<lower=0> lkj;
real<lower=0> wishart_df;
matrix[3, 3] wishart_root;
