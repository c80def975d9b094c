"""A board's scores as tables: the leaderboard, thresholds, and an experiment's series."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bench.report.boards import Board
from bench.report.exhibits.exhibit import BY_ROWS, Choices, Exhibit
from bench.report.shapes import Axis, Chart, Row, dots
from bench.report.tables import (
    INTERVALS,
    MISSING,
    Column,
    Table,
    count,
    finely,
    labelled_pipeline,
    measure_column,
    number_column,
    pipeline_column,
    precise,
    score,
    seconds,
    text_column,
    track_column,
)
from bench.tasks.task import Measure

_FLAGS = ("status", "reason", "best", "ties_best", "recommended", "selected", "uses_gallery")
_TIMES = {
    "feature_seconds": ("Features (s)", "Fitting and applying the representation"),
    "fit_seconds": ("Fit (s)", "Fitting the metric"),
    "query_seconds": ("Query (s)", "Answering all queries"),
}
# More measures, or longer names, need the room that the drawn intervals would take.
_MOST_BESIDE_TRACKS, _LONGEST_BESIDE_TRACKS = 3, 60
_MOST_DRAWN = 25
_LEAST_GAP = 0.0001


def leaderboard(board: Board, choices: Choices) -> Iterator[Exhibit]:
    rows = choices.rows(board.rows, board.rows)
    measures = [name for name in choices.measures if name in board.measures]
    if rows and (shown := measures if choices.measures else board.leading_measures):
        drawn = choices.rows(board.rows, board.scored[:_MOST_DRAWN])
        both = leaderboard_table(board, shown, rows), _chart(board, shown[0], drawn)
        heeds, part = ("measure", *BY_ROWS), choices.left_out(drawn, board.scored)
        yield Exhibit(board.stem, "leaderboard", " ".join(measures), *both, heeds, part=part)


def leaderboard_table(board: Board, measures: list[str], rows: list[Row]) -> Table:
    def beside(name: str, label: str, hint: str, write: Any = score, **more: Any) -> list[Column]:
        column = number_column(label, name, rows, write, hint=hint, **more)
        return [column] * any(row.get(name) is not None for row in rows)

    main = board.known[board.main].label
    scores = [measure_column(name, board.known[name], rows) for name in measures]
    longest = max(len(row["pipeline"]) for row in rows[:15])
    roomy = len(measures) <= _MOST_BESIDE_TRACKS and longest <= _LONGEST_BESIDE_TRACKS
    tracks = track_column(scores[0], [row["ties_best"] for row in rows])
    columns = [number_column("#", "rank", rows, count, "place", hint=f"Rank by {main}")]
    columns += [_pipelines(board, rows), *[tracks] * (roomy and len(rows) > 1), *scores]
    for name in measures:
        label = f"Standard error of {board.known[name].label.lower()}"
        columns += beside(f"{name}_se", label, "Over the folds", finely)
    if len(board.scored) > 1 and any(row["gap_high"] is not None for row in rows):
        columns.append(_gaps(rows, main))
    hint = "The main measure on validation faces"
    columns += beside("validation", "Validation", hint, descending=True, only="page")
    if board.has_costs:
        sizes = [{"feature_size": row["feature_size"] or None} for row in rows]
        size = number_column("Size", "feature_size", sizes, count, hint="Numbers per face")
        columns += [*_times(rows), replace(size, only="page")]
    return Table("Leaderboard", columns, [marks_note(board), INTERVALS])


def _pipelines(board: Board, rows: list[Row]) -> Column:
    def text(row: Row) -> str:
        # A file goes into a paper, which wants the facts and not the advice.
        facts = (tag for tag, look in board.tags(row) if look != "tied" and tag != "recommended")
        words = (f"({tag})" for tag in facts)
        return " ".join(filter(None, [row["pipeline"], board.mark(row), *words]))

    return replace(
        pipeline_column(rows, "cell", *_FLAGS, "tuned", "notes"),
        texts=[text(row) for row in rows],
        tags=[board.tags(row) + [("has notes", "plain")] * bool(row["notes"]) for row in rows],
        remarks=[row["reason"] or (row["tuned"] and f"tuned: {row['tuned']}") for row in rows],
    )


def _times(rows: list[Row]) -> list[Column]:
    return [
        number_column(label, name, rows, seconds, hint=hint, only="page")
        for name, (label, hint) in _TIMES.items()
    ]


def _gaps(rows: list[Row], main: str) -> Column:
    fields = {name: [row[name] for row in rows] for name in ("gap_low", "gap_high")}
    texts = [MISSING if row["gap_high"] is None else _gap(row) for row in rows]
    hint = f"How far behind the truly best its {main} may be, with 95 % confidence"
    return Column("Gap to the best", fields, texts, hint=hint, sorts_by="gap_high")


def _gap(row: Row) -> str:
    """No end is rounded to nothing: a row that does not tie is behind by something."""
    ends = row["gap_low"], max(row["gap_high"], _LEAST_GAP)
    low, high = (score(end) if end >= 0.001 else finely(end) for end in ends)
    if row["gap_low"] < _LEAST_GAP:
        low = "0" if row["ties_best"] else "over 0"
    return f"{low}–{high}" if row["gap_high"] else "0"


def marks_note(board: Board) -> str:
    if not board.recommended:
        return "There is no winner: the best score cannot be told from chance."
    return f"★ is the best by {board.known[board.main].label}; ● cannot be told from it."


def _chart(board: Board, measure: str, rows: list[Row]) -> Chart | None:
    label, main = board.known[measure].label, board.known[board.main].label
    rows = [row for row in rows if row[measure] is not None]
    legends = f"Cannot be told from the best by {main}", f"Behind the best by {main}"
    series = dots(rows, measure, legends, [row["ties_best"] for row in rows])
    part = f": {len(rows):,} of {len(board.scored):,} pipelines" * (len(rows) < len(board.scored))
    x, names = Axis(f"{label}, with its 95 % interval{part}"), list(map(labelled_pipeline, rows))
    return Chart("Leaderboard", x, Axis("", labels=names), series) if rows else None


def thresholds(board: Board, choices: Choices) -> Iterator[Exhibit]:
    rows = choices.rows(board.scored, board.scored)
    columns = [
        number_column(f"For {board.known[name].label}", column, rows, precise)
        for name, column in board.thresholds.items()
    ]
    if columns and rows:
        table = Table("Thresholds", [pipeline_column(rows), *columns], [board.view.thresholds])
        yield Exhibit(board.stem, "thresholds", "", table, heeds=BY_ROWS)


def peak_of(rows: list[Row], name: str, measure: Measure) -> tuple[Row, int]:
    """The best of these, or else one that failed, or the first; and how many have a score."""
    scored = [row for row in rows if row[name] is not None]
    unscored = min(rows, key=lambda row: row["status"] != "failed")
    return max(scored, key=lambda row: measure.merit(row[name]), default=unscored), len(scored)


def series_table(title: str, series: list[list[Row]], measures: dict[str, Measure]) -> Table:
    """A row for each series of an experiment: its only cell, or its peak by the first measure."""
    peaks = [peak_of(rows, *next(iter(measures.items()))) for rows in series]
    rows = [row for row, _ in peaks]
    columns = [replace(pipeline_column(rows, "status"), remarks=[row["reason"] for row in rows])]
    if len({row["protocol"] for row in rows}) > 1:
        columns.append(text_column("Protocol", "protocol", [row["protocol"] for row in rows]))
    scores = [measure_column(name, measure, rows) for name, measure in measures.items()]
    columns += [track_column(scores[0], [row["ties_best"] for row in rows])] * (len(rows) > 1)
    columns += scores
    if any(among > 1 for _, among in peaks):
        columns.append(number_column("Best on test of", "of", [{"of": n} for _, n in peaks], count))
    elif len(measures) == 1:
        columns += _times(rows)
    return Table(title or "Scores", columns, [INTERVALS])
