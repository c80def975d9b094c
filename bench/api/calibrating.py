"""Calibrating a threshold, the folder that holds it, and checking it on new data."""

import json
import math
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from bench.advice.calibration import Calibration
from bench.advice.checking import Checked, checked
from bench.advice.choosing_people import affordable, divide
from bench.advice.sample import Sample
from bench.advice.target import DEFAULT_FMR, Target
from bench.api import advice_folders
from bench.api.choosing import choose, faces_for, recalled
from bench.api.datasets import by_name, listing, load_datasets, systems_of
from bench.api.inputs import CalibrateInputs, CheckInputs, ScoredInputs
from bench.api.searching import load_pipeline
from bench.api.twins import SILENT, Watcher, twin
from bench.api.winners import Winner
from bench.comparisons.from_faces import Crowd
from bench.comparisons.from_scores import from_scores
from bench.comparisons.listed import Comparisons
from bench.data.faces import Faces
from bench.errors import Caution, DataCaution, InputError
from bench.messages import counted, shell_word
from bench.pipeline import saving
from bench.protocols import groups
from bench.protocols.pair_folds import PairSplit
from bench.protocols.pairs import pairs
from bench.protocols.parts import labelled_rows
from bench.representations.face_crop import may_find_faces
from bench.results.scores import banded
from bench.spec import learns
from bench.statistics.nearest import UNKNOWN, Band
from bench.threads import cpu_count

_FILES = (
    *("calibration.json", "calibration.html", "thresholds.csv", "gallery_sizes.csv"),
    *("group_rates.csv", saving.FILE_NAME),
)
_MEASURES = ("threshold", "set_by", "fmr", "fmr_high", "fnmr", "fnmr_low", "fnmr_high")


@twin(CalibrateInputs)
def calibrate(inputs: CalibrateInputs) -> Calibration:
    """The loosest threshold that keeps false matches under a target for new people.

    The data should be of people like those who will be met.
    """
    found = calibration_of(inputs)
    Caution.issue(found.cautions)
    return found


def calibration_of(typed: CalibrateInputs, watcher: Watcher = SILENT) -> Calibration:
    fmr = DEFAULT_FMR if typed.fmr is None and typed.fpir is None else typed.fmr
    target = Target(fmr, typed.confidence, typed.gallery_size, typed.fpir, typed.photos_enrolled)
    inputs, winner = recalled(typed)
    if inputs.out is not None:
        advice_folders.check(inputs.out, _FILES, inputs.paths())
    notes: list[str] = []
    if winner and inputs.pairs and not (typed.pairs or inputs.scores):
        photos = may_find_faces(winner.specs(winner.cells[0])[0])
        with suppress(InputError):  # only the list says who is who
            if "template" not in (faces := load_datasets(inputs, photos=photos)[0]).columns:
                inputs = replace(inputs, pairs=None, skip_missing=False)
                inputs = replace(inputs, data=faces, embeddings=None, reading={})
                notes.append("All pairs are used, not only the run's list; --pairs keeps to one.")
    if inputs.scores or inputs.pairs:
        reason = "Listed pairs hold no searches (an --fmr of R/N bounds false alarms among N by R)"
        inputs.refuse(["fpir", "gallery_size", "photos_enrolled"], reason)
    if inputs.scores:
        inputs.refuse(["discard"], "Scores have no photos to measure")
        found, summary = _of_scores(inputs, winner, target)
    else:
        found, summary = _of_faces(inputs, winner, target, watcher)
    if (rivals := found.target.rivals) > 1:
        notes += [f"It won on these people among {rivals} pipelines, which share the confidence."]
    found.notes += [*notes, *map(str, found.cautions)]
    if inputs.out is not None:
        advice_folders.write(inputs.out, _FILES, _files(found, summary))
    return found


@twin(CheckInputs)
def check(inputs: CheckInputs) -> Checked:
    """Whether the threshold of a calibration still holds on new faces, embeddings or scores."""
    found = check_of(inputs)
    Caution.issue(found.cautions)
    return found


def check_of(inputs: CheckInputs, watcher: Watcher = SILENT) -> Checked:
    path = Path(inputs.calibration).expanduser()
    folder = path.parent if path.is_file() else path
    try:
        saved = json.loads((folder / _FILES[0]).read_bytes())
        target, threshold = Target(**saved["target"] | {"rivals": 1}), float(saved["threshold"])
        missed = Band(*np.array([saved[name] for name in banded("fnmr")], float))
        before = {"fnmr": missed, "too_poor": Band(*saved.get("too_poor") or UNKNOWN)}
        of_scores, sign = saved["metric"] == "scores", -1 if "score" in saved["direction"] else 1
    except (OSError, ValueError, LookupError, TypeError):
        raise InputError(f"{folder} has no {_FILES[0]} that `bench calibrate` wrote.") from None
    if of_scores != bool(inputs.scores):
        wanted = "another system's --scores" if of_scores else "--data or --embeddings"
        raise InputError(f"The threshold in {folder} is for {wanted}: give those.")
    source: Crowd | Comparisons
    too_poor = UNKNOWN
    if of_scores:
        inputs.refuse(["allow_pickle"], "No pipeline is loaded")
        name, source, notes, cautions = _read_system(inputs)
        if source.sign != sign:
            raise InputError(f"In {folder}, {saved['direction']}. But {name} runs the other way.")
    else:
        if target.fpir:
            inputs.refuse(["pairs"], "The threshold is for searches, which listed pairs lack")
        pipeline = load_pipeline(folder, allow_pickle=inputs.allow_pickle, plugins=inputs.plugins)
        faces, features = pipeline.apply(faces_for(pipeline, inputs, watcher))
        if len(np.unique(faces.person[rows := labelled_rows(faces)])) < 2:
            raise InputError("A false match takes faces of two people, and the data has fewer.")
        listed, notes = _listed(faces, inputs), []
        rows = listed.query if listed else affordable(faces, rows, target, inputs.seed, notes)
        threads = inputs.jobs or cpu_count()
        sample = Sample(pipeline, faces, rows, features.take(rows), listed, threads)
        source, too_poor = sample.compared(notes), sample.turned_away(target.confidence)
        cautions = _data_cautions(faces)
    found = checked(source, sign * threshold, target, before, too_poor, inputs.fnmr, inputs.seed)
    findings = [*notes, f"The threshold is {threshold}.", *found.findings]
    return replace(found, findings=findings, cautions=cautions + found.cautions)


def _read_system(
    inputs: ScoredInputs, wanted: str = ""
) -> tuple[str, Comparisons, list[str], list[Caution]]:
    """One system's name and scores, with notes on how they were read, and cautions."""
    systems = dict(systems_of(inputs, inputs.pairs))
    if len(systems) > 1 and wanted not in systems:
        column = shell_word(f"score={next(iter(systems)).removeprefix('column ')}")
        is_one_file = len(by_name("--scores", inputs.scores)) < 2
        pick = f" Pick one, as in --column {column}." * is_one_file
        raise InputError(f"This takes one system's scores. `bench run` compares several.{pick}")
    name = wanted if wanted in systems else next(iter(systems))
    scores = systems[name]
    compared, reading, doubts = from_scores(name, scores, inputs.jobs or cpu_count())
    if compared.groups is not None:
        compared = replace(compared, groups=groups.readable(compared.groups))
    if compared.independent and scores.people:
        raise InputError(f"{name} has {len(scores.people[0])} people: too few for a threshold.")
    return name, compared, [*scores.guesses, reading[-1]], [*map(DataCaution, doubts)]


def _of_scores(
    inputs: CalibrateInputs, winner: Winner | None, target: Target
) -> tuple[Calibration, dict[str, Any]]:
    wanted = winner.cells[0].representation if winner else ""
    name, compared, notes, cautions = _read_system(inputs, wanted)
    target = replace(target, rivals=winner.rivals if winner else 1)
    files = ", ".join(Path(file).name for file in by_name("--scores", inputs.scores).values())
    found = Calibration(compared, target, None, inputs.seed)
    found.notes += notes
    found.cautions += cautions
    return found, advice_folders.summary(files, "", name, "scores")


def _of_faces(
    inputs: CalibrateInputs, winner: Winner | None, target: Target, watcher: Watcher
) -> tuple[Calibration, dict[str, Any]]:
    choice = choose(inputs, winner, watcher, pairwise=True)
    faces, notes, seed = choice.faces, [*choice.notes], inputs.seed
    listed = _listed(faces, inputs)
    if listed and listed.templates:
        inputs.refuse(["discard"], "The list compares templates, and not single photos")
    if winner is None or winner.saw(faces.people):
        target = replace(target, rivals=choice.rivals)
    train, rows = divide(faces, labelled_rows(faces), learns(*choice.specs), target, seed, notes)
    if listed:
        rows = np.intersect1d(rows, listed.query)
    else:
        rows = affordable(faces, rows, target, seed, notes)
    pipeline, features = choice.fit(train, rows)
    sample = Sample(pipeline, faces, rows, features, listed, choice.resources.cores)
    if inputs.discard:
        sample = sample.with_cutoff(inputs.discard, target.pair_rate, seed, notes)
    found = Calibration(sample.compared(notes), target, sample.pipeline, seed)
    found.notes += [*notes, *pipeline.chain.notes_, *pipeline.learned.notes]
    if inputs.discard:
        found.too_poor = sample.turned_away(target.confidence)
        found.set_beside(replace(sample, pipeline=pipeline).compared([]))
    if listed and listed.templates:  # a search compares photos
        found.pipeline = replace(pipeline, limit=replace(found.limit, galleries=()))
    found.cautions += _data_cautions(faces)
    return found, advice_folders.about(faces, pipeline)


def _listed(faces: Faces, inputs: ScoredInputs) -> PairSplit | None:
    if not inputs.pairs:
        return None
    return cast(PairSplit, pairs(faces, **listing(inputs, inputs.pairs))[0])


def _data_cautions(faces: Faces) -> list[Caution]:
    texts = [*faces.warnings]
    if failed := len(faces.failures):
        text = f"No face was found in {counted(failed, 'photo')}, which the rates leave out."
        texts.append(f"{text} In use, such photos add to the misses.")
    return [*map(DataCaution, texts)]


def _files(found: Calibration, summary: dict[str, Any]) -> dict[str, Any]:
    from bench.report.calibration_page import calibration_page

    stored = saving.contents(found.pipeline) if found.pipeline else {}
    if "pickle" in stored:
        found.notes.append(
            f"{saving.FILE_NAME} holds a pickle, because plain arrays cannot express this "
            "pipeline. It loads only with --allow-pickle, and with the same library versions."
        )
    measures = {name: getattr(found, name) for name in (*_MEASURES, "people", "faces", "notes")}
    summary |= {
        "direction": found.direction,
        "target": asdict(found.target),
        **{k: None if isinstance(v, float) and math.isnan(v) else v for k, v in measures.items()},
        "checks": {name: asdict(check) for name, check in found.checks.items()},
        "cutoff": asdict(cutoff) if (cutoff := found.pipeline and found.pipeline.cutoff) else None,
        "too_poor": found.too_poor if cutoff else None,
        "pickle": "pickle" in stored,
    }
    tables = {"thresholds": found.by_threshold(), "group_rates": found.by_group()}
    if found.faces:
        tables["gallery_sizes"] = found.by_gallery_size()
    page = calibration_page(found, tables, summary)
    files: dict[str, Any] = {"calibration.json": summary, "calibration.html": page}
    files |= {f"{name}.csv": table for name, table in tables.items() if len(table)}
    return files | ({saving.FILE_NAME: saving.archive(stored)} if stored else {})
