"""Figures described without a library: the page draws them with plotly, exports with matplotlib."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from bench.arrays import Array

# A row of a results table, with None where it has no value.
Row = dict[str, Any]

# Okabe and Ito's palette. Dashes and symbols vary too, so no series is known by its colour alone.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#1c2430", "#e69f00", "#56b4e9")
GREY = "#8a94a3"
FILLED, OPEN = ("points", 0), ("rings", None)
RAMPS = {
    # It darkens steadily, so it reads without colour too; fastest at the top, where the contest is.
    "scores": (
        *((0, "#fcfdec"), (0.3, "#dcf1c8"), (0.55, "#9bd8c0")),
        *((0.8, "#4db3c7"), (0.88, "#1f6fae"), (1, "#17347f")),
    ),
    # This one shows a single face among many.
    "counts": ((0, "#f7f9fc"), (0.1, "#c6def0"), (1, "#17347f")),
}
# Stretching a smaller range of scores over a whole axis or scale would dress up noise.
LEAST_SPAN = 0.1


@dataclass(frozen=True)
class Axis:
    """One side of a figure.

    Attributes:
        scale: A "score" axis is linear and spans at least ``LEAST_SPAN``. On a "deviate" axis,
            rates are spaced as the quantiles of a normal distribution.
        labels: Of the ticks. Without ``ticks`` they stand at 0, 1, 2...
        percent: The values are shares, written as percentages.
    """

    title: str
    scale: Literal["linear", "score", "log", "deviate"] = "linear"
    ends: tuple[float, float] | None = None
    ticks: Sequence[float] | None = None
    labels: Sequence[str] | None = None
    percent: bool = False


@dataclass(frozen=True)
class Series:
    """Points that share a look and an entry in the legend.

    Attributes:
        mark: A "band" is a "path" whose intervals are shaded; other marks draw them as bars.
        style: The place in the palette; None is grey.
        low, high: Each point's interval.
        cells: The ``id`` of the row that each point stands for.
        texts: Written beside the points.
        notes: Further lines for each point's hover text.
    """

    name: str
    x: Sequence[Any]
    y: Sequence[Any]
    mark: Literal["line", "path", "band", "points", "rings", "steps", "bars", "guide"] = "line"
    style: int | None = 0
    low: Sequence[Any] | None = None
    high: Sequence[Any] | None = None
    cells: Sequence[Any] | None = None
    texts: Sequence[str] | None = None
    notes: Sequence[str] | None = None


def series_of(
    name: str, rows: Sequence[Row], x: str, y: str, *look: Any, bounded: str = "", **more: Any
) -> Series:
    """A point for each row. ``look`` is a mark and a style; ``bounded`` has the intervals."""
    xs, ys, more["cells"] = ([row.get(field) for row in rows] for field in (x, y, "id"))
    if bounded:
        more |= {end: [row[f"{bounded}_{end}"] for row in rows] for end in ("low", "high")}
    return Series(name, xs, ys, *look, **more)


def dots(rows: list[Row], name: str, legends: Sequence[str], filled: list[bool]) -> list[Series]:
    """Each row's ``name`` and its interval on a line of its own: the filled dots, then the open."""
    placed = [row | {"place": at} for at, row in enumerate(rows)]
    full, empty = ([r for r in placed if filled[r["place"]] == is_] for is_ in (True, False))
    return [
        series_of(legends[0], full, name, "place", *FILLED, bounded=name),
        series_of(legends[1], empty, name, "place", *OPEN, bounded=name),
    ]


@dataclass
class Chart:
    """Series on two axes. When ``y`` has labels, the rows run downwards and intervals along x."""

    title: str
    x: Axis
    y: Axis
    series: Sequence[Series] = ()

    def __post_init__(self) -> None:
        self.series = [one for one in self.series if any(y is not None for y in one.y)]


@dataclass(frozen=True)
class Matrix:
    """Coloured squares between two labelled axes.

    Attributes:
        unit: What the values are.
        squares: Row, column and value. With the "counts" ramp, those not listed are 0.
        ends: The values at the light and at the dark end of the ramp.
        texts: What is written on each square.
    """

    title: str
    x: Axis
    y: Axis
    unit: str
    squares: Sequence[tuple[int, int, float | None]]
    ends: tuple[float, float]
    ramp: str = "scores"
    texts: Sequence[str] | None = None


@dataclass(frozen=True)
class Pictures:
    """Grey images in a row, by caption."""

    title: str
    images: dict[str, Array]


def score_ends(values: Iterable[float | None]) -> tuple[float, float]:
    known = [value for value in values if value is not None] or [0, 1]
    high = max(*known, LEAST_SPAN)
    low = min(*known, high - LEAST_SPAN)
    return low - 0.05 * (high - low), high + 0.05 * (high - low)
