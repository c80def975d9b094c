"""The exhibits that were asked for, in the formats that were asked for."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from bench.errors import InputError
from bench.publishing import publishing
from bench.report.exhibits.exhibit import Exhibit
from bench.report.export.latex import to_latex
from bench.report.export.text import text_of, to_csv, to_markdown
from bench.report.shapes import Pictures
from bench.report.tables import table_of

WRITERS = {"csv": to_csv, "md": to_markdown, "tex": to_latex}
_PICTURES = ("pdf", "svg", "png")
# In bytes; file systems allow 255.
_LONGEST_NAME = 200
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
    offered = dict.fromkeys(exhibit.view for exhibit in exhibits)
    views = [view.lower().replace("_", "-") for view in views]
    if unknown := [view for view in views if view not in (*offered, "all")]:
        raise InputError(
            f"There is no view '{unknown[0]}' here. Choose from: {', '.join(offered)}."
        )
    files: dict[str, tuple[Exhibit, str]] = {}
    taken: Counter[str] = Counter()
    for exhibit in (one for one in exhibits if {one.view, "all"} & {*views}):
        stem = exhibit.name.encode()[:_LONGEST_NAME].decode(errors="ignore")
        taken[stem] += 1
        name = stem if taken[stem] == 1 else f"{stem}-{taken[stem]}"
        usual = ["csv"] * bool(exhibit.table) + ["pdf"] * bool(exhibit.figure)
        for extension in (one for one in extensions or usual if one in formats_of(exhibit)):
            files[f"{name}.{extension}"] = exhibit, extension
    for view in views:
        if not any(view in ("all", exhibit.view) for exhibit, _ in files.values()):
            own = {f: 0 for one in exhibits if view in ("all", one.view) for f in formats_of(one)}
            raise InputError(f"{view} comes as {', '.join(own)}, not as {' or '.join(extensions)}.")
    heeded = {option for one, _ in files.values() for option in (*one.heeds, *one.when)}
    if idle := [option for option in options if option not in heeded]:
        raise InputError(f"--{idle[0]} changes nothing in {' or '.join(views)}: leave it out.")
    _publish({name: _content(*file) for name, file in files.items()}, folder, overwrite)
    rows = [
        (one.view, one.title, folder / name, one.part * (form in _PICTURES or not one.table))
        for name, (one, form) in files.items()
    ]
    return pd.DataFrame(rows, columns=["view", "title", "file", "limited_to"])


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
    table = exhibit.table or table_of(figure)  # type: ignore[arg-type]
    return text_of(WRITERS[extension](table)).encode("utf-8", errors="replace")
