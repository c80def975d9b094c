"""Finding and loading dlib's trained models."""

import functools
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bench.errors import InputError

LANDMARKS = "shape_predictor_5_face_landmarks.dat"
NETWORK = "dlib_face_recognition_resnet_model_v1.dat"


def model_file(name: str, weights: str | None) -> Path:
    """In the folder ``weights``, or else in the package face_recognition_models."""
    if weights is not None:
        folder = Path(weights).expanduser()
    # Importing that package needs pkg_resources, which setuptools has dropped.
    elif (package := find_spec("face_recognition_models")) and package.origin:
        folder = Path(package.origin).parent / "models"
    else:
        raise InputError(
            f"dlib needs the file {name}. Install face_recognition_models, or name a folder "
            "that holds it: dlib(weights='FOLDER')."
        )
    if not (folder / name).is_file():
        raise InputError(
            f"dlib: the folder '{folder}' has no {name}. It is in face_recognition_models, and "
            "at dlib.net/files as a .bz2 to unpack."
        )
    return (folder / name).resolve()


def model(name: str, weights: str | None) -> Any:
    path = model_file(name, weights)
    return _loaded(path, name, path.stat().st_mtime_ns)


@functools.lru_cache(maxsize=2)
def _loaded(path: Path, name: str, _modified: int) -> Any:
    import dlib

    load = {LANDMARKS: dlib.shape_predictor, NETWORK: dlib.face_recognition_model_v1}[name]
    try:
        return load(str(path))
    except RuntimeError:
        raise InputError(f"dlib cannot read {path}. Download and unpack it again.") from None


@functools.cache
def box_finder() -> Any:
    import dlib

    return dlib.get_frontal_face_detector()
