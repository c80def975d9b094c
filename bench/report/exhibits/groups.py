"""A cell's error rates and scores for each value of the data's group column."""

import numpy as np
import pandas as pd

from bench.advice.groups import group_sentences, rate_columns
from bench.report.boards import Board
from bench.report.shapes import Axis, Chart, Series
from bench.report.tables import (
    Row,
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


def group_tables(board: Board, cell: int) -> list[Table]:
    rates = _rates_of(board, cell)
    tables = [_rates_table(rates)] if len(rates) else []
    if "group" in board.run.faces and board.view.answers:
        tables.append(_scores_table(board, cell))
    return tables


def group_chart(board: Board, cell: int) -> tuple[Chart | None, str]:
    """The chart, and what it is limited to if the groups are too many to read."""
    tested = _tested(rates := _rates_of(board, cell))
    largest = {row["group"] for row in sorted(tested, key=lambda r: -r["genuine"])[:_MOST_DRAWN]}
    rows = [row for row in tested if row["group"] in largest]
    if not rows:
        return None, ""
    part = f"the largest {len(rows)} of {len(tested):,} groups" * (len(rows) < len(tested))
    series = []
    for style, name in enumerate(rate_columns(rates)):
        x, low, high = ([row[name + end] for row in rows] for end in ("", "_low", "_high"))
        y = [at + 0.3 * style - 0.15 for at in range(len(rows))]
        series.append(Series(_RATES[name], x, y, "points", style, low, high))
    x_title = (
        f"Rate at the shared threshold {precise(rows[0]['threshold'])}, with its 95 % interval"
    )
    x_axis = Axis(x_title + (part and f": {part}"), percent=True)
    groups = Axis("", labels=[row["group"] for row in rows])
    return Chart("Error rates by group", x_axis, groups, series), part


def group_finding(board: Board, cell: int) -> list[str]:
    """A caution for the first screen, if the cell does worse for some groups."""
    return group_sentences(_rates_of(board, cell), differing=True)


def _rates_of(board: Board, cell: int) -> pd.DataFrame:
    table = group_rates(board.run)
    return table[table["cell"] == cell]


def _tested(rates: pd.DataFrame) -> list[Row]:
    return [row for row in rows_of(rates) if row["impostors"] or row["genuine"]]


def _rates_table(rates: pd.DataFrame) -> Table:
    rows, names = _tested(rates), rate_columns(rates)
    columns = [text_column("Group", "group", [row["group"] for row in rows])]
    if any(row["people"] for row in rows):
        columns.append(number_column("People", "people", rows, count))
    columns += [
        number_column("Impostor attempts", "impostors", rows, count),
        number_column("Genuine attempts", "genuine", rows, count),
        *(c for name in names for c in from_zero(number_column(_RATES[name], name, rows, rate))),
    ]
    apart = [
        " and ".join(
            n.upper() for n in names if (p := row[f"{n}_p_value"]) is not None and p < ALPHA
        )
        for row in rows
    ]
    if any(apart):
        texts = [own and f"differs in {own}" for own in apart]
        columns.append(text_column("Against the rest", "differs", texts))
    notes = [
        f"All groups share the threshold {precise(rates['threshold'].iloc[0])}.",
        *group_sentences(rates),
        *_untested(rates["group"][rates["impostors"] + rates["genuine"] == 0].tolist()),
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
