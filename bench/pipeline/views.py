"""Faces as the pipelines that find their own see them, with the photos in which they find none."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from bench.arrays import Array, digest
from bench.data.faces import Faces, Failure
from bench.data.images.view import View
from bench.data.undecoded import decoded
from bench.detection.cropping import BOX, NO_FACE, NO_IMAGE
from bench.detection.detections import FIVE, RULES
from bench.detection.finder import Finder
from bench.detection.layouts import named
from bench.errors import InputError, UndefinedError
from bench.messages import about, counted, listed
from bench.pipeline.looking import UNREADABLE, Looker, Way
from bench.pipeline.sources import doubt_of_steps, source_of
from bench.representations.chain import Chain, is_pretrained
from bench.representations.face_crop import parted
from bench.representations.selection import heads_of
from bench.spec import Spec, Tune

_IDLE = "--aligned changed nothing: it is for networks that follow no detector."
_TO_ALIGN = (
    "Leave that out, and the network aligns them itself. To score them as they are, write its "
    "recipe in onnx(..., align='none', check=False)."
)

Wanted = list[tuple[Finder, dict[str, Chain]]]


def with_views(
    faces: Faces, representations: Iterable[Spec], looker: Looker, every: bool = False
) -> Faces:
    """The faces, ready for these representations: only those that every one of them finds."""
    if not faces.has_images:
        return faces
    specs = {str(v): v for one in representations for v, _ in one.variants(Tune)}.values()
    parts = [*map(parted, specs)]
    finders = {str(finder): finder for finder, _ in parts if finder}
    if every and len({finder and (str(finder.detector), finder.rule) for finder, _ in parts}) > 1:
        raise InputError("Models must see the same faces: put one detector first, 'yunet | ...'.")
    whole = [spec for finder, spec in parts if not finder and _takes_images(spec)]
    if whole and finders:
        with about(f"{whole[0]} takes whole images, unless 'yunet | ' comes first"):
            faces = decoded(faces)
    elif not finders:
        faces = decoded(faces)
    doubts = [doubt_of_steps(faces, spec, are_cut=False) for spec in whole]
    for doubt, is_wrong in doubts:
        if is_wrong and not finders:  # beside aligned ones, they are meant to be compared
            raise InputError(f"{doubt} {_TO_ALIGN}")
    if faces.aligned and all(finder.always_detects for finder in finders.values()):
        doubts.append((_IDLE, False))
    if finders:
        wanted = [
            (finder, _networks(finder, [rest for own, rest in parts if str(own) == name]))
            for name, finder in finders.items()
        ]
        given, faces = faces, looked_at(faces, wanted, looker, every, keep_images=bool(whole))
        if not len(faces):
            raise InputError(
                f"No face was found in any of the {len(given):,} images of {faces.name}. If they "
                "are faces that are cut for the network already, pass --aligned."
            )
        doubts += [doubt_of_steps(seen_by(faces, f), rest, are_cut=True) for f, rest in parts if f]
    warnings = dict.fromkeys(doubt for doubt, _ in doubts if doubt)
    return replace(faces, warnings=(*faces.warnings, *warnings)) if warnings else faces


def _takes_images(spec: Spec) -> bool:
    is_run = all(step.component.is_available for step in spec.walk())
    return is_run and not all(head.uses_embeddings for head in heads_of(spec))


def _networks(finder: Finder, specs: list[Spec]) -> dict[str, Chain]:
    heads = {str(head): head for spec in specs for head in heads_of(spec) if is_network(head)}
    nobody = np.zeros((0, finder.template.size, finder.template.size, 3), np.uint8)
    blank = nobody, np.arange(0), np.zeros((0, 5, 2))
    return {name: Chain(head, 0).fit(*blank) for name, head in heads.items()}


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
    sourced = [source_of(faces, finder, looker) for finder, _ in wanted]
    notes, warnings = [one.note for one in sourced], [one.warning for one in sourced]
    every &= not _is_prepared(faces)  # a neighbour in a crop's margin has a crop of its own
    ways = [Way(f, s.source, every, nets) for (f, nets), s in zip(wanted, sourced, strict=True)]
    views, counts, checksums = looker.look(faces, ways)
    is_lost = counts.min(axis=0) <= 0
    views = [view.take(np.flatnonzero(~is_lost[view.facts["photo"]])) for view in views]
    rows = views[0].facts["photo"]
    is_extra = faces.columns.get("split", np.full(len(faces), "")) == "distractor"
    shared = keep_images or bool(faces.embeddings)
    failures = [*_failures(faces, ways, counts, is_lost & ~is_extra, shared)]
    for way, view, own in zip(ways, views, counts, strict=True):
        notes += _notes(faces, way, own)
        if _is_prepared(faces):
            _measure_as_in_photos(view.facts, faces)
        warnings += _warnings(faces, way, view)
    notes, warnings = ([*filter(None, dict.fromkeys(texts))] for texts in (notes, warnings))
    skipped = [(faces.name_of(row), NO_FACE) for row in np.flatnonzero(is_lost & is_extra).tolist()]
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


def _is_prepared(faces: Faces) -> bool:
    return faces.attributes.keys() >= {*BOX}


def _measure_as_in_photos(facts: Array, faces: Faces) -> None:
    """A prepared crop no longer shows how large its face was, and the manifest does."""
    left, top, right, bottom = (faces.attributes[side][facts["photo"]] for side in BOX)
    facts["face_size"] = np.sqrt((right - left) * (bottom - top))
    # Each detector's scores have their own scale, and these five landmarks are YuNet's.
    known = None if faces.landmarks is None else named(faces.landmarks)
    if known and {*known[1]} == {*FIVE} and "score" in faces.attributes:
        facts["detector_score"] = faces.attributes["score"][facts["photo"]]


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
    yield from (note for network in way.networks.values() for note in network.notes_)
    name, rule = way.finder.detector.component.name, RULES[way.finder.rule]
    for rows, text in (
        (counts == UNREADABLE, "Cannot read {}"),
        (counts == 0, f"{name} found no face in {{}}"),
        ((counts > 1) & (not way.every), f"{name} found several faces in {{}}, and took {rule}"),
    ):
        if names := [*map(faces.name_of, np.flatnonzero(rows).tolist())]:
            yield f"{text.format(counted(len(names), 'photo'))}: {listed(names)}."


def _warnings(faces: Faces, way: Way, view: View) -> Iterator[str]:
    name, placed_by = way.finder.detector.component.name, view.facts["placed_by"]
    for step in (step for network in way.networks.values() for step in network.spec.walk()):
        recipe, align = getattr(step.component.factory, "recipe", None), step.arguments.get("align")
        if recipe and align not in (None, recipe.align):
            yield f"{step.component.name} was trained on align='{recipe.align}', not on '{align}'."
    if names := [*map(faces.name_of, view.facts["photo"][placed_by == b"nothing"])]:
        images = counted(len(names), "image")
        yield f"{name} saw no face in {images}, and took each to be a tight crop: {listed(names)}."
    if view.features and not way.finder.template.by_box and (placed_by == b"box").any():
        yield (
            f"{name} gives no landmarks, so the faces are placed by its boxes and not aligned. "
            "Networks score better after yunet."
        )
