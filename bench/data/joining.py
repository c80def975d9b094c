"""Several models' embeddings of the same faces, matched row by row."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from posixpath import basename

import numpy as np

from bench.arrays import Array, take_rows
from bench.data.faces import Draft, Faces, Failure
from bench.data.leaving_out import drop_incomplete, drop_zeros
from bench.data.name_matching import paired, told_apart
from bench.errors import InputError
from bench.messages import about, counted, listed, quoted

_ABSENT = "not among the embeddings"


@dataclass
class _Photos:
    """All that a source was made from: its file's rows in order, and then its other failures.

    ``rows`` has each one's row among the faces, or -1 if it failed for one of the ``reasons``.
    """

    source: str
    faces: Faces
    names: Array
    labels: Array
    rows: Array
    reasons: Array


def has_labels(faces: Faces) -> bool:
    return bool((faces.labels != "").any())


def with_embeddings(data: Faces | None, models: Mapping[str, Faces | Array]) -> Faces:
    """The faces that all the sources have, each model's vectors under its name.

    Without ``data``, the first labelled model gives the faces' order, labels and columns. A bare
    array has no labels or names, so its rows are taken in that order. A face that a model lacks,
    or gives as zeros or NaN, becomes a failure of that model.
    """
    read = [name for name, model in models.items() if isinstance(model, Faces)]
    if data is None and not read:
        raise InputError("Embeddings need labels: give labels=, data=, or (vectors, labels) pairs.")
    each = {name: _photos(name, model) for name, model in models.items()}
    first = max(read, key=lambda name: has_labels(each[name].faces), default="")
    base = each[first] if data is None else _photos(data.name, data)
    faces, every = base.faces, replace(base)
    whose = f"{first}: " if data is None and len(models) > 1 else ""
    reading, guesses = ([whose + line for line in part] for part in (faces.reading, faces.guesses))
    warnings = [*faces.warnings]
    matches = {}
    for name, model in each.items():
        if model is base:
            matches[name] = np.arange(len(base.rows))
            continue
        matches[name], how = _matched(every, model)
        note = f"The rows of {name} are matched with {base.source} {how}."
        reading += [note, *(f"{name}: {sentence}" for sentence in model.faces.reading)]
        guesses += [f"{name}: {sentence}" for sentence in model.faces.guesses]
        warnings += [f"{name}: {sentence}" for sentence in model.faces.warnings]
        further = np.setdiff1d(np.arange(len(model.rows)), matches[name])
        warnings += _left_out(base, name, np.flatnonzero(matches[name][: len(base.rows)] < 0))
        warnings += _left_out(model, base.source, further)
        if data is None:
            # The photos are then those that any model was given.
            matches[name] = np.append(matches[name], further)
            every.names = np.append(every.names, model.names[further])
            every.labels = np.append(every.labels, model.labels[further])
            every.rows = np.append(every.rows, np.full(len(further), -1))

    rows, reasons = {}, {}
    for name, found in matches.items():
        at = np.pad(found, (0, len(every.rows) - len(found)), constant_values=-1)
        rows[name] = np.append(each[name].rows, -1)[at]
        reasons[name] = np.append(each[name].reasons, _ABSENT)[at]
    is_kept = np.min([every.rows, *rows.values()], axis=0) >= 0
    if not is_kept.any():
        raise InputError(f"No face is in all of {listed(models, show=str)}.")
    failures = []
    for photo in np.flatnonzero(~is_kept).tolist():
        why = {name: reasons[name][photo] for name in models if rows[name][photo] < 0}
        if data is not None and base.rows[photo] < 0:
            why = {"": base.reasons[photo]}
        elif len(why) == len(models):
            why = {"": next(iter(why.values()))}
        name, person = str(every.names[photo]), str(every.labels[photo])
        failures += [Failure(name, person, reason, model) for model, reason in why.items()]
    vectors = {name: take_rows(each[name].faces.samples, rows[name][is_kept]) for name in models}
    kept = every.rows[is_kept]
    return replace(
        faces,
        samples=vectors[first] if data is None else take_rows(faces.samples, kept),
        labels=faces.labels[kept],
        names=None if faces.names is None else faces.names[kept],
        columns={name: column[kept] for name, column in faces.columns.items()},
        attributes={name: column[kept] for name, column in faces.attributes.items()},
        landmarks=None if faces.landmarks is None else faces.landmarks[kept],
        source_rows=faces.source_rows if len(kept) == len(faces) else faces.rows_in_file[kept],
        embeddings=vectors,
        name=", ".join(models) if data is None and len(models) > 1 else faces.name,
        reading=tuple(reading),
        guesses=tuple(guesses),
        warnings=tuple(warnings),
        failures=tuple(failures),
        failed_rows=(),
    )


def _photos(source: str, faces: Faces | Array) -> _Photos:
    if not isinstance(faces, Faces):
        draft = Draft(faces, np.full(len(faces), ""))
        with about(source):
            drop_incomplete(draft, every=False)
            drop_zeros(draft)
        faces = draft.finished()
    count, in_file = len(faces), len(faces) + len(faces.failed_rows)
    failed = np.array([failure[:3] for failure in faces.failures[::-1]], object).reshape(-1, 3)
    order = np.arange(count + len(failed))
    order[:in_file] = np.argsort(np.append(faces.rows_in_file, faces.failed_rows[::-1]))
    names = np.array(list(map(faces.name_of, range(count)))) if faces.names is None else faces.names
    return _Photos(
        source,
        faces,
        np.append(names, failed[:, 0].astype(str))[order],
        np.append(faces.labels, failed[:, 1].astype(str))[order],
        np.where(order < count, order, -1),
        np.append(np.full(count, "", object), failed[:, 2])[order],
    )


def _matched(base: _Photos, model: _Photos) -> tuple[Array, str]:
    """For each photo of the base, its place among the model's or -1; and how that was found."""
    both = f"{base.source} and {model.source}"
    labelled = has_labels(base.faces) and has_labels(model.faces)
    if base.faces.names is not None and model.faces.names is not None:
        if (found := _by_name(base, model)) is not None:
            if labelled:
                _check_people(base, model, found)
            return found, "by name"
        # Names that recur, as in templates, can still agree row by row.
        if base.names.tolist() != model.names.tolist():
            raise InputError(
                f"{both} share no file names or ids that tell their rows apart, such as "
                f"{quoted(base.names[0])} and {quoted(model.names[0])}. Give both the same ones."
            )
    ours, theirs = (p.labels[: len(p.faces) + len(p.faces.failed_rows)] for p in (base, model))
    if len(ours) != len(theirs):
        cause = f"they have {len(ours):,} and {len(theirs):,} rows"
    elif labelled and (ours != theirs).any():
        row = np.argmax(ours != theirs)
        cause = (
            f"row {row + 1} is {quoted(ours[row])} in one and {quoted(theirs[row])} in the other"
        )
    else:
        found = np.arange(len(base.rows))
        found[found >= len(model.rows)] = -1
        return found, "by order, as their labels agree" if labelled else "by order"
    raise InputError(
        f"{both} share no file names or ids, and cannot be matched by order: {cause}. "
        "Give both a column of file names or ids, or the same rows in the same order."
    )


def _by_name(base: _Photos, model: _Photos) -> Array | None:
    """By the paths or, if each model's files have folders of their own, by the files' names."""
    sides = [told_apart(photos.names, photos.labels) for photos in (base, model)]
    for ours, theirs in (sides, [list(map(basename, names)) for names in sides]):
        is_unique = len(set(ours)) == len(ours) and len(set(theirs)) == len(theirs)
        if is_unique and (found := paired(ours, theirs)).max() >= 0:
            return found
    return None


def _check_people(base: _Photos, model: _Photos, found: Array) -> None:
    """People may be spelled otherwise, but the same faces must be the same person."""
    shared = np.flatnonzero((found >= 0) & (base.rows >= 0) & (model.rows[found] >= 0))
    sides = (base.labels[shared], model.labels[found[shared]])
    for one, other in (sides, sides[::-1]):
        _, first, person = np.unique(one, return_index=True, return_inverse=True)
        if len(odd := np.flatnonzero(other != other[first][person])):
            pair = [first[person[odd[0]]], odd[0]]
            raise InputError(
                f"{base.source} and {model.source} disagree on who is in their faces: "
                f"{listed(base.names[shared[pair]])} are {listed(sides[0][pair])} in one "
                f"and {listed(sides[1][pair])} in the other. Correct the labels, "
                "or give both files the same file names or ids."
            )


def _left_out(photos: _Photos, lacking: str, missing: Array) -> list[str]:
    names = photos.names[missing[photos.rows[missing] >= 0]]
    return [
        f"{counted(len(names), 'face')} of {photos.source} missing from {lacking}, and left out "
        f"for all: {listed(names, 10)}."
    ] * bool(len(names))
