"""True accept rates at every false accept rate that a board's pairs support."""

from collections.abc import Iterator
from dataclasses import replace

from bench.report.boards import Board
from bench.report.exhibits.exhibit import BY_ROWS, Choices, Exhibit
from bench.report.tables import INTERVALS, Table, measure_column, pipeline_column
from bench.tasks.tally import FALSE_ACCEPT_RATES, MIN_FALSE_ACCEPTS, errors_column, resting_on

_NOTE = (
    f"A rate is given if it allows at least {MIN_FALSE_ACCEPTS} false accepts. With so few, one "
    "wrong label can move the threshold far, and the interval allows for that."
)


def accept_rates(board: Board, choices: Choices) -> Iterator[Exhibit]:
    rows, columns = choices.rows(board.scored, board.scored), []
    for name in (name for name in FALSE_ACCEPT_RATES if name in board.measures):
        column, counts = measure_column(name, board.known[name], rows), errors_column(name)
        errors = [row[counts] for row in rows]
        if any(errors):
            label = f"{column.label} ({resting_on(errors)})"
            columns.append(replace(column, label=label, fields={**column.fields, counts: errors}))
    if columns:
        table = Table("True accept rates", [pipeline_column(rows), *columns], [_NOTE, INTERVALS])
        yield Exhibit(board.stem, "tar", "", table, heeds=BY_ROWS)
