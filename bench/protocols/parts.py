"""What protocols are made of: ways to choose and assemble rows, and the options they share."""

import functools
import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from bench.arrays import Array
from bench.data.faces import Faces
from bench.errors import InputError
from bench.protocols.split import Split
from bench.registry import protocol

Misalignment = tuple[Annotated[float, Field(ge=0, le=180)], Annotated[float, Field(ge=0)]]
# The kinds of ilmnn.ImageDegradation.
Degradation = Literal["resolution", "blur", "compression", "mask", "lighting"]
TaskName = Literal["retrieval", "verification", "open_set"]
Strength = Annotated[float, Field(ge=0, le=1)]


def count_of(amount: float, total: int) -> int:
    """A count as it is, or a share of ``total`` rounded up."""
    if isinstance(amount, int):
        return amount
    # As the decimal that was typed: in floats, 0.07 * 100 is just over 7.
    return math.ceil(Fraction(str(amount)) * total)


def subject_rows(faces: Faces) -> Array:
    """The faces that protocols divide: all but the distractors."""
    if "split" not in faces.columns:
        return np.arange(len(faces))
    distractor = faces.columns["split"] == "distractor"
    both = np.intersect1d(faces.person[distractor], faces.person[~distractor])
    if len(both):
        raise InputError(
            f"{str(faces.people[both[0]])!r} is both a distractor and a person to find: "
            "give the distractors labels of their own."
        )
    if distractor.all():
        raise InputError("Every face is a distractor: mark some as query, gallery or test.")
    return np.flatnonzero(~distractor)


def labelled_rows(faces: Faces) -> Array:
    """All but the distractors, whose people are unknown."""
    return np.flatnonzero(faces.columns.get("split", np.full(len(faces), "")) != "distractor")


def number_people(faces: Faces, rows: Array) -> tuple[Array, Array]:
    """Each row's person, numbered from 0 in natural order among these rows; and their photos."""
    _, person, photos = np.unique(faces.person[rows], return_inverse=True, return_counts=True)
    return person, photos


def place_within_person(person: Array, order: Array) -> Array:
    """Each face's position, from 0, among its person's faces when they are taken in ``order``."""
    by_person = order[np.argsort(person[order], kind="stable")]
    photos = np.bincount(person)
    place = np.empty(len(person), np.int64)
    place[by_person] = np.arange(len(person)) - np.repeat(np.cumsum(photos) - photos, photos)
    return place


def deal_people(photos: Array, folds: int, rng: np.random.Generator) -> Array:
    """Each person's fold. People with one photo are dealt last, so every fold gets matches."""
    order = rng.permutation(len(photos))
    order = order[np.argsort(photos[order] < 2, kind="stable")]
    return np.argsort(order) % folds


def tracks(faces: Faces) -> Array:
    """For each face, a number from 0 that it shares with its person's others from its camera."""
    camera = np.unique(faces.columns["camera"], return_inverse=True)[1]
    return np.unique(camera * len(faces) + faces.person, return_inverse=True)[1]


def gallery_sizes(amount: float, photos: Array) -> Array:
    """How many of each person's photos enter the gallery. A share leaves one to query with."""
    most = photos if isinstance(amount, int) else np.maximum(photos - 1, 1)
    totals, inverse = np.unique(photos, return_inverse=True)
    sizes = np.array([min(count_of(amount, n), n) for n in totals.tolist()], np.int64)
    return np.minimum(sizes[inverse], most)


def enrol(
    faces: Faces, rows: Array, enrolled: float, photos: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Probes and gallery. Only people who keep a photo to probe with can be enrolled."""
    person, totals = number_people(faces, rows)
    sizes = gallery_sizes(photos, totals)
    eligible = np.flatnonzero(sizes < totals)
    if not len(eligible):
        raise InputError(
            f"photos={photos} leaves no probe of an enrolled person: "
            f"no test person has more than {totals.max()}."
        )
    count = count_of(enrolled, len(eligible))
    most = min(len(eligible), len(totals) - 1)
    if count > most:
        raise InputError(
            f"enrolled={enrolled} is too many for the {len(totals)} test people, "
            f"of whom one must stay unknown: use enrolled={most} or less."
        )
    in_gallery = np.isin(person, rng.permutation(eligible)[:count])
    in_gallery &= place_within_person(person, rng.permutation(len(rows))) < sizes[person]
    return rows[~in_gallery], rows[in_gallery]


def for_task(faces: Faces, split: Split, task: str, seed: int) -> Split:
    """An open set needs strangers: where there are none, half of the people leave the gallery."""
    if task == "open_set" != split.task:
        rng, asking = np.random.default_rng(seed), faces.person[split.query]
        if np.isin(split.query, split.gallery).any():
            probes, enrolled = enrol(faces, split.query, 0.5, 0.5, rng)
            others = split.gallery[~np.isin(faces.person[split.gallery], asking)]
            split = replace(split, query=probes, gallery=np.union1d(enrolled, others))
        elif np.isin(asking, faces.person[split.gallery]).all():
            people = rng.permutation(np.unique(asking))
            known = ~np.isin(faces.person, people[: len(people) // 2])
            parts = {name: getattr(split, name) for name in ("train", "gallery", "validation")}
            kept: dict[str, Any] = {k: v[known[v]] for k, v in parts.items() if v is not None}
            split = replace(split, **kept)
    return replace(split, task=task)


def _conditioned(
    faces: Faces,
    split: Split,
    *,
    task: TaskName | None = None,
    misalign: Misalignment = (0, 0),
    cross_camera: bool | None = None,
    enrol_mean: bool = False,
    degrade: Degradation | None = None,
    strength: Strength | None = None,
    random_state: int = 0,
) -> Split:
    """The split under the options that all protocols share, with the distractors in its gallery."""
    split = for_task(faces, split, task, random_state) if task else split
    if cross_camera is None:  # if nobody was seen by two cameras, no match would be left
        cross_camera = "camera" in faces.columns and int(tracks(faces).max()) >= len(faces.people)
    if "split" in faces.columns:
        distractors = np.flatnonzero(faces.columns["split"] == "distractor")
        split = replace(split, gallery=np.union1d(split.gallery, distractors))
    if split.validation is not None and not len(split.validation):
        split = replace(split, validation=None)
    if enrol_mean and np.isin(split.query, split.gallery).any():
        raise InputError(
            "enrol_mean needs queries that are not in the gallery, as under closed_set or open_set."
        )
    if (degrade is None) != (strength is None):
        raise InputError("Give degrade and strength together, as in degrade='blur', strength=0.5.")
    degrees, pixels = map(float, misalign)
    return replace(
        split,
        cross_camera=cross_camera,
        misalignment=(degrees, pixels),
        enrol_mean=enrol_mean,
        degradation=(degrade, float(strength)) if degrade and strength else None,
    )


def conditioned_protocol(divide: Callable[..., list[Split]]) -> Callable[..., list[Split]]:
    """Register a protocol, with the keyword arguments of :func:`_conditioned` added to its own."""
    own = inspect.signature(divide).parameters
    shared = dict([*inspect.signature(_conditioned).parameters.items()][2:])

    @functools.wraps(divide)
    def divided(faces: Faces, **arguments: Any) -> list[Split]:
        options, others = ({k: arguments[k] for k in arguments.keys() & ks} for ks in (shared, own))
        return [_conditioned(faces, split, **options) for split in divide(faces, **others)]

    parameters = [*own.values(), *(shared[name] for name in shared if name not in own)]
    divided.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    divided.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return protocol(divided)
