"""The same pipelines across datasets, runs and protocols."""

from collections.abc import Sequence
from statistics import fmean

from bench.report.boards import Board
from bench.report.tables import (
    Row,
    Table,
    count,
    number_column,
    pipeline_column,
    pipeline_name,
    text_column,
)


def comparisons(boards: Sequence[Board]) -> list[list[Board]]:
    """For each task, the boards worth setting beside one another."""
    found = []
    for task in dict.fromkeys(board.task.name for board in boards):
        group = [board for board in boards if board.task.name == task]
        # Within one run, a board that shares no pipeline would only add an empty column.
        if len({board.run for board in group}) == 1:
            names = [set(map(pipeline_name, board.rows)) for board in group]
            group = [
                board
                for board, own in zip(group, names, strict=True)
                if any(own & other for other in names if other is not own)
            ]
        found += [group] * (len(group) > 1)
    return found


def shared_measures(group: list[Board]) -> list[str]:
    return [name for name in group[0].measures if all(name in b.measures for b in group)]


def side_by_side_table(group: list[Board], measure: str, top: int | None) -> Table:
    """By mean rank, since an easy dataset's scores and a hard one's are on different scales."""
    by_name = [{pipeline_name(row): row for row in board.rows} for board in group]
    rows: list[Row] = []
    for name, first in {name: row for own in by_name for name, row in own.items()}.items():
        each = [own.get(name, {}) for own in by_name]
        ranks = [row.get("rank") for row in each]
        rows.append(first | {"each": each, "mean": None if None in ranks else fmean(ranks)})  # type: ignore[arg-type]
    rows = sorted(rows, key=lambda row: row["mean"] or float("inf"))[:top]
    columns = [pipeline_column(rows)]
    for at, board in enumerate(group):
        own = [{f"{board.label} {k}": v for k, v in row["each"][at].items()} for row in rows]
        label = f"{board.label} {board.known[measure].label}"
        columns.append(number_column(label, f"{board.label} {measure}", own))
        columns.append(number_column("Rank", f"{board.label} rank", own, count))
    winners = all(board.recommended for board in group)
    good = [winners and all(one.get("ties_best") for one in row["each"]) for row in rows]
    columns += [
        number_column("Mean rank", "mean", rows, "{:.1f}".format),
        text_column("Could be the best on all", "good_on_all", ["yes" * one for one in good]),
    ]
    return Table("Side by side", columns, ["Ranks are by the measure that orders each board."])
