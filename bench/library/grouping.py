"""A library's faces in groups, with how sure that is, and what to ask next."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from bench.arrays import Array
from bench.library.contest import DISPUTES, Contest
from bench.library.known import Known, Pair, sets_of
from bench.library.model import Model
from bench.library.threshold import Belief

_QUESTIONS = 40
_DOUBTFUL = 0.25  # the chance of being wrong
# The BCubed F that is still to gain, under which more answers are not worth the time.
_SMALL_LOSS = 0.003


@dataclass(frozen=True, eq=False)
class Grouped:
    """By each face's position among those that were judged.

    Attributes:
        groups: Numbered from 0, the largest first.
        people: Each group's label, or the empty text.
        distances: Each face's mean distance from the rest of its group; NaN if it is alone.
        doubted: The faces that may not belong to their groups.
        used: How many answers bear on the threshold.
    """

    model: Model
    threshold: float
    belief: Belief
    contest: Contest | None
    groups: Array
    people: Array
    distances: Array
    doubted: Array
    questions: list[Pair]
    used: int

    @property
    def is_settled(self) -> bool:
        return bool(self.used) and self.belief.loss < _SMALL_LOSS


def grouped(models: Sequence[Model], known: Known, threshold: float | None = None) -> Grouped:
    """By the model that leads, and at its likeliest threshold unless one is given."""
    contest = Contest(models, known) if len(models) > 1 else None
    model, disputed = (contest.leader, contest.pairs) if contest else (models[0], set())
    answered = {pair for pair, same in known.answers.items() if same is not None}
    belief = model.belief(known, aside=disputed)
    threshold = belief.threshold if threshold is None else threshold
    disputes = [*islice(contest.questions(), DISPUTES)] if contest else []
    further = (pair for pair in model.questions(belief, known) if pair not in disputed)
    questions = [*islice(chain(disputes, further), max(_QUESTIONS, len(disputes)))]

    groups = model.groups(threshold, known)
    groups = np.argsort(np.argsort(-np.bincount(groups), kind="stable"))[groups]
    people, is_labelled = np.zeros(groups.max() + 1, known.labels.dtype), known.labels != ""
    people[groups[is_labelled]] = known.labels[is_labelled]
    distances = np.full(len(groups), np.nan)
    for rows in (rows for rows in sets_of(groups) if len(rows) > 1):
        distances[rows] = model.distances_within(rows)
    safe = threshold - (belief.height_at(0.5) - belief.height_at(_DOUBTFUL))
    doubted = (distances > safe) & ~known.is_linked
    found = groups, people, distances, doubted, questions
    return Grouped(model, threshold, belief, contest, *found, len(answered - disputed))
