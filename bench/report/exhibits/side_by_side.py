"""The same pipelines across datasets, runs and protocols."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean
from typing import Any

from bench.report.boards import Board
from bench.report.exhibits.exhibit import Choices, Exhibit, Panel
from bench.report.names import file_stem
from bench.report.shapes import Row
from bench.report.tables import (
    Column,
    Table,
    grouped,
    measure_column,
    number_column,
    pipeline_column,
    text_column,
)


def side_by_side(boards: list[Board], choices: Choices) -> Iterator[Panel]:
    """A panel for each task that has boards worth setting beside one another."""
    for every in grouped(boards, lambda board: board.task.name).values():
        seen = Counter(specs for board in every for specs in set(map(_specs, board.rows)))
        # Within one run, a board that shares no pipeline would only add an empty column.
        several = len({board.run for board in every}) > 1
        group = [one for one in every if several or any(seen[_specs(r)] > 1 for r in one.rows)]
        if len(group) < 2:
            continue
        stem, exhibits = file_stem(*(board.run.manifest.title for board in group)) or "runs", []
        shared = [name for name in group[0].measures if all(name in b.measures for b in group)]
        for name in choices.among(shared):
            table, when = side_by_side_table(group, name, choices.top), {"measure": name}
            exhibits.append(Exhibit(stem, "side-by-side", name, table, None, ("top",), when))
        yield {"exhibits": exhibits}


def _specs(row: Row) -> tuple[str, str]:
    """Two runs may give one pipeline two names, or two pipelines one."""
    return row["representation_spec"], row["metric_spec"]


def side_by_side_table(group: list[Board], measure: str, top: int | None) -> Table:
    """By mean rank, since an easy dataset's scores and a hard one's are on different scales."""
    by_specs = [{_specs(row): row for row in board.rows} for board in group]
    winners = all(board.recommended for board in group)
    rows: list[Row] = []
    for specs, first in {specs: row for own in by_specs for specs, row in own.items()}.items():
        each = [own.get(specs, {}) for own in by_specs]
        ranks: list[Any] = [row.get("rank") for row in each]
        good = "yes" * (winners and all(row.get("ties_best") for row in each))
        rows.append(
            first | {"each": each, "mean": fmean(ranks) if all(ranks) else None, "good": good}
        )
    rows = sorted(rows, key=lambda row: row["mean"] or float("inf"))[:top]
    columns = [
        pipeline_column(rows),
        *(_column(board, measure, [r["each"][at] for r in rows]) for at, board in enumerate(group)),
        number_column("Mean rank", "mean", rows, "{:.1f}".format),
        text_column("Could be the best on all", "good_on_all", [row["good"] for row in rows]),
    ]
    label, mains = group[0].known[measure].label, {b.known[b.main].label: 0 for b in group}
    note = (
        f"{label}, with 95 % intervals. # is the rank by {' or '.join(mains)} within a column; "
        "★ marks its best, and ● those that cannot be told from it."
    )
    return Table("Side by side", columns, [note])


def _column(board: Board, measure: str, rows: list[Row]) -> Column:
    column = measure_column(measure, board.known[measure], rows)
    fields = {**column.fields, "rank": [row.get("rank") for row in rows]}
    statuses = (row.get("status", "not run") for row in rows)
    return replace(
        column,
        label=board.label,
        fields={f"{board.label} {name}": values for name, values in fields.items()},
        texts=[
            t if status == "ok" else status
            for t, status in zip(column.texts, statuses, strict=True)
        ],
        marks=[f"{board.mark(r)} #{r['rank']}".strip() if r.get("rank") else "" for r in rows],
        cells=[row.get("id") for row in rows],
    )
