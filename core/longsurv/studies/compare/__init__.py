"""The comparison of methods."""

from longsurv.studies.kind import StudyKind

KIND = StudyKind(
    key="compare",
    title="Compare methods",
    command="fit",
    summary="Relate a marker’s level, slope, variability and current value to an event, by every method.",
)
