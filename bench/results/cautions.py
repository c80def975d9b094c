"""What a reader should know before trusting a run's scores."""

from collections.abc import Collection, Iterator

import numpy as np

from bench import errors
from bench.results.conditions import conditions
from bench.results.rows import Row
from bench.results.run import Run
from bench.results.scores import cell_scores
from bench.statistics.staircase import MIN_FALSE_ALARMS
from bench.tasks.tally import MIN_FALSE_ACCEPTS, PairTask
from bench.tasks.task import BY_PERSON

_FEW_PEOPLE = 10
_FEW_ERRORS = 0.02
_TIED_SHARE = 0.05
_Cautions = Iterator[errors.Caution]


def cautions(run: Run, cells: Collection[int] | None = None) -> list[errors.Caution]:
    """About the conditions of these cells, or all; the data's own warnings first."""
    data = run.manifest.data
    shown = [one.rows for one in conditions(run) if cells is None or one.rows[0].cell in cells]
    found = [*map(errors.LeakCaution, data.leaks), *map(errors.DataCaution, data.warnings)]
    if data.failures:
        photos = f"{data.failures:,} of {data.faces + data.failures:,} photos"
        found.append(errors.DataCaution(f"The usual scores leave out the {photos} with no face."))
    for rows in shown:
        found += [*_of_people(run, rows[0]), *_of_scores(run, rows)]
    found += _of_methods(run, {row.cell: row for rows in shown for row in rows})
    return list({str(caution): caution for caution in found}.values())


def _of_people(run: Run, first: Row) -> _Cautions:
    task, estimate = run.task(first.cell), cell_scores(run)[first.cell]
    person = run.faces["person"]
    if task.divisible and not task.strangers:
        # Somebody with one photo can only be a distractor.
        lone = np.concatenate([one.counted()["unmatched"] for one in run.outcomes(first.cell)])
        if count := np.sum(np.bincount(person)[person[np.unique(lone)]] > 1):
            yield errors.DataCaution(
                f"{count:,} of {first.queries:,} queries are not scored, as the gallery has none "
                "of that person's other photos. Check the labels, split and cameras."
            )
    if estimate.resampled == "faces":
        yield errors.SampleCaution(
            f"So few people or classes are scored ({estimate.people}) that intervals hold only for "
            "new photos of these, not for others."
        )
    dominated = estimate.effective_units < _FEW_PEOPLE <= estimate.people / 3
    if dominated and BY_PERSON not in first.ranked_by:
        heaviest = estimate.weights.argmax()
        yield errors.DataCaution(
            f"{run.faces['people'][estimate.units[heaviest]]} has so many photos as to make up "
            f"{100 * estimate.weights[heaviest]:.0f} % of the score. Keep fewer of them."
        )
    folds = [split.query_people for split in run.manifest.protocol(first.protocol).splits]
    if task.divisible and len(folds) > 1 and sum(folds) == run.manifest.data.people:
        yield errors.MethodCaution(
            f"Each fold searches among about {round(np.mean(folds)):,} of the {sum(folds):,} "
            "people, which is easier. Do not set these scores beside another protocol's."
        )


def _of_scores(run: Run, rows: list[Row]) -> _Cautions:
    best, tied = rows[0], sum(row.ties_best for row in rows)
    task, estimate = run.task(best.cell), cell_scores(run)[best.cell]
    near_perfect = tied == len(rows) and 1 - rows[-1].merit <= _FEW_ERRORS
    # Errors are so few that one pipeline might make twice another's, unseen.
    if near_perfect and max(row.gap_high for row in rows) > 1 - best.merit:
        yield errors.SampleCaution(
            f"All the pipelines tie within {_FEW_ERRORS} of perfect: this data is too easy "
            "to rank them. Try harder photos."
        )
    for name in task.leading:
        if (measure := task.measure(name)).threshold and np.isnan(estimate.of(name).values[0]):
            least = MIN_FALSE_ACCEPTS if isinstance(task, PairTask) else MIN_FALSE_ALARMS
            yield errors.SampleCaution(
                f"{measure.label} takes more impostors: the rate must allow at least "
                f"{least} false alarms."
            )
    # A clear winner owes nothing to luck, and the luckier of two very little.
    if tied > 2 and not best.selected:
        yield errors.SelectionCaution(
            "The best of several that tie was picked on the test faces, which flatters its "
            "score. Measure it on other people before you quote it."
        )


def _of_methods(run: Run, shown: dict[int, Row]) -> _Cautions:
    cells = run.manifest.cells
    for series in (one for experiment in run.manifest.experiments for one in experiment.series):
        # A sweep of the protocol alone offers no setting to pick.
        if len({cells[point.cell].pipeline for point in series.points if point.cell in shown}) > 1:
            yield errors.SelectionCaution(
                "A sweep's peak is picked on the test faces; tune(...) picks on validation faces."
            )
    # Where all pairs are counted together, no face ranks before another.
    ranking = (cell for cell in sorted(shown) if shown[cell].tied and run.task(cell).divisible)
    tied = {cell: _tied_at_the_top(run, cell) for cell in ranking}
    if count := sum(share >= _TIED_SHARE for share in tied.values()):
        yield errors.MethodCaution(
            f"Wrong faces rank first among equal distances, so read {count:,} of the results as "
            f"lower bounds; above all that of {cells[max(tied, key=tied.__getitem__)].pipeline}."
        )
    if count := sum(any(trial.subsampled for trial in cells[cell].trials) for cell in shown):
        yield errors.MethodCaution(
            f"For {count:,} of the results, training used only a sample of the faces. Their notes "
            "give its size."
        )


def _tied_at_the_top(run: Run, cell: int) -> float:
    """The share of queries with a tie among their nearest faces; deeper ties hardly count."""
    ranked, person = run.outcomes(cell)[0], run.faces["person"]
    right = person[ranked.neighbours] == person[ranked.queries, None]
    equal = ranked.distances[:, 1:] == ranked.distances[:, :-1]
    overtaken = (equal & right[:, 1:] & ~right[:, :-1]).any(axis=1)
    return float(np.mean(ranked.tied & (overtaken | equal.all(axis=1))))
