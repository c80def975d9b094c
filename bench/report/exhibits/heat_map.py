"""Representations against metrics, or two swept arguments: what each square says."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bench.report.boards import Board
from bench.report.exhibits.exhibit import Choices, Exhibit
from bench.report.exhibits.scores import marks_note, peak_of
from bench.report.names import folded, folded_pipeline
from bench.report.shapes import LEAST_SPAN, Axis, Matrix, Row
from bench.report.tables import MISSING, Column, Table, grouped, score, text_column

# A map larger than this gives each sweep one row or column, not one for each value.
_MOST_ROWS, _MOST_COLUMNS = 30, 14
_LEAST_OVERLAP = 0.25
_WIDEST_HEADING = 80

# By the labels of its row and column, the cells that a square stands for.
Squares = dict[tuple[str, str], list[Row]]


def heat_maps(board: Board, choices: Choices) -> Iterator[Exhibit]:
    blocks = blocks_of(board) if len(board.rows) > 1 else []
    for name in choices.among(board.measures):
        for block in blocks:
            detail = " ".join([name, *next(iter(block))]) if len(blocks) > 1 else name
            both = heat_map(board, block, name, board.scored)
            yield Exhibit(board.stem, "heat-map", detail, *both, when={"measure": name})


def heat_map(
    board: Board, squares: Squares, name: str, scale: list[Row], swept: Sequence[str] = ()
) -> tuple[Table, Matrix]:
    """A square shows its best cell, and the colours span the scores in ``scale``.

    ``swept`` names the arguments across and down, where the squares are those of one sweep.
    """
    measure, (down, across) = board.known[name], _labels(squares)
    every = [row for rows in squares.values() for row in rows]
    peak, _ = peak_of(sorted(every, key=lambda row: row["cell"]), name, measure)

    def square(rows: list[Row] | None) -> tuple[Any, ...]:
        if not rows:
            return None, "", "", None, ""
        row, among = peak_of(rows, name, measure)
        text = score(row[name]) if among else MISSING if row["status"] == "ok" else row["status"]
        mark = "★" * among * (row is peak) if swept else board.mark(row) * (name == board.main)
        return row[name], text, f"best of {among}" * (among > 1), row["id"], mark

    columns = []
    written: dict[tuple[int, int, float | None], str] = {}
    for x, label in enumerate(across):
        own = (square(squares.get((y, label))) for y in down)
        values, texts, among, ids, marks = zip(*own, strict=True)
        columns.append(Column(label, {label: values}, texts, "number", among, ids, marks))
        entries = enumerate(columns[-1].written)
        written |= {(y, x, values[y]): text.replace(" (", "\n(") for y, text in entries if text}
    title = f"{measure.label} of every representation with every metric"
    notes = [marks_note(board)] * any(any(column.marks or ()) for column in columns)
    if any(any(column.intervals or ()) for column in columns):
        notes.append("The best of a sweep is picked on the test faces, and so optimistic.")
    x_title, y_title = swept or ("", "")
    if swept:
        title = f"{folded_pipeline(every)}: {measure.label}, ★ at its peak"
        notes = [f"Columns: {x_title}. Rows: {y_title}."]
    ends = _colour_ends([row[name] for row in scale], measure.higher_is_better)
    axes = Axis(x_title, labels=across), Axis(y_title, labels=down)
    matrix = Matrix(title, *axes, measure.label, [*written], ends, texts=[*written.values()])
    names = text_column(y_title or measure.label, y_title or name, down)
    return Table(title, [names, *columns], notes), matrix


def _colour_ends(values: list[float | None], higher_is_better: bool) -> tuple[float, float]:
    """The scores at the light and at the dark end of the colours."""
    known = [value for value in values if value is not None] or [0, 1]
    low = max(0, min(*known, max(known) - LEAST_SPAN))
    high = max(*known, low + LEAST_SPAN)
    return (low, high) if higher_is_better else (high, low)


def squares_of(sweeps: Iterable[list[Row]]) -> Squares:
    squares: Squares = {}
    for rows in sweeps:
        own = squares.setdefault((folded(rows, "representation"), folded(rows, "metric")), [])
        own += [row for row in rows if row not in own]
    return squares


def blocks_of(board: Board) -> list[Squares]:
    """Representations go together where they met much the same metrics, so few squares are bare."""
    squares = squares_of([row] for row in sorted(board.rows, key=lambda row: row["cell"]))
    rows, columns = _labels(upright(squares))
    if len(rows) > _MOST_ROWS or len(columns) > _MOST_COLUMNS:
        squares = squares_of(board.series)
    blocks: list[Squares] = []
    for line in map(dict, grouped(squares.items(), lambda square: square[0][0]).values()):
        home = max(blocks, key=lambda block: _overlap(block, line), default={})
        if _overlap(home, line) >= _LEAST_OVERLAP:
            home.update(line)
        else:
            blocks.append(line)
    return list(map(upright, blocks))


def _overlap(block: Squares, line: Squares) -> float:
    ours, theirs = ({column for _, column in squares} for squares in (block, line))
    return len(ours & theirs) / len(ours | theirs)


def _labels(squares: Squares) -> list[list[str]]:
    return [list(dict.fromkeys(labels)) for labels in zip(*squares, strict=True)]


def upright(squares: Squares) -> Squares:
    """Metrics go down the page instead of across when their names would not fit."""
    rows, columns = _labels(squares)
    if len(columns) > 2 * len(rows) and sum(map(len, columns)) > _WIDEST_HEADING:
        return {(column, row): cells for (row, column), cells in squares.items()}
    return squares
