"""The joint model in depth."""

from longsurv.studies.kind import StudyKind

KIND = StudyKind(
    key="joint_checks",
    title="Joint model",
    command="joint",
    summary="Compare a joint model with its neighbours, check its fit, and judge its predictions.",
)
