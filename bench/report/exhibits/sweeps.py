"""A sweep as curves, or with two swept arguments as a grid."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bench.report.shapes import Axis, Chart, Matrix, Series, colour_ends, score_ends
from bench.report.tables import Row
from bench.tasks.task import Measure

# Beyond this many lines, their interval bands would hide one another.
_MOST_BANDS = 3


def sweep_figures(
    part: dict[str, Any], rows: Mapping[int, Row], name: str, measure: Measure
) -> list[Chart | Matrix]:
    """Those of one part of an experiment. They share a scale, so they can be compared by eye."""
    charts = [_chart(sweep, rows, name, measure.label) for sweep in part["curves"]]
    ends = score_ends(
        value
        for chart in charts
        for series in chart.series
        for value in (*series.y, *(series.low or ()), *(series.high or ()))
    )
    cells = (cell for sweep in part["grids"] for line in sweep["cells"] for cell in line)
    colours = colour_ends((rows[c][name] for c in cells if c is not None), measure.higher_is_better)
    return [
        *(replace(chart, y=replace(chart.y, ends=ends)) for chart in charts if chart.series),
        *(_matrix(sweep, rows, name, measure, colours) for sweep in part["grids"]),
    ]


def _axis(title: str, values: list[Any]) -> Axis:
    if any(isinstance(value, str) for value in values):
        return Axis(title, labels=list(map(str, values)))
    # Values that roughly double, rather than step evenly, are spread on a logarithmic axis.
    least, middle, most = values[0], values[len(values) // 2], values[-1]
    geometric = least > 0 and most >= 16 * least and middle < 0.3 * most
    ticks = values if len(values) <= (12 if geometric else 5) else None
    return Axis(title, "log" if geometric else "linear", ticks=ticks)


def _chart(sweep: dict[str, Any], rows: Mapping[int, Row], name: str, label: str) -> Chart:
    axis, banded = _axis(sweep["argument"], sweep["values"]), len(sweep["lines"]) <= _MOST_BANDS
    series: list[Series] = []
    for line in sweep["lines"]:
        values, cells = zip(*line["points"], strict=True)
        x = [sweep["values"].index(value) for value in values] if axis.labels else values
        y, low, high = ([rows[cell][name + end] for cell in cells] for end in ("", "_low", "_high"))
        if any(value is not None for value in y):
            ids = [rows[cell]["id"] for cell in cells]
            plain = Series(line["name"], x, y, "path", len(series), cells=ids)
            bounded = banded and any(value is not None for value in low)
            series.append(replace(plain, mark="band", low=low, high=high) if bounded else plain)
    subject = sweep["subject"] and f"{sweep['subject']}: "
    shaded = ", 95 % interval shaded" * any(one.low for one in series)
    title = f"{subject}{label} against {sweep['argument']}{shaded}"
    return Chart(title, axis, Axis(label), series)


def _matrix(
    sweep: dict[str, Any],
    rows: Mapping[int, Row],
    name: str,
    measure: Measure,
    ends: tuple[float, float],
) -> Matrix:
    placed = {
        cell: (down, across, rows[cell][name])
        for down, line in enumerate(sweep["cells"])
        for across, cell in enumerate(line)
        if cell is not None and rows[cell][name] is not None
    }
    peak = max(sorted(placed), key=lambda cell: measure.merit(placed[cell][2]), default=None)
    x, y = (
        Axis(title, labels=list(map(str, values)))
        for title, values in zip(sweep["arguments"], sweep["values"], strict=True)
    )
    return Matrix(
        f"{sweep['name']}: {measure.label}, ★ at its peak",
        x,
        y,
        measure.label,
        list(placed.values()),
        ends,
        texts=["★" * (cell == peak) for cell in placed],
        cells=[rows[cell]["id"] for cell in placed],
    )
