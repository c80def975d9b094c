"""Each condition's recommended pipeline, examined: tables, and what they say in words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.diagnosis.discard import Advice, discard
from bench.diagnosis.errors import error_table
from bench.diagnosis.factors import factor_table, rates
from bench.protocols.groups import Levels, beside, stored_columns, stored_groupings
from bench.results.conditions import conditions
from bench.results.rows import Row
from bench.results.run import Run
from bench.results.scores import once_per_run
from bench.tasks.cases import Cases

_RIVALS = 5
_METHODS = ("nearest", "mean")
_NAMING = ("cell", "dataset", "task", "protocol", "representation", "metric")


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """``rivals`` are the next best of its condition."""

    run: Run
    row: Row
    cases: Cases
    rivals: Sequence[Row]

    def _stored(self, start: str) -> dict[str, Array]:
        arrays = self.run.arrays[self.row.cell, 0]
        return {n.removeprefix(start): v for n, v in arrays.items() if n.startswith(start)}

    @property
    def units(self) -> str:
        """What a column describes."""
        of_faces = "templates" if "templates" in self.run.faces else "photos"
        return "pairs" if self.cases.own else of_faces

    @cached_property
    def columns(self) -> dict[str, Array]:
        """What describes each photo: as the data has it, and as this pipeline measured it."""
        measured = stored_columns(self.run.arrays[self.row.cell, 0])
        return beside(stored_columns(self.cases.own or self.run.faces), measured)

    @cached_property
    def factors(self) -> pd.DataFrame:
        # A threshold of the user's is in one pipeline's units.
        is_fair = self.run.manifest.threshold is None or np.isnan(self.cases.threshold).all()
        listed = self._stored("listed.")
        rivals = self.rivals if is_fair and (self.columns or listed) else ()
        theirs = {row.pipeline: found for row in rivals if (found := cases_of(self.run, row.cell))}
        return factor_table(self.cases, self.columns, theirs, listed)

    @cached_property
    def photos(self) -> tuple[Array, Array]:
        """The rows that are on trial, and their people."""
        if (cases := self.cases).own:
            return cases.photos[0, cases.genuine], cases.people[0, cases.genuine]
        tested = np.zeros(len(self.run.faces["person"]), bool)
        for rows in (cases.judged, *(o.queries for o in self.run.outcomes(self.row.cell))):
            tested[rows] = True
        return np.flatnonzero(tested), self.run.faces["person"][tested]

    @cached_property
    def discarding(self) -> tuple[pd.DataFrame, Advice | None]:
        """A number that describes people, such as their age, is no signal of a photo's quality."""
        rows, person = self.photos
        numbers = {name: v for name, v in self.columns.items() if v.dtype.kind == "f"}
        signals = {
            n: v for n, v in numbers.items() if not Levels.of(n, v[rows]).is_of_people(person)
        }
        return discard(self.cases, signals, rows, person, self.run.manifest.seed)

    @cached_property
    def dropped(self) -> pd.DataFrame:
        """The share of each group's photos that the advice drops. Text columns may stand in."""
        if not (advice := self.discarding[1]):
            return pd.DataFrame()
        rows, tables = self.photos[0], []
        poor = pd.Series(advice.cutoff.too_poor(self.columns)[rows])
        texts = (Levels.of(n, v) for n, v in self.columns.items() if v.dtype.kind != "f")
        for one in stored_groupings(self.cases.own or self.run.faces) or texts:
            table = poor.groupby(one.code[rows]).agg(photos="size", dropped="mean").loc[0:]
            tables.append(table.assign(column=one.column, group=np.take(one.names, table.index)))
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    @cached_property
    def errors(self) -> pd.DataFrame:
        return error_table(self.cases, self.run.faces)

    @cached_property
    def enrolment(self) -> pd.DataFrame:
        """From the first trial, since a gallery's size decides its false alarms."""
        if not (kept := self._stored("enrolment.")):
            return pd.DataFrame()
        searches = replace(self.cases, error="fnir", people=kept["person"][None], independent=False)
        tables = []
        for photos, both in zip(kept["enrolled"], kept["missed"], strict=True):
            for method, wrong in zip(_METHODS, both, strict=True):
                table = rates(replace(searches, wrong=wrong), 0 * kept["person"])
                tables.append(table.assign(photos=photos, method=method))
        table = pd.concat(tables, ignore_index=True).assign(fpir=kept["fpir"])
        return table[["photos", "method", "fpir", *table.columns[:6]]]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        errors = self.errors.drop(columns=["face", "other_face"], errors="ignore")
        curves = {"discard": self.discarding[0], "enrolment": self.enrolment}
        return {"errors": errors, "factors": self.factors} | curves


def cases_of(run: Run, cell: int) -> Cases | None:
    """Of the first trial on each split. None for a task, or an earlier format, that keeps none."""
    task, outcomes = run.task(cell), run.outcomes(cell)
    splits = [trial.split for trial in run.manifest.cells[cell].trials]
    firsts = (outcomes[splits.index(split)] for split in sorted({*splits}))
    found = [task.cases(outcome, run.faces, run.manifest.threshold) for outcome in firsts]
    return Cases.joined(kept) if (kept := [one for one in found if one]) else None


@once_per_run
def diagnoses(run: Run) -> dict[int, Diagnosis]:
    """By cell. Where no pipeline is recommended, the one with the best score is examined."""
    found = {}
    for condition in conditions(run):
        row = condition.pick or condition.rows[0]
        if cases := cases_of(run, row.cell):
            rivals = [other for other in condition.rows if other is not row][:_RIVALS]
            found[row.cell] = Diagnosis(run, row, cases, rivals)
    return found


def tables_of(runs: Sequence[Run]) -> dict[str, pd.DataFrame]:
    """By file name. errors.csv is there with no rows too, so that none means no errors."""
    found: dict[str, list[pd.DataFrame]] = {}
    for one in (one for run in runs for one in diagnoses(run).values()):
        for name, table in one.tables.items():
            naming = _NAMING[:3] if name == "errors" else _NAMING  # errors may be very many
            if len(table.columns):
                named = table.assign(**{field: getattr(one.row, field) for field in naming})
                found.setdefault(f"{name}.csv", []).append(named)
    return {name: pd.concat(tables, ignore_index=True) for name, tables in found.items()}
