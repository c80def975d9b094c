"""Exhibits as the compact data that the page's scripts read."""

import base64
import json
import math
import zlib
from dataclasses import is_dataclass
from typing import Any

from bench.report.exhibits.exhibit import Exhibit
from bench.report.export.writing import WRITERS
from bench.report.pictures import SMALL, data_url
from bench.report.shapes import Chart, Pictures
from bench.report.tables import Column, Table


class Embedder:
    """Makes values plain, and counts the bytes that they will take once ``packed``."""

    spent = 0

    def __call__(self, value: Any) -> Any:
        plain = _plain(value)
        self.spent += len(packed(plain))
        return plain


def packed(plain: Any) -> str:
    """Compressed, since a table's entries and its three files repeat one another."""
    text = json.dumps(plain, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(zlib.compress(text.encode(), 1)).decode()


def _plain(value: Any) -> Any:
    """Lists and dictionaries, with numbers to six digits and None for those not finite."""
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Pictures):
        return [[caption, data_url(image, SMALL)] for caption, image in value.images.items()]
    if describe := {Exhibit: _exhibit, Table: _table, Column: _column}.get(type(value)):
        value = describe(value)  # type: ignore[operator]
    value = vars(value) if is_dataclass(value) else value
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in value.items() if part is not None}
    return [part if type(part) is str else _plain(part) for part in value]


def _table(table: Table) -> dict[str, Any]:
    """With the very files that ``bench export`` writes."""
    files = {form: write(table) for form, write in WRITERS.items()}
    columns = [column for column in table.columns if column.only != "files"]
    return vars(table) | {"columns": columns, "files": files}


def _exhibit(exhibit: Exhibit) -> dict[str, Any]:
    """A chart with a row for each name is left out: its table draws the same."""
    figure = exhibit.figure
    figure = None if isinstance(figure, Chart) and figure.y.labels else figure
    return {"name": exhibit.name, "when": exhibit.when, "table": exhibit.table, "figure": figure}


def _column(column: Column) -> dict[str, Any]:
    first = column.sorts_by or next(iter(column.fields), "")
    return vars(column) | {
        "fields": None,
        "texts": None if column.kind in ("pipeline", "drawn") else column.texts,
        "values": column.fields[first] if column.numeric else None,
        "tags": column.tags if any(column.tags or ()) else None,
        "remarks": column.remarks if any(column.remarks or ()) else None,
    }
