"""Puts the reports of several studies into one, under a table of contents."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar

from longsurv.report.blocks import Data, Headline, Report, Row, Section, Table
from longsurv.report.presentation import Presentation
from longsurv.studies.output import applicable, reporter_of
from longsurv.studies.work import Reporter, StudyResult


@dataclass(frozen=True)
class Several:
    kind: ClassVar[str] = "several"

    by_title: dict[str, StudyResult]
    descriptions: dict[str, str]
    """What each one's marker, outcome, people and clock are, by its title."""


class SeveralReports(Reporter[Several]):
    has_ratios = True

    def report(self, results: Several, presentation: Presentation, titles: Iterable[str] | None) -> Report:
        """A sheet's name has room for 31 characters, so it gets its study's number, and the title stands inside."""
        numbered = list(enumerate(results.by_title.items(), 1))
        rows = tuple(Row((str(number), title, results.descriptions[title])) for number, (title, _) in numbered)
        sections = [Section("Contents", (Table("Analyses", ("No.", "Analysis", "Of"), rows, text_columns=3),))]
        for number, (title, own) in numbered:
            report = reporter_of(own).report(own, Presentation.of(**applicable(presentation, own)), titles)
            sections += [Section(f"{number} {part.title}", (Headline(title), *part.blocks)) for part in report.sections]
        return Report(tuple(sections))

    def numbers(self, results: Several) -> Data:
        return Data.stacked(
            "Estimates",
            [({"analysis": title}, reporter_of(own).numbers(own)) for title, own in results.by_title.items()],
        )

    def inputs(self, results: Several) -> Mapping[str, str]:
        each = (reporter_of(own).inputs(own) for own in results.by_title.values())
        return {name: digest for inputs in each for name, digest in inputs.items()}


WORK = SeveralReports()
