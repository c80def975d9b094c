"""Verification on a list of pairs, as LFW and the benchmarks modelled on it define it."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from bench.arrays import Array
from bench.data.faces import Faces
from bench.data.formats import path_meant
from bench.data.messages import about, counted, listed
from bench.data.name_matching import rows_named
from bench.data.pair_lists import PairList, read_pairs
from bench.errors import InputError
from bench.protocols.pair_folds import PairSplit
from bench.protocols.parts import is_of_people, subject_rows
from bench.protocols.split import Split
from bench.protocols.templates import first_photos
from bench.registry import protocol

_FOLDS = 10
_MOST_LISTED = 20


@protocol
def pairs(
    faces: Faces,
    *,
    file: str = "pairs.txt",
    folds: Annotated[int, Field(ge=2, le=100)] | None = None,
    missing: Literal["error", "skip"] = "error",
    encoding: str | None = None,
) -> list[Split]:
    """The pairs that a file lists are judged same or different, fold by fold.

    ``folds`` makes that many, in place of the file's own or the usual ten.
    """
    path = path_meant(file) or Path(file)
    found = read_pairs(path, encoding)
    with about(path):
        rows, templates = _rows(faces, found)
        sides = rows[found.sides]
        present = sides.min(axis=0) >= 0
        remarks = _absent(found.names[rows < 0], present, missing, faces)
        sides = sides[:, present]
        labelled = faces.person[sides[0]] == faces.person[sides[1]]
        same = labelled if found.same is None else found.same[present]
        remarks += _disagreement(same, labelled, stated=found.same is not None)
        identity = _linked(faces.person[sides[:, same]], len(faces))[faces.person]
        if found.fold is None or folds:
            # Folds are cut before anything is skipped, so that they never shift.
            kinds = np.zeros(len(present), bool) if found.same is None else found.same.copy()
            kinds[present] = same
            fold = _made_folds(kinds, present, identity[sides], folds)
        else:
            fold = found.fold[present]
        fold = np.unique(fold, return_inverse=True)[1]
        if not fold.max():
            raise InputError("Only one fold has pairs, and its threshold must come from another.")
    used = np.unique(sides)
    if templates:
        used = np.flatnonzero(np.isin(first_photos(faces, np.arange(len(faces))), used))
    whose = "made" if found.fold is None or folds else "given"
    summary = (
        f"{len(same):,} pairs of {'templates' if templates else 'photos'} from {path.name}, "
        f"{same.sum():,} of them of one person, in {fold.max() + 1} {whose} folds."
    )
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
        group=_groups(faces, sides) if found.group is None else found.group[present],
        remarks=(summary, *remarks),
    )
    return [split]


def labelled_by_list(faces: Faces, file: str | Path, encoding: str | None = None) -> Faces:
    """Faces that have no labels, with a person for each chain of pairs that the list calls same."""
    if (faces.labels != "").any():
        return faces
    path = path_meant(str(file)) or Path(file)
    found = read_pairs(path, encoding)
    with about(path):
        if found.same is None or faces.names is None:
            raise InputError("The data has no labels, so it needs file names, and the list flags.")
        sides = _rows(faces, found)[0][found.sides]
    links = sides[:, found.same & (sides.min(axis=0) >= 0)]
    if "template" in faces.columns:
        every = np.arange(len(faces))
        links = np.hstack([links, [every, first_photos(faces, every)]])
    person = _linked(links, len(faces))
    # Anyone might be in a photo that the list does not mention, so those never train.
    part = np.where(np.isin(person, person[sides[sides >= 0]]), "", "distractor")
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


def _rows(faces: Faces, found: PairList) -> tuple[Array, bool]:
    """The row of each name in the list, or -1; and whether the names are those of templates."""
    rows = np.full(len(found.names), -1) if faces.names is None else rows_named(faces, found.names)
    if "template" in faces.columns:
        firsts = np.unique(first_photos(faces, np.arange(len(faces))))
        names = faces.columns["template"][firsts].tolist()
        row_of = dict(zip(names, firsts.tolist(), strict=True))
        as_templates = np.array([row_of.get(name, -1) for name in found.names.tolist()])
        if np.sum(as_templates >= 0) >= max(1, int(np.sum(rows >= 0))):
            if len(row_of) < len(names) - names.count("") + ("" in row_of):
                raise InputError("Templates of different people share a name: give each its own.")
            return as_templates, True
    if faces.names is not None:
        return rows, False
    if found.same is not None and all(name.isdecimal() for name in found.names.tolist()):
        row_of = dict(zip(faces.rows_in_file.tolist(), range(len(faces)), strict=True))
        last = max([*row_of, *faces.failed_rows])
        for numbers in (found.names.astype(np.int64) - start for start in (0, 1)):
            rows = np.array([row_of.get(number, -1) for number in numbers.tolist()])
            first, second = faces.person[rows[found.sides]]
            agree = ((first == second) == found.same) | (rows[found.sides].min(axis=0) < 0)
            if 0 <= numbers.min() <= numbers.max() <= last and agree.all():
                return rows, False
    raise InputError(
        "The data's faces have no file names, and the list does not hold row numbers that agree "
        "with their labels. Save the names with the data, as 'names' or in a 'path' column."
    )


def _absent(names: Array, present: Array, missing: str, faces: Faces) -> list[str]:
    if present.all():
        return []
    if not present.any():
        raise InputError(
            f"None of its pairs is in the data. It names {listed(names, 2)}; "
            f"the data's faces are called like {listed([faces.name_of(0)])}."
        )
    lacking = f"{counted(len(names), 'face')} that the data lacks"
    if faces.failures:
        lacking += f" (no face could be taken from {counted(len(faces.failures), 'photo')} of it)"
    if missing == "error":
        raise InputError(
            f"It names {lacking}, in {counted(np.sum(~present), 'pair')}: "
            f"{listed(names, _MOST_LISTED)}. Add them, or leave those pairs out with "
            "--skip-missing (in a spec, missing='skip')."
        )
    return [f"Skipped {counted(np.sum(~present), 'pair')} with {lacking}: {listed(names)}."]


def _disagreement(same: Array, labelled: Array, stated: bool) -> list[str]:
    if same.all() or not same.any():
        raise InputError("It needs pairs of one person and pairs of two, and has only one kind.")
    if not stated:
        return ["The list has no same/different column, so the data's labels decide."]
    if labelled[~same].mean() > 0.5:
        raise InputError(
            "Most pairs that it calls different have one label in the data. 1 must mean the same "
            "person, and the data's labels must be people: check both."
        )
    if count := int(np.sum(same != labelled)):
        return [f"The data's labels contradict {counted(count, 'pair')}; the list is followed."]
    return []


def _linked(links: Array, count: int) -> Array:
    """A number for each of ``count`` people, shared by those whom a chain of links joins."""
    links = links[:, links[0] != links[1]]
    if not links.size:
        return np.arange(count)
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    graph = coo_matrix((np.ones(links.shape[1], bool), tuple(links)), (count, count))
    return connected_components(graph, directed=False)[1]


def _made_folds(kinds: Array, present: Array, people: Array, asked: int | None) -> Array:
    """Each kind of pair cut in order; but if folds would share people and need not, by people."""
    same = kinds[present]
    rarer = int(min(same.sum(), np.sum(~same)))
    count = asked or min(_FOLDS, max(2, rarer))
    if rarer < count:
        raise InputError(f"{count} folds need {count} pairs of each kind, and one has {rarer}.")
    in_order = np.empty(len(kinds), np.int64)
    for kind in (kinds, ~kinds):
        in_order[kind] = np.arange(kind.sum()) * count // kind.sum()
    in_order = in_order[present]
    fold_of = np.zeros(people.max() + 1, np.int64)
    fold_of[people] = in_order
    if (fold_of[people] == in_order).all():
        return in_order

    circle = np.unique(_linked(people, people.max() + 1)[people[0]], return_inverse=True)[1]
    shares = np.column_stack([np.bincount(circle, kind) / kind.sum() for kind in (same, ~same)])
    filled, dealt = np.zeros((count, 2)), np.empty(len(shares), np.int64)
    for one in np.argsort(-shares.sum(axis=1), kind="stable"):
        dealt[one] = np.argmin(filled @ shares[one])
        filled[dealt[one]] += shares[one]
    return dealt[circle] if filled.min() * count >= 0.5 else in_order


def _groups(faces: Faces, sides: Array) -> Array | None:
    if "group" not in faces.columns:
        return None
    first, second = faces.columns["group"][sides]
    return np.where(first == second, first, "") if is_of_people(faces, "group") else first
