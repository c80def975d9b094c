"""A matcher in one ``.npz`` file: specs and plain arrays where they suffice, else a pickle."""

import io
import pickle
import tempfile
import zipfile
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from bench.arrays import Array
from bench.data.faces import Faces
from bench.errors import InputError, StorageError, UndefinedError
from bench.metrics.features import Features
from bench.metrics.fitting import Learned
from bench.metrics.stages import Stages
from bench.pipeline.unpickling import Unpickler
from bench.registry import Component
from bench.representations.chain import Chain
from bench.running.linear_maps import LinearMap, alike, linear_map_of
from bench.running.matcher import Matcher, learns
from bench.spec import Spec, parse

FORMAT_VERSION = 1
FILE_NAME = "pipeline.npz"
_DIRECTION = "a distance at or under the threshold is a match"
_EXAMPLES = 16
# Short rows resemble each other by chance.
_SHORTEST_FACE, _SAME_FACE = 16, 0.999
_LINEAR = Component("metric", "linear map", LinearMap, "map")

Stored = Mapping[str, Any]


def save(matcher: Matcher, path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists already: name a new file.")
    stored = contents(matcher)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=path.parent) as folder:
            np.savez(Path(folder, FILE_NAME), **stored)
            Path(folder, FILE_NAME).rename(path)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from None


def contents(matcher: Matcher) -> Stored:
    """The file's entries; docs/thresholds.md lists them."""
    if matcher.source is None:
        raise InputError("This pipeline was loaded from a file: copy that file.")
    about = {
        "facebench_pipeline": FORMAT_VERSION,
        "representation": matcher.representation,
        "metric": matcher.metric,
        "shape": matcher.shape,
        "dtype": matcher.source[0].samples.dtype.name,
        "seed": matcher.seed,
        "threshold": np.nan if matcher.threshold is None else matcher.threshold,
        "direction": _DIRECTION,
        "promise": matcher.promise,
    }
    faces, train = matcher.source
    return _plain(matcher, faces, about) or about | {"pickle": _pickled(matcher, faces, train)}


def load(path: Path, allow_pickle: bool) -> Matcher:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            stored = dict(archive)
        if stored["facebench_pipeline"] > FORMAT_VERSION:
            raise InputError(f"{path} is from a newer facebench: upgrade to read it.")
        if "pickle" not in stored:
            return _rebuilt(stored)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read the pipeline {path}: {error.strerror}.") from None
    except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile, UndefinedError):
        raise InputError(f"{path} is not a pipeline that facebench saved, or is damaged.") from None
    if not allow_pickle:
        raise InputError(
            f"{path} holds a pickle, which can run any code when it is loaded. If you trust "
            "whoever made it, pass --allow-pickle (in Python, allow_pickle=True)."
        )
    try:
        return Unpickler(io.BytesIO(stored["pickle"].tobytes())).load()
    except (pickle.UnpicklingError, ImportError, AttributeError, EOFError) as error:
        raise InputError(
            f"The pickle in {path} needs the library versions that saved it: {error}."
        ) from None


def _plain(matcher: Matcher, faces: Faces, about: Stored) -> Stored | None:
    """Steps that learn nothing, as text, then one linear map; None if that is not the pipeline."""
    steps, stages = matcher.chain.spec.steps, matcher.stages
    fixed = next((n for n, step in enumerate(steps) if learns(Spec((step,)))), len(steps))
    stored = {
        **about,
        "features": str(Spec(steps[:fixed])) or "raw",
        "distance": str(Spec((stages.distance, *stages.reranks))),
    }
    rows = np.linspace(0, len(faces) - 1, _EXAMPLES).astype(int)
    samples, points = faces.samples[rows], _landmarks(faces, rows)
    expected = matcher._features(samples, points)
    rest = matcher.chain.part(fixed)

    def learned(values: Array) -> Array:
        return matcher.learned.apply(Features(rest.transform(values))).values

    if any(step.component.images for step in steps[fixed:]):
        return None
    try:
        if fixed < len(steps) or matcher.learned.maps:
            linear = linear_map_of(learned, _rebuilt(stored).transform(samples, points))
            if linear is None:
                return None
            stored |= {name: array for name, array in vars(linear).items() if array is not None}
            stored["keeps_layout"] = expected.segments is not None
        found = _rebuilt(stored)._features(samples, points)
    except (ValueError, UndefinedError):  # a Python object has no spec; a map refuses some inputs
        return None
    same = alike(found.values, expected.values) and found.segments == expected.segments
    return stored if same else None


def _rebuilt(stored: Stored) -> Matcher:
    shape, seed = tuple(map(int, stored["shape"])), int(stored["seed"])
    chain = Chain(parse(str(stored["features"]), "representation"), seed)
    chain.fit(np.zeros((0, *shape), str(stored["dtype"])), np.arange(0))
    learned = Learned()
    if "matrix" in stored:
        linear = LinearMap(
            **{f.name: stored[f.name] for f in fields(LinearMap) if f.name in stored}
        )
        learned = Learned([linear], [replace(_LINEAR, keeps_layout=bool(stored["keeps_layout"]))])
    stages = Stages.of(parse(str(stored["distance"]), "metric"))
    names = str(stored["representation"]), str(stored["metric"])
    threshold = None if np.isnan(stored["threshold"]) else float(stored["threshold"])
    return Matcher(*names, shape, chain, learned, stages, seed, threshold, str(stored["promise"]))


class _Pickler(cloudpickle.Pickler):
    """Notes every array that goes into the pickle."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.arrays: list[Array] = []

    def persistent_id(self, thing: Any) -> None:
        if isinstance(thing, np.ndarray) and thing.dtype.kind in "uif":
            self.arrays.append(thing)


def _pickled(matcher: Matcher, faces: Faces, train: Array) -> Array:
    file = io.BytesIO()
    pickler = _Pickler(file)
    pickler.dump(replace(matcher, source=None, learned=replace(matcher.learned, examples=None)))
    if len(train) and _holds_a_face(pickler.arrays, matcher.chain, faces, train):
        raise InputError(
            f"{matcher.representation} × {matcher.metric} works by keeping some of its training "
            "faces, so it is not saved. Choose a pipeline that learns a map, such as pca or wccn."
        )
    return np.frombuffer(file.getvalue(), np.uint8)


def _holds_a_face(arrays: list[Array], chain: Chain, faces: Faces, train: Array) -> bool:
    """Whether any row is a training face as some step was handed it, centred and scaled or not."""
    steps = chain.spec.steps
    samples, points = faces.samples[train], _landmarks(faces, train)
    for stop in {0, len(steps), *(n for n, step in enumerate(steps) if learns(Spec((step,))))}:
        seen = chain.part(0, stop).transform(samples, points)
        size, mean = seen.shape[1], seen.mean(axis=0, dtype=np.float64)
        kept = [a.reshape(-1, size) for a in arrays if a.size and size in _row_sizes(a)]
        if kept and size >= _SHORTEST_FACE:
            directions = _unit(seen - mean).T
            for rows in kept:
                if any((_unit(r) @ directions).max() > _SAME_FACE for r in (rows, rows - mean)):
                    return True
    return False


def _row_sizes(array: Array) -> tuple[int, int]:
    return array.size, array[0].size if array.ndim else 1


def _unit(rows: Array) -> Array:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)


def _landmarks(faces: Faces, rows: Array) -> Array | None:
    return None if faces.landmarks is None else faces.landmarks[rows]
