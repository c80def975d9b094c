"""Protocols that differ only in how much the faces are damaged: who wins, and what it loses."""

import re
from dataclasses import replace

from bench.report.boards import Board
from bench.report.names import folded
from bench.report.shapes import Row
from bench.report.tables import (
    INTERVALS,
    Table,
    count,
    grouped,
    number_column,
    pipeline_column,
    signed,
    text_column,
)
from bench.results.scores import cell_scores
from bench.statistics.paired import difference

_STRENGTH, _MISALIGNMENT = re.compile(r"strength=([\d.]+)"), re.compile(r"misalign=\((.*?)\)")


def kinds_of_damage(boards: list[Board]) -> list[list[Board]]:
    """The boards of each kind that comes in several amounts, the mildest first."""

    def pattern(board: Board) -> re.Pattern[str]:
        return _STRENGTH if "degrade=" in board.protocol else _MISALIGNMENT

    def amount(board: Board) -> list[float]:
        return [*map(float, pattern(board).findall(board.protocol)[0].split(","))]

    damaged = (board for board in boards if pattern(board).search(board.protocol))
    kinds = grouped(damaged, lambda one: (one.run, pattern(one).sub("", one.protocol)))
    return [sorted(own, key=amount) for own in kinds.values() if len(own) > 1]


def damage_table(kinds: list[list[Board]], measure: str) -> Table | None:
    if not (rows := [row for boards in kinds if (row := _winner(boards, measure))]):
        return None
    label = kinds[0][0].known[measure].label
    columns = [
        text_column("Damage", "damage", [row["damage"] for row in rows]),
        replace(pipeline_column(rows), label="Winner"),
        number_column(f"{label}, least damage", "least", rows),
        number_column(f"{label}, most damage", measure, rows),
        number_column("Drop", "drop", rows, signed),
    ]
    if any(row["ties"] is not None for row in rows):
        columns.append(number_column("Others that tie", "ties", rows, count))
    if any(remarks := [row["remark"] for row in rows]):
        columns.append(text_column("Remark", "remark", remarks))
    note = (
        f"The winner has the best {label} under the most damage at which any pipeline can be told "
        "from chance. Its drop from the least damage is paired by person."
    )
    return Table("The winner for each kind of damage", columns, [note, INTERVALS])


def _winner(boards: list[Board], measure: str) -> Row | None:
    first = boards[0]
    last = next((board for board in boards[:0:-1] if board.recommended), boards[-1])
    if not (scored := last.having(measure)):
        return None
    row = max(scored, key=lambda row: last.known[measure].merit(row[measure]))
    damage = folded([{"label": board.label} for board in (first, last)], "label")
    ties = sum(one["ties_best"] for one in scored) - 1 if measure == last.main else None
    remark = "With more, no better than chance" * (last is not boards[-1])
    remark = remark if last.recommended else "No better than chance"
    row = row | {"damage": damage, "ties": ties, "remark": remark}
    for mild in (one for one in first.having(measure) if one["pipeline"] == row["pipeline"]):
        scores = cell_scores(first.run)
        both = scores[mild["cell"]], scores[row["cell"]]
        better, worse = both if first.known[measure].higher_is_better else both[::-1]
        drop = difference(better, worse, measure)
        row |= {"least" + end: mild[measure + end] for end in ("", "_low", "_high")}
        row |= dict(zip(("drop", "drop_low", "drop_high"), drop, strict=False))
    return row
