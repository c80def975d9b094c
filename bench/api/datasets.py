"""Inputs to datasets: one, several, or one with several models' embeddings."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.api.inputs import Inputs, read_options
from bench.arrays import Array
from bench.data.faces import Faces
from bench.data.formats import path_meant, paths_meant
from bench.data.joining import has_labels, with_embeddings
from bench.data.load import from_arrays
from bench.data.load import load as read
from bench.data.messages import about
from bench.data.options import refuse_idle
from bench.errors import InputError
from bench.protocols.pairs import labelled_by_list

DEFAULT_DATA = "orl"
# A dataset's name, a path, faces already loaded, or (samples, labels).
Data = str | Path | Faces | tuple[Any, Any]

# Reading options that say how to get at images, and so are not for the embeddings beside them.
_FOR_EVERY_FILE = ("encoding",)


def load(data: Data = DEFAULT_DATA, **reading: Any) -> Faces:
    """Read labelled faces.

    Args:
        data: A dataset's name, a path, or ``(samples, labels)``.
        **reading: The command line's reading flags, such as ``image_size=(56, 46)``. With arrays:
            ``image_size``, ``leave_out`` and, with a value per face, ``names``, ``landmarks``,
            ``split``, ``camera``, ``frame``, ``group``, ``template``, ``media`` and ``quality``.
    """
    return _load(data, reading, needs_labels=True)


def _load(
    source: Any, reading: dict[str, Any], needs_labels: bool, heeded: set[str] | None = None
) -> Faces:
    if isinstance(source, tuple) and len(source) == 2:
        return from_arrays(*source, **reading)
    options = read_options(reading)
    if isinstance(source, str | Path):
        return read(source, options, needs_labels=needs_labels, heeded=heeded)
    if not isinstance(source, Faces):
        raise InputError("data takes a dataset's name, a path, or the pair (samples, labels).")
    if options != read_options({}):
        raise InputError("These faces are already read: give the reading options to load().")
    return source


def by_name(flag: str, given: Any) -> dict[str, Any]:
    """From a dict, or from one or several ``[NAME=]FILE``, where the name defaults to the stem."""
    if given is None or isinstance(given, Mapping):
        named = [(str(name).strip(), source) for name, source in (given or {}).items()]
    else:
        files = given if isinstance(given, list | tuple) else [given]
        if not all(isinstance(file, str | Path) for file in files):
            raise InputError(f"{flag} takes files, or a dict that names each: {{'model': ...}}.")
        named = [one for file in files for one in _named(os.fspath(file))]
    for name, count in Counter(name for name, _ in named).items():
        if count > 1 or not name:
            problem = f"Two are called '{name}'" if name else "One has no name"
            raise InputError(f"{flag}: {problem}. Name each, as in {flag} small=a.npz.")
    return dict(named)


def _named(text: str) -> list[tuple[str, str]]:
    name, equals, file = text.partition("=")
    # A file may have = in its own name, as training runs write them.
    found = paths_meant(text)
    if equals and not found:
        return [(name.strip(), file)]
    return [(Path(path.name.removesuffix(".gz")).stem, str(path)) for path in found or [Path(text)]]


def several(data: Any) -> dict[str, Any] | list[Any] | None:
    """The datasets, if ``data`` is a list or dict of them. A pair of arrays is one dataset."""
    if isinstance(data, Mapping):
        return dict(data)
    pair = isinstance(data, tuple) and not all(isinstance(d, str | Path | Faces) for d in data)
    return list(data) if isinstance(data, list | tuple) and not pair else None


def models_of(inputs: Inputs) -> dict[str, Any]:
    """The embeddings, by the names that specs call them."""
    given = inputs.embeddings
    models = by_name("--embeddings", {"given": given} if isinstance(given, np.ndarray) else given)
    for name in models:
        if name == "raw" or set(name) & set("()|,'\"\\"):
            raise InputError(
                f"'{name}' cannot stand for embeddings in a spec: "
                "give them another name, as in --embeddings model=FILE."
            )
    return models


def load_datasets(inputs: Inputs, pairs: str | Path | None = None) -> list[Faces]:
    """A list of ``pairs`` can stand for labels."""
    models = models_of(inputs)
    if inputs.data is None and not models:
        raise InputError("Name the faces with --data or --embeddings. The bundled ones are 'orl'.")
    heeded = set() if pairs is None else {"--encoding"}  # a flag must mean something to one file
    datasets = _datasets(inputs.data, models, inputs.reading, pairs is None, heeded)
    refuse_idle(inputs.reading, heeded)
    encoding = inputs.reading.get("encoding")
    return [one if pairs is None else labelled_by_list(one, pairs, encoding) for one in datasets]


def score_files(scores: Any, impostors: Any) -> tuple[dict[str, Path], list[Path]]:
    """Each system's file by its name, and the impostors' files in the same order."""

    def found(typed: str | Path) -> Path:
        if not (path := path_meant(typed)):
            raise InputError(f"There is no file {typed}.")
        return path

    others = [impostors] if isinstance(impostors, str | Path) else impostors or ()
    return {k: found(file) for k, file in by_name("--scores", scores).items()}, [
        *map(found, others)
    ]


def _datasets(
    data: Any,
    embeddings: dict[str, Any],
    reading: dict[str, Any],
    needs_labels: bool,
    heeded: set[str],
) -> list[Faces]:
    sources = several(data)
    if sources is None:
        sources = [data]
    if not sources:
        raise InputError("data is empty: name at least one dataset.")
    if embeddings:
        if len(sources) > 1:
            raise InputError("--embeddings are of one set of faces: give --data at most once.")
        [source] = sources.values() if isinstance(sources, dict) else sources
        return [_joined(source, embeddings, reading, needs_labels, heeded)]
    if isinstance(sources, dict):
        return [
            replace(_load(one, reading, needs_labels, heeded), name=str(name))
            for name, one in sources.items()
        ]
    return _told_apart([_load(one, reading, needs_labels, heeded) for one in sources], sources)


def _told_apart(datasets: list[Faces], sources: list[Any]) -> list[Faces]:
    names = [faces.name for faces in datasets]
    for at, source in enumerate(sources):
        if names.count(names[at]) > 1:
            name = str(source) if isinstance(source, str | Path) else f"{names[at]} {at + 1}"
            if name in (faces.name for faces in datasets[:at]):
                raise InputError(f"--data {source} is given twice.")
            datasets[at] = replace(datasets[at], name=name)
    return datasets


def _joined(
    data: Any,
    embeddings: dict[str, Any],
    reading: dict[str, Any],
    needs_labels: bool,
    heeded: set[str],
) -> Faces:
    """The reading options are for ``data`` if there is any, and else for every embeddings file."""
    sources = dict(embeddings)
    first = next(iter(sources))
    if data is None and not isinstance(reading.get("labels"), str | Path | int | None):
        reading = dict(reading)
        sources[first] = (_vectors(first, sources[first]), reading.pop("labels"))
    faces = None if data is None else _load(data, reading, needs_labels, heeded)
    own = reading if data is None else {k: reading[k] for k in _FOR_EVERY_FILE if k in reading}
    models = {name: _model(name, source, own, heeded) for name, source in sources.items()}
    joined = with_embeddings(faces, models)
    if needs_labels and not has_labels(joined):
        _load(sources[first], own | {"vectors": True}, needs_labels)  # says how to give them
    return joined


def _model(name: str, source: Any, reading: dict[str, Any], heeded: set[str]) -> Faces | Array:
    if isinstance(source, str | Path):
        faces = _load(source, reading | {"vectors": True}, needs_labels=False, heeded=heeded)
    elif isinstance(source, tuple) and len(source) == 2:
        with about(name):
            faces = load((_vectors(name, source[0]), source[1]), **reading)
    elif isinstance(source, Faces):
        faces = source
    else:
        return _vectors(name, source)
    if faces.has_images:
        raise InputError(f"{name} holds images, not embeddings: give it as --data.")
    return faces


def _vectors(name: str, source: Any) -> Array:
    vectors = np.asarray(source)
    if vectors.ndim != 2 or vectors.dtype.kind not in "biuf" or not vectors.size:
        raise InputError(
            f"The embeddings '{name}' must be numbers, a row for each face, "
            f"not {vectors.dtype} of shape {vectors.shape}."
        )
    # A whole row of NaN is a face that the model failed on.
    if len(
        bad := np.flatnonzero(~np.isfinite(vectors).all(axis=1) & ~np.isnan(vectors).all(axis=1))
    ):
        raise InputError(
            f"The embeddings '{name}' hold NaN or infinity, first in row {bad[0] + 1}."
        )
    return vectors
