"""Stored runs' page, tables and figures as files."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from bench.api.inputs import as_list
from bench.errors import InputError
from bench.report import page
from bench.report.boards import Board, boards_of
from bench.report.exhibits.catalogue import exhibits_of
from bench.report.exhibits.exhibit import Choices
from bench.report.export.writing import listing, write_exhibits
from bench.results.run import read_runs


def write_report(*runs: str | Path, out: str | Path | None = None, thumbnails: bool = True) -> Path:
    """Write one HTML file from stored results alone, with several runs side by side.

    With one run, ``out`` is its own ``report.html`` by default. Returns the file's path.
    """
    if not runs:
        raise InputError("A report needs at least one run folder.")
    if out is None and len(runs) > 1:
        raise InputError("Several runs make one new page: name it with --out FILE.html.")
    path = Path(runs[0], "report.html") if out is None else Path(out).expanduser()
    if path.is_dir():
        path /= "report.html"
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out must name an .html file or an existing folder, not {path}.")
    page.write_report([one for run in runs for one in read_runs(run)], path, thumbnails=thumbnails)
    return path


def export(
    run: str | Path | Sequence[str | Path],
    *views: str,
    format: str | Sequence[str] = (),
    out: str | Path | None = None,
    measure: str | Sequence[str] = (),
    cell: int | Sequence[int] = (),
    top: int | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Write tables and figures of a run, and return a row for each ``file``.

    ``limited_to`` says what a figure shows where that is only a part; tables are always whole.
    With no views, nothing is written, and the rows list each ``view`` that the run offers.

    Args:
        run: A run folder, or several to set side by side.
        *views: Such as ``"leaderboard"``, ``"heat-map"`` or ``"cmc"``; or ``"all"``.
        format: ``csv``, ``md``, ``tex``, ``pdf``, ``svg`` or ``png``. By default tables are
            CSV and figures PDF.
        out: The folder for the files; by default ``exports`` in the run's folder.
        measure: Columns of ``results.csv`` to show instead of the main measure.
        cell: Numbers from the ``cell`` column: the pipelines of a leaderboard, of curves, and of
            the views that show one pipeline.
        top: Only so many of the best pipelines, in those same views.
        overwrite: Replace files of the same name whose content differs.
    """
    folders = as_list(run)
    if not folders or (len(folders) > 1 and views and out is None):
        raise InputError("Give one run folder, or several and a folder for their files with --out.")
    if not views and (format or out or measure or as_list(cell) or top or overwrite):
        raise InputError("Name the views to write, or 'all'. With no option, they are listed.")
    boards = boards_of([one for folder in folders for one in read_runs(folder)])
    choices = Choices(_measures(boards, as_list(measure)), as_list(cell), top)
    cells = max(len(board.run.manifest.cells) for board in boards)
    if any(number not in range(cells) for number in choices.cells):
        raise InputError(f"--cell must be from 0 to {cells - 1}: see results.csv's cell column.")
    if top is not None and top < 1:
        raise InputError("--top must be at least 1.")
    exhibits = list(exhibits_of(boards, choices))
    if not views:
        return listing(exhibits)
    folder = Path(folders[0], "exports") if out is None else Path(out).expanduser()
    if folder.suffix.lower() in (".csv", ".md", ".tex", ".pdf", ".svg", ".png"):
        raise InputError(f"--out names a folder, not a file: use --format {folder.suffix[1:]}.")
    given = {"measure": choices.measures, "cell": choices.cells, "top": top}
    options = [name for name, value in given.items() if value]
    return write_exhibits(exhibits, views, as_list(format), options, folder, overwrite)


def _measures(boards: list[Board], asked: list[str]) -> list[str]:
    """By column or by the label that the page shows, in any letter case."""
    known = {name: board.known[name].label for board in boards for name in board.measures}
    names = {word.lower(): name for name, label in known.items() for word in (label, name)}
    if unknown := [word for word in asked if word.lower() not in names]:
        raise InputError(f"--measure must be one of {', '.join(known)}, not '{unknown[0]}'.")
    return list(dict.fromkeys(names[word.lower()] for word in asked))
