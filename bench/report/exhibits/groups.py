"""A cell's error rates and scores for each value of the data's group column."""

from collections.abc import Iterator

import pandas as pd

from bench.advice import groups as advice
from bench.advice.groups import group_name, rate_columns
from bench.report import tables
from bench.report.boards import Board
from bench.report.exhibits.exhibit import BY_ROWS, Exhibit
from bench.report.shapes import Axis, Chart, Row, series_of
from bench.report.tables import Table, count, number_column, precise, rate, rows_of, text_column
from bench.results.groups import group_rates, group_scores

_MOST_DRAWN, _MOST_CROSSED = 50, 10
_RATES = {
    "fmr": "False matches (FMR)",
    "fnmr": "Missed matches (FNMR)",
    "fpir": "False alarms (FPIR)",
    "fnir": "Missed people (FNIR)",
}
# A group has no threshold of its own, so of an equal error only its false rejects are known.
_NOT_FOR_A_GROUP = {"eer"}


def groups(board: Board, row: Row) -> Iterator[Exhibit]:
    pipeline = row["pipeline"]
    for column, rates in rates_of(board, row).groupby("column", sort=False):
        name = f"{column} " * (column != "group") + pipeline
        tested = [one for one in rows_of(rates) if one["impostors"] or one["genuine"]]
        largest = sorted(tested, key=lambda one: -one["genuine"])[:_MOST_DRAWN]
        part = f"the largest {_MOST_DRAWN} of {len(tested):,} groups" * (len(tested) > _MOST_DRAWN)
        chart = _chart(rates, [one for one in tested if one in largest], part) if tested else None
        for rate_name in rate_columns(rates)[::-1] if rates["other_group"].any() else ():
            matrix = _matrix(tested, rate_name)
            yield Exhibit(board.stem, "groups", f"{rate_name} matrix {name}", matrix, heeds=BY_ROWS)
        both = _rates_table(rates, tested), chart
        yield Exhibit(board.stem, "groups", f"Error rates {name}", *both, BY_ROWS, part=part)
    for column, scores in group_scores(board.run, row["cell"]) if board.view.answers else ():
        name, table = f"{column} " * (column != "group"), _scores_table(board, column, scores)
        yield Exhibit(board.stem, "groups", f"Scores {name}{pipeline}", table, heeds=BY_ROWS)


def _matrix(rows: list[Row], name: str) -> Table:
    """Each photo of a pair along one side."""
    sides = [(row["group"], row["other_group"]) for row in rows]
    squares = {pair: row for own, row in zip(sides, rows, strict=True) for pair in (own, own[::-1])}
    levels = [*dict.fromkeys(level for pair in sides for level in pair)]
    columns = [text_column(rows[0]["column"], "group", levels)]
    for other in levels[:_MOST_CROSSED]:
        found = [squares.get((level, other), {}) for level in levels]
        own = [{other + end: one.get(name + end) for end in ("", "_low", "_high")} for one in found]
        columns.append(number_column(other, other, own, rate))
    notes = [f"At the threshold {precise(rows[0]['threshold'])}."]
    if len(levels) > _MOST_CROSSED:
        notes.append(f"The table of error rates has all {len(levels)} columns.")
    return Table(f"{_RATES[name]} by both photos of a pair", columns, notes)


def rates_of(board: Board, row: Row) -> pd.DataFrame:
    table = group_rates(board.run)
    return table[table["cell"] == row["cell"]]


def _chart(rates: pd.DataFrame, rows: list[Row], part: str) -> Chart:
    series = []
    for style, name in enumerate(rate_columns(rates)):
        own = [row | {"y": at + 0.3 * style - 0.15} for at, row in enumerate(rows)]
        series.append(series_of(_RATES[name], own, name, "y", "points", style, bounded=name))
    title = f"Rate at the shared threshold {precise(rows[0]['threshold'])}, with its 95 % interval"
    x = Axis(title + (part and f": {part}"), percent=True)
    y = Axis("", labels=[*map(group_name, rows)])
    return Chart(f"Error rates by {rows[0]['column']}", x, y, series)


def _rates_table(rates: pd.DataFrame, rows: list[Row]) -> Table:
    names, tested = rate_columns(rates), rates["impostors"] + rates["genuine"] > 0
    columns = [text_column("Group", "group", [row["group"] for row in rows])]
    if any(others := [row["other_group"] for row in rows]):
        columns.append(text_column("Other group", "other_group", others))
    if any(row["people"] for row in rows):
        columns.append(number_column("People", "people", rows, count))
    columns += [
        number_column("Impostor attempts", "impostors", rows, count),
        number_column("Genuine attempts", "genuine", rows, count),
    ]
    for name in names:
        columns += tables.from_zero(number_column(_RATES[name], name, rows, rate))
    ways = [{name.upper(): row[f"{name}_against_rest"] for name in names} for row in rows]
    if any(texts := [", ".join(f"{way} {n}" for n, way in own.items() if way) for own in ways]):
        columns.append(text_column("Against the rest", "differs", texts))
    notes = [advice.shared_threshold(rates), *advice.group_sentences(rates)]
    notes += advice.untested([*map(group_name, rows_of(rates[~tested]))])
    return Table(f"Error rates by {rates['column'].iloc[0]}", columns, notes)


def _scores_table(board: Board, column: str, scores: pd.DataFrame) -> Table:
    rows = rows_of(scores[scores["queries"] > 0])
    measures = [name for name in board.leading_measures if name not in _NOT_FOR_A_GROUP]
    columns = [
        text_column("Group", "group", [row["group"] for row in rows]),
        number_column("People", "people", rows, count),
        number_column("Queries", "queries", rows, count),
        *(number_column(board.known[name].label, name, rows) for name in measures),
    ]
    notes = ["Each group's queries search the whole gallery."]
    if any(board.known[measure].threshold for measure in measures):
        notes.append("Thresholds are those that were set on all queries.")
    notes += advice.untested(scores["group"][scores["queries"] == 0].tolist())
    return Table(f"Scores by {column}", columns, notes)
