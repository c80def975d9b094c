"""The reader for each kind of source, and where each finds its labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from bench.data.arrayfiles import Variables, read_hdf5, read_mat, read_npy, read_npz
from bench.data.draft import Draft
from bench.data.excluding import excluded
from bench.data.finding import Known
from bench.data.formats import format_of, read_sheet
from bench.data.images import read_collection
from bench.data.labelfiles import attach, read_labels
from bench.data.named import NAMED
from bench.data.naming import label_by_path, take_split_folders
from bench.data.options import ReadOptions
from bench.data.variables import read_variables
from bench.data.wording import listed, quoted
from bench.errors import InputError

_ARRAY_READERS: dict[str, Callable[[Path], Variables]] = {
    "npy": read_npy,
    "npz": read_npz,
    "mat": read_mat,
    "mat73": partial(read_hdf5, from_matlab=True),
    "hdf5": partial(read_hdf5, from_matlab=False),
}
_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")


def read_labelled(origin: str | Path, options: ReadOptions) -> Draft:
    """Faces with the labels of a file of labels, a pattern, the data itself or its paths."""
    if options.labels and options.label_pattern:
        raise InputError("--labels and --label-pattern both say who is who: give one.")
    annotations = known = None
    if options.labels and (path := Path(options.labels).expanduser()).is_file():
        options = replace(options, labels=None)
        annotations = read_labels(path, options)
        known = Known(count=0 if annotations.labels is None else len(annotations.labels))
    elif options.labels and (isinstance(origin, str) or format_of(origin) in ("images", "npy")):
        raise InputError(f"The labels file {quoted(options.labels)} does not exist.")
    elif options.label_pattern:
        known = Known()
    draft = _read(origin, options, known)
    kind = "named" if isinstance(origin, str) else format_of(origin)
    for flag, value in ("--variable", options.variable), ("--faces-in", options.faces_in):
        if value and kind not in _ARRAY_READERS:
            raise InputError(f"{flag} is for .mat, .npz and .npy files. Leave it out.")
    if annotations and annotations.names is None:
        # Labels without names go by position, among all the rows that the file has.
        attach(draft, annotations)
    _exclude_rows(draft, options)
    if annotations and annotations.names is not None:
        attach(draft, annotations)
    if options.label_pattern or (draft.labels is None and draft.names is not None):
        _label_by_path(draft, options.label_pattern)
    elif annotations:
        take_split_folders(draft)
    return draft


def read_unlabelled(origin: str | Path, options: ReadOptions, known: Known) -> Draft:
    draft = _read(origin, options, known)
    _exclude_rows(draft, options)
    return draft


def _read(origin: str | Path, options: ReadOptions, known: Known | None) -> Draft:
    if isinstance(origin, str):
        return NAMED[origin]()
    kind = format_of(origin)
    if kind == "images":
        return read_collection(origin, options)
    if kind in _ARRAY_READERS:
        return read_variables(_ARRAY_READERS[kind](origin), options, known)
    from bench.data.tables import read_table

    return read_table(read_sheet(origin, kind, options), origin.parent, options)


def _exclude_rows(draft: Draft, options: ReadOptions) -> None:
    """--exclude for arrays and tables; image files were left out before they were decoded."""
    if not options.exclude or draft.source_sizes is not None:
        return
    names = [] if draft.names is None else draft.names.tolist()
    if unwanted := excluded(names, options.exclude, draft):
        if len(unwanted) == len(set(names)):
            raise InputError("--exclude leaves no face.")
        draft.keep(np.flatnonzero([name not in unwanted for name in names]))


def _label_by_path(draft: Draft, pattern: str | None) -> None:
    tables = [
        name
        for name, reason in draft.skipped
        if reason == "not an image" and name.lower().endswith(_TABLE_SUFFIXES)
    ]
    hint = f"If {listed(tables[:1])} holds the labels, pass it as --labels." if tables else ""
    try:
        label_by_path(draft, pattern)
    except InputError as error:
        raise InputError(f"{error} {hint}".strip()) from None
    draft.reading += [f"Tables among the images are not read. {hint}"] if tables else []
