"""What compression and indexes save, against what they lose."""

from bench.report.boards import Board
from bench.report.shapes import Axis, Chart, Series, cost_axis
from bench.report.tables import Row, Table, count, number_column, pipeline_column, signed

# With the sign that makes lower better.
SAVINGS = {
    "bytes_per_face": ("Bytes per face", 1),
    "queries_per_second": ("Queries per second", -1),
}


def approximations(board: Board) -> list[Row]:
    """The cells that approximate another, and those others, which lose nothing."""
    lossy = [row for row in board.scored if row.get("loss") is not None]
    exact = {board.run.manifest.cells[row["cell"]].exact for row in lossy}
    return [row | {"loss": 0.0} for row in board.scored if row["cell"] in exact] + lossy


def _loss(board: Board) -> str:
    return f"Loss in {board.known[board.main].label}"


def frontier_chart(board: Board, rows: list[Row], saving: str) -> Chart:
    title, sign = SAVINGS[saving]
    rows = [row for row in rows if row[saving]]
    front: list[Row] = []
    for row in sorted(rows, key=lambda row: (sign * row[saving], row["loss"])):
        if not front or row["loss"] < front[-1]["loss"]:
            front.append(row)
    x, y = ([row[name] for row in front] for name in (saving, "loss"))
    points = [
        Series(
            row["pipeline"],
            [row[saving]],
            [row["loss"]],
            "points",
            at,
            [row["loss_low"]],
            [row["loss_high"]],
            [row["id"]],
        )
        for at, row in enumerate(rows)
    ]
    return Chart(
        f"{_loss(board)} against {title.lower()}",
        cost_axis(title, [row[saving] for row in rows] or [1]),
        Axis(f"{_loss(board)} (95 % interval)"),
        [
            Series(f"Nothing as {'small' if sign > 0 else 'fast'} loses less", x, y, "steps", None),
            *points,
        ],
    )


def frontier_table(board: Board, rows: list[Row]) -> Table:
    columns = [
        pipeline_column(rows),
        *(number_column(label, name, rows, count) for name, (label, _) in SAVINGS.items()),
        number_column(board.known[board.main].label, board.main, rows),
        number_column(_loss(board), "loss", rows, signed),
    ]
    note = "The loss is against exact search on the same features, paired by person."
    return Table("Size, speed and loss", columns, [note])
