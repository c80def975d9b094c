"""Who a pipeline is fitted on, and who its threshold is measured on: never the same people."""

from dataclasses import dataclass

import numpy as np

from bench.advice.calibration import Target
from bench.advice.thresholds import MAX_CLOSE_PAIRS, MAX_FACES, MAX_PHOTOS
from bench.arrays import Array
from bench.data.faces import Faces
from bench.errors import InputError
from bench.protocols.parts import labelled_rows, place_within_person


@dataclass(frozen=True, eq=False)
class Division:
    """Rows of the faces, each ascending, and sentences that say who they are."""

    fit: Array
    measured: Array
    notes: list[str]


def divide(faces: Faces, learns: bool, choosers: Array, target: Target, seed: int) -> Division:
    """``choosers`` are the names of the people whose scores picked the pipeline, if any did."""
    rng = np.random.default_rng(seed)
    rows = labelled_rows(faces)
    person = faces.person[rows]
    people = np.unique(person)
    aside = people[np.isin(faces.people[people], choosers)]
    trains = np.isin(
        faces.columns.get("split", np.full(len(faces), ""))[rows], ["train", "validation"]
    )
    needed = target.fewest_people
    if needed > MAX_FACES:
        raise _past_the_limit(target, MAX_FACES)
    reason = remedy = ""
    if len(aside):
        reason = "chose the run's winner, which flatters it on them"
        remedy = (
            " Give --data with people whom the run has not seen. To use everyone, at the price "
            "of that flattery, name the pipeline with --rep and --metric in place of --run."
        )
    elif learns and 0 < len(np.unique(person[trains])) < len(people):
        aside, reason = np.unique(person[trains]), "are marked for training"
    elif learns:
        aside = rng.permutation(people)[: len(people) // 2]
        reason = "were drawn at random, because the pipeline learns"
        remedy = f" That makes {2 * needed - 1:,} in all."
    left = len(people) - len(aside)
    if left < needed:
        have = f"and the data has {len(people):,}."
        if reason:
            have = f"and {left:,} are left: {len(aside):,} of the {len(people):,} {reason}."
        raise InputError(
            f"Too few people: {target}, takes at least {needed:,}, {have}{remedy} "
            f"About {3 * needed:,} give a threshold that is not overcautious, "
            "and a looser target needs fewer."
        )
    is_aside = np.isin(person, aside)
    notes = []
    if reason:
        use = "It is fitted on them" if learns else "They are set aside"
        notes.append(
            f"{len(aside):,} of the {len(people):,} people {reason}. {use}, "
            f"and the threshold comes from the other {left:,}."
        )
    measured = _affordable(faces, rows[~is_aside], target, rng, notes)
    return Division(rows[is_aside], measured, notes)


def _affordable(
    faces: Faces, rows: Array, target: Target, rng: np.random.Generator, notes: list[str]
) -> Array:
    """Past the limits, photos go before people, who are worth more; a second photo stays."""
    most = min(MAX_FACES, int(np.sqrt(MAX_CLOSE_PAIRS / target.pair_rate)))
    person = np.unique(faces.person[rows], return_inverse=True)[1]
    place = place_within_person(person, rng.permutation(len(rows)))
    each = int(
        np.clip(np.searchsorted(np.cumsum(np.bincount(place)), most, "right"), 2, MAX_PHOTOS)
    )
    order = rng.permutation(person.max() + 1)
    people = order[np.cumsum(np.minimum(np.bincount(person), each)[order]) <= most]
    if len(people) < target.fewest_people:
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
        f"{str(target).capitalize()}, takes {target.fewest_people:,} people, "
        f"and a calibration is limited to {faces:,} faces."
    )
