"""How each method of `catalogue` is fitted."""

from longsurv.methods import calibration, current, summaries
from longsurv.methods.base import Estimator
from longsurv.methods.bayes import estimator as bayes
from longsurv.methods.extended import estimator as joint
from longsurv.methods.prospective import estimator as prospective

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
