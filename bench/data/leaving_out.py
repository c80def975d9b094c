"""Faces that are read but not scored: incomplete rows, zeros, junk, and those a user lists."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from bench.arrays import Array
from bench.data.faces import Draft
from bench.data.images.conversions import blocks, every_few
from bench.data.labels import is_whole
from bench.data.messages import Guess, counted, quoted
from bench.data.options import ReadOptions
from bench.data.vocabulary import squashed
from bench.errors import InputError

# Among shorter or sparser rows than these, the origin is a point like any other.
_FEWEST_FRACTIONS = 4
_FEWEST_COUNTS = 16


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
    if samples.ndim > 2 or draft.are_pixels or samples.shape[1] < _FEWEST_FRACTIONS:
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


def drop_listed(draft: Draft, path: Path, options: ReadOptions) -> None:
    """--leave-out: the faces of a table, by ``name`` or else ``row``."""
    from bench.data.tables.cells import read_columns
    from bench.data.tables.table_files import NoRowsError

    numbers = draft.number_rows().tolist()
    try:
        columns = read_columns(path, ReadOptions(encoding=options.encoding))
    except NoRowsError:
        return
    found = {squashed(column.name): column for column in columns}
    for column in columns:
        if column.meaning == "path" or (len(columns) == 1 and not column.name):
            found.setdefault("name", column)
    if not {"name", "row"} & found.keys():
        raise InputError("It needs a column 'name' or 'row', as an audit's suspects.csv has.")
    named, numbered = defaultdict(list), {str(number): row for row, number in enumerate(numbers)}
    for row in range(len(draft)):
        named[draft.name_of(row)].append(row)
    is_listed = np.zeros(len(draft), bool)
    for line in range(len(columns[0])):
        name, number, person = (
            str(found[key].texts[line]) if key in found else "" for key in ("name", "row", "person")
        )
        try:
            is_listed[_row_of(draft, named, name, numbered.get(number), person)] = True
        except LookupError as fault:
            raise InputError(
                f"{columns[0].table.place(line)} {fault}. The list must come from this data, "
                "read with the same flags."
            ) from None
    if is_listed.all():
        raise InputError("It lists every face, which leaves none.")
    draft.skip(is_listed, "left out by --leave-out")
    draft.reading.append(f"Left out the {counted(is_listed.sum(), 'face')} in {quoted(path.name)}.")


def _row_of(
    draft: Draft, named: dict[str, list[int]], name: str, row: int | None, person: str
) -> int:
    if name := name.replace("\\", "/"):
        rows = named.get(name, [])
        if row is not None and (row in rows or (not rows and _alike(name, draft.name_of(row)))):
            rows = [row]
        if len(rows) != 1:
            raise LookupError(f"names {quoted(name)}, and the data has {len(rows) or 'no'} such")
        row = rows[0]
    if row is None:
        raise LookupError(f"has no face's row: the rows are 0 to {draft.number_rows()[-1]}")
    # A name of its own is proof enough, and the person beside it may have been corrected.
    own = "" if draft.labels is None or (name and draft.names is not None) else draft.labels[row]
    if person and own and not _alike(person, own):
        raise LookupError(f"says that its row is {quoted(person)}, but it is {quoted(own)}")
    return row


def _alike(saved: str, original: str) -> bool:
    """Whether a spreadsheet could have made one of the other: it saves 007 as 7."""
    plain = (re.sub(r"^0*(\d+)(\.0+)?$", r"\1", text).casefold() for text in (saved, original))
    return len(set(plain)) == 1
