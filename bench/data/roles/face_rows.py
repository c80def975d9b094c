"""A table to faces: rows of features or pixels, a manifest of image files, or only labels."""

import io
import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from posixpath import basename

import numpy as np
import pyarrow as pa

from bench.data.faces import UNUSED, Draft, Opener, OutsideFacts
from bench.data.formats import format_of, on_disk, open_file
from bench.data.leaving_out import drop_excluded, exclusion_for
from bench.data.options import ReadOptions
from bench.data.roles.columns import give_the_rest, lacking
from bench.data.roles.features import find_faces
from bench.data.roles.ledger import Roles
from bench.data.tables.cells import matrix
from bench.data.tables.column import Column, flags_for, stacked, titles
from bench.data.tables.lists import holds_flags
from bench.data.tables.table_files import read_table
from bench.data.vocabulary import names_side, words_of
from bench.errors import InputError
from bench.messages import counted, listed

_PAIRS = (
    "It looks like a list of pairs, not faces. Pass it as --pairs FILE, with the photos or "
    "embeddings as --data; or if these are features, name them with --features."
)
_SCORES = (
    "It looks like a file of scores, not faces. Pass it as --scores FILE, or if these are "
    "features, name them with --features."
)
_LFW = re.compile(rb"\s*(\d+(\s+\d+)?\s*\n)([^\s\d]\S*([ \t,]+\d+){2},?[ \t\r]*\n){2}")
_SCORE_WORDS = {"score", "similarity", "distance"}
_MOST_COLUMNS = 10
_MANY_PAIRS = 50


def read_face_rows(path: Path, options: ReadOptions, outside: OutsideFacts) -> Draft:
    """The table's features or, yet to be decoded, its images; and its labels if it has any."""
    with path.open("rb") as file:  # LFW's rows differ in length, so it cannot be read as a table
        if _LFW.match(file.read(1000).removeprefix(b"\xef\xbb\xbf")):
            raise InputError(_PAIRS)
    columns, how = read_table(path, options, "library" if outside.in_library else "faces")
    if not options.features:
        _refuse_pairs_and_scores(columns, path.parent)
    roles = Roles(columns, options, draft := Draft(reading=[how]), outside)
    if not {"features", "images"} & roles.given.keys():
        find_faces(roles, path.parent)
    give_the_rest(roles)
    if images := roles.one("images"):
        _find_images(roles, images, path.parent)
    else:
        draft.samples = matrix(roles.given["features"], options.skip_incomplete, draft.reading)
        draft.from_text = format_of(path) != "parquet"
    return draft


def read_annotations(paths: list[Path], options: ReadOptions, outside: OutsideFacts) -> Draft:
    """Labels or templates, and perhaps the files and columns that a manifest would have."""
    columns, draft = stacked([read_table(path, options)[0] for path in paths]), Draft()
    if len(columns) > 2 and len(columns[0]) == 1 and not any(c.name for c in columns):
        columns = [Column("", pa.chunked_array([[c.cells[0].as_py() for c in columns]]), 1)]
    is_list = len(columns) == 1 and columns[0].meaning not in ("split", "camera", "path", "index")
    options = replace(options, labels=str(columns[0].number) if is_list else None, features=())
    give_the_rest(Roles(columns, options, draft, outside))
    if draft.labels is None and not (outside.listed and "template" in draft.columns):
        raise InputError("No column holds labels that repeat. Say which: --column person=NAME.")
    draft.reading = [] if is_list else draft.reading
    return draft


def _find_images(roles: Roles, images: Column, folder: Path) -> None:
    """Rows without an image are failures, if the table says why or the user allows them."""
    draft, failure, gone = roles.draft, roles.one("failure"), lacking(images)
    reasons = failure.texts if failure else np.full(len(images), "")
    if not roles.options.skip_incomplete and len(odd := np.flatnonzero(gone & (reasons == ""))):
        raise InputError(
            f"{images.place(odd[0])} has no image. Fill it in, or leave such rows out with "
            "--skip-incomplete."
        )
    stored = _stored_images(images, draft) if images.kind == "image" else None
    source = next((c.texts for c in roles.every if failure and c.name.lower() == "source"), None)
    draft.fail(gone, np.where(reasons == "", "no image", reasons), source)
    drop_excluded(draft, roles.options.exclude)
    files = stored or _listed_images(folder, draft.paths, roles)
    draft.files = {name: files[name] for name in draft.paths}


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


def _refuse_pairs_and_scores(columns: list[Column], folder: Path) -> None:
    """Those have two faces in a row, or too few numbers to be features."""
    has_faces = any(c.kind in ("vector", "image") or c.meaning == "features" for c in columns)
    if has_faces or len(columns) > _MOST_COLUMNS:
        return
    flags = [c for c in columns if c.meaning == "same" or (holds_flags(c) and c.distinct == 2)]
    others = [column for column in columns if column not in flags]
    files, numbers = ([c for c in others if c.kind == kind] for kind in ("file", "number"))
    fractions = [column for column in numbers if not column.is_whole]
    scores = [c for c in numbers if _SCORE_WORDS & {c.meaning, *words_of(c.name)}]
    scores = scores or [column for column in fractions if column.is_nameless]
    has_person = any(column.meaning in ("label", "maybe_label") for column in others)
    # Two columns of ids, or of names. Numbers called left and right are rather a box.
    has_sides = sum(names_side(c.name) and c.name[-1] in "12" for c in numbers) == 2
    has_sides |= sum(names_side(c.name) for c in others if c not in numbers) == 2
    has_sides |= len(numbers) == len(others) == 2 and not fractions
    # A manifest may have a second file in each row, such as a mask.
    is_bare = len(files) == 2 and files[0].is_nameless and all(c.kind != "text" for c in others)
    has_sides |= is_bare or (len(files) == 2 and bool(flags or scores))
    if files:
        is_here = any(on_disk(folder, name) for name in files[0].examples)
        is_narrow = len(scores) == 1 and len(columns) > 3 and not (is_here or has_person)
    else:
        is_flagged = any(c.meaning == "same" or len(c) >= _MANY_PAIRS for c in flags)
        most = 3 if is_flagged and fractions and not has_person else 1
        is_narrow = 0 < len((fractions or scores) if scores else (numbers or flags)) <= most
    is_uncut = columns[0].mostly(re.compile(r"\S+ \S+ -?[01]").fullmatch) and len(columns) == 1
    if is_narrow or is_uncut or (has_sides and not has_person and len(fractions) < 2):
        raise InputError(_SCORES if scores or fractions or len(numbers) == 1 else _PAIRS)
