// theta starts with level, slope, log variance, the six numbers of the spread, and the coefficients of
// level, slope, log variance and the spline.
vector[N] visits;
vector[N] mean_time;
vector[N] mean_value;
vector[N] time_spread;
vector[N] own_slope;
vector[N] rss;
vector[N] own_log_variance;
vector[N] own_precision;
int<lower=0> X;
matrix[N, X] x;
int<lower=0> XS;
matrix[N, XS] x_slope;
int<lower=0> XV;
matrix[N, XV] x_variance;
// Each subject's sums of the spline's B terms: their means and slopes, and their residuals' products.
int<lower=0> B;
matrix[N, B] bend_mean;
matrix[N, B] bend_slope;
matrix[N, B] bend_cross;
matrix[N, B * B] bend_squares;
vector<lower=0>[3] sd_scale;
real<lower=0> lkj;
real<lower=0> wishart_df;
matrix[3, 3] wishart_root;
