"""Calibrating a threshold, and the folder that holds it."""

import math
from dataclasses import asdict
from pathlib import Path

import numpy as np

from bench.advice.calibration import DEFAULT_FMR, Calibration, Target
from bench.advice.choosing_people import divide
from bench.advice.distances import Crowd
from bench.api.advice_folders import about, check, with_page
from bench.api.choosing import choose, recalled
from bench.api.inputs import CalibrateInputs
from bench.api.twins import SILENT, Watcher, twin
from bench.data.faces import Faces
from bench.pipeline import saving
from bench.pipeline.pipeline import learns
from bench.results.table import write_csv
from bench.running.deploying import fit_pipeline

_FILES = (
    *("calibration.json", "calibration.html", "thresholds.csv", "gallery_sizes.csv"),
    saving.FILE_NAME,
)


@twin(CalibrateInputs)
def calibrate(inputs: CalibrateInputs) -> Calibration:
    """The largest threshold that keeps false matches under a target for new people.

    The data should be of people like those who will be met.
    """
    return calibration_of(inputs)


def calibration_of(inputs: CalibrateInputs, watcher: Watcher = SILENT) -> Calibration:
    fmr = DEFAULT_FMR if inputs.fmr is None and inputs.fpir is None else inputs.fmr
    target = Target(fmr, inputs.confidence, inputs.gallery_size, inputs.fpir)
    inputs, winner = recalled(inputs)
    if inputs.out is not None:
        check(Path(inputs.out), _FILES, inputs.paths())
    choice = choose(inputs, winner, watcher, pairwise=True)
    faces, choosers = choice.faces, choice.choosers if winner else choice.choosers[:0]
    division = divide(faces, learns(*choice.specs), choosers, target, inputs.seed)
    rows = division.measured
    pipeline, features = fit_pipeline(
        faces, choice.specs, division.fit, rows, inputs.seed, choice.resources
    )
    space, order = pipeline.space(features, features), np.argsort(faces.person[rows], kind="stable")
    crowd = Crowd.of(space.distance, space.gallery[order], faces.person[rows[order]])
    notes = [*division.notes, *choice.notes, *faces.warnings, *pipeline.chain.notes_]
    found = Calibration(pipeline, crowd, target, inputs.seed, [*notes, *pipeline.learned.notes])
    if inputs.out is not None:
        _write(found, faces, Path(inputs.out))
    return found


def _write(found: Calibration, faces: Faces, folder: Path) -> None:
    from bench.report.calibration_page import calibration_page

    stored = saving.contents(found.pipeline)
    if "pickle" in stored:
        found.notes.append(
            f"{saving.FILE_NAME} holds a pickle, because plain arrays cannot express this "
            "pipeline. It loads only with --allow-pickle, and with the same library versions."
        )
    measures = ("threshold", "fmr", "fmr_high", "fnmr", "fnmr_low", "fnmr_high", "people", "faces")
    summary = {
        **about(faces, found.pipeline),
        "direction": stored["direction"],
        "target": asdict(found.target),
        **{name: None if math.isnan(v := getattr(found, name)) else v for name in measures},
        "checks": {name: asdict(check) for name, check in found.checks.items()},
        "pickle": "pickle" in stored,
        "notes": found.notes,
    }
    thresholds, sizes = found.by_threshold(), found.by_gallery_size()
    page = calibration_page(found, thresholds, sizes, summary)
    with with_page(folder / "calibration", summary, page) as draft:
        np.savez(draft / saving.FILE_NAME, **stored)
        write_csv(thresholds, draft / "thresholds.csv")
        write_csv(sizes, draft / "gallery_sizes.csv")
