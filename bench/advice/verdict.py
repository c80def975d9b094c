"""Which one, and how sure: a condition's rows in plain words, for the page and the answer."""

from collections.abc import Iterator
from typing import NamedTuple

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


class Verdict(NamedTuple):
    """Which one; and why, and how sure."""

    headline: str
    reasons: list[str]


def verdict_of(run: Run, cell: int) -> Verdict:
    """On the condition that this scored cell is in."""
    condition = condition_of(run, cell)
    rows = condition.rows
    best, pick = rows[0], condition.pick or rows[0]
    score = f"{pick.score:.3f} ({pick.measure.label}; 95 % interval {pick.low:.3f}–{pick.high:.3f})"
    chance, remarks = f"random answers score {best.chance:.3f}", [*_on_measure(run, rows, pick)]
    if not pick.recommended:
        which = "The best score" if len(rows) > 1 else "The score"
        reason = f"{which}, {score}, cannot be told from chance: {chance}."
        return Verdict("No winner.", [reason, *remarks, _REMEDY])
    reasons = [f"Its score is {score}, where {chance}.", *remarks]
    if len(rows) == 1:
        return Verdict(f"{pick.pipeline} does better than chance.", reasons)
    headline = f"Use {pick.pipeline}."
    alike = (one for one in conditions(run) if one.role == condition.role)
    if any(pick.pipeline not in one.by_pipeline for one in alike):
        headline = f"In this condition alone, the choice is {pick.pipeline}."
    if pick is not best:  # which of the leaders is first then matters little
        return Verdict(headline, [*reasons, *_saving(run, pick, best)])
    return Verdict(headline, [*reasons, _sureness(run, rows), *_people_needed(run, condition)])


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
    estimate = cell_scores(run)[cell].estimate
    if estimate.resampled == "people":
        return estimate.people, "test people"
    return int(estimate.photos.sum()), f"test {estimate.resampled}"


def _sureness(run: Run, rows: list[Row]) -> str:
    best, second = rows[:2]
    if not (others := sum(row.ties_best for row in rows) - 1):
        return (
            f"It is the best of the {len(rows):,} with 95 % confidence: "
            f"the next, {second.pipeline}, is {_amount(best.merit - second.merit)} behind."
        )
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
        return [
            f"In {best.measure.label}, neither it nor {second.pipeline} loses more than "
            f"{_allowance(run, best)}, so either will do."
        ]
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
