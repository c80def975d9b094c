"""A row of the results: what was run, what it cost, and where it stands among its rivals."""

from collections import Counter
from dataclasses import dataclass
from math import nan
from statistics import fmean
from typing import Self

import numpy as np

from bench.results.benchmarks import benchmark_names
from bench.results.manifest import Status
from bench.results.run import Run
from bench.results.scores import cell_scores
from bench.tasks.task import Measure

# Savings count from these factors on, and in time from so many seconds: less is timing noise.
_SMALLER, _FASTER, _LEAST_SECONDS = 1.5, 2, 0.2


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Those that every ``results.csv`` has, in order; the defaults are for a cell that did not run.

    The measures stand between ``reason`` and ``best``. The manual explains them all.
    """

    cell: int
    task: str
    protocol: str
    representation: str
    metric: str
    status: Status
    reason: str
    best: bool = False
    ties_best: bool = False
    p_value: float = nan
    selected: bool
    validation: float = nan
    tuned: str = ""
    uses_gallery: bool
    feature_size: int = 0
    feature_seconds: float = nan
    fit_seconds: float = nan
    query_seconds: float = nan
    trials: int = 0
    people: int = 0
    resampled: str = ""
    queries: int = 0
    unmatched: int = 0
    tied: int = 0
    notes: str = ""
    dataset: str
    recommended: bool = False
    rank: float = nan
    ranked_by: str = ""
    chance: float = nan
    gap_low: float = nan
    gap_high: float = nan
    bytes_per_face: float = nan
    representation_spec: str
    metric_spec: str
    benchmark: str


@dataclass(frozen=True, kw_only=True)
class Row(Columns):
    """With what the verdict is made of."""

    pipeline: str
    measure: Measure  # the one that it is ranked by
    score: float = nan
    low: float = nan
    high: float = nan
    merit: float = nan  # the score, turned so that higher is better
    margin: float = nan  # how far behind the truly best a pipeline may be, and still do
    failed: float = nan  # the share of attempts that it gave no answer to

    @classmethod
    def of(cls, run: Run, index: int) -> Self:
        """Before it is set against its rivals."""
        cell, task = run.manifest.cells[index], run.task(index)
        facts = cell.model_dump(exclude={"trials", "exact", "finders"})
        facts.update(cell=index, dataset=run.manifest.data.name, pipeline=cell.pipeline)
        facts["benchmark"] = benchmark_names(run.manifest).get(cell.protocol, "")
        facts["measure"] = task.measure(task.main)
        if not (trials := cell.trials):
            return cls(**facts)
        outcomes, estimate = run.outcomes(index), cell_scores(run)[index]
        # Earlier formats validated by the main measure, whatever ranks the cells now.
        validated = task.ranked_by(outcomes) if run.manifest.format_version > 2 else task.main
        validations = [trial.validation for trial in trials if trial.validation is not None]
        choices = Counter(", ".join(f"{k}={v}" for k, v in t.tuned.items()) for t in trials)
        faces = [outcome.counted() for outcome in outcomes]
        facts |= {key: len(np.unique(np.hstack([f[key] for f in faces]))) for key in faces[0]}
        return cls(
            **facts,
            validation=task.measure(validated).merit(fmean(validations or [nan])),
            tuned="; ".join(c + f" ({n}×)" * (len(choices) > 1) for c, n in choices.most_common()),
            feature_size=max(trial.feature_size for trial in trials),
            feature_seconds=fmean(trial.feature_seconds for trial in trials),
            fit_seconds=fmean(trial.fit_seconds for trial in trials),
            query_seconds=fmean(trial.query_seconds for trial in trials),
            trials=len(trials),
            people=estimate.people,
            resampled=estimate.resampled,
            notes=" ".join(dict.fromkeys(note for trial in trials for note in trial.notes)),
            bytes_per_face=max(t.bytes_per_face or 4 * t.feature_size for t in trials) or nan,
        )

    @property
    def where(self) -> str:
        """Its condition, for a sentence."""
        return f"{self.benchmark or self.protocol} on {self.dataset}"

    @property
    def is_behind(self) -> bool:
        """Shown not to be the best, and not shown to be near enough."""
        return not self.ties_best and self.gap_high > self.margin

    @property
    def seconds(self) -> float:
        return self.feature_seconds + self.fit_seconds + self.query_seconds

    def is_smaller(self, other: Self) -> bool:
        return _SMALLER * self.bytes_per_face <= other.bytes_per_face

    def is_cheaper(self, other: Self) -> bool:
        """Clearly smaller or faster, and not clearly the worse in the other way."""
        faster = _is_less(self.seconds, other.seconds) - _is_less(other.seconds, self.seconds)
        return faster + self.is_smaller(other) - other.is_smaller(self) > 0

    def undercuts(self, other: Self) -> bool:
        """Smaller or quicker to answer a query, and the worse in neither."""
        if self.bytes_per_face == other.bytes_per_face:
            return _is_less(self.query_seconds, other.query_seconds)
        slower = _is_less(other.query_seconds, self.query_seconds)
        return self.bytes_per_face < other.bytes_per_face and not slower


def _is_less(seconds: float, others: float) -> bool:
    return _FASTER * seconds <= others and others - seconds >= _LEAST_SECONDS
