"""A suite's experiments: each as the curves, grids and tables that its series make."""

from collections.abc import Iterator

from bench.report.boards import Board
from bench.report.exhibits.exhibit import Choices, Exhibit, Panel
from bench.report.exhibits.heat_map import heat_map, squares_of, upright
from bench.report.exhibits.scores import series_table
from bench.report.exhibits.sweeps import SHADED, Sweep, sweep_charts
from bench.report.names import file_stem, folded_pipeline
from bench.report.shapes import Chart, Matrix, Row
from bench.report.tables import Table, grouped


def experiments(boards: list[Board], choices: Choices) -> Iterator[Panel]:
    """Those that show something the leaderboard does not, each in a panel for each task."""
    cells = {row["cell"]: row for board in boards for row in board.rows}
    home = {row["cell"]: board for board in boards for row in board.rows}
    every = boards[0].run.manifest.experiments
    alone = len(every) == 1
    for number, experiment in enumerate(every, start=1):
        sweeps = [Sweep.of(series, cells) for series in experiment.series]
        plain = [sweep.rows[0] for sweep in sweeps if not sweep.values]
        matched = [row for row in plain if home[row["cell"]].view.confusion == "clusters"]
        if len(plain) == len(sweeps) and not matched and (alone or not experiment.title):
            continue
        title = experiment.title or f"Experiment {number}" * (not alone)
        about = {"title": title, "description": experiment.description}
        tasks = grouped(sweeps, lambda sweep: sweep.rows[0]["task"])
        for task, own in tasks.items():
            board = home[own[0].rows[0]["cell"]]
            # The heat map has shown the unswept cells of a run's only experiment.
            new = [sweep for sweep in own if sweep.values or not alone]
            view, start = file_stem(experiment.title) or "sweep", f"{task} " * (len(tasks) > 1)
            exhibits = [
                Exhibit(board.run_stem, view, start + detail, table, figure, when={"measure": name})
                for name in choices.among(board.measures)
                for detail, table, figure in _shapes(board, new, name, title)
            ]
            yield about | {"exhibits": exhibits}
            about = {}
        yield {"cells": [row["id"] for row in matched], "part": "confusion"}


def _shapes(
    board: Board, sweeps: list[Sweep], name: str, title: str
) -> Iterator[tuple[str, Table | None, Chart | Matrix | None]]:
    """What tells each from the others, its table and its figure."""
    grids = [sweep for sweep in sweeps if sweep.squares]
    lines = [line for one in sweeps if one.values and not one.squares for line in one.lines()]
    for chart in sweep_charts(lines, name, board.known[name].label):
        yield chart.title.removesuffix(SHADED), None, chart
    scale = [row for grid in grids for row in grid.rows]
    for grid in grids:
        yield (
            f"{folded_pipeline(grid.rows)} {name}",
            *heat_map(board, grid.squares, name, scale, [*grid.values]),
        )
    # Scores under different protocols have no common peak.
    listed = [sweep.rows for sweep in sweeps if not sweep.of_protocol]
    if not lines and not grids and _is_cross([rows[0] for rows in listed]):
        yield name, *heat_map(board, upright(squares_of(listed)), name, board.scored)
    elif listed:
        measures = {one: board.known[one] for one in (name, *board.measures[:2])}
        yield f"{name} scores", series_table(title, listed, measures), None


def _is_cross(rows: list[Row]) -> bool:
    protocols, representations = ({row[n] for row in rows} for n in ("protocol", "representation"))
    return len(protocols) == 1 and 1 < len(representations) < len(rows)
