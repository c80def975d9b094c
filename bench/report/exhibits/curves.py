"""A task's curves, for the cells that are picked."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from bench.report.boards import Board
from bench.report.exhibits.exhibit import BY_ROWS, Choices, Exhibit
from bench.report.names import file_stem
from bench.report.shapes import Axis, Chart, Row, Series
from bench.report.tables import labelled_pipeline, precise

_DEVIATES = (1e-7, 1e-6, 1e-5, 1e-4, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99, 0.999)
_AXES = {
    "linear": Axis(""),
    "score": Axis("", "score"),
    "log": Axis("", "log"),
    "rank": Axis("", "log", ticks=(1, 2, 5, 10, 20, 50)),
    "rate": Axis("", "log", percent=True),
    "deviate": Axis("", "deviate", ticks=_DEVIATES, percent=True),
}


def curve_frame(board: Board, kind: str) -> Chart:
    """The chart before any cell is drawn in it."""
    curve = board.task.curves[kind]
    x, y = _AXES[curve.x_scale], _AXES["score" if curve.y_scale == "linear" else curve.y_scale]
    return Chart(curve.title, replace(x, title=curve.x_title), replace(y, title=curve.y_title))


def curve_series(board: Board, kind: str, row: Row) -> Series:
    run, frame = board.run, curve_frame(board, kind)
    points = board.task.curves[kind].points(run.outcomes(row["cell"]), run.faces["person"])
    values = points.to_numpy(float)
    for at, axis in enumerate((frame.x, frame.y)):
        # Rates of 0 and 1 lie infinitely far out on these scales.
        if axis.scale in ("log", "deviate"):
            values = values[values[:, at] > 0]
        if axis.scale == "deviate":
            values = values[values[:, at] < 1]
    columns = dict(zip(points.columns, values.T.tolist(), strict=True))
    (x, y, *_), thresholds = columns.values(), columns.get("threshold", [])
    notes = [f"Threshold: {precise(t)}" if abs(t) < float("inf") else "" for t in thresholds]
    return Series(labelled_pipeline(row), x, y, notes=notes or None)


def curves(board: Board, choices: Choices) -> Iterator[Exhibit]:
    rows = choices.rows(board.scored, first_picks(board))
    part = choices.left_out(rows, board.scored)
    for kind in board.task.curves:
        series = [replace(curve_series(board, kind, row), style=at) for at, row in enumerate(rows)]
        # An index gives no points for a curve that needs the whole ranking.
        if (chart := replace(curve_frame(board, kind), series=series)).series:
            yield Exhibit(board.stem, file_stem(kind), "", None, chart, BY_ROWS, part=part)


def first_picks(board: Board) -> list[Row]:
    """The chosen cells and the best, then others that differ in both parts, then the baseline."""
    rows, baseline = board.scored, board.baseline
    chosen = {r["cell"]: r for r in rows if r["best"] or r["selected"] or r["recommended"]}

    def is_new(row: Row, *parts: str) -> bool:
        fresh = all(other[part] != row[part] for other in chosen.values() for part in parts)
        return fresh and row["cell"] in board.peaks

    wishes: list[Callable[[Row], bool]] = [
        lambda row: row["ties_best"] and is_new(row, "representation", "metric"),
        lambda row: is_new(row, "metric"),
        is_new,
        lambda row: True,
    ]
    for wish in wishes:
        for row in rows:
            room = board.view.first_curves - bool(baseline and baseline["cell"] not in chosen)
            if len(chosen) < room and wish(row):
                chosen[row["cell"]] = row
    return [row for row in rows if row["cell"] in chosen or row is baseline]
