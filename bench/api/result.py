"""What a run gives."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from bench.advice.answer import Answer, answer
from bench.errors import Caution, MethodCaution
from bench.results.cautions import cautions
from bench.results.conditions import conditions
from bench.results.manifest import Cell
from bench.results.rows import Row
from bench.results.run import Run
from bench.results.table import joined_table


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
        return [cell for run in self.runs for cell in run.manifest.cells if cell.status == "failed"]

    @property
    def skipped(self) -> list[Cell]:
        """Likewise for those that are not defined on this data."""
        return [
            cell for run in self.runs for cell in run.manifest.cells if cell.status == "skipped"
        ]

    def table(self) -> pd.DataFrame:
        """The columns of ``results.csv``, the best first."""
        return joined_table(self.runs, ordered=True)
