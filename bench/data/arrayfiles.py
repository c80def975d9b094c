"""The variables of .npy, .npz, .mat and HDF5 files, as plain arrays. Nothing is unpickled."""

import math
import struct
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

from bench.arrays import Array
from bench.data import limits
from bench.data.wording import parsing
from bench.errors import InputError

_PICKLED = "holds pickled objects, which are never loaded; save it as numbers or with astype(str)"
_MATLAB_OBJECT = "is a MATLAB object; save it as numbers or with cellstr"
_COMPRESSED = 15


@dataclass
class Variables:
    """Arrays by name (a struct's fields as ``struct.field``), and why any other was not read."""

    arrays: dict[str, Array] = field(default_factory=dict)
    unread: dict[str, str] = field(default_factory=dict)
    from_matlab: bool = False


def _refuse_large(size: float) -> None:
    limits.refuse_past(limits.ARRAY_BYTES, size, "Its arrays", limits.USE_NPY)


def _npy_header(file: IO[bytes]) -> tuple[int, bool]:
    """The array's size in bytes, and whether it is pickled."""
    npy = np.lib.format
    read = npy.read_array_header_1_0 if npy.read_magic(file)[0] == 1 else npy.read_array_header_2_0
    shape, _, dtype = read(file)
    return math.prod(shape) * dtype.itemsize, dtype.hasobject


def read_npy(path: Path) -> Variables:
    with parsing("a .npy file"), path.open("rb") as file:
        if _npy_header(file)[1]:
            raise InputError(f"It {_PICKLED}.")
        return _gathered({path.stem: np.load(path, mmap_mode="r", allow_pickle=False)})


def read_npz(path: Path) -> Variables:
    found: dict[str, Any] = {}
    with parsing("a .npz file"), zipfile.ZipFile(path) as archive:
        headers = {}
        for member in archive.namelist():
            with archive.open(member) as file:
                headers[member] = _npy_header(file)
        _refuse_large(sum(size for size, _ in headers.values()))
        for member, (_, pickled) in headers.items():
            with archive.open(member) as file:
                value = _PICKLED if pickled else np.lib.format.read_array(file, allow_pickle=False)
            found[member.removesuffix(".npy")] = value
        return _gathered(found)


def read_mat(path: Path) -> Variables:
    from scipy.io import loadmat

    with parsing("a MATLAB file"), path.open("rb") as file, warnings.catch_warnings():
        # scipy only warns of a variable that it cannot read.
        warnings.filterwarnings("error", "Unreadable variable")
        _refuse_large(sum(_unpacked_sizes(file)))
        file.seek(0)
        found = {name: value for name, value in loadmat(file).items() if name[:2] != "__"}
        return _gathered(found, from_matlab=True)


def _unpacked_sizes(file: IO[bytes]) -> Iterator[int]:
    """The size that each variable of a version 5 file declares, cells and structs included."""
    order = {b"IM": "<II", b"MI": ">II"}.get(file.read(128)[126:])
    while order and len(tag := file.read(8)) == 8:
        kind, size = struct.unpack(order, tag)
        end = file.tell() + size
        if kind == _COMPRESSED:
            _, size = struct.unpack(order, zlib.decompressobj().decompress(file.read(1024), 8))
        yield size
        file.seek(end)


def read_hdf5(path: Path, from_matlab: bool) -> Variables:
    import h5py

    total = 0

    def value_of(node: Any) -> Any:
        nonlocal total
        if node.external or node.is_virtual:
            return "is stored in another file"
        total += node.nbytes
        _refuse_large(total)
        if "MATLAB_object_decode" in node.attrs:
            return _MATLAB_OBJECT
        if node.attrs.get("MATLAB_empty"):
            return np.array([""])
        if h5py.check_string_dtype(node.dtype):
            return np.array(node.asstr("utf-8")[()], dtype=str)
        # MATLAB lists its axes in the opposite order.
        values = np.asarray(node[()]).T if from_matlab else np.asarray(node[()])
        if node.attrs.get("MATLAB_class") in (b"char", "char"):
            return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in values])
        if h5py.check_ref_dtype(node.dtype):
            for index, reference in np.ndenumerate(values):
                target = node.file[reference]
                values[index] = value_of(target) if isinstance(target, h5py.Dataset) else None
        return values

    def visit(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and not name.startswith("#"):
            sparse = "MATLAB_sparse" in node.parent.attrs
            found[name.replace("/", ".")] = "is sparse; use full()" if sparse else value_of(node)

    found: dict[str, Any] = {}
    with parsing("a MATLAB 7.3 or HDF5 file"), h5py.File(path, "r") as file:
        file.visititems(visit)
        return _gathered(found, from_matlab)


def _gathered(found: dict[str, Any], from_matlab: bool = False) -> Variables:
    variables = Variables(from_matlab=from_matlab)
    for name, value in found.items():
        for part, plain in _plain(name, value, from_matlab):
            if isinstance(plain, str):
                variables.unread[part] = plain
            else:
                variables.arrays[part] = plain
    return variables


def _plain(name: str, value: Any, from_matlab: bool) -> Iterator[tuple[str, Array | str]]:
    """A variable as arrays of numbers or text, or the reason why it is neither."""
    if isinstance(value, str):
        yield name, value
    elif type(value).__name__ == "MatlabOpaque":
        yield name, _MATLAB_OBJECT
    elif hasattr(value, "toarray"):
        _refuse_large(math.prod(value.shape) * value.dtype.itemsize)
        yield name, value.toarray()
    elif value.dtype.names:
        for part in value.dtype.names:
            yield from _plain(f"{name}.{part}", value[part], from_matlab)
    elif value.dtype.kind == "O" and value.size == 1 and value.item() is not None:
        yield from _plain(name, value.item(), from_matlab)
    elif value.dtype.kind == "O":
        yield from _cells(name, value)
    elif value.dtype.kind == "U" and from_matlab:
        # The rows of a character matrix are padded to one length.
        yield name, np.char.rstrip(value)
    else:
        yield name, value if value.dtype.kind in "biufUS" else f"holds {value.dtype} values"


def _cells(name: str, value: Array) -> Iterator[tuple[str, Array | str]]:
    """A cell array of texts, numbers, faces, or one stack of faces per person."""
    cells = [np.asarray(cell) for cell in value.ravel(order="F")]
    kinds = {cell.dtype.kind for cell in cells}
    shapes = {cell.shape for cell in cells}
    if kinds == {"U"} and all(cell.size <= 1 for cell in cells):
        yield name, np.array(["".join(cell.ravel()) for cell in cells])
    elif not cells or not kinds <= set("biuf"):
        yield name, "is a cell array of mixed content"
    elif len(shapes) == 1 and (cells[0].ndim < 3 or cells[0].shape[2:] == (3,)):
        yield name, np.stack(cells)
    elif len({shape[:2] for shape in shapes}) == 1 and {cell.ndim for cell in cells} <= {2, 3}:
        stacks = [np.atleast_3d(cell) for cell in cells]
        yield name, np.concatenate(stacks, axis=2)
        counts = [stack.shape[2] for stack in stacks]
        yield f"{name}.cell", np.repeat(np.arange(1, len(cells) + 1), counts)
    else:
        yield name, "is a cell array whose cells differ in size"
