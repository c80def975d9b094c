"""What each metric and each representation is worth on average."""

from collections.abc import Iterator

from bench.advice.effects import effects
from bench.messages import listed
from bench.report.boards import Board
from bench.report.exhibits.exhibit import Choices, Exhibit
from bench.report.shapes import Axis, Chart, Row, Series, dots
from bench.report.tables import Table, count, from_zero, number_column, rows_of, signed, text_column
from bench.results.conditions import condition_of

_OTHER = {"metric": "representation", "representation": "metric"}
_MOST_NAMED = 3


def _by_kind(board: Board) -> dict[str, list[Row]]:
    """An average of single cells would only repeat the leaderboard."""
    if len(board.scored) < 4:
        return {}
    rows = rows_of(effects([condition_of(board.run, board.scored[0]["cell"])]))
    kinds = {kind: [row for row in rows if row["kind"] == kind] for kind in _OTHER}
    return {kind: own for kind, own in kinds.items() if any(row["cells"] > 1 for row in own)}


def worth(board: Board, _: Choices) -> Iterator[Exhibit]:
    change = f"Change in {board.known[board.main].label}"
    for kind, rows in _by_kind(board).items():
        names, against = [row["name"] for row in rows], rows[0]["against"]
        columns = [
            text_column(kind.capitalize(), kind, names),
            *from_zero(number_column(change, "effect", rows, signed)),
            text_column("Finding", "verdict", [row["verdict"] for row in rows]),
        ]
        many = f"{rows[0]['cells']} "
        if len({row["cells"] for row in rows}) > 1:
            many = ""
            columns.insert(1, number_column("Pipelines", "cells", rows, count))
        note = (
            f"The mean over the {many}{_OTHER[kind]}s that were run with both. "
            "Each 95 % interval holds for its row alone."
        )
        table = Table(f"Each {kind} in place of {against}", columns, [note])
        clear = [row["verdict"] in ("better", "worse") for row in rows]
        series = [Series("", [0, 0], [-0.5, len(rows) - 0.5], "guide")]
        series += dots(rows, "effect", ("A clear difference", "No clear difference"), clear)
        axes = Axis(f"{change} against {against}"), Axis("", labels=names)
        yield Exhibit(board.stem, "effects", kind, table, Chart(table.title, *axes, series))


def effects_findings(board: Board) -> list[str]:
    """A sentence for each kind."""
    label, found = board.known[board.main].label, []
    for kind, rows in _by_kind(board).items():
        better, worse = ([row for row in rows if row["verdict"] == v] for v in ("better", "worse"))
        against = rows[0]["against"]
        if better:
            top = better[0]
            size, low, high = (signed(top[f"effect{end}"]) for end in ("", "_low", "_high"))
            lead = f"{len(better):,} {kind}s beat {against} on average, most of all {top['name']}"
            if len(better) == 1:
                lead = f"The {kind} {top['name']} beats {against} on average"
            sentence = f"{lead}: {label} {size} ({low} to {high})"
        else:
            sentence = f"No {kind} clearly beats {against} on average"
        names = listed([row["name"] for row in worse[::-1]], _MOST_NAMED, str)
        behind = f". Clearly worse than {against}: {names}"
        found.append(sentence + behind * bool(worse) + ".")
    return found
