"""A dataset's name or a path to labelled faces."""

from importlib.resources import as_file, files
from pathlib import Path

import numpy as np

from bench.arrays import Array
from bench.data.cards import BUNDLE, card_for, cards
from bench.data.faces import Faces
from bench.data.options import ReadOptions
from bench.errors import InputError


def load(source: str | Path, options: ReadOptions = ReadOptions()) -> Faces:
    if source == "iris":
        from sklearn.datasets import load_iris

        iris = load_iris()
        labels = iris.target_names[iris.target]
        return Faces(iris.data, labels, name="iris", card="iris", credit=cards()["iris"].credit)
    if source == "orl":
        with as_file(files(BUNDLE) / "orl.npz") as path, np.load(path) as arrays:
            return Faces(
                arrays["images"], arrays["labels"], arrays["names"],
                name="orl", card="orl", credit=cards()["orl"].credit,
            )  # fmt: skip
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return Faces(arrays["images"], arrays["labels"].astype(str), name=path.name)
    if card := card_for(path):
        from scipy.io import loadmat

        variables = loadmat(path)
        images = np.ascontiguousarray(variables["X"].T.reshape(-1, 46, 56).transpose(0, 2, 1))
        labels = variables["l"].ravel().astype(str)
        return Faces(images, labels, name=path.name, card=card.name, credit=card.credit)
    raise InputError(f"{path} is not in a known format.")


def from_arrays(samples: Array, labels: Array, *, names=None, landmarks=None, **columns) -> Faces:
    columns = {name: np.asarray(values) for name, values in columns.items()}
    return Faces(np.asarray(samples), np.asarray(labels).astype(str), names, columns, landmarks)
