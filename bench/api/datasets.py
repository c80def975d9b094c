"""Inputs to datasets: one, several, or one with several models' embeddings."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.api.inputs import Inputs, ScoredInputs, as_list, read_options
from bench.arrays import Array
from bench.data.decisions import as_decided
from bench.data.faces import Faces, Labelling
from bench.data.formats import TABLES, format_of, path_meant, paths_meant
from bench.data.joining import has_labels, with_embeddings
from bench.data.load import from_arrays
from bench.data.load import load as read
from bench.data.options import AS_FOUND, LIST_FLAGS, idle_flags
from bench.data.pair_lists import flags_heeded
from bench.errors import InputError
from bench.messages import about
from bench.protocols.pairs import labelled_by_list, list_at

if TYPE_CHECKING:
    from bench.data.score_files import Scores

DEFAULT_DATA = "orl"
# A dataset's name, a path, faces already loaded, or (samples, labels).
Data = str | Path | Faces | tuple[Any, Any]


def load(data: Data = DEFAULT_DATA, **reading: Any) -> Faces:
    """Read labelled faces.

    Args:
        data: A dataset's name, a path, or ``(samples, labels)``.
        **reading: The command line's reading flags, such as ``image_size=(56, 46)``. With arrays:
            ``image_size``, ``leave_out``, ``aligned`` and, with a value per face, ``names``,
            ``landmarks``, ``split``, ``camera``, ``frame``, ``group``, ``template``, ``media`` and
            ``quality``.
    """
    return _Reader(reading).read(data)


def by_name(flag: str, given: Any) -> dict[str, Any]:
    """From a dict, or from one or several ``[NAME=]FILE``, where the name defaults to the stem."""
    if given is None or isinstance(given, Mapping):
        named = [(str(name).strip(), source) for name, source in (given or {}).items()]
    else:
        files = as_list(given)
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
            raise InputError(f"'{name}' cannot stand for embeddings: use --embeddings model=FILE.")
    return models


def listing(inputs: ScoredInputs, file: str | Path) -> dict[str, Any]:
    """The arguments of the protocol ``pairs`` for this list, but for its defaults."""
    given = {name: value for name, value in inputs.reading.items() if name in LIST_FLAGS}
    if isinstance(inputs.data, tuple) and not several(inputs.data):
        given.pop("group", None)  # a value for each face
    sources = several(inputs.data) or [inputs.data]
    sources = [*(sources.values() if isinstance(sources, dict) else sources)]
    sources += [inputs.reading.get("labels"), *models_of(inputs).values()]
    paths = [path for one in sources if isinstance(one, str | Path) for path in paths_meant(one)]
    with suppress(InputError):  # its reader says what is wrong with a file
        paths = [path for path in paths if format_of(path) in TABLES]
    own = flags_heeded(path_meant(file) or Path(file), read_options(given), bool(paths))
    flags = {name: value for name, value in vars(own).items() if value != getattr(AS_FOUND, name)}
    return {"file": str(file)} | ({"missing": "skip"} if inputs.skip_missing else {}) | flags


def load_datasets(
    inputs: Inputs, pairs: str | Path | None = None, photos: bool = False
) -> list[Faces]:
    """A list of ``pairs`` can stand for labels."""
    lists = [listing(inputs, pairs)] if pairs and isinstance(inputs, ScoredInputs) else []
    return [
        labelled_by_list(one, *lists) if lists else one
        for one in read_datasets(inputs, lists, photos)
    ]


def read_datasets(
    inputs: Inputs, listings: list[dict[str, Any]], photos: bool = False
) -> list[Faces]:
    """With lists of pairs, they need no labels, and share the flags. ``photos`` stay undecoded."""
    models, sources = models_of(inputs), several(inputs.data)
    sources = [inputs.data] if sources is None else sources
    if not sources or (inputs.data is None and not models):
        raise InputError("Name the faces with --data or --embeddings. The bundled ones are 'orl'.")
    if models and len(sources) > 1:
        raise InputError("--embeddings are of one set of faces: give --data at most once.")
    lists = [list_at(**one)[1] for one in listings]
    heeded = {flag for one in lists for flag in one.notes.heeded}
    reading = dict(inputs.reading)
    if any("group" in one for one in listings):
        reading["group"] = [
            one for one in as_list(reading["group"]) if f"--group {one}" not in heeded
        ]
    if lists and not (models or isinstance(inputs.data, str | Path) or several(inputs.data)):
        # Faces in memory have no columns to choose from.
        reading = {name: reading[name] for name in reading if name not in LIST_FLAGS[:4]}
    names = frozenset(name for one in lists for name in one.names.tolist())
    reader = _Reader(reading, "here, if any" if lists else inputs.labelling, heeded, photos, names)
    if models:
        [source] = sources.values() if isinstance(sources, dict) else sources
        datasets = [reader.joined(source, models)]
    elif isinstance(sources, dict):
        datasets = [replace(reader.read(one), name=str(name)) for name, one in sources.items()]
    else:
        datasets = _told_apart([*map(reader.read, sources)], sources)
    if idle := idle_flags(inputs.reading, reader.heeded or set()):
        datasets = [replace(one, warnings=(*one.warnings, *idle)) for one in datasets]
    return datasets


def systems_of(inputs: ScoredInputs, key: str | None) -> Iterator[tuple[str, "Scores"]]:
    """The scores of each system, by its name. The list ``key`` says which pairs are genuine."""
    from bench.data.score_files import read_systems

    def found(typed: str | Path) -> Path:
        if not (path := path_meant(typed)):
            raise InputError(f"There is no file {typed}.")
        return path

    files = {name: found(file) for name, file in by_name("--scores", inputs.scores).items()}
    impostors, options = [*map(found, as_list(inputs.impostors))], read_options(inputs.reading)
    return read_systems(files, impostors, options, found(key) if key else None, inputs.skip_missing)


@dataclass(frozen=True)
class _Reader:
    """``heeded`` gathers the flags that meant something to a file, where several are read."""

    reading: dict[str, Any]
    labelling: Labelling = "here"
    heeded: set[str] | None = None
    photos: bool = False
    listed: frozenset[str] = frozenset()

    def read(self, source: Any) -> Faces:
        if isinstance(source, np.ndarray) and self.labelling == "some":
            source = source, np.full(len(source), "")
        if isinstance(source, tuple) and len(source) == 2:
            return from_arrays(source[0], source[1], self.labelling, **self.reading)
        options = read_options(self.reading)
        if isinstance(source, str | Path):
            return read(
                source,
                options,
                labelling=self.labelling,
                heeded=self.heeded,
                photos=self.photos,
                listed=self.listed,
            )
        if not isinstance(source, Faces):
            raise InputError("data takes a dataset's name, a path, or the pair (samples, labels).")
        if options != read_options({}):
            raise InputError("These faces are already read: give the reading options to load().")
        return source

    def joined(self, data: Any, embeddings: dict[str, Any]) -> Faces:
        """The reading options are for ``data`` if there is any, and else for every model's file."""
        sources, first, own = dict(embeddings), next(iter(embeddings)), dict(self.reading)
        # Decisions come last, since the sources are matched as their files have them.
        decisions = own.pop("leave_out", None)
        if decisions and self.heeded is not None:
            self.heeded.add("--encoding")
        faces = None if data is None else replace(self, reading=own).read(data)
        if data is not None:
            own = {name: own[name] for name in ("encoding", "match_case") if name in own}
        elif not isinstance(own.get("labels"), str | Path | int | None):
            sources[first] = (_vectors(first, sources[first]), own.pop("labels"))
        elif self.labelling == "some" and isinstance(sources[first], np.ndarray):
            sources[first] = (sources[first], np.full(len(sources[first]), ""))
        optional: Labelling = "some" if self.labelling == "some" else "here, if any"
        of_files = replace(self, reading=own | {"vectors": True}, labelling=optional)
        models: dict[str, Faces | Array] = {}
        for name, source in sources.items():
            if isinstance(source, str | Path):
                source = of_files.read(source)
            elif isinstance(source, tuple) and len(source) == 2:
                with about(name):
                    source = from_arrays(
                        _vectors(name, source[0]), source[1], self.labelling, **own
                    )
            if isinstance(source, Faces) and source.has_images:
                raise InputError(f"{name} holds images, not embeddings: give it as --data.")
            models[name] = source if isinstance(source, Faces) else _vectors(name, source)
        joined = with_embeddings(faces, models)
        if self.labelling == "here" and not has_labels(joined):
            _Reader(of_files.reading).read(sources[first])  # says how to give them
        return as_decided(joined, decisions, own.get("encoding"))


def _told_apart(datasets: list[Faces], sources: list[Any]) -> list[Faces]:
    names = [faces.name for faces in datasets]
    for at, source in enumerate(sources):
        if names.count(names[at]) > 1:
            name = str(source) if isinstance(source, str | Path) else f"{names[at]} {at + 1}"
            if name in (faces.name for faces in datasets[:at]):
                raise InputError(f"--data {source} is given twice.")
            datasets[at] = replace(datasets[at], name=name)
    return datasets


def _vectors(name: str, source: Any) -> Array:
    vectors = np.asarray(source)
    if vectors.ndim != 2 or vectors.dtype.kind not in "biuf" or not vectors.size:
        held = f"{vectors.dtype} of shape {vectors.shape}"
        raise InputError(f"The embeddings '{name}' must be numbers, a row per face, not {held}.")
    # A whole row of NaN is a face that the model failed on.
    bad = np.flatnonzero(~np.isfinite(vectors).all(axis=1) & ~np.isnan(vectors).all(axis=1))
    if len(bad):
        raise InputError(f"The embeddings '{name}' hold NaN or infinity in row {bad[0] + 1}.")
    return vectors
