"""What the joint model or calibration needs of each marker's model, and whether the fast kernel can fit that."""

from dataclasses import replace

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.methods.analysis import Analysis
from longsurv.methods.base import hardly_varies, naming_marker
from longsurv.methods.joint.model import whole_lines
from longsurv.methods.marker.choice import with_choices
from longsurv.support.errors import NotEstimable

_FEW_VALUES = 4
_ORDINAL = (
    f"The marker has no more than {_FEW_VALUES} different values, too few for this model to tell a person’s scatter "
    "from their course. Use the prospective model, or a constant variance."
)


def settled(cohort: Cohort, analysis: Analysis) -> Cohort:
    """Returns the cohort with a `choice` for each marker. These models have no random walk to choose."""
    for place, own in enumerate(cohort.by_marker):
        with naming_marker(cohort, place):
            if flat := hardly_varies(whole_lines(own, analysis)):
                raise NotEstimable(flat)
            is_ordinal = analysis.marker_model == "chosen" and len(np.unique(own.visits.value)) <= _FEW_VALUES
            if is_ordinal and not analysis.constant_variance:
                raise NotEstimable(_ORDINAL)
    return with_choices(cohort, analysis.model_copy(update={"drift": "no"}), analysis.marker_model == "chosen")


def is_plain(cohort: Cohort, analysis: Analysis, with_event: bool) -> bool:
    """Returns whether a `settled` cohort's model is one that the fast kernel holds."""
    assert cohort.choice is not None
    traits = tuple(trait for trait in cohort.choice.traits if trait != "curve" or not analysis.spline_df)
    if cohort.others or analysis.visit_covariates or not replace(cohort.choice, traits=traits).is_plain:
        return False
    histories = (cohort.covariates[key].history for key in (*analysis.in_hazard, *analysis.in_competing))
    is_updated = not analysis.hold_covariates and any(history and history.changes for history in histories)
    return not (with_event and (is_updated or analysis.level_df))
