"""What kind of file a path is, from its first bytes."""

import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

from bench.data.containers import is_tar_file
from bench.data.options import ReadOptions
from bench.data.roles import IMAGE_SUFFIX
from bench.data.wording import parsing
from bench.errors import InputError

if TYPE_CHECKING:
    from bench.data.sheets import Sheet

_SIGNATURES = {
    b"\x93NUMPY": "npy",
    b"MATLAB 7.3": "mat73",
    b"MATLAB": "mat",
    b"\x89HDF": "hdf5",
    b"PAR1": "parquet",
}
# A file with one of these names and another start is damaged, which its own reader says best.
_SUFFIXES = {".npy": "npy", ".npz": "npz", ".mat": "mat", ".parquet": "parquet"}
_SUFFIXES |= {".h5": "hdf5", ".zip": "images", ".tar": "images", ".tgz": "images"}
_REFUSED = {
    ".pkl .pickle .pkz .joblib .pt .pth": "Pickles can run code, so they are never loaded. "
    "Save the arrays with numpy.savez.",
    ".xlsx .xlsm .xls .ods .numbers": "Workbooks are not read. Save the sheet as CSV in UTF-8.",
    ".json .jsonl .xml .yaml": "This format is not read. Save it as CSV, Parquet or .npz.",
    ".rar .7z .csv.gz .tsv.gz .txt.gz .npy.gz .mat.gz": "Unpack it first.",
}


def format_of(path: Path) -> str:
    """One of images (a folder or an archive), npy, npz, mat, mat73, hdf5, parquet and text."""
    if path.is_dir():
        return "images"
    if not path.is_file() or not path.stat().st_size:
        raise InputError("It is empty." if path.is_file() else "It is not a file or a folder.")
    for suffixes, message in _REFUSED.items():
        if path.name.lower().endswith(tuple(suffixes.split())):
            raise InputError(message)
    if IMAGE_SUFFIX.search(path.name):
        raise InputError("It is one image. Pass the folder that holds all the faces.")
    with path.open("rb") as file:
        start = file.read(16)
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            return kind
    if start.startswith((b"PK\3\4", b"PK\5\6")):
        with parsing("a zip or .npz file"), zipfile.ZipFile(path) as archive:
            return "npz" if all(name.endswith(".npy") for name in archive.namelist()) else "images"
    return "images" if is_tar_file(path) else _SUFFIXES.get(path.suffix.lower(), "text")


def read_sheet(path: Path, kind: str, options: ReadOptions) -> "Sheet":
    # pyarrow is slow to import, and only tables need it.
    from bench.data.sheets import read_delimited, read_parquet

    return read_parquet(path) if kind == "parquet" else read_delimited(path, options)
