"""The measure that decides a comparison: the field's own, unless that would mislead."""

from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from bench.results.failures import failures_of
from bench.results.run import Run
from bench.results.scores import cell_scores
from bench.statistics.best_set import Rivals
from bench.statistics.estimates import Estimate, estimate
from bench.tasks.by_person import EER_BY_PERSON, person_scores
from bench.tasks.task import WITH_FAILURES, Measure


@dataclass(frozen=True, eq=False)
class Deciding:
    """The measure's column; and for each cell, its estimate and the share that it ``failed`` on."""

    name: str
    measure: Measure
    chance: float
    estimates: list[Estimate]
    failed: list[float]

    @property
    def rivals(self) -> Rivals:
        return Rivals.of(self.estimates, self.name, 1 if self.measure.higher_is_better else -1)


def deciding(run: Run, cells: list[int]) -> Deciding:
    """The first measure that all the cells have; with failures, where these differ by cell."""
    task = run.task(cells[0])
    for name in (task.ranked_by(run.outcomes(cells[0])), *task.leading, task.main):
        estimates = [_estimate(run, cell, name) for cell in cells]
        if all(np.isfinite(one.values[0]) for one in estimates):
            break
    measure, failures = task.measure(name), [failures_of(run, cell) for cell in cells]
    chance = _chance(run, cells[0], name)
    if any(len(one.influence) for one in failures):
        name += WITH_FAILURES
        estimates = [
            replace(lost.counted_in(one, measure), names=(name,))
            for lost, one in zip(failures, estimates, strict=True)
        ]
    return Deciding(name, task.measure(name), chance, estimates, [one.share for one in failures])


def _estimate(run: Run, cell: int, name: str) -> Estimate:
    """Of this measure alone."""
    if name == EER_BY_PERSON:
        person, splits = run.faces["person"], [t.split for t in run.manifest.cells[cell].trials]
        trials = [person_scores(one, one.by_person, person) for one in run.outcomes(cell)]
        return estimate(trials, splits, person)
    return cell_scores(run)[cell].estimate.of(name)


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
