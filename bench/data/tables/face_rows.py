"""A table to faces: rows of features or pixels, a manifest of image files, or only labels."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from posixpath import basename
from typing import cast

import numpy as np
import pyarrow as pa

from bench.arrays import Array
from bench.data.excluding import exclude_rows, exclusion_for
from bench.data.faces import Draft, Opener
from bench.data.formats import format_of, on_disk
from bench.data.images.archives import open_file
from bench.data.messages import counted, listed
from bench.data.options import ReadOptions
from bench.data.roles.columns import for_labels_file, for_table
from bench.data.roles.evidence import Entries, bits_of, flags_for, series_in, titles
from bench.data.roles.ledger import UNUSED, Labelling, Roles
from bench.data.tables.cells import Column, numbers, read_columns, vectors
from bench.data.tables.table_files import TableFile
from bench.data.vocabulary import words_of
from bench.errors import InputError

_PAIRS = (
    "It looks like a list of pairs ({}), not faces. Pass it as --pairs FILE, with the photos or "
    "embeddings as --data."
)
_SCORES = (
    "It looks like a file of scores ({}), not faces. Pass it as --scores FILE, or if these are "
    "features, name them with --features."
)
_LFW = re.compile(rb"\s*(\d+(\s+\d+)?\s*\n)([^\s\d]\S*([ \t,]+\d+){2},?[ \t\r]*\n){2}")
_SIDES = re.compile(r"(.*?\D)[\W_]*(?:[12]|(?<=[\W_])(?:a|b|left|right))", re.IGNORECASE)
_SCORE_WORDS = {"score", "similarity", "distance"}
_MOST_COLUMNS = 10
_MANY_PAIRS = 50


def read_face_rows(path: Path, options: ReadOptions, labelling: Labelling) -> Draft:
    """The table's features or, yet to be decoded, its images; and its labels if it has any."""

    def files_exist(column: Entries) -> bool:
        return any(on_disk(path.parent, name) for name in column.examples)

    with path.open("rb") as file:  # LFW's rows differ in length, so it cannot be read as a table
        if _LFW.match(file.read(1000).removeprefix(b"\xef\xbb\xbf")):
            raise InputError(_PAIRS.format("LFW's format"))
    columns = read_columns(path, options, "faces")
    draft = Draft(reading=columns[0].table.reading)
    if not options.features:
        files = [column for column in columns if column.kind == "file"]
        _refuse_pairs_and_scores(columns, has_images=any(map(files_exist, files[:1])))
    roles = Roles(columns, options, draft, labelling)
    for_table(roles, files_exist)
    images = cast(Column | None, roles.one("images"))
    if images is None:
        draft.samples = _matrix(roles.given["features"], options.skip_incomplete)
        draft.from_text = format_of(path) == "text"
        return draft
    is_stored = images.kind == "image"
    lacking = images.cells.is_null().to_numpy() if is_stored else images.texts == ""
    if points := roles.given.get("landmarks"):
        draft.landmarks = _matrix(points, may_lack=bool(lacking.any()))
    stored = _stored_images(images, draft) if is_stored else None
    _set_aside(draft, lacking, images, roles)
    exclude_rows(draft, options.exclude)
    if stored is None:
        draft.files = _listed_images(path.parent, draft.paths, roles)
    else:
        draft.files = {name: stored[name] for name in draft.paths}
    return draft


def read_annotations(path: Path, options: ReadOptions) -> Draft:
    """A labels file: labels, and perhaps the files and columns that a manifest would have."""
    columns, draft = read_columns(path, options), Draft()
    if len(columns) > 2 and len(columns[0]) == 1 and not any(c.name for c in columns):
        labels = pa.chunked_array([[column.cells[0].as_py() for column in columns]])
        columns = [Column(TableFile([labels], [""]), 0)]
    is_list = len(columns) == 1 and columns[0].meaning not in ("split", "camera", "path", "index")
    only = str(columns[0].number) if is_list else None
    roles = Roles(columns, replace(options, labels=only, features=()), draft, "here")
    for_labels_file(roles)
    if draft.labels is None:
        raise InputError("No column holds labels that repeat. Name the column 'label'.")
    if points := roles.given.get("landmarks"):
        draft.landmarks = _matrix(points, may_lack=False)
    draft.reading = [] if is_list else draft.reading
    return draft


def _matrix(chosen: list[Entries], may_lack: bool) -> Array:
    columns = cast(list[Column], chosen)
    if not any(column.kind == "vector" for column in columns):
        return numbers(columns, may_lack)
    parts = [
        vectors(c, may_lack) if c.kind == "vector" else numbers([c], may_lack) for c in columns
    ]
    return parts[0] if len(parts) == 1 else np.hstack([p.reshape(len(p), -1) for p in parts])


def _set_aside(draft: Draft, lacking: Array, images: Column, roles: Roles) -> None:
    """Rows without an image are failures, if the table says why or the user allows them."""
    failure = roles.one("failure")
    reasons = failure.texts if failure else np.full(len(lacking), "")
    if not roles.options.skip_incomplete and len(odd := np.flatnonzero(lacking & (reasons == ""))):
        raise InputError(
            f"{images.place(odd[0])} has no image. Fill it in, or leave such rows out with "
            "--skip-incomplete."
        )
    source = next((c.texts for c in roles.every if failure and c.name.lower() == "source"), None)
    draft.fail(lacking, np.where(reasons == "", "no image", reasons), source)


def _listed_images(folder: Path, names: list[str], roles: Roles) -> dict[str, Opener]:
    paths = {name: on_disk(folder, name) for name in names}
    missing = [name for name, path in paths.items() if path is None]
    if not missing:
        return {name: partial(open_file, path) for name, path in paths.items() if path}
    way_out = f"Mend the table, or pass {exclusion_for(missing, names)}."
    if len(missing) == len(paths):
        way_out = "For images elsewhere, pass their folder as the data and the table as --labels."
        unused = [*roles.given.get(UNUSED, ()), *roles.given.get("landmarks", ())]
        if spare := [c for c in unused if c.kind == "number" and c.meaning is None]:
            way_out += f" To score {titles(spare)}, pass {flags_for('--features', spare)}."
    raise InputError(
        f"Cannot find {counted(len(missing), 'listed file')}: {listed(missing)}. Paths start at "
        f"the table's folder. {way_out}"
    )


def _stored_images(column: Column, draft: Draft) -> dict[str, Opener]:
    """Image files kept inside a Parquet table, as Hugging Face datasets keep them."""
    names = draft.paths or [""] * len(column)
    if len(set(names) - {""}) < len(names):
        names = [f"row {row} {basename(name)}".strip() for row, name in enumerate(names, start=1)]
        draft.names = np.array(names)
    return {name: partial(_opened, column, row) for row, name in enumerate(names)}


def _opened(column: Column, row: int) -> io.BytesIO:
    return io.BytesIO(column.cells[row].as_py())


def _refuse_pairs_and_scores(columns: Sequence[Entries], has_images: bool) -> None:
    """``has_images``: the table's first column of files names some that exist."""
    has_faces = any(c.kind in ("vector", "image") or c.meaning == "features" for c in columns)
    if has_faces or len(columns) > _MOST_COLUMNS:
        return
    flags = [c for c in columns if c.meaning == "same" or _is_flag(c)]
    numbers = [c for c in columns if c.kind == "number" and c not in flags]
    fractions = [column for column in numbers if not column.is_whole]
    scores = [c for c in numbers if _SCORE_WORDS & {c.meaning, *words_of(c.name)}]
    files = [column for column in columns if column.kind == "file"]
    names = [c for c in columns if c.kind == "text" and c not in flags]
    has_person = any(c.meaning in ("label", "maybe_label") and c not in flags for c in columns)
    sides = [m[1] for c in columns if c not in fractions and (m := _SIDES.fullmatch(c.name))]
    has_sides = any(sides.count(side) == 2 and len(side) > 1 for side in sides)
    has_sides &= not series_in(columns)
    # A manifest may have a second file in each row, such as a mask.
    has_sides |= len(files) == 2 and bool(flags or scores or (files[0].is_nameless and not names))
    if has_sides and not has_person and len(fractions) < 2:
        raise InputError((_SCORES if scores or fractions else _PAIRS).format("two faces a row"))
    if has_images or (files and has_person):
        return
    is_pairs = flags and len(names) == 2 and not fractions and not scores and len(numbers) < 2
    if is_pairs or all(re.fullmatch(r"\S+ \S+ -?[01]", t) for c in columns for t in c.examples):
        raise InputError(_PAIRS.format("two names and a yes or no"))
    is_flagged = any(c.meaning == "same" or len(c) >= _MANY_PAIRS for c in flags) and not has_person
    if is_flagged and not files and 0 < len(fractions or scores) <= 3:
        raise InputError(_SCORES.format("a number and a yes or no in each row"))
    is_alone = len(fractions) == 1 and (bool(scores) or fractions[0].is_nameless)
    if (is_alone and (not files or len(columns) > 3)) or (len(numbers) == 1 and not files):
        raise InputError(_SCORES.format("one measure in each row"))


def _is_flag(column: Entries) -> bool:
    is_signed = column.kind == "number" and set(column.examples) == {"1", "-1"}
    return (is_signed or bits_of(column) is not None) and column.distinct == 2
