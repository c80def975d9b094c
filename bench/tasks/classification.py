"""Classification: which of the gallery's people is this?"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.contract import notes_of
from bench.errors import UndefinedError
from bench.protocols.split import Split
from bench.statistics.query_scores import QueryScores
from bench.tasks.cases import Cases
from bench.tasks.setup import Setup
from bench.tasks.task import Arrays, Curve, Measure, Outcome, Task

_ACCURACY = Measure(
    "Accuracy",
    "Share of faces given the right person; clusters are first paired one to one with people.",
)
_CURVE_POINTS = 100


@dataclass(frozen=True, eq=False, kw_only=True)
class Classified(Outcome):
    """Each query's ``predicted`` person, and a ``confidence`` that is higher when surer."""

    predicted: Array
    confidence: Array


def accuracy(queries: Array, predicted: Array, person: Array) -> QueryScores:
    right = predicted == person[queries]
    rivals = np.where(right, -1, predicted)
    return QueryScores(("accuracy",), queries, right[None] * 1.0, np.ones(len(queries)), rivals)


def rejection_precision(right: Array, confidence: Array, recall: Array) -> Array:
    """The share of right answers when at least ``recall`` of the faces, the surest, are answered.

    A threshold cannot part equal confidences, so these are answered together.
    """
    doubt = -confidence.astype(float)
    order = np.argsort(doubt)
    doubt = doubt[order]
    wanted = np.maximum(np.ceil(np.round(recall * len(right), 6)).astype(int), 1)
    answered = np.searchsorted(doubt, doubt[wanted - 1], side="right")
    return np.cumsum(right[order])[answered - 1] / answered


def rejection_curve(outcomes: Sequence[Classified], person: Array) -> pd.DataFrame:
    recall = np.arange(1, _CURVE_POINTS + 1) / _CURVE_POINTS
    answers = ((one.predicted == person[one.queries], one.confidence) for one in outcomes)
    curves = [rejection_precision(right, confidence, recall) for right, confidence in answers]
    return pd.DataFrame({"recall": recall, "precision": np.mean(curves, axis=0)})


_REJECTION = Curve(
    "Precision and recall as unsure faces are refused",
    "Recall: share of faces answered",
    "Precision: share of answers right",
    rejection_curve,
)


class Classification(Task[Classified]):
    name = "classification"
    outcome = Classified
    measured: ClassVar = {"accuracy": _ACCURACY}
    main = "accuracy"
    curves: ClassVar = {"rejection": _REJECTION}
    role = "classifier"
    with_failures = ("accuracy",)

    def rows(self, split: Split) -> tuple[Array, Array]:
        if np.isin(split.query, split.gallery).any():
            raise UndefinedError(
                "a classifier needs queries that are not in its gallery, as under closed_set"
            )
        return super().rows(split)

    def run(self, setup: Setup) -> Classified:
        from bench.metrics.fitting import decide, fit_classifier

        start = time.perf_counter()
        examples = setup.examples or (setup.gallery, setup.faces.person[setup.split.gallery])
        classifier, rows = fit_classifier(setup.stages, *examples, setup.queries, setup.seed)
        setup.fit_seconds += time.perf_counter() - start
        predicted, confidence = decide(classifier, rows)
        setup.notes += notes_of(classifier)
        return Classified(queries=setup.split.query, predicted=predicted, confidence=confidence)

    def scores(self, outcome: Classified, person: Array, ranks: Iterable[int] = ()) -> QueryScores:
        return accuracy(outcome.queries, outcome.predicted, person)

    def cases(self, outcome: Classified, faces: Arrays, threshold: float | None) -> Cases:
        people = np.array([faces["person"][outcome.queries], outcome.predicted])
        photos = np.array([outcome.queries, np.full(len(outcome.queries), -1)])
        each = {"people": people, "genuine": people[0] >= 0, "wrong": people[0] != people[1]}
        return Cases.of("rank1_error", photos, faces["person"], **each)

    def chance(self, outcome: Classified, person: Array, searched: int, measure: str) -> float:
        """The best that a guess can do: always the commonest person."""
        return float(np.bincount(person[outcome.queries]).max() / len(outcome.queries))
