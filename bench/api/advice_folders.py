"""The folders that a calibration and an audit write: whole or not at all, and losing nothing."""

import json
import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.advice.audit import Audit
from bench.advice.calibration import Calibration
from bench.arrays import Array
from bench.data.faces import Faces
from bench.data.images.photos import thumbnails
from bench.errors import InputError
from bench.results.folder import EARLIER, move_all, unused, writing
from bench.results.table import write_csv
from bench.running import saving
from bench.running.matcher import Matcher
from bench.signals import unwinding_on_signals

# The first file marks the others as facebench's own.
CALIBRATION = (
    *("calibration.json", "calibration.html", "thresholds.csv", "gallery_sizes.csv"),
    saving.FILE_NAME,
)
AUDIT = ("audit.json", "audit.html", "suspects.csv", "aliases.csv", "duplicates.csv")
_THUMBNAIL_SIDE = 96


def check(folder: Path, names: tuple[str, ...]) -> None:
    """Refuse, before the long work, a folder that cannot be written or holds files in the way."""
    try:
        is_ours = "facebench" in json.loads((folder / names[0]).read_bytes())
    except (OSError, ValueError, TypeError):
        is_ours = False
    in_the_way = [name for name in names if (folder / name).exists()]
    if in_the_way and not is_ours:
        raise InputError(f"{folder / in_the_way[0]} would be replaced: choose another --out.")
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


@contextmanager
def _publishing(folder: Path, names: tuple[str, ...]) -> Iterator[Path]:
    """A place to write the files. Earlier ones, perhaps edited, move to ``earlier/<time>``."""
    check(folder, names)
    with (
        unwinding_on_signals(),
        writing(folder),
        tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as draft,
    ):
        yield Path(draft)
        old = [folder / name for name in names if (folder / name).exists()]
        shelf = unused(folder / EARLIER, old[0] if old else folder)
        new = [(Path(draft, name), folder / name) for name in names]
        move_all([(file, shelf / file.name) for file in old] + new)


def write_calibration(found: Calibration, faces: Faces, folder: Path) -> None:
    from bench.report.calibration_page import calibration_page

    stored = saving.contents(found.pipeline)
    if "pickle" in stored:
        found.notes.append(
            f"{saving.FILE_NAME} holds a pickle, because plain arrays cannot express this "
            "pipeline. It loads only with --allow-pickle, and with the same library versions."
        )
    measures = ("threshold", "fmr", "fmr_high", "fnmr", "fnmr_low", "fnmr_high", "people", "faces")
    summary = {
        **_about(faces, found.pipeline),
        "direction": stored["direction"],
        "target": asdict(found.target),
        **{name: None if math.isnan(v := getattr(found, name)) else v for name in measures},
        "checks": {name: asdict(check) for name, check in found.checks.items()},
        "pickle": "pickle" in stored,
        "notes": found.notes,
    }
    thresholds, sizes = found.by_threshold(), found.by_gallery_size()
    page = calibration_page(found, thresholds, sizes, summary)
    with _publishing(folder, CALIBRATION) as draft:
        np.savez(draft / saving.FILE_NAME, **stored)
        write_csv(thresholds, draft / "thresholds.csv")
        write_csv(sizes, draft / "gallery_sizes.csv")
        _write(draft / "calibration", summary, page)


def write_audit(found: Audit, faces: Faces, matcher: Matcher, folder: Path, pictures: bool) -> None:
    from bench.report.audit_page import audit_page

    lists = {name: getattr(found, name) for name in ("suspects", "aliases", "duplicates")}
    counts = {name: len(table) for name, table in lists.items()}
    summary = {**_about(faces, matcher), "faces": len(faces), **counts, "notes": found.notes}

    # The lists count rows as the data's file does, with any that were left out.
    person = pd.Series(faces.person, index=faces.source_rows)

    def face(row: int) -> tuple[str, Array | None]:
        at = np.searchsorted(person.index, [row])
        shown = pictures and faces.has_images
        return faces.name_of(at[0]), thumbnails(faces, at, _THUMBNAIL_SIDE)[0] if shown else None

    page = audit_page(found, person, face, summary)
    with _publishing(folder, AUDIT) as draft:
        for name, table in lists.items():
            write_csv(table, draft / f"{name}.csv")
        _write(draft / "audit", summary, page)


def _about(faces: Faces, matcher: Matcher) -> dict[str, Any]:
    return {
        "facebench": 1,
        "data": faces.name,
        "credit": faces.credit,
        "representation": matcher.representation,
        "metric": matcher.metric,
    }


def _write(stem: Path, summary: dict[str, Any], page: str) -> None:
    text = json.dumps(summary, indent=1, default=np.generic.item)
    stem.with_suffix(".json").write_text(text, encoding="utf-8")
    stem.with_suffix(".html").write_text(page, encoding="utf-8", errors="replace")
