// Which way each subject's outcome pulls their effects: fixed martingale residuals times the associations.
vector[P] theta = centre + root * raw;
vector[N] outcome_level = residual * theta[first];
vector[N] outcome_slope = residual * theta[2:P][first];
vector[N] outcome_variability = residual * theta[3:P][first];
