"""Fitting or loading one pipeline, and finding who is in photos with it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.api.choosing import choose, faces_for, recalled
from bench.api.inputs import FitInputs, SearchInputs
from bench.api.twins import SILENT, Watcher, twin
from bench.data.formats import paths_meant
from bench.errors import Caution, DataCaution, InputError
from bench.messages import counted, listed
from bench.pipeline import gallery_files, saving
from bench.pipeline.gallery import COLUMNS, Found, Gallery, Query
from bench.pipeline.pipeline import Pipeline
from bench.pipeline.threshold import Threshold
from bench.plugins import load_plugins
from bench.protocols.parts import labelled_rows
from bench.publishing import check_file, write_file
from bench.results.table import csv_text
from bench.running.execution import Resources

# How our tables start, by which they are known as ours to replace.
_STARTS = {".csv": ",".join(COLUMNS).encode() + b"\r\n", ".json": b'[\n {\n  "photo": '}
_TOP_OF_ONE, _TOP_OF_MANY = 10, 3


@dataclass(frozen=True, eq=False)
class Searched:
    """``is_single``: one photo was searched for in a dataset, and its nearest faces are shown."""

    gallery: Gallery
    faces: list[Found]
    is_single: bool
    cautions: list[Caution]
    files: list[Path]

    @property
    def has_one_face(self) -> bool:
        return len(self.faces) == 1 and len(self.faces[0].rows) > 0

    @property
    def answer(self) -> str:
        if self.has_one_face and not self.gallery.threshold:
            return f"Nearest: {self.gallery.labels[self.faces[0].rows[0]]}. It may be a stranger."
        if len(self.faces) == 1:
            return f"Answer: {self.faces[0].person or self.faces[0].note}"
        named = [one.person for one in self.faces if one.person]
        faces = [one.face for one in self.faces]
        who = f": {listed(dict.fromkeys(named), 8, str)}" * bool(named)
        seen = counted(len(faces) - faces.count(None), "face")
        without = f" No face in {counted(faces.count(None), 'file')}." * (None in faces)
        return f"Named {len(named):,} of {seen}{who}.{without}"


@twin(FitInputs)
def fit(inputs: FitInputs) -> Pipeline:
    """Fit one representation and metric on all the faces, and enrol them for searching."""
    pipeline = enrolled(inputs, SILENT)
    Caution.issue(_cautions(pipeline))
    return pipeline


@twin(SearchInputs)
def search(inputs: SearchInputs) -> pd.DataFrame:
    """Who is in these photos: a row for each face, as in ``matches.csv``.

    For one photo and no ``gallery``, it lists the nearest faces in ``data``, as
    ``Pipeline.search`` does.
    """
    found = find(inputs)
    Caution.issue(found.cautions)
    return (found.gallery.nearest if found.is_single else found.gallery.matches)(found.faces)


def load_pipeline(
    path: str | Path, *, allow_pickle: bool = False, plugins: Sequence[str | Path] = ()
) -> Pipeline:
    """A saved pipeline with its threshold, from its file or the folder that a calibration wrote.

    A file that holds a pickle can run any code, so it is refused without ``allow_pickle``.
    """
    load_plugins(plugins)
    return Pipeline(**saving.read(pipeline_file(path), allow_pickle))


def pipeline_file(path: str | Path) -> Path:
    path = Path(path).expanduser()
    return path / saving.FILE_NAME if path.is_dir() else path


def find(inputs: SearchInputs, watcher: Watcher = SILENT, parent: Path | None = None) -> Searched:
    """Without ``inputs.out``, the files go into ``parent``, if there is one."""
    from bench.api.pictures import check_picture, is_picture

    photos, skipped, is_one = _photos(inputs)
    is_single, out = is_one and inputs.gallery is None, inputs.out
    if out and (out.is_dir() or not out.suffix):
        out /= "matches.csv"
    if out and out.suffix.lower() in _STARTS:
        for path in (out, out.with_suffix(".html")):
            check_file(path, _is_ours, inputs.paths())
    elif out and is_one and is_picture(out):
        check_picture(out, inputs.paths())
    elif out:
        kinds = "a .csv or .json file, a folder or, for one photo, a picture"
        raise InputError(f"--out must name {kinds}, not {out}.")
    gallery = _gallery(inputs, watcher)
    aligned = bool(inputs.reading.get("aligned"))
    files = (Query(name, photo, aligned=aligned) for name, photo in photos.items())
    queries = [one for file in files for one in gallery.queries(file)]
    top, faces = inputs.top or (_TOP_OF_ONE if len(queries) == 1 else _TOP_OF_MANY), []
    with watcher.working("Searching") if len(queries) > 1 else SILENT.working("") as progress:
        for done, own in enumerate(gallery.find(queries, top, Resources(inputs.jobs).cores), 1):
            faces += own
            progress(done, 0, len(queries))
    if not any(one.is_read for one in faces):
        raise InputError(faces[0].note)
    cautions = [*_cautions(gallery.pipeline), *gallery.cautions()]
    if skipped:
        text = f"{counted(len(skipped), 'file')} passed over, as no photos: {listed(skipped)}."
        cautions.append(DataCaution(text))
    if gallery.pipeline.finder is None and len(gallery.pipeline.shape) > 1 and not is_single:
        text = "This pipeline has no detector, so each photo was taken for one cropped face."
        cautions.append(DataCaution(f"{text} For whole photos, start --rep with 'cascade |'."))
    found = Searched(gallery, faces, is_single, cautions, [])
    default = "search.png" if is_single and found.has_one_face else "matches.csv"
    if out := out or (parent and parent / default):
        (_write if out.suffix.lower() in _STARTS else _draw)(found, out, inputs)
    return found


def _photos(inputs: SearchInputs) -> tuple[dict[str, Any], list[str], bool]:
    """Each file or sample by its name; the files that are none; and whether just one was named."""
    from bench.data.images.listing import photos_in

    given = inputs.photo
    are_several = isinstance(given, list | tuple) and not isinstance((*given, 0)[0], int | float)
    photos: dict[str, Any] = {}
    skipped: list[str] = []
    named, has_folder = given if are_several else [given], False
    for place, one in enumerate(named, 1):
        if not isinstance(one, str | Path):
            photos[f"query {place}"] = one
            continue
        if not (paths := paths_meant(one)):
            raise InputError(f"There is no photo {one}.")
        for path in paths:
            found, others = photos_in(path) if path.is_dir() else ([path], [])
            photos |= {str(file).encode(errors="backslashreplace").decode(): file for file in found}
            skipped += map(str, others)
            has_folder |= path.is_dir()
    if not photos:
        raise InputError(f"There is no photo in {listed(named)}.")
    return photos, skipped, len(photos) == 1 and not has_folder


def _gallery(inputs: SearchInputs, watcher: Watcher) -> Gallery:
    if (gallery := inputs.gallery) is None:
        if not (inputs.names_data or inputs.run):
            raise InputError("Say whom to search among: with --gallery, --data or --embeddings.")
        return Gallery.of(enrolled(inputs, watcher))
    if not isinstance(gallery, Gallery):
        load_plugins(inputs.plugins)
        gallery = gallery_files.read(Path(gallery).expanduser(), inputs.allow_pickle)
    if inputs.threshold is None:
        return gallery
    return replace(gallery, pipeline=replace(gallery.pipeline, limit=Threshold(inputs.threshold)))


def enrolled(inputs: FitInputs, watcher: Watcher) -> Pipeline:
    inputs, winner = recalled(inputs)
    if (pipeline := inputs.pipeline) is None:
        choice = choose(inputs, winner, watcher, pairwise=False)
        pipeline, gallery = choice.fit(labelled_rows(choice.faces), np.arange(len(choice.faces)))
        pipeline = replace(pipeline, faces=choice.faces, gallery=gallery)
    else:
        if not isinstance(pipeline, Pipeline):
            pipeline = load_pipeline(pipeline, allow_pickle=inputs.allow_pickle)
        pipeline = pipeline.enrol(faces_for(pipeline, inputs, watcher))
    if inputs.threshold is not None:
        pipeline = replace(pipeline, limit=Threshold(inputs.threshold))
    return pipeline


def _cautions(pipeline: Pipeline) -> list[Caution]:
    return [*map(DataCaution, pipeline.faces.warnings if pipeline.faces else ())]


def _draw(found: Searched, out: Path, inputs: SearchInputs) -> None:
    from bench.api.pictures import save_picture
    from bench.data.images.photos import lineup
    from bench.report.matches_page import pixels_of

    gallery, [face, *others] = found.gallery, found.faces
    packed = [face.picture, *gallery.pictures_of(face.rows)] * inputs.thumbnails
    pictures = [pixels for pixels in map(pixels_of, packed) if pixels is not None]
    if not others and 1 < len(pictures) == len(packed):
        drawn = lineup(pictures, gallery.labels[face.rows], face.distances)
        save_picture(drawn, out, inputs.out is None)
        found.files.append(out)
    elif inputs.out:
        text = f"{out} is not drawn: that takes one face, and pictures. Give --out matches.csv."
        found.cautions.append(DataCaution(text))


def _write(found: Searched, out: Path, inputs: SearchInputs) -> None:
    from bench.report.matches_page import matches_page

    gallery, suffix = found.gallery, out.suffix.lower()
    table, notes = gallery.matches(found.faces), [*map(str, found.cautions)]
    records = table.astype(object).where(table.notna(), None).to_dict("records")
    text = csv_text(table) if suffix == ".csv" else json.dumps(records, indent=1)
    page = matches_page(
        gallery, found.faces, [found.answer, gallery.naming], notes, inputs.thumbnails
    )
    for path, content in ((out, text), (out.with_suffix(".html"), page)):
        write_file(path, content.encode(errors="replace"), _is_ours)
        found.files.append(path)


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(4096)
    return head.startswith((*_STARTS.values(),)) or b"<title>Matches \xc2\xb7 a gallery of" in head
