"""The first screen's answer to "which one, and how sure?", for one board."""

import math
from dataclasses import dataclass

from bench.advice import answer as advice
from bench.report.boards import Board
from bench.report.exhibits.effects import effects_findings, effects_of
from bench.report.exhibits.groups import group_finding
from bench.report.tables import Row
from bench.results.cautions import cautions
from bench.tasks.task import Measure

_CONTENDERS = 7
_CONTENDERS_WITH_LONG_SPECS = 4
_LONG_SPEC = 70
_MANY_TIES = 8


@dataclass(frozen=True)
class Entry:
    cell: int
    representation: str
    metric: str
    uses_gallery: bool
    ties_best: bool
    recommended: bool
    score: float
    low: float | None
    high: float | None
    # Over the folds of a pair list, as papers give it.
    standard_error: float | None
    # The other leading measures, by label.
    others: dict[str, float]
    # Where the first leading measure that has a threshold was read, with its label.
    threshold: tuple[str, float] | None
    notes: list[str]


@dataclass(frozen=True)
class Alternative:
    title: str
    entry: Entry
    remark: str


@dataclass(frozen=True)
class Verdict:
    """The advice, and the contenders listed under it.

    Attributes:
        answer: None when there is no winner.
        settled: What holds on average, over the whole board.
        lists: By heading: the best and those that cannot be told from it, the next best while
            room is left, and the untouched data. A sweep is listed once, by its best cell.
        chance: Drawn among the scores only when there is no winner, as it is far off otherwise.
    """

    measure: Measure
    headline: str
    reasons: list[str]
    answer: Entry | None
    settled: list[str]
    alternatives: list[Alternative]
    lists: dict[str, list[Entry]]
    unlisted_ties: int
    chance: float | None
    cautions: list[str]

    @property
    def entries(self) -> list[Entry]:
        return [entry for entries in self.lists.values() for entry in entries]

    @property
    def longest_spec(self) -> int:
        return max(len(entry.representation + entry.metric) for entry in self.entries)

    @property
    def scale(self) -> tuple[float, float]:
        """The ends of an axis that holds all the intervals shown."""
        marks = (v for e in self.entries for v in (e.score, e.low, e.high, self.chance))
        ends = [mark for mark in marks if mark is not None]
        return math.floor(100 * min(ends)) / 100, math.ceil(100 * max(ends)) / 100

    def position(self, value: float) -> float:
        """Where a value lies on that axis, in per cent."""
        low, high = self.scale
        return round(100 * (value - low) / (high - low), 1) if high > low else 50


def verdict_of(board: Board) -> Verdict:
    scored, pick = board.having(board.main), board.recommended
    cells = [row["cell"] for row in board.scored]
    unscored = advice.Answer("No pipeline was scored.", ["The heat map says why."])
    advised = advice.verdict_of(board.run, cells[0]) if scored else unscored
    lists = _lists(board, scored)
    listed_ties = sum(row["ties_best"] for rows in lists.values() for row in rows)
    tied = [row for row in scored if row["ties_best"]] if pick else []
    return Verdict(
        measure=board.known[board.main],
        headline=advised.headline,
        reasons=advised.reasons,
        answer=_entry(board, pick) if pick else None,
        settled=effects_findings(board, effects_of(board)) if pick else [],
        alternatives=_alternatives(board, scored, pick) if pick else [],
        lists={
            title: [_entry(board, row) for row in rows] for title, rows in lists.items() if rows
        },
        unlisted_ties=max(len(tied) - listed_ties, 0),
        chance=scored[0]["chance"] if scored and not pick else None,
        cautions=[
            *(group_finding(board, pick["cell"]) if pick else []),
            *map(str, cautions(board.run, cells)),
            *_many_ties(board, tied),
        ],
    )


def _lists(board: Board, scored: list[Row]) -> dict[str, list[Row]]:
    peaks = [row for row in scored if row["cell"] in board.peaks or row["recommended"]]
    # With nothing but a sweep or two, their values are the contenders.
    contenders = peaks if len(peaks) > 2 else scored
    lengths = [len(row["representation"] + row["metric"]) for row in contenders[:_CONTENDERS]]
    room = _CONTENDERS if max(lengths, default=0) < _LONG_SPEC else _CONTENDERS_WITH_LONG_SPECS
    if not board.recommended:
        return {"The highest scores, beside chance": contenders[:room]}
    first = sorted(contenders, key=lambda row: (not row["recommended"], not row["ties_best"]))[
        :room
    ]
    listed, plain = [row for row in contenders if row in first], board.baseline
    others = sum(row["ties_best"] for row in scored) - 1
    heading = f"The best, and {others:,} that cannot be told from it"
    return {
        heading if others else "The best stands apart": [row for row in listed if row["ties_best"]],
        "Measurably behind": [row for row in listed if not row["ties_best"]],
        "For comparison, the data as it came": [
            r for r in scored if r is plain and r not in listed
        ],
    }


def _many_ties(board: Board, tied: list[Row]) -> list[str]:
    many = len(tied) >= max(_MANY_TIES, len(board.scored) / 3)
    one_split = not board.task.role and board.protocol.startswith("disjoint")
    # A suite that selects on validation cannot run under kfold.
    if not (many and one_split) or any(row["selected"] for row in board.rows):
        return []
    return [
        f"With {tied[0]['people']:,} test people, few pipelines can be told apart. "
        f"`--protocol kfold` tests on all {board.run.manifest.data.people:,} in turn."
    ]


def _alternatives(board: Board, scored: list[Row], pick: Row) -> list[Alternative]:
    selected = sorted((row for row in scored if row["selected"]), key=lambda r: r["uses_gallery"])
    found = [
        (
            f"Chosen on validation, {'with' if row['uses_gallery'] else 'without'} re-ranking",
            row,
            "The test set had no part in this choice, so its score is not flattered.",
        )
        for row in selected
    ]
    plain = next((row for row in scored if not row["uses_gallery"]), None)
    if plain and pick["uses_gallery"] and not selected:
        found.append(("Best without re-ranking", plain, "For when faces come one pair at a time."))
    return [Alternative(title, _entry(board, row), remark) for title, row, remark in found]


def _entry(board: Board, row: Row) -> Entry:
    main, *others = board.leading_measures
    labels, read_at = {name: m.label for name, m in board.known.items()}, board.thresholds_of(row)
    return Entry(
        cell=row["cell"],
        representation=row["representation"],
        metric=row["metric"],
        uses_gallery=row["uses_gallery"],
        ties_best=row["ties_best"],
        recommended=row["recommended"],
        score=row[main],
        low=row[f"{main}_low"],
        high=row[f"{main}_high"],
        standard_error=row.get(f"{main}_se"),
        others={labels[name]: row[name] for name in others if row[name] is not None},
        threshold=next(((labels[n], read_at[n]) for n in (main, *others) if n in read_at), None),
        notes=board.run.manifest.cells[row["cell"]].trials[0].notes,
    )
