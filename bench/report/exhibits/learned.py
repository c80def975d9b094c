"""What a cell's metric learned, ready to be drawn."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.arrays import Array
from bench.report.boards import Board
from bench.report.exhibits.exhibit import BY_ROWS, Exhibit
from bench.report.shapes import Axis, Chart, Pictures, Row, Series

# A few extreme pixels would leave the rest of a picture flat.
_CLIPPED_PERCENTILE = 99.5


def learned(board: Board, row: Row) -> Iterator[Exhibit]:
    """From the first trial. The pictures look like faces."""
    arrays, name = board.run.arrays[row["cell"], 0], row["pipeline"]
    directions = enumerate(arrays.get("directions", ()), start=1)
    images = {f"Direction {n}": _grey((1 + _scaled(image)) / 2) for n, image in directions}
    if "weight_image" in arrays:
        images["Pixel weights"] = _grey(_scaled(arrays["weight_image"]))
    if images:
        pictures = Pictures("What it learned", images)
        yield Exhibit(board.stem, "directions", name, None, pictures, BY_ROWS)
    if (spectrum := np.asarray(arrays.get("spectrum", ()), float)).any():
        x, y = list(range(1, len(spectrum) + 1)), (spectrum / spectrum[0]).tolist()
        chart = Chart(
            "How far each direction is stretched",
            Axis("Direction", ticks=x if len(x) < 10 else None),
            Axis("Stretch, relative to the first", ends=(0, 1.05)),
            [Series("", x, y, "line" if len(x) > 25 else "path")],
        )
        yield Exhibit(board.stem, "spectrum", name, None, chart, BY_ROWS)


def weights(board: Board, row: Row) -> Iterator[Exhibit]:
    """Over all trials, each scaled to a mean of 1: scaling a metric changes no ranking."""
    published = board.run.manifest.published_weights
    stored = (board.run.arrays[row["cell"], n] for n in range(row["trials"]))
    trials = [a["group_weights"] for a in stored if np.any(a.get("group_weights", 0))]
    if not trials:
        return
    weights = np.array(trials, float)
    weights /= weights.mean(axis=1, keepdims=True)
    x = list(range(1, weights.shape[1] + 1))

    def bars(name: str, style: int, means: Array, spread: Any) -> Series:
        ends = [None] * 2 if spread is None else [(means + s * spread).tolist() for s in (-1, 1)]
        return Series(name, x, means.tolist(), "bars", style, ends[0], ends[1])

    spread = weights.std(axis=0, ddof=1) if len(trials) > 1 else None
    over = f": mean and standard deviation over {len(trials)} trials" * (len(trials) > 1)
    series = [bars(f"Measured{over}", 0, weights.mean(axis=0), spread)]
    if published and len(published.values) == len(x):
        values, deviations = np.array(published.values), np.array(published.deviations)
        series.append(bars(f"Published: {published.source}", 5, values, deviations))
    group = "Landmark" if "patches" in row["representation_spec"] else "Group of features"
    axes = Axis(group, ticks=x if len(x) <= 30 else None), Axis("Weight, scaled to a mean of 1")
    chart = Chart(f"Weights of {row['pipeline']}", *axes, series)
    yield Exhibit(board.stem, "weights", row["pipeline"], None, chart, BY_ROWS)


def _scaled(image: Array) -> Array:
    sizes = np.abs(image.astype(float))
    return image / (np.percentile(sizes, _CLIPPED_PERCENTILE) or sizes.max() or 1)


def _grey(brightness: Array) -> Array:
    return (255 * brightness.clip(0, 1)).round().astype(np.uint8)
