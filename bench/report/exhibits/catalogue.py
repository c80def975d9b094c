"""Every table and figure that some runs offer. The page and ``bench export`` both take these."""

from collections.abc import Iterator

from bench.report.boards import Board
from bench.report.exhibits import confusion, cost, curves, effects, groups, learned, scores
from bench.report.exhibits.accept_rates import accept_rates
from bench.report.exhibits.diagnosis import diagnosis
from bench.report.exhibits.exhibit import Choices, Exhibit
from bench.report.exhibits.experiments import experiments
from bench.report.exhibits.heat_map import heat_maps
from bench.report.exhibits.paper_table import paper_table
from bench.report.exhibits.published import published
from bench.report.exhibits.side_by_side import side_by_side
from bench.report.tables import grouped

# Of all a board's cells together, beside its leaderboard and curves; and of one cell.
OF_BOARD = (
    accept_rates,
    scores.thresholds,
    heat_maps,
    cost.costs,
    effects.worth,
    cost.frontier,
    diagnosis,
)
OF_CELL = (groups.groups, confusion.confusion, learned.learned)


def exhibits_of(boards: list[Board], choices: Choices) -> Iterator[Exhibit]:
    for board in boards:
        for of_board in (scores.leaderboard, *OF_BOARD, curves.curves):
            yield from of_board(board, choices)
        named = [board.recommended] if board.recommended else board.scored[:1]
        for row in choices.rows(board.scored, named):
            yield from (exhibit for of_cell in OF_CELL for exhibit in of_cell(board, row))
        for row in choices.rows(board.scored, board.scored):
            yield from learned.weights(board, row)
    for own in grouped(boards, lambda board: board.run).values():
        sources = {figure.source: 0 for figure in own[0].run.manifest.published}
        for source in ["", *sources] if len(sources) > 1 else [""]:
            yield from published(own, source)
        yield from (one for panel in experiments(own, choices) for one in panel.get("exhibits", ()))
    yield from (one for panel in side_by_side(boards, choices) for one in panel["exhibits"])
    yield from paper_table(boards, choices)
