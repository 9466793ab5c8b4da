"""A grid of markers by outcomes."""

from longsurv.studies.kind import StudyKind

KIND = StudyKind(
    key="grid",
    title="Grid",
    command="grid",
    summary="Relate each of several markers to each of several outcomes, in one table.",
)
