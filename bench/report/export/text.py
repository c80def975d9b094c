"""A table as CSV, with its numbers in full, or as Markdown."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from bench.report.tables import Table
from bench.results.table import as_text


@dataclass(frozen=True)
class Lines:
    """A line for each row of a table, and what goes around every ``most`` of them."""

    before: str
    lines: list[str]
    after: str = ""
    most: int | None = None

    def __iter__(self) -> Iterator[str]:
        step = self.most or len(self.lines) or 1
        for at in range(0, len(self.lines) or 1, step):
            yield from (self.before, *self.lines[at : at + step], self.after)


# A file with its rows kept apart, so that the page can save those that pass its filter.
Document = list[Lines | str]


def text_of(document: Document) -> str:
    return "".join(text for part in document for text in part)


def to_csv(table: Table) -> Document:
    fields = [(name, *values) for c in table.columns for name, values in c.fields.items()]
    header, *lines = map(_csv_line, zip(*fields, strict=True))
    return [Lines(header, lines)]


def _csv_line(values: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(as_text(value) if value == value else None for value in values)
    return line.getvalue()


def to_markdown(table: Table) -> Document:
    rule = ["---:" if column.numeric else "---" for column in table.written]
    rows = zip(*([c.label, *c.written] for c in table.written), strict=True)
    header, *lines = (f"| {' | '.join(map(escaped, row))} |\n" for row in rows)
    notes = escaped(" ".join(table.notes))
    return [Lines(f"{header}| {' | '.join(rule)} |\n", lines), notes and f"\n{notes}\n"]


def escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))
