"""A run's result on one screen, with the answer last. The report has the rest."""

from collections import Counter
from typing import Any

import pandas as pd
from rich.table import Table
from rich.text import Text

from bench.advice.groups import group_name, group_sentences, rate_columns
from bench.api.result import Result
from bench.cli.terminal import grid, number, print_cautions, say
from bench.diagnosis.wording import summary
from bench.report.views import description_of
from bench.results.conditions import conditions
from bench.results.groups import group_rates
from bench.results.published import published_summary
from bench.results.rows import Row
from bench.results.run import Run
from bench.results.table import results_table
from bench.tasks.tally import FALSE_ACCEPT_RATES, MEASURES, errors_column, resting_on
from bench.tasks.task import Task

_ROWS, _REASONS = 8, 2
# As many comparisons as this are each shown as a table, if their rows fit; more get a row each.
_TABLES = 2
_ACCEPT_RATE_ROWS = 4


def print_result(result: Result) -> None:
    every = [(run, one.rows) for run in result.runs for one in conditions(run)]
    if len(every) == 1 or (len(every) <= _TABLES and len(result.rows) <= _ROWS):
        for run, rows in every:
            _print_board(run, rows, name_data=len(result.runs) > 1)
    elif every:
        say(_conditions(every, name_data=len(result.runs) > 1))
        for run, rows in [one for one in every if one[1][0].benchmark][:_ACCEPT_RATE_ROWS]:
            pick = next((row for row in rows if row.recommended), rows[0])
            say(
                *_accept_rates(
                    results_table(run).iloc[[pick.cell]], [pick.pipeline], pick.benchmark
                )
            )
    say(*filter(None, map(published_summary, result.runs)))
    if result.rows and result.skipped:
        reasons = Counter(cell.reason for cell in result.skipped).most_common()
        shown = "; ".join(f"{count} skipped: {reason}" for reason, count in reasons[:_REASONS])
        more = sum(count for _, count in reasons[_REASONS:])
        say(shown + f"; and {more} more" * bool(more), style="dim")
    print_cautions(result.cautions if result.rows or result.failed else [], "the report")
    for path in result.moved:
        say(f"{path.name} was not as a run wrote it, and is kept as {path}")
    say(*summary(result.runs, result.answer.pick, written=bool(result.folder)))
    if result.folder:
        say(f"Report: {result.folder / 'report.html'}")
    if result.rows:
        headline, reasons_why = result.answer.headline, " ".join(result.answer.reasons)
        say(Text.assemble("\n", (headline, "bold"), " ", reasons_why))


def _print_board(run: Run, standing: list[Row], name_data: bool) -> None:
    rows, task = results_table(run).iloc[[row.cell for row in standing]], run.task(standing[0].cell)
    [protocol] = (p for p in run.manifest.protocols if p.spec == rows.protocol.iloc[0])
    title = protocol.name or task.name.replace("_", " ").capitalize()
    title += f" on {run.manifest.data.name}" * name_data
    if not run.manifest.data.faces:  # score files have no progress bar
        say(*run.manifest.data.guesses, style="dim")
    say(f"{title}. {description_of(task, protocol)}", _board(rows, task))
    first = standing[:_ACCEPT_RATE_ROWS]
    say(*_accept_rates(rows[: len(first)], [row.pipeline for row in first]))
    groups = group_rates(run)
    shown = next((row for row in standing if row.recommended), standing[0])
    for _, own in groups[groups.cell == shown.cell].groupby("column", sort=False):
        say(_groups(own), " ".join(group_sentences(own)))


def _table(texts: list[str], numbers: list[str], hidden: int, *notes: str) -> Table:
    caption = "; ".join([*[f"and {hidden:,} more in the report"] * (hidden > 0), *notes])
    return grid(*texts, *map(number, numbers), caption=caption)


def _board(rows: pd.DataFrame, task: Task[Any]) -> Table:
    main, measures = rows.ranked_by.iloc[0], task.measures()
    usual = filter(None, dict.fromkeys((task.measure(main).plain, *task.leading)))
    others = [name for name in usual if name != main and rows[name].notna().any()]
    others = [name for name in others if name not in FALSE_ACCEPT_RATES]  # these have a table
    shown = rows[rows.selected | rows.recommended | rows.index.isin(rows.index[:_ROWS])]
    marks = {
        "→ recommended": rows.recommended.any(),
        "≈ cannot be told from the best": True,
        "* selected on validation": rows.selected.any(),
    }
    board = _table(
        ["", "Representation", "Metric"],
        [task.measure(main).label, "95% interval", *(measures[name].label for name in others)],
        len(rows) - len(shown),
        *(mark for mark, used in marks.items() if used and len(rows) > 1),
    )
    for _, row in shown.iterrows():
        standing = "→" if row.recommended else "≈" * bool(row.ties_best)
        board.add_row(
            standing * (len(rows) > 1) + "*" * bool(row.selected),
            row.representation,
            row.metric + " (uses the gallery)" * bool(row.uses_gallery),
            _score(row[main]),
            f"{_score(row[f'{main}_low'])}–{_score(row[f'{main}_high'])}",
            *(_score(row[measure]) for measure in others),
            style="bold" if row.recommended else None,
        )
    return board


def _accept_rates(rows: pd.DataFrame, names: list[str], heading: str = "TAR") -> list[Table]:
    """Their table, if the pairs support any. Five rates fit a screen only down its side."""
    rates = [name for name in FALSE_ACCEPT_RATES if name in rows and rows[name].notna().any()]
    table = grid(f"{heading} (95% interval)", "Rests on", *names)
    for name in rates:
        ends = rows[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        cells = ("n/a" if pd.isna(v[0]) else "{:.3f} ({:.3f}–{:.3f})".format(*v) for v in ends)
        table.add_row(MEASURES[name].label, resting_on(rows[errors_column(name)]), *cells)
    return [table] * bool(rates)


def _conditions(every: list[tuple[Run, list[Row]]], name_data: bool) -> Table:
    table = _table(["Condition", "Choice", "Measure"], ["Score"], len(every) - _ROWS)
    for _, rows in every[:_ROWS]:
        pick = next((row for row in rows if row.recommended), None)
        row = pick or rows[0]
        condition = row.where if name_data else row.benchmark or row.protocol
        choice = pick.pipeline if pick else "no winner"
        table.add_row(condition, choice, row.measure.label, _score(row.score))
    return table


def _groups(rows: pd.DataFrame) -> Table:
    rates, at = rate_columns(rows), rows.column.iloc[0]
    at = f"{'Group' if at == 'group' else at}, at the threshold {rows.threshold.iloc[0]:.4g}"
    headings = [f"{rate.upper()} (95% interval)" for rate in rates]
    table = _table([at], headings, len(rows) - _ROWS)
    # If not all fit, those shown to be worse come first.
    worse = rows[[f"{rate}_worse" for rate in rates]].eq(True).any(axis=1)
    shown = worse.sort_values(ascending=False, kind="stable").index[:_ROWS]
    for row in rows[rows.index.isin(shown)].to_dict("records"):
        ends = ([row[rate + end] for end in ("", "_low", "_high")] for rate in rates)
        cells = ("n/a" if pd.isna(v[0]) else "{:.4f} ({:.4f}–{:.4f})".format(*v) for v in ends)
        table.add_row(group_name(row) + f" ({row['note']})" * bool(row["note"]), *cells)
    return table


def _score(value: float) -> str:
    return "n/a" if pd.isna(value) else f"{value:.3f}"
