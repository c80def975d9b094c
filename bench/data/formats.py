"""What kind of file a path is, and where a path that no shell has expanded leads."""

import glob
import io
import os
import re
import tarfile
import unicodedata
import zipfile
from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path
from typing import IO

from bench.data.vocabulary import IMAGE_SUFFIX
from bench.errors import InputError
from bench.messages import listed, parsing, quoted

HIDDEN = re.compile(r"(^|/)(\.|(__macosx|thumbs\.db|desktop\.ini|@eadir)(/|$))", re.IGNORECASE)
_PICKLE = (
    "Pickles can run code, so they are never loaded. Save the arrays with numpy.savez or "
    "safetensors."
)
# No library names all of these, and asking each format's own would import them all.
_SIGNATURES = {
    rb"\x93NUMPY": "npy",
    rb"MATLAB 7\.3": "mat73",
    rb"MATLAB \d": "mat",
    rb"\x89HDF": "hdf5",
    rb"PAR1": "parquet",
    rb'.{4}\0{4}\{\s*"': "safetensors",
    rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"]*"\s*:': "json",
    rb"(#[^\n]*\n)*[-+]?[\d.]+[ \t]+(qid:\d+ )?(\d+:[-+.\de]+\s+){2}": "libsvm",
}
_STAND_INS = {
    rb"version https://git-lfs": "a Git LFS pointer, not the file itself: run 'git lfs pull'",
    rb"(\.\./)*(/|\.git/)annex/objects/": "a git-annex pointer, not the file: run 'git annex get'",
    rb"(?i)\s*<(!doctype html|html)": "a web page, not the file itself: download it again",
}
_COMPRESSED = {
    rb"\x1f\x8b": "gzip",
    rb"BZh\d1AY": "bz2",
    rb"\xfd7zXZ": "xz",
    rb"\x28\xb5\x2f\xfd": "zstd",
}
# A file with one of these names and another start is damaged, which its own reader says best.
_SUFFIXES = {f".{kind}": kind for kind in ("npy", "npz", "mat", "parquet", "safetensors", "hdf5")}
_SUFFIXES |= {".h5": "hdf5", ".libsvm": "libsvm", ".svm": "libsvm", ".zip": "images"}
_SUFFIXES |= dict.fromkeys((".json", ".jsonl", ".ndjson"), "json")
TABLES = ("text", "json", "parquet")
_REFUSED = {
    ".pkl .pickle .pkz .joblib .pt .pth .ckpt": _PICKLE,
    ".xlsx .xlsm .xls .ods .numbers": "Workbooks are not read. Save the sheet as CSV in UTF-8.",
    ".xml .yaml .arff .feather .arrow .sqlite .db .rec": "This format is not read. "
    "Save it as CSV, Parquet or .npz.",
    ".rar .7z": "Unpack it first.",
}


def _recognised(signatures: dict[bytes, str], start: bytes) -> str | None:
    return next((kind for sign, kind in signatures.items() if re.match(sign, start, re.S)), None)


def stand_in(start: bytes) -> str | None:
    """What a file that starts so is, if it only stands for one that was never downloaded."""
    return _recognised(_STAND_INS, start)


def files_under(root: Path) -> Iterator[str]:
    """The path from a folder of each file in or below it."""

    def fail(error: OSError) -> None:
        raise error

    for folder, subfolders, names in os.walk(root, onerror=fail, followlinks=True):
        here = Path(folder)
        # A link to a folder above would be walked without end.
        above = {place.resolve() for place in (here, *here.parents)}
        subfolders[:] = [name for name in subfolders if (here / name).resolve() not in above]
        prefix = "".join(f"{part}/" for part in here.relative_to(root).parts)
        yield from (prefix + name for name in names)


def open_file(path: Path) -> IO[bytes]:
    """Anything but a plain file, such as a pipe or a broken link, reads as empty."""
    return path.open("rb") if path.is_file() else io.BytesIO()


def _holds_arrays(folder: Path, despite_images: bool) -> bool:
    suffixes = []
    for name in filterfalse(HIDDEN.search, files_under(folder)):
        if not IMAGE_SUFFIX.search(name):
            suffixes.append(name.lower()[-4:])
        elif not despite_images:
            return False
    return suffixes.count(".npy") > max(1, len(suffixes) / 3)


def format_of(path: Path, wants_vectors: bool = False) -> str:
    """``images`` (a folder or an archive), one of ``TABLES``, or a format of arrays."""
    if path.is_dir():
        return "npy files" if _holds_arrays(path, wants_vectors) else "images"
    if not path.is_file() or not path.stat().st_size:
        raise InputError("It is empty." if path.is_file() else "It is not a file or a folder.")
    with path.open("rb") as file:
        start = file.read(1024)
    if what := stand_in(start):
        raise InputError(f"It is {what}.")
    name = path.name.lower()
    for suffixes, message in _REFUSED.items():
        if name.endswith(tuple(suffixes.split())):
            raise InputError(message)
    if IMAGE_SUFFIX.search(name):
        raise InputError("It is one image. Pass the folder that holds all the faces.")
    if kind := _recognised(_SIGNATURES, start):
        return kind
    if start.startswith((b"PK\3\4", b"PK\5\6")):
        with parsing("a zip or .npz file"), zipfile.ZipFile(path) as archive:
            return "npz" if all(name.endswith(".npy") for name in archive.namelist()) else "images"
    with parsing("an archive"):
        if re.search(r"\.(tar(\.\w+)?|tgz|tbz2?|txz)$", name) or tarfile.is_tarfile(path):
            return "images"
    if packing := _recognised(_COMPRESSED, start):
        raise InputError(f"It is one file compressed with {packing}. Unpack it first.")
    if re.match(rb"\x80[\2-\5]", start):
        raise InputError(f"It is a pickle. {_PICKLE}")
    with path.open("rb") as file:
        # An HDF5 file may start with 512, 1,024, 2,048... of its user's own bytes.
        if any(file.seek(512 << n) and file.read(4) == b"\x89HDF" for n in range(16)):
            return "hdf5"
    return _SUFFIXES.get(path.suffix.lower(), "text")


def paths_meant(typed: str | Path) -> list[Path]:
    """What exists under this path, with ~, variables and wildcards expanded if it is not literal.

    Windows' shells leave all three to the program.
    """
    literal = os.path.expanduser(typed)  # noqa: PTH111
    for text in (literal, os.path.expandvars(literal)):
        if os.path.exists(text):  # noqa: PTH110
            return [Path(text)]
    return sorted(map(Path, glob.glob(text)))  # noqa: PTH207


def path_meant(typed: str | Path) -> Path | None:
    """The one file or folder that a user means; None if there is none."""
    found = paths_meant(typed)
    if len(found) > 1:
        raise InputError(
            f"{quoted(typed)} matches {listed(path.name for path in found)}. Pass one of them "
            "or, for images, the folder that holds them all."
        )
    return found[0] if found else None


def on_disk(folder: Path, name: str) -> Path | None:
    """The file that a table lists. A disk may spell accents in either of Unicode's ways."""
    for form in ("NFC", "NFD"):
        path = folder / unicodedata.normalize(form, name).replace("\\", "/")
        # Path.is_file raises on a name that is too long.
        if os.path.isfile(path):  # noqa: PTH113
            return path
    return None
