"""The files of a folder, a zip or a tar. Archives are read in memory and never extracted."""

import io
import os
import tarfile
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from bench.data import limits
from bench.data.faces import Opener
from bench.data.messages import parsing, quoted
from bench.errors import InputError

_UTF8_FLAG = 0x800
_UNPACK = "Unpack it yourself."


@contextmanager
def files_in(path: Path) -> Iterator[dict[str, Opener]]:
    """A way to open each file, by its path inside, in the order that is quickest to read."""
    with ExitStack() as stack:
        if path.is_dir():
            files = _folder(path)
        else:
            with parsing("an archive"):
                is_zip = zipfile.is_zipfile(path) and not tarfile.is_tarfile(path)
                kind: Any = zipfile.ZipFile if is_zip else tarfile.open
                files = _members(stack.enter_context(kind(path)))
        yield _spelled(files)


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
    def fail(error: OSError) -> None:
        raise error

    files: dict[str, Opener] = {}
    for folder, subfolders, names in os.walk(root, onerror=fail, followlinks=True):
        here = Path(folder)
        # A link to a folder above would be walked without end.
        above = {place.resolve() for place in (here, *here.parents)}
        subfolders[:] = [name for name in subfolders if (here / name).resolve() not in above]
        prefix = "".join(f"{part}/" for part in here.relative_to(root).parts)
        files.update({prefix + name: partial(open_file, here / name) for name in names})
    return files


def open_file(path: Path) -> IO[bytes]:
    """Anything but a plain file, such as a pipe or a broken link, reads as empty."""
    return path.open("rb") if path.is_file() else io.BytesIO()


def _members(archive: tarfile.TarFile | zipfile.ZipFile) -> dict[str, Opener]:
    members: Iterator[tuple[str, int, Any]]
    if isinstance(archive, zipfile.ZipFile):
        members = ((_zip_name(m), m.file_size, m) for m in archive.infolist())
    else:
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
