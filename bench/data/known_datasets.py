"""The datasets that are known by name or by checksum, and their cards."""

import functools
import hashlib
import tomllib
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from bench.data.faces import Draft
from bench.data.labels import as_text
from bench.errors import InputError
from bench.messages import one_line

BUNDLE = "facebench_data"


@dataclass(frozen=True)
class Card:
    name: str
    title: str
    credit: str
    terms: str
    layout: str
    notes: str = ""
    sha256: str | None = None
    bytes: int | None = None
    image_size: Any = None
    # What to say for "faces" and "people", where the data is something else.
    words: dict[str, str] = field(default_factory=dict)


@functools.cache
def cards() -> dict[str, Card]:
    found = {Path(f.name).stem: f for f in files(BUNDLE).iterdir() if f.name.endswith(".toml")}
    return {n: Card(n, **tomllib.loads(found[n].read_text("utf-8"))) for n in sorted(found)}


def card_for(path: Path) -> Card | None:
    """The card whose checksum the file has. Only a file of the right length is hashed."""
    for card in cards().values():
        same_length = card.bytes == path.stat().st_size and path.is_file()
        if same_length and card.sha256 == hashlib.sha256(path.read_bytes()).hexdigest():
            return card
    return None


def in_own_words(card: str | None, sentence: str) -> str:
    for word, own in (cards()[card].words if card in cards() else {}).items():
        sentence = sentence.replace(word, own)
    return sentence


def _orl() -> Draft:
    with (files(BUNDLE) / "orl.npz").open("rb") as file, np.load(file) as orl:
        return Draft(
            orl["images"], orl["labels"], orl["names"], reading=["Read the bundled faces."]
        )


def _iris() -> Draft:
    from sklearn.datasets import load_iris

    iris = load_iris()
    return Draft(iris.data, iris.target_names[iris.target], reading=["Read scikit-learn's copy."])


def _fetched(fetcher: str) -> Any:
    from http.client import HTTPException

    from sklearn import datasets

    try:
        return getattr(datasets, fetcher)(n_retries=1)
    except (OSError, HTTPException) as error:
        raise InputError(
            f"scikit-learn could not download it ({one_line(error)}). Go online once, pass the "
            "path of your own copy (./lfw for a folder lfw), or use the bundled faces: --data orl."
        ) from error


def _lfw() -> Draft:
    lfw = _fetched("fetch_lfw_people")
    # The fetcher shuffles; people in order let later steps take slices instead of copies.
    order = np.argsort(lfw.target, kind="stable")
    labels = lfw.target_names[lfw.target[order]]
    return Draft(lfw.images[order], labels, reading=["Fetched by scikit-learn."])


def _olivetti() -> Draft:
    faces = _fetched("fetch_olivetti_faces")
    return Draft(faces.images, as_text(faces.target), reading=["Fetched by scikit-learn."])


NAMED = {"orl": _orl, "iris": _iris, "lfw": _lfw, "olivetti": _olivetti}
