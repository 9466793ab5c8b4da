"""The comparison of methods."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from longsurv.model.analysis import Analysis, Presentation
from longsurv.model.errors import InputError
from longsurv.model.methods import METHODS, SUMMARY_TERMS
from longsurv.model.options import as_text, with_entry
from longsurv.model.sampling import PRESETS, PRIOR_OPTIONS
from longsurv_gui import dialogs
from longsurv_gui.document import Document
from longsurv_gui.engine import jobs
from longsurv_gui.pages.study import REPORT_FORMATS, StudyPage
from longsurv_gui.widgets.basics import Fold, button, column, frame, label, row, tip
from longsurv_gui.widgets.fields import Choice, Several, Switch, Text

_ROLES = ("updated", "age", "marker_covariates", "hazard_covariates")
_OPTIONS = (
    "landmarks",
    "horizon",
    "update_times",
    "interval",
    "cuts",
    "resolution",
    "ties",
    "second_stage",
    "bootstrap",
    "same_subjects",
)
_SAMPLING = ("sampler", "chains", "warmup", "iterations", "extend", "seed")
_BLANKS = {"horizon": "all follow-up", "update_times": "each visit", "bootstrap": "none; try 200"}
_GROUPS = {SUMMARY_TERMS: "Level, slope and variability", ("current",): "Current value"}


class ComparePage(StudyPage):
    title = "Compare methods"
    invitation = "Choose what to adjust for and press Run.\nThe methods appear here side by side as each one ends."
    result = "run"
    formats = REPORT_FORMATS
    run_job = jobs.compare
    section_job = jobs.comparison_section
    export_job = jobs.export_comparison

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.covariates = self.form("analysis", Analysis, ["adjust"], adjust=Several())
        pickers = {name: Several("None" if name in _ROLES[:2] else "As adjusted for") for name in _ROLES}
        self.roles = self.form("analysis", Analysis, _ROLES, **pickers)
        self.options = self.form("analysis", Analysis, _OPTIONS)
        self.options.hint(_BLANKS)
        self.methods = {key: Switch(method.title) for key, method in METHODS.items()}
        self._advice = {key: label(role="small") for key in METHODS}
        self.increments = {term: Text(term) for term in SUMMARY_TERMS}
        for term, field in self.increments.items():
            field.setAccessibleName(f"Increment of {term}")
            field.setToolTip(tip(f"Give the ratio for {term} per this much."))
            field.edited.connect(partial(self._set_increment, term))
        self.scale = Choice({"unit": "Ratios per unit", "sd": "Ratios per SD"})
        self.scale.setAccessibleName("Ratios per")
        self.scale.edited.connect(lambda: self.edit("presentation", {"per": self.scale.get()}))
        self.scale.setFixedWidth(134)
        self.tools.insertWidget(0, self.scale)
        personal = self.form("presentation", Presentation, ["person_level"])
        report = column(
            label("Give ratios per this much", "muted"), row(*self.increments.values(), spacing=4), personal
        )
        self.sampling = self.form(
            "analysis", Analysis, _SAMPLING, sampler=Choice({"stanli": "stanli", "cmdstan": "CmdStan"})
        )
        self.priors = self.form(
            "analysis", Analysis, ["priors", *PRIOR_OPTIONS], priors=Choice({"default": "Unit-free", "gao": "Gao’s"})
        )
        self.cmdstan = label(role="small")
        locate = row(button("Locate CmdStan…", self._locate_cmdstan), None)
        self.bayesian = Fold("Bayesian options", frame(column(self.sampling, self.cmdstan, locate, self.priors)))
        self.bayesian.heading.clicked.connect(lambda: self._check_cmdstan(None))
        self.add(
            self.covariates,
            Fold("Covariate roles", self.roles),
            Fold("Model options", self.options),
            self.bayesian,
            Fold("Report options", frame(report)),
        )
        for terms, heading in _GROUPS.items():
            self.add(label(heading, "title"))
            for key in (key for key, method in METHODS.items() if method.terms == terms):
                self.methods[key].edited.connect(self._choose_methods)
                self._advice[key].setIndent(24)
                self.add(column(self.methods[key], self._advice[key], spacing=1))

    def _check_cmdstan(self, folder: Path | None) -> None:
        def ended(problem: InputError | None) -> None:
            if problem:
                self.cmdstan.setText(problem.text)

        self.engine.submit("cmdstan", jobs.cmdstan_status, folder, on_result=self.cmdstan.setText, on_end=ended)

    def _locate_cmdstan(self) -> None:
        if folder := dialogs.choose_folder(self, "CmdStan’s folder"):
            self._check_cmdstan(folder)

    def _choose_methods(self) -> None:
        self.edit("analysis", {"methods": [key for key, switch in self.methods.items() if switch.get()]})

    def _set_increment(self, term: str) -> None:
        increments = {str(name): size for name, size in self.document.project.presentation.increment.items()}
        self.edit("presentation", {"increment": with_entry(increments, term, self.increments[term].get())})

    def edit(self, part: str, values: dict[str, Any]) -> None:
        if "priors" in values:
            # The presets are on different scales, so an edit to one means nothing in the other.
            values = values | dict.fromkeys(PRIOR_OPTIONS)
        super().edit(part, values)

    def refresh(self) -> None:
        project, overview = self.document.project, self.document.overview
        self.covariates.offer("adjust", self.document.covariates)
        for name in _ROLES:
            self.roles.offer(name, project.analysis.adjust if name in _ROLES[:2] else self.document.covariates)
        self.options.hint(overview.defaults if overview else {})
        preset = PRESETS[project.analysis.priors]
        self.priors.show_only(["priors", *preset])
        self.priors.hint({name: as_text(value) for name, value in preset.items()})
        for key, switch in self.methods.items():
            switch.put(key in project.analysis.methods)
            obstacle = overview.obstacles.get(key) if overview else None
            self._advice[key].setText(f"Cannot run. {obstacle}" if obstacle else METHODS[key].advice)
        for term, field in self.increments.items():
            field.put(next((size for name, size in project.presentation.increment.items() if name == term), None))
        self.scale.put(project.presentation.per)
        self.scale.setVisible(self.has_results)
        super().refresh()

    def sections(self) -> Sequence[str]:
        if (run := self.document.project.run) is None:
            return []
        modelled = ["Joint model"] if any(fit.parameters for fit in run.fits.values()) else []
        sampled = ["Bayesian checks"] if any(fit.posteriors for fit in run.fits.values()) else []
        return ["Overview", "Full models", *modelled, *sampled, "Cox checks", "Description", "Curves", "People", "Flow"]

    def staleness(self) -> str:
        project = self.document.project
        assert project.run is not None
        current = project.run.current(project.spec, project.analysis)
        stale = [METHODS[key].title for key in project.run.fits if key not in current]
        if stale:
            which = "These results are" if not current else f"{'; '.join(stale)}:"
            return f"{which} from earlier settings. Press Run to bring the results up to date."
        if set(project.run.fits) != set(project.analysis.methods):
            return "These are not the methods that are ticked. Press Run to bring the results up to date."
        return ""
