"""Attempts that a pipeline gave no answer to, and its score if each of them is an error."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from bench.arrays import Array
from bench.results.run import Run
from bench.statistics.estimates import Estimate
from bench.tasks.scores import Scored
from bench.tasks.tally import Tally
from bench.tasks.task import WITH_FAILURES, Measure


@dataclass(frozen=True, eq=False)
class Failures:
    """The ``share`` of attempts that failed."""

    share: float
    # How each person sways that share. Empty where all pipelines fail alike.
    influence: Array = field(default_factory=lambda: np.zeros(0))

    def counted_in(self, one: Estimate, measure: Measure) -> Estimate:
        """An estimate of this one measure, with every failure as an error."""
        [name], own = one.names, np.flatnonzero(self.influence)
        # Where the units are faces, people are further units.
        people = own + (one.units.max() + 1) * (one.resampled == "faces")
        units, kept = np.union1d(one.units, people), 1 - self.share
        influence, weights, photos = scattered = np.zeros((3, len(units)))
        scattered[:, np.searchsorted(units, one.units)] = one.influence[0], one.weights, one.photos
        merit, sign = measure.merit(one.values), 1 if measure.higher_is_better else -1
        influence *= kept
        influence[np.searchsorted(units, people)] -= sign * merit * self.influence[own]
        one = replace(one, names=(name + WITH_FAILURES,), values=measure.merit(merit * kept))
        return replace(one, influence=influence[None], units=units, weights=weights, photos=photos)


def failures_of(run: Run, cell: int) -> Failures:
    outcome = run.task(cell).outcome
    if outcome is Scored:
        return _of_scores(*run.outcomes(cell))
    specs = [one.spec for one in run.manifest.protocols]
    lost = run.faces.get(f"lost_pairs.{specs.index(run.manifest.cells[cell].protocol)}")
    if lost is not None:
        return _of_list(run, cell, lost)
    photos = _of_photos(run, cell)
    if not issubclass(outcome, Tally):
        return photos
    found = 1 - photos.share  # a pair needs both of its photos
    return Failures(1 - found**2, 2 * found * photos.influence)


def _of_scores(outcome: Scored) -> Failures:
    """The mean of the two kinds of pair, which error rates weigh alike."""
    if not outcome.failed:
        return Failures(0.0)
    share, influence = 0.0, np.zeros(outcome.queries.max() + 1)
    scored = {"genuine": outcome.query_genuine, "impostors": outcome.person_impostors}
    for (kind, counts), pairs in zip(scored.items(), outcome.pair_totals, strict=True):
        failed = outcome.failed[kind]
        part = failed.sum() / (failed + counts).sum()
        share += part / 2
        influence[outcome.queries] += (failed - part * (failed + counts)) * (1 - part) / pairs / 2
    return Failures(share, influence)


def _of_list(run: Run, cell: int, lost: Array) -> Failures:
    """Of the pairs that were skipped for all, those with a photo that this cell failed on."""
    outcome = run.outcomes(cell)[0]
    pairs = outcome.pair_totals.sum() + lost.shape[1]
    if not lost.size or "failed_model" not in run.faces:
        return Failures(lost.shape[1] / pairs)
    every, own = run.faces["failed_photos"], _own_photos(run, cell)
    person = np.full(every[:, 0].max() + 2, -1)  # the last is for a side that did not fail
    person[own[:, 0]] = own[:, 1]
    blamed = person[lost].max(axis=0)
    size = max(len(run.faces["people"]), every[:, 1].max() + 1)
    failed = np.bincount(blamed[blamed >= 0], minlength=size)
    tried = failed + np.bincount(run.faces["person"][outcome.sides[0]], minlength=size)
    return Failures(failed.sum() / pairs, (failed - failed.sum() * tried / tried.sum()) / pairs)


def _of_photos(run: Run, cell: int) -> Failures:
    data = run.manifest.data
    if "failed_model" not in run.faces:
        return Failures(data.failures / max(1, data.faces + data.failures))
    # Photos that only others failed on are left out of its scores, but it answered them.
    every, own = np.unique(run.faces["failed_photos"], axis=0), _own_photos(run, cell)
    tried = np.bincount(np.append(every[:, 1], run.faces["person"]))
    failed, share = np.bincount(own[:, 1], minlength=len(tried)), len(own) / tried.sum()
    return Failures(share, (failed - share * tried) / tried.sum())


def _own_photos(run: Run, cell: int) -> Array:
    """Photo and person, of those that gave no face at all, or none to a model that it uses."""
    record, models = run.manifest.cells[cell], run.faces["failed_model"]
    names = "|".join(map(re.escape, sorted(run.manifest.data.embeddings, key=len, reverse=True)))
    used = re.findall(rf"(?<!\w)({names})(?![\w=(])", record.representation_spec)
    is_own = np.isin(models, [*used, *record.finders, ""])
    return np.unique(run.faces["failed_photos"][is_own], axis=0)
