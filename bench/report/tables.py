"""Tables described once, for the page and for CSV, Markdown and LaTeX."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

import pandas as pd

from bench.report.shapes import Chart, Matrix, Row
from bench.statistics.wording import rate_text as rate
from bench.tasks.task import Measure

_Item = TypeVar("_Item")
# A few words, and the look that the page gives them.
Tag = tuple[str, str]

MISSING = "–"
INTERVALS = "Ranges are 95 % intervals."


@dataclass(frozen=True)
class Column:
    """One heading, with an entry for each row.

    Attributes:
        fields: For CSV, by header. The column ``sorts_by`` one, or else by the first.
        texts: For readers, after their ``marks`` and before their ``intervals``.
        cells: The ``id`` of the row that each entry opens.
        hint, tags, remarks: What the page adds to the heading and to each entry.
        tracks: For each entry that is drawn, its places as a style, and whether its dot is filled.
        faces: The row of the face whose thumbnail the page shows beside each entry.
        only: For the "page" alone, or for Markdown and LaTeX "files". CSV has every field.
    """

    label: str
    fields: Mapping[str, Sequence[Any]]
    texts: Sequence[str]
    kind: str = "number"
    intervals: Sequence[str] | None = None
    cells: Sequence[int | str | None] | None = None
    marks: Sequence[str] | None = None
    sorts_by: str | None = None
    descending: bool | None = None
    hint: str | None = None
    tags: Sequence[Sequence[Tag]] | None = None
    remarks: Sequence[str] | None = None
    tracks: Sequence[tuple[str, bool]] | None = None
    only: Literal["page", "files"] | None = None
    faces: Sequence[int | None] | None = None

    @property
    def numeric(self) -> bool:
        return self.kind in ("number", "measure", "place")

    @property
    def written(self) -> list[str]:
        blank = [""] * len(self.texts)
        entries = zip(self.marks or blank, self.texts, self.intervals or blank, strict=True)
        return [f"{mark} {text} {ends and f'({ends})'}".strip() for mark, text, ends in entries]


@dataclass(frozen=True)
class Table:
    """``notes`` are sentences without which the figures would mislead."""

    title: str
    columns: Sequence[Column]
    notes: Sequence[str] = ()

    @property
    def written(self) -> list[Column]:
        return [column for column in self.columns if column.only != "page"]


def rows_of(frame: pd.DataFrame) -> list[Row]:
    names, rows = [*map(str, frame)], frame.to_numpy(object, copy=True, na_value=None).tolist()
    return [dict(zip(names, row, strict=True)) for row in rows]


def grouped(items: Iterable[_Item], key: Callable[[_Item], Any]) -> dict[Any, list[_Item]]:
    groups: dict[Any, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def labelled_pipeline(row: Row) -> str:
    return str(row["pipeline"] + " (uses the gallery)" * row["uses_gallery"])


def row_tags(row: Row) -> list[Tag]:
    """What must be said wherever a pipeline is named."""
    gallery, unscored = ("uses the gallery", "caution"), (row["status"], row["status"])
    return [gallery] * row["uses_gallery"] + [unscored] * (row["status"] != "ok")


def score(value: float) -> str:
    return f"{value:.3f}".replace("-", "−")


def finely(value: float) -> str:
    """A score that has a standard error, and that error."""
    return f"{value:.4f}"


def signed(value: float, decimals: int = 3) -> str:
    text = f"{value:+.{decimals}f}".replace("-", "−")
    return text if round(value, decimals) else text[1:]


def count(value: float) -> str:
    return f"{value:,.0f}"


def seconds(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.{3 if value < 1 else 2 if value < 10 else 1}f}"


def precise(value: float) -> str:
    return f"{value:.5g}".replace("-", "−")


def text_column(label: str, name: str, texts: Sequence[str]) -> Column:
    return Column(label, {name: texts}, texts, "text")


def pipeline_column(rows: Sequence[Row], *more_fields: str) -> Column:
    names = ("representation", "metric", *more_fields, "representation_spec", "metric_spec")
    return Column(
        "Representation × metric",
        {name: [row[name] for row in rows] for name in names},
        [labelled_pipeline(row) for row in rows],
        "pipeline",
        cells=[row["id"] for row in rows],
        tags=[row_tags(row) for row in rows],
    )


def number_column(
    label: str,
    name: str,
    rows: Sequence[Row],
    write: Callable[[Any], str] = score,
    kind: str = "number",
    **more: Any,
) -> Column:
    """The rows' ``name``, with an interval where they have ``name_low`` and ``name_high``."""
    bounded = any(row.get(f"{name}_low") is not None for row in rows)
    ends = ("", "_low", "_high") if bounded else ("",)
    fields = {name + end: [row.get(name + end) for row in rows] for end in ends}
    texts = [MISSING if value is None else write(value) for value in fields[name]]
    joint = " to " if write in (signed, rate) else "–"
    intervals = [
        "" if None in bounds else joint.join(map(write, bounds))
        for _, *bounds in zip(*fields.values(), strict=True)
    ]
    return Column(label, fields, texts, kind, intervals if bounded else None, **more)


def measure_column(name: str, measure: Measure, rows: Sequence[Row]) -> Column:
    write = finely if any(row.get(f"{name}_se") is not None for row in rows) else score
    column = number_column(measure.label, name, rows, write, "measure", hint=measure.definition)
    return replace(column, descending=measure.higher_is_better)


def track_column(
    of: Column, filled: Sequence[bool], ticks: Sequence[float] | None = None, label: str = ""
) -> Column:
    """A column's numbers drawn on one scale, in per cent of its width."""
    blank = [None] * len(filled)
    parts = [*of.fields.values(), blank, blank][:3]
    rows = list(zip(*parts, ticks or blank, strict=True))
    known = [value for row in rows for value in row if value is not None] or [0]
    least, span = min(known), max(known) - min(known) or 1

    def style(row: Sequence[float | None]) -> str:
        places = zip(("at", "low", "high", "tick"), row, strict=True)
        return ";".join(f"--{n}:{(v - least) / span:.1%}" for n, v in places if v is not None)

    tracks = [(style(row), bool(dot)) for row, dot in zip(rows, filled, strict=True)]
    return Column(label, {}, [""] * len(rows), "drawn", tracks=tracks, only="page")


def from_zero(column: Column) -> list[Column]:
    """The column after its drawing, in which a dot is filled if its interval leaves out zero."""
    ends = (own for _, *own in zip(*column.fields.values(), strict=True))
    clear = [bool(own) and None not in own and own[0] * own[1] > 0 for own in ends]
    return [track_column(column, clear, [0] * len(clear)), column]


def table_of(figure: Chart | Matrix) -> Table:
    """The numbers that a figure draws."""
    if isinstance(figure, Matrix):
        return _matrix_table(figure)
    along = "x" if figure.y.labels else "y"
    points = [
        {"series": series.name, "x": x, "y": y}
        | ({f"{along}_low": series.low[at]} if series.low else {})
        | ({f"{along}_high": series.high[at]} if series.high else {})
        for series in figure.series
        if series.mark != "guide"
        for at, (x, y) in enumerate(zip(series.x, series.y, strict=True))
    ]
    columns = [text_column("Series", "series", [point["series"] for point in points])]
    for side, axis in (("x", figure.x), ("y", figure.y)):
        if axis.labels and not axis.ticks:
            labels = [axis.labels[point[side]] for point in points]
            columns.append(text_column(axis.title, axis.title or side, labels))
        else:
            own = [{k.replace(side, axis.title, 1): v for k, v in p.items()} for p in points]
            columns.append(number_column(axis.title, axis.title, own, precise))
    return Table(figure.title, columns)


def _matrix_table(matrix: Matrix) -> Table:
    """Of a confusion matrix; a heat map comes with its table."""
    counts, names = {(y, x): value for y, x, value in matrix.squares}, matrix.y.labels or ()
    columns = [text_column(matrix.y.title, matrix.y.title, names)]
    for x, label in enumerate(matrix.x.labels or ()):
        rows = [{label: counts.get((y, x), 0)} for y in range(len(names))]
        columns.append(number_column(label, label, rows, count))
    return Table(matrix.title, columns, [f"Columns: {matrix.x.title}."])
