"""Verification on a list of pairs, as LFW and the benchmarks modelled on it define it."""

from dataclasses import replace
from pathlib import Path
from posixpath import dirname
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from bench.arrays import Array, looked_up, marked, numbered
from bench.data.faces import Faces
from bench.data.formats import path_meant
from bench.data.joining import has_labels
from bench.data.name_matching import found_among, rows_named, templates_named
from bench.data.options import ReadOptions, idle_flags
from bench.data.pair_lists import PairList, read_pairs
from bench.errors import InputError
from bench.messages import about, counted, guesses_in, listed
from bench.protocols.groups import of_pairs
from bench.protocols.pair_folds import PairSplit, linked, made_folds
from bench.protocols.parts import subject_rows
from bench.protocols.split import Split
from bench.protocols.templates import first_photos
from bench.registry import protocol

_MOST_LISTED = 20
_Texts = str | tuple[str, ...]


@protocol
def pairs(
    faces: Faces,
    *,
    file: str = "pairs.txt",
    folds: Annotated[int, Field(ge=2, le=100)] | None = None,
    missing: Literal["error", "skip"] = "error",
    encoding: str | None = None,
    header: bool | None = None,
    column: _Texts = (),
    ignore: _Texts = (),
    group: _Texts = (),
    match_case: bool = False,
) -> list[Split]:
    """The pairs that a file lists are judged same or different, fold by fold.

    ``folds`` makes that many, in place of the file's own or the usual ten. The arguments from
    ``encoding`` on are the reading flags, for the list.
    """
    flags: dict[str, Any] = {
        "column": column,
        "ignore": ignore,
        "group": group,
        "match_case": match_case,
    }
    path, found = list_at(file, encoding=encoding, header=header, **flags)
    with about(path):
        idle_flags(flags, found.notes.heeded)
        rows, templates = _rows(faces, found)
        sides = looked_up(rows, found.sides)
        present = sides.min(axis=0) >= 0
        remarks = [*guesses_in(found.notes.reading), *found.notes.warnings]
        failed = _failed_photos(faces, found, rows)
        remarks += _absent(found, rows, failed, present, missing, faces)
        sides = sides if present.all() else sides[:, present]
        labelled = np.equal(*looked_up(faces.person, sides))
        same = labelled if found.same is None else found.same[present]
        remarks += _disagreement(faces, found, sides, same, labelled)
        identity = linked(faces.person[sides.compress(same, axis=1)], len(faces))[faces.person]
        if found.fold is None or folds:
            # Folds are cut before anything is skipped, so that they never shift.
            kinds = np.zeros(len(present), bool) if found.same is None else found.same.copy()
            kinds[present] = same
            fold = made_folds(kinds, present, looked_up(identity, sides), folds)
        else:
            fold = found.fold[present]
        fold = numbered(fold)[1]
        if not fold.max():
            raise InputError("Only one fold has pairs, and its threshold must come from another.")
    is_used = marked(sides, len(faces))
    used = np.flatnonzero(
        is_used[first_photos(faces, np.arange(len(faces)))] if templates else is_used
    )
    whose = "made" if found.fold is None or folds else "given"
    summary = (
        f"{len(same):,} pairs of {'templates' if templates else 'photos'} from {path.name}, "
        f"{same.sum():,} of them of one person, in {fold.max() + 1} {whose} folds."
    )
    own = {name: found.notes.attributes[name] for name in found.notes.grouped_by}
    skipped = found.sides[:, ~present]
    split = PairSplit(
        np.arange(0),
        used,
        used,
        task="pairs",
        sides=sides,
        same=same,
        fold=fold,
        identity=identity,
        subjects=subject_rows(faces),
        scored=tuple(range(fold.max() + 1)),
        templates=templates,
        group=of_pairs(faces, sides, {name: column[present] for name, column in own.items()}),
        attributes={n: v[present][same] for n, v in {**found.notes.attributes, **own}.items()},
        lost=failed[skipped[:, (np.maximum(rows, failed)[skipped] >= 0).all(axis=0)]],
        remarks=(summary, *remarks),
    )
    return [split]


def list_at(file: str | Path, missing: str = "", **flags: object) -> tuple[Path, PairList]:
    """The list that these arguments of the protocol mean."""
    path = path_meant(str(file)) or Path(file)
    return path, read_pairs(path, ReadOptions(**flags))  # type: ignore[arg-type]


def labelled_by_list(faces: Faces, *listings: dict[str, object]) -> Faces:
    """With what only the lists say, each given by its arguments of the protocol.

    The folders that they name, as YouTube Faces names videos, are templates. If the faces have no
    labels, each chain of pairs that the lists call same is a person.
    """
    lists = dict(list_at(**listing) for listing in listings)  # type: ignore[arg-type]
    for path, found in lists.items():
        with about(path):
            faces = _with_folders(faces, found)
    if has_labels(faces):
        return faces
    every = np.arange(len(faces))
    links, is_listed = [np.array([every, first_photos(faces, every)])], np.zeros(len(faces), bool)
    for path, found in lists.items():
        with about(path):
            if found.same is None or (faces.names is None and "template" not in faces.columns):
                raise InputError(
                    "The data has no labels, so it needs file names or templates, and the list "
                    "flags. Otherwise give the people with --labels."
                )
            rows = _rows(faces, found)[0]
        genuine, is_listed[rows[rows >= 0]] = rows[found.sides[:, found.same]], True
        links.append(genuine[:, genuine.min(axis=0) >= 0])
    person = linked(np.hstack(links), len(faces))
    # Anyone might be in a photo that the list does not mention, so those never train.
    part = np.where(np.isin(person, person[is_listed]), "", "distractor")
    warning = (
        "The data has no labels, so people are taken from the list's same-person pairs. One who "
        "recurs in other photos counts as several: that narrows intervals, and can reach a fit."
    )
    return replace(
        faces,
        labels=np.char.add("person ", (person + 1).astype(str)),
        columns=faces.columns | {"split": part},
        warnings=(*faces.warnings, warning),
    )


def _with_folders(faces: Faces, found: PairList) -> Faces:
    if faces.names is None or "template" in faces.columns or found.names[0].isdecimal():
        return faces
    folders, folder = np.unique(list(map(dirname, faces.names.tolist())), return_inverse=True)
    if len(folders) < 2 or (rows_named(faces, found.names[:_MOST_LISTED]) >= 0).any():
        return faces
    meant = found_among(folders.tolist(), found.names.tolist())
    if (meant < 0).all():
        return faces
    names = folders.astype(object)
    names[meant[meant >= 0]] = found.names[meant >= 0]
    return replace(faces, columns=faces.columns | {"template": names.astype(str)[folder]})


def _rows(faces: Faces, found: PairList) -> tuple[Array, bool]:
    """The row of each name in the list, or -1; and whether the names are those of templates."""
    if "template" in faces.columns:
        firsts = np.unique(first_photos(faces, np.arange(len(faces))))
        rows = np.append(firsts, -1).astype(np.int32)[
            templates_named(faces.columns["template"][firsts], found.names)
        ]
        # A template's number may be a file's name too, but is then written as the template's.
        if faces.names is None or 2 * np.sum(rows >= 0) > len(rows):
            if (rows >= 0).any():
                return rows, True
        elif np.sum(rows >= 0) > np.sum(rows_named(faces, found.names) >= 0):
            return rows, True
    if faces.names is not None:
        return rows_named(faces, found.names), False
    if found.same is not None and all(name.isdecimal() for name in found.names.tolist()):
        row_of = dict(zip(faces.rows_in_file.tolist(), range(len(faces)), strict=True))
        last = max([*row_of, *faces.failed_rows])
        for numbers in (found.names.astype(np.int64) - start for start in (0, 1)):
            rows = np.array([row_of.get(number, -1) for number in numbers.tolist()], np.int32)
            first, second = faces.person[rows[found.sides]]
            agree = ((first == second) == found.same) | (rows[found.sides].min(axis=0) < 0)
            if 0 <= numbers.min() <= numbers.max() <= last and agree.all():
                return rows, False
    raise InputError(
        "The data's faces have no file names, and the list does not hold row numbers that agree "
        "with their labels. Save the names with the data, as 'names' or in a 'path' column."
    )


def _failed_photos(faces: Faces, found: PairList, rows: Array) -> Array:
    """For each name in the list, its number among the photos that gave no face, or -1."""
    if not faces.failures or faces.names is None or rows.min() >= 0:
        return np.full(len(rows), -1)
    failed = list(dict.fromkeys(failure.name for failure in faces.failures))
    among = found_among([*failed, *faces.names.tolist()], found.names.tolist(), strict=False)
    return np.where((rows < 0) & (among >= 0) & (among < len(failed)), among, -1)


def _absent(
    found: PairList, rows: Array, failed: Array, present: Array, missing: str, faces: Faces
) -> list[str]:
    """A photo that gave no face is already counted as a failure. Any other must be there."""
    if present.all():
        return []
    names = found.names[rows < 0]
    if not present.any():
        raise InputError(
            f"None of its pairs is in the data. It names {listed(names, 2)}; "
            f"the data's faces are called like {listed([faces.name_of(0)])}."
        )
    is_unknown = (rows < 0) & (failed < 0)
    if is_unknown.any() and missing == "error":
        unknown, count = found.names[is_unknown], is_unknown[found.sides].any(axis=0).sum()
        raise InputError(
            f"It names {counted(len(unknown), 'face')} that the data lacks, in "
            f"{counted(count, 'pair')}: {listed(unknown, _MOST_LISTED)}. Add them, or leave those "
            "pairs out with --skip-missing (in a spec, missing='skip')."
        )
    lacking = "that the data lacks" if is_unknown.any() else "that could not be found in its photo"
    skipped = f"{counted(np.sum(~present), 'pair')} with {counted(len(names), 'face')}"
    return [f"Skipped {skipped} {lacking}: {listed(names)}."]


def _disagreement(
    faces: Faces, found: PairList, sides: Array, same: Array, labelled: Array
) -> list[str]:
    """The list and the labels are two ways to the truth."""
    follow, drop = found.ways_out or ("", "")
    if same.all() or not same.any():
        way_out = f" If the data's labels are to decide, pass {drop}." * bool(drop)
        raise InputError(
            f"It needs pairs of one person and of two, and has only one kind.{way_out}"
        )
    if found.same is None:
        return ["The list has no same/different column, so the data's labels decide."]
    if not len(odd := np.flatnonzero(same != labelled)):
        return []
    if len(odd) == len(same):
        turned = follow.replace("same=", "different=", 1)
        raise InputError(
            "It says the opposite of the data's labels on every pair: 1 must mean the same person."
            + f" If it means two, pass {turned}." * (turned != follow)
        )
    if follow:
        (a, b), (one, other) = map(faces.name_of, sides[:, odd[0]]), faces.labels[sides[:, odd[0]]]
        raise InputError(
            f"It disagrees with the data's labels on {counted(len(odd), 'pair')}: it calls "
            f"{listed([a, b])} {'one person' if same[odd[0]] else 'two people'}, and they are "
            f"{listed([one, other])}. Mend one, or pass {follow} to follow the list, or {drop} to "
            "follow the labels."
        )
    if labelled[~same].mean() > 0.5:
        raise InputError(
            "Most pairs that it calls different have one label: are the labels people?"
        )
    return [f"The data's labels contradict {counted(len(odd), 'pair')}; the list is followed."]
