"""Cells that are ranked together: by which measure, how far apart they are, and which to use."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

import numpy as np

from bench.results.failures import failures_of
from bench.results.rows import Row
from bench.results.run import Run
from bench.results.scores import cell_scores, once_per_run, pooled
from bench.statistics.estimates import ALPHA, Estimate
from bench.statistics.paired import Rivals, against_best, best_set
from bench.tasks.task import WITH_FAILURES
from bench.tasks.verification import EER_BY_PERSON

# Unless a margin is stated, a cheaper pipeline may add this share to the best one's error.
_ADDED_ERROR = 0.1


@dataclass(frozen=True, eq=False)
class Condition:
    """A dataset's scored cells under one protocol and task."""

    rows: list[Row]  # the best first
    estimates: dict[int, Estimate]  # by cell, of the measure that decides
    rivals: Rivals  # in the order of the estimates
    role: str | None  # its task's: classifiers and clusterers answer other questions than distances

    @property
    def pick(self) -> Row | None:
        return next((row for row in self.rows if row.recommended), None)

    @property
    def chosen(self) -> Row:
        """The one to speak of: the recommended one, or else the best."""
        return self.pick or self.rows[0]

    @cached_property
    def by_pipeline(self) -> dict[str, Row]:
        return {row.pipeline: row for row in self.rows}


@once_per_run
def conditions(run: Run) -> list[Condition]:
    together = defaultdict(list)
    for index, cell in enumerate(run.manifest.cells):
        if cell.status == "ok":
            together[cell.protocol, cell.task].append(index)
    return [_condition(run, cells) for cells in together.values()]


def condition_of(run: Run, cell: int) -> Condition:
    return next(one for one in conditions(run) if cell in one.estimates)


def deciding(run: Run, cells: list[int]) -> tuple[str, list[Estimate]]:
    """The first measure that all the cells have; with failures, where these differ by cell."""
    task = run.task(cells[0])
    for name in (task.ranked_by(run.outcomes(cells[0])), *task.leading, task.main):
        estimates = [_estimate(run, cell, name) for cell in cells]
        if all(np.isfinite(one.values[0]) for one in estimates):
            break
    failures, measure = [failures_of(run, cell) for cell in cells], task.measure(name)
    if not any(len(one.influence) for one in failures):
        return name, estimates
    charged = [lost.counted_in(one, measure) for lost, one in zip(failures, estimates, strict=True)]
    return name + WITH_FAILURES, charged


def _estimate(run: Run, cell: int, name: str) -> Estimate:
    if name != EER_BY_PERSON:
        return cell_scores(run)[cell].of(name)
    return pooled(run, cell, [one.person_scores(run.faces["person"]) for one in run.outcomes(cell)])


def _chance(run: Run, cell: int, measure: str) -> float:
    record, person = run.manifest.cells[cell], run.faces["person"]
    splits = run.manifest.protocol(record.protocol).splits
    by_split = {}
    for trial, outcome in zip(record.trials, run.outcomes(cell), strict=True):
        searched = splits[trial.split].searched if splits else len(outcome.queries) - 1
        by_split[trial.split] = run.task(cell).chance(outcome, person, searched, measure)
    return fmean(by_split.values())


def _condition(run: Run, cells: list[int]) -> Condition:
    task, (name, estimates) = run.task(cells[0]), deciding(run, cells)
    measure, chance = task.measure(name), _chance(run, cells[0], name.removesuffix(WITH_FAILURES))
    rivals = Rivals.of(estimates, name, 1 if measure.higher_is_better else -1)
    found, failed = best_set(rivals), [failures_of(run, cell).share for cell in cells]
    # Equal scores from different ranks can differ in their last bit.
    merits = measure.merit(rivals.sign * rivals.values).round(12)
    ranks = len(cells) + 1 - np.searchsorted(np.sort(merits), merits, side="right")
    order = np.lexsort((failed, ranks)).tolist()
    best, margin = order[0], run.manifest.margin
    if run.manifest.comparison == "holm":  # the first format keeps the tests that it stored
        p_values = against_best(rivals, best)
        holds = p_values >= ALPHA
        found = replace(found, holds=holds, p_values=p_values, gap_low=found.gap_low * ~holds)
    rows = [
        replace(
            Row.of(run, cells[k]),
            ranked_by=name,
            measure=measure,
            score=float(estimates[k].values[0]),
            low=float(low[0]),
            high=float(high[0]),
            merit=float(merits[k]),
            chance=chance,
            rank=int(ranks[k]),
            best=k == best,
            ties_best=bool(found.holds[k]),
            p_value=float(found.p_values[k]),
            gap_low=float(found.gap_low[k]),
            gap_high=float(found.gap_high[k]),
            margin=_ADDED_ERROR * float(1 - merits[best]) if margin is None else margin,
            failed=failed[k],
        )
        for k in order
        for low, high in [estimates[k].intervals()]
    ]
    if rivals.beats(best, rivals.sign * chance):
        pick = _cheapest(rows)
        rows[rows.index(pick)] = replace(pick, recommended=True)
    return Condition(rows, dict(zip(cells, estimates, strict=True)), rivals, task.role)


def _cheapest(rows: list[Row]) -> Row:
    """Going down those that would do, one takes over only if it is clearly cheaper."""
    fit = (row for row in rows if row.rank == 1 or row.gap_high <= row.margin)
    unbeaten = [a for a in fit if not any(b.rank <= a.rank and b.undercuts(a) for b in rows)]
    pick = unbeaten[0]
    for row in unbeaten:
        if row.is_cheaper(pick) and row.is_cheaper(unbeaten[0]):
            pick = row
    return pick
