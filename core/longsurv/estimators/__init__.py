"""How each method of `model.methods` is fitted."""

from longsurv.estimators import bayes, calibration, current, joint, prospective, summaries
from longsurv.estimators.base import Estimator

ESTIMATORS: dict[str, Estimator] = {
    "prospective": prospective.ESTIMATOR,
    "joint": joint.JOINT,
    "joint-bayes": bayes.JOINT,
    "rc": calibration.CALIBRATION,
    "rc-bayes": bayes.CALIBRATION,
    "rc-risk-set": calibration.RISK_SET,
    "landmark": summaries.LANDMARK,
    "td-cox": summaries.UPDATED,
    "naive": summaries.NAIVE,
    "tdcm": current.TIME_DEPENDENT,
    "csp-adjusted": current.pooled("cox", adjusted=True),
    "csp-unadjusted": current.pooled("cox", adjusted=False),
    "plr-adjusted": current.pooled("logistic", adjusted=True),
    "plr-unadjusted": current.pooled("logistic", adjusted=False),
}
