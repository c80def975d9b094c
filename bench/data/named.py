"""The datasets that are known by name."""

from collections.abc import Callable
from http.client import HTTPException
from importlib.resources import files
from typing import Any

import numpy as np

from bench.data.cards import BUNDLE
from bench.data.draft import Draft
from bench.data.labels import as_text
from bench.data.wording import one_line
from bench.errors import InputError


def _orl() -> Draft:
    with (files(BUNDLE) / "orl.npz").open("rb") as file, np.load(file) as arrays:
        draft = Draft(arrays["images"], arrays["labels"], arrays["names"])
    draft.reading.append("Read the bundled faces.")
    return draft


def _iris() -> Draft:
    from sklearn.datasets import load_iris

    iris = load_iris()
    return Draft(iris.data, iris.target_names[iris.target], reading=["Read scikit-learn's copy."])


def _fetched(fetch: Callable[..., Any]) -> Any:
    try:
        return fetch(n_retries=1)
    except (OSError, HTTPException) as error:
        raise InputError(
            f"scikit-learn could not download it ({one_line(error)}). Go online once, pass the "
            "path of your own copy, or use the bundled faces: --data orl."
        ) from error


def _lfw() -> Draft:
    from sklearn.datasets import fetch_lfw_people

    lfw = _fetched(fetch_lfw_people)
    # The fetcher shuffles; people in order let later steps take slices instead of copies.
    order = np.argsort(lfw.target, kind="stable")
    labels = lfw.target_names[lfw.target[order]]
    return Draft(lfw.images[order], labels, reading=["Fetched by scikit-learn."])


def _olivetti() -> Draft:
    from sklearn.datasets import fetch_olivetti_faces

    faces = _fetched(fetch_olivetti_faces)
    return Draft(faces.images, as_text(faces.target), reading=["Fetched by scikit-learn."])


NAMED: dict[str, Callable[[], Draft]] = {
    "orl": _orl,
    "iris": _iris,
    "lfw": _lfw,
    "olivetti": _olivetti,
}
