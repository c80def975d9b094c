"""A paper's figures beside the measured ones."""

from collections import Counter
from dataclasses import replace
from typing import Any

from bench.report.boards import Board
from bench.report.shapes import Axis, Chart, Series
from bench.report.tables import (
    Column,
    Row,
    Table,
    number_column,
    rows_of,
    signed,
    text_column,
    track_column,
)
from bench.results.published import published_table
from bench.results.table import run_measures

_OUTCOMES = {True: "reproduced", False: "not reproduced", None: "not comparable"}
# In the table's order, so that a miss never hides behind "Show more".
_MEANINGS = {
    "not reproduced": "further off than the allowed difference",
    "not comparable": "published for other data or another method, so shown but not judged",
    "reproduced": "within the allowed difference",
    "not measured": "the pipeline did not run here",
}
_KEY = "| published\N{EM SPACE}● ours"
_LOOKS: dict[str, Any] = {
    "reproduced": ("points", 0),
    "not reproduced": ("points", 1),
    "not comparable": ("rings", None),
}


def published_rows(boards: list[Board]) -> list[Row]:
    run, ids = boards[0].run, {row["cell"]: row["id"] for board in boards for row in board.rows}
    if not run.manifest.published:
        return []
    labels = {name: measure.label for name, measure in run_measures(run).items()}
    return [
        row
        | {
            "measure": labels.get(row["measure"], row["measure"]),
            "id": ids.get(row["cell"]),
            "measured_low": row["low"],
            "measured_high": row["high"],
            "outcome": "not measured" if row["measured"] is None else _OUTCOMES[row["reproduced"]],
        }
        for row in rows_of(published_table(run))
    ]


def published_chart(rows: list[Row]) -> Chart | None:
    rows = [row for row in rows if row["measured"] is not None]
    if not rows:
        return None
    values = [row[name] for row in rows for name in ("published", "measured")]
    ends = min(values) - 0.02, max(values) + 0.02
    series = [Series("", ends, ends, "guide")]
    for outcome, (mark, style) in _LOOKS.items():
        if own := [row for row in rows if row["outcome"] == outcome]:
            x, y, cells = ([row[name] for row in own] for name in ("published", "measured", "id"))
            notes = [f"{row['source']}: {row['label']}, {row['measure']}" for row in own]
            name = f"{outcome} ({len(own)})"
            series.append(Series(name, x, y, mark, style, cells=cells, notes=notes))
    axes = Axis("Published", ends=ends), Axis("Measured", ends=ends)
    return Chart("On the line, they agree", *axes, series)


def published_figures(rows: list[Row]) -> Table:
    def words(label: str, name: str, **more: Any) -> Column:
        return replace(text_column(label, name, [row[name] for row in rows]), **more)

    rows = sorted(rows, key=lambda row: [*_MEANINGS].index(row["outcome"]))
    four = "{:.4f}".format
    measured = number_column("Measured", "measured", rows, four)
    said = [row["outcome"] + ", best on test" * bool(row["picked_on_test"]) for row in rows]
    columns = [
        Column(
            "Figure",
            {name: [row[name] for row in rows] for name in ("source", "label")},
            [f"{row['source']}: {row['label']}" for row in rows],
            "name",
            cells=[row["id"] for row in rows],
            remarks=[row["remark"] for row in rows],
        ),
        track_column(measured, [True] * len(rows), [row["published"] for row in rows], _KEY),
        words("Measure", "measure"),
        number_column("Published", "published", rows, four),
        measured,
        number_column("Difference", "difference", rows, lambda value: signed(value, 4)),
        number_column("Allowed", "tolerance", rows, four, only="page"),
        text_column("Outcome", "outcome", said),
    ]
    columns += [words("Remark", "remark", only="files")] * any(row["remark"] for row in rows)
    tally = Counter(row["outcome"] for row in rows)
    notes = [f"{number} {outcome}: {_MEANINGS[outcome]}." for outcome, number in tally.items()]
    return Table("Published against measured", columns, notes)
