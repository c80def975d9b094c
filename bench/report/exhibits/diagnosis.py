"""Why the recommended pipeline fails: factors, photos to drop, photos to enrol, every error."""

from collections.abc import Iterator
from dataclasses import replace

from bench.diagnosis import wording
from bench.diagnosis.diagnosis import Diagnosis, diagnoses
from bench.diagnosis.discard import BEST
from bench.report import tables
from bench.report.boards import Board
from bench.report.exhibits.exhibit import Choices, Exhibit
from bench.report.shapes import Axis, Chart, Row, series_of
from bench.report.tables import Column, Table, count, from_zero, grouped, number_column, rows_of

# On the page, for all of a run's leaderboards together; but at least so many for each. Where the
# rest need errors.csv anyway, a fifth of them is enough.
_MOST_ERRORS, _LEAST_ERRORS = 5000, 500
_MOST_CURVES = 7
_SIDES = {"": ("Photo", "Person"), "other_": ("Other photo", "Other person")}
_METHODS = {"nearest": "The nearest photo", "mean": "Their mean"}


def diagnosis(board: Board, choices: Choices) -> Iterator[Exhibit]:
    examined = diagnoses(board.run)
    for found in (examined[row["cell"]] for row in board.rows if row["cell"] in examined):
        for exhibits in (_factors, _discard, _enrolment, _errors):
            for view, detail, table, figure in exhibits(found):
                title, notes = f"{table.title}: {found.row.pipeline}", [*filter(None, table.notes)]
                yield Exhibit(board.stem, view, detail, Table(title, table.columns, notes), figure)


Shown = Iterator[tuple[str, str, Table, Chart | None]]


def _texts(rows: list[Row], **labels: str) -> list[Column]:
    """Of those fields that any row has."""
    texts = {name: [str(row.get(name) or "") for row in rows] for name in labels}
    return [tables.text_column(labels[n], n, own) for n, own in texts.items() if any(own)]


def _label(found: Diagnosis) -> str:
    text = wording.ERRORS[found.cases.error]
    return text[0].upper() + text[1:]


def _percent(share: float) -> str:
    return f"{100 * share:.0f} %"


def _factors(found: Diagnosis) -> Shown:
    if not (rows := rows_of(found.factors)):
        return
    cases, summary = found.cases, []
    for _, own in found.factors.groupby("factor", sort=False):
        [first], (best, worst) = rows_of(own[:1]), wording.extremes(own, cases.error)
        matters = "yes" if first["matters"] else "not shown"
        summary.append(first | {"matters": matters, "best": best, "worst": worst})
    spread = "The standard deviation of the error rate across its levels."
    columns = [
        *_texts(summary, factor="Factor", matters="Matters"),
        number_column("Size", "spread", summary, hint=spread),
        *_texts(summary, best="Best level", worst="Worst level", goes_with="Goes with"),
    ]
    more = (cases.own or found.run.faces).get("columns_left_out")
    notes = [
        *(wording.what_matters(found), *wording.on_factors(found)),
        "The test allows for the number of factors. What goes with errors may not cause them.",
        f"To bound the time, the last {more} columns were not examined." * bool(more),
    ]
    yield "factors", "", Table("Factors", columns, notes), None

    for row in rows:
        row["rival"] = row["rival"] and f"{row['rival']}: {tables.rate(row['rival_rate'])}"
    columns = [
        *_texts(rows, factor="Factor", level="Level"),
        *[number_column("People", "people", rows, count)] * (not cases.independent),
        number_column("Attempts", "attempts", rows, count),
        *from_zero(number_column(_label(found), cases.error, rows, tables.rate)),
        *_texts(rows, rival="Clearly better here"),
    ]
    pair = "Where a factor has over three levels, a pair counts at that of its harder photo."
    notes = [wording.counted_at(cases), pair * cases.paired, tables.INTERVALS]
    yield "factors", "levels", Table("Errors at each level", columns, notes), None


def _discard(found: Diagnosis) -> Shown:
    (table, advice), error = found.discarding, found.cases.error
    if table.empty:
        return
    curves = grouped(rows_of(table), lambda row: row["signal"])
    *signals, best = curves.items()
    series = [series_of(BEST[1:-1], best[1], "discarded", error, "path", None)]
    for style, (name, own) in enumerate(signals[:_MOST_CURVES]):
        series.append(series_of(name, own, "discarded", error, "line", style))
    what, left = found.units.capitalize(), f"{_label(found)} left"
    axes = Axis(f"{what} dropped", percent=True), Axis(left, percent=True)
    chart = Chart("Error against discard", *axes, series)
    rows = [own[0] | {str(r["discarded"]): r[error] for r in own} for own in curves.values()]
    columns = _texts(rows, signal="Signal", side="Poor when")
    for share in (0.0, 0.05, 0.1, 0.2, 0.3):
        columns.append(number_column(_percent(share), str(share), rows, tables.rate))
    notes = [*wording.on_discarding(found), wording.counted_at(found.cases)]
    yield "discard", "", Table(f"{left} after dropping a share", columns, notes), chart
    if advice and (rows := rows_of(found.dropped)):
        columns = _texts(rows, column="Column", group="Group")
        columns.append(number_column(what, "photos", rows, count))
        columns += from_zero(number_column("Dropped", "dropped", rows, _percent))
        yield "discard", "by group", Table(f"Whom {advice.cutoff} drops", columns), None


def _enrolment(found: Diagnosis) -> Shown:
    if not (rows := rows_of(found.enrolment)):
        return
    by_method, first = grouped(rows, lambda row: _METHODS[row["method"]]), rows[0]
    columns, series = [number_column("Photos enrolled", "photos", rows[::2], count)], []
    for style, (name, own) in enumerate(by_method.items()):
        series.append(series_of(name, own, "photos", "fnir", "line", style, bounded="fnir"))
        named = [{key.replace("fnir", row["method"]): v for key, v in row.items()} for row in own]
        columns.append(number_column(name, own[0]["method"], named, tables.rate))
    x = Axis("Photos enrolled of each person", ticks=[row["photos"] for row in rows[::2]])
    chart = Chart("Misses by photos enrolled", x, Axis("Misses (FNIR)", percent=True), series)
    note = (
        f"The same {first['attempts']:,} searches in a gallery of {first['people']:,} people. Each "
        f"figure has its own threshold, at which {_percent(first['fpir'])} of strangers are named."
    )
    notes = [wording.what_to_enrol(found), note]
    yield "enrolment", "", Table("Misses (FNIR) by photos enrolled", columns, notes), chart


def _errors(found: Diagnosis) -> Shown:
    table, room = found.errors, max(_MOST_ERRORS // len(diagnoses(found.run)), _LEAST_ERRORS)
    if not (rows := rows_of(table if len(table) <= room else table[: room // 5])):
        return
    columns = _texts(rows, kind="Kind")
    for start, (photo, person) in _SIDES.items():
        faces = [at if (at := row.get(f"{start}face", -1)) >= 0 else None for row in rows]
        names = _texts(rows, **{f"{start}name": photo})
        columns += [replace(one, kind="file", faces=faces) for one in names]
        columns += _texts(rows, **{f"{start}template": "Its template", f"{start}person": person})
    for name in ("split", "row", "distance", "score"):
        if name in table and table[name].notna().any():
            write = count if name in ("split", "row") else tables.precise
            columns.append(number_column(name.capitalize(), name, rows, write))
    kinds = "; ".join(f"{kind} {n:,}" for kind, n in table["kind"].value_counts().items() if n)
    part = f"To stay small, this has the worst {len(rows):,}; errors.csv has {len(table):,}."
    notes = [f"The worst come first. Of each kind: {kinds}.", wording.counted_at(found.cases)]
    notes += [wording.left_out(found), part * (len(rows) < len(table))]
    yield "errors", "", Table("Errors", columns, notes), None
