"""Faces that are read but not scored: incomplete rows, zeros, junk, and those a user lists."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.arrays import Array
from bench.data.faces import Draft, Faces, Failure
from bench.data.images.conversions import blocks, every_few
from bench.data.labels import is_whole
from bench.data.messages import Guess, counted, quoted
from bench.data.options import ReadOptions
from bench.data.vocabulary import squashed
from bench.errors import InputError

# Among shorter or sparser rows than these, the origin is a point like any other.
_FEWEST_FRACTIONS = 4
_FEWEST_COUNTS = 16


def failed_vectors(samples: Array) -> Array:
    """Which rows are all zeros where no face could be: models write that when they find none."""
    is_zero = ~samples.any(axis=1)
    if not is_zero.any() or samples.shape[1] < _FEWEST_FRACTIONS:
        return np.zeros_like(is_zero)
    if is_zero.all():
        raise InputError("Every vector is all zeros, as when a model finds no face.")
    others = samples[every_few(np.flatnonzero(~is_zero))]
    fewest = _FEWEST_COUNTS if is_whole(others) else _FEWEST_FRACTIONS
    return is_zero & bool(np.median(np.count_nonzero(others, axis=1)) >= fewest)


def without_zero_vectors(faces: Faces) -> Faces:
    if faces.has_images or not (failed := failed_vectors(faces.samples)).any():
        return faces
    rows = np.flatnonzero(failed).tolist()
    failures = [Failure(faces.name_of(r), str(faces.labels[r]), "all zeros") for r in rows]
    return replace(
        faces.take(np.flatnonzero(~failed)),
        failures=(*failures, *faces.failures),
        zero_rows=tuple(faces.rows_in_file[rows].tolist()),
    )


def drop_incomplete(draft: Draft) -> None:
    """--skip-incomplete: rows without a label are skipped, and those without features fail."""
    unlabelled = np.zeros(len(draft), bool) if draft.labels is None else draft.labels == ""
    draft.skipped += [(draft.name_of(r), "no label") for r in np.flatnonzero(unlabelled).tolist()]
    finite = [np.isfinite(b).reshape(len(b), -1).all(axis=1) for _, b in blocks(draft.samples)]
    failed = ~np.concatenate(finite) & ~unlabelled
    draft.fail(failed, np.full(len(draft), "no features"))
    if unlabelled.any():
        draft.keep(np.flatnonzero(~unlabelled[~failed]))
    if not len(draft):
        raise InputError("--skip-incomplete leaves no face.")


def drop_junk(draft: Draft) -> None:
    """Re-identification sets call a bad detection person -1: neither a hit nor a miss."""
    if "camera" in draft.columns and draft.labels is not None:
        is_junk = np.isin(draft.labels, ["-1", "-01", "-001", "-0001"])
        if 0 < (count := int(is_junk.sum())) < len(draft):
            draft.skip(is_junk, "junk")
            junk = f"{counted(count, 'face')} of person -1, which in data with cameras marks junk"
            draft.reading.append(Guess(f"Left out {junk}."))


def drop_listed(draft: Draft, path: Path, options: ReadOptions) -> Array:
    """--leave-out. Returns the rows that are kept."""
    named = defaultdict(list)
    for row in range(len(draft)):
        named[draft.name_of(row)].append(row)
    is_listed = np.zeros(len(draft), bool)
    is_listed[[_row_of(entry, named, draft) for entry in _entries(path, options)]] = True
    if is_listed.all():
        raise InputError("It lists every face, which leaves none.")
    draft.skip(is_listed, "left out by --leave-out")
    draft.reading.append(f"Left out the {counted(is_listed.sum(), 'face')} in {quoted(path.name)}.")
    return np.flatnonzero(~is_listed)


def _entries(path: Path, options: ReadOptions) -> list[dict[str, str]]:
    from bench.data.tables.cells import Column
    from bench.data.tables.table_files import NoRowsError, read_table

    try:
        table = read_table(path, ReadOptions(encoding=options.encoding))
    except NoRowsError:
        return []
    columns = [Column(table, position) for position in range(len(table.columns))]
    found = {squashed(column.name): column for column in columns}
    files = [column for column in columns if column.meaning == "path"]
    is_bare_list = len(columns) == 1 and not any(table.header)
    if files or is_bare_list:
        found.setdefault("name", (files or columns)[0])
    if not {"name", "row"} & found.keys():
        raise InputError("It needs a column 'name' or 'row', as an audit's suspects.csv has.")
    cells = {key: found[key].texts.tolist() for key in ("name", "row", "person") if key in found}
    return [
        {"place": table.place(row), **{key: texts[row] for key, texts in cells.items()}}
        for row in range(len(table))
    ]


def _row_of(entry: dict[str, str], named: dict[str, list[int]], draft: Draft) -> int:
    name, number = entry.get("name", "").replace("\\", "/"), entry.get("row", "")
    row = int(number) if number.isdecimal() and int(number) < len(draft) else None
    if name:
        rows = named.get(name, [])
        if row is not None and (row in rows or (not rows and _alike(name, draft.name_of(row)))):
            rows = [row]
        if len(rows) != 1:
            raise _misfit(entry, f"names {quoted(name)}, and the data has {len(rows) or 'no'} such")
        # A name of its own is proof enough, and the person beside it may have been corrected.
        if draft.names is not None:
            return rows[0]
        row = rows[0]
    if row is None:
        raise _misfit(
            entry, f"has the row {quoted(number)}, but the rows are 0 to {len(draft) - 1}"
        )
    stated, person = entry.get("person"), "" if draft.labels is None else str(draft.labels[row])
    if stated and person and not _alike(stated, person):
        raise _misfit(entry, f"says that row {row} is {quoted(stated)}, but it is {quoted(person)}")
    return row


def _alike(saved: str, original: str) -> bool:
    """Whether a spreadsheet could have made one of the other: it saves 007 as 7."""
    numbers = [re.fullmatch(r"0*(\d+)(\.0+)?", text) for text in (saved, original)]
    if numbers[0] and numbers[1]:
        return numbers[0][1] == numbers[1][1]
    return saved.casefold() == original.casefold()


def _misfit(entry: dict[str, str], fault: str) -> InputError:
    return InputError(
        f"{entry['place']} {fault}. The list must come from this data, read with the same flags."
    )
