"""The visits table and the subjects table, with every row tied to its person."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from longsurv.data.audit import Audit, data_issue
from longsurv.data.cells import ids
from longsurv.data.cells.numbers import NumberReader
from longsurv.data.spec import ImportSpec
from longsurv.data.table import Column, RawTable, unknown_column
from longsurv.support.arrays import Flags, Ints
from longsurv.support.errors import InputError


@dataclass(frozen=True)
class Part:
    """One table, of the rows that have an ID."""

    table: RawTable
    person: Ints
    numbers: NumberReader


class Linked:
    def __init__(self, tables: Sequence[RawTable], spec: ImportSpec, expected: Sequence[str], audit: Audit) -> None:
        """The `expected` columns start to be read as numbers in other threads, while the IDs are read in this one."""
        readers = [NumberReader(table, spec, audit) for table in tables]
        readers[0].start([spec.time, *expected])
        keys = [(spec.id, "id"), (spec.subjects_id or spec.id, "subjects_id")]
        labels = [
            ids.read_ids([table.column(name, option) for name in names], spec.blank_ids)
            for table, (names, option) in zip(tables, keys, strict=False)
        ]
        people, places = ids.numbered(labels)
        if not len(people):
            raise InputError(f"Column “{spec.id[0]}” is empty. Choose the column that identifies a person.", "id")
        self.ids = (ids.shown(people) if len(spec.id) > 1 else people).to_numpy(zero_copy_only=False)
        self.parts: list[Part] = []
        for table, person, reader in zip(tables, places, readers, strict=True):
            audit.issues += table.issues
            if not self.parts:
                ids.note_lookalikes(people, person, table.rows, spec, audit)
                audit.step("No ID", 0, int((person < 0).sum()))
            title = f"Rows of {table.name} without an ID"
            audit.issues += data_issue(title, table.rows[person < 0], "Left out.", "blank_ids", warn=True)
            if (person < 0).any():
                table, person = table.take(np.flatnonzero(person >= 0)), person[person >= 0]
            self.parts.append(Part(table, person, reader))
        self.visits = self.parts[0]
        self.unlisted = self._note_unmatched(audit) if len(tables) > 1 else np.zeros(len(people), bool)

    def __len__(self) -> int:
        return len(self.ids)

    def among(self, person: Ints) -> Flags:
        found = np.zeros(len(self), bool)
        found[person] = True
        return found

    def _note_unmatched(self, audit: Audit) -> Flags:
        """Returns who is absent from the subjects table."""
        visits, subjects = self.parts
        seen = [self.among(part.person) for part in self.parts]
        if not (seen[0] & seen[1]).any():
            raise InputError(
                f"No ID of {visits.table.name}, such as “{self.ids[visits.person[0]]}”, is in {subjects.table.name}, "
                f"whose IDs look like “{self.ids[subjects.person[0]]}”. Check the ID columns and their leading zeros.",
                "subjects_id",
            )
        for part, other, there in ((visits, subjects, seen[1]), (subjects, visits, seen[0])):
            title = f"IDs in {part.table.name} that are not in {other.table.name}"
            rows = part.table.rows[~there[part.person]]
            audit.issues += data_issue(title, rows, "Left out.", count=int((~there).sum()), warn=True)
        return ~seen[1]

    def find(self, name: str, option: str) -> tuple[Part, Column]:
        """A column about people: from the subjects table if that has it."""
        for part in reversed(self.parts):
            if part.table.find(name) is not None:
                return part, replace(part.table.column(name, option), name=name)
        raise unknown_column(name, option, *(part.table for part in self.parts))
