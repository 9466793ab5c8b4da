"""The wizard's answers: how a file is read, and what its columns mean."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, PositiveInt, model_validator

from longsurv.model.errors import InputError
from longsurv.model.options import Names, Numbers, Options, option

TimeUnit = Literal["days", "weeks", "months", "years"]
FIRST_VISIT = "first-visit"
BLANK = "(blank)"


def _bounds(value: object) -> object:
    return [part.strip() or None for part in value.split(":")] if isinstance(value, str) else value


Bounds = Annotated[tuple[float | None, float | None], BeforeValidator(_bounds)]


class FileSpec(Options):
    """How files become tables."""

    sheet: str | None = option(None, "Sheet", "The workbook's sheet. By default, the first that holds a table.")
    header_row: PositiveInt | None = option(None, "Header row", "The row of column names. By default it is found.")
    separator: Literal["comma", "semicolon", "tab", "bar", "space"] | None = option(
        None, "Separator", "What divides the cells of a text file. By default it is found."
    )
    encoding: str | None = option(None, "Encoding", "A text file's encoding, if not Unicode or Western European.")
    subjects_sheet: str | None = option(None, "Subjects sheet", "The sheet with one row per person.")
    subjects_header_row: PositiveInt | None = option(None, "Subjects header row", "That table's row of column names.")


class ImportSpec(FileSpec):
    id: Names = option(..., "Person ID", "The column that identifies a person, or several that do so together.")
    time: str | None = option(None, "Visit time", "The column with each measurement's time or date.")
    marker: str | None = option(None, "Marker", "The repeated measurement, such as blood pressure.")
    followup: str = option(..., "Exit time", "The time or date of the event, or else of last contact.")
    event: str = option(..., "Status", "Whether follow-up ended in the event.")
    event_value: Names = option(..., "Event values", "The status values that are the event.")
    competing_value: Names = option((), "Competing values", "The status values that are competing events.")
    time_unit: TimeUnit | None = option(None, "Time unit", "The unit of times that are numbers.")
    followup_unit: TimeUnit | None = option(None, "Exit time unit", "If it is not the unit of the visit times.")
    log_marker: bool = option(
        False, "Take the log of the marker", "Analyse its natural logarithm, which suits a skewed marker."
    )

    competing_event: str | None = option(None, "Competing status", "A second status column, for the competing values.")
    competing_followup: str | None = option(None, "Competing exit time", "The exit time that goes with it.")
    origin: str | None = option(
        None, "Time zero", f"The column with the start of each person's follow-up, or {FIRST_VISIT}."
    )
    entry: str | None = option(
        None, "Entry time", "If people came under observation after time zero, the column that says when."
    )
    age_scale: str | None = option(
        None, "Age as the clock", "To compare people of the same age: the column of age at time zero, in years."
    )
    subjects_id: Names = option((), "ID in the subjects table", "Its ID columns, if they have other names.")
    wide: Names = option((), "Marker columns", "A wide table's column for each visit; * matches any text.")
    wide_times: Names = option(
        (), "Their times", "The time column, or the time, of each. By default, the number in the column's name."
    )
    test_column: str | None = option(None, "Test name", "In a laboratory dump, the column that names the test.")
    test: str | None = option(None, "Test to analyse", "The test that is the marker; others can be covariates.")
    start_stop: bool = option(False, "Start-stop rows", "Each row runs from its visit time to its exit time.")

    decimal: Literal["point", "comma"] | None = option(None, "Decimal mark", "Settles numbers such as 1,234.")
    date_order: Literal["day-first", "month-first"] | None = option(
        None, "Date order", "Settles dates such as 03/04/2020."
    )
    missing: Names = option((), "Missing codes", "Further values that mean missing, such as -99.")
    not_missing: Names = option((), "Not missing", "Categories such as NA that are real values.")
    below_limit: Literal["limit", "half", "root-two", "missing"] | None = option(
        None, "Values such as <0.5", "Use the limit, half of it, the limit over root two, or nothing."
    )
    blank_ids: Literal["fill-down", "exclude"] | None = option(
        None, "Rows without an ID", "Give them the ID above, or leave them out."
    )
    blank_status: Literal["censored", "exclude"] | None = option(
        None, "Blank status", "Count people with an exit time and no status as censored, or leave them out."
    )
    disagreeing: Literal["first-event", "exclude"] | None = option(
        None, "Outcomes that disagree", "Take a person's first event, or else their last exit; or leave them out."
    )
    duplicates: Literal["average", "first", "last"] = option(
        "average", "Measurements at one time", "Average them, or keep the first or last in the file."
    )
    after_exit: Literal["drop-visits", "exclude"] = option(
        "drop-visits", "Visits after exit", "Leave out those visits, or the people who have them."
    )

    range: dict[str, Bounds] = option({}, "Plausible range", "COLUMN=LOW:HIGH. Values outside become missing.")
    filter: Names = option((), "Keep people with", "Conditions on baseline values, such as age>=50 or stage=3|4.")
    categorical: Names = option((), "Categorical", "Columns whose numbers are categories.")
    numeric: Names = option((), "Numeric", "Columns whose labelled codes are quantities.")
    reference: dict[str, str] = option({}, "Reference level", "COLUMN=LEVEL. By default, the first in sorted order.")
    group: dict[str, Numbers] = option({}, "Group at", "COLUMN=CUT,CUT. Turns a number into categories.")
    merge: dict[str, Names] = option({}, "Merge levels", "COLUMN=A|B,C|D. Joins categories.")
    standardise: Names = option((), "Standardise", "Covariates to express in standard deviations.")
    label: dict[str, str] = option({}, "Label", "COLUMN=TEXT. The name shown in tables and figures.")
    unit: dict[str, str] = option({}, "Unit", "COLUMN=TEXT. The unit shown in tables and figures.")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.id:
            raise InputError("Say which column identifies a person.", "id")
        if not self.wide and self.marker is None:
            raise InputError("Say which column holds the marker.", "marker")
        if not self.wide and self.time is None:
            raise InputError("Say which column holds the time of each visit.", "time")
        if not self.event_value:
            raise InputError("Say which status value is the event.", "event_value")
        if (self.competing_event is None) != (self.competing_followup is None):
            raise InputError(
                "A competing event in its own columns needs a status and an exit time.", "competing_followup"
            )
        if self.competing_event and not self.competing_value:
            raise InputError(f"Say which value of “{self.competing_event}” is the competing event.", "competing_value")
        if (self.test is None) != (self.test_column is None):
            raise InputError("A laboratory dump needs both the column of test names and the test.", "test")
        if not self.wide and self.marker in (self.time, self.event, *self.id):
            raise InputError(f"“{self.marker}” has been given two roles. Choose another column.", "marker")
        for name, (low, high) in self.range.items():
            if low is not None and high is not None and low > high:
                raise InputError(f"The range of “{name}” ends before it starts.", "range")
        return self

    @property
    def files(self) -> FileSpec:
        return FileSpec(**{name: getattr(self, name) for name in FileSpec.model_fields})

    @property
    def marker_name(self) -> str:
        """What the marker goes by in `label`, `unit` and `range`."""
        return self.test or self.marker or "marker"
