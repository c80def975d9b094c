"""The cards of known datasets: credit, terms, checksum and layout."""

import functools
import hashlib
import tomllib
from importlib.resources import files
from pathlib import Path

from pydantic import BaseModel

BUNDLE = "facebench_data"


class Card(BaseModel, frozen=True, extra="forbid"):
    name: str
    title: str
    credit: str
    terms: str
    layout: str
    notes: str = ""
    sha256: str | None = None
    bytes: int | None = None
    image_size: tuple[int, int] | None = None
    # What to say for "faces" and "people", where the data is something else.
    words: dict[str, str] = {}


@functools.cache
def cards() -> dict[str, Card]:
    found = {
        file.name.removesuffix(".toml"): tomllib.loads(file.read_text(encoding="utf-8"))
        for file in files(BUNDLE).iterdir()
        if file.name.endswith(".toml")
    }
    return {name: Card(name=name, **found[name]) for name in sorted(found)}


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
