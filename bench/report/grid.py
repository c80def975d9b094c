"""Where a board's cells lie in the heat map."""

from typing import Any

from bench.report.boards import Board
from bench.report.folding import folded

# A map larger than this gives each sweep one row or column, not one for each value.
_MOST_ROWS = 30
_MOST_COLUMNS = 14

_Squares = dict[tuple[str, str], list[int]]


def grid_of(board: Board) -> dict[str, Any]:
    """Row and column labels, and for each square the cells that it stands for."""
    cells = board.run.manifest.cells
    numbers = sorted(row["cell"] for row in board.rows)
    squares = _upright({(cells[n].representation, cells[n].metric): [n] for n in numbers})
    rows, columns = _labels(squares)
    if len(rows) > _MOST_ROWS or len(columns) > _MOST_COLUMNS:
        squares = _upright(_folded_squares(board))
        rows, columns = _labels(squares)
    return {
        "rows": rows,
        "columns": columns,
        "squares": [[squares.get((row, column), []) for column in columns] for row in rows],
        "folded": any(len(square) > 1 for square in squares.values()),
    }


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
    """Metrics go down the page instead of across when they far outnumber the representations."""
    rows, columns = _labels(squares)
    if len(columns) > 2 * len(rows):
        return {(column, row): cells for (row, column), cells in squares.items()}
    return squares
