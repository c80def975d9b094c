"""Which queries and people best show where a cell goes right and wrong."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.arrays import Array
from bench.report.answers import Answers
from bench.results.scores import per_person
from bench.tasks.pairs import Paired

_WORST = 4
_BEST = 2
_DUELS = 2
_PEOPLE = 8
_PAIRS = 5


def examples(answers: Answers, strangers: bool) -> dict[str, Any]:
    def lowest(among: Array, count: int, *orders: Array) -> list[dict[str, Any]]:
        return [answers.example(entry) for entry in answers.lowest(among, count, *orders)]

    score, doubt = answers.score, -answers.confidence
    return {
        "worst": lowest(score < 1, _WORST, score, -answers.first, doubt),
        "best": lowest(score > 0, _BEST, -score, doubt),
        "strangers": lowest(np.isnan(score), _BEST, doubt) if strangers else [],
        "hardest": _hardest(answers),
        "confused": _confused(answers),
    }


def _hardest(answers: Answers) -> list[dict[str, Any]]:
    task = answers.run.task(answers.cell)
    table = per_person(answers.run, answers.cell)
    people, scores, queries = (
        table[name].to_numpy() for name in ("person", answers.measure, "queries")
    )
    scores = task.measures()[answers.measure].merit(scores)
    return [
        {
            "face": int(answers.face[np.argmax(answers.person == people[at])]),
            "score": round(float(scores[at]), 3),
            "queries": int(queries[at]),
        }
        for at in np.argsort(scores, kind="stable")[:_PEOPLE]
        if scores[at] < 1
    ]


def _confused(answers: Answers) -> list[dict[str, Any]]:
    everyone, wrong = answers.run.faces["person"], answers.intruder >= 0
    faces = np.array([answers.face[wrong], answers.intruder[wrong]])
    low, high = np.sort(everyone[faces], axis=0).astype(np.int64)
    _, firsts, counts = np.unique(low * len(everyone) + high, return_index=True, return_counts=True)
    return [
        {"faces": faces[:, firsts[at]].tolist(), "count": int(counts[at])}
        for at in np.argsort(-counts, kind="stable")[:_PAIRS]
    ]


def mistaken_pairs(outcome: Paired) -> dict[str, Any]:
    """Those furthest on the wrong side of their threshold, and how many there are of each kind."""
    beyond = outcome.distance - outcome.limit

    def worst(wrong: Array) -> dict[str, Any]:
        order = np.flatnonzero(wrong)[np.argsort(-np.abs(beyond[wrong]), kind="stable")]
        shown = [
            {"faces": outcome.sides[:, at].tolist(), "distance": f"{outcome.distance[at]:.4g}"}
            for at in order[:_PAIRS]
        ]
        return {"count": len(order), "shown": shown}

    accepted = outcome.distance <= outcome.limit
    return {"accepts": worst(accepted & ~outcome.same), "rejects": worst(~accepted & outcome.same)}


def duel(own: Answers, rival: Answers) -> dict[str, Any]:
    """The queries that one cell answers better and worse than another of its board."""
    _, mine, theirs = np.intersect1d(own.key, rival.key, assume_unique=True, return_indices=True)
    partner = np.zeros(len(own.key), int)
    lead = np.full(len(own.key), np.nan)
    partner[mine] = theirs
    # Equal scores from different ranks can differ in their last bit.
    lead[mine] = (own.score[mine] - rival.score[theirs]).round(12)

    def largest(margin: Array) -> list[list[dict[str, Any]]]:
        entries = own.lowest(margin > 0, _DUELS, -margin)
        return [[own.example(entry), rival.example(partner[entry])] for entry in entries]

    return {
        "rival": rival.cell,
        "won": int((lead > 0).sum()),
        "lost": int((lead < 0).sum()),
        "drawn": int((lead == 0).sum()),
        "wins": largest(lead),
        "losses": largest(-lead),
    }


def faces_in(shown: Any) -> Iterator[int]:
    """The rows of the faces that examples or duels show."""
    if isinstance(shown, list):
        for item in shown:
            yield from faces_in(item)
    elif isinstance(shown, dict):
        for key, value in shown.items():
            if key in ("query", "face"):
                yield value
            else:
                yield from value if key in ("found", "faces") else faces_in(value)
