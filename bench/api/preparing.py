"""Finding, aligning and cropping the faces in ordinary photos."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import cpu_count

from bench.api.inputs import read_options
from bench.arrays import digest
from bench.data.faces import Draft
from bench.data.formats import path_meant
from bench.data.messages import listed, quoted
from bench.data.options import ReadOptions
from bench.data.sources import list_photos
from bench.detection import READING
from bench.detection.collection import (
    CONTACT_SHEET,
    MANIFEST,
    Progress,
    content_of,
    crop_all,
    crop_names,
    manifest_of,
)
from bench.detection.contact_sheet import contact_sheet
from bench.detection.cropping import Cropper
from bench.detection.detections import RULES
from bench.detection.output import output_in
from bench.errors import InputError, UndefinedError
from bench.plugins import load_plugins
from bench.results.table import csv_text
from bench.running.code_hashes import CodeHashes
from bench.running.python_objects import as_specs
from bench.spec import Spec, Sweep, Tune, parse

_SIZES = range(16, 1025)
_MOST_MARGIN = 2


@dataclass(frozen=True)
class Prepared:
    """``reused`` counts photos that an earlier run had done, and ``removed`` its needless crops."""

    manifest: pd.DataFrame
    photos: Draft
    reused: int
    removed: int


def prepare(
    photos: str | Path,
    out: str | Path,
    *,
    detector: str | Callable[..., Any] = "cascade",
    pick: str = "largest",
    size: int = 150,
    margin: float = 0.25,
    plugins: Sequence[str | Path] = (),
    jobs: int | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """Crop one face from each photo into ``out``, and return the manifest that is written there.

    Photos that an earlier call has done with the same settings are not done again.

    Args:
        photos: A folder or an archive of photos, or a table that lists them.
        out: The folder for the crops, ``manifest.csv`` and ``contact_sheet.png``.
        detector: A spec such as ``"dlib"``, or a function from an RGB array to a list of faces.
        pick: Which of several faces to keep: ``largest``, ``central`` or ``surest``.
        size: The side of each crop, in pixels.
        margin: What is kept on each side of the square from eyebrows to lip, as a share of it.
        plugins: Python files that register detectors.
        jobs: How many cores to use; by default, all.
        **reading: ``labels``, ``label_pattern`` and ``exclude``, as for :func:`load`; and for
            tables ``group``, ``ignore``, ``header`` and ``encoding``.
    """
    options = read_options(reading)
    for name in sorted(reading.keys() - set(READING)):
        raise InputError(f"prepare does not take '{name}'. Give it when the crops are read.")
    cropper = make_cropper(detector, pick, size, margin, plugins)
    return prepare_with(cropper, Path(photos), Path(out), options, jobs).manifest


def make_cropper(
    detector: Any, pick: str, size: int, margin: float, plugins: Sequence[str | Path]
) -> Cropper:
    rule = next((rule for rule in RULES if rule == str(pick).lower()), None)
    if rule is None:
        raise InputError(f"--pick takes one of {listed(RULES)}, not {quoted(pick)}.")
    if size not in _SIZES:
        raise InputError(f"--size takes a number of pixels from {_SIZES[0]} to {_SIZES[-1]}.")
    if not 0 <= margin <= _MOST_MARGIN:
        raise InputError(f"--margin takes a share of the face from 0 to {_MOST_MARGIN}.")
    load_plugins(plugins)
    spec = _one_detector(detector)
    try:
        detect = spec.steps[0].component.build(spec.steps[0].arguments, seed=0)
    except UndefinedError as error:
        raise InputError(f"The detector {error}. The default, cascade, needs none.") from None
    return Cropper(detect, digest(str(spec), CodeHashes().of(spec)), rule, int(size), float(margin))


def _one_detector(detector: Any) -> Spec:
    if not isinstance(detector, str) and not callable(detector):
        raise InputError(f"A detector is a spec or a function, not {detector!r}.")
    given: dict[str, Spec] = {}
    (text,) = as_specs(detector, "detector", given)
    spec = given.get(text) or parse(text, "detector")
    if len(spec.steps) > 1 or spec.choices(Sweep) or spec.choices(Tune):
        raise InputError("--detector takes one detector, with one value for each argument.")
    return spec


def prepare_with(
    cropper: Cropper,
    given: Path,
    out: Path,
    options: ReadOptions,
    jobs: int | None,
    progress: Progress = lambda *counts: None,
) -> Prepared:
    source, out = path_meant(given), out.expanduser()
    if jobs is not None and jobs < 1:
        raise InputError("--jobs must be at least 1.")
    if source is None:
        raise InputError(f"{quoted(given)} does not exist. Pass a folder or archive of photos.")
    if out.resolve().is_relative_to(source.resolve()):
        raise InputError(
            "--out lies among the photos, where its crops would be taken for more photos. "
            "Name a folder outside them."
        )
    with list_photos(source, options) as (photos, files), output_in(out) as output:
        names = crop_names(photos.paths)
        facts, reused = crop_all(files, names, cropper, output, jobs or cpu_count(), progress)
        manifest = manifest_of(photos, names, facts)

        def shown(row: dict[str, Any]) -> bytes:
            crop = row["path"]
            return (out / crop).read_bytes() if crop else content_of(row["source"], files)

        output.write(CONTACT_SHEET, contact_sheet(manifest, shown))
        output.write(MANIFEST, csv_text(manifest).encode())
        removed = output.keep_only({MANIFEST, CONTACT_SHEET, *names.values()})
    return Prepared(manifest, photos, reused, removed)
