"""The exhibits that were asked for, in the formats that were asked for."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

import pandas as pd

from bench.errors import InputError
from bench.publishing import publishing
from bench.report.exhibits.exhibit import Exhibit
from bench.report.exhibits.paper_table import PaperTable
from bench.report.export import paper
from bench.report.export.latex import to_latex
from bench.report.export.text import text_of, to_csv, to_markdown
from bench.report.shapes import Pictures
from bench.report.tables import table_of

WRITERS = {"csv": to_csv, "md": to_markdown, "tex": to_latex}
_PICTURES = ("pdf", "svg", "png")
# In bytes; file systems allow 255.
_LONGEST_NAME = 200
_NUMBERED = re.compile(r"(table|figure)-\d+")
_SPELLED_OUT = {"markdown": "md", "latex": "tex"}


def formats_of(exhibit: Exhibit) -> list[str]:
    """Any figure but a picture can also be had as the table of its numbers."""
    numbers = not isinstance(exhibit.figure, Pictures)
    return [*WRITERS] * numbers + [*_PICTURES] * bool(exhibit.figure)


def listing(exhibits: Iterable[Exhibit]) -> pd.DataFrame:
    rows = dict.fromkeys((one.view, one.title, " ".join(formats_of(one))) for one in exhibits)
    return pd.DataFrame(list(rows), columns=["view", "title", "formats"])


def write_exhibits(
    exhibits: list[Exhibit],
    views: Sequence[str],
    formats: Sequence[str],
    options: Sequence[str],
    folder: Path,
    overwrite: bool,
) -> pd.DataFrame:
    """Nothing is written unless everything can be, and each of the given ``options`` counts."""
    extensions = list(dict.fromkeys(map(_extension, formats)))
    views = [re.sub(r"[\s_]", "-", view.lower()) for view in views]
    if unknown := [view for view in views if not any(_shows(one, view) for one in exhibits)]:
        offered = ", ".join(dict.fromkeys(exhibit.view for exhibit in exhibits))
        raise InputError(f"There is no view '{unknown[0]}' here. Choose from: {offered}.")
    files = {
        f"{name}.{extension}": (exhibit, extension)
        for name, exhibit in _named(exhibits)
        if any(_shows(exhibit, view) for view in views)
        for extension in extensions or _usual(exhibit)
        if extension in formats_of(exhibit)
    }
    for view in views:
        if not any(_shows(exhibit, view) for exhibit, _ in files.values()):
            own = {f: 0 for one in exhibits if _shows(one, view) for f in formats_of(one)}
            raise InputError(f"{view} comes as {', '.join(own)}, not as {' or '.join(extensions)}.")
    heeded = {option for one, _ in files.values() for option in (*one.heeds, *one.when)}
    if idle := [option for option in options if option not in heeded]:
        raise InputError(f"--{idle[0]} changes nothing in {' or '.join(views)}: leave it out.")
    _publish({name: _content(*file) for name, file in files.items()}, folder, overwrite)
    rows = [
        (
            one.view,
            one.title,
            folder / name,
            one.part * (form in _PICTURES or not (one.table and one.figure)),
        )
        for name, (one, form) in files.items()
    ]
    return pd.DataFrame(rows, columns=["view", "title", "file", "limited_to"])


def _shows(exhibit: Exhibit, view: str) -> bool:
    """``table-3`` stands for every view that has it in its name."""
    is_part = _NUMBERED.fullmatch(view) and f"-{view}-" in f"-{exhibit.view}-"
    return view in ("all", exhibit.view) or bool(is_part)


def _named(exhibits: list[Exhibit]) -> Iterator[tuple[str, Exhibit]]:
    """Users' names that differ only in punctuation are numbered, whichever views are asked for."""
    taken = set()
    for exhibit in exhibits:
        stem = exhibit.name.encode()[:_LONGEST_NAME].decode(errors="ignore")
        names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        taken.add(name := next(name for name in names if name not in taken))
        yield name, exhibit


def _usual(exhibit: Exhibit) -> list[str]:
    if isinstance(exhibit.table, PaperTable):
        return [*WRITERS]
    return ["csv"] * bool(exhibit.table) + ["pdf"] * bool(exhibit.figure)


def _publish(contents: dict[str, bytes], folder: Path, overwrite: bool) -> None:
    there: list[str] = []
    with publishing(folder, lambda: there, overwrite=True) as draft:
        for name, content in contents.items():
            (draft / name).write_bytes(content)
            if (path := folder / name).exists():
                if not path.is_file() or not (overwrite or path.read_bytes() == content):
                    raise InputError(
                        f"{path} exists and differs. Replace it with --overwrite, or use --out."
                    )
                there.append(name)


def _extension(name: str) -> str:
    bare = name.lower().lstrip(".")
    if (extension := _SPELLED_OUT.get(bare, bare)) not in (*WRITERS, *_PICTURES):
        raise InputError(
            f"--format must be one of {', '.join((*WRITERS, *_PICTURES))}, not '{name}'."
        )
    return extension


def _content(exhibit: Exhibit, extension: str) -> bytes:
    figure = exhibit.figure
    if figure and extension in _PICTURES:
        from bench.report.export.drawing import drawn

        return drawn(figure, extension)
    if isinstance(exhibit.table, PaperTable) and extension != "csv":
        lines = paper.to_markdown(exhibit.table)
        lines = paper.to_latex(exhibit.table, exhibit.name) if extension == "tex" else lines
        return text_of(lines).encode("utf-8", errors="replace")
    table = exhibit.table or table_of(figure)  # type: ignore[arg-type]
    return text_of(WRITERS[extension](table)).encode("utf-8", errors="replace")
