"""A table to faces: rows of features or pixels, a manifest of image files, or only labels."""

import io
from dataclasses import replace
from functools import partial
from pathlib import Path
from posixpath import basename
from typing import cast

import numpy as np
import pyarrow as pa

from bench.arrays import Array
from bench.data.excluding import exclude_rows, exclusion_for
from bench.data.faces import Draft
from bench.data.formats import format_of, on_disk
from bench.data.images.archives import Opener, open_file
from bench.data.messages import counted, listed
from bench.data.options import ReadOptions
from bench.data.roles.columns import for_labels_file, for_table
from bench.data.roles.evidence import Entries, flags_for, titles
from bench.data.roles.ledger import UNUSED, Labelling, Roles
from bench.data.roles.per_face import fill
from bench.data.tables.cells import Column, numbers, read_columns, vectors
from bench.data.tables.lookalikes import refuse_lfw_pairs, refuse_pairs_and_scores
from bench.data.tables.table_files import TableFile
from bench.errors import InputError


def read_face_rows(path: Path, options: ReadOptions, labelling: Labelling) -> Draft:
    """The table's features or, yet to be decoded, its images; and its labels if it has any."""

    def files_exist(column: Entries) -> bool:
        return any(on_disk(path.parent, name) for name in column.examples)

    refuse_lfw_pairs(path)
    columns = read_columns(path, options, "faces")
    draft = Draft(reading=columns[0].table.reading)
    if not options.features:
        files = [column for column in columns if column.kind == "file"]
        refuse_pairs_and_scores(columns, has_images=any(map(files_exist, files[:1])))
    roles = Roles(columns, options, draft, labelling)
    for_table(roles, files_exist)
    fill(draft, roles)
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
    fill(draft, roles)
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
