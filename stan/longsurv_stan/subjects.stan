// Each subject's effects I, S and U from standard parameters, and the log density of their visits and of `own`.
//
// U is the subject's shrunken least-squares log variance plus a scaled parameter. Given U and the visits, (I, S) is
// normal with precision A, and is its mean plus chol(A)^-T z. The visits enter only through their sums.
// Each parameter is also shifted the way that the subject's outcome pulls it. A shift has no Jacobian, and this one
// frees the associations from the subjects' parameters.
vector[6] L = loadings(theta[4:9]);
vector[N] log_variance = rep_vector(theta[3], N);
if (XV > 0) log_variance += x_variance * theta[10 + X + XS:9 + X + XS + XV];
vector[N] variance_u = inv(own_precision + inv_square(L[1]));
vector[N] U = variance_u .* (own_precision .* (own_log_variance - log_variance) + outcome_variability)
              + sqrt(variance_u) .* own;
log_variance += U;
vector[N] w = exp(-log_variance);

real P11 = inv_square(L[6]);
real P01 = -L[5] / L[4] * P11;
real P00 = inv_square(L[4]) + square(L[5] / L[4]) * P11;
vector[N] pull_level = (L[2] / L[1]) * U;
vector[N] pull_slope = (L[3] / L[1]) * U;
vector[N] line_slope = theta[2] + pull_slope;
if (XS > 0) line_slope += x_slope * theta[10 + X:9 + X + XS];
vector[N] gap0 = mean_value - theta[1] - pull_level - line_slope .* mean_time;
if (X > 0) gap0 -= x * theta[10:9 + X];
vector[N] gap1 = own_slope - line_slope;
real within = dot_product(w, rss);
if (B > 0) {
  vector[B] bend = theta[10 + X + XS + XV:9 + X + XS + XV + B];
  gap0 -= bend_mean * bend;
  gap1 -= bend_slope * bend;
  within += dot_product(w, bend_squares * to_vector(bend * bend') - 2 * (bend_cross * bend));
}
vector[N] w0 = w .* visits;
vector[N] w1 = w .* time_spread;
vector[N] h0 = w0 .* gap0;
vector[N] h1 = w1 .* gap1;

vector[N] l00 = sqrt(P00 + w0);
vector[N] l10 = (P01 + w0 .* mean_time) ./ l00;
vector[N] l11 = sqrt(P11 + w1 + w0 .* square(mean_time) - square(l10));
vector[N] y0 = h0 ./ l00;
vector[N] y1 = (h0 .* mean_time + h1 - l10 .* y0) ./ l11;
vector[N] tilt = outcome_level ./ l00;
vector[N] t0 = z0 + tilt;
vector[N] t1 = z1 + (outcome_slope - l10 .* tilt) ./ l11;
vector[N] own_part = (y1 + t1) ./ l11;
vector[N] S = own_part + pull_slope;
vector[N] I = (y0 + t0 - l10 .* own_part) ./ l00 + pull_level;

real squares = within + dot_product(h0, gap0) + dot_product(h1, gap1) - dot_self(y0) - dot_self(y1)
               + dot_self(t0) + dot_self(t1) + dot_self(U) / square(L[1]);
real log_scales = sum(log(square(l00 .* l11) ./ variance_u)) + 2 * N * log(L[1] * L[4] * L[6])
                  + dot_product(visits, log_variance);
real marker_density = -0.5 * (squares + log_scales);
