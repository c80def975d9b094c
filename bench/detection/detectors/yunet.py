"""YuNet (Wu, Peng and Yu 2023), a small network that finds faces and five landmarks."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from PIL import Image
from pydantic import Field

from bench.arrays import Array
from bench.detection.detections import FIVE, Detection
from bench.detection.detectors.sizes import scaled
from bench.detection.model_files import ModelFile
from bench.detection.sessions import EXTRA, provider_note, session
from bench.errors import InputError
from bench.registry import detector

YUNET = ModelFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
_STRIDES = (8, 16, 32)
_OUTPUTS = [f"{kind}_{stride}" for stride in _STRIDES for kind in ("cls", "obj", "bbox", "kps")]
_SAME_FACE = 0.3
# The side of the largest face that the network places well, in pixels.
_LARGEST = 380
# A photo is first seen with this longer side at most, which mostly tells where its top is.
_OVERVIEW = 640
# A tight crop is seen with this longer side, within a black border.
_TIGHT, _BORDER = 160, 40
_FILLS = 0.7
# No face was seen to score this much after so many quarter turns; most upright faces do.
_MOST_WHEN_TURNED = {1: 0.88, 2: 0.91, 3: 0.88}
# A photo is turned only for a good face, since each turn is another chance of a false one.
_CLEARLY, _LEAST_TO_TURN = 0.015, 0.8

# Faces are rows: a box's two corners and the five landmarks, each as x + iy, then the score.
Look = Callable[[Array], Array]


@detector("yunet", extra=EXTRA)
def yunet(
    photo: Array,
    threshold: Annotated[float, Field(ge=0.05, le=1)] = 0.6,
    megapixels: Annotated[float, Field(gt=0, le=50)] = 4.0,
    file: str | None = None,
) -> list[Detection]:
    """Faces from the front to the profile, with the eyes, the nose's tip and the mouth's corners.

    A face needs a score of ``threshold``. A photo is shrunk to ``megapixels``, where faces of 20
    pixels are still seen. One with no sure face is tried on its sides and upside down.
    ``file`` is the model, if it is not to come from FACEBENCH_MODELS or Hugging Face.
    """
    look = functools.partial(faces_in, _opened(file), threshold=threshold)
    finest = min(1, (1e6 * megapixels / photo[..., 0].size) ** 0.5)
    for zoom in sorted({min(finest, _OVERVIEW / max(photo.shape[:2])), finest}):
        turns, faces = _upright(look, overview := _resized(photo, zoom))
        if _best(faces) >= _LEAST_TO_TURN:
            break
    overview, upright = np.rot90(overview, turns), np.rot90(photo, turns)
    faces = _enlarged(faces, overview, upright)
    if finest > zoom and not _fills(faces, upright):
        view = np.rot90(_resized(photo, finest), turns)
        small = look(view)
        small = _enlarged(small[_sides(small) <= _LARGEST], view, upright)
        large = _sides(faces) * finest > _LARGEST
        faces = _apart(np.concatenate([faces[large], small, faces[~large]]), within=True)
    return [_turned_back(face, turns, upright.shape) for face in faces]


def _opened(file: str | None) -> Any:
    return session(YUNET.path(file), any_size=True)


def _files(arguments: Mapping[str, Any]) -> list[Path]:
    """The model, once it is known to be one. Every command asks for it before any photo."""
    path = YUNET.path(arguments.get("file"))
    if not {output.name for output in _opened(str(path)).get_outputs()} >= {*_OUTPUTS}:
        raise InputError(f"{path.name} is not a YuNet of 2023 or later, such as {YUNET.name}.")
    return [path]


def _notes(arguments: Mapping[str, Any]) -> list[str]:
    return [provider_note("yunet", _opened(arguments.get("file")))]


yunet.files, yunet.notes = _files, _notes  # type: ignore[attr-defined]
# Its crops are for networks, and ArcFace's template reaches this far above the eyebrows.
yunet.margin = 0.6  # type: ignore[attr-defined]


def faces_in(network: Any, view: Array, threshold: float) -> Array:
    """One pass over an RGB image as it is, which is what OpenCV's FaceDetectorYN does."""
    height, width = (-(-side // 32) * 32 for side in view.shape[:2])
    fed = np.zeros((1, 3, height, width), np.float32)
    fed[0, ::-1, : view.shape[0], : view.shape[1]] = view.transpose(2, 0, 1)
    outputs, found = network.run(_OUTPUTS, {network.get_inputs()[0].name: fed}), []
    for level, stride in enumerate(_STRIDES):
        face, thing, boxes, points = (out[0] for out in outputs[4 * level : 4 * level + 4])
        squared = face[:, 0] * thing[:, 0]
        if len(cells := np.flatnonzero(squared >= threshold**2)):
            row, column = np.divmod(cells, width // stride)
            centre, half = boxes[cells, :2], np.exp(boxes[cells, 2:]) / 2
            offsets = np.hstack([centre - half, centre + half, points[cells]]).view(np.complex64)
            places = (offsets + (column + 1j * row)[:, None]) * stride
            found.append(np.column_stack([places, np.sqrt(squared[cells])]))
    faces = np.concatenate(found) if found else np.empty((0, 8), complex)
    return _apart(faces[np.argsort(-faces[:, 7].real, kind="stable")])


def _upright(look: Look, view: Array) -> tuple[int, Array]:
    """The quarter turns after which the faces are surest, and those faces."""
    found = {0: _whole_or_tight(look, view)}
    for turns, most in _MOST_WHEN_TURNED.items():
        if _best(found[0]) < most and max(map(_best, found.values())) < _MOST_WHEN_TURNED[2]:
            found[turns] = _whole_or_tight(look, np.rot90(view, turns))
    turns = max(found, key=lambda turns: _best(found[turns]))
    is_turned = _best(found[turns]) > max(_best(found[0]) + _CLEARLY, _LEAST_TO_TURN)
    return (turns, found[turns]) if is_turned else (0, found[0])


def _whole_or_tight(look: Look, view: Array) -> Array:
    """The network misses or misplaces a face that is very large or has nothing around it."""
    faces = look(view)
    if _best(faces) >= _MOST_WHEN_TURNED[1] and not _fills(faces, view):
        return faces
    small = _resized(view, _TIGHT / max(view.shape[:2]))
    close = look(np.pad(small, [(_BORDER, _BORDER), (_BORDER, _BORDER), (0, 0)]))
    close[:, :7] -= _BORDER * (1 + 1j)
    close = _enlarged(close, small, view)
    if _fills(close, view) or (len(close) and _sides(close).max() > _LARGEST):
        return _apart(np.concatenate([close, faces]), within=True)
    return _apart(np.concatenate([faces, close]), within=True)


def _best(faces: Array) -> float:
    return float(faces[:, 7].real.max(initial=0))


def _sides(faces: Array) -> Array:
    diagonal = faces[:, 1] - faces[:, 0]
    return np.sqrt(diagonal.real * diagonal.imag)


def _fills(faces: Array, view: Array) -> bool:
    return bool(_sides(faces).max(initial=0) > _FILLS * view[..., 0].size ** 0.5)


def _resized(photo: Array, zoom: float) -> Array:
    return photo if zoom == 1 else scaled(Image.fromarray(photo), zoom)


def _enlarged(faces: Array, view: Array, photo: Array) -> Array:
    """From the pixels of a resized view to the photo's. Landmarks count from a pixel's centre."""
    down, across = np.divide(photo.shape[:2], view.shape[:2])
    half = np.array([0, 0, *[0.5 + 0.5j] * 5])
    places = faces[:, :7] + half
    return np.column_stack([places.real * across + 1j * places.imag * down - half, faces[:, 7]])


def _apart(faces: Array, within: bool = False) -> Array:
    """Without those that overlap an earlier one, or with ``within`` lie in or around it."""
    corners = np.ascontiguousarray(faces[:, :2]).view(float)
    # OpenCV compares whole pixels, and so keeps the same faces.
    low, sides = np.trunc(corners[:, :2]), np.trunc(corners[:, 2:] - corners[:, :2])
    high, areas = low + sides, sides[:, 0] * sides[:, 1]
    left, kept = np.flatnonzero(areas > 0), []
    while len(left):
        kept.append(first := left[0])
        shared = np.minimum(high[first], high[left]) - np.maximum(low[first], low[left])
        common = np.maximum(shared, 0).prod(axis=1)
        same = common > _SAME_FACE * (areas[first] + areas[left] - common)
        left = left[~(same | within & (common > 0.7 * np.minimum(areas[first], areas[left])))]
    return faces[kept]


def _turned_back(face: Array, turns: int, shape: tuple[int, ...]) -> Detection:
    corners, points, (height, width) = face[:2], face[2:7], shape[:2]
    for _ in range(turns):
        corners, points = corners * 1j + height, points * 1j + height - 1
        height, width = width, height
    (left, right), (top, bottom) = sorted(corners.real.tolist()), sorted(corners.imag.tolist())
    landmarks = {name: (p.real, p.imag) for name, p in zip(FIVE, points.tolist(), strict=True)}
    return Detection((left, top, right, bottom), float(face[7].real), landmarks)
