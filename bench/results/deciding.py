"""The measure that decides a comparison: the field's own, unless that would mislead."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from bench.arrays import Array
from bench.results.run import Run
from bench.results.scores import cell_scores
from bench.statistics.best_set import Rivals
from bench.statistics.estimates import Estimate
from bench.tasks.task import Measure


@dataclass(frozen=True, eq=False)
class Deciding:
    """The measure's column, and for each cell its estimate and the share that it gave up on."""

    name: str
    measure: Measure
    chance: float
    estimates: list[Estimate]
    unanswered: Array

    @property
    def rivals(self) -> Rivals:
        return Rivals.of(self.estimates, self.name, 1 if self.measure.higher_is_better else -1)

    def interval(self, place: int) -> list[float]:
        one = self.estimates[place]
        return [float(row[one.names.index(self.name)]) for row in (one.values, *one.intervals())]


def deciding(run: Run, cells: list[int]) -> Deciding:
    task, estimates = run.task(cells[0]), [cell_scores(run)[cell].estimate for cell in cells]
    shared = (
        name
        for name in (task.main, *task.leading)
        if all(np.isfinite(one.values[one.names.index(name)]) for one in estimates)
    )
    name = next(shared, task.main)
    chance = _chance(run, cells[0], name)
    return Deciding(name, task.measures()[name], chance, estimates, np.zeros(len(cells)))


def _chance(run: Run, cell: int, measure: str) -> float:
    record, task = run.manifest.cells[cell], run.task(cell)
    [splits] = (p.splits for p in run.manifest.protocols if p.spec == record.protocol)
    by_split = dict(zip((trial.split for trial in record.trials), run.outcomes(cell), strict=True))
    return fmean(
        task.chance(
            outcome,
            run.faces["person"],
            splits[split].searched if splits else len(outcome.queries) - 1,
            measure,
        )
        for split, outcome in by_split.items()
    )
