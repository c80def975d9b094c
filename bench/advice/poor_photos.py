"""Choosing the cut-off that a calibrated pipeline keeps, on people who do not set its threshold."""

from collections.abc import Mapping

import numpy as np

from bench.arrays import Array
from bench.comparisons.from_faces import Crowd
from bench.diagnosis.columns import varies
from bench.diagnosis.discard import Photos
from bench.errors import InputError
from bench.pipeline.cutoff import Cutoff
from bench.tasks.cases import Cases

_CHOOSING, _FEWEST_PEOPLE = 0.25, 10
# Where a pipeline misses fewer pairs than this, its hardest pairs stand in for the misses.
_HARDEST = 0.05


def choosers(person: Array, seed: int) -> Array:
    """Which faces are of the people who choose."""
    people = np.random.default_rng(seed).permutation(np.unique(person))
    chosen = np.isin(person, people[: round(_CHOOSING * len(people))])
    if (have := np.sum(np.bincount(person[chosen]) > 1)) < _FEWEST_PEOPLE:
        raise InputError(
            f"--discard lets a quarter of the people choose the cut-off. That takes "
            f"{_FEWEST_PEOPLE} with two photos or more, and there are {have}: give more people."
        )
    return chosen


def cutoff_for(crowd: Crowd, measures: Mapping[str, Array], share: float, fmr: float) -> Cutoff:
    """Of those that drop this share of the crowd, the one that leaves the fewest misses."""
    pairs, strangers = np.array(crowd.own_pairs()), crowd.finish(crowd.sample())
    distance = crowd.between(*pairs)
    limit = min(np.quantile(strangers, fmr), np.quantile(distance, 1 - _HARDEST))
    each = {"genuine": np.ones(len(distance), bool), "wrong": distance > limit}
    photos = Photos(np.arange(len(crowd.person)), Cases.of("fnmr", pairs, crowd.person, **each))
    signals = {name: values for name, values in measures.items() if varies(values)}
    for name, side in photos.ranked(signals, [share]).items():
        return photos.dropping(name, side, signals[name], [share])[0][0]
    raise InputError(
        "--discard needs a signal that can be measured of a new face, and these have none. "
        "Give the photos, or the embeddings as they were before being normalised."
    )
