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
from bench.report.pictures import data_url, shrunk
from bench.report.shapes import Chart, Pictures, Series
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
        return [[caption, data_url(shrunk(image))] for caption, image in value.images.items()]
    if describe := {Exhibit: _exhibit, Table: _table, Column: _column}.get(type(value)):
        value = describe(value)  # type: ignore[operator]
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        return {name: embedded(part) for name, part in value.items() if part is not None}
    return [embedded(part) for part in value]


def _exhibit(exhibit: Exhibit) -> dict[str, Any]:
    figure = exhibit.figure
    if isinstance(figure, Chart):
        series = [_lighter(exhibit.view, figure, one) for one in figure.series]
        # A chart with a row for each name is its table's drawn column over again.
        figure = None if figure.y.labels else replace(figure, series=series)
    return {"name": exhibit.name, "when": exhibit.when, "table": exhibit.table, "figure": figure}


def _lighter(view: str, chart: Chart, series: Series) -> Series:
    """The page has every cell's scores and costs already, and looks them up."""
    if view == "spectrum":
        step = math.ceil(len(series.x) / _SPECTRUM_POINTS)
        x, y = ([*values[:-1:step], values[-1]] for values in (series.x, series.y))
        series = replace(series, x=x, y=y)
    if series.cells and chart.x.field:
        series = replace(series, x=())
    if series.cells and chart.y.field:
        series = replace(series, y=(), low=series.low and (), high=series.high and ())
    return series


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
