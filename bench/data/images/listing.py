"""The images of a folder, a zip or a tar. Archives are read in memory and never extracted."""

import io
import tarfile
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from posixpath import commonprefix
from typing import IO, Any

import numpy as np

from bench.data import limits
from bench.data.faces import Draft, Opener
from bench.data.formats import HIDDEN, files_under, open_file
from bench.data.images.decoding import is_image
from bench.data.labels import path_key
from bench.data.leaving_out import drop_excluded
from bench.data.options import ReadOptions
from bench.data.vocabulary import IMAGE_SUFFIX
from bench.errors import InputError
from bench.messages import about, counted, listed, parsing, quoted

_SET_ASIDE = (".bad", ".bak", ".old", ".orig", ".tmp", "~")
_UTF8_FLAG = 0x800
_UNPACK = "Unpack it yourself."


def list_collection(path: Path, options: ReadOptions, keep_open: ExitStack) -> Draft:
    """The images of a folder or an archive, in natural order and as yet without labels."""
    files = _spelled(_folder(path) if path.is_dir() else _archive(path, keep_open))
    draft = Draft(names=np.array(sorted(files, key=path_key), str))
    draft.skip(np.array([bool(HIDDEN.search(n)) for n in draft.paths]), "hidden or system file")
    is_marked = [name.lower().endswith(_SET_ASIDE) for name in draft.paths]
    draft.skip(np.array(is_marked), "marked as bad or as a backup")
    drop_excluded(draft, options.exclude)
    wanted = set(draft.paths)
    # The archive's own order is the quickest to read.
    images = [name for name in files if name in wanted and _is_image(name, files[name])]
    if not images:
        others = f", only {listed(draft.paths)}. Pass a data file itself" if wanted else ""
        raise InputError(f"It holds no image{others}.")
    draft.skip(~np.isin(draft.paths, images), "not an image")
    wrapper = commonprefix(draft.paths).rpartition("/")[0] + "/"
    draft.files = {name.removeprefix(wrapper): files[name] for name in images}
    draft.names = np.array([name.removeprefix(wrapper) for name in draft.paths])
    place = "folder" if path.is_dir() else "archive"
    draft.reading.append(f"Read {counted(len(images), 'image file')} from the {place}.")
    return draft


def photos_in(folder: Path) -> tuple[list[Path], list[Path]]:
    """A folder's images and ``.npy`` files, in natural order; and its other files that are seen."""
    photos: list[Path] = []
    others: list[Path] = []
    for name, opener in sorted(_folder(folder).items(), key=lambda file: path_key(file[0])):
        if not HIDDEN.search(name):
            is_photo = name.lower().endswith(".npy") or _is_image(name, opener)
            (photos if is_photo else others).append(folder / name)
    return photos, others


def _is_image(name: str, opener: Opener) -> bool:
    if IMAGE_SUFFIX.search(name):
        return True
    with about(quoted(name)), opener() as file:
        return is_image(file)


def _spelled(files: dict[str, Opener]) -> dict[str, Opener]:
    """Accents are composed, and bytes that are not UTF-8 become escapes that a report can hold."""
    found = {}
    for stored, opener in files.items():
        name = unicodedata.normalize("NFC", stored)
        # Two files whose names differ only in that spelling stay two.
        name = stored if name in files or name in found else name
        found[name.encode(errors="backslashreplace").decode()] = opener
    return found


def _zip_name(member: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 without the flag that says so, and zipfile then assumes cp437."""
    with suppress(UnicodeError):
        if not member.flag_bits & _UTF8_FLAG:
            return member.filename.encode("cp437").decode()
    return member.filename


def _folder(root: Path) -> dict[str, Opener]:
    return {name: partial(open_file, root / name) for name in files_under(root)}


@parsing("an archive")
def _archive(path: Path, keep_open: ExitStack) -> dict[str, Opener]:
    archive: Any
    members: Iterator[tuple[str, int, Any]]
    if zipfile.is_zipfile(path) and not tarfile.is_tarfile(path):
        archive = keep_open.enter_context(zipfile.ZipFile(path))
        members = ((_zip_name(m), m.file_size, m) for m in archive.infolist())
    else:
        archive = keep_open.enter_context(tarfile.open(path))  # noqa: SIM115
        members = ((m.name + "/" * m.isdir(), m.size, m) for m in archive)
    files: dict[str, Opener] = {}
    total = 0
    for count, (stored_name, size, member) in enumerate(members, start=1):
        total += size
        limits.refuse_past(limits.ARCHIVE_BYTES, total, "Unpacked, it", _UNPACK)
        limits.refuse_past(limits.IMAGE_FILE_BYTES, size, quoted(stored_name), _UNPACK)
        if count > limits.ARCHIVE_MEMBERS:
            raise InputError(f"It is past the limit of {limits.ARCHIVE_MEMBERS:,} files. {_UNPACK}")
        *folders, name = stored_name.replace("\\", "/").split("/")
        if name:
            kept = [folder for folder in folders if folder not in ("", ".", "..")]
            files["/".join([*kept, name])] = partial(_unpacked, archive, member)
    if isinstance(archive, tarfile.TarFile):
        # tarfile takes a cut or damaged header for the end, which would drop faces unnoticed.
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it has no end marker")
    return files


def _unpacked(archive: tarfile.TarFile | zipfile.ZipFile, member: Any) -> IO[bytes]:
    with parsing("part of the archive"):
        if isinstance(archive, zipfile.ZipFile):
            if member.flag_bits & 1:
                raise InputError("It needs a password. Unpack the archive yourself.")
            with archive.open(member) as packed:
                return io.BytesIO(packed.read(member.file_size))
        file = archive.extractfile(member) if member.isfile() or member.islnk() else None
        return io.BytesIO(file.read() if file else b"")
