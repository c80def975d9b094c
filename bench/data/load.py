"""A dataset's name, a path or arrays in memory to labelled faces."""

from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from bench.data.distractors import add_distractors
from bench.data.faces import Draft, Faces, is_row_number
from bench.data.formats import path_meant
from bench.data.known_datasets import NAMED, Card, card_for, cards
from bench.data.labels import as_column, as_labels, as_text, doubts
from bench.data.leaving_out import drop_incomplete, drop_junk, drop_listed, drop_zeros
from bench.data.messages import Guess, about, counted, listed, one_line, quoted
from bench.data.options import AS_FOUND, ReadOptions, idle_flags
from bench.data.roles.ledger import PER_FACE
from bench.data.sources import read_labelled
from bench.data.standard_form import standardise
from bench.errors import InputError, nearest


def load(
    source: str | Path,
    options: ReadOptions = AS_FOUND,
    *,
    needs_labels: bool = True,
    heeded: set[str] | None = None,
) -> Faces:
    """Read a named dataset, a folder or archive of images, a file of arrays, or a table.

    Without ``needs_labels``, data that has none is read too, and every label is the empty text.
    A flag that means nothing is warned of, unless other files share the flags: then ``heeded``
    gathers those that did, for ``idle_flags``.
    """
    origin = _located(source)
    extra = _located(options.distractors) if options.distractors else None
    listing = _existing(options.leave_out) if options.leave_out else None
    name = _name_of(origin)
    with about(name):
        card = cards()[origin] if isinstance(origin, str) else card_for(origin)
        sized = options
        if card and card.image_size and not (options.image_size or options.vectors):
            sized = replace(options, image_size=card.image_size)
        draft = read_labelled(origin, sized, needs_labels)
        _name_by_ids(draft)
        drop_incomplete(draft, options.skip_incomplete)
        drop_junk(draft)
        values_per_face = draft.samples[:1].size
        standardise(draft, sized)
        _check_labels(draft, needs_labels)
    if extra is not None:
        with about(_name_of(extra)):
            add_distractors(draft, extra, _name_of(extra), values_per_face, options)
    draft.heeded |= {"--encoding"} if listing else set()
    if heeded is None:
        draft.warnings += idle_flags(vars(options), draft.heeded)
    else:
        heeded |= draft.heeded
    return _finished(draft, name, card, listing, options)


def from_arrays(
    samples: ArrayLike,
    labels: ArrayLike,
    *,
    names: ArrayLike | None = None,
    landmarks: ArrayLike | None = None,
    image_size: tuple[int, int] | str | None = None,
    leave_out: str | Path | None = None,
    **columns: ArrayLike,
) -> Faces:
    """Faces from arrays in memory, checked and shaped as those from files are.

    Args:
        samples: Vectors ``(n, d)``, or images ``(n, h, w)`` or ``(n, h, w, 3)``.
        labels: Each face's person, as numbers, text or one-hot rows.
        names: What to call each face in reports.
        landmarks: ``(n, k, 2)`` points as (x, y) in pixels.
        image_size: (height, width), if the vectors are pixels.
        leave_out: A table of faces to leave out, by ``name`` or else ``row``.
        columns: Any of ``split``, ``camera``, ``frame``, ``group``, ``template``, ``media`` and
            ``quality``, with a value per face.
    """
    for role in columns.keys() - set(PER_FACE):
        raise InputError(f"There is no column {quoted(role)}. {nearest(role, PER_FACE)}")
    given = {"samples": samples, "labels": labels, "names": names, "landmarks": landmarks}
    try:
        arrays = {k: np.atleast_1d(v) for k, v in (given | columns).items() if v is not None}
    except ValueError as error:
        raise InputError(f"The arrays' rows differ in length ({one_line(error)}).") from None
    draft = Draft(arrays.pop("samples"), reading=["Given as arrays."])
    arrays["labels"] = as_labels(arrays["labels"])
    count = len(draft.samples)
    for role, values in arrays.items():
        if len(values) != count or (values.ndim > 1 and role != "landmarks"):
            raise InputError(
                f"There are {counted(count, 'face')}, but {role} has shape {values.shape}. "
                "Give one value per face."
            )
    draft.labels, draft.landmarks = arrays["labels"], arrays.get("landmarks")
    draft.names = as_text(arrays["names"]) if "names" in arrays else None
    draft.columns = {role: as_column(role, arrays[role]) for role in PER_FACE if role in arrays}
    drop_incomplete(draft, every=False)
    standardise(draft, ReadOptions(image_size=image_size))  # type: ignore[arg-type]
    _check_labels(draft, needed=True)
    return _finished(draft, "arrays", None, _existing(leave_out) if leave_out else None, AS_FOUND)


def _located(source: str | Path) -> str | Path:
    """A dataset's name, or a path that exists. A name wins: ./lfw means the folder."""
    if isinstance(source, str) and source in NAMED:
        return source
    if path := path_meant(source):
        return path
    close = get_close_matches(str(source).lower(), NAMED, n=1)
    hint = f"Did you mean '{close[0]}'?" if close else f"Pass a path, or one of {', '.join(NAMED)}."
    raise InputError(f"{quoted(source)} does not exist. {hint}")


def _existing(typed: str | Path) -> Path:
    if (path := path_meant(typed)) is None:
        raise InputError(f"{quoted(typed)} does not exist.")
    return path


def _name_of(origin: str | Path) -> str:
    return origin if isinstance(origin, str) else origin.absolute().name or origin.resolve().name


def _name_by_ids(draft: Draft) -> None:
    for column, ids in draft.ids.items():
        if draft.names is None and not is_row_number(column, ids.tolist()):
            draft.names = ids
    draft.ids = {}


def _check_labels(draft: Draft, needed: bool) -> None:
    if draft.labels is None:
        if needed:
            raise InputError(draft.why_unlabelled)
        draft.labels = np.full(len(draft), "")
        return
    people = sorted(set(draft.labels.tolist()))
    if people[0] == "":
        face = draft.name_of(int(np.argmax(draft.labels == "")))
        raise InputError(f"The label of {face} is empty or NaN. Give every face one.")
    if len(people) < 2:
        raise InputError(
            f"Every face is of a single person, {quoted(people[0])}, and at least two are needed. "
            "If the labels are misread, pass --labels or --label-pattern."
        )
    draft.warnings += doubts(people)


def _finished(
    draft: Draft, name: str, card: Card | None, listing: Path | None, options: ReadOptions
) -> Faces:
    if listing:
        with about(listing.name):
            drop_listed(draft, listing, options)
    with about(name):
        drop_zeros(draft)
    if failed := [failure.name for failure in draft.failures]:
        note = f"Set aside {counted(len(failed), 'photo')} without a face: {listed(failed)}."
        draft.reading.append(Guess(note) if draft.failed_rows else note)
    return draft.finished(name=name, card=card and card.name, credit=card.credit if card else "")
