"""Identification when some of the probes are of people who are not in the gallery."""

import numpy as np

from bench.data.faces import Faces
from bench.protocols.disjoint import first_people
from bench.protocols.parts import (
    DEFAULT_TRAIN,
    Amount,
    AmountOrZero,
    Repeats,
    enrol,
    with_conditions,
)
from bench.protocols.split import Split
from bench.registry import protocol


@protocol
@with_conditions
def open_set(
    faces: Faces,
    *,
    train: AmountOrZero = DEFAULT_TRAIN,
    enrolled: Amount = 0.5,
    photos: Amount = 0.5,
    repeats: Repeats = 1,
    random_state: int = 0,
) -> list[Split]:
    """The first people train; some of the others are enrolled, and the rest must be turned away.

    ``photos`` of each enrolled person form the gallery; every other test face is a probe.
    """
    training, test = first_people(faces, train)
    rng = np.random.default_rng(random_state)
    draws = (enrol(faces, test, enrolled, photos, rng) for _ in range(repeats))
    return [Split(training, probes, gallery, task="open_set") for probes, gallery in draws]
