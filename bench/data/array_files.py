"""The variables of NumPy, MATLAB, HDF5, safetensors and LIBSVM files. Nothing is unpickled."""

import math
import re
import struct
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from bench.arrays import Array
from bench.data import limits
from bench.data.formats import HIDDEN, files_under
from bench.errors import InputError
from bench.messages import about, parsing, quoted

_PICKLED = "holds pickled objects, which are never loaded; save it as numbers or with astype(str)"
_MATLAB_OBJECT = "is a MATLAB object; save it as numbers or with cellstr"
MATLAB = ("mat", "mat73")
_COMPRESSED = 15
_OBJECT_BYTES = 64


def _refuse_large(size: float) -> None:
    limits.refuse_past(limits.ARRAY_BYTES, size, "Its arrays", limits.USE_NPY)


def read_arrays(path: Path, kind: str) -> dict[str, Array | str]:
    """Each variable, or why it is not read. A struct's are ``a.b``, and a group's ``a/b``."""
    description, read = FORMATS[kind]
    with parsing(description):
        stored = read(path).items()
        return {n: a for name, value in stored for n, a in _plain(name, value, kind in MATLAB)}


def read_npy(path: Path) -> Array:
    array, *others = read_arrays(path, "npy").values()
    if isinstance(array, str) or others:
        raise InputError(f"It {'holds several fields' if others else array}.")
    return array


def _unless_pickled(read: Callable[[], Array]) -> Array | str:
    try:
        return read()
    except ValueError as error:
        if "object" not in str(error).lower():
            raise
        return _PICKLED


def _npy(path: Path) -> dict[str, Any]:
    return {path.stem: _unless_pickled(lambda: np.lib.format.open_memmap(path, "r"))}


def _npy_files(folder: Path) -> dict[str, Any]:
    """Each file is a variable, under its path."""

    def read(name: str) -> Array | str:
        with about(quoted(name)), parsing("a .npy file"):
            return _unless_pickled(lambda: np.load(folder / name))

    names = [n for n in files_under(folder) if n.lower().endswith(".npy") and not HIDDEN.search(n)]
    _refuse_large(sum((folder / name).stat().st_size for name in names))
    return {name[:-4]: read(name) for name in sorted(names)}


def _npz(path: Path) -> dict[str, Any]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        _refuse_large(sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
        return {name: _unless_pickled(partial(archive.__getitem__, name)) for name in archive}


def _mat(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    with path.open("rb") as file, warnings.catch_warnings():
        # scipy only warns of a variable that it cannot read.
        warnings.filterwarnings("error", "Unreadable variable")
        _refuse_large(sum(_unpacked_sizes(file)))
        file.seek(0)
        return {name: value for name, value in loadmat(file).items() if name[:2] != "__"}


def _unpacked_sizes(file: IO[bytes]) -> Iterator[int]:
    """The size that each variable of a version 5 file declares, cells and structs included.

    scipy's whosmat gives only the outer shape of a cell or a struct, which bounds nothing.
    """
    order = {b"IM": "<II", b"MI": ">II"}.get(file.read(128)[126:])
    while order and len(tag := file.read(8)) == 8:
        kind, size = struct.unpack(order, tag)
        end = file.tell() + size
        if kind == _COMPRESSED:
            _, size = struct.unpack(order, zlib.decompressobj().decompress(file.read(1024), 8))
        yield size
        file.seek(end)


def _hdf5(path: Path, from_matlab: bool = False) -> dict[str, Any]:
    import h5py

    total, names, followed = 0, list[str](), set[object]()

    def value_of(node: Any) -> Any:
        if node.external or node.is_virtual:
            return "is stored in another file"
        if "MATLAB_object_decode" in node.attrs:
            return _MATLAB_OBJECT
        if node.shape is None or not node.size:
            return "is empty"
        if node.attrs.get("MATLAB_empty"):
            return np.array([""])
        if h5py.check_string_dtype(node.dtype):
            texts = np.asarray(node.asstr("utf-8")[()], dtype=object)
            count(4 * texts.size * max(map(len, texts.ravel())))
            return texts.astype(str)
        # MATLAB lists its axes in the opposite order.
        values = np.asarray(node[()]).T if from_matlab else np.asarray(node[()])
        if node.attrs.get("MATLAB_class") in (b"char", "char"):
            return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in values])
        if h5py.check_ref_dtype(node.dtype):
            for index, reference in np.ndenumerate(values):
                target = node.file[reference]
                is_array = isinstance(target, h5py.Dataset)
                if is_array and target.id in followed:
                    count(target.nbytes)
                followed.add(target.id)
                values[index] = value_of(target) if is_array else None
        return values

    def count(size: int) -> None:
        nonlocal total
        total += size
        _refuse_large(total)

    def visit(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset):
            # Text of any length takes an object for each entry, and a chunk is unpacked whole.
            entries = max(node.size or 0, math.prod(node.chunks or (0,)))
            count(entries * (_OBJECT_BYTES if node.dtype.hasobject else node.dtype.itemsize))
            names.append(name)

    with h5py.File(path, "r") as file:
        file.visititems(visit)
        nodes = {name: file[name] for name in names if not name.startswith("#")}
        return {
            name: "is sparse; use full()"
            if "MATLAB_sparse" in node.parent.attrs
            else value_of(node)
            for name, node in nodes.items()
        }


def _safetensors(path: Path) -> dict[str, Any]:
    from safetensors import deserialize

    def array(dtype: str, shape: list[int], data: bytes) -> Array | str:
        if dtype == "BF16":
            # NumPy lacks this type, which is the upper half of a float32.
            return (np.frombuffer(data, "<u2").astype("<u4") << 16).view("<f4").reshape(shape)
        if not (plain := re.fullmatch(r"([FIU])(16|32|64|8)", dtype.replace("BOOL", "U8"))):
            return f"holds {dtype} values; save it as float32"
        return np.frombuffer(data, f"<{plain[1].lower()}{int(plain[2]) // 8}").reshape(shape)

    _refuse_large(path.stat().st_size)
    return {name: array(**tensor) for name, tensor in sorted(deserialize(path.read_bytes()))}


def _libsvm(path: Path) -> dict[str, Any]:
    from sklearn.datasets import load_svmlight_file

    limits.refuse_past(limits.TEXT_BYTES, path.stat().st_size, "The text", limits.USE_NPY)
    return dict(zip(("features", "labels"), load_svmlight_file(str(path)), strict=True))


FORMATS: dict[str, tuple[str, Callable[[Path], dict[str, Any]]]] = {
    "npy": ("a .npy file", _npy),
    "npy files": ("a folder of .npy files", _npy_files),
    "npz": ("a .npz file", _npz),
    "mat": ("a MATLAB file", _mat),
    "mat73": ("a MATLAB 7.3 file", partial(_hdf5, from_matlab=True)),
    "hdf5": ("an HDF5 file", _hdf5),
    "safetensors": ("a safetensors file", _safetensors),
    "libsvm": ("a LIBSVM file", _libsvm),
}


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
