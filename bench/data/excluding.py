"""Which files are left out, and the pattern that would leave out more."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from bench.data.faces import Draft
from bench.data.messages import shell_word
from bench.errors import InputError

_SYSTEM_FILES = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}
_SET_ASIDE = (".bad", ".bak", ".old", ".orig", ".tmp", "~")


def clutter(name: str) -> str | None:
    """Why a file is no face of the collection, even if it holds an image."""
    parts = name.lower().split("/")
    if any(part.startswith(".") or part in _SYSTEM_FILES for part in parts):
        return "hidden or system file"
    return "marked as bad or as a backup" if parts[-1].endswith(_SET_ASIDE) else None


def excluded(names: Collection[str], globs: Sequence[str], draft: Draft) -> set[str]:
    """The names that --exclude matches, whole or by a folder or file in them; noted as skipped."""
    found: set[str] = set()
    for glob in globs:
        hits = _matching(names, glob)
        gone = _matching([failure.name for failure in draft.failures], glob)
        if hits or gone:
            draft.heeded.add(f"--exclude {glob}")
        draft.failures = [failure for failure in draft.failures if failure.name not in gone]
        found |= hits
    draft.skipped += [(name, "excluded") for name in sorted(found)]
    return found


def exclude_rows(draft: Draft, globs: Sequence[str]) -> None:
    """--exclude for named rows, with the patterns that the reader has not seen to."""
    globs = [glob for glob in globs if f"--exclude {glob}" not in draft.heeded]
    if globs and (unwanted := excluded(draft.paths, globs, draft)):
        if len(unwanted) == len(set(draft.paths)):
            raise InputError("--exclude leaves no face.")
        draft.keep([row for row, name in enumerate(draft.paths) if name not in unwanted])


def _matching(names: Collection[str], glob: str) -> set[str]:
    """A pattern that starts with ./ means the shallowest of the files that it fits."""
    glob = unicodedata.normalize("NFC", glob).replace("\\", "/")
    pattern = glob.removeprefix("./").strip("/")
    hits = {
        n for n in names if f"/{pattern}/" in f"/{n}/" or fnmatchcase(f"/{n}/", f"*/{pattern}/*")
    }
    if glob.startswith("./") and (
        depths := {n: f"/{n}/".partition(f"/{pattern}/")[0].count("/") for n in hits}
    ):
        top = min(depths.values())
        return {name for name, depth in depths.items() if depth == top}
    return hits


def exclusion_for(odd: Sequence[str], everything: Collection[str]) -> str:
    """Flags that drop the odd files: by their folders, by a word that marks them, or by name."""
    folders = sorted({name.partition("/")[0] for name in odd})
    if (
        len(odd) > 1
        and len(folders) <= 3
        and set().union(*(_matching(everything, f) for f in folders)) == set(odd)
    ):
        return " ".join(f"--exclude {shell_word(folder)}" for folder in folders)
    shared = set.intersection(*(set(re.findall(r"[^\W\d_]{3,}", name)) for name in odd))
    for word in sorted(shared, key=lambda word: (-len(word), word)) if len(odd) > 1 else ():
        marked = sum(word in name for name in everything)
        if marked <= min(2 * len(odd), len(odd) + len(everything) // 50):
            return f"--exclude {shell_word(f'*{word}*')}"
    if len(odd) > 3 or not all(name.isprintable() for name in odd):
        return "--exclude with a pattern that fits them"
    exact = [name if len(_matching(everything, name)) == 1 else f"./{name}" for name in odd]
    return " ".join(f"--exclude {shell_word(name)}" for name in exact)
