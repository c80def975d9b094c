"""The table of a run: a row per cell, with intervals and its standing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.results.conditions import Condition, conditions
from bench.results.manifest import Manifest
from bench.results.rows import Columns, Row
from bench.results.run import Run
from bench.results.scores import banded, cell_scores, once_per_run, with_intervals
from bench.statistics.paired import difference
from bench.tasks.retrieval import Retrieval
from bench.tasks.task import WITH_FAILURES, Measure, task_named

_ALWAYS = ("rank1", "rank10", "map", "map11")
# Only in a run that compresses faces or searches through an index.
_APPROXIMATION = ("queries_per_second", *banded("loss"))
# Spreadsheets run text that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def run_measures(run: Run) -> dict[str, Measure]:
    """The measures of the tasks in this run."""
    names = sorted({cell.task for cell in run.manifest.cells}, key=lambda t: task_named(t).main)
    of_tasks = (task_named(name).measures(run.manifest.ranks) for name in names)
    return {name: measure for measures in of_tasks for name, measure in measures.items()}


def results_table(run: Run) -> pd.DataFrame:
    """A row per cell, in the manifest's order. Scores are means over trials; NaN if undefined."""
    return _table(run).copy()


@once_per_run
def _table(run: Run) -> pd.DataFrame:
    manifest, cells, scores = run.manifest, run.manifest.cells, cell_scores(run)
    rows = {n: vars(Row.of(run, n)) for n, cell in enumerate(cells) if cell.status != "ok"}
    variants: dict[str, float] = {}
    for condition in conditions(run):
        for row in condition.rows:
            variants |= (own := _variants(run, row))
            figures = with_intervals(scores[row.cell]) | scores[row.cell].thresholds | own
            rows[row.cell] = vars(row) | figures | _approximation(run, condition, row)
    swept = _swept(manifest)

    had = run_measures(run)
    measures = [n for n in Retrieval().measures(manifest.ranks) | had if n in had or n in _ALWAYS]
    thresholds = dict.fromkeys(name for one in scores.values() for name in one.thresholds)
    columns = [field.name for field in fields(Columns)]
    at = columns.index("best")
    columns[at:at] = *banded(*measures), *thresholds
    if any(c.exact is not None or any(t.bytes_per_face for t in c.trials) for c in cells):
        columns += _APPROXIMATION
    columns += *variants, *dict.fromkeys(name for one in swept.values() for name in one)
    return pd.DataFrame([rows[n] | swept[n] for n in range(len(cells))], columns=columns)


def _variants(run: Run, row: Row) -> dict[str, float]:
    """Its scores with failures as errors, and the one that ranks it if that is no usual measure."""
    estimate, found = cell_scores(run)[row.cell], {}
    for name in run.task(row.cell).with_failures if run.manifest.data.failures else ():
        found[name + WITH_FAILURES] = estimate.of(name).values[0] * (1 - row.failed)
    if row.measure.plain:
        found |= zip(banded(row.ranked_by), (row.score, row.low, row.high), strict=True)
    return found


def _approximation(run: Run, condition: Condition, row: Row) -> dict[str, float]:
    """Its speed, and what compression or an index costs against exact search."""
    asked = np.mean([len(outcome.queries) for outcome in run.outcomes(row.cell)])
    found = [asked / row.query_seconds if row.query_seconds else np.nan]
    if (exact := run.manifest.cells[row.cell].exact) is not None and exact in condition.estimates:
        own, whole = condition.estimates[row.cell], condition.estimates[exact]
        first, second = (whole, own) if row.measure.higher_is_better else (own, whole)
        found += difference(first, second, row.ranked_by)
    return dict(zip(_APPROXIMATION, found, strict=False))


def _swept(manifest: Manifest) -> dict[int, dict[str, Any]]:
    """By cell, the value of each ``step.argument``: a number, or else as the spec wrote it."""
    found: dict[int, dict[str, Any]] = defaultdict(dict)
    for point in (p for e in manifest.experiments for series in e.series for p in series.points):
        for name, value in point.settings.items():
            value = tuple(value) if isinstance(value, list) else value  # JSON has no tuples
            found[point.cell][name] = value if type(value) in (int, float) else str(value)
    return found


def joined_table(runs: Sequence[Run], *, ordered: bool = False) -> pd.DataFrame:
    """The tables of a run's datasets, one after another; ``ordered`` as leaderboards."""
    tables = [leaderboard(_table(run)) if ordered else results_table(run) for run in runs]
    table = pd.concat(tables, ignore_index=True)
    return table[["dataset", *table.columns.drop("dataset")]] if len(runs) > 1 else table


def leaderboard(table: pd.DataFrame) -> pd.DataFrame:
    """The rows by protocol and task, the best first; those that did not run come last in each."""
    group = table.groupby(["protocol", "task"], sort=False).ngroup()
    order = np.lexsort((~table["best"], table["rank"].fillna(np.inf), group))
    return table.iloc[order].reset_index(drop=True)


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
