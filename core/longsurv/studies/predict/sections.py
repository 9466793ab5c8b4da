"""One person's forecast, as a frame per visit; and a file's risks."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.methods.fit import Z_95, Message
from longsurv.report import axes, flow, formats
from longsurv.report.blocks import Axis, Band, Block, Figure, Headline, Line, Mark, Panel, Points, Report
from longsurv.studies.predict.types import Forecast, Prediction


def frames(forecast: Forecast, cohort: Cohort, competing: bool) -> list[tuple[Block, ...]]:
    """The axes are the same in all, so that only the forecast moves."""
    time, value, grid = forecast.times, forecast.values, forecast.grid
    mean, sd = forecast.courses[-1]
    label = formats.with_unit(formats.capital(cohort.marker.label), cohort.marker.unit)
    vertical = axes.fitted(label, value, mean - 3 * sd, mean + 3 * sd, np.quantile(cohort.visits.value, [0.25, 0.75]))
    vertical = axes.logarithmic(label, *vertical.limits) if cohort.log_marker else vertical
    years, kind = axes.fitted("Years", grid), "Cumulative incidence" if competing else "Risk"
    supported = [not reason for reason in forecast.obstacles]
    risk_axis = Axis(f"{kind}, %", (0, min(101, 108 * float(forecast.risks[supported, 2].max()) + 0.1)))
    shown: list[tuple[Block, ...]] = []
    for count, (mean, sd), ahead, risks, obstacle in zip(
        forecast.visits, forecast.courses, forecast.ahead, 100 * forecast.risks, forecast.obstacles, strict=True
    ):
        when = f"After {count} visit{'s' * (count > 1)}, at {ahead[0]:.4g} years"
        if obstacle:
            shown.append((Headline(f"{when}, no risk can be given. {obstacle}"),))
            continue
        reach, now = grid <= ahead[-1] + 1e-9, np.full(2, ahead[0])
        course: tuple[Mark, ...] = (
            Band(grid[reach], (mean - Z_95 * sd)[reach], (mean + Z_95 * sd)[reach], 0, "95% band"),
            Line(grid[reach], mean[reach], 0, "True value"),
            Line(now, np.array(vertical.limits), "muted", width=1, dashed=True),
            Points(time[:count], value[:count], "ink", "Visits used"),
            Points(time[count:], value[count:], "muted", size=4),
        )
        risk: tuple[Mark, ...] = Band(ahead, risks[1], risks[2], 3, "95% CI"), Line(ahead, risks[0], 3, kind)
        text = (
            f"{when}, the risk of {cohort.outcome} within "
            f"{ahead[-1] - ahead[0]:.3g} years is {risks[0, -1]:.1f}% "
            f"(95% CI {risks[1, -1]:.1f}–{risks[2, -1]:.1f})."
        )
        panels = Panel("Trajectory", years, vertical, course), Panel(f"{kind} from then", years, risk_axis, risk)
        note = "The band is for the person’s true value. The risk’s interval is from the model’s uncertainty."
        shown.append((Headline(text), Figure("Forecast", panels, (note,), panel_height=4)))
    return shown


def report(found: Prediction, titles: Iterable[str] | None = None) -> Report:
    flow_table = replace(flow.flow_table(found.people), title="The people predicted for", notes=())
    reasons = Counter(filter(None, found.risks.columns["note"]))
    warnings = [
        Message(f"No risk in {count:,} of {len(found.risks):,} rows. {text}", "warning")
        for text, count in reasons.items()
    ]
    sections: dict[str, list[Block]] = {
        "Risks": [found.risks],
        "Flow": [Message(found.about_model), flow_table, flow.check_table(found.people), *warnings],
    }
    return Report.of({title: sections[title] for title in titles or sections})
