"""One answer for a whole run, however many datasets, protocols and tasks it compares under."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from bench.advice.verdict import verdict_of
from bench.results.run import Run
from bench.results.standings import Standing, boards, standings


@dataclass(frozen=True)
class Answer:
    """``pick`` is the dataset's position and the cell to carry forward, if there is one to use."""

    headline: str
    reasons: list[str]
    pick: tuple[int, int] | None = None


@dataclass(frozen=True)
class _Condition:
    """One dataset, protocol and task, with its standings by pipeline, the best first."""

    dataset: int
    run: Run
    rows: dict[str, Standing]

    @property
    def pick(self) -> Standing | None:
        return next((row for row in self.rows.values() if row.recommended), None)

    @property
    def name(self) -> str:
        cell = self.run.manifest.cells[next(iter(self.rows.values())).cell]
        return f"{cell.protocol} on {self.run.manifest.data.name}"


def answer(runs: Sequence[Run]) -> Answer:
    """Classifiers and clusterers answer other questions, so the kind with most results speaks."""
    kinds = defaultdict(list)
    for dataset, run in enumerate(runs):
        for cells in boards(run):
            rows = {row.pipeline: row for row in standings(run, cells)}
            kinds[run.task(cells[0]).role].append(_Condition(dataset, run, rows))
    if not kinds:
        return Answer("No pipeline was scored.", ["Each was skipped or failed."])
    every = max(kinds.values(), key=lambda kind: sum(len(one.rows) for one in kind))
    if len(every) > 1 and any(one.pick for one in every):
        return _across(every)
    first = every[0]
    verdict = verdict_of(first.run, [row.cell for row in first.rows.values()])
    return Answer(*verdict, (first.dataset, first.pick.cell) if first.pick else None)


def _across(every: list[_Condition]) -> Answer:
    """The pipeline that ran in every condition and is measurably behind in none."""
    decided = [one for one in every if one.pick]
    wins = Counter(one.pick.pipeline for one in decided if one.pick)
    complete = [name for name in every[0].rows if all(name in one.rows for one in every)]
    behind = {name: sum(one.rows[name].is_behind for one in decided) for name in complete}
    ranks = {name: fmean(one.rows[name].rank for one in decided) for name in complete}
    name = min(complete, key=lambda name: (behind[name], -wins[name], ranks[name]), default=None)
    total, idle = len(every), len(every) - len(decided)
    at_chance = [f"In {idle} of the {total}, nothing can be told from chance."] * bool(idle)
    if name is None or behind[name]:
        leaders = "; ".join(
            f"{leader} is the choice in {count}" + f" and ran in {ran}" * (ran < total)
            for leader, count in wins.most_common(2)
            for ran in [sum(leader in one.rows for one in every)]
        )
        state, nearest = f"No pipeline ran in all {total} conditions", []
        if name is not None:
            state = f"The {total} conditions disagree"
            nearest = ["Those that ran in all are measurably behind in each."]
        if name is not None and behind[name] < len(decided):
            nearest = [
                f"Of those that ran in all, {name} is behind least often: in {behind[name]}."
            ]
            nearest.append(_worst(decided, name))
        headline = f"{state}: go by the one most like your own use."
        return Answer(headline, [f"{leaders}.", *nearest, *at_chance])
    first, count = decided[0], "both" if len(decided) == 2 else f"all {len(decided)}"
    where = f"{len(decided)} of the {total}" if idle else count
    reason = f"It is the choice in {where} conditions."
    if wins[name] < len(decided):
        reason = f"It is the choice in {wins[name]} of the {total} conditions, and behind in none."
    reasons = [reason, _worst(decided, name), *at_chance]
    headline = (
        f"Use {name}."
        if any(len(one.rows) > 1 for one in every)
        else f"{name} does better than chance."
    )
    return Answer(headline, reasons, (first.dataset, first.rows[name].cell))


def _worst(conditions: list[_Condition], name: str) -> str:
    worst = max(conditions, key=lambda one: (one.rows[name].gap_high, -one.rows[name].merit))
    row = worst.rows[name]
    loss = f", at most {row.gap_high:.3f} behind the best" * (row.gap_high > 0)
    label = row.measure.label
    return f"At its weakest, under {worst.name}, it scores {row.score:.3f} ({label}){loss}."
