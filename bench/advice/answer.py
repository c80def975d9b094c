"""One answer for a whole run, however many datasets, protocols and tasks it compares under."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bench.advice.verdict import Verdict, verdict_of
from bench.results.conditions import Condition, conditions
from bench.results.rows import Row
from bench.results.run import Run


@dataclass(frozen=True)
class Answer:
    """``pick`` is the dataset's position and the cell to carry forward, if there is one to use."""

    headline: str
    reasons: list[str]
    pick: tuple[int, int] | None = None


def answer(runs: Sequence[Run]) -> Answer:
    """Classifiers and clusterers answer other questions, so the kind with most results speaks."""
    dataset = {one: at for at, run in enumerate(runs) for one in conditions(run)}
    if not dataset:
        return Answer("No pipeline was scored.", ["Each was skipped or failed."])
    [(role, _)] = Counter(one.role for one in dataset for _ in one.rows).most_common(1)
    every = [one for one in dataset if one.role == role]
    decided = [one for one in every if one.pick]
    first = (decided or every)[0]
    if len(every) > 1 and decided:
        verdict, pick = _across(every, decided)
    else:
        verdict, pick = verdict_of(runs[dataset[first]], first.rows[0].cell), first.pick
    return Answer(*verdict, (dataset[first], pick.cell) if pick else None)


def _across(every: list[Condition], decided: list[Condition]) -> tuple[Verdict, Row | None]:
    """The pipeline that ran in every condition and is measurably behind in none."""
    total, idle = len(every), len(every) - len(decided)
    at_chance = [f"In {idle} of the {total}, nothing can be told from chance."] * bool(idle)
    wins = Counter(one.pick.pipeline for one in decided if one.pick)
    ran = Counter(name for one in every for name in one.by_pipeline)
    rows = {name: [one.by_pipeline[name] for one in decided] for name in ran if ran[name] == total}
    behind = {name: sum(row.is_behind for row in own) for name, own in rows.items()}
    ranks = {name: sum(row.rank for row in own) for name, own in rows.items()}
    name = min(rows, key=lambda name: (behind[name], -wins[name], ranks[name]), default=None)
    if name is None or behind[name]:
        leaders = "; ".join(
            f"{leader} is the choice in {n}" + f" and ran in {ran[leader]}" * (ran[leader] < total)
            for leader, n in wins.most_common(2)
        )
        state, reasons = f"The {total} conditions disagree", [f"{leaders}."]
        if name is None:
            state = f"No pipeline ran in all {total} conditions"
        elif behind[name] == len(decided):
            reasons.append("Those that ran in all are measurably behind in each.")
        else:
            least = f"Of those that ran in all, {name} is behind least often: in {behind[name]}."
            reasons += least, _weakest(rows[name])
        return Verdict(f"{state}: go by the one most like your own use.", reasons + at_chance), None
    where = f"{len(decided)} of the {total}" if idle else "both" if total == 2 else f"all {total}"
    reason = f"It is the choice in {where} conditions."
    if wins[name] < len(decided):
        reason = f"It is the choice in {wins[name]} of the {total} conditions, and behind in none."
    headline = f"Use {name}." if len(ran) > 1 else f"{name} does better than chance."
    return Verdict(headline, [reason, _weakest(rows[name]), *at_chance]), rows[name][0]


def _weakest(rows: list[Row]) -> str:
    row = max(rows, key=lambda row: (row.gap_high, -row.merit))
    where, score = f"{row.protocol} on {row.dataset}", f"{row.score:.3f} ({row.measure.label})"
    loss = f", at most {row.gap_high:.3f} behind the best" * (row.gap_high > 0)
    return f"At its weakest, under {where}, it scores {score}{loss}."
