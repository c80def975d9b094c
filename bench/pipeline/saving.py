"""A pipeline in one ``.npz`` file: specs and plain arrays where they suffice, else a pickle."""

import io
import math
import pickle
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import cloudpickle
import numpy as np

from bench.arrays import Array
from bench.data.faces import Faces, Framing
from bench.errors import InputError, UndefinedError
from bench.metrics.features import Features
from bench.metrics.fitting import Learned
from bench.metrics.stages import Stages
from bench.pipeline import pins
from bench.pipeline.cutoff import Cutoff
from bench.pipeline.intake import UNKNOWN_LEVEL, Intake
from bench.pipeline.linear_maps import LinearMap, alike, linear_map_of
from bench.pipeline.threshold import Threshold
from bench.pipeline.unpickling import Unpickler
from bench.registry import Component
from bench.representations.chain import Chain
from bench.representations.face_crop import parted
from bench.spec import Spec, learns, parse

if TYPE_CHECKING:
    from bench.pipeline.pipeline import Pipeline

FORMAT_VERSION = 2
FILE_NAME = "pipeline.npz"
_DIRECTION = "a distance at or under the threshold is a match"
_EXAMPLES = 16
# Short rows resemble each other by chance.
_SHORTEST_FACE, _SAME_FACE = 16, 0.999
_LINEAR = Component("metric", "linear map", LinearMap, "map")

Stored = Mapping[str, Any]
# A pipeline's fields, by name.
Fields = dict[str, Any]


def archive(stored: Stored) -> bytes:
    file = io.BytesIO()
    np.savez(file, **stored)
    return file.getvalue()


def contents(pipeline: "Pipeline") -> Stored:
    """The file's entries; docs/guides/thresholds.md lists them."""
    if pipeline.source is None:
        raise InputError("This pipeline was loaded from a file: copy that file.")
    intake, (faces, train) = pipeline.intake, pipeline.source
    about = {
        "facebench_pipeline": FORMAT_VERSION,
        "representation": pipeline.representation,
        "metric": pipeline.metric,
        "shape": intake.shape,
        "dtype": intake.dtype,
        "crop": intake.framing.crop or (),
        "resize": intake.framing.resize or (),
        "pixel_factor": intake.framing.pixel_factor,
        "level": intake.level or (),
        "seed": pipeline.seed,
        "models": pipeline.models,
        "direction": _DIRECTION,
        **(pipeline.limit or Threshold(np.nan)).stored(),
        **(pipeline.cutoff.stored() if pipeline.cutoff else {}),
    }
    stored = _plain(pipeline, faces, about) or about | {"pickle": _pickled(pipeline, faces, train)}
    if pinned := pins.of(pipeline.chain.spec, pipeline.finder):
        stored = {**stored, "pinned": pinned}
    # A damaged archive can lose entries unnoticed.
    return {"entries": sorted(stored), **stored}


def read(path: Path, allow_pickle: bool) -> Fields:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the pipeline {path}: {error.strerror}.") from None
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as file:
            stored = {} if file.zip.testzip() else dict(file)  # type: ignore[union-attr]
        is_newer = stored["facebench_pipeline"] > FORMAT_VERSION
        is_whole = is_newer or _is_whole(stored)
    except Exception:  # zipfile has an exception for each way of being damaged
        is_whole = False
    if not is_whole:
        raise InputError(f"{path} is not a pipeline that facebench saved, or is damaged.")
    if is_newer:
        raise InputError(f"{path} is from a newer facebench: upgrade to read it.")
    if "pickle" not in stored:
        return _rebuilt(stored, path)
    if not allow_pickle:
        raise InputError(
            f"{path} holds a pickle, which can run any code when it is loaded. If you trust "
            "whoever made it, pass --allow-pickle (in Python, allow_pickle=True)."
        )
    try:
        fitted = Unpickler(io.BytesIO(stored["pickle"].tobytes())).load()
    except (pickle.UnpicklingError, ImportError, AttributeError, EOFError) as error:
        raise InputError(f"{path} needs the library versions that saved it: {error}.") from None
    pins.check_in_place([*stored.get("pinned", ())], path)
    finder = fitted.finder if hasattr(fitted, "finder") else parted(fitted.chain.spec)[0]
    return _assembled(stored, fitted.chain, fitted.learned, fitted.stages) | {"finder": finder}


def _is_whole(stored: Stored) -> bool:
    if stored["facebench_pipeline"] > 1:
        return {*stored} == {"entries", *stored["entries"].tolist()}
    # Format 1 lists no entries, but ends with the pickle, with the map, or with the distance.
    if stored.keys() & {"pickle", "keeps_layout"}:
        return True
    learned = Stages.of(parse(str(stored["metric"]), "metric")).learning.steps
    return "distance" in stored and stored["features"] == stored["representation"] and not learned


def _plain(pipeline: "Pipeline", faces: Faces, about: Stored) -> Stored | None:
    """Steps that learn nothing, as text, then one linear map; None if that is not the pipeline."""
    steps, stages = pipeline.chain.settled().steps, pipeline.stages
    fixed = next((n for n, step in enumerate(steps) if learns(Spec((step,)))), len(steps))
    distance = Spec((stages.distance, *stages.reranks))
    features = Spec((pipeline.finder.written if pipeline.finder else ()) + steps[:fixed])
    stored = {**about, "features": str(features) or "raw", "distance": str(distance)}
    rows = np.linspace(0, len(faces) - 1, _EXAMPLES).astype(int)
    samples, points = faces.samples[rows], _landmarks(faces, rows)
    expected = pipeline._features(samples, points)
    rest = pipeline.chain.part(fixed)

    def learned(values: Array) -> Array:
        return pipeline.learned.apply(Features(rest.transform(values))).values

    if any(step.component.images for step in steps[fixed:]):
        return None
    try:
        if fixed < len(steps) or pipeline.learned.maps:
            examples = replace(pipeline, **_rebuilt(stored))._features(samples, points).values
            if (linear := linear_map_of(learned, examples)) is None:
                return None
            stored |= {name: array for name, array in vars(linear).items() if array is not None}
            stored["keeps_layout"] = expected.segments is not None
        found = replace(pipeline, **_rebuilt(stored))._features(samples, points)
    except (ValueError, UndefinedError):  # a Python object has no spec; a map refuses some inputs
        return None
    same = alike(found.values, expected.values) and found.segments == expected.segments
    return stored if same else None


def _assembled(stored: Stored, chain: Chain, learned: Learned, stages: Stages) -> Fields:
    def listed(name: str) -> Any:
        return tuple(np.ravel(stored.get(name, ())).tolist()) or None

    framing = Framing(listed("crop"), listed("resize"), float(stored.get("pixel_factor", 1)))
    intake = Intake(listed("shape"), str(stored["dtype"]), framing, listed("level"))
    if "level" not in stored and intake.dtype != "uint8":  # format 1 did not keep the scale
        intake = replace(intake, level=UNKNOWN_LEVEL)
    limit = None if np.isnan(stored["threshold"]) else Threshold.of(stored)
    specs = {name: str(stored[name]) for name in ("representation", "metric")}
    steps = {"chain": chain, "learned": learned, "stages": stages}
    inputs = {"intake": intake, "models": listed("models") or (), "cutoff": Cutoff.of(stored)}
    return {**specs, **steps, **inputs, "seed": int(stored["seed"]), "limit": limit}


def _rebuilt(stored: Stored, path: Path = Path()) -> Fields:
    spec, pinned = parse(str(stored["features"]), "representation"), [*stored.get("pinned", ())]
    finder, rest = parted(pins.followed(spec, pinned, path))
    pins.check(pins.of(rest, finder), pinned, path)
    chain, shape, dtype = Chain(rest, int(stored["seed"])), stored["shape"], str(stored["dtype"])
    if finder:  # dlib's earlier files have the shape of the images in which it found the faces
        shape, dtype = (finder.template.size, finder.template.size, 3), "uint8"
    points = np.zeros((0, 5, 2)) if finder else None
    chain.fit(np.zeros((0, *map(int, shape)), dtype), np.arange(0), points)
    learned = Learned()
    if "matrix" in stored:
        linear = LinearMap(stored["offset"], stored["matrix"], *map(stored.get, ("scale", "axes")))
        learned = Learned([linear], [replace(_LINEAR, keeps_layout=bool(stored["keeps_layout"]))])
    stages = Stages.of(parse(str(stored["distance"]), "metric"))
    return _assembled(stored, chain, learned, stages) | {"finder": finder}


class _Pickler(cloudpickle.Pickler):
    """Notes every array that goes into the pickle."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.arrays: list[Array] = []

    def persistent_id(self, thing: Any) -> None:
        if isinstance(thing, np.ndarray) and thing.dtype.kind in "uif":
            self.arrays.append(thing)


def _pickled(pipeline: "Pipeline", faces: Faces, train: Array) -> Array:
    file = io.BytesIO()
    pickler = _Pickler(file)
    learned = replace(pipeline.learned, examples=None)
    steps = {"finder": pipeline.finder, "chain": pipeline.chain, "stages": pipeline.stages}
    pickler.dump(SimpleNamespace(learned=learned, **steps))
    if len(train) and _holds_a_face(pickler.arrays, pipeline.chain, faces, train):
        raise InputError(
            f"{pipeline.representation} × {pipeline.metric} works by keeping some of its training "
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
        kept = [a.reshape(-1, size) for a in arrays if size in (a.size, math.prod(a.shape[1:]))]
        if kept and size >= _SHORTEST_FACE:
            directions = _unit(seen - mean).T
            for rows in filter(len, kept):
                if any((_unit(r) @ directions).max() > _SAME_FACE for r in (rows, rows - mean)):
                    return True
    return False


def _unit(rows: Array) -> Array:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)


def _landmarks(faces: Faces, rows: Array) -> Array | None:
    return None if faces.landmarks is None else faces.landmarks[rows]
