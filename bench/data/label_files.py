"""Labels from a file of their own (--labels FILE), matched by name, by id or by position."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path
from posixpath import basename

import numpy as np

from bench.arrays import Array
from bench.data.array_files import read_npy
from bench.data.faces import Draft, OutsideFacts, is_row_number
from bench.data.formats import TABLES, format_of
from bench.data.labels import as_labels, natural_key
from bench.data.leaving_out import exclusion_for
from bench.data.name_matching import paired
from bench.data.options import ReadOptions
from bench.data.vocabulary import IMAGE_SUFFIX
from bench.errors import InputError
from bench.messages import Guess, about, counted, listed, quoted


def read_labels(paths: list[Path], options: ReadOptions, outside: OutsideFacts) -> Draft:
    """Several tables are read as one, as NIST lists a protocol's templates in three."""
    name = ", ".join(path.name for path in paths)
    with about(name):
        kinds = set(map(format_of, paths))
        if kinds <= set(TABLES):
            from bench.data.roles.face_rows import read_annotations

            draft = read_annotations(paths, options, outside)
        elif kinds == {"npy"} and len(paths) == 1:
            draft = Draft(labels=as_labels(read_npy(paths[0])))
        else:
            raise InputError("A labels file is a .npy file, a table, or a label per line.")
    draft.reading = [type(line)(f"{name}: {line}") for line in draft.reading]
    draft.note("labels", quoted(name), "--labels")
    return draft


def is_matched(draft: Draft, annotations: Draft) -> bool:
    """Whether the rows are matched by something that both hold, and not by their order."""
    has_names = draft.names is not None and annotations.names is not None
    return has_names or _shared_key(draft, annotations) is not None


def attach(draft: Draft, annotations: Draft, may_lack: bool = False) -> None:
    if may_lack and _attach_some(draft, annotations):
        return
    count = len(annotations)
    if draft.names is not None and annotations.names is not None:
        how = "by file name"
        if "template" in annotations.columns and draft.paths != annotations.paths:
            _one_face_for_each_row(draft, annotations)
        annotations.keep(_found(draft.paths, paired(draft.paths, annotations.paths), "file"))
    elif key := _shared_key(draft, annotations):
        how, (own, theirs) = "by the ids that both have", key
        times = Counter(theirs)
        row_of = {text: row for row, text in enumerate(theirs) if times[text] == 1}
        annotations.keep(_found(own, [row_of.get(text, -1) for text in own], "id"))
    else:
        how = Guess(f"in order, from {quoted(draft.paths[0])}") if draft.paths else "in order"
        _check_order(draft, annotations)
    draft.reading += annotations.reading
    draft.reading.append(type(how)(f"Labels go to faces {how}."))
    if count > len(draft):
        draft.reading.append(f"{count - len(draft):,} labels are for other faces.")
    draft.labels = annotations.labels
    draft.names = annotations.names if draft.names is None else draft.names
    draft.landmarks = draft.landmarks if annotations.landmarks is None else annotations.landmarks
    own_group = {"group": draft.columns["group"]} if draft.grouped_by else {}
    draft.attributes |= annotations.attributes
    draft.grouped_by = list(dict.fromkeys(draft.grouped_by + annotations.grouped_by))
    draft.columns |= annotations.columns | own_group
    draft.ids = draft.ids or annotations.ids
    draft.heeded |= annotations.heeded
    draft.parts += annotations.parts
    draft.warnings += annotations.warnings


def _attach_some(draft: Draft, annotations: Draft) -> bool:
    """Labels for a few faces, by name, id or row. False if they can only go by order."""
    assert annotations.labels is not None
    if draft.names is not None and annotations.names is not None:
        own, theirs = draft.paths, annotations.paths
    else:
        numbered = replace(draft, ids={"row": np.arange(len(draft)).astype(str)} | draft.ids)
        if not (key := _shared_key(numbered, annotations)):
            return False
        own, theirs = key
    times, said = Counter(own), defaultdict[str, set[str]](set)
    for name, label in zip(theirs, annotations.labels.tolist(), strict=True):
        said[name] |= {label} - {""}
    said_of = [*zip(said.items(), paired([*said], [*times]).tolist(), strict=True)]
    if all(at < 0 for _, at in said_of):
        raise InputError(f"The labels file names no face of this data, which has {listed(own)}.")
    label_of, names = {}, [*times]
    for (_, labels), at in said_of:
        if at >= 0 and times[names[at]] == len(labels) == 1:
            [label_of[names[at]]] = labels
    if idle := [
        name for (name, own), at in said_of if own and (at < 0 or names[at] not in label_of)
    ]:
        why = "The data lacks the photo, or they do not say which of its faces is meant"
        draft.warnings.append(f"The labels for {listed(idle)} are not used. {why}.")
    draft.labels = np.array([label_of.get(name, "") for name in own])
    draft.reading += annotations.reading
    draft.heeded |= annotations.heeded
    return True


def _one_face_for_each_row(draft: Draft, members: Draft) -> None:
    """A photo may be in several templates, or in none."""
    people = members.columns["template"] if members.labels is None else members.labels
    owners = Counter(name for name, _ in set(zip(members.paths, people.tolist(), strict=True)))
    if members.labels is not None and (shared := [n for n, count in owners.items() if count > 1]):
        raise InputError(
            f"{listed(shared)} show several people each, so a file's name does not say which face "
            "is meant. Give a face for each row of the labels file, in its order."
        )
    first: dict[str, int] = {}
    alike = [first.setdefault(name, row) for row, name in enumerate(draft.paths)]
    for row, other in enumerate(alike) if len(draft.samples) else ():
        if row != other and not np.allclose(
            draft.samples[row], draft.samples[other], atol=1e-4, equal_nan=True
        ):
            raise InputError(
                f"Several faces are called {quoted(draft.name_of(row))}. Keep one for each file, "
                "or give a face for each row of the labels file, in its order."
            )
    found = np.array([*first.values(), -1])[paired([*owners], [*first])]
    row_of = dict(zip(owners, found.tolist(), strict=True))
    rows = np.array([row_of[name] for name in members.paths])
    if (rows >= 0).any():
        unlisted = np.setdiff1d(alike, rows).tolist()
        draft.skipped += [(draft.name_of(row), "in no template") for row in unlisted]
        if missing := [name for name, row in row_of.items() if row < 0]:
            draft.warnings.append(
                f"Templates are pooled without {counted(len(missing), 'photo')} that the data "
                f"lacks: {listed(missing)}."
            )
        members.keep(np.flatnonzero(rows >= 0))
        draft.keep(rows[rows >= 0])
        members.names = draft.names


def _keys(draft: Draft) -> dict[str, list[str]]:
    """What could tell the rows apart. The file 000101.jpg goes with the id 101."""
    keys = {name: values.tolist() for name, values in draft.ids.items()}
    if draft.names is not None:
        keys["file name"] = [IMAGE_SUFFIX.sub("", basename(name)) for name in draft.paths]
    for name, texts in keys.items():
        plain = [text.lstrip("0") or "0" if text.isdecimal() else text for text in texts]
        keys[name] = plain if len(set(plain)) == len(texts) else texts
    return keys


def _shared_key(draft: Draft, annotations: Draft) -> tuple[list[str], list[str]] | None:
    """The faces' key and the labels' that have one name or, failing that, most values in common."""
    found, theirs = [], _keys(annotations)
    for (own, values), (other, listing) in product(_keys(draft).items(), theirs.items()):
        is_counter = is_row_number(own, values) or is_row_number(other, listing)
        shared = len(set(values) & set(listing))
        if own == other != "" or (shared and not is_counter):
            found.append((not is_counter, own == other, shared, (values, listing)))
    return max(found)[-1] if found else None


def _found(keys: list[str], rows: Array | list[int], noun: str) -> Array | list[int]:
    if odd := [key for key, row in zip(keys, rows, strict=True) if row < 0]:
        way_out = f"pass {exclusion_for(odd, keys)}" if noun == "file" else "--ignore its ids"
        raise InputError(
            f"The labels file has no row, or several, for {counted(len(odd), noun)}: "
            f"{listed(odd)}. Mend it, or {way_out}."
        )
    return rows


def _check_order(draft: Draft, annotations: Draft) -> None:
    """Rows go by order only if no ids speak against it."""
    if len(annotations) != len(draft):
        heading = " If the first line is a heading, delete it or call it 'label'."
        raise InputError(
            f"The labels file has {counted(len(annotations), 'label')}, but there are "
            f"{counted(len(draft), 'face')}. Give one label per face."
            + (heading if len(annotations) == len(draft) + 1 else "")
        )
    own = _keys(draft)
    real = [set(values) for name, values in own.items() if not is_row_number(name, values)]
    for name, ids in _keys(annotations).items():
        numbers = sorted(ids, key=natural_key)
        is_shuffled = ids != numbers and is_row_number("", numbers) and bool(name or own)
        disagree = set(ids) in real or (real and not is_row_number(name, ids))
        if (is_shuffled or disagree) and ids not in own.values():
            raise InputError(
                f"The labels file has ids, such as {quoted(ids[0])}, that are out of order or not "
                "the faces'. Give both the same ids in a column 'id' or, if the rows are in the "
                "same order, leave the ids out with --ignore."
            )
