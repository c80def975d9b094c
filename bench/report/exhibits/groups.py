"""A cell's error rates and scores for each value of the data's group column."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
import pandas as pd

from bench.advice.groups import group_sentences, rate_columns
from bench.report.boards import Board
from bench.report.exhibits.exhibit import BY_ROWS, Exhibit
from bench.report.shapes import Axis, Chart, Row, series_of
from bench.report.tables import (
    Table,
    count,
    from_zero,
    number_column,
    precise,
    rate,
    rows_of,
    text_column,
)
from bench.results.groups import group_rates
from bench.results.scores import per_group
from bench.statistics.estimates import ALPHA

_MOST_DRAWN = 50
_MOST_NAMED = 10
_RATES = {
    "fmr": "False matches (FMR)",
    "fnmr": "Missed matches (FNMR)",
    "fpir": "False alarms (FPIR)",
    "fnir": "Missed people (FNIR)",
}
# A group has no threshold of its own, so of an equal error only its false rejects are known.
_NOT_FOR_A_GROUP = {"eer"}


def groups(board: Board, row: Row) -> Iterator[Exhibit]:
    name = row["pipeline"]
    if len(rates := rates_of(board, row)):
        tested = [one for one in rows_of(rates) if one["impostors"] or one["genuine"]]
        largest = sorted(tested, key=lambda one: -one["genuine"])[:_MOST_DRAWN]
        part = f"the largest {_MOST_DRAWN} of {len(tested):,} groups" * (len(tested) > _MOST_DRAWN)
        chart = _chart(rates, [one for one in tested if one in largest], part) if tested else None
        both = _rates_table(rates, tested), chart
        yield Exhibit(board.stem, "groups", f"Error rates {name}", *both, BY_ROWS, part=part)
    if "group" in board.run.faces and board.view.answers:
        table = _scores_table(board, row["cell"])
        yield Exhibit(board.stem, "groups", f"Scores {name}", table, heeds=BY_ROWS)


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
    return Chart("Error rates by group", x, Axis("", labels=[row["group"] for row in rows]), series)


def _rates_table(rates: pd.DataFrame, rows: list[Row]) -> Table:
    names, tested = rate_columns(rates), rates["impostors"] + rates["genuine"] > 0
    columns = [text_column("Group", "group", [row["group"] for row in rows])]
    if any(row["people"] for row in rows):
        columns.append(number_column("People", "people", rows, count))
    columns += [
        number_column("Impostor attempts", "impostors", rows, count),
        number_column("Genuine attempts", "genuine", rows, count),
        *(c for name in names for c in from_zero(number_column(_RATES[name], name, rows, rate))),
    ]
    ps = rates.loc[tested, [f"{name}_p_value" for name in names]].astype(float)
    apart = [[name.upper() for name in compress(names, own)] for own in (ps < ALPHA).to_numpy()]
    if any(apart):
        texts = [f"differs in {' and '.join(own)}" * bool(own) for own in apart]
        columns.append(text_column("Against the rest", "differs", texts))
    notes = [
        f"All groups share the threshold {precise(rates['threshold'].iloc[0])}.",
        *group_sentences(rates),
        *_untested(rates["group"][~tested].tolist()),
    ]
    return Table("Error rates by group", columns, notes)


def _scores_table(board: Board, cell: int) -> Table:
    rows = [row for row in rows_of(per_group(board.run, cell)) if row["queries"]]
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
    absent = np.setdiff1d(board.run.faces["group"].astype(str), [row["group"] for row in rows])
    notes += _untested(absent.tolist())
    return Table("Scores by group", columns, notes)


def _untested(absent: list[str]) -> list[str]:
    more = f" and {len(absent) - _MOST_NAMED:,} more" * (len(absent) > _MOST_NAMED)
    named = ", ".join(group or "(blank)" for group in absent[:_MOST_NAMED]) + more
    return [f"Not scored, having no test faces to match: {named}."] * bool(absent)
