"""The folders that a calibration and an audit write."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from bench.data.faces import Faces
from bench.errors import InputError
from bench.pipeline.pipeline import Pipeline
from bench.publishing import check_folder, publishing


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


@contextmanager
def with_page(
    stem: Path, summary: dict[str, Any], page: str, own: Collection[str] = ()
) -> Iterator[Path]:
    """A place for the further files of the folder that holds ``stem``.json and .html."""
    with publishing(stem.parent, lambda: own) as draft:
        yield draft
        text = json.dumps(summary, indent=1, default=np.generic.item)
        (draft / f"{stem.name}.json").write_text(text, encoding="utf-8")
        (draft / f"{stem.name}.html").write_text(page, encoding="utf-8", errors="replace")


def about(faces: Faces, pipeline: Pipeline) -> dict[str, Any]:
    return {
        "facebench": 1,
        "data": faces.name,
        "credit": faces.credit,
        "representation": pipeline.representation,
        "metric": pipeline.metric,
    }
