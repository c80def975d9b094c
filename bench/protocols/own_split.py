"""The split that the data itself states."""

import numpy as np

from bench.data.faces import Faces
from bench.errors import InputError
from bench.protocols.parts import subject_rows, with_conditions
from bench.protocols.split import Split
from bench.registry import protocol

_PARTS = ("train", "validation", "query", "gallery", "test")


@protocol
@with_conditions
def given(faces: Faces, *, task: str = "retrieval") -> list[Split]:
    """The data's own split column.

    Test faces are the queries or the gallery, whichever the column lacks, and otherwise both.
    Without gallery faces, queries who are all training people search the training faces.
    """
    if "split" not in faces.columns:
        raise InputError(
            "The protocol 'given' needs a split column (train, validation, query, gallery, test "
            "or distractor), and the data has none: add one, or use disjoint."
        )
    rows = subject_rows(faces)
    part = faces.columns["split"][rows]
    unknown = rows[~np.isin(part, _PARTS)]
    if len(unknown):
        raise InputError(
            f"The split of {faces.name_of(unknown[0])} is "
            f"{str(faces.columns['split'][unknown[0]])!r}: use {', '.join(_PARTS)} or distractor."
        )
    train, validation, query, gallery, test = (rows[part == name] for name in _PARTS)
    if len(query) and len(gallery):
        query, gallery = np.union1d(query, test), np.union1d(gallery, test)
    elif len(gallery):
        query = test
    elif len(query) and len(test):
        gallery = test
    else:
        query = np.union1d(query, test)
        known = np.isin(faces.person[query], faces.person[train])
        gallery = train if known.all() or task == "open_set" else query
    if not len(query):
        raise InputError("The split column marks no face as query or test: nothing can be scored.")
    return [Split(train, query, gallery, validation)]
