"""What a reader should know before trusting a run's scores."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from bench.errors import (
    Caution,
    DataCaution,
    LeakCaution,
    MethodCaution,
    SampleCaution,
    SelectionCaution,
)
from bench.results.groups import group_rates
from bench.results.run import Run
from bench.results.scores import cell_scores
from bench.results.table import results_table
from bench.statistics.false_alarms import MIN_FALSE_ALARMS
from bench.tasks.task import BY_PERSON, task_named

_FEW_PEOPLE = 10
_SATURATED = 0.98
_TIED_SHARE = 0.05


def cautions(run: Run, cells: Collection[int] | None = None) -> list[Caution]:
    """Short sentences about these cells, or all; the data's own warnings first."""
    table = results_table(run)
    ran = table[(table["status"] == "ok") & (cells is None or table["cell"].isin(list(cells)))]
    data = run.manifest.data
    found = [*map(LeakCaution, data.leaks), *map(DataCaution, data.warnings)]
    checks = {
        DataCaution: (_failures, _unmatched, _dominated),
        SampleCaution: (_few_people, _saturated, _unmeasurable),
        SelectionCaution: (_picked,),
        MethodCaution: (_folds, _ties, _subsampled, _indexed, _idle_threshold),
    }
    for kind, own in checks.items():
        found += map(kind, dict.fromkeys(text for check in own for text in check(run, ran)))
    return found


def _cells(count: int) -> str:
    return "1 cell" if count == 1 else f"{count:,} cells"


def _failures(run: Run, ran: pd.DataFrame) -> Iterator[str]:
    data = run.manifest.data
    for row in ran[ran["best"]].to_dict("records") if data.failures else ():
        task = task_named(row["task"])
        counted = [
            f"{task.measures()[name].label} {row[f'{name}_with_failures']:.3f}"
            for name in task.with_failures
        ]
        yield (
            f"Scores leave out the {data.failures:,} of {data.faces + data.failures:,} photos "
            "that gave no face."
            + f" Counting those as failures, the best has {' and '.join(counted)}."
            * bool(counted)
        )


def _unmatched(run: Run, ran: pd.DataFrame) -> Iterator[str]:
    for row in ran[ran["unmatched"] > 0].drop_duplicates("protocol").itertuples():
        if not (role := task_named(str(row.task)).unmatched):
            continue
        when = " in some split" if row.trials != 1 else ""
        yield (
            f"Queries with no true match in the gallery {role}: "
            f"{row.unmatched:,} of {row.queries:,}{when}."
        )


def _few_people(run: Run, ran: pd.DataFrame) -> Iterator[str]:
    for row in (
        ran[ran["people"].between(1, _FEW_PEOPLE - 1)].drop_duplicates("people").itertuples()
    ):
        people = "1 person is" if row.people == 1 else f"{row.people} people or classes are"
        if row.resampled == "faces":
            yield (
                f"Only {people} scored, so intervals resample faces: "
                "they hold for new photos of these, not for others."
            )
        else:
            yield f"Only {people} scored, so intervals are wide and tests find little."


def _dominated(run: Run, ran: pd.DataFrame) -> Iterator[str]:
    by_photos = ran[~ran["ranked_by"].str.contains(BY_PERSON)]
    for cell in by_photos.drop_duplicates(["protocol", "task"])["cell"]:
        estimate = cell_scores(run)[cell].estimate
        if (
            estimate.resampled == "people"
            and estimate.effective_units < _FEW_PEOPLE <= estimate.people / 3
        ):
            heaviest = estimate.weights.argmax()
            yield (
                f"{run.faces['people'][estimate.units[heaviest]]} has so many photos as to make up "
                f"{100 * estimate.weights[heaviest]:.0f} % of the score, so the "
                f"{estimate.people:,} people count as about {estimate.effective_units:.0f}, "
                "and intervals are wide. Keep fewer photos of the most photographed."
            )


def _folds(run: Run, ran: pd.DataFrame) -> Iterator[str]:
    for protocol in run.manifest.protocols:
        people = [split.query_people for split in protocol.splits]
        if people and protocol.spec.startswith("kfold") and protocol.spec in set(ran["protocol"]):
            yield (
                f"kfold searches among about {round(np.mean(people)):,} of the {sum(people):,} "
                "people at a time. A smaller gallery is easier, so these scores are higher than "
                "with everyone enrolled, and cannot be set beside another protocol's."
            )


def _indexed(run: Run, ran: pd.DataFrame) -> Iterator[str]:
    for row in ran.drop_duplicates(["protocol", "task"]).itertuples():
        task = task_named(str(row.task))
        if ran.loc[ran["task"] == row.task, task.main].isna().any() and row.ranked_by != task.main:
            measures = task.measures()
            yield (
                f"An index ranks only the nearest faces and gives no {measures[task.main].label}, "
                f"so cells are compared by {task.measure(str(row.ranked_by)).label}."
            )


def _idle_threshold(run: Run, ran: pd.DataFrame) -> Iterator[str]:
    if run.manifest.threshold is not None and group_rates(run).empty:
        yield (
            "--threshold changed nothing. It sets where groups are compared, which takes a group "
            "column (--group) and pairs, scores, verification or an open set."
        )


def _saturated(run: Run, ran: pd.DataFrame) -> Iterator[str]:
    for task, cells in ran.groupby("task", sort=False):
        main, measures = task_named(str(task)).main, task_named(str(task)).measures()
        for name in (main, *measures.keys() & {"rank1"}):
            count = sum(measures[name].merit(score) >= _SATURATED for score in cells[name])
            if count > 1 or count == len(cells):
                yield (
                    f"{measures[name].label} is within {1 - _SATURATED:.2f} of perfect in "
                    f"{_cells(count)}: this data is too easy to rank by it."
                )
                break


def _unmeasurable(run: Run, ran: pd.DataFrame) -> Iterator[str]:
    missing = [
        measure.label
        for task, cells in ran.groupby("task", sort=False)
        for name, measure in task_named(str(task)).measures().items()
        if measure.threshold and cells[name].isna().any()
    ]
    if missing:
        yield (
            f"Too few impostors to measure {' or '.join(missing)}: "
            f"a rate must allow at least {MIN_FALSE_ALARMS} false alarms."
        )


def _tied_at_the_top(run: Run, cell: int) -> float:
    """The share of queries with a tie among their nearest faces; deeper ties hardly count."""
    ranked, person = run.outcomes(cell)[0], run.faces["person"]
    right = person[ranked.neighbours] == person[ranked.queries, None]
    equal = ranked.distances[:, 1:] == ranked.distances[:, :-1]
    overtaken = (equal & right[:, 1:] & ~right[:, :-1]).any(axis=1)
    return float(np.mean(ranked.tied & (overtaken | equal.all(axis=1))))


def _ties(run: Run, ran: pd.DataFrame) -> Iterator[str]:
    tied = ran.loc[ran["tied"] > 0, "cell"]
    # Where all pairs are counted together, no face ranks before another.
    shares = {cell: _tied_at_the_top(run, cell) for cell in tied if run.task(cell).divisible}
    affected = [cell for cell, share in shares.items() if share >= _TIED_SHARE]
    if affected:
        worst = run.manifest.cells[max(affected, key=shares.__getitem__)]
        yield (
            f"Tied distances lower the scores of {_cells(len(affected))}, as wrong faces rank "
            f"first; most in {worst.representation} × {worst.metric}."
        )


def _picked(run: Run, ran: pd.DataFrame) -> Iterator[str]:
    rivals = ran.groupby(["protocol", "task"])["cell"].transform("size")
    picked = rivals[ran["best"] & ~ran["selected"] & (rivals > 1)]
    if len(picked):
        unbiased = "; the selected rows were not" if ran["selected"].any() else ""
        among = f"of {picked.iloc[0]:,} cells" if picked.nunique() == 1 else "cell"
        yield f"The best {among} was picked on the test faces, which flatters it{unbiased}."
    series = (one for experiment in run.manifest.experiments for one in experiment.series)
    shown = set(ran["cell"])
    series = (one for one in series if any(point.cell in shown for point in one.points))
    # A sweep of the protocol alone offers no setting to pick.
    if any(
        len({(cell.representation, cell.metric) for cell in cells}) > 1
        for cells in ([run.manifest.cells[point.cell] for point in one.points] for one in series)
    ):
        yield "A sweep's peak is picked on the test faces; tune(...) picks on validation faces."


def _subsampled(run: Run, ran: pd.DataFrame) -> Iterator[str]:
    count = sum(any(t.subsampled for t in run.manifest.cells[c].trials) for c in ran["cell"])
    if count:
        yield f"Training used only a sample of the faces in {_cells(count)}; the notes give sizes."
