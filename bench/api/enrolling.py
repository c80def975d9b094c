"""Writing a gallery, and adding and removing its people."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from bench.api.advice_folders import check
from bench.api.inputs import EnrolInputs
from bench.api.searching import enrolled, load_pipeline, pipeline_file
from bench.api.twins import SILENT, Watcher, twin
from bench.arrays import Array
from bench.contract import Invariant, has
from bench.data.faces import Faces
from bench.data.formats import path_meant
from bench.data.labels import spelled_alike
from bench.data.undecoded import as_photos
from bench.data.vocabulary import IMAGE_SUFFIX
from bench.errors import Caution, DataCaution, InputError, nearest
from bench.messages import counted, listed, quoted, shell_word
from bench.pipeline import gallery_files, saving
from bench.pipeline.gallery import Gallery, packed
from bench.pipeline.intake import Intake
from bench.pipeline.pipeline import Pipeline
from bench.pipeline.threshold import Threshold
from bench.plugins import load_plugins
from bench.protocols.parts import labelled_rows
from bench.publishing import EARLIER, publishing
from bench.results.table import write_csv

_PEOPLE, _DOUBTS = "people.csv", "last_enrolment.csv"
_FILES = (gallery_files.ABOUT, saving.FILE_NAME, *gallery_files.ARRAYS, _PEOPLE, _DOUBTS)
# Whatever computed them, one photo's features differ by less than the first share of the spread
# between faces or, where there is hardly any, the second share of their length.
_OF_SPREAD, _OF_LENGTH = 1e-3, 1e-5

# Photos that were left out or are in doubt: each one's name, person, and why.
Doubts = list[tuple[str, str, str]]


@twin(EnrolInputs)
def enrol(inputs: EnrolInputs) -> Gallery:
    """Write a gallery to search, or add to and remove from the one in ``out``."""
    gallery, _, cautions = enrolment(inputs)
    Caution.issue(cautions)
    return gallery


def enrolment(
    inputs: EnrolInputs, watcher: Watcher = SILENT
) -> tuple[Gallery, list[str], list[Caution]]:
    """Also gives sentences on what changed."""
    folder = inputs.out
    check(folder, _FILES, inputs.paths())
    load_plugins(inputs.plugins)
    pipeline, saved = _applied(inputs, watcher)
    faces, said, doubts = pipeline.faces, [*pipeline.notes], Doubts()
    notes = [*faces.warnings] if faces else []
    new = None if faces is None else _usable(pipeline, faces, inputs.thumbnails, doubts)
    with publishing(folder, lambda: _FILES, overwrite=True) as draft:
        # A command that was killed may have left faces there that were to be removed.
        for name in (*gallery_files.ARRAYS, _PEOPLE, _DOUBTS):
            for file in folder.glob(f"{EARLIER}/*/{name}"):
                file.unlink()
        # It is read again under the lock, since another command may have changed it.
        if (gallery := _stored(inputs, saved, mapped=False)) and inputs.remove:
            gone = np.isin(gallery.labels, inputs.remove)
            said.append(f"Removed {gallery.only(gone)}.")
            gallery = gallery.only(~gone)
        if gallery and new:
            new = _as_spelled(gallery, new, bool(inputs.reading.get("match_case")), notes)
        if new:
            new = _without_repeats(gallery, new, doubts)
            said.append(f"Added {new}.")
            gallery = gallery.joined(new) if gallery else replace(new, saved=saved)
        assert gallery is not None
        if inputs.pipeline and pipeline.promise:
            gallery = replace(gallery, saved=saved)
        if pipeline.limit and {"pipeline", "threshold"} & inputs.given().keys():
            gallery = replace(gallery, pipeline=replace(gallery.pipeline, limit=pipeline.limit))
        gallery_files.write(gallery, draft)
        people, photos = np.unique(gallery.labels, return_counts=True)
        write_csv(pd.DataFrame({"person": people, "photos": photos}), draft / _PEOPLE)
        table = pd.DataFrame(doubts, columns=["photo", "person", "note"])
        write_csv(table, draft / _DOUBTS)
    gallery = gallery_files.read(folder, inputs.allow_pickle)
    for note, rows in table.groupby("note", sort=False):
        notes.append(f"{counted(len(rows), 'photo')} {note}: {listed(rows['photo'])}.")
    if lost := sorted({*table["person"]} - {*people, ""}):
        notes.append(f"Not enrolled, for want of a usable photo: {listed(lost, 20)}.")
    said += [f"The photos that were left out or are in doubt: {folder / _DOUBTS}"] * bool(doubts)
    return gallery, said, [*map(DataCaution, notes), *gallery.cautions()]


def _applied(inputs: EnrolInputs, watcher: Watcher) -> tuple[Pipeline, bytes]:
    """The pipeline with any new faces, and as a file."""
    given, saved = inputs.given(), b""
    if isinstance(inputs.pipeline, str | Path):
        own = load_pipeline(inputs.pipeline, allow_pickle=inputs.allow_pickle)
        inputs, saved = replace(inputs, pipeline=own), pipeline_file(inputs.pipeline).read_bytes()
    old = _stored(inputs, saved)  # to refuse before the long work
    if not (old or inputs.names_data or inputs.run):
        raise InputError(f"{inputs.out} is no gallery yet: name the faces to enrol.")
    if not given.keys() & {"pipeline", "rep", "metric", "run"}:
        if old:
            inputs, saved = replace(inputs, pipeline=old.pipeline), old.saved
        elif "embeddings" not in given:
            raise InputError(
                "Say how faces are compared: with --pipeline and the folder that `bench calibrate` "
                "wrote, with --run, or with --rep and --metric, as in --rep sface --metric cosine."
            )
    if inputs.names_data or inputs.run:
        pipeline = enrolled(_however_few(inputs), watcher)
    elif (pipeline := inputs.pipeline) is None:
        raise InputError(f"{inputs.out} has its pipeline: leave out --rep and --metric.")
    else:
        inputs.refuse([*inputs.reading, "thumbnails"], "No faces are given")
        limit = pipeline.limit if inputs.threshold is None else Threshold(inputs.threshold)
        pipeline = replace(pipeline, limit=limit, faces=None)
    if has(pipeline.stages.distance.component.factory, Invariant):
        raise InputError(f"{pipeline.metric} needs the images themselves: use `search --data`.")
    if not saved:
        stored = saving.contents(pipeline if pipeline.promise else replace(pipeline, limit=None))
        if "pickle" in stored and not inputs.allow_pickle:
            raise InputError(
                f"Only a pickle can hold {pipeline.representation} × {pipeline.metric}. Choose "
                "another pipeline, or pass --allow-pickle here and to each search."
            )
        saved = saving.archive(stored)
    if old and not pipeline.promise:  # the gallery keeps its calibration
        pipeline = replace(pipeline, cutoff=old.pipeline.cutoff)
    return pipeline, saved


def _however_few(inputs: EnrolInputs) -> EnrolInputs:
    """So that the data may be of one person, or one photo."""
    person, data = str(inputs.reading.get("person", "")).strip(), inputs.data
    path = path_meant(data) if isinstance(data, str | Path) else None
    if path and IMAGE_SUFFIX.search(path.name) and path.is_file():
        if not person:
            raise InputError(f"Say who is in {path.name}, with --person NAME.")
        photo = replace(as_photos([path]), labels=np.array([person]), name=path.name)
        photo = replace(photo, aligned=bool(inputs.reading.get("aligned")))
        inputs.refuse([*{*inputs.reading} - {"person", "aligned"}], "This is one photo")
        return replace(inputs, data=photo, reading={})
    if isinstance(data, Faces):
        return inputs
    if person and path and path.suffix == ".npy":
        vectors = Intake((1,), "").read(path)
        data = (vectors[None], [person]) if vectors.ndim == 1 else data
    return replace(inputs, data=data, reading=inputs.reading | {"person": person})


def _stored(inputs: EnrolInputs, saved: bytes, mapped: bool = True) -> Gallery | None:
    """The gallery that is there, if it has those to remove, and any ``saved`` pipeline."""
    folder, old = inputs.out, None
    if (folder / gallery_files.ABOUT).exists():
        old = gallery_files.read(folder, inputs.allow_pickle, mapped)
        if saved and gallery_files.identity(old.saved) != gallery_files.identity(saved):
            raise InputError(
                f"{folder} was enrolled with {old.pipeline.representation} × "
                f"{old.pipeline.metric}, and this is another pipeline, fit or model file. To add "
                "faces, leave out --pipeline, --run, --rep and --metric. To change the pipeline, "
                "enrol everyone into a new --out."
            )
    people = {*old.labels.tolist()} if old and inputs.remove else set()
    for name in sorted({*inputs.remove} - people):
        hint = f" {nearest(name, people)}" * bool(people)
        raise InputError(f"{quoted(name)} is not enrolled in {folder}, so nothing changed.{hint}")
    return old


def _usable(pipeline: Pipeline, faces: Faces, thumbnails: bool, doubts: Doubts) -> Gallery:
    doubts += [(one.name, one.person, f"left out ({one.reason})") for one in faces.failures]
    new = Gallery.of(pipeline)
    # A distractor's label is only a number, which must never be given as someone's name.
    has_name = np.isin(np.arange(len(faces)), labelled_rows(faces))
    doubts += [(name, "", "left out (a distractor)") for name in new.names[~has_name].tolist()]
    poor = np.zeros(len(faces), bool)
    if pipeline.cutoff:
        poor |= pipeline.cutoff.too_poor(pipeline.measures(faces))
    if poor[has_name].all():
        raise InputError(f"All of {faces.name} is too poor to judge, with {pipeline.cutoff}.")
    doubts += _noted(new, poor & has_name, f"left out (too poor to judge: {pipeline.cutoff})")
    if faces.view is not None:
        several = (faces.view.facts["faces_found"] > 1) & has_name & ~poor
        doubts += _noted(new, several, "with several faces, of which one is enrolled")
    if thumbnails:
        new = replace(new, pictures=np.array(packed(faces, np.arange(len(faces))), bytes))
    return new.only(has_name & ~poor)


def _noted(gallery: Gallery, chosen: Array, note: str) -> Doubts:
    photos = zip(gallery.names[chosen].tolist(), gallery.labels[chosen].tolist(), strict=True)
    return [(name, person, note) for name, person in photos]


def _as_spelled(old: Gallery, new: Gallery, match_case: bool, notes: list[str]) -> Gallery:
    """Whoever is enrolled already keeps their name, in whatever case it comes again."""
    known = dict.fromkeys(old.labels.tolist())
    others = [name for name in dict.fromkeys(new.labels.tolist()) if name not in known]
    names, merged = spelled_alike([*known, *others], match_case)
    spelling = dict(zip(others, names[len(known) :], strict=True))
    notes += merged * (names[len(known) :] != others)
    return replace(new, labels=np.array([spelling.get(n, n) for n in new.labels.tolist()]))


def _without_repeats(old: Gallery | None, new: Gallery, doubts: Doubts) -> Gallery:
    """The new faces that their person does not have yet, going by their features."""
    from scipy.spatial import KDTree

    every, count = old.joined(new) if old else new, len(new.labels)
    values, rows = every.features.values, np.arange(len(every.labels))[-count:]
    # A few random directions tell copies from other photos, at any length of the features.
    seen = values @ np.random.default_rng(0).standard_normal((values.shape[1], 8), np.float32)
    spread, length = np.median(np.linalg.norm([seen - seen.mean(axis=0), seen], axis=2), axis=1)
    reach = max(_OF_SPREAD * spread, _OF_LENGTH * length, 1e-30)
    near = KDTree(seen).query(seen[rows], 8, distance_upper_bound=reach)[1]
    is_earlier = near < rows[:, None]
    is_own = np.append(every.labels, "")[near] == new.labels[:, None]
    repeated = (is_earlier & is_own).any(axis=1)
    doubts += _noted(new, repeated, "left out (enrolled already)")
    shared = (is_earlier & ~is_own).any(axis=1) & ~repeated
    doubts += _noted(new, shared, "also enrolled under another name, so either may be given")
    faces = new.pipeline.faces
    if old and faces is not None and faces.names is not None and not faces.has_images:
        known = {*zip(old.names.tolist(), old.labels.tolist(), strict=True)}
        for name, person, _ in (one for one in _noted(new, ~repeated, "") if one[:2] in known):
            raise InputError(
                f"{quoted(name)} is enrolled with another embedding, so the model may have "
                "changed. Two models cannot be mixed: enrol everyone into a new --out. If it is "
                f"another photo, rename it, or replace theirs with --remove {shell_word(person)}."
            )
    return new.only(~repeated)
