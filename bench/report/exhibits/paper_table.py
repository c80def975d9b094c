"""The table of a paper: models as rows, benchmarks as columns, in per cent."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import log10
from pathlib import PureWindowsPath
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from bench.arrays import Array
from bench.errors import InputError
from bench.report.boards import Board
from bench.report.exhibits.exhibit import BY_BENCHMARK, BY_ROWS, Choices, Exhibit
from bench.report.names import file_stem, run_names
from bench.report.shapes import Row
from bench.report.tables import MISSING, Column, Table, grouped, labelled_pipeline, text_column
from bench.results.benchmarks import data_name, list_file
from bench.results.conditions import condition_of
from bench.results.failures import Failures, failures_of
from bench.results.scores import cell_scores
from bench.statistics.estimates import Estimate
from bench.statistics.paired import Rivals, best_set
from bench.tasks.tally import FALSE_ACCEPT_RATES, FEW_FALSE_ACCEPTS, errors_column, resting_on

BEST, TIED = "★", "†"
# As many as fit a page.
_MOST_ROWS = 40
# With less than this share of another's pairs, a list of the same name is another list.
_WHOLE = 0.95
_MARKS = (
    f"Bold is the best of a column, and {TIED} marks those that cannot be told from it (paired "
    "tests at 95 % confidence, allowing for their number)."
)


@dataclass(frozen=True, kw_only=True)
class PaperTable(Table):
    """Its ``title`` and ``notes`` are the caption, and its marks are ``BEST`` and ``TIED``."""

    # For each column of scores, its benchmark, and its measure unless all have the same.
    headings: list[tuple[str, str]]


class _Entry(NamedTuple):
    board: Board
    row: Row


def paper_table(boards: list[Board], choices: Choices) -> Iterator[Exhibit]:
    if not (benchmarks := _benchmarks([board for board in boards if board.scored])):
        return
    models, notes = _models(benchmarks)
    shown = _chosen(models, choices)
    part = f"the best {len(shown)} of {len(models):,} pipelines"
    part *= len(shown) < len(models) and not (choices.cells or choices.top)
    asked, labels, headings = _measures(benchmarks, choices), {}, []
    benchmarks = {b: own for b, own in benchmarks.items() if any(b in models[m] for m in shown)}
    if not benchmarks:
        return
    columns = [text_column("Model", "model", shown)]
    for benchmark in benchmarks:
        entries = [models[model].get(benchmark) for model in shown]
        for name in asked[benchmark]:
            labels[name] = next(b.known[name].label for b in boards if name in b.known)
            columns.append(_column(benchmark, name, entries, notes))
            headings.append((benchmark, _short(name, labels[name])))
    notes += _on_rare_errors(benchmarks, asked)
    title = f"{next(iter(labels.values())) if len(labels) == 1 else 'Scores'} (%)"
    if len(labels) == 1:
        headings = [(benchmark, "") for benchmark, _ in headings]
    elif labels.keys() & FALSE_ACCEPT_RATES:
        notes.insert(0, "TAR@r is the true accept rate at a false accept rate of r.")
    notes[:0] = [_MARKS] * any(BEST in (column.marks or ()) for column in columns)
    notes += [f"A dash ({MISSING}) is not measured."] * any(MISSING in c.texts for c in columns[1:])
    notes += [f"These are {part}."] * bool(part)
    table = PaperTable(title, columns, [*dict.fromkeys(notes)], headings=headings)
    stem, heeds = file_stem(" ".join(benchmarks)) or "runs", ("measure", BY_BENCHMARK, *BY_ROWS)
    yield Exhibit(stem, "paper-table", " ".join(labels), table, None, heeds, part=part)


def _benchmarks(boards: list[Board]) -> dict[str, list[Board]]:
    """By heading. Runs that made the same test under the same name share a column."""

    def test(board: Board) -> tuple[Any, ...]:
        row, file = board.scored[0], list_file(board.protocol)
        if not row["benchmark"]:
            return board.benchmark, board.protocol, board.task.name, row["queries"]
        # A list that is only called after its data is the same list for another model's file.
        unnamed = file and board.benchmark == data_name(board.run.manifest)
        return file if unnamed else board.benchmark, board.task.name

    def heading(own: list[Board]) -> str:
        alike = len({board.benchmark for board in own}) == 1
        return own[0].benchmark if alike else PureWindowsPath(list_file(own[0].protocol)).stem

    tests = [own for named in grouped(boards, test).values() for own in _by_size(named)]
    uses = Counter(map(heading, tests))
    return {heading(own) if uses[heading(own)] == 1 else own[0].label: own for own in tests}


def _pairs(board: Board) -> int:
    return int(np.sum(getattr(board.run.outcomes(board.scored[0]["cell"])[0], "pair_totals", 0)))


def _by_size(boards: list[Board]) -> Iterable[list[Board]]:
    """A run that lacked a few faces of a list is still on that list."""
    sizes = [*map(_pairs, boards)]
    return grouped(boards, lambda b: max(n for n in sizes if _pairs(b) >= _WHOLE * n)).values()


def _models(benchmarks: dict[str, list[Board]]) -> tuple[dict[str, dict[str, _Entry]], list[str]]:
    """By model and benchmark, in the order in which they were run; and what the names leave out."""
    every = [
        (benchmark, _Entry(board, row))
        for benchmark, own in benchmarks.items()
        for board in own
        for row in sorted(board.scored, key=lambda row: row["cell"])
    ]
    metrics = {entry.row["metric"] for _, entry in every if entry.row["feature_size"]}
    runs = [*dict.fromkeys(entry.board.run for _, entry in every)]
    sources = dict(zip(runs, run_names(runs), strict=True))

    def name_of(row: Row) -> str:
        name = row["representation" if len(metrics) == 1 else "pipeline"]
        return labelled_pipeline(row | {"pipeline": name})

    # Where one name has two results on a benchmark, their runs tell them apart.
    results = {(b, name_of(row), row[board.task.main]) for b, (board, row) in every}
    uses = Counter(result[:2] for result in results)
    clashing = {name for (_, name), count in uses.items() if count > 1}
    models: dict[str, dict[str, _Entry]] = {}
    for benchmark, entry in every:
        name, source = name_of(entry.row), sources[entry.board.run]
        if name in clashing:
            name = source if name == "raw" else f"{name} ({source})"
        models.setdefault(name, {}).setdefault(benchmark, entry)
    return models, [f"The metric is {metric}." for metric in metrics if len(metrics) == 1]


def _chosen(models: dict[str, dict[str, _Entry]], choices: Choices) -> list[str]:
    """The best are those with the least mean share of a benchmark's models ahead of them."""
    ahead: dict[str, list[float]] = {name: [] for name in models}
    for benchmark in {benchmark for own in models.values() for benchmark in own}:
        merits = {n: _merit(*own[benchmark]) for n, own in models.items() if benchmark in own}
        ascending = np.sort([*merits.values()])
        for name, merit in merits.items():
            ahead[name].append(1 - np.searchsorted(ascending, merit, "right") / len(merits))
    cells = {name: {entry.row["cell"] for entry in own.values()} for name, own in models.items()}
    named = [name for name in models if not choices.cells or cells[name] & {*choices.cells}]
    best = sorted(named, key=lambda name: fmean(ahead[name]))
    return sorted(best[: choices.top or (None if choices.cells else _MOST_ROWS)], key=named.index)


def _merit(board: Board, row: Row) -> float:
    return float(board.known[board.main].merit(row[board.main]))


def _measures(benchmarks: dict[str, list[Board]], choices: Choices) -> dict[str, list[str]]:
    """By benchmark: those asked of it, or those asked of all that it has, or its main one."""
    known = {benchmark.casefold(): benchmark for benchmark in benchmarks}
    found = {}
    for benchmark, own in benchmarks.items():
        had = [name for name in choices.measures if any(name in b.measures for b in own)]
        main = own[0].known[own[0].main].plain or own[0].main
        found[benchmark] = had or [*choices.measures[:1]] or [main]
    for typed, names in choices.by_benchmark.items():
        if (benchmark := known.get(typed, "")) not in benchmarks:
            raise InputError(
                f"--measure: no benchmark is called '{typed}': {', '.join(found)} are."
            )
        offered = [*dict.fromkeys(name for b in benchmarks[benchmark] for name in b.measures)]
        if lacking := [name for name in names if name not in offered]:
            raise InputError(f"{benchmark} has no {lacking[0]}: it has {', '.join(offered)}.")
        found[benchmark] = [*names]
    return found


def _short(name: str, label: str) -> str:
    return f"TAR@1e{log10(FALSE_ACCEPT_RATES[name]):.0f}" if name in FALSE_ACCEPT_RATES else label


def _column(benchmark: str, name: str, entries: list[_Entry | None], notes: list[str]) -> Column:
    rows = [entry.row if entry else {} for entry in entries]
    rivals = {at: e for at, e in enumerate(entries) if e and e.row.get(name) is not None}
    found = _marks([*rivals.values()], name, benchmark, notes) if len(rivals) > 1 else []
    marks = [dict(zip(rivals, found, strict=False)).get(at, "") for at in range(len(rows))]
    fields: dict[str, list[Any]] = {
        end: [None if row.get(name) is None else round(100 * row[name + end], 10) for row in rows]
        for end in ("", "_low", "_high")
    }
    texts = [MISSING if value is None else f"{value:.2f}" for value in fields[""]]
    fields |= {"_best": [mark == BEST for mark in marks], "_ties_best": [*map(bool, marks)]}
    named = {f"{benchmark} {name}{end}": values for end, values in fields.items()}
    return Column(f"{benchmark} {name}", named, texts, marks=marks)


def _marks(entries: list[_Entry], name: str, benchmark: str, notes: list[str]) -> list[str]:
    """As in the verdict, failures are errors if they differ: giving up must not win."""
    measure, estimates = entries[0].board.known[name], [_estimate(*e, name) for e in entries]
    failures = [failures_of(board.run, row["cell"]) for board, row in entries]
    sizes = np.array([_pairs(board) for board, _ in entries]).clip(1)
    skipped = zip(failures, 1 - sizes / sizes.max(), strict=True)
    failures = [one if one.share >= share else Failures(share) for one, share in skipped]
    if np.ptp(shares := [one.share for one in failures]) and not measure.plain:
        estimates = [f.counted_in(e, measure) for f, e in zip(failures, estimates, strict=True)]
        notes.append(
            f"On {benchmark}, models failed on up to {100 * max(shares):.2g} % of the attempts; "
            f"the numbers leave these out, while bold and {TIED} count them as errors."
        )
    if len({board.run for board, _ in entries}) > 1:
        estimates = _by_label(estimates, [board.run.faces["people"] for board, _ in entries])
    rivals = Rivals.of(estimates, estimates[0].names[0], 1 if measure.higher_is_better else -1)
    # Equal as printed, they are equally bold.
    printed = [f"{100 * row[name]:.2f}" for _, row in entries]
    best, holds = printed[rivals.values.argmax()], best_set(rivals).holds
    marks = (BEST if number == best else TIED for number in printed)
    return [mark * bool(held) for mark, held in zip(marks, holds, strict=True)]


def _by_label(estimates: list[Estimate], labels: list[Array]) -> list[Estimate]:
    """Each run numbers its people in its own way, and after them those who have no face."""
    numbers: dict[object, int] = {}

    def renumbered(one: Estimate, people: Array) -> Estimate:
        named = (people[unit] if unit < len(people) else unit for unit in one.units.tolist())
        return replace(one, units=np.array([numbers.setdefault(n, len(numbers)) for n in named]))

    each = zip(estimates, labels, strict=True)
    return [one if one.resampled == "faces" else renumbered(one, people) for one, people in each]


def _estimate(board: Board, row: Row, name: str) -> Estimate:
    if board.known[name].plain:  # a variant, which only the verdict has
        return condition_of(board.run, row["cell"]).estimates[row["cell"]]
    return cell_scores(board.run)[row["cell"]].of(name)


def _on_rare_errors(benchmarks: dict[str, list[Board]], asked: dict[str, list[str]]) -> list[str]:
    where = defaultdict(list)
    for benchmark, boards in benchmarks.items():
        for name in filter(FALSE_ACCEPT_RATES.get, asked[benchmark]):
            errors = [row.get(errors_column(name)) for board in boards for row in board.scored]
            if min(filter(None, errors), default=FEW_FALSE_ACCEPTS) < FEW_FALSE_ACCEPTS:
                where[f"{_short(name, '')} rests on {resting_on(errors)}"].append(benchmark)
    return [f"On {' and '.join(names)}, {fact}." for fact, names in where.items()]
