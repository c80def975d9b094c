"""The table of a run: a row per cell, with intervals and its standing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from bench.results.deciding import deciding
from bench.results.failures import failures_of
from bench.results.manifest import Cell, Manifest
from bench.results.run import Run
from bench.results.scores import cell_scores, once_per_run, with_intervals
from bench.results.standings import Cost, boards, standings
from bench.statistics.paired import difference
from bench.tasks.retrieval import Retrieval
from bench.tasks.task import WITH_FAILURES, Measure, task_named

_ALWAYS = ("rank1", "rank10", "map", "map11")
_LEADING = ("cell", "task", "protocol", "representation", "metric", "status", "reason")
_ENDS = ("", "_low", "_high")
_TIMES = ("feature_seconds", "fit_seconds", "query_seconds")
# With what they hold for a cell that did not run.
_TRAILING: dict[str, Any] = {
    "best": False,
    "ties_best": False,
    "p_value": np.nan,
    "selected": False,
    "validation": np.nan,
    "tuned": "",
    "uses_gallery": False,
    "feature_size": 0,
    **dict.fromkeys(_TIMES, np.nan),
    "trials": 0,
    "people": 0,
    "resampled": "",
    "queries": 0,
    "unmatched": 0,
    "tied": 0,
    "notes": "",
    "dataset": "",
    "recommended": False,
    "rank": np.nan,
    "ranked_by": "",
    **dict.fromkeys(("chance", "gap_low", "gap_high"), np.nan),
    "bytes_per_face": np.nan,
    "representation_spec": "",
    "metric_spec": "",
}
# Only in a run that compresses faces or searches through an index.
_APPROXIMATION = ("queries_per_second", "loss", "loss_low", "loss_high")
# Spreadsheets run text that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def run_measures(run: Run) -> dict[str, Measure]:
    """The measures of the tasks in this run."""
    tasks = sorted({cell.task for cell in run.manifest.cells}, key=lambda t: task_named(t).main)
    return {
        name: measure
        for task in tasks
        for name, measure in task_named(task).measures(run.manifest.ranks).items()
    }


def results_table(run: Run) -> pd.DataFrame:
    """A row per cell, in the manifest's order. Scores are means over trials; NaN if undefined."""
    return _table(run).copy()


@once_per_run
def _table(run: Run) -> pd.DataFrame:
    manifest = run.manifest
    rows: list[dict[str, Any]] = [
        _TRAILING
        | {"cell": index, "dataset": manifest.data.name}
        | cell.model_dump(exclude={"trials"})
        for index, cell in enumerate(manifest.cells)
    ]
    thresholds: dict[str, float] = {}
    variants: dict[str, float] = {}
    for index, scores in cell_scores(run).items():
        rows[index] |= with_intervals(scores.estimate) | scores.thresholds
        rows[index] |= {"people": scores.estimate.people, "resampled": scores.estimate.resampled}
        rows[index] |= _bookkeeping(manifest.cells[index]) | _query_counts(run, index)
        thresholds |= scores.thresholds
        for name in run.task(index).with_failures if manifest.data.failures else ():
            counted = {
                name + WITH_FAILURES: rows[index][name] * (1 - failures_of(run, index).share)
            }
            rows[index] |= counted
            variants |= counted
    for cells in boards(run):
        for one in standings(run, cells):
            rows[one.cell] |= {name: v for name, v in vars(one).items() if name in _TRAILING}
            if one.measure.plain:
                columns = (one.ranked_by + end for end in _ENDS)
                counted = dict(zip(columns, (one.score, one.low, one.high), strict=True))
                rows[one.cell] |= counted
                variants |= counted
        for index, losses in _losses(run, cells):
            rows[index] |= losses
    swept = _swept(manifest)
    for name, values in swept.items():
        for index, value in values.items():
            rows[index][name] = value

    own = run_measures(run)
    measures = [n for n in Retrieval().measures(manifest.ranks) | own if n in own or n in _ALWAYS]
    numbers = [name + end for name in measures for end in _ENDS] + [*thresholds]
    trials = (trial for cell in manifest.cells for trial in cell.trials)
    approximates = any(t.bytes_per_face for t in trials) or any(
        c.exact is not None for c in manifest.cells
    )
    lossy = _APPROXIMATION if approximates else ()
    return pd.DataFrame(rows, columns=[*_LEADING, *numbers, *_TRAILING, *lossy, *variants, *swept])


def _losses(run: Run, cells: list[int]) -> Iterator[tuple[int, dict[str, float]]]:
    """What compression or an index costs against exact search, with its 95 % interval."""
    exact = {cell: at for cell in cells if (at := run.manifest.cells[cell].exact) in cells}
    if exact:
        judged = deciding(run, cells)
        for pair in exact.items():
            own, whole = (judged.estimates[cells.index(cell)] for cell in pair)
            first, second = (whole, own) if judged.measure.higher_is_better else (own, whole)
            lost = difference(first, second, judged.name)
            yield pair[0], {"loss": lost.value, "loss_low": lost.low, "loss_high": lost.high}


def _swept(manifest: Manifest) -> dict[str, dict[int, Any]]:
    """By ``step.argument``, each cell's value: a number, or else as the spec wrote it."""
    columns: dict[str, dict[int, Any]] = defaultdict(dict)
    for point in (p for e in manifest.experiments for series in e.series for p in series.points):
        for name, value in point.settings.items():
            value = tuple(value) if isinstance(value, list) else value  # JSON has no tuples
            columns[name][point.cell] = value if type(value) in (int, float) else str(value)
    return columns


def joined_table(runs: Sequence[Run], *, ordered: bool = False) -> pd.DataFrame:
    """The tables of a run's datasets, one after another; ``ordered`` as leaderboards."""
    tables = [leaderboard(_table(run)) if ordered else results_table(run) for run in runs]
    if len(tables) == 1:
        return tables[0]
    table = pd.concat(tables, ignore_index=True)
    return table[["dataset", *table.columns.drop("dataset")]]


def _bookkeeping(cell: Cell) -> dict[str, Any]:
    trials, task = cell.trials, task_named(cell.task)
    validations = [trial.validation for trial in trials if trial.validation is not None]
    choices = Counter(
        ", ".join(f"{name}={value}" for name, value in trial.tuned.items())
        for trial in trials
        if trial.tuned
    )
    return {
        **{name: fmean(getattr(trial, name) for trial in trials) for name in _TIMES},
        "feature_size": max(trial.feature_size for trial in trials),
        "bytes_per_face": Cost.of(cell).bytes_per_face or np.nan,
        "trials": len(trials),
        "validation": task.measure(task.main).merit(fmean(validations or [np.nan])),
        "tuned": "; ".join(
            choice if len(choices) == 1 else f"{choice} ({count}×)"
            for choice, count in choices.most_common()
        ),
        "notes": " ".join(dict.fromkeys(note for trial in trials for note in trial.notes)),
    }


def _query_counts(run: Run, index: int) -> dict[str, float]:
    """Distinct faces, over all trials, that were queries, lacked a match, or met a tie."""
    faces = defaultdict(list)
    outcomes = run.outcomes(index)
    for outcome in outcomes:
        for name, rows in outcome.counted().items():
            faces[name].append(rows)
    seconds = sum(trial.query_seconds for trial in run.manifest.cells[index].trials)
    asked = sum(len(outcome.queries) for outcome in outcomes)
    return {"queries_per_second": asked / seconds if seconds else np.nan} | {
        name: len(rows[0] if len(rows) == 1 else np.unique(np.concatenate(rows)))
        for name, rows in faces.items()
    }


def leaderboard(table: pd.DataFrame) -> pd.DataFrame:
    """The rows by protocol and task, the best first; those that did not run come last in each."""
    group = table.groupby(["protocol", "task"], sort=False).ngroup()
    return table.iloc[
        np.lexsort((~table["best"], table["rank"].fillna(np.inf), group))
    ].reset_index(drop=True)


def as_text(value: object) -> object:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value


def csv_text(table: pd.DataFrame) -> str:
    """Any table as CSV. Text that a spreadsheet would run as a formula gets a leading quote."""
    safe = table.copy()
    for column in table.select_dtypes(exclude="number"):
        safe[column] = table[column].map(as_text)
    # With both characters ending a line, the writer quotes text that holds either.
    return safe.rename(columns=as_text).to_csv(index=False, lineterminator="\r\n")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    path.write_text(csv_text(table), encoding="utf-8", newline="")
