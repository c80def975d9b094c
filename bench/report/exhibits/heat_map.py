"""Representations against metrics: where the cells lie, and what each square says."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from bench.report.boards import Board
from bench.report.exhibits.scores import marks_note, peak_of
from bench.report.names import folded
from bench.report.shapes import Axis, Matrix, colour_ends
from bench.report.tables import MISSING, Column, Row, Table, score, text_column
from bench.results.manifest import Cell

# A map larger than this gives each sweep one row or column, not one for each value.
_MOST_ROWS = 30
_MOST_COLUMNS = 14
_LEAST_OVERLAP = 0.25
_WIDEST_HEADING = 80

_Squares = dict[tuple[str, str], list[int]]


def heat_map(board: Board, grid: dict[str, Any], name: str) -> tuple[Table, Matrix]:
    """A square that stands for a sweep shows its best cell. A board's maps share one scale."""
    measure, by_cell = board.known[name], {row["cell"]: row for row in board.rows}
    columns = [text_column(measure.label, name, grid["rows"])]
    for label, squares in zip(grid["columns"], zip(*grid["squares"], strict=True), strict=True):
        entries = (_square(board, [by_cell[cell] for cell in cells], name) for cells in squares)
        values, texts, among, ids, marks = zip(*entries, strict=True)
        columns.append(Column(label, {label: values}, texts, "number", among, ids, marks))
    marked, swept = (any(any(getattr(c, of)) for c in columns[1:]) for of in ("marks", "intervals"))
    notes = [marks_note(board)] * marked
    notes += ["The best of a sweep is picked on the test faces, and so optimistic."] * swept
    filled = {
        (down, across, value): text.replace(" (", "\n(")
        for across, c in enumerate(columns[1:])
        for down, (value, text) in enumerate(zip(c.fields[c.label], c.written, strict=True))
        if text
    }
    ends = colour_ends((row[name] for row in board.scored), measure.higher_is_better)
    axes = Axis("", labels=grid["columns"]), Axis("", labels=grid["rows"])
    title = f"{measure.label} of every representation with every metric"
    matrix = Matrix(title, *axes, measure.label, [*filled], ends, texts=[*filled.values()])
    return Table(title, columns, notes), matrix


def _square(board: Board, rows: list[Row], name: str) -> tuple[Any, str, str, Any, str]:
    if not rows:
        return None, "", "", None, ""
    row, among = peak_of(rows, name, board.known[name])
    text = score(row[name]) if among else MISSING if row["status"] == "ok" else row["status"]
    mark = board.mark(row) if name == board.main else ""
    return row[name], text, f"best of {among}" * (among > 1), row["id"], mark


def grids_of(board: Board) -> list[dict[str, Any]]:
    """Blocks with row and column labels, and for each square the cells that it stands for."""
    squares = _squares(board.run.manifest.cells, sorted(row["cell"] for row in board.rows))
    rows, columns = _labels(_upright(squares))
    if len(rows) > _MOST_ROWS or len(columns) > _MOST_COLUMNS:
        squares = _folded_squares(board)
    return [_grid(_upright(block)) for block in _blocks(squares)]


def grid_of(cells: Sequence[Cell], numbers: Iterable[int]) -> dict[str, Any]:
    """One block for these cells."""
    return _grid(_upright(_squares(cells, numbers)))


def _squares(cells: Sequence[Cell], numbers: Iterable[int]) -> _Squares:
    return {(cells[n].representation, cells[n].metric): [n] for n in numbers}


def _grid(squares: _Squares) -> dict[str, Any]:
    rows, columns = _labels(squares)
    filled = [[squares.get((row, column), []) for column in columns] for row in rows]
    return {"rows": rows, "columns": columns, "squares": filled}


def _blocks(squares: _Squares) -> list[_Squares]:
    """Representations go together where they met much the same metrics, so few squares are bare."""
    by_row: dict[str, _Squares] = defaultdict(dict)
    for key, cells in squares.items():
        by_row[key[0]][key] = cells
    blocks: list[_Squares] = []
    for row in by_row.values():
        home = max(blocks, key=lambda block: _overlap(block, row), default={})
        if _overlap(home, row) >= _LEAST_OVERLAP:
            home.update(row)
        else:
            blocks.append(row)
    return blocks


def _overlap(block: _Squares, row: _Squares) -> float:
    ours, theirs = ({column for _, column in squares} for squares in (block, row))
    return len(ours & theirs) / len(ours | theirs)


def _folded_squares(board: Board) -> _Squares:
    manifest = board.run.manifest
    numbers = {row["cell"] for row in board.rows}
    squares: _Squares = {}
    for series in (series for e in manifest.experiments for series in e.series):
        if own := [point.cell for point in series.points if point.cell in numbers]:
            cells = [manifest.cells[number] for number in own]
            key = folded(c.representation for c in cells), folded(c.metric for c in cells)
            squares[key] = list(dict.fromkeys(squares.get(key, []) + own))
    return squares


def _labels(squares: _Squares) -> tuple[list[str], list[str]]:
    rows, columns = (list(dict.fromkeys(labels)) for labels in zip(*squares, strict=True))
    return rows, columns


def _upright(squares: _Squares) -> _Squares:
    """Metrics go down the page instead of across when their names would not fit."""
    rows, columns = _labels(squares)
    if len(columns) > 2 * len(rows) and sum(map(len, columns)) > _WIDEST_HEADING:
        return {(column, row): cells for (row, column), cells in squares.items()}
    return squares
