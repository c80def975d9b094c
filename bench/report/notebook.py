"""A run's leaderboard as a notebook shows it: the verdict first."""

import weakref
from collections.abc import Sequence

import pandas as pd

from bench.advice.answer import answer
from bench.report.boards import boards_of
from bench.report.exhibits.scores import leaderboard_table
from bench.report.markup import template
from bench.report.verdict import verdict_of
from bench.results.run import Run

_ROWS = 10


def with_verdict(table: pd.DataFrame, runs: Sequence[Run]) -> pd.DataFrame:
    """The same frame, which shows the verdict until it is changed.

    It stays a plain DataFrame, and its copies and slices display as any other.
    """
    # A weak reference, so that dropping the frame frees the runs at once.
    frame, as_returned = weakref.ref(table), table.copy()

    def display() -> str | None:
        now = frame()
        if now is None or now.equals(as_returned):
            return _html(runs, as_returned.shape)
        return pd.DataFrame._repr_html_(now)  # type: ignore[operator]

    object.__setattr__(table, "_repr_html_", display)
    return table


def _html(runs: Sequence[Run], shape: tuple[int, int]) -> str:
    boards = boards_of(runs)
    shown = [
        (one, verdict_of(one), leaderboard_table(one, one.leading_measures, one.rows[:_ROWS]))
        for one in boards
    ]
    overall = answer(runs) if len(boards) > 1 else None
    return template("notebook.html").render(shown=shown, overall=overall, shape=shape)
