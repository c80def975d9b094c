"""Every table and figure that some runs offer. The page and ``bench export`` both take these."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from bench.report.boards import Board
from bench.report.exhibits import cost, curves, effects, frontier, learned, scores
from bench.report.exhibits.confusion import confusion_matrices
from bench.report.exhibits.experiments import experiments_of
from bench.report.exhibits.groups import group_chart, group_tables
from bench.report.exhibits.heat_map import grids_of, heat_map
from bench.report.exhibits.published import published_chart, published_figures, published_rows
from bench.report.exhibits.side_by_side import comparisons, shared_measures, side_by_side_table
from bench.report.exhibits.sweeps import sweep_figures
from bench.report.names import file_stem
from bench.report.shapes import Chart, Matrix, Pictures
from bench.report.tables import Row, Table

_MOST_DRAWN_ROWS = 25


@dataclass(frozen=True)
class Choices:
    """Where the page has controls. Each is empty for what the page shows at first."""

    measures: Sequence[str] = ()
    cells: Sequence[int] = ()
    top: int | None = None

    def among(self, measures: list[str]) -> list[str]:
        return [n for n in measures if n in self.measures] if self.measures else measures[:1]

    def rows(self, rows: list[Row], usual: list[Row]) -> list[Row]:
        if not self.cells and not self.top:
            return usual
        return [row for row in rows if not self.cells or row["cell"] in self.cells][: self.top]

    def left_out(self, shown: list[Row], of: list[Row]) -> str:
        """What a view shows, if that is a part and the user did not choose it."""
        part = f"{len(shown):,} of the {len(of):,} pipelines; --top and --cell choose others"
        return part * (len(shown) < len(of) and not self.cells and not self.top)


@dataclass(frozen=True)
class Exhibit:
    """A table, a figure, or both.

    Attributes:
        stem, detail: What its files' names have before and after the ``view``.
        heeds: The options of ``bench export`` that change it.
        when: By the name of one of the page's menus, the choice that shows it.
        part: What the figure is limited to, if it is not the whole. A table always is.
    """

    stem: str
    view: str
    detail: str
    table: Table | None
    figure: Chart | Matrix | Pictures | None = None
    heeds: tuple[str, ...] = ()
    when: dict[str, str] = field(default_factory=dict)
    part: str = ""

    @property
    def name(self) -> str:
        return f"{self.stem}-{file_stem(self.view, self.detail)}"

    @property
    def title(self) -> str:
        return next(shape.title for shape in (self.table, self.figure) if shape)


_BY_ROWS = ("cell", "top")


def exhibits_of(boards: list[Board], choices: Choices) -> Iterator[Exhibit]:
    for board in boards:
        for of_board in (leaderboard, standings, _curves):
            yield from of_board(board, choices)
        named = [board.recommended] if board.recommended else board.scored[:1]
        for row in choices.rows(board.scored, named):
            yield from details(board, row)
        for row in choices.rows(board.scored, board.scored):
            yield from weights(board, row)
    for run in dict.fromkeys(board.run for board in boards):
        own = [board for board in boards if board.run is run]
        yield from published(own)
        for number, experiment in enumerate(experiments_of(run.manifest, own), start=1):
            for part in experiment["parts"]:
                yield from of_experiment(own, number, experiment["title"], part, choices)
    for group in comparisons(boards):
        yield from side_by_side(group, choices)


def leaderboard(board: Board, choices: Choices) -> Iterator[Exhibit]:
    rows = choices.rows(board.rows, board.rows)
    measures = [name for name in choices.measures if name in board.measures]
    if rows and (shown := measures if choices.measures else board.leading_measures):
        drawn = choices.rows(board.rows, board.scored[:_MOST_DRAWN_ROWS])
        chart = scores.leaderboard_chart(board, shown[0], drawn)
        both = scores.leaderboard_table(board, shown, rows), chart if chart.series else None
        heeds, part = ("measure", *_BY_ROWS), choices.left_out(drawn, board.scored)
        yield Exhibit(board.stem, "leaderboard", " ".join(measures), *both, heeds, part=part)


def standings(board: Board, choices: Choices) -> Iterator[Exhibit]:
    """What else there is to say of all a board's cells together."""
    stem, grids = board.stem, grids_of(board) if len(board.rows) > 1 else []
    if thresholds := scores.threshold_table(board, choices.rows(board.scored, board.scored)):
        yield Exhibit(stem, "thresholds", "", thresholds, heeds=_BY_ROWS)
    for measure in choices.among(board.measures):
        for number, grid in enumerate(grids, start=1):
            detail = f"{measure} {number}" if len(grids) > 1 else measure
            yield _by_measure(stem, "heat-map", detail, measure, *heat_map(board, grid, measure))
        for name in cost.costs_of(board):
            both = cost.cost_table(board, measure, name), cost.cost_chart(board, measure, name)
            detail = f"{measure} {cost.COSTS[name].removesuffix(' (s)')}"
            yield _by_measure(stem, "cost", detail, measure, *both, cost=name)
    for kind, own in effects.effects_of(board).items():
        both = effects.effects_table(board, own), effects.effects_chart(board, own)
        yield Exhibit(stem, "effects", kind, *both)
    if rows := frontier.approximations(board):
        yield Exhibit(stem, "frontier", "", frontier.frontier_table(board, rows))
        for name in frontier.SAVINGS:
            yield Exhibit(stem, "frontier", name, None, frontier.frontier_chart(board, rows, name))


def _by_measure(
    stem: str, view: str, detail: str, measure: str, table: Any, figure: Any = None, **when: str
) -> Exhibit:
    return Exhibit(stem, view, detail, table, figure, ("measure",), {"measure": measure} | when)


def _curves(board: Board, choices: Choices) -> Iterator[Exhibit]:
    if rows := choices.rows(board.scored, curves.first_picks(board)):
        part = choices.left_out(rows, board.scored)
        for kind in board.task.curves:
            if (chart := curves.curve_chart(board, kind, rows)).series:
                yield Exhibit(board.stem, file_stem(kind), "", None, chart, _BY_ROWS, part=part)


def details(board: Board, row: Row) -> Iterator[Exhibit]:
    """Those of one cell."""
    stem, cell, name = board.stem, row["cell"], row["pipeline"]
    chart, part = group_chart(board, cell)
    for table in group_tables(board, cell):
        detail = f"{table.title.removesuffix(' by group')} {name}"
        own = chart if chart and chart.title == table.title else None
        yield Exhibit(stem, "groups", detail, table, own, _BY_ROWS, part=part)
    matrices, trials = confusion_matrices(board, cell), row["trials"]
    for matrix in matrices:
        detail = name if matrix is matrices[-1] else f"unmatched {name}"
        part = f"the first of {trials} trials" * (trials > 1)
        yield Exhibit(stem, "confusion", detail, None, matrix, _BY_ROWS, part=part)
    for view, figure in (
        ("directions", learned.learned_pictures(board.run, cell)),
        ("spectrum", learned.spectrum_chart(board.run, cell)),
    ):
        if figure:
            yield Exhibit(stem, view, name, None, figure, _BY_ROWS)


def weights(board: Board, row: Row) -> Iterator[Exhibit]:
    if chart := learned.weights_chart(board.run, row["cell"]):
        yield Exhibit(board.stem, "weights", row["pipeline"], None, chart, _BY_ROWS)


def published(boards: list[Board]) -> Iterator[Exhibit]:
    if rows := published_rows(boards):
        both = published_figures(rows), published_chart(rows)
        yield Exhibit(boards[0].run_stem, "published", "", *both)


def of_experiment(
    boards: list[Board], number: int, title: str, part: dict[str, Any], choices: Choices
) -> Iterator[Exhibit]:
    rows = {row["cell"]: row for board in boards for row in board.rows}
    known = {name: measure for board in boards for name, measure in board.known.items()}
    for name in choices.among(part["measures"]):
        stem, view, detail = boards[0].run_stem, f"experiment-{number}", f"{title[:40]} {name}"
        for figure in sweep_figures(part, rows, name, known[name]):
            yield _by_measure(stem, view, detail, name, None, figure)
        if grid := part["map"]:
            first = rows[next(cell for cells in grid["squares"][0] for cell in cells)]
            board = next(board for board in boards if first in board.rows)
            yield _by_measure(stem, view, detail, name, *heat_map(board, grid, name))
        if series := [[rows[cell] for cell in cells] for cells in part["series"]]:
            shown = {one: known[one] for one in (name, *part["measures"][:2])}
            table = scores.series_table(title, series, shown)
            yield _by_measure(stem, view, f"{detail} scores", name, table)


def side_by_side(group: list[Board], choices: Choices) -> Iterator[Exhibit]:
    stem = file_stem(*(board.run.manifest.title for board in group)) or "runs"
    for name in choices.among(shared_measures(group)):
        table, heeds = side_by_side_table(group, name, choices.top), ("measure", "top")
        yield Exhibit(stem, "side-by-side", name, table, None, heeds, {"measure": name})
