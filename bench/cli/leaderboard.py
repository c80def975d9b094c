"""A run's result on one screen, with the answer last. The report has the rest."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd
from rich.table import Table
from rich.text import Text

from bench.advice.groups import group_name, group_sentences, rate_columns
from bench.api.result import Result
from bench.cli.terminal import console, grid, number, print_cautions, say
from bench.diagnosis.wording import summary
from bench.report.views import description_of
from bench.results.benchmarks import data_name
from bench.results.conditions import Condition, conditions
from bench.results.groups import group_rates
from bench.results.published import published_summary
from bench.results.rows import Row
from bench.results.run import Run
from bench.results.scores import banded
from bench.results.table import results_table
from bench.tasks.tally import FALSE_ACCEPT_RATES, MEASURES, errors_column

_SCREEN_LINES, _CAUTION_LINES = 24, 4
# A table gives up rows, down to the last of these, until the screen holds everything.
_ROWS = range(8, 2, -1)
_REASONS = 2
# So many conditions are each shown as a table if they fit whole; so many lists share one.
_TABLES, _LISTS = 2, 5
# In characters: the headings down the side of the true accept rates, and each column of them.
_SIDE_WIDTH, _RATE_WIDTH = 38, 21
_Lines = list[Table | Text | str]
_Conditions = list[tuple[Run, Condition]]


def print_result(result: Result) -> None:
    cautions = result.cautions if result.rows or result.failed else []
    remarks, ending = _remarks(result), _ending(result)
    used = 0
    for data in (run.manifest.data for run in result.runs):
        if not data.faces:  # score files have no headline and progress bar for these to stand by
            say(*data.guesses, style="dim")
        used += len(data.guesses) + 2 * bool(data.faces)
    used += min(len(cautions), _CAUTION_LINES) + _height(remarks + ending)
    scores: _Lines = []
    for scores in _layouts(result):
        if used + _height(scores) <= _SCREEN_LINES:
            break
    say(*scores, *remarks)
    print_cautions(cautions, "the report")
    say(*ending)


def _height(lines: _Lines) -> int:
    """A sentence counts as one line, since the terminal wraps it."""
    return sum(t.row_count + 2 + bool(t.caption) if isinstance(t, Table) else 1 for t in lines)


def _remarks(result: Result) -> _Lines:
    lines: _Lines = [*filter(None, map(published_summary, result.runs))]
    if result.rows and result.skipped:
        reasons = Counter(cell.reason for cell in result.skipped).most_common()
        shown = "; ".join(f"{count} skipped: {reason}" for reason, count in reasons[:_REASONS])
        more = sum(count for _, count in reasons[_REASONS:])
        lines.append(Text(shown + f"; and {more} more" * bool(more), "dim"))
    return lines


def _ending(result: Result) -> _Lines:
    lines: _Lines = [
        f"{p.name} was not as a run wrote it, and is kept as {p}" for p in result.moved
    ]
    lines += summary(result.runs, result.answer.pick, written=bool(result.folder))
    if result.folder:
        lines.append(f"Report: {result.folder / 'report.html'}")
    if result.rows:
        headline, reasons = result.answer.headline, " ".join(result.answer.reasons)
        lines += "", Text.assemble((headline, "bold"), " ", reasons)
    return lines


def _layouts(result: Result) -> Iterator[_Lines]:
    """Ways to show the scores, from the fullest to the shortest."""
    every = [(run, one) for run in result.runs for one in conditions(run)]
    name_data = len(result.runs) > 1
    if len(every) == 1:
        yield from (_in_full(*every[0], name_data, most, most) for most in _ROWS)
        yield _in_full(*every[0], name_data, _ROWS[-1], 0)
    elif every:
        if len(every) <= _TABLES and len(result.rows) <= _ROWS[0]:
            yield [line for one in every for line in _in_full(*one, name_data, _ROWS[0], _ROWS[0])]
        yield from (_in_short(every, name_data, most) for most in _ROWS)


def _in_full(run: Run, condition: Condition, name_data: bool, rows: int, groups: int) -> _Lines:
    """With at most so many ``rows`` of pipelines, and of ``groups``."""
    chosen, task = condition.chosen, run.task(condition.chosen.cell)
    title = task.name.replace("_", " ").capitalize()
    if task.name == "pairs" and chosen.benchmark != data_name(run.manifest):
        title = chosen.benchmark
    title += f" on {chosen.dataset}" * name_data
    description = description_of(task, run.manifest.protocol(chosen.protocol))
    lines: _Lines = [f"{title}. {description}", _board(run, condition.rows, rows)]
    leaders = {row.pipeline: (run, row) for row in (chosen, *condition.rows)}
    lines += _accept_rates("TAR", leaders)
    rates = group_rates(run)
    for _, own in rates[rates.cell == chosen.cell].groupby("column", sort=False):
        lines += [_groups(own, groups)] * bool(groups)
        lines.append(" ".join(group_sentences(own)))
    return lines


def _in_short(every: _Conditions, name_data: bool, most: int) -> _Lines:
    lists = {one.chosen.benchmark: (run, one.chosen) for run, one in every if one.chosen.benchmark}
    rates = _accept_rates("Choice", lists)
    if len(lists) == len(every) <= _LISTS:
        return [_benchmarks([one for _, one in every], most), *rates]
    return [_choices(every, name_data, most), *rates]


def _table(texts: list[str], numbers: list[str], hidden: int, *notes: str) -> Table:
    caption = "; ".join([*[f"and {hidden:,} more in the report"] * (hidden > 0), *notes])
    return grid(*texts, *map(number, numbers), caption=caption)


def _mark(row: Row) -> str:
    return "→" if row.recommended else "≈" * row.ties_best


def _legend(rows: list[Row]) -> list[str]:
    marks = {
        "→ recommended": any(row.recommended for row in rows),
        "≈ cannot be told from the best": True,
        "* selected on validation": any(row.selected for row in rows),
    }
    return [mark for mark, used in marks.items() if used and len(rows) > 1]


def _board(run: Run, rows: list[Row], most: int) -> Table:
    best, task, scores = rows[0], run.task(rows[0].cell), results_table(run)
    usual = filter(None, dict.fromkeys((best.measure.plain, *task.leading)))
    had = scores.iloc[[row.cell for row in rows]].dropna(axis=1, how="all")
    # The true accept rates have a table of their own.
    others = [n for n in usual if n in had and n not in (best.ranked_by, *FALSE_ACCEPT_RATES)]
    kept = sorted(rows, key=lambda row: not (row.best or row.selected or row.recommended))[:most]
    headings = [best.measure.label, "95% interval", *(task.measure(n).label for n in others)]
    board = _table(["", "Representation", "Metric"], headings, len(rows) - most, *_legend(rows))
    for row in sorted(kept, key=rows.index):
        board.add_row(
            _mark(row) * (len(rows) > 1) + "*" * row.selected,
            row.representation,
            row.metric + " (uses the gallery)" * row.uses_gallery,
            _score(row.score),
            f"{_score(row.low)}–{_score(row.high)}",
            *(_score(scores[name][row.cell]) for name in others),
            style="bold" if row.recommended else None,
        )
    return board


def _benchmarks(lists: list[Condition], most: int) -> Table:
    """Pipelines as rows and lists of pairs as columns, as a paper has them."""
    rows = sorted((row for one in lists for row in one.rows), key=lambda row: not row.recommended)
    names = [*dict.fromkeys(row.pipeline for row in rows)]
    table = _table(["Pipeline"], [], len(names) - most, *_legend(rows))
    for row in (one.chosen for one in lists):
        table.add_column(f"{row.benchmark} {row.measure.label}", justify="right")
    for name in names[:most]:
        own = (one.by_pipeline.get(name) for one in lists)
        table.add_row(name, *(f"{_mark(row)} {_score(row.score)}" if row else "" for row in own))
    return table


def _choices(every: _Conditions, name_data: bool, most: int) -> Table:
    table = _table(["Condition", "Choice", "Measure"], ["Score"], len(every) - most)
    for row in (one.chosen for _, one in every[:most]):
        condition = row.where if name_data else row.benchmark or row.protocol
        choice = row.pipeline if row.recommended else "no winner"
        table.add_row(condition, choice, row.measure.label, _score(row.score))
    return table


def _accept_rates(title: str, columns: dict[str, tuple[Run, Row]]) -> list[Table]:
    """Their table, if the pairs support any, with as many columns as the screen has room for."""
    room = (console().width - _SIDE_WIDTH) // _RATE_WIDTH
    names = [*columns][: max(room, 1)]
    rows = [results_table(run).iloc[row.cell] for run, row in map(columns.__getitem__, names)]
    table = _table(
        [f"{title} (95% interval)", "False accepts", *names], [], len(columns) - len(names)
    )
    for name in FALSE_ACCEPT_RATES:
        counts = [f"{row[errors_column(name)]:,.0f}" for row in rows if pd.notna(row.get(name))]
        if counts:
            errors = " / ".join(counts) if len({*counts}) > 1 else counts[0]
            cells = (_with_interval(row, name, 3) for row in rows)
            table.add_row(MEASURES[name].label, errors, *cells)
    return [table] * bool(table.row_count)


def _groups(rows: pd.DataFrame, most: int) -> Table:
    rates, at = rate_columns(rows), rows.column.iloc[0]
    at = f"{'Group' if at == 'group' else at}, at the threshold {rows.threshold.iloc[0]:.4g}"
    table = _table([at], [f"{rate.upper()} (95% interval)" for rate in rates], len(rows) - most)
    # If not all fit, those shown to be worse come first.
    worse = rows[[f"{rate}_worse" for rate in rates]].eq(True).any(axis=1)
    shown = worse.sort_values(ascending=False, kind="stable").index[:most]
    for row in rows[rows.index.isin(shown)].to_dict("records"):
        name = group_name(row) + f" ({row['note']})" * bool(row["note"])
        table.add_row(name, *(_with_interval(row, rate, 4) for rate in rates))
    return table


def _with_interval(row: Any, name: str, digits: int) -> str:
    if pd.isna(row.get(name)):
        return "n/a"
    return "{} ({}–{})".format(*(f"{row[column]:.{digits}f}" for column in banded(name)))


def _score(value: float) -> str:
    return "n/a" if pd.isna(value) else f"{value:.3f}"
