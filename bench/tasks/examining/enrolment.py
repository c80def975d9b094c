"""How many photos to enrol: the same searches against a gallery with more photos of everyone."""

import math
from dataclasses import replace

import numpy as np

from bench.arrays import Array
from bench.metrics.fitting import space
from bench.metrics.fixed.base import FixedDistance
from bench.metrics.fixed.reduction import Reduction
from bench.protocols.parts import place_within_person
from bench.ranking.exact.blocks import is_built_in
from bench.statistics.staircase import allowed_false_alarms, is_measurable
from bench.tasks.setup import Setup

_ENROLLED, _SEARCHES = (1, 2, 3, 5), 3
_FALSE_ALARM_RATES = (0.01, 0.1)
_FEWEST_PEOPLE, _MOST_PEOPLE = 20, 500
# People squared, times features. It keeps this to a small part of any trial.
_WORK = 2**25


def enrolment(setup: Setup, learns: bool, seed: int) -> dict[str, Array]:
    """``enrolment.*``: for each search its ``person``, and whether it is ``missed`` by the nearest
    photo and by the mean, for each number ``enrolled``, at the ``fpir``. Empty if too few people
    have enough photos, or if photos cannot be taken one by one."""
    faces, split, stages = setup.faces, setup.split, setup.stages
    is_plain = stages.distance.component.is_built_in and not (stages.decision or stages.searcher)
    if not is_plain or split.cross_camera or "template" in faces.columns:
        return {}
    size = min(_MOST_PEOPLE, math.isqrt(_WORK // setup.queries.values.shape[1]))
    trained = faces.person[split.train if learns else []]
    for most in _ENROLLED[:0:-1]:
        asking, listed = _chosen(setup, most, max(size, _FEWEST_PEOPLE), trained, seed)
        rates = [rate for rate in _FALSE_ALARM_RATES if is_measurable(rate, len(asking))]
        if rates and len(listed) >= _FEWEST_PEOPLE:
            break
    else:
        return {}
    sides = setup.queries.take(asking), setup.gallery.take(listed.ravel())
    found = space(replace(stages, reranks=()), *sides, (asking, listed.ravel()), setup.seed)[0]
    if not is_built_in(distance := found.distance):
        return {}
    person = faces.person[split.query[asking]]
    own = np.searchsorted(faces.person[split.gallery[listed[:, 0]]], person)
    gallery, counts = found.gallery.reshape(*listed.shape, -1), [k for k in _ENROLLED if k <= most]
    to_each = [_reduced(distance, found.queries, gallery[:, at]) for at in range(most)]
    missed = [
        [_missed(values, own, rates[0]) for values in (np.minimum.reduce(to_each[:k]), to_mean)]
        for k in counts
        for to_mean in [_reduced(distance, found.queries, gallery[:, :k].mean(axis=1, dtype=float))]
    ]
    arrays = {"person": person, "missed": missed, "enrolled": counts, "fpir": rates[0]}
    return {f"enrolment.{name}": np.array(values) for name, values in arrays.items()}


def _chosen(setup: Setup, each: int, size: int, trained: Array, seed: int) -> tuple[Array, Array]:
    """Positions of the queries that search, and ``(people, each)`` in the gallery, by person."""
    split, person, rng = setup.split, setup.faces.person, np.random.default_rng(seed)
    people = np.intersect1d(
        np.flatnonzero(np.bincount(person[split.gallery]) >= each), person[split.query]
    )
    people = np.setdiff1d(people, trained)

    def some(rows: Array, free: Array, count: int) -> Array:
        at = np.flatnonzero(free & np.isin(person[rows], people))
        if not len(at):
            return at
        who = np.unique(person[rows[at]], return_inverse=True)[1]
        place = place_within_person(who, rng.permutation(len(at)))
        order = np.lexsort((place, who))
        return at[order][place[order] < count]

    listed = some(split.gallery, np.array(True), each)
    asking = some(split.query, ~np.isin(split.query, split.gallery[listed]), _SEARCHES)
    people = rng.permutation(np.unique(person[split.query[asking]]))[:size]
    listed = listed[np.isin(person[split.gallery[listed]], people)].reshape(-1, each)
    return asking[np.isin(person[split.query[asking]], people)], listed


def _reduced(distance: FixedDistance, queries: Array, gallery: Array) -> Array:
    """Values in the order of the distances. The usual ones need no compiled loop to be loaded."""
    if distance.reduction != Reduction.SQUARES:
        return distance.pairwise(queries, gallery)
    a, b = (distance.embedded(rows) for rows in (queries, gallery))
    a, b = a - a[0], b - a[0]
    return np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * a @ b.T


def _missed(values: Array, own: Array, fpir: float) -> Array:
    """Each search is also a stranger's, in the gallery without its own person."""
    rows, others = np.arange(len(own)), values.copy()
    others[rows, own] = np.inf
    others = others.min(axis=1)
    refused = np.sort(others)[allowed_false_alarms(fpir, len(own))]
    return ~(values[rows, own] < np.minimum(others, refused))
