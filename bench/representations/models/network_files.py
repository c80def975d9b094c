"""Finding and opening an ONNX model, with the files in which it keeps its weights."""

import functools
import posixpath
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from bench.errors import InputError

SFACE_REPO = "opencv/face_recognition_sface"
SFACE_FILE = "face_recognition_sface_2021dec.onnx"


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


def model_path(file: str | None, repo: str | None, revision: str | None) -> Path:
    """Where the model is, once it and its weights are downloaded. Links are not followed."""
    if file is not None and repo is None:
        # A suite written on Windows is run on other systems too.
        for spelling in (file, file.replace("\\", "/")):
            if (path := Path(spelling).expanduser().absolute()).is_file():
                return path
        raise InputError(
            f"onnx: there is no file '{file}'. Give a model's path, or add repo=\"owner/name\" "
            "for one on Hugging Face."
        )
    repo = repo or SFACE_REPO
    if file is None and repo != SFACE_REPO:
        raise InputError(f'onnx: say which model of {repo} to use, with file="name.onnx".')
    file = (file or SFACE_FILE).replace("\\", "/")
    path = _download(repo, file, revision)
    for location in _locations(path, _state_of(path)):
        _download(repo, posixpath.normpath(posixpath.join(file, "..", location)), revision)
    return path


def _download(repo: str, file: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repo, file, revision=revision))
    except Exception as error:  # its errors' classes change with its HTTP library
        raise InputError(
            f"onnx: cannot fetch {file} from {repo} on Hugging Face "
            f"({first_line(error.__cause__ or error)}). Check the names and the network, or "
            'download the model and give its path alone: onnx(file="model.onnx").'
        ) from None


def _state_of(*paths: Path) -> tuple[object, ...]:
    """Changes when one of the files does, even if its date is put back."""
    return tuple((s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, paths))


def weight_files(path: Path) -> dict[str, Path]:
    """The files that the model names: beside its real file, or else beside the link to it."""
    files = {}
    for location in _locations(path, _state_of(path)):
        places = (folder / location for folder in (path.resolve().parent, path.parent))
        if not (found := next(filter(Path.is_file, places), None)):
            raise InputError(f"onnx: {path.name} keeps weights in {location}: put that beside it.")
        files[location] = found
    return files


@functools.lru_cache(maxsize=8)
def _locations(path: Path, state: object) -> list[str]:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except DecodeError:  # onnxruntime reads its own format too, and names any other fault
        return []
    locations = sorted({where.get("location", "") for _, where in _external_tensors(model)})
    for location in map(PureWindowsPath, locations):  # which knows both kinds of slash
        if location.anchor or ".." in location.parts:
            raise InputError(f"onnx: {path.name} names weights outside its folder: {location}.")
    return locations


def _external_tensors(message: Any) -> Iterator[tuple[Any, dict[str, str]]]:
    """Wherever they are: among the initializers, or in constants, branches and functions."""
    if message.DESCRIPTOR.name == "TensorProto":
        if message.data_location == message.EXTERNAL:
            yield message, {entry.key: entry.value for entry in message.external_data}
        return
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _external_tensors(inner)


def _loadable(path: Path) -> str | bytes:
    """What to give onnxruntime, which refuses weights that lie outside the model's folder."""
    import onnx

    real, files = path.resolve(), weight_files(path)
    if all(file.resolve() == real.parent / location for location, file in files.items()):
        return str(real)
    model = onnx.load_model_from_string(path.read_bytes())
    for tensor, where in _external_tensors(model):
        with files[where["location"]].open("rb") as file:
            file.seek(int(where.get("offset", 0)))
            tensor.raw_data = file.read(int(where.get("length", 0)) or -1)
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
    return model.SerializeToString()


def session(path: Path) -> Any:
    """onnxruntime has its own pool, so it is told the limit that the process's other pools have."""
    from threadpoolctl import ThreadpoolController

    from ilmnn._threads import allowed_threads

    state = _state_of(path, *weight_files(path).values())
    return _session(path, state, allowed_threads(ThreadpoolController()))


@functools.lru_cache(maxsize=2)
def _session(path: Path, state: object, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # failures are raised; older exports warn at length
    try:
        return onnxruntime.InferenceSession(_loadable(path), options, ["CPUExecutionProvider"])
    except Exception as error:
        raise InputError(f"onnx: cannot load {path.name}: {first_line(error)}.") from None
