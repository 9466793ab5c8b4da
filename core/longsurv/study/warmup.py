"""Compiling the kernels, which happens once per installation, and loading them, which happens once per process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np
from numba.core import event

from longsurv.data import generate
from longsurv.model.analysis import Analysis
from longsurv.model.scenario import GaoScenario
from longsurv.study.compare import Plan

COMPILING = "Compiling the numerical kernels. This happens once per installation and takes some seconds."


@contextmanager
def telling_of_compilation(tell: Callable[[str], None]) -> Iterator[None]:
    """Calls `tell` once, and only if something is not yet in the cache."""

    class Listener(event.Listener):  # type: ignore[misc]
        told = False

        def on_start(self, _: Any) -> None:
            if not self.told:
                self.told = True
                tell(COMPILING)

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def load_readers() -> None:
    for module in (
        "longsurv.study.projects",
        "longsurv.data.files.delimited",
        "longsurv.data.files.workbook",
        "pandas",
    ):
        import_module(module)


def load_kernels() -> None:
    plan = Plan.of(generate.gao(GaoScenario(subjects=100), np.random.default_rng(0)), Analysis(adjust=("x",)))
    for method in plan.analysis.methods:
        plan.fit(method)


def load_writers() -> None:
    for module in ("lifelines", "longsurv.export.workbook"):
        import_module(module)
