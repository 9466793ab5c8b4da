"""Checks of any Cox model: proportional hazards and concordance."""

from itertools import groupby

import numpy as np

from longsurv.engines.cox import CoxModel
from longsurv.engines.cox_checks import Proportionality, concordance
from longsurv.estimators.base import Rows
from longsurv.model.fit import CoxCheck, Fit, Term
from longsurv.model.threads import pool

_PLOTTED = 3


def check(rows: Rows, fit: Fit, ties: str) -> CoxCheck | None:
    """Of the terms that have an estimate in `fit`. The levels of a category are tested together."""
    given = {estimate.term: estimate.value for estimate in fit.estimates if estimate.value is not None}
    columns = [column for column, term in enumerate(rows.design.terms) if term in given]
    if not columns or rows.link != "cox" or rows.event.sum() < 3:
        return None
    x, terms = rows.design.matrix.with_columns(columns), [rows.design.terms[column] for column in columns]
    model = CoxModel(rows.start, rows.stop, rows.event, x, strata=rows.strata, ties=ties)
    if model.fit(guess=np.array([given[term] for term in terms])).problems:
        return None
    pairs = pool().submit(concordance, model)
    proportionality = Proportionality(model, rows.start, rows.stop)
    tests = []
    for _, places in groupby(range(len(terms)), lambda place: terms[place].covariate or place):
        first = terms[(together := list(places))[0]]
        tests.append(
            (Term(first.covariate or first.key, first.covariate), proportionality.test(together), len(together))
        )
    tests.append((Term("all terms"), proportionality.test(list(range(len(terms)))), len(terms)))
    plots = {term.key: proportionality.plot(place) for place, term in enumerate(terms[:_PLOTTED]) if not term.covariate}
    names, chi_squares, freedoms = zip(*tests, strict=True)
    residuals, smooths = ({key: plot[part] for key, plot in plots.items()} for part in (0, 1))
    return CoxCheck(names, np.array(chi_squares), np.array(freedoms), pairs.result(), residuals, smooths)
