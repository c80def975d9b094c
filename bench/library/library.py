"""A grouped library as its owner gets it: tables, and what they come to in words."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd

from bench.errors import Caution
from bench.library.contest import Contest
from bench.library.grouping import Grouped
from bench.messages import counted


@dataclass(frozen=True, eq=False, repr=False)
class Library:
    """Faces in groups, made by ``bench.cluster``.

    Attributes:
        clusters: ``clusters.csv``. A face that is left out has no ``cluster``, and a ``note``.
        questions: ``questions.csv``, the most useful first. With ``same`` filled in, it is what
            ``answers`` takes.
        answers: All the answers so far, in the same form.
        model: The one that made the groups.
        better: Of several models, the one that is shown to be best on this library, if any is.
        threshold: Groups merge while the average distance between them is at most this.
        interval: Nine chances in ten that merges turn wrong within it. None with no answers.
        more_would_help: Whether the questions are worth answering.
        answer: The outcome in a sentence, and ``findings`` how sure it is.
    """

    clusters: pd.DataFrame
    questions: pd.DataFrame
    answers: pd.DataFrame
    model: str
    better: str | None
    threshold: float
    interval: tuple[float, float] | None
    more_would_help: bool
    answer: str
    findings: list[str]
    cautions: list[Caution] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<Library: {self.answer}>"


def headline(clusters: pd.DataFrame) -> str:
    sizes = clusters["cluster"].value_counts()
    several = sizes[sizes > 1]
    text = (
        f"Of {counted(sizes.sum(), 'face')}, {several.sum():,} are in "
        f"{counted(len(several), 'group')} and {len(sizes) - len(several):,} are alone."
    )
    reasons = clusters.loc[clusters["cluster"].isna(), "note"].value_counts()
    left_out = ", ".join(f"{reason} ({count:,})" for reason, count in reasons.items())
    return f"{text} Left out: {left_out}." if left_out else text


def on_threshold(found: Grouped, origin: str) -> Iterator[str]:
    """``origin`` says where the threshold was given, if it was."""
    value = f"The threshold, {found.threshold:.4g},"
    if found.threshold != found.belief.threshold or (origin and not found.used):
        yield f"{value} is {origin}."
    elif not found.used:
        yield f"{value} is an estimate from the distances: answers to the questions would test it."
    else:
        yield f"{value} rests on {counted(found.used, 'answer')}."
    if found.used:
        low, high = found.belief.interval
        more = "are unlikely to move it much" if found.is_settled else "would help"
        yield (
            f"Nine chances in ten that merges turn wrong between {low:.3g} and {high:.3g}. "
            f"More answers {more}."
        )


def on_models(contest: Contest) -> str:
    leader = contest.leader.name
    counts = "; ".join(
        f"against {duel.rival}, it was right on {duel.won} of {duel.won + duel.lost}"
        for duel in contest.duels
    )
    if contest.is_decided:
        best = "better" if len(contest.duels) == 1 else "best"
        return f"{leader} is the {best} model on this library. Where they disagree, {counts}."
    so_far = f"Where they disagree, {counts}. " * any(d.won + d.lost for d in contest.duels)
    more = "More answers may tell." if contest.is_worth_asking else "They are too close to tell."
    return f"The answers do not show which model to use. The groups are {leader}'s. {so_far}{more}"
