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
    """Makes plain lists and dictionaries, with numbers to six digits and None for those not finite.

    Each table's files, the very ones that ``bench export`` writes, go into one compressed stream,
    as they repeat one another. The table gets their place in it.
    """

    def __init__(self) -> None:
        self.spent = self._tables = 0
        self._stream, self._packed = zlib.compressobj(1), bytearray()

    def __call__(self, value: Any) -> Any:
        """Adds the bytes that it takes in the page to ``spent``."""
        before, plain = len(self._packed), self._plain(value)
        self._packed += self._stream.flush(zlib.Z_SYNC_FLUSH)
        self.spent += (
            len(json.dumps(plain, separators=(",", ":"))) + (len(self._packed) - before) * 4 // 3
        )
        return plain

    def files(self) -> str:
        """A line of JSON for each table. It ends the stream."""
        return base64.b64encode(self._packed + self._stream.flush()).decode()

    def _plain(self, value: Any) -> Any:
        if isinstance(value, float):
            return float(f"{value:.6g}") if math.isfinite(value) else None
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, Pictures):
            return [[caption, data_url(image, SMALL)] for caption, image in value.images.items()]
        if describe := {Exhibit: _exhibit, Table: self._table, Column: _column}.get(type(value)):
            value = describe(value)  # type: ignore[operator]
        value = vars(value) if is_dataclass(value) else value
        if isinstance(value, dict):
            return {name: self._plain(part) for name, part in value.items() if part is not None}
        return [self._plain(part) for part in value]

    def _table(self, table: Table) -> dict[str, Any]:
        files = json.dumps({form: write(table) for form, write in WRITERS.items()}, default=vars)
        self._packed += self._stream.compress(f"{files}\n".encode())
        self._tables += 1
        columns = [column for column in table.columns if column.only != "files"]
        return vars(table) | {"columns": columns, "files": self._tables - 1}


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
