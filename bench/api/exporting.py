"""Stored runs' page, tables and figures as files."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from bench.api.inputs import as_list
from bench.errors import InputError
from bench.report import page
from bench.report.boards import Board, boards_of
from bench.report.exhibits.catalogue import exhibits_of
from bench.report.exhibits.exhibit import BY_BENCHMARK, Choices
from bench.report.export.writing import listing, write_exhibits
from bench.results.run import read_runs
from bench.tasks.tally import FALSE_ACCEPT_RATES, MIN_FALSE_ACCEPTS

# As papers write it: TAR@FAR=1e-4, or TAR@0.01%.
_TAR = re.compile(r"tar(?:_at_|@(?:far=)?)(\d*\.?\d+(?:e-\d+)?) ?(%?)$", re.IGNORECASE)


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
    *views: str | Path,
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
        *views: Such as ``"paper-table"``, ``"leaderboard"`` or ``"cmc"``; or ``"all"``. Further
            run folders may come first.
        format: ``csv``, ``md``, ``tex``, ``pdf``, ``svg`` or ``png``. By default tables are
            CSV and figures PDF; ``paper-table`` is CSV, Markdown and LaTeX.
        out: The folder for the files; by default ``exports`` in the first run's folder.
        measure: Columns of ``results.csv`` to show instead of the main measure. For one
            benchmark of ``paper-table``, ``"LFW=accuracy"``.
        cell: Numbers from the ``cell`` column: the pipelines of a leaderboard, of curves, and of
            the views that show one pipeline.
        top: Only so many of the best pipelines, in those same views.
        overwrite: Replace files of the same name whose content differs.
    """
    folders, named = as_list(run), [*views]
    while named and _is_run(named[0]):
        folders.append(named.pop(0))
    if not folders or any(map(_is_run, named)):
        raise InputError("Give the run folders first, and then the views.")
    if not named and (format or out or measure or as_list(cell) or top or overwrite):
        raise InputError("Name the views to write, or 'all'. With no option, they are listed.")
    boards = boards_of([one for folder in folders for one in read_runs(folder)])
    measures = _measures(boards, as_list(measure))
    choices = Choices(measures.pop("", []), as_list(cell), top, measures)
    cells = max(len(board.run.manifest.cells) for board in boards)
    if any(number not in range(cells) for number in choices.cells):
        raise InputError(f"--cell must be from 0 to {cells - 1}: see results.csv's cell column.")
    if top is not None and top < 1:
        raise InputError("--top must be at least 1.")
    exhibits = list(exhibits_of(boards, choices))
    if not named:
        return listing(exhibits)
    folder = Path(folders[0], "exports") if out is None else Path(out).expanduser()
    if folder.suffix.lower() in (".csv", ".md", ".tex", ".pdf", ".svg", ".png"):
        raise InputError(f"--out names a folder, not a file: use --format {folder.suffix[1:]}.")
    given = {"measure": choices.measures, BY_BENCHMARK: measures, "cell": choices.cells, "top": top}
    options = [name for name, value in given.items() if value]
    return write_exhibits(exhibits, [*map(str, named)], as_list(format), options, folder, overwrite)


def _is_run(word: str | Path) -> bool:
    """No view has a slash in its name, so a mistyped folder is called one."""
    return isinstance(word, Path) or Path(word).name != word or Path(word, "run.json").is_file()


def _measures(boards: list[Board], asked: list[str]) -> dict[str, list[str]]:
    """By benchmark, or "" for all. Each may be its column or its label, in any letter case."""
    known = {name: board.known[name].label for board in boards for name in board.measures}
    names = {word.lower(): name for name, label in known.items() for word in (label, name)}
    found: dict[str, list[str]] = {}
    for text in asked:
        plain = _TAR.sub(lambda m: f"tar_at_{float(m[1]) / (100 if m[2] else 1):g}", text)
        benchmark, _, word = (part.strip().casefold() for part in plain.rpartition("="))
        if word not in names:
            rate = FALSE_ACCEPT_RATES.get(word)
            why = f" It takes {MIN_FALSE_ACCEPTS / rate:,.0f} impostor pairs." if rate else ""
            raise InputError(f"--measure must be one of {', '.join(known)}, not '{text}'.{why}")
        found[benchmark] = [*dict.fromkeys([*found.get(benchmark, ()), names[word]])]
    return found
