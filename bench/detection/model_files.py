"""Finding an ONNX model, with the files in which it keeps its weights."""

import functools
import hashlib
import os
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from bench.errors import InputError

FOLDER_VARIABLE = "FACEBENCH_MODELS"


@dataclass(frozen=True)
class ModelFile:
    """A published model: its repository on Hugging Face, its usual file name and its checksum."""

    repo: str
    name: str
    sha256: str

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repo}/resolve/main/{self.name}"

    def path(self, file: str | None = None) -> Path:
        """The user's own ``file``, which may be another version; or else the published one."""
        if file is not None:
            return model_path(file)
        path = self._at_hand() or self._fetched()
        if (found := sha256_of(path)) != self.sha256:
            raise InputError(
                f"{path} is not the published {self.name}: its SHA-256 starts {found[:12]}, not "
                f"{self.sha256[:12]}. Replace it with {self.url}, or name it "
                "with file= if you mean to use another version."
            )
        return path

    def is_at_hand(self) -> bool:
        """Whether it can be had without the network."""
        return self._at_hand() is not None

    def _at_hand(self) -> Path | None:
        if found := _in_models_folder(self.name):
            return found
        try:
            from huggingface_hub import try_to_load_from_cache
        except ImportError:
            return None
        cached = try_to_load_from_cache(self.repo, self.name)
        return Path(cached) if isinstance(cached, str) else None

    def _fetched(self) -> Path:
        """The hub's client shows a progress bar, and keeps the file for later."""
        import huggingface_hub as hub

        try:
            # Without a network this fails at once, where a download retries for half a minute.
            hub.get_hf_file_metadata(hub.hf_hub_url(self.repo, self.name), timeout=10)
            return Path(hub.hf_hub_download(self.repo, self.name))
        except Exception as error:  # its errors' classes change with its HTTP library
            folder = models_folder()
            unset = "" if folder else f", with {FOLDER_VARIABLE}=FOLDER set"
            raise InputError(
                f"Cannot fetch {self.name} from Hugging Face. Download {self.url} on any machine "
                f"and save it as {Path(folder or 'FOLDER', self.name)}{unset}, or give its path "
                f"with file=. The cause: {first_line(error)}."
            ) from None


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


def models_folder() -> Path | None:
    folder = os.environ.get(FOLDER_VARIABLE)
    return Path(folder).expanduser().absolute() if folder else None


def _in_models_folder(file: str) -> Path | None:
    folder = models_folder()
    return path if folder and (path := folder / file).is_file() else None


def model_path(file: str, repo: str | None = None, revision: str | None = None) -> Path:
    """Where the model is, once it and its weights are downloaded. Links are not followed."""
    portable = file.replace("\\", "/")  # a suite written on Windows is run on other systems too
    if repo is None:
        for spelling in (file, portable):
            if (path := Path(spelling).expanduser().absolute()).is_file():
                return path
        if found := _in_models_folder(portable):
            return found
        nor = f", here or in {folder}" if (folder := models_folder()) else ""
        raise InputError(f"There is no file '{file}'{nor}. Give the path of an ONNX model.")
    path = _download(repo, portable, revision)
    for location in _locations(path, state_of(path)):
        _download(repo, posixpath.normpath(posixpath.join(portable, "..", location)), revision)
    return path


def _download(repo: str, file: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repo, file, revision=revision))
    except Exception as error:  # its errors' classes change with its HTTP library
        raise InputError(
            f"Cannot fetch {file} from {repo} on Hugging Face "
            f"({first_line(error.__cause__ or error)}). Check the names and the network, or "
            'download the model and give its path alone: onnx(file="model.onnx").'
        ) from None


def sha256_of(path: Path) -> str:
    return _sha256(path, state_of(path))


@functools.lru_cache(maxsize=16)
def _sha256(path: Path, state: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def state_of(*paths: Path) -> tuple[object, ...]:
    """Changes when one of the files does, even if its date is put back."""
    return tuple((s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, paths))


def weight_files(path: Path) -> dict[str, Path]:
    """The files that the model names: beside its real file, or else beside the link to it."""
    files = {}
    for location in _locations(path, state_of(path)):
        places = (folder / location for folder in (path.resolve().parent, path.parent))
        if not (found := next(filter(Path.is_file, places), None)):
            raise InputError(f"{path.name} keeps weights in {location}: put that beside it.")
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
            raise InputError(f"{path.name} names weights outside its folder: {location}.")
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


def loadable(path: Path) -> str | bytes:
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
