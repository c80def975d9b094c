"""Accuracy against what it costs."""

from itertools import pairwise
from typing import Any

from bench.report.boards import Board
from bench.report.shapes import Axis, Chart, Series, cost_axis, score_ends
from bench.report.tables import Row, Table, count, number_column, pipeline_column, seconds

COSTS = {
    "seconds": "Total time (s)",
    "query_seconds": "Query time (s)",
    "fit_seconds": "Fit time (s)",
    "feature_size": "Feature size",
}
# A logarithmic axis has no zero, and a fixed metric takes no time to fit.
_LEAST_COST = 1e-3


def costs_of(board: Board) -> list[str]:
    """None for scores from another system, whose costs were not seen."""
    known = len(board.scored) > 1 and all(row["feature_size"] for row in board.scored)
    return list(COSTS) if known else []


def frontier(board: Board, measure: str, cost: str) -> list[Row]:
    """The cells that no cheaper cell matches, the cheapest first."""
    merit = board.known[measure].merit
    front: list[Row] = []
    for row in sorted(board.having(measure), key=lambda r: (_cost(r, cost), -merit(r[measure]))):
        if not front or merit(row[measure]) > merit(front[-1][measure]):
            front.append(row)
    return front


def _cost(row: Row, cost: str) -> float:
    return float(max(row[cost], _LEAST_COST))


def cost_chart(board: Board, measure: str, cost: str) -> Chart:
    rows, front = board.having(measure), frontier(board, measure, cost)
    label, main = board.known[measure].label, board.known[board.main].label
    ends = score_ends(row[measure] for row in rows)

    def points(own: list[Row]) -> dict[str, Any]:
        x, y = [_cost(row, cost) for row in own], [row[measure] for row in own]
        return {"x": x, "y": y, "cells": [row["id"] for row in own]}

    # Places link the points to the table beside them, where they would not overprint.
    steps = [abs(b[measure] - a[measure]) for a, b in pairwise(front)]
    texts = [
        f"#{row['rank']}" if step > 0.07 * (ends[1] - ends[0]) else ""
        for row, step in zip(front, [*steps, 1], strict=True)
    ]
    tied, behind = ([row for row in rows if row["ties_best"] == is_] for is_ in (True, False))
    series = [
        Series(
            f"Nothing cheaper matches its {label}; # is the rank by {main}",
            **points(front),
            mark="steps",
            style=1,
            texts=texts,
        ),
        Series(f"Behind the best by {main}", **points(behind), mark="rings", style=None),
        Series(f"Cannot be told from the best by {main}", **points(tied), mark="points"),
    ]
    return Chart(
        f"{label} against {COSTS[cost].removesuffix(' (s)').lower()}",
        cost_axis(COSTS[cost], [_cost(row, cost) for row in rows]),
        Axis(label, ends=ends),
        [one for one in series if one.cells],
    )


def cost_table(board: Board, measure: str, cost: str) -> Table:
    front = frontier(board, measure, cost)[::-1]
    return Table(
        "Nothing cheaper scores as well on the test set",
        [
            number_column("#", "rank", front, count, "place"),
            pipeline_column(front),
            number_column(board.known[measure].label, measure, front),
            number_column(COSTS[cost], cost, front, count if cost == "feature_size" else seconds),
        ],
    )
