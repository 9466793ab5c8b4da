"""The variability paper."""

from longsurv.studies.kind import StudyKind

KIND = StudyKind(
    key="variability",
    title="Variability paper",
    command="variability",
    summary="Write the tables and figures of a paper on visit-to-visit variability.",
)
