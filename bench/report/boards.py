"""Cells that may be compared with one another: one run's, under one protocol and task."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite
from typing import Any

from bench.report.names import file_stem, protocol_names, run_names, suite_title
from bench.report.shapes import Row
from bench.report.tables import Tag, row_tags, rows_of
from bench.report.views import View, description_of, view_of
from bench.results.benchmarks import benchmark_names, data_name
from bench.results.run import Run
from bench.results.table import leaderboard, results_table
from bench.tasks.task import Measure, Task, task_named

_PLAIN_METRICS = ("l2", "cosine", "l1", "knn")


@dataclass(frozen=True, eq=False)
class Board:
    """One leaderboard.

    Attributes:
        rows: Best first; skipped and failed cells last. Beside the columns of ``results.csv``
            they have ``pipeline``, ``seconds``, ``place``, and an ``id`` unique among the runs.
        benchmark: What it is tested on: its list's name, or else its data's and any protocol's.
        run_stem, stem: What the names of the run's exported files, and of its own, start with.
    """

    run: Run
    label: str
    benchmark: str
    run_stem: str
    stem: str
    protocol: str
    task: Task[Any]
    rows: list[Row]

    @property
    def view(self) -> View:
        view = view_of(self.task)
        usual = self.task.main in (self.main, self.known[self.main].plain)
        return view if usual else replace(view, query_score=self.known[self.main].label)

    @cached_property
    def scored(self) -> list[Row]:
        return [row for row in self.rows if row["status"] == "ok"]

    @property
    def main(self) -> str:
        """The measure that orders the cells."""
        return str(self.rows[0]["ranked_by"] or self.task.main)

    @cached_property
    def measures(self) -> list[str]:
        """Those that some cell has, the main one first."""
        return list(dict.fromkeys([self.main, *filter(self.having, self.known)]))

    @property
    def recommended(self) -> Row | None:
        return next((row for row in self.rows if row["recommended"]), None)

    @cached_property
    def known(self) -> dict[str, Measure]:
        usual = self.task.measures(self.run.manifest.ranks)
        return usual | {self.main: self.task.measure(self.main)}

    @cached_property
    def thresholds(self) -> dict[str, str]:
        """By measure, the column that says where it was read."""
        named = {n: self.known[n].threshold or f"{n}_threshold" for n in self.measures}
        return {name: column for name, column in named.items() if column in self.rows[0]}

    @property
    def contested(self) -> bool:
        """Where nothing can be told from chance, no cell is marked as the best."""
        return bool(self.recommended) and len(self.scored) > 1

    @cached_property
    def has_costs(self) -> bool:
        """Scores that came from another system have no times and no size."""
        return any(row["feature_size"] for row in self.scored)

    def mark(self, row: Row) -> str:
        return ("★" if row["best"] else "●") if row["ties_best"] and self.contested else ""

    def tags(self, row: Row) -> list[Tag]:
        """Whatever a reader must know before using a cell's score."""
        wanted = {
            ("recommended", "strong"): row["recommended"] and self.contested,
            ("chosen on validation", "strong"): row["selected"],
            ("best on test" if row["best"] else "ties the best", "tied"): self.mark(row),
        }
        return [tag for tag, holds in wanted.items() if holds] + row_tags(row)

    def thresholds_of(self, row: Row) -> dict[str, float]:
        """By measure, the threshold at which it was read."""
        known = {name: row[column] for name, column in self.thresholds.items()}
        return {n: float(f"{v:.5g}") for n, v in known.items() if v is not None and isfinite(v)}

    def having(self, measure: str) -> list[Row]:
        return [row for row in self.scored if row[measure] is not None]

    @cached_property
    def series(self) -> list[list[Row]]:
        """Its cells of each sweep, and alone each that is in none."""
        own = {row["cell"]: row for row in self.rows}
        every = (series.points for e in self.run.manifest.experiments for series in e.series)
        return list(filter(None, ([own[p.cell] for p in ps if p.cell in own] for ps in every)))

    @cached_property
    def peaks(self) -> set[int]:
        """The best cell of each series."""
        return {min(rows, key=lambda row: row["place"])["cell"] for rows in self.series}

    @cached_property
    def baseline(self) -> Row | None:
        """The data as it came, under the plainest metric that was run."""
        raw = {r["metric_spec"]: r for r in self.scored if r["representation_spec"] == "raw"}
        return next((raw[metric] for metric in _PLAIN_METRICS if metric in raw), None)

    @property
    def leading_measures(self) -> list[str]:
        """The few that most readers look for, with any rank-k that the run asked for."""
        ranks = [f"rank{k}" for k in sorted({1, 10, *self.run.manifest.ranks})]
        main, *others = self.measures
        usual = [name for name in (*ranks, self.task.main) if name in others]
        usual = (
            usual
            or list(dict.fromkeys(n for n in (*self.task.leading, *others) if n in others))[:2]
        )
        return [main, *usual]

    @property
    def description(self) -> str:
        protocols = {one.spec: one for one in self.run.manifest.protocols}
        return description_of(self.task, protocols[self.protocol])


def boards_of(runs: Sequence[Run]) -> list[Board]:
    """Run by run, in the order of their first cells."""
    named = enumerate(zip(runs, run_names(runs), strict=True))
    uses = Counter(name for run in runs for name in benchmark_names(run.manifest).values())
    shared, alone = {name for name in uses if uses[name] > 1}, len(runs) == 1
    return [one for at, (run, name) in named for one in _boards(run, name, at, alone, shared)]


def _boards(run: Run, name: str, place: int, alone: bool, shared: set[str]) -> Iterator[Board]:
    """A list goes by its own name, unless that is ``shared`` with another run."""
    table = leaderboard(results_table(run))
    table["seconds"] = table["feature_seconds"] + table["fit_seconds"] + table["query_seconds"]
    groups: dict[tuple[str, str], list[Row]] = {
        (cell.protocol, cell.task): [] for cell in run.manifest.cells
    }
    for row in rows_of(table):
        row["rank"] = row["rank"] and int(row["rank"])
        row["id"] = row["cell"] if alone else f"{place}.{row['cell']}"
        row["pipeline"] = run.manifest.cells[row["cell"]].pipeline
        row["place"] = len(groups[row["protocol"], row["task"]])
        groups[row["protocol"], row["task"]].append(row)
    tasks_of = Counter(protocol for protocol, _ in groups)
    names, title = protocol_names(run.manifest), suite_title(run.manifest)
    for (protocol, task), rows in groups.items():
        listed, data = rows[0]["benchmark"], data_name(run.manifest)
        parts = [names[protocol]] * bool(listed or len(tasks_of) > 1)
        parts += [task.replace("_", " ")] * (tasks_of[protocol] > 1)
        placed = parts if listed and listed not in shared else [name, *parts]
        label = " · ".join(parts if alone else dict.fromkeys(placed)) or protocol
        benchmark = " · ".join(parts if listed else [data, *parts])
        run_stem, stem = (file_stem(title, *own) or "run" for own in ([name], placed))
        yield Board(run, label, benchmark, run_stem, stem, protocol, task_named(task), rows)
