"""Grouping a library of faces, and the folder that holds its groups and questions."""

import json
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any

from bench.api import advice_folders
from bench.api.choosing import faces_for, fitted_each, one_spec, recalled
from bench.api.datasets import models_of
from bench.api.inputs import ClusterInputs
from bench.api.searching import load_pipeline
from bench.api.twins import SILENT, Watcher, twin
from bench.arrays import digest
from bench.data.faces import Faces
from bench.data.formats import path_meant
from bench.errors import Caution, DataCaution, InputError
from bench.library.answers import answers_table, questions_table, read_answers
from bench.library.faces import clusters_table, faces_table, too_poor
from bench.library.grouping import grouped
from bench.library.known import Known
from bench.library.library import Library, headline, on_models, on_threshold
from bench.library.model import Model
from bench.messages import counted
from bench.metrics.features import Features
from bench.metrics.stages import Stages
from bench.pipeline.pipeline import Pipeline
from bench.running.execution import Resources
from bench.spec import Spec

_SUMMARY, _PAGE, _ANSWERS = "cluster.json", "clusters.html", "answers.csv"
_FILES = (_SUMMARY, _PAGE, "clusters.csv", "questions.csv", _ANSWERS)


@twin(ClusterInputs)
def cluster(inputs: ClusterInputs) -> Library:
    """Group faces by person, with no labels or a few, and propose the questions that help most.

    Labels and answers are never contradicted. Nothing is written without ``out``.
    """
    found = library_of(inputs)
    Caution.issue(found.cautions)
    return found


def library_of(inputs: ClusterInputs, watcher: Watcher = SILENT) -> Library:
    if inputs.out is not None:
        advice_folders.check(inputs.out, _FILES, inputs.paths())
    again = inputs.typed(inputs.given().keys() - {"answers"})
    inputs, metric, given, learned = _settled(inputs)
    faces, seen = _seen(inputs, metric, watcher)
    if given is not None and len(seen) > 1:
        raise InputError("A threshold is one model's distance: name one model, or leave it out.")
    first = next(iter(seen.values()))[0]
    table = faces_table(faces, not inputs.keep_poor and too_poor(first, faces))
    judged = table[table["note"] == ""].reset_index(names="place")
    if len(judged) < 2:
        remedy = " --keep-poor takes the others too." * (len(judged) < len(faces))
        raise InputError(f"Grouping takes two faces, and {len(judged)} can be judged.{remedy}")

    identity = _identity(inputs, faces)
    earlier = _earlier_answers(inputs.out, identity)
    answers, cautions = read_answers(earlier, judged, None, are_earlier=True)
    further, doubts = read_answers(inputs.answers, judged, inputs.reading.get("encoding"))
    people, photos, names = (judged[name].to_numpy(str) for name in ("person", "photo", "name"))
    known = Known(people, photos, {**answers, **further}, names.item)
    with watcher.working("Grouping") as progress:
        models: list[Model] = []
        threads = Resources(inputs.jobs).cores
        for name, (pipeline, features) in seen.items():
            progress(len(models), 0, len(seen))
            own = features.take(judged["place"].to_numpy())
            models.append(Model(name, pipeline.space(own, own, threads), learned))
        found = grouped(models, known, given)
        progress(len(seen), 0, len(seen))

    clusters, contest = clusters_table(table, faces, found), found.contest
    origin = "the one given" if given is not None else "the run's" * (learned is not None)
    findings = [on_models(contest)] if contest else []
    findings += on_threshold(found, origin)
    findings += [f"{len(answers):,} earlier answers are kept in {p}." for p in earlier if answers]
    if lent := {*clusters["person"]} - {*table["person"], *(f.person for f in faces.failures), ""}:
        findings.append(
            f"Folders lend their names to {counted(len(lent), 'group')}. To make the folders "
            'labels, which are never contradicted, give --label-pattern "^([^/]+)/".'
        )
    is_open = bool(contest and contest.is_worth_asking) or not found.is_settled
    library = Library(
        clusters=clusters,
        questions=questions_table(judged, found.questions),
        answers=answers_table(judged, known.answers),
        model=found.model.name,
        better=found.model.name if contest and contest.is_decided else None,
        threshold=found.threshold,
        interval=found.belief.interval if found.used else None,
        more_would_help=is_open and bool(found.questions),
        answer=headline(clusters),
        findings=findings,
        cautions=[*map(DataCaution, faces.warnings), *cautions, *doubts],
    )
    if inputs.out is not None:
        summary = advice_folders.about(faces, seen[library.model][0]) | {"faces": identity}
        look = advice_folders.face_by_row(faces, table["row"].to_numpy(), inputs.thumbnails)
        advice_folders.write(inputs.out, _FILES, _files(library, summary, look, again))
    return library


def _settled(inputs: ClusterInputs) -> tuple[ClusterInputs, Spec, float | None, float | None]:
    """With a run's winner filled in; its distance; and a threshold that is given, or a run's."""
    inputs, winner = recalled(inputs)
    tuned = []
    if winner:
        winner = winner.grouping()
        inputs = winner.with_pipeline(inputs)
        tuned = [trial.tuned.get("linkage.threshold") for trial in winner.cells[0].trials]
    metric = one_spec(inputs.metric, "metric", [], default="cosine")
    stated = None
    if step := Stages.of(metric).decision:
        if step.component.name != "linkage":
            raise InputError(
                f"This groups by linkage, the rule that can heed labels and answers, and not by "
                f"{step.component.name}. `bench run --suite library` compares the rules."
            )
        stated, metric = step.arguments.get("threshold"), Spec(metric.steps[:-1])
        metric = metric if metric.steps else one_spec("l2", "metric", [])
    if winner:
        found = [float(one) for one in (stated, *tuned) if isinstance(one, int | float)]
        return inputs, metric, inputs.threshold, fmean(found) if found else None
    if stated is not None:
        inputs.refuse(["threshold"], "--metric states the threshold")
        if not isinstance(stated, int | float):
            raise InputError("Give one threshold or none: answers, and not tune(...), settle it.")
    return inputs, metric, inputs.threshold if stated is None else stated, None


def _seen(
    inputs: ClusterInputs, metric: Spec, watcher: Watcher
) -> tuple[Faces, dict[str, tuple[Pipeline, Features]]]:
    """Every face, and by each model's name its pipeline and what that makes of them."""
    if (pipeline := inputs.pipeline) is None:
        return fitted_each(inputs, metric, watcher)
    if not isinstance(pipeline, Pipeline):
        pipeline = load_pipeline(pipeline, allow_pickle=inputs.allow_pickle)
    faces, features = pipeline.apply(faces_for(pipeline, inputs, watcher, every=True))
    return faces, {pipeline.representation: (pipeline, features)}


def _identity(inputs: ClusterInputs, faces: Faces) -> list[str]:
    """A library stays itself if its faces are the same, or if they have names and lie in the
    same place: photos get added to a folder."""
    names = [] if faces.names is None else [faces.names]
    source = inputs.data if inputs.data is not None else next(iter(models_of(inputs).values()))
    place = path_meant(source) if names and isinstance(source, str | Path) else None
    return [digest(faces.fingerprint, *names), *([digest(str(place.resolve()))] if place else [])]


def _earlier_answers(folder: Path | None, identity: list[str]) -> list[Path]:
    """Those that the folder holds, if it was written for the same library."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        if folder and {*json.loads((folder / _SUMMARY).read_bytes())["faces"]} & {*identity}:
            return [folder / _ANSWERS] * (folder / _ANSWERS).is_file()
    return []


def _files(library: Library, summary: dict[str, Any], look: Any, again: str) -> dict[str, Any]:
    from bench.report.library_page import library_page

    told = ("model", "better", "threshold", "interval", "more_would_help", "answer", "findings")
    summary |= {name: getattr(library, name) for name in told}
    summary["notes"] = [*map(str, library.cautions)]
    command = f"python -m bench cluster {again} --answers questions.csv"
    tables = {"clusters.csv": library.clusters, "questions.csv": library.questions}
    tables |= {_ANSWERS: library.answers} if len(library.answers) else {}
    return {_SUMMARY: summary, _PAGE: library_page(library, look, summary, command), **tables}
