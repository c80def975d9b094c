"""A paper's figures beside the measured ones."""

from collections import Counter
from collections.abc import Iterator

from bench.report.boards import Board
from bench.report.exhibits.exhibit import Exhibit
from bench.report.names import file_stem
from bench.report.shapes import FILLED, OPEN, Axis, Chart, Row, Series, series_of
from bench.report.tables import Column, Table, number_column, rows_of, signed, track_column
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
_ENDS = {"low": "measured_low", "high": "measured_high"}
_KEY = "| published\N{EM SPACE}● ours"
_LOOKS = {"reproduced": FILLED, "not reproduced": ("points", 1), "not comparable": OPEN}


def published(boards: list[Board], source: str = "") -> Iterator[Exhibit]:
    """All the figures, or those of one ``source``, such as a table of the paper."""
    run, ids = boards[0].run, {row["cell"]: row["id"] for board in boards for row in board.rows}
    if not run.manifest.published:
        return
    labels = {name: measure.label for name, measure in run_measures(run).items()}
    rows = rows_of(published_table(run).rename(columns=_ENDS))
    rows = [row for row in rows if source in ("", row["source"])]
    for row in rows:
        row["id"], row["figure"] = ids.get(row["cell"]), f"{row['source']}: {row['label']}"
        row["measure"] = labels.get(row["measure"], row["measure"])
        row["outcome"] = "not measured" if row["measured"] is None else _OUTCOMES[row["reproduced"]]
    measured = [row for row in rows if row["measured"] is not None]
    chart = _chart(measured) if measured else None
    yield Exhibit(boards[0].run_stem, file_stem("published", source), "", _table(rows), chart)


def _chart(rows: list[Row]) -> Chart:
    values = [row[name] for row in rows for name in ("published", "measured")]
    ends = min(values) - 0.02, max(values) + 0.02
    series = [Series("", ends, ends, "guide")]
    for outcome, look in _LOOKS.items():
        own = [row for row in rows if row["outcome"] == outcome]
        name, notes = f"{outcome} ({len(own)})", [f"{r['figure']}, {r['measure']}" for r in own]
        series.append(series_of(name, own, "published", "measured", *look, notes=notes))
    axes = Axis("Published", ends=ends), Axis("Measured", ends=ends)
    return Chart("On the line, they agree", *axes, series)


def _table(rows: list[Row]) -> Table:
    rows = sorted(rows, key=lambda row: [*_MEANINGS].index(row["outcome"]))
    four = "{:.4f}".format
    measured = number_column("Measured", "measured", rows, four)
    said = [row["outcome"] + ", best on test" * bool(row["picked_on_test"]) for row in rows]
    names = ("source", "label", "figure", "id", "remark", "measure", "published")
    of = {name: [row[name] for row in rows] for name in names}
    fields = {name: of[name] for name in ("source", "label")}
    columns = [
        Column("Figure", fields, of["figure"], "name", cells=of["id"], remarks=of["remark"]),
        track_column(measured, [True] * len(rows), of["published"], _KEY),
        Column("Measure", {"measure": of["measure"]}, of["measure"], "text"),
        number_column("Published", "published", rows, four),
        measured,
        number_column("Difference", "difference", rows, lambda value: signed(value, 4)),
        number_column("Allowed", "tolerance", rows, four, only="page"),
        Column("Outcome", {"outcome": said}, said, "text"),
    ]
    if any(remarks := of["remark"]):
        columns.append(Column("Remark", {"remark": remarks}, remarks, "text", only="files"))
    tally = Counter(row["outcome"] for row in rows)
    notes = [f"{number} {outcome}: {_MEANINGS[outcome]}." for outcome, number in tally.items()]
    return Table("Published against measured", columns, notes)
