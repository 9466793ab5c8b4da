"""The simulation lab."""

from collections.abc import Callable, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any

from PySide6.QtCore import Signal

from longsurv.model.lab import MY_STUDY, PRESETS, Lab
from longsurv.model.methods import METHODS
from longsurv.model.options import as_text, declarations, with_entry
from longsurv.model.scenario import GaoScenario, NgwaScenario
from longsurv_gui import dialogs
from longsurv_gui.document import Document
from longsurv_gui.engine import jobs
from longsurv_gui.pages.study import StudyPage
from longsurv_gui.widgets.basics import Fold, button, column, frame, label, row
from longsurv_gui.widgets.fields import Choice, Field, Several, Text
from longsurv_gui.widgets.form import Form


class LabPage(StudyPage):
    cohort_wanted = Signal()

    title = "Simulation lab"
    invitation = (
        "Choose a study and press Run.\nThe tables fill in as replicates end; Cancel keeps them, and Run resumes."
    )
    result = "simulation"
    formats = MappingProxyType({".xlsx": "Excel workbook", ".docx": "Word document", ".csv": "Measures as CSV"})
    run_job = jobs.run_lab
    section_job = jobs.lab_section
    export_job = jobs.export_lab

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.check_button = button(PRESETS[MY_STUDY].title, partial(self.begin, MY_STUDY))
        self.preset = self.form(
            "lab", Lab, ["preset"], preset=Choice({key: preset.title for key, preset in PRESETS.items()})
        )
        self._description = label(role="small")
        pickers = {"methods": Several("The study’s own"), "lead_in_only": Several()}
        self.options = self.form("lab", Lab, ["replicates", "seed", *pickers], **pickers)
        for name in pickers:
            self.options.offer(name, METHODS)
        self.generators = {
            generator: Form(generator, generator.model_fields) for generator in (GaoScenario, NgwaScenario)
        }
        for form in self.generators.values():
            for name, field in form.fields.items():
                field.edited.connect(partial(self._set_parameter, name, field))
        self.open_cohort = button("Open a cohort", self.cohort_wanted.emit, hint="Analyse one generated cohort.")
        self.save_cohort = button("Save a cohort…", self._save_cohort, hint="Save one generated cohort as CSV.")
        advice = label("Type a value to change it, or several to compare them.", "small")
        self.parameters = Fold("Parameters", frame(column(advice, *self.generators.values())))
        self.scheduler = Text("such as tcp://address:8786")
        self.scheduler.setAccessibleName("Dask scheduler")
        cluster = column(
            self.scheduler,
            label(
                "Replicates, and for your own study its covariates and visit times, go to this Dask scheduler.", "small"
            ),
        )
        self.add(self.check_button, self.preset, self._description, self.options, self.parameters)
        self.add(Fold("Cluster", frame(cluster)), row(self.open_cohort, self.save_cohort))

    def begin(self, preset: str) -> None:
        self.edit("lab", {"preset": preset})
        self.run()

    def start(self, job: Callable[..., Any]) -> None:
        # The address stays out of the project, so that opening someone's file can never cause network use.
        super().start(partial(job, scheduler=self.scheduler.get()))

    def _set_parameter(self, name: str, field: Field) -> None:
        self.edit("lab", {"set": with_entry(self.document.project.lab.set, name, field.get())})

    def _save_cohort(self) -> None:
        if path := dialogs.choose_target(self, "Save a cohort", "simulated", {".csv": "CSV"}):
            self.engine.submit(
                f"export {path}",
                jobs.save_cohort,
                self.document.project.lab,
                path,
                on_end=partial(self._exported, path),
            )

    def edit(self, part: str, values: dict[str, Any]) -> None:
        if values.get("preset", self.document.project.lab.preset) != self.document.project.lab.preset:
            values = values | {"set": {}, "methods": None}
        super().edit(part, values)

    def refresh(self) -> None:
        lab = self.document.project.lab
        preset = PRESETS[lab.preset]
        self._description.setText(preset.description)
        self.check_button.setEnabled(self.document.project.spec is not None)
        for widget in (self.parameters, self.open_cohort, self.save_cohort):
            widget.setVisible(preset.generator is not None)
        for generator, form in self.generators.items():
            form.setVisible(generator is preset.generator)
            defaults = {name: declared.default for name, declared in declarations(generator).items()}
            form.hint({name: as_text(value) for name, value in (defaults | preset.crossed | preset.swept).items()})
            for name, field in form.fields.items():
                if "set" not in self._invalid:
                    field.put(lab.set.get(name))
        super().refresh()

    def sections(self) -> Sequence[str]:
        return ["Summary", "Performance", "Figure", "Estimates"] * self.has_results

    def staleness(self) -> str:
        project = self.document.project
        assert project.simulation is not None
        if project.simulation.lab != project.lab:
            return "The results are from earlier settings. Press Run to bring them up to date."
        return "Press Run to resume." * (project.simulation.share_done < 1)
