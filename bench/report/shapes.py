"""Figures described without a library: the page draws them with plotly, exports with matplotlib."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from bench.arrays import Array

# Okabe and Ito's palette. Dashes and symbols vary too, so no series is known by its colour alone.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#1c2430", "#e69f00", "#56b4e9")
GREY = "#8a94a3"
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
    cells: Sequence[int | str] | None = None
    texts: Sequence[str] | None = None
    notes: Sequence[str] | None = None


@dataclass(frozen=True)
class Chart:
    """Series on two axes. When ``y`` has labels, the rows run downwards and intervals along x."""

    title: str
    x: Axis
    y: Axis
    series: Sequence[Series] = ()


@dataclass(frozen=True)
class Matrix:
    """Coloured squares between two labelled axes.

    Attributes:
        unit: What the values are.
        squares: Row, column and value. With the "counts" ramp, those not listed are 0.
        ends: The values at the light and at the dark end of the ramp.
        texts, cells: For each square, what is written on it and which cell it stands for.
    """

    title: str
    x: Axis
    y: Axis
    unit: str
    squares: Sequence[tuple[int, int, float | None]]
    ends: tuple[float, float]
    ramp: str = "scores"
    texts: Sequence[str] | None = None
    cells: Sequence[int | str] | None = None


@dataclass(frozen=True)
class Pictures:
    """Grey images in a row, by caption."""

    title: str
    images: dict[str, Array]


def cost_axis(title: str, costs: Sequence[float]) -> Axis:
    """Logarithmic where the costs lie far apart, and otherwise from zero."""
    if max(costs) >= 30 * min(costs):
        return Axis(title, "log")
    return Axis(title, ends=(0, 1.08 * max(costs)))


def score_ends(values: Iterable[float | None]) -> tuple[float, float]:
    known = [value for value in values if value is not None] or [0, 1]
    high = max(*known, LEAST_SPAN)
    low = min(*known, high - LEAST_SPAN)
    return low - 0.05 * (high - low), high + 0.05 * (high - low)


def colour_ends(values: Iterable[float | None], higher_is_better: bool) -> tuple[float, float]:
    """The scores at the light and at the dark end of the colours."""
    known = [value for value in values if value is not None] or [0, 1]
    low = max(0, min(*known, max(known) - LEAST_SPAN))
    high = max(*known, low + LEAST_SPAN)
    return (low, high) if higher_is_better else (high, low)
