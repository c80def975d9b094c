"""Who a pipeline is fitted on, and who its threshold is measured on: never the same people."""

import numpy as np

from bench.advice.gallery import stand_ins
from bench.advice.target import Target
from bench.arrays import Array
from bench.data.faces import Faces
from bench.errors import InputError
from bench.protocols.parts import place_within_person

MAX_FACES, MAX_PHOTOS, MAX_CLOSE_PAIRS = 20_000, 100, 1_000_000


def divide(
    faces: Faces, rows: Array, learns: bool, target: Target, seed: int, notes: list[str]
) -> tuple[Array, Array]:
    """Of these rows, those to fit on and those to measure. A sentence on it joins ``notes``."""
    person = faces.person[rows]
    people, split = np.unique(person), faces.columns.get("split", np.full(len(faces), ""))
    aside, who = np.unique(person[np.isin(split[rows], ["train", "validation"])]), "marked to train"
    if not 0 < len(aside) < len(people):
        aside = np.random.default_rng(seed).permutation(people)[: len(people) // 2]
        who = "drawn at random"
    fitted = np.isin(person, aside) & learns
    photos = np.unique(person[~fitted], return_counts=True)[1]
    have = f"The data has {len(people):,}."
    if learns:
        have = (
            f"The pipeline learns, so it is fitted on {len(aside):,} people {who}, and the "
            f"threshold is set on the other {len(photos):,}."
        )
        notes.append(have)
    extra = stand_ins(photos, target.photos_enrolled)
    if (needed := target.fewest_people(extra)) > MAX_FACES:
        raise _past_the_limit(target, MAX_FACES)
    if len(photos) < needed:
        shared = f" shared among {target.rivals:,} pipelines" * (target.rivals > 1)
        looser = target.within_reach(len(photos), extra)
        raise InputError(
            f"Too few people: {target}{shared}, takes at least {needed:,}. {have} "
            f"Give --data with more people{looser and ', or '}{looser}."
        )
    return rows[fitted], rows[~fitted]


def affordable(faces: Faces, rows: Array, target: Target, seed: int, notes: list[str]) -> Array:
    """Past the limits, photos go before people, who are worth more; one to search with stays."""
    rng = np.random.default_rng(seed)
    most = min(MAX_FACES, int(np.sqrt(MAX_CLOSE_PAIRS / target.pair_rate)))
    person = np.unique(faces.person[rows], return_inverse=True)[1]
    place = place_within_person(person, rng.permutation(len(rows)))
    fitting = int(np.searchsorted(np.cumsum(np.bincount(place)), most, "right"))
    each = max(min(fitting, MAX_PHOTOS), target.photos_enrolled + 1)
    order = rng.permutation(person.max() + 1)
    people = order[np.cumsum(np.minimum(np.bincount(person), each)[order]) <= most]
    if len(people) < min(target.fewest_people(), len(order)):
        raise _past_the_limit(target, most)
    kept = rows[(place < each) & np.isin(person, people)]
    if len(kept) < len(rows):
        who = "all" if len(people) == len(order) else f"{len(people):,} of the"
        notes.append(
            f"To bound time and memory, {len(kept):,} of {len(rows):,} faces were drawn at "
            f"random: up to {each} photos each of {who} {len(order):,} people."
        )
    return kept


def _past_the_limit(target: Target, faces: int) -> InputError:
    return InputError(
        f"{str(target).capitalize()}, takes {target.fewest_people():,} people, "
        f"and a calibration is limited to {faces:,} faces."
    )
