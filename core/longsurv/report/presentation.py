"""The choices that shape a report."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from longsurv.support.options import Options, Positive, option

FigureFormat = Literal["svg", "pdf", "png", "tiff"]


FIGURE_FORMATS = get_args(FigureFormat)


class Presentation(Options):
    """Choices that change a report and no estimate."""

    per: Literal["round", "unit", "sd"] = option(
        "round", "Ratios per", "Give the marker's ratios for a round difference of about one SD, per unit, or per SD."
    )
    increment: dict[Literal["level", "slope", "variability"], Positive] = option(
        {}, "Increment", "TERM=SIZE. Give that term's ratio per this much; level covers the current value too."
    )
    person_level: bool = option(
        False, "Include person-level data", "Add each person's ID, summaries and trajectory to the workbook."
    )
    relabel: dict[str, str] = option({}, "Wording of figures", "OLD=NEW. Replaces a title, an axis label or a legend.")
    figure_format: FigureFormat = option("pdf", "Figure format", "The format of figure files.")
    dpi: Annotated[int, Field(ge=72, le=600)] = option(300, "Resolution, dpi", "Of PNG and TIFF figures, up to 600.")
