"""The analysis data with an R script that fits every Cox and logistic model again and compares the numbers."""

import re
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from longsurv.methods.base import Rows
from longsurv.methods.fit import Estimate, Fit, Term
from longsurv.methods.regression import cox_model
from longsurv.support.errors import InputError

_MOST_VALUES = 200_000_000
_OPENING = """\
# Fits LongSurv's Cox and logistic models again, from the rows in this folder, and compares the numbers.
# Run it from this folder: Rscript reproduce.R. People are numbered, and their IDs are not included.
library(survival)
results <- NULL
compare <- function(model, fit, longsurv, longsurv_se) {
  terms <- names(longsurv)
  names(fit$coefficients) <- sub("^ridge[(](.*)[)]$", "\\\\1", names(fit$coefficients))
  results <<- rbind(results, data.frame(model, term = terms, r = coef(fit)[terms], longsurv,
                                        r_se = sqrt(diag(vcov(fit)))[terms], longsurv_se, row.names = NULL))
}
"""
_ABOUT_STAGE_TWO = """\
# Stage two of the prospective model. Its columns and its offset come from stage one, which R does not fit again, so the
# standard errors compared here take them as known. Those in LongSurv's report allow for stage one, and are
# """
_CLOSING = """
results$gap <- with(results, pmax(abs(r - longsurv), abs(r_se - longsurv_se)) / r_se)
print(results, digits = 5)
write.csv(results, "reproduced.csv", row.names = FALSE)
cat("Largest difference:", format(max(results$gap), digits = 2), "standard errors\\n")
stopifnot(max(results$gap) < 0.001)
"""


def _identifier(text: str) -> str:
    """Only these characters of the user's text ever reach the script."""
    return re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")[:60]


@dataclass
class _File:
    name: str
    columns: dict[str, NDArray[Any]]

    def add(self, wanted: str, values: NDArray[Any]) -> str:
        """The name of a column with these values."""
        name, number = wanted, 1
        while name in self.columns and not np.array_equal(self.columns[name], values):
            name = f"{wanted}_{(number := number + 1)}"
        self.columns[name] = values
        return name


def _file_for(rows: Rows, files: list[_File]) -> _File:
    base = {"person": rows.person + 1, "start": rows.start, "stop": rows.stop}
    for file in files:
        if all(np.array_equal(file.columns[name], values) for name, values in base.items()):
            return file
    files.append(_File(f"rows_{len(files) + 1}", dict(base)))
    return files[-1]


def _call(rows: Rows, file: _File, terms: list[str], ties: str) -> str:
    event = file.add("event", 1 * rows.event)
    if rows.link == "logistic":
        return f"fit <- glm({event} ~ {' + '.join(terms)}, binomial, {file.name}, epsilon = 1e-12, maxit = 50)"
    if rows.offset is not None:
        terms = [*terms, f"offset({file.add('uncertainty', rows.offset)})"]
    if rows.strata is not None:
        terms = [*terms, f"strata({file.add('stratum', rows.strata)})"]
    options = f', ties = "{ties}", iter.max = 50' + (
        f", cluster = {file.add('unit', rows.cluster)}" if rows.cluster is not None else ""
    )
    if rows.competing is None:
        return f"fit <- coxph(Surv(start, stop, {event}) ~ {' + '.join(terms)}, {file.name}{options})"
    status = file.add("status", rows.event + 2 * rows.competing)
    return (
        f'weighted <- finegray(Surv(stop, factor({status}, 0:2)) ~ ., {file.name}, etype = "1")\n'
        f"fit <- coxph(Surv(fgstart, fgstop, fgstatus) ~ {' + '.join(terms)}, weighted, weights = fgwt{options})"
    )


def _formula_terms(rows: Rows, names: dict[Term, str]) -> list[str]:
    penalties = {} if rows.penalty is None else dict(zip(rows.design.terms, rows.penalty, strict=True))
    return [
        f"ridge({name}, theta = {penalties[term]:.12g}, scale = FALSE)" if penalties.get(term) else name
        for term, name in names.items()
    ]


def _errors_in_r(rows: Rows, given: dict[Term, Estimate], ties: str) -> list[float | None]:
    """Returns the standard errors that R should find, which for the prospective model are those of stage two alone."""
    if rows.penalty is None:
        return [estimate.se for estimate in given.values()]
    variances = dict(zip(rows.design.terms, np.diag(cox_model(rows, ties).fit().covariance), strict=True))
    return [float(np.sqrt(variances[term])) for term in given]


def write_replication(models: Iterable[tuple[Rows, Fit]], ties: str, target: BinaryIO) -> None:
    files: list[_File] = []
    calls = []
    for rows, fit in models:
        given = {estimate.term: estimate for estimate in fit.estimates if estimate.value is not None}
        if len(rows.person) * len(rows.design.terms) > _MOST_VALUES:
            raise InputError(
                f"The {len(rows.person):,} rows of “{fit.method}” are too many for an R script. "
                "Leave that method out, or use a longer interval."
            )
        file = _file_for(rows, files)
        names = {
            term: file.add(f"x_{_identifier(term.name)}", column)
            for term, column in zip(rows.design.terms, map(rows.design.matrix.column, count()), strict=False)
            if term in given or np.ptp(column)
        }
        ours = ", ".join(f"{names[term]} = {estimate.value:.10g}" for term, estimate in given.items())
        errors = ", ".join(f"{se:.10g}" for se in _errors_in_r(rows, given, ties))
        call = _call(rows, file, _formula_terms(rows, names), ties)
        if rows.penalty is not None:
            reported = ", ".join(f"{estimate.se:.4g}" for estimate in given.values())
            call = f"{_ABOUT_STAGE_TWO}{reported}.\n{call}"
        calls.append(f'\n{call}\ncompare("{_identifier(fit.method)}", fit,\n        c({ours}),\n        c({errors}))\n')
    reading = "".join(f'{file.name} <- read.csv("{file.name}.csv")\n' for file in files)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        package.writestr("reproduce.R", "".join([_OPENING, reading, *calls, _CLOSING]))
        for file in files:
            with package.open(f"{file.name}.csv", "w", force_zip64=True) as member:
                pyarrow.csv.write_csv(pa.table(file.columns), member)
