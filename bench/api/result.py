"""What a run gives: its result, and its folder."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from bench.advice.answer import Answer, answer
from bench.advice.datasets import across_datasets
from bench.advice.effects import effects
from bench.diagnosis.diagnosis import tables_of
from bench.diagnosis.errors import write_errors
from bench.errors import Caution, MethodCaution
from bench.publishing import publishing
from bench.report.page import write_report
from bench.results.cautions import cautions
from bench.results.conditions import conditions
from bench.results.folder import written_by_a_run
from bench.results.groups import group_rates
from bench.results.manifest import Cell
from bench.results.rows import Row
from bench.results.run import Run, write_run
from bench.results.table import joined_table, write_csv


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A run's answer, rows and cautions. It is the ``result`` of the table from ``bench.run``.

    Attributes:
        folder: Where it was written, if anywhere.
        moved: Where the user's files that were in its way have gone.
    """

    runs: list[Run]
    folder: Path | None = None
    moved: list[Path] = field(default_factory=list)
    of_inputs: list[Caution] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<Result: {self.answer.headline}>"

    @cached_property
    def answer(self) -> Answer:
        """Its ``headline`` says which to use, across all conditions; its ``reasons`` say why."""
        return answer(self.runs)

    @cached_property
    def rows(self) -> list[Row]:
        """Each scored ``pipeline`` with its ``score``, ``low``, ``high``, ``rank`` and more."""
        return [row for run in self.runs for one in conditions(run) for row in one.rows]

    @cached_property
    def cautions(self) -> list[Caution]:
        """What to beware of, each of a kind of ``bench.Caution``."""
        found = [*self.of_inputs, *(one for run in self.runs for one in cautions(run))]
        reasons = {cell.reason: cell for cell in self.failed or ([] if self.rows else self.skipped)}
        start = "Failed" if self.failed else "None was scored"
        found[:0] = (MethodCaution(f"{start}: {c.pipeline}: {why}") for why, c in reasons.items())
        return [*{str(caution): caution for caution in found}.values()]

    @property
    def failed(self) -> list[Cell]:
        """Each ``pipeline`` that raised an error, crashed or timed out, and the ``reason``."""
        return [c for run in self.runs for c in run.manifest.cells if c.status == "failed"]

    @property
    def skipped(self) -> list[Cell]:
        """Likewise for those that are not defined on this data."""
        return [c for run in self.runs for c in run.manifest.cells if c.status == "skipped"]

    def table(self) -> pd.DataFrame:
        """The columns of ``results.csv``, the best first."""
        return joined_table(self.runs, ordered=True)

    @cached_property
    def diagnosis(self) -> dict[str, pd.DataFrame]:
        """Why it fails: the tables ``errors``, ``factors``, ``discard`` and ``enrolment``."""
        return {name.removesuffix(".csv"): table for name, table in tables_of(self.runs).items()}


def save(runs: list[Run], folder: Path, overwrite: bool) -> list[Path]:
    """Write a run's datasets, and say where any of the user's files that were in the way went."""
    groups = [group_rates(run).assign(dataset=run.manifest.data.name) for run in runs]
    tables = {
        "results.csv": joined_table(runs),
        "effects.csv": effects(one for run in runs for one in conditions(run)),
        "groups.csv": pd.concat([rates for rates in groups if len(rates)] or [pd.DataFrame()]),
        "datasets.csv": across_datasets(runs) if len(runs) > 1 else pd.DataFrame(),
    }
    written = [name for name, table in tables.items() if len(table)]
    tables |= (diagnosed := tables_of(runs))
    written += diagnosed
    moved: list[Path] = []
    with publishing(folder, lambda: written_by_a_run(folder), overwrite, moved) as place:
        for name in written:
            (write_errors if name == "errors.csv" else write_csv)(tables[name], place / name)
        write_report(runs, place / "report.html")
        write_run(runs[0], place, runs[1:], beside=[*written, "report.html"])
    return moved
