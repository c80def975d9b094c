"""Fitting or loading one pipeline, and finding the nearest faces with it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from bench.api.choosing import choose, faces_for, recalled
from bench.api.inputs import FitInputs, SearchInputs
from bench.api.twins import SILENT, Watcher, twin
from bench.data.formats import path_meant
from bench.errors import Caution, DataCaution, InputError
from bench.pipeline import saving
from bench.pipeline.pipeline import Found, Pipeline
from bench.pipeline.threshold import Threshold
from bench.plugins import load_plugins
from bench.protocols.parts import labelled_rows


@twin(FitInputs)
def fit(inputs: FitInputs) -> Pipeline:
    """Fit one representation and metric on all the faces, and enrol them for searching."""
    pipeline = _enrolled(inputs, SILENT)
    Caution.issue(_cautions(pipeline))
    return pipeline


@twin(SearchInputs)
def search(inputs: SearchInputs) -> pd.DataFrame:
    """The faces in ``data`` nearest to a photo.

    With a threshold, the column ``match`` says which are near enough. If none is, the photo shows
    nobody in the gallery.
    """
    _, found, _ = find(inputs)
    Caution.issue(found.cautions)
    return found.nearest


def load_pipeline(
    path: str | Path, *, allow_pickle: bool = False, plugins: Sequence[str | Path] = ()
) -> Pipeline:
    """A saved pipeline with its threshold, from its file or the folder that a calibration wrote.

    A file that holds a pickle can run any code, so it is refused without ``allow_pickle``.
    """
    load_plugins(plugins)
    path = Path(path).expanduser()
    return Pipeline(**saving.read(path / saving.FILE_NAME if path.is_dir() else path, allow_pickle))


def find(
    inputs: SearchInputs, watcher: Watcher = SILENT, default: Path | None = None
) -> tuple[Pipeline, Found, Path | None]:
    """Also gives the picture's path, which is ``default`` without ``inputs.out``."""
    from bench.api.pictures import check_picture, save_picture
    from bench.data.images.photos import lineup

    if isinstance(inputs.photo, str | Path) and not path_meant(inputs.photo):
        raise InputError(f"There is no photo {inputs.photo}.")
    if inputs.out:
        check_picture(inputs.out, inputs.paths())
    pipeline = _enrolled(inputs, watcher)
    found, faces = pipeline.identify(inputs.photo, inputs.top), pipeline.faces
    assert faces is not None
    cautions = [*_cautions(pipeline), *found.cautions]
    if path := (inputs.out or default) if faces.has_images else None:
        rows, distances = (found.nearest[name].to_numpy() for name in ("row", "distance"))
        save_picture(lineup(found.query, faces, rows, distances), path, inputs.out is None)
    elif inputs.out:
        cautions.append(DataCaution("Vectors have no picture for --out."))
    return pipeline, replace(found, cautions=tuple(cautions)), path


def _enrolled(inputs: FitInputs, watcher: Watcher) -> Pipeline:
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
