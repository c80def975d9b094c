"""The same pipelines across datasets, runs and protocols."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean
from typing import Any

from bench.report.boards import Board
from bench.report.exhibits.damage import damage_table, kinds_of_damage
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

# Beyond this, each kind of damage is summed up in a row, and has no column for each amount.
_MOST_COLUMNS = 7


def side_by_side(boards: list[Board], choices: Choices) -> Iterator[Panel]:
    """A panel for each task that has boards worth setting beside one another."""
    for every in grouped(boards, lambda board: board.task.name).values():
        seen = Counter(specs for board in every for specs in set(map(_specs, board.rows)))
        # Within one run, a board that shares no pipeline would only add an empty column.
        several = len({board.run for board in every}) > 1
        group = [one for one in every if several or any(seen[_specs(r)] > 1 for r in one.rows)]
        if len(group) < 2:
            continue
        stem, exhibits = file_stem(*(board.run_stem for board in group)) or "runs", []
        shared = [name for name in group[0].measures if all(name in b.measures for b in group)]
        kinds = kinds_of_damage(group)
        if len(group) > _MOST_COLUMNS:
            group = [board for board in group if not any(board in own for own in kinds)]
        for name in choices.among(shared):
            view, when = (stem, "side-by-side"), {"measure": name}
            if damage := damage_table(kinds, name):
                exhibits.append(Exhibit(*view, f"damage {name}", damage, when=when))
            if len(group) > 1:
                table = side_by_side_table(group, name, choices.top)
                exhibits.append(Exhibit(*view, name, table, None, ("top",), when))
        yield {"exhibits": exhibits}


def _specs(row: Row) -> tuple[str, str]:
    """Two runs may give one pipeline two names, or two pipelines one."""
    return row["representation_spec"], row["metric_spec"]


def side_by_side_table(group: list[Board], measure: str, top: int | None) -> Table:
    """By mean rank, since an easy dataset's scores and a hard one's are on different scales."""
    by_specs = [{_specs(row): row for row in _ranked(board, measure)} for board in group]
    tested = all(board.main == measure for board in group)
    winners = all(board.recommended for board in group)
    rows: list[Row] = []
    for specs, first in {specs: row for own in by_specs for specs, row in own.items()}.items():
        each = [own.get(specs, {}) for own in by_specs]
        ranks: list[Any] = [row.get("rank") for row in each]
        mean, ties = fmean(ranks) if all(ranks) else None, all(r.get("ties_best") for r in each)
        rows.append(first | {"each": each, "mean": mean, "good": "yes" * (winners and ties)})
    rows = sorted(rows, key=lambda row: row["mean"] or float("inf"))[:top]
    columns = [
        pipeline_column(rows),
        *(_column(board, measure, [r["each"][at] for r in rows]) for at, board in enumerate(group)),
        number_column("Mean rank", "mean", rows, "{:.1f}".format),
    ]
    good = text_column("Could be the best on all", "good_on_all", [row["good"] for row in rows])
    label = group[0].known[measure].label
    note = f"{label}, with 95 % intervals. # is the rank by {label} within a column; ★ marks its "
    note += "best, and ● those that cannot be told from it"
    note += "." if tested else ", which only a column's main measure is tested for."
    return Table("Side by side", columns + [good] * tested, [note])


def _ranked(board: Board, measure: str) -> list[Row]:
    """The board's rows with their standing by this measure."""
    if measure == board.main:
        return board.rows
    merit = board.known[measure].merit
    merits = {row["cell"]: round(merit(row[measure]), 12) for row in board.having(measure)}
    ordered = sorted(merits.values())
    ranks = {cell: len(ordered) + 1 - bisect(ordered, own) for cell, own in merits.items()}
    standing = ((row, ranks.get(row["cell"])) for row in board.rows)
    return [row | {"rank": at, "best": at == 1, "ties_best": at == 1} for row, at in standing]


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
