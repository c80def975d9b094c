"""Accuracy against what it costs, and what compression and indexes save against what they lose."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from bench.report.boards import Board
from bench.report.exhibits.exhibit import Choices, Exhibit
from bench.report.exhibits.faiss_recipes import faiss_recipes
from bench.report.shapes import FILLED, OPEN, Axis, Chart, Row, score_ends, series_of
from bench.report.tables import Table, count, number_column, pipeline_column, seconds, signed

_COSTS = {
    "seconds": "Total time (s)",
    "query_seconds": "Query time (s)",
    "fit_seconds": "Fit time (s)",
    "feature_size": "Feature size",
    "bytes_per_face": "Bytes per face",
}
# With the sign that makes lower better.
_SAVINGS = {
    "bytes_per_face": ("Bytes per face", "small", 1),
    "queries_per_second": ("Queries per second", "fast", -1),
}
# A logarithmic axis has no zero, and a fixed metric takes no time to fit.
_LEAST_COST = 1e-3
_LOSSY = re.compile(r"\b(?:quantize|hnsw|ivf_pq|ivf|pq)\b(?:\([^()]*\))?")
# Of a point's label, in shares of the chart.
_LETTER_WIDTH, _LINE_HEIGHT = 0.026, 0.08


def costs(board: Board, choices: Choices) -> Iterator[Exhibit]:
    """None for scores from another system, whose costs were not seen."""
    if len(board.scored) > 1 and all(row["feature_size"] for row in board.scored):
        known = [cost for cost in _COSTS if cost in board.scored[0]]
        yield from (_cost(board, m, cost) for m in choices.among(board.measures) for cost in known)


def _cost(board: Board, name: str, cost: str) -> Exhibit:
    measure, main, title = board.known[name], board.known[board.main].label, _COSTS[cost]
    rows = [row | {"x": float(max(row[cost], _LEAST_COST))} for row in board.having(name)]
    front = _unmatched(rows, lambda row: (row["x"], -measure.merit(row[name])))
    ends, what = score_ends(row[name] for row in rows), title.removesuffix(" (s)").lower()
    # Ranks link the points to the table beside them, where they would not overprint.
    apart = [abs(b[name] - a[name]) > 0.07 * (ends[1] - ends[0]) for a, b in pairwise(front)]
    texts = [f"#{row['rank']}" * fits for row, fits in zip(front, [*apart, True], strict=True)]
    tied, behind = ([row for row in rows if row["ties_best"] == is_] for is_ in (True, False))
    legend = f"Nothing cheaper matches its {measure.label}; # is the rank by {main}"
    series = [
        series_of(legend, front, "x", name, "steps", 1, texts=texts),
        series_of(f"Behind the best by {main}", behind, "x", name, *OPEN),
        series_of(f"Cannot be told from the best by {main}", tied, "x", name, *FILLED),
    ]
    axes = _axis(title, [row["x"] for row in rows]), Axis(measure.label, ends=ends)
    chart, front = Chart(f"{measure.label} against {what}", *axes, series), front[::-1]
    columns = [
        number_column("#", "rank", front, count, "place"),
        pipeline_column(front),
        number_column(measure.label, name, front),
        number_column(title, cost, front, seconds if cost.endswith("seconds") else count),
    ]
    table = Table("Nothing cheaper scores as well on the test set", columns)
    when = {"measure": name, "cost": title}
    return Exhibit(board.stem, "cost", f"{name} {what}", table, chart, when=when)


def frontier(board: Board, _: Choices) -> Iterator[Exhibit]:
    """Of the cells that approximate another, and those others, which lose nothing."""
    if lossy := [row for row in board.scored if row.get("loss") is not None]:
        yield from _frontier(board, lossy)
    yield from faiss_recipes(board)


def _frontier(board: Board, lossy: list[Row]) -> Iterator[Exhibit]:
    exact = {board.run.manifest.cells[row["cell"]].exact for row in lossy}
    rows = [row | {"loss": 0.0} for row in board.scored if row["cell"] in exact] + lossy
    main = board.known[board.main].label
    columns = [
        pipeline_column(rows),
        *(number_column(label, name, rows, count) for name, (label, *_) in _SAVINGS.items()),
        number_column(main, board.main, rows),
        number_column(f"Loss in {main}", "loss", rows, signed),
    ]
    note = "The loss is against exact search on the same features, paired by person."
    for name in _SAVINGS:
        chart = _losses([row for row in rows if row[name]], name, f"Loss in {main}")
        yield Exhibit(board.stem, "frontier", name, None, chart)
    yield Exhibit(board.stem, "frontier", "", Table("Size, speed and loss", columns, [note]))


def _losses(rows: list[Row], saving: str, loss: str) -> Chart:
    title, good, sign = _SAVINGS[saving]
    front = _unmatched(rows, lambda row: (sign * row[saving], row["loss"]))
    series = [series_of(f"Nothing as {good} loses less", front, saving, "loss", "steps", None)]
    x = _axis(title, [row[saving] for row in rows] or [1])
    labels = _labels([row for row in rows if row["recommended"]] + front + rows, saving, x)
    for at, row in enumerate(rows):
        more: dict[str, Any] = {"bounded": "loss", "texts": [labels[row["cell"]]]}
        series += [series_of(row["pipeline"], [row], saving, "loss", "points", at, **more)]
    return Chart(f"{loss} against {title.lower()}", x, Axis(f"{loss} (95 % interval)"), series)


def _labels(rows: list[Row], saving: str, axis: Axis) -> dict[int, str]:
    """By cell, its compression or index, unless that would print over an earlier row's."""
    along = np.array([row[saving] for row in rows], float)
    along = np.log(along) if axis.scale == "log" else along
    up = np.array([row["loss"] for row in rows])
    labels: dict[int, str] = {}
    boxes: list[tuple[float, float, float]] = []
    places = (values / (np.ptp(values) or 1) for values in (along, up) if rows)
    for row, x, y in zip(rows, *places, strict=True):
        steps = _LOSSY.findall(row["metric_spec"]) or _LOSSY.findall(row["representation_spec"])
        text = re.sub(r"\w+=", "", " ".join(steps)) or "exact"
        if row["cell"] in labels:
            continue
        half = len(text) * _LETTER_WIDTH / 2
        fits = all(abs(x - a) > half + w or abs(y - b) > _LINE_HEIGHT for a, b, w in boxes)
        boxes += [(x, y, half)] * fits
        labels[row["cell"]] = text * fits
    return labels


def _unmatched(rows: list[Row], cost_and_error: Callable[[Row], tuple[float, float]]) -> list[Row]:
    """Those that no cheaper row matches, the cheapest first."""
    front: list[Row] = []
    for row in sorted(rows, key=cost_and_error):
        if not front or cost_and_error(row)[1] < cost_and_error(front[-1])[1]:
            front.append(row)
    return front


def _axis(title: str, costs: list[float]) -> Axis:
    """Logarithmic where the costs lie far apart, and otherwise from zero."""
    far_apart = max(costs) >= 30 * min(costs)
    return Axis(title, "log") if far_apart else Axis(title, ends=(0, 1.08 * max(costs)))
