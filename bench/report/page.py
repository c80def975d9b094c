"""Stored results to one HTML file that needs nothing else."""

import re
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path

from bench.advice.answer import Answer, answer
from bench.publishing import write_file
from bench.report import shapes
from bench.report.boards import Board, boards_of
from bench.report.content import content_of, every_measure
from bench.report.embedding import Embedder, packed
from bench.report.exhibits.side_by_side import side_by_side
from bench.report.markup import template
from bench.report.names import run_names
from bench.report.pictures import portraits
from bench.report.tables import grouped
from bench.report.verdict import verdict_of
from bench.results.published import published_summary
from bench.results.run import Run

# Under 10 MB, with a margin for the markup, styles and scripts.
_PAGE_BYTES = 9_400_000
_PORTRAITS = 6
# What the scripts share with the exports.
_RULES = ("COLOURS", "GREY", "RAMPS", "LEAST_SPAN")
# Every page that any version wrote has such a title near its start.
_OUR_TITLE, _HEAD_BYTES = re.compile("<title>[^<]* · facebench</title>".encode()), 65_536


def write_report(runs: Sequence[Run], path: Path, *, thumbnails: bool = True) -> None:
    """Write the report of one run, or of several side by side.

    Args:
        thumbnails: False leaves out every face, and the learned pictures, which resemble faces.
    """
    page = _render(runs, thumbnails=thumbnails)
    write_file(path, page.encode("utf-8", errors="replace"), _is_ours)


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return not head or bool(_OUR_TITLE.search(head))


def _render(runs: Sequence[Run], *, thumbnails: bool) -> str:
    # Located without importing plotly, whose Python side is not used.
    plotly = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    library = Path(str(plotly)).read_text(encoding="utf-8")
    boards = boards_of(runs)
    embed = Embedder()
    sections = embed({"side-by-side": side_by_side(boards, every_measure(boards))})
    room = (_PAGE_BYTES - len(library) - embed.spent) // len(runs)
    by_run = grouped(boards, lambda board: board.run).values()
    contents = [content_of(own, room, embed, thumbnails) for own in by_run]
    measures = {name: board.known[name] for board in boards for name in board.measures}
    methods = {name: text for run in runs for name, text in run.manifest.methods.items()}
    results = {
        "first_board": _first_board(boards),
        "methods": methods,
        "measures": {name: [m.label, m.definition] for name, m in measures.items()},
        "sections": sections,
        "runs": contents,
        "rules": {name: getattr(shapes, name) for name in _RULES},
    }
    overall = answer(runs) if len(boards) > 1 else None
    each = max(1, _PORTRAITS // len(runs))
    return template("page.html").render(
        title=_title(runs),
        portraits=[face for run in runs if thumbnails for face in portraits(run, each)],
        own_figures_first=any(run.manifest.published or _swept_protocols(run) for run in runs),
        runs=runs,
        names=run_names(runs),
        boards=boards,
        verdict_of=verdict_of,
        overall=overall,
        overall_boards=_answered_for(runs, boards, overall),
        comparisons={run.manifest.comparison for run in runs},
        measures=measures,
        resampled=sorted({row["resampled"] for board in boards for row in board.scored}),
        reproduced={run: published_summary(run) for run in runs if run.manifest.published},
        results=results,
        packed=packed(results),
        plotly=library,
    )


def _answered_for(runs: Sequence[Run], boards: list[Board], overall: Answer | None) -> list[int]:
    """An answer about rankings says nothing of a clustering, and must not head its board."""
    pick = overall.pick if overall else None
    role = runs[pick[0]].task(pick[1]).role if pick else None
    return [at for at, one in enumerate(boards) if one.task.role == role] or [*range(len(boards))]


def _title(runs: Sequence[Run]) -> tuple[str, str]:
    """What was run, and on which data unless that says the same."""
    titles = list(dict.fromkeys(run.manifest.title for run in runs))
    title = titles[0] if len(titles) == 1 else f"{len(runs)} runs"
    data = ", ".join(dict.fromkeys(run.manifest.data.name for run in runs))
    return title, "" if data.lower() == title.lower() else data


def _swept_protocols(run: Run) -> list[str]:
    """Those of the first series that sweeps its protocol, which no one leaderboard can show."""
    cells = run.manifest.cells
    every_series = (series for e in run.manifest.experiments for series in e.series)
    swept = ([cells[point.cell].protocol for point in series.points] for series in every_series)
    return next((protocols for protocols in swept if len(set(protocols)) > 1), [])


def _first_board(boards: list[Board]) -> int:
    """A sweep of the protocol opens at its far end: the near one is usually just the control."""
    last = _swept_protocols(boards[0].run)[-1:]
    return next((at for at, board in enumerate(boards) if board.protocol in last), 0)
