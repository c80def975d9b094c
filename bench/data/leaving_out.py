"""What is not scored: excluded files, incomplete rows, zeros and junk."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

import numpy as np

from bench.arrays import Array
from bench.data.faces import Draft, blocks, every_few
from bench.data.labels import is_whole
from bench.errors import InputError
from bench.messages import Guess, counted, shell_word

# Among shorter or sparser rows than these, the origin is a point like any other.
_FEWEST_FRACTIONS = 4
_FEWEST_COUNTS = 16


def drop_excluded(draft: Draft, globs: Sequence[str]) -> None:
    """--exclude, with the patterns that have not been seen to."""
    for glob in (glob for glob in globs if f"--exclude {glob}" not in draft.heeded):
        hits = _matching(draft.paths, glob)
        gone = _matching([failure.name for failure in draft.failures], glob)
        draft.heeded |= {f"--exclude {glob}"} if hits or gone else set()
        draft.failures = [failure for failure in draft.failures if failure.name not in gone]
        if hits and hits == set(draft.paths):
            raise InputError("--exclude leaves no face.")
        draft.skip(np.array([name in hits for name in draft.paths]), "excluded")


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


def drop_incomplete(draft: Draft, every: bool) -> None:
    """Vectors of NaN fail. With ``every``, one NaN is enough, and faces without a label go."""
    if every and draft.labels is not None:
        draft.skip(draft.labels == "", "no label")
        if not len(draft):
            raise InputError("No row has a label.")
    samples = draft.samples
    if samples.dtype.kind != "f" or not samples.size:
        return
    if every or (samples.ndim == 2 and np.isnan(samples[:, 0]).any()):
        lacking = (~np.isfinite(block).reshape(len(block), -1) for _, block in blocks(samples))
        failed = [rows.any(axis=1) if every else rows.all(axis=1) for rows in lacking]
        _fail(draft, np.concatenate(failed), "no features")


def drop_zeros(draft: Draft) -> None:
    """Models write zeros where they find no face, and those would all match each other."""
    samples = draft.samples
    if samples.ndim != 2 or draft.are_pixels or samples.shape[1] < _FEWEST_FRACTIONS:
        return
    is_zero = np.logical_not(samples.any(axis=1))
    if is_zero.any() and not is_zero.all():
        others = samples[every_few(np.flatnonzero(~is_zero))]
        fewest = _FEWEST_COUNTS if is_whole(others) else _FEWEST_FRACTIONS
        is_zero &= np.median(np.count_nonzero(others, axis=1)) >= fewest
    _fail(draft, is_zero, "all zeros")


def _fail(draft: Draft, failed: Array, reason: str) -> None:
    if failed.all():
        raise InputError("Every vector is zeros or NaN, as when a model finds no face.")
    if failed.any():
        draft.failed_rows += draft.number_rows()[failed].tolist()
        draft.fail(failed, np.full(len(failed), reason))


def drop_junk(draft: Draft) -> None:
    """Re-identification sets call a bad detection person -1: neither a hit nor a miss."""
    if "camera" in draft.columns and draft.labels is not None:
        is_junk = np.isin(draft.labels, ["-1", "-01", "-001", "-0001"])
        if 0 < (count := int(is_junk.sum())) < len(draft):
            draft.skip(is_junk, "junk")
            junk = f"{counted(count, 'face')} of person -1, which in data with cameras marks junk"
            draft.reading.append(Guess(f"Left out {junk}."))
