"""Which one, and how sure: in plain words, for a whole run and for each of its conditions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from bench.results.conditions import Condition, condition_of, conditions
from bench.results.rows import Row
from bench.results.run import Run
from bench.results.scores import cell_scores
from bench.statistics.estimates import ALPHA
from bench.tasks.task import BY_PERSON, WITH_FAILURES

# Standard errors between two leaders at which a test finds their gap four times in five.
_SEPARATING = float(ndtri(1 - ALPHA) + ndtri(0.8))
_MOST_PEOPLE = 1_000_000
_REMEDY = "Check the labels, and that each photo is cropped to its face; or test more people."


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
    instead = {one: runs[at].task(one.rows[0].cell).instead for one, at in dataset.items()}
    usable = [one for one in dataset if not instead[one]] or dataset
    [(role, _)] = Counter(one.role for one in usable for _ in one.rows).most_common(1)
    every = [one for one in dataset if one.role == role]
    decided = [one for one in every if one.pick]
    first = (decided or every)[0]
    if len(every) > 1 and decided and not instead[first]:
        verdict, pick = _across(every, decided)
    else:
        verdict, pick = verdict_of(runs[dataset[first]], first.rows[0].cell), first.pick
    return replace(verdict, pick=(dataset[first], pick.cell) if pick else None)


def _across(every: list[Condition], decided: list[Condition]) -> tuple[Answer, Row | None]:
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
        return Answer(f"{state}: go by the one most like your own use.", reasons + at_chance), None
    where = f"{len(decided)} of the {total}" if idle else "both" if total == 2 else f"all {total}"
    reason = f"It is the choice in {where} conditions."
    if wins[name] < len(decided):
        reason = f"It is the choice in {wins[name]} of the {total} conditions, and behind in none."
    headline = f"Use {name}." if len(ran) > 1 else f"{name} does better than chance."
    return Answer(headline, [reason, _weakest(rows[name]), *at_chance]), rows[name][0]


def _weakest(rows: list[Row]) -> str:
    row = max(rows, key=lambda row: (row.gap_high, -row.merit))
    score = f"{row.score:.3f} ({row.measure.label})"
    loss = f", at most {row.gap_high:.3f} behind the best" * (row.gap_high > 0)
    return f"At its weakest, under {row.where}, it scores {score}{loss}."


def verdict_of(run: Run, cell: int) -> Answer:
    """On the condition that this scored cell is in."""
    condition = condition_of(run, cell)
    rows = condition.rows
    best, pick = rows[0], condition.chosen
    score = f"{pick.score:.3f} ({pick.measure.label}; 95 % interval {pick.low:.3f}–{pick.high:.3f})"
    task, remarks = run.task(cell), [*_on_measure(run, rows, pick)]
    baseline, chance = task.baseline[0], f"{task.baseline[1]} {best.chance:.3f}"
    if task.instead:
        headline, why = task.instead
        return Answer(headline, [why, f"Here {pick.pipeline} scores {score}, where {chance}."])
    if not pick.recommended:
        which = "The best score" if len(rows) > 1 else "The score"
        reason = f"{which}, {score}, cannot be told from {baseline}: {chance}."
        return Answer("No winner.", [reason, *remarks, _REMEDY])
    reasons = [f"Its score is {score}, where {chance}.", *remarks]
    reasons += task.remarks(run.outcomes(pick.cell), run.faces["person"])
    if len(rows) == 1:
        return Answer(f"{pick.pipeline} does better than {baseline}.", reasons)
    headline = f"Use {pick.pipeline}."
    alike = (one for one in conditions(run) if one.role == condition.role)
    if any(pick.pipeline not in one.by_pipeline for one in alike):
        headline = f"In this condition alone, the choice is {pick.pipeline}."
    if pick is not best:  # which of the leaders is first then matters little
        return Answer(headline, [*reasons, *_saving(run, pick, best)])
    return Answer(headline, [*reasons, _sureness(run, rows), *_people_needed(run, condition)])


def _on_measure(run: Run, rows: list[Row], pick: Row) -> Iterator[str]:
    """Where the usual measure would mislead, why it does not decide."""
    task, outcomes = run.task(pick.cell), run.outcomes(pick.cell)
    fair, worst = task.ranked_by(outcomes), max(rows, key=lambda row: row.failed)
    if fair.endswith(BY_PERSON):
        yield "Every person weighs the same here; the plain EER leans on people with many photos."
    elif fair != task.main:
        same, others = outcomes[0].pair_totals
        yield f"Accuracy would mislead: {same:,} pairs are of one person and {others:,} of two."
    if pick.ranked_by.endswith(WITH_FAILURES):
        own = f", and {pick.pipeline} on {_percent(pick.failed)}" * (pick is not worst)
        yield f"Failures count as errors: {worst.pipeline} failed on {_percent(worst.failed)}{own}."
    elif pick.failed:
        score = pick.measure.merit(pick.merit * (1 - pick.failed))
        yield f"With the photos that gave no face as errors, it scores {score:.3f}."


def _percent(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):g} %" if share else "none"


def _amount(value: float) -> str:
    """A difference between scores, which must not round to nothing."""
    return f"{value:.3f}" if value >= 0.01 else np.format_float_positional(value, 2, False, False)


def _allowance(run: Run, row: Row) -> str:
    if run.manifest.margin is None:
        return f"a tenth of the lowest error ({_amount(row.margin)})"
    return f"the margin of {row.margin:g}"


def _saving(run: Run, pick: Row, best: Row) -> list[str]:
    own, other = pick.bytes_per_face, best.bytes_per_face
    if own < other and (pick.is_smaller(best) or pick.rank == 1):
        saving = f"holds {own:,.0f} bytes a face against {other:,.0f}"
    elif pick.is_cheaper(best):
        saving = f"takes {_time(pick.seconds)} against {_time(best.seconds)}"
    else:
        saving = f"searches in {_time(pick.query_seconds)} against {_time(best.query_seconds)}"
    if pick.rank == 1:
        return [f"{best.pipeline} scores the same, but this one {saving}."]
    return [
        f"{best.pipeline} scores {best.score:.3f}, but this one {saving}.",
        f"It is at most {_amount(pick.gap_high)} behind the best: within {_allowance(run, pick)}.",
    ]


def _time(value: float) -> str:
    return f"{value:.2g} s" if value < 10 else f"{value:,.0f} s"


def _sample(run: Run, cell: int) -> tuple[int, str]:
    """How many independent things a score rests on, and what they are."""
    estimate = cell_scores(run)[cell]
    if estimate.resampled == "people":
        return estimate.people, "test people"
    return int(estimate.photos.sum()), f"test {estimate.resampled}"


def _sureness(run: Run, rows: list[Row]) -> str:
    best, second = rows[:2]
    if not (others := sum(row.ties_best for row in rows) - 1):
        lead = f"the next, {second.pipeline}, is {_amount(best.merit - second.merit)} behind"
        return f"It is the best of the {len(rows):,} with 95 % confidence: {lead}."
    size, units = _sample(run, best.cell)
    return (
        f"With {size:,} {units}, {others:,} other{'s' * (others > 1)} could be the best too. "
        f"Choosing this one loses at most {_amount(best.gap_high)}, with 95 % confidence."
    )


def _people_needed(run: Run, condition: Condition) -> list[str]:
    """For the best against the nearest that scores lower. Errors shrink as the root of people."""
    best, rivals = condition.rows[0], condition.rivals
    second = next((row for row in condition.rows if row.rank > 1 and row.ties_best), None)
    if second is None:
        return []
    if max(best.gap_high, second.gap_high) <= best.margin:
        neither = f"neither it nor {second.pipeline} loses more than {_allowance(run, best)}"
        return [f"In {best.measure.label}, {neither}, so either will do."]
    weights = [(cell == best.cell) - (cell == second.cell) for cell in condition.estimates]
    gap, error = rivals.contrast(np.array(weights))
    size, units = _sample(run, second.cell)
    # One query's worth, below which no error is taken, shrinks faster: with their number.
    growth = max((_SEPARATING * error / gap) ** 2, _SEPARATING * rivals.resolution / gap)
    needed = size * max(growth, 1.5)
    rounded = int(float(f"{min(needed, _MOST_PEOPLE):.2g}"))
    amount = f"{'over' if needed > _MOST_PEOPLE else 'about'} {rounded:,} {units}"
    lead = f"the lead of {_amount(gap)} over {second.pipeline}"
    return [f"If {lead} is real, it would take {amount} to show it."]
