"""Exhibits as the compact data that the page's scripts read."""

import base64
import json
import math
import zlib
from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from typing import Any

from bench.report.exhibits.catalogue import Exhibit
from bench.report.export.writing import WRITERS
from bench.report.pictures import SMALL, data_url
from bench.report.shapes import Chart, Pictures
from bench.report.tables import Column, Table

# A plain line on the page needs no more points than this. Exports have them all.
_SPECTRUM_POINTS = 40


def size_of(content: object) -> int:
    return len(json.dumps(content, separators=(",", ":")))


def embedded(value: Any) -> Any:
    """Plain lists and dictionaries, with numbers to six digits and None for those not finite."""
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Pictures):
        return [[caption, data_url(image, SMALL)] for caption, image in value.images.items()]
    if describe := {Exhibit: _exhibit, Table: _table, Column: _column}.get(type(value)):
        value = describe(value)  # type: ignore[operator]
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        return {name: embedded(part) for name, part in value.items() if part is not None}
    return [embedded(part) for part in value]


def _exhibit(exhibit: Exhibit) -> dict[str, Any]:
    figure = exhibit.figure
    if isinstance(figure, Chart) and figure.y.labels:  # its table draws the same
        figure = None
    if isinstance(figure, Chart) and exhibit.view == "spectrum":
        (whole,) = figure.series
        step = math.ceil(len(whole.x) / _SPECTRUM_POINTS)
        figure = replace(figure, series=[replace(whole, x=whole.x[::step], y=whole.y[::step])])
    return {"name": exhibit.name, "when": exhibit.when, "table": exhibit.table, "figure": figure}


def _table(table: Table) -> dict[str, Any]:
    """With the very ``files`` that ``bench export`` writes, packed: they repeat one another."""
    files = json.dumps({form: write(table) for form, write in WRITERS.items()}, default=vars)
    return vars(table) | {
        "columns": [column for column in table.columns if column.only != "files"],
        "files": base64.b64encode(zlib.compress(files.encode(), 1)).decode(),
    }


def _column(column: Column) -> dict[str, Any]:
    first = column.sorts_by or next(iter(column.fields), "")
    return vars(column) | {
        "fields": None,
        "texts": None if column.kind in ("pipeline", "drawn") else column.texts,
        "values": column.fields[first] if column.numeric else None,
        "tags": column.tags if any(column.tags or ()) else None,
        "remarks": column.remarks if any(column.remarks or ()) else None,
    }
