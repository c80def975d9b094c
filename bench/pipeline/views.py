"""Faces as the pipelines that find their own see them, with the photos in which they find none."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from bench.arrays import Array, digest
from bench.data.faces import Faces, Failure
from bench.data.images.view import View
from bench.data.messages import counted, listed
from bench.data.undecoded import decoded, size_of
from bench.detection.cropping import faces_in
from bench.detection.detections import RULES, Detection
from bench.detection.finder import Aligned, Finder, face_at
from bench.detection.layouts import named
from bench.detection.templates import TEMPLATES
from bench.errors import InputError, UndefinedError
from bench.pipeline.looking import UNREADABLE, Looker, Source, Way
from bench.representations.chain import Chain, is_pretrained
from bench.representations.face_crop import parted
from bench.representations.selection import heads_of
from bench.spec import Spec, Tune

NO_FACE, NO_IMAGE = "no face found", "cannot be read as an image"
_INSIGHTFACE = TEMPLATES["arcface"]
# So many images are asked whether they are aligned. Detectors disagree by about two pixels.
_EXAMPLES, _ALIGNED_PIXELS = 24, 4.0

Wanted = list[tuple[Finder, dict[str, Chain]]]


def with_views(
    faces: Faces, representations: Iterable[Spec], looker: Looker, every: bool = False
) -> Faces:
    """The faces, ready for these representations: only those that every one of them finds."""
    wanted: dict[str, tuple[Finder, dict[str, Chain]]] = {}
    are_whole = False
    for spec in {str(v): v for one in representations for v, _ in one.variants(Tune)}.values():
        finder, rest = parted(spec) if faces.has_images else (None, spec)
        if finder is None:
            is_run = all(step.component.is_available for step in spec.walk())
            are_whole |= is_run and not all(head.uses_embeddings for head in heads_of(spec))
            continue
        networks = wanted.setdefault(str(finder), (finder, {}))[1]
        blank = np.zeros((0, finder.template.size, finder.template.size, 3), np.uint8)
        for head in filter(is_network, heads_of(rest)):
            if str(head) not in networks:
                networks[str(head)] = Chain(head, 0).fit(blank, np.arange(0), np.zeros((0, 5, 2)))
    if faces.aligned and all(finder.always_detects for finder, _ in wanted.values()):
        idle = "--aligned changed nothing: it is for networks that follow no detector."
        faces = replace(faces, warnings=(*faces.warnings, idle))
    if not wanted or are_whole:
        faces = decoded(faces)
    if not wanted:
        return faces
    found = looked_at(faces, [*wanted.values()], looker, every, are_whole)
    if not len(found):
        raise InputError(
            f"No face was found in any of the {len(faces):,} images of {faces.name}. If they are "
            "faces that are cut for the network already, pass --aligned."
        )
    return found


def is_network(head: Spec) -> bool:
    """Whether these steps are run as the photos are read. A user's code runs in a worker."""
    ours = all(step.component.is_built_in for step in head.walk())
    return ours and is_pretrained(head) and not head.uses_embeddings


def finders_of(representation: Spec) -> list[str]:
    """The names of its views: more than one if it tunes its alignment or its detector."""
    finders = (parted(variant)[0] for variant, _ in representation.variants(Tune))
    return [*dict.fromkeys(str(finder) for finder in finders if finder)]


def seen_for(faces: Faces, representation: Spec) -> Faces:
    """Faces that have views, as this representation takes them."""
    return seen_by(faces, parted(representation)[0])


def seen_by(faces: Faces, finder: Finder | None) -> Faces:
    """With its crops as the samples, and no view but its own."""
    if finder and str(finder) not in faces.views:
        raise UndefinedError(
            "finding faces needs images, and the data holds feature vectors (if they are pixels, "
            "give --image-size)"
        )
    if not faces.views:
        return faces
    seen = copy.copy(faces)  # which keeps what has been worked out about its people
    vars(seen).update(views={}, fingerprint=faces.fingerprint)
    if finder:
        view = faces.views[str(finder)]
        own = {"samples": view.crops, "landmarks": view.facts["points"].astype(float)}
        fingerprint = digest(faces.fingerprint, view.key)
        vars(seen).update(own, views={str(finder): view}, fingerprint=fingerprint)
    return seen


def looked_at(
    faces: Faces, wanted: Wanted, looker: Looker, every: bool = False, keep_images: bool = False
) -> Faces:
    """The samples become the first finder's crops, unless some pipeline needs the images."""
    ways, notes, warnings = [], [], []
    for finder, networks in wanted:
        source, note, warning = _source(faces, finder, looker)
        ways.append(Way(finder, source, every, networks))
        notes, warnings = [*notes, note], [*warnings, warning]
    views, counts, checksums = looker.look(faces, ways)
    is_kept = (counts > 0).all(axis=0)
    views = [view.take(np.flatnonzero(is_kept[view.facts["photo"]])) for view in views]
    rows = views[0].facts["photo"]
    is_extra = faces.columns.get("split", np.full(len(faces), "")) == "distractor"
    shared = keep_images or bool(faces.embeddings)
    failures = [*_failures(faces, ways, counts, ~is_kept & ~is_extra, shared)]
    for way, view, own in zip(ways, views, counts, strict=True):
        notes += _notes(faces, way, own)
        warnings += _warnings(faces, way.finder, view)
    notes, warnings = ([*filter(None, dict.fromkeys(texts))] for texts in (notes, warnings))
    skipped = [(faces.name_of(row), NO_FACE) for row in np.flatnonzero(~is_kept & is_extra)]
    if not keep_images:
        faces = replace(faces, samples=np.empty((len(faces), 0)), landmarks=None)
    faces = faces if np.array_equal(rows, np.arange(len(faces))) else faces.take(rows)
    return replace(
        faces,
        **({} if keep_images else {"samples": views[0].crops, "checksums": checksums[rows]}),
        views={str(way.finder): view for way, view in zip(ways, views, strict=True)},
        failures=(*failures, *faces.failures),
        skipped=(*faces.skipped, *skipped),
        reading=(*faces.reading, *notes),
        guesses=(*faces.guesses, *notes),
        warnings=(*faces.warnings, *warnings),
    )


def _source(faces: Faces, finder: Finder, looker: Looker) -> tuple[Source, str, str]:
    """Where its faces come from, with a note and a warning on that, if they are due."""
    aligned = Source("aligned", lambda row, photo: [Aligned.filling(photo)])
    if finder.always_detects:
        return _detector(faces, finder, looker)
    if faces.aligned:
        return aligned, "", ""
    if faces.landmarks is not None and (known := named(faces.landmarks)):
        note = (
            "The faces are aligned by the data's landmarks; a detector in the spec overrules them."
        )
        return _landmarks(*known), note, ""
    if finder.template.name == _INSIGHTFACE.name and (some := _like_insightface(faces)):
        note = "The 112×112 images are taken to be aligned, as InsightFace's sets are"
        try:
            probe = Way(replace(finder, template=_INSIGHTFACE), _detector(some, finder, looker)[0])
        except InputError as error:
            return _where_sized(aligned, None), "", f"{note}. No detector checked that: {error}"
        if _lie_aligned(Looker().look(some, [probe])[0][0]):
            source = _where_sized(aligned, _detector(faces, finder, looker)[0])
            return source, f"{note}: their landmarks lie on its template.", ""
    unused = "The data's landmarks are not a known set of 2, 5 or 68, so the faces are detected."
    return *_detector(faces, finder, looker)[:2], "" if faces.landmarks is None else unused


def _where_sized(aligned: Source, other: Source | None) -> Source:
    """Only a few images were looked at, and the rest may have other sizes."""

    def faces(row: int, photo: Array) -> list[Detection]:
        source = aligned if photo.shape[:2] == (_INSIGHTFACE.size,) * 2 else other
        return source.faces(row, photo) if source else []

    return Source(digest(aligned.key, other and other.key), faces)


def _detector(faces: Faces, finder: Finder, looker: Looker) -> tuple[Source, str, str]:
    step = finder.detector
    try:
        detect = step.component.build(step.arguments, seed=0)
    except UndefinedError as error:
        raise InputError(f"The detector {error}. Or put another first: 'cascade | ...'.") from None
    notes = getattr(step.component.factory, "notes", lambda arguments: [])(step.arguments)

    def found(row: int, photo: Array) -> list[Detection]:
        return faces_in(detect, faces.name_of(row), photo)

    source = Source(looker.identity(Spec((step,))), found, step.component.is_built_in)
    return source, " ".join(notes), ""


def _landmarks(points: Array, names: tuple[str, ...]) -> Source:
    def faces(row: int, photo: Array) -> list[Detection]:
        face, size = face_at(points[row], names), photo.shape[1::-1]
        if np.abs(points[row]).max() <= 1.5 or np.any(points[row].mean(axis=0) > size):
            raise InputError(
                "A photo's landmarks are not in its pixels. Give them as (x, y), or --ignore them."
            )
        return [face] if np.ptp(points[row], axis=0).any() else []

    return Source(digest("landmarks", names), faces)


def _like_insightface(faces: Faces) -> Faces | None:
    """Some of the faces, if those are all 112×112."""
    rows = np.unique(np.linspace(0, len(faces) - 1, _EXAMPLES).astype(int))
    sizes = (size_of(faces.samples[row]) for row in rows)
    return faces.take(rows) if all(size == (_INSIGHTFACE.size,) * 2 for size in sizes) else None


def _lie_aligned(view: View) -> bool:
    """Whether aligning them would hardly move them."""
    moves = np.linalg.norm(view.facts["points"] - view.facts["landmarks"], axis=2).mean(axis=1)
    return bool(len(moves) and np.median(moves) < _ALIGNED_PIXELS)


def _failures(
    faces: Faces, ways: list[Way], counts: Array, failed: Array, shared: bool
) -> Iterator[Failure]:
    """``shared``: some pipeline finds no faces, and so fails on none of these."""
    for row in np.flatnonzero(failed).tolist():
        finders = [str(way.finder) for way, n in zip(ways, counts[:, row], strict=True) if n <= 0]
        reason = NO_IMAGE if counts[0, row] == UNREADABLE else NO_FACE
        for finder in finders if shared or len(finders) < len(ways) else [""]:
            yield Failure(faces.name_of(row), str(faces.labels[row]), reason, finder)


def _notes(faces: Faces, way: Way, counts: Array) -> Iterator[str]:
    name, rule = way.finder.detector.component.name, RULES[way.finder.rule]
    for rows, text in (
        (counts == UNREADABLE, "Cannot read {}"),
        (counts == 0, f"{name} found no face in {{}}"),
        ((counts > 1) & (not way.every), f"{name} found several faces in {{}}, and took {rule}"),
    ):
        if names := [*map(faces.name_of, np.flatnonzero(rows))]:
            yield f"{text.format(counted(len(names), 'photo'))}: {listed(names)}."


def _warnings(faces: Faces, finder: Finder, view: View) -> Iterator[str]:
    name, placed_by = finder.detector.component.name, view.facts["placed_by"]
    if names := [*map(faces.name_of, view.facts["photo"][placed_by == b"nothing"])]:
        images = counted(len(names), "image")
        yield f"{name} saw no face in {images}, and took each to be a tight crop: {listed(names)}."
    if view.features and not finder.template.by_box and (placed_by == b"box").any():
        yield (
            f"{name} gives no landmarks, so the faces are placed by its boxes and not aligned. "
            "Networks score better after yunet."
        )
