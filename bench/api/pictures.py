"""Saving a picture, over nothing but a picture that facebench drew and nobody has edited."""

import io
from collections.abc import Collection
from pathlib import Path

from PIL import Image

from bench.errors import InputError
from bench.publishing import check_file, publishing, write_file

# After the picture's last byte, where every format's readers ignore it and every editor drops it.
_MARK = b"\n% Drawn by facebench\n"


def is_picture(path: Path) -> bool:
    return Image.registered_extensions().get(path.suffix.lower()) in Image.SAVE


def check_picture(path: Path, inputs: Collection[Path]) -> None:
    if not is_picture(path):
        raise InputError(f"--out must name a picture, such as found.png, not {path}.")
    check_file(path, _is_ours, inputs)


def save_picture(picture: Image.Image, path: Path, is_default: bool) -> None:
    """Another file at the default place moves to ``earlier/``; at a named one it is refused."""
    file = io.BytesIO()
    try:
        picture.save(file, Image.registered_extensions()[path.suffix.lower()])
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot draw {path}: {error}.") from None
    if is_default and path.is_file() and not _is_ours(path):
        with publishing(path.parent) as draft:
            (draft / path.name).write_bytes(file.getvalue() + _MARK)
    else:
        write_file(path, file.getvalue() + _MARK, _is_ours)


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(_MARK)))
        return file.read() == _MARK
