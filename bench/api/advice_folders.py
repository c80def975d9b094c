"""The folders that a calibration, an audit and a grouped library write."""

import json
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.data.faces import Faces
from bench.errors import InputError
from bench.pipeline.pipeline import Pipeline
from bench.publishing import check_folder, publishing
from bench.results.table import csv_text


def check(folder: Path, names: tuple[str, ...], inputs: Collection[Path]) -> None:
    """Refuse, before the long work, files in the way. The first name marks the others as ours."""
    try:
        is_ours = "facebench" in json.loads((folder / names[0]).read_bytes())
    except (OSError, ValueError, TypeError):
        is_ours = False
    in_the_way = [name for name in names if (folder / name).exists()]
    if in_the_way and not is_ours:
        raise InputError(f"{folder / in_the_way[0]} would be replaced: choose another --out.")
    # Earlier files of ours are shelved and not lost, so one may be an input, as suspects.csv is.
    check_folder(folder, () if is_ours else names, inputs)


def write(folder: Path, names: tuple[str, ...], files: Mapping[str, Any]) -> None:
    """Tables go as CSV and dicts as JSON. Any other of ``names`` is an earlier result's."""
    with publishing(folder, lambda: names) as draft:
        for name, content in files.items():
            if isinstance(content, pd.DataFrame):
                content = csv_text(content)
            elif isinstance(content, dict):
                content = json.dumps(content, indent=1, default=np.generic.item)
            is_text = isinstance(content, str)
            (draft / name).write_bytes(content.encode(errors="replace") if is_text else content)


def about(faces: Faces, pipeline: Pipeline) -> dict[str, Any]:
    return summary(faces.name, faces.credit, pipeline.representation, pipeline.metric)


def summary(data: str, credit: str, representation: str, metric: str) -> dict[str, Any]:
    """What a folder's JSON file and its page start with."""
    specs = {"representation": representation, "metric": metric}
    return {"facebench": 1, "data": data, "credit": credit, **specs}


def face_by_row(
    faces: Faces, rows: Array, with_pictures: bool
) -> Callable[[int], tuple[str, Array | None]]:
    """A review page's ``look``, where the tables number the faces by these ``rows``."""
    from bench.data.images.photos import thumbnails
    from bench.report.review import PICTURE_SIDE

    order, shown = np.argsort(rows), with_pictures and faces.has_images

    def look(row: int) -> tuple[str, Array | None]:
        at = order[np.searchsorted(rows, [row], sorter=order)]
        return faces.name_of(at[0]), thumbnails(faces, at, PICTURE_SIDE)[0] if shown else None

    return look
