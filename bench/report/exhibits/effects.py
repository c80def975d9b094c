"""What each metric and each representation is worth on average."""

from bench.advice.effects import effects
from bench.report.boards import Board
from bench.report.shapes import Axis, Chart, Series
from bench.report.tables import (
    Row,
    Table,
    count,
    from_zero,
    number_column,
    rows_of,
    signed,
    text_column,
)
from bench.results.conditions import condition_of

_OTHER = {"metric": "representation", "representation": "metric"}


def effects_of(board: Board) -> dict[str, list[Row]]:
    """By kind. An average of single cells would only repeat the leaderboard."""
    if len(board.scored) < 4:
        return {}
    rows = rows_of(effects([condition_of(board.run, board.scored[0]["cell"])]))
    kinds = {kind: [row for row in rows if row["kind"] == kind] for kind in _OTHER}
    return {kind: own for kind, own in kinds.items() if any(row["cells"] > 1 for row in own)}


def _title(rows: list[Row]) -> str:
    return f"Each {rows[0]['kind']} in place of {rows[0]['against']}"


def effects_table(board: Board, rows: list[Row]) -> Table:
    kind, label = rows[0]["kind"], board.known[board.main].label
    columns = [
        text_column(kind.capitalize(), kind, [row["name"] for row in rows]),
        *from_zero(number_column(f"Change in {label}", "effect", rows, signed)),
        text_column("Finding", "verdict", [row["verdict"] for row in rows]),
    ]
    counts = {row["cells"] for row in rows}
    over = f"{_OTHER[kind]}s that were run with both"
    if len(counts) > 1:
        columns.insert(1, number_column("Pipelines", "cells", rows, count))
    note = f"The mean over the {'' if len(counts) > 1 else f'{min(counts)} '}{over}"
    return Table(_title(rows), columns, [f"{note}. Each 95 % interval holds for its row alone."])


def effects_chart(board: Board, rows: list[Row]) -> Chart:
    series = [Series("", [0, 0], [-0.5, len(rows) - 0.5], "guide")]
    for clear, name in ((True, "A clear difference"), (False, "No clear difference")):
        places = [at for at, r in enumerate(rows) if (r["verdict"] in ("better", "worse")) == clear]
        x, low, high = ([rows[at][f"effect{e}"] for at in places] for e in ("", "_low", "_high"))
        mark, style = ("points", 0) if clear else ("rings", None)
        series += [Series(name, x, places, mark, style, low, high)] * bool(x)  # type: ignore[arg-type]
    x_title = f"Change in {board.known[board.main].label} against {rows[0]['against']}"
    return Chart(_title(rows), Axis(x_title), Axis("", labels=[r["name"] for r in rows]), series)


def effects_findings(board: Board, kinds: dict[str, list[Row]]) -> list[str]:
    """A sentence for each kind."""
    label, found = board.known[board.main].label, []
    for kind, rows in kinds.items():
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
        behind = f"; {len(worse):,} {'is' if len(worse) == 1 else 'are'} clearly worse"
        found.append(sentence + behind * bool(worse) + ".")
    return found
