"""What opens with a cell, for as many cells as the page has room for."""

from collections.abc import Iterator
from typing import Any

from bench.report.answers import Answers
from bench.report.boards import Board
from bench.report.embedding import embedded, size_of
from bench.report.examples import duel, examples, mistaken_pairs
from bench.report.exhibits import catalogue
from bench.report.exhibits.curves import curve_series, first_picks
from bench.report.tables import Row


def details_of(boards: list[Board], room: int, *, pictures: bool) -> dict[int, dict[str, Any]]:
    """By cell, those that a reader is likeliest to open first, until ``room`` bytes are used."""
    rivals: dict[int, Answers] = {}
    details = {}
    for board, row in _by_interest(boards):
        run, cell = board.run, row["cell"]
        curves = {kind: curve_series(board, kind, row) for kind in board.task.curves}
        detail: dict[str, Any] = {"detailed": True, "curves": embedded(curves) or None}
        for exhibit in catalogue.details(board, row):
            if exhibit.view == "directions" and not pictures:
                detail["withheld"] = True
            else:
                detail.setdefault(exhibit.view, []).append(embedded(exhibit))
        if board.view.listed_pairs:
            detail["mistakes"] = mistaken_pairs(run.outcomes(cell)[0])
        if board.view.answers:
            answers = Answers.of(run, cell, board.main)
            detail["examples"] = examples(answers, board.view.strangers)
            if (rival := _rival(board, row)) is not None:
                if rival not in rivals:
                    rivals[rival] = Answers.of(run, rival, board.main)
                detail["duel"] = duel(answers, rivals[rival])
        details[cell] = detail
        room -= size_of(detail)
        if room <= 0:
            break
    return details


def _rival(board: Board, row: Row) -> int | None:
    """The leader; for the leader, the next cell that does not simply rank as it does."""
    leader = board.rows[0]
    if row is not leader:
        return int(leader["cell"])
    columns, others = [board.main + end for end in ("", "_low")], board.scored[1:]
    different = [other for other in others if any(other[c] != leader[c] for c in columns)]
    return next((other["cell"] for other in different or others), None)


def _by_interest(boards: list[Board]) -> Iterator[tuple[Board, Row]]:
    """Those shown at first, then the best of every series, then the rest; boards take turns."""
    placed = {
        row["cell"]: (place, board, row)
        for board in boards
        for place, row in enumerate(board.scored)
    }

    first = {row["cell"] for board in boards for row in first_picks(board)}

    def interest(cell: int) -> tuple[bool, bool, int]:
        place, board, _ = placed[cell]
        return cell not in first, place >= 5 and cell not in board.peaks, place

    return (placed[cell][1:] for cell in sorted(placed, key=interest))
