"""The output folder, whose journal tells which files are ours and which photos are done."""

import json
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import xxhash

from bench.errors import InputError
from bench.messages import listed
from bench.publishing import place

JOURNAL = ".prepared.jsonl"


def checksum(content: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(content)


def journal_in(folder: Path) -> dict[str, list[dict[str, Any]]]:
    entries: dict[str, list[dict[str, Any]]] = {}
    with suppress(FileNotFoundError):
        for line in (folder / JOURNAL).read_bytes().splitlines():
            with suppress(ValueError, TypeError, KeyError):  # cut short by a crash
                entry = json.loads(line)
                entries.setdefault(entry["name"], []).append(entry)
    return entries


class Output:
    """Replaces or removes a file only if it holds exactly what was once written there.

    Each line of the journal has a file's ``name``, its ``checksum`` (null if there was nothing to
    write), and the ``recipe`` and ``facts`` that came with it. The line is written before the
    file, so a run that is killed leaves no file of unknown origin.
    """

    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder, self._scratch = folder, scratch
        self._entries = journal_in(folder)

    def _found(self, name: str) -> str | None:
        path = self.folder / name
        if not os.path.lexists(path):
            return None
        return checksum(path.read_bytes()) if path.is_file() else "no file"

    def _current(self, name: str) -> list[dict[str, Any]]:
        """The entries that describe what is there now."""
        found = self._found(name)
        return [entry for entry in self._entries.get(name, []) if entry.get("checksum") == found]

    def facts(self, name: str, recipe: str) -> Any:
        """What was noted when this recipe was followed, if its result is still there."""
        return next((e["facts"] for e in self._current(name) if e.get("recipe") == recipe), None)

    def claim(self, names: Iterable[str]) -> None:
        """Refuse to go on if any of these is a file of the user's."""
        if foreign := [name for name in names if self._found(name) and not self._current(name)]:
            raise InputError(
                f"{self.folder} holds files that prepare would replace, and that it did not write "
                f"or that were edited since: {listed(foreign)}. Rename or move them, or pass "
                "another --out."
            )

    def write(self, name: str, content: bytes | None, **notes: Any) -> None:
        """``content`` of None notes that there is no such file."""
        self.claim([name])
        entry = {"name": name, "checksum": None if content is None else checksum(content), **notes}
        with (self.folder / JOURNAL).open("a", encoding="utf-8") as journal:
            journal.write("\n" + json.dumps(entry))
        self._entries.setdefault(name, []).append(entry)
        if content is None:
            self.remove(name)
        else:
            place(content, self.folder / name, self._scratch)

    def remove(self, name: str) -> bool:
        if not (self._found(name) and self._current(name)):
            return False
        (self.folder / name).unlink()
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):  # it is not empty
                (self.folder / parent).rmdir()
        return True

    def keep_only(self, names: Collection[str]) -> int:
        """Remove our other files, and say how many there were."""
        # Names come from the journal here, so they are checked against the folder's real content.
        present = {path.relative_to(self.folder).as_posix() for path in self.folder.rglob("*.png")}
        removed = sum(self.remove(name) for name in present & (self._entries.keys() - names))
        latest = (entry for name in names for entry in self._current(name)[-1:])
        place("\n".join(map(json.dumps, latest)).encode(), self.folder / JOURNAL, self._scratch)
        return removed
