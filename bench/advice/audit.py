"""Labels that the distances contradict: wrong names, second names, and copies of a photo."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.data.faces import Faces
from bench.errors import Caution, MethodCaution
from bench.messages import counted
from bench.ranking.people import People

MAX_FACES = 100_000
# How many of a photo's nearest strangers suggest a rival, and how many of a person's nearest
# others show how crowded it is around them.
_NEIGHBOURS = 10
# The photos that are farthest from their own person have more rivals, and get a deeper search.
_DEEPER_PHOTOS, _DEEPER_NEIGHBOURS = 1000, 100
# A person's nearest others are sought among this many, whose most typical photos are nearest.
_SHORTLIST = 24
# In standard deviations of the distance between one person's photos.
_LISTED, _ALIAS_REACH, _COPY_GAP = 1, 2, 5
# A weak pipeline gives real errors low scores too, so a short list is filled up to this length.
_WORTH_A_LOOK = 100
# With a larger share of suspects, the pipeline is likelier at fault than the labels.
_TOO_MANY = 0.2


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """What to look at, likeliest first. Made by ``bench.audit``; rows count from 0.

    Attributes:
        suspects: Photos that may have the wrong name: ``row``, ``name``, ``person``,
            ``looks_like``, ``score``, that person's nearest photo as ``looks_like_row`` and
            ``looks_like_name``, and any ``group``.
        aliases: People who may be one person: ``person``, ``other``, ``score``, and the two
            photos, as ``person_row`` and ``other_row``, ``person_name`` and ``other_name``.
        duplicates: Photos that are nearly the same: ``row``, ``name``, ``person``, ``split``,
            the same for the ``other``, their ``distance``, and ``across_split``.
        notes: What was chosen for the user, what could not be checked, and the cautions as text.
        cautions: What puts the lists themselves in doubt. They are also raised as warnings.
    """

    suspects: pd.DataFrame
    aliases: pd.DataFrame
    duplicates: pd.DataFrame
    notes: list[str]
    cautions: list[Caution]

    @property
    def answer(self) -> str:
        """What was found, in a sentence."""
        across = int(self.duplicates["across_split"].sum())
        leaks = f", {across:,} of them across the split" if across else ""
        suspects = counted(len(self.suspects), "suspect label")
        aliases = counted(len(self.aliases), "possible second name")
        duplicates = counted(len(self.duplicates), "near-duplicate")
        return f"To look at: {suspects}, {aliases} and {duplicates}{leaks}."

    def __repr__(self) -> str:
        return f"<Audit. {self.answer}>"


def audit(faces: Faces, people: People, rows: Array, progress: Callable[[int], object]) -> Audit:
    """``rows`` says which of the faces each of the people's photos is."""
    photos = np.arange(len(rows))
    strangers = people.strangers(photos, _NEIGHBOURS, progress)
    stranger, apart = (array[:, 0] for array in strangers)
    own, sibling, twin, twin_apart = people.measure(photos, people.person, _among_own)
    checked = people.photos[people.person] > 1
    # Without second photos, the nearest other person is the only yardstick there is.
    yardstick, usual = (own[checked], sibling[checked]) if checked.any() else (apart, apart)
    spread = float(_deviation(yardstick) or yardstick.std() or 1)

    listed = rows if faces.source_rows is None else faces.source_rows[rows]
    labels, split = faces.labels[rows], faces.columns.get("split", np.full(len(faces), ""))[rows]

    def names(photos: Array) -> Array:
        return np.array([faces.name_of(row) for row in rows[photos]], dtype=str)

    def described(photos: Array, prefix: str = "") -> dict[str, Array]:
        columns = {"row": listed[photos], "name": names(photos), "person": labels[photos]}
        return {prefix + name: column for name, column in columns.items()}

    doubted, rivals, doubts = _doubts(people, own, *strangers)
    shown = slice(max(np.sum(doubts > _LISTED * spread), _WORTH_A_LOOK))
    suspects = described(doubted[shown]) | {"looks_like": labels[rivals[shown]]}
    suspects |= {"score": doubts[shown] / spread, "looks_like_row": listed[rivals[shown]]}
    suspects["looks_like_name"] = names(rivals[shown])
    if "group" in faces.columns:
        suspects["group"] = faces.columns["group"][rows[doubted[shown]]]

    others, means = _nearest_people(people, own, stranger, apart)
    one, other, scores = _aliases(people, others, means, float(np.median(yardstick)), spread)
    aliases = {"person": labels[one], "other": labels[other], "score": scores}
    aliases |= {"person_row": listed[one], "other_row": listed[other]}
    aliases |= {"person_name": names(one), "other_name": names(other)}

    nearest = np.array([np.where(apart < twin_apart, stranger, twin), stranger], int)
    distances = np.array([np.minimum(twin_apart, apart), apart])
    copy, original, distances = _copies(people, split, usual, nearest, distances)
    duplicates = described(copy) | {"split": split[copy]} | described(original, "other_")
    duplicates |= {"other_split": split[original], "distance": distances}
    duplicates["across_split"] = split[copy] != split[original]

    found = Audit(pd.DataFrame(suspects), pd.DataFrame(aliases), pd.DataFrame(duplicates), [], [])
    if len(doubted) > _TOO_MANY * checked.sum():
        weak = (
            f"This pipeline doubts the labels of {len(doubted):,} of the {len(rows):,} photos "
            f"({len(doubted) / len(rows):.0%}), so expect most suspects to be merely hard photos. "
            "A stronger one, such as a face network, doubts fewer."
        )
        found.cautions.append(MethodCaution(weak))
    if not checked.all():
        found.notes.append(
            f"{np.sum(~checked):,} of the {len(rows):,} photos are their person's only one. A "
            "wrong name on one of those can show only as a second name or a duplicate."
        )
    return found


def _deviation(values: Array) -> float:
    """The standard deviation, estimated so that outliers do not move it."""
    return 1.4826 * float(np.median(np.abs(values - np.median(values))))


def _noise(photos: Array, other_photos: Array) -> Array:
    """How unsure a gap between two sets of distances is: less with more photos, never nil."""
    return np.sqrt(0.5 + 1 / photos + 1 / other_photos)


def _among_own(photos: Array, others: Array, distances: Array) -> list[Array]:
    """The median distance to the person's other photos, that to just one of them, the nearest of
    them, and the distance to it. A person's only photo is infinitely far from the others."""
    distances[others == photos[:, None]] = np.inf
    each, count = np.arange(len(photos)), max(1, distances.shape[1] - 1)
    # The first of equally near ones, so that of several copies all but the first are listed.
    nearest = np.where(distances > distances.min(axis=1)[:, None], np.inf, others).min(axis=1)
    distances.sort(axis=1)
    median = (distances[:, (count - 1) // 2] + distances[:, count // 2]) / 2
    return [median, distances[each, photos % count], nearest, distances[:, 0]]


def _doubts(people: People, own: Array, strangers: Array, apart: Array) -> list[Array]:
    """The photos nearer to another person than to their own, the clearest first; that person's
    nearest photo; and how much nearer they are."""
    reach = np.where(np.isfinite(own), own, -np.inf)
    crowded = np.flatnonzero(apart[:, -1] < reach)
    deeper = crowded[np.argsort((apart[:, 0] - own)[crowded], kind="stable")[:_DEEPER_PHOTOS]]
    more, more_apart = people.strangers(deeper, _DEEPER_NEIGHBOURS)
    photo = np.r_[np.arange(len(own)).repeat(_NEIGHBOURS), deeper.repeat(_DEEPER_NEIGHBOURS)]
    found = np.array([photo, np.append(strangers, more)]), np.append(apart, more_apart)
    (photo, rival), nearest = (array[..., found[1] < reach[photo]] for array in found)
    first = np.unique(photo * len(own) + people.person[rival], return_index=True)[1]
    photo, rival, nearest = photo[first], rival[first], nearest[first]
    person, other = people.person[photo], people.person[rival]
    # Halfway between a person's nearest photo, which may itself be misfiled, and their mean.
    likeness = (nearest + people.mean_distance(photo, other)) / 2
    doubts = (own[photo] - likeness) / _noise(people.photos[person] - 1, people.photos[other])
    order = np.argsort(-doubts, kind="stable")[: np.sum(doubts > 0)]
    order = order[np.sort(np.unique(photo[order], return_index=True)[1])]
    return [photo[order], rival[order], doubts[order]]


def _aliases(
    people: People, neighbours: Array, distance: Array, typical: float, spread: float
) -> list[Array]:
    """People as close as one person's photos, and clearly closer than those around either.

    Gives the closest photo of each, and the score. A network crowds some groups of people
    together, and without the second test their lookalikes would fill the list.
    """
    one, place = np.nonzero(distance[:, :-1] <= typical + _ALIAS_REACH * spread)
    other, apart = neighbours[one, place], distance[one, place]
    around = np.median(distance[:, 1:], axis=1) if len(one) else np.empty(0)
    gap = (around[one] + around[other]) / 2 - apart
    scores = gap / spread / _noise(people.photos[one], people.photos[other])
    one, other = np.sort([one, other], axis=0)
    first = np.unique(one * len(distance) + other, return_index=True)[1]
    order = first[np.argsort(-scores[first], kind="stable")[: np.sum(scores[first] > _LISTED)]]
    photos = np.array(list(map(people.closest_photos, one[order], other[order])), int)
    return [*photos.reshape(-1, 2).T, scores[order]]


def _nearest_people(people: People, own: Array, stranger: Array, apart: Array) -> list[Array]:
    """Each person's nearest others by mean distance, and those distances."""
    everyone, k = np.arange(len(people.photos)), min(_SHORTLIST, len(people.photos) - 1)
    typical, nearest = (np.lexsort((key, people.person))[people.starts] for key in (own, apart))
    one_each = People(people.distance, people.vectors[typical], everyone, people.threads)
    others, photos = one_each.strangers(everyone, k)[0], np.flatnonzero(people.sampled)
    # No photo is typical of a name that holds two people, so the nearest stranger is tried too.
    rival = people.person[stranger[nearest]]
    others[:, -1] = np.where((others == rival[:, None]).any(axis=1), others[:, -1], rival)
    person, sums = people.person[photos], np.zeros(others.shape)
    means = people.mean_distance(photos.repeat(k), others[person].ravel())
    np.add.at(sums, person, means.reshape(-1, k) / np.bincount(person)[person, None])
    order = np.argsort(sums, axis=1, kind="stable")[:, : _NEIGHBOURS + 1]
    return [np.take_along_axis(array, order, axis=1) for array in (others, sums)]


def _copies(
    people: People, split: Array, usual: Array, nearest: Array, distance: Array
) -> list[Array]:
    """Pairs far closer than two photos of one person usually are, the later photo first, and their
    distances. ``nearest`` holds each photo's nearest of all, and that of another person."""
    seen = np.append(usual, distance[0])
    limit = np.median(usual) - _COPY_GAP * _deviation(usual)
    if seen.min() >= 0:
        # In logarithms, a distance and its square agree. A few photos can agree by chance on a
        # tiny spread, so a copy is also under half as far.
        logs = np.log(np.maximum(usual, seen[seen > 0].min(initial=2 * seen.max() or 1) / 2))
        limit = np.exp(np.median(logs) - max(_COPY_GAP * _deviation(logs), np.log(2)))
    photo = np.tile(np.arange(len(split)), 2)
    found: list[tuple[Array, ...]] = [(photo, nearest.ravel(), distance.ravel())]
    if len(set(split)) > 1:
        # A copy in another split may hide behind a closer one.
        hiding = np.flatnonzero((distance[0] < limit) & (split[nearest[0]] == split))
        splits = People(people.distance, people.vectors, split, people.threads)
        found.append((hiding, *(array[:, 0] for array in splits.strangers(hiding, 1))))
    photo, partner, distance = map(np.concatenate, zip(*found, strict=True))
    pairs = np.sort([photo, partner], axis=0)[::-1, distance < limit]
    (copy, original), first = np.unique(pairs, axis=1, return_index=True)
    distance = distance[distance < limit][first]
    same_person = people.person[copy] == people.person[original]
    order = np.lexsort((distance, same_person, split[copy] == split[original]))
    return [copy[order], original[order], distance[order]]
