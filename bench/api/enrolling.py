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
from bench.data.messages import counted, listed, quoted, shell_word
from bench.data.undecoded import as_photos
from bench.data.vocabulary import IMAGE_SUFFIX
from bench.errors import Caution, DataCaution, InputError, nearest
from bench.pipeline import gallery_files, saving
from bench.pipeline.gallery import Gallery, packed
from bench.pipeline.intake import Intake
from bench.pipeline.pipeline import Pipeline
from bench.pipeline.threshold import Threshold
from bench.plugins import load_plugins
from bench.publishing import EARLIER, publishing
from bench.results.table import write_csv

_PEOPLE, DOUBTS = "people.csv", "last_enrolment.csv"
_FILES = (gallery_files.ABOUT, saving.FILE_NAME, *gallery_files.ARRAYS, _PEOPLE, DOUBTS)
# One photo's features differ by less than this share of their length, whatever computed them.
_ROUNDING = 1e-3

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
    said, doubts = [*pipeline.notes], _failures(pipeline)
    notes = [*(pipeline.faces.warnings if pipeline.faces else ())]
    with publishing(folder, lambda: _FILES, overwrite=True) as draft:
        # A command that was killed may have left faces there that were to be removed.
        for name in (*gallery_files.ARRAYS, _PEOPLE, DOUBTS):
            for file in folder.glob(f"{EARLIER}/*/{name}"):
                file.unlink()
        new = None if pipeline.faces is None else _usable(pipeline, inputs.thumbnails, doubts)
        old = _earlier(inputs, saved)
        if old and inputs.remove:
            gone = np.isin(old.labels, inputs.remove)
            said.append(f"Removed {_some(old, gone)!r}.")
            old = _some(old, ~gone)
        if old and new:
            new = _as_spelled(old, new, bool(inputs.reading.get("match_case")), notes)
        if new:
            new = _without_repeats(old, new, doubts)
            said.append(f"Added {new!r}.")
        gallery = _joined(*filter(None, (old, new)))
        if old and not (inputs.pipeline and pipeline.promise):  # it keeps its calibration
            saved = (folder / saving.FILE_NAME).read_bytes()
        if pipeline.limit and {"pipeline", "threshold"} & inputs.given().keys():
            gallery = replace(gallery, pipeline=replace(gallery.pipeline, limit=pipeline.limit))
        gallery_files.write(gallery, saved, draft)
        people, photos = np.unique(gallery.labels, return_counts=True)
        write_csv(pd.DataFrame({"person": people, "photos": photos}), draft / _PEOPLE)
        table = pd.DataFrame(doubts, columns=["photo", "person", "note"])
        write_csv(table, draft / DOUBTS)
    gallery = gallery_files.read(folder, inputs.allow_pickle)
    for note, rows in table.groupby("note", sort=False):
        notes.append(f"{counted(len(rows), 'photo')} {note}: {listed(rows['photo'])}.")
    if lost := sorted({*table["person"]} - {*people, ""}):
        notes.append(f"Not enrolled, for want of a usable photo: {listed(lost, 20)}.")
    said += [f"The photos that were left out or are in doubt: {folder / DOUBTS}"] * bool(doubts)
    return gallery, said, [*map(DataCaution, notes), *gallery.cautions()]


def _applied(inputs: EnrolInputs, watcher: Watcher) -> tuple[Pipeline, bytes]:
    """The pipeline with any new faces, and as a file."""
    given, saved, is_old = inputs.given(), None, (inputs.out / gallery_files.ABOUT).exists()
    if not (is_old or inputs.names_data or inputs.run):
        raise InputError(f"{inputs.out} is no gallery yet: name the faces to enrol.")
    if not given.keys() & {"pipeline", "rep", "metric", "run"}:
        if is_old:
            own = gallery_files.read(inputs.out, inputs.allow_pickle).pipeline
            saved = (inputs.out / saving.FILE_NAME).read_bytes()
            inputs = replace(inputs, pipeline=own)
        elif "embeddings" not in given:
            raise InputError(
                "Say how faces are compared: with --pipeline and the folder that `bench calibrate` "
                "wrote, with --run, or with --rep and --metric, as in --rep sface --metric cosine."
            )
    elif isinstance(inputs.pipeline, str | Path):
        own = load_pipeline(inputs.pipeline, allow_pickle=inputs.allow_pickle)
        saved = pipeline_file(inputs.pipeline).read_bytes()
        _earlier(inputs, saved)  # to refuse before the long work
        inputs = replace(inputs, pipeline=own)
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
    if saved is None:
        stored = saving.contents(pipeline if pipeline.promise else replace(pipeline, limit=None))
        if "pickle" in stored and not inputs.allow_pickle:
            raise InputError(
                f"Only a pickle can hold {pipeline.representation} × {pipeline.metric}. Choose "
                "another pipeline, or pass --allow-pickle here and to each search."
            )
        saved = saving.archive(stored)
    return pipeline, saved


def _however_few(inputs: EnrolInputs) -> EnrolInputs:
    """So that the data may be of one person, or one photo."""
    person, data = inputs.reading.get("person", ""), inputs.data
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


def _earlier(inputs: EnrolInputs, saved: bytes) -> Gallery | None:
    """The gallery that is there, if it can take what is asked."""
    folder, old = inputs.out, None
    if (folder / gallery_files.ABOUT).exists():
        old = gallery_files.read(folder, inputs.allow_pickle, mapped=False)
        own = (folder / saving.FILE_NAME).read_bytes()
        if gallery_files.identity(own) != gallery_files.identity(saved):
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


def _failures(pipeline: Pipeline) -> Doubts:
    failures = pipeline.faces.failures if pipeline.faces else ()
    return [(one.name, one.person, f"left out ({one.reason})") for one in failures]


def _usable(pipeline: Pipeline, thumbnails: bool, doubts: Doubts) -> Gallery:
    new, faces = Gallery.of(pipeline), pipeline.faces
    assert faces is not None
    poor = np.zeros(len(faces), bool)
    if pipeline.cutoff and len(faces):
        poor |= pipeline.cutoff.too_poor(pipeline.measures(faces))
    if poor.all():
        why = doubts[0][2] if doubts else "too poor to judge"
        raise InputError(f"No photo of {faces.name} can be enrolled: {why}.")
    doubts += _noted(new, poor, f"left out (too poor to judge: {pipeline.cutoff})")
    if faces.view is not None:
        several = (faces.view.facts["faces_found"] > 1) & ~poor
        doubts += _noted(new, several, "with several faces, of which the central one is enrolled")
    pictures = packed(faces if thumbnails else None, np.arange(len(faces)))
    return _some(replace(new, pictures=np.array(pictures, bytes)), ~poor)


def _noted(gallery: Gallery, chosen: Array, note: str) -> Doubts:
    photos = zip(gallery.names[chosen].tolist(), gallery.labels[chosen].tolist(), strict=True)
    return [(name, person, note) for name, person in photos]


def _some(gallery: Gallery, chosen: Array) -> Gallery:
    assert gallery.pictures is not None
    labels, features = gallery.labels[chosen], gallery.features.take(np.flatnonzero(chosen))
    parts = gallery.names[chosen], len({*labels.tolist()}), gallery.pictures[chosen]
    return Gallery(gallery.pipeline, features, labels, *parts)


def _joined(first: Gallery, second: Gallery | None = None) -> Gallery:
    """A gallery that has no pictures gains none."""
    if second is None:
        return first
    assert first.pictures is not None
    labels, names = np.append(first.labels, second.labels), np.append(first.names, second.names)
    values = np.concatenate([first.features.values, second.features.values])
    more = second.pictures if first.pictures.itemsize > 1 else np.zeros(len(second.labels), "S1")
    parts = len({*labels.tolist()}), np.append(first.pictures, np.asarray(more))
    return Gallery(first.pipeline, replace(first.features, values=values), labels, names, *parts)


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

    every, count = _joined(*filter(None, (old, new))), len(new.labels)
    values, rows = every.features.values, np.arange(len(every.labels))[-count:]
    # A few random directions tell copies from other photos, at any length of the features.
    seen = values @ np.random.default_rng(0).standard_normal((values.shape[1], 8), np.float32)
    reach = _ROUNDING * float(np.median(np.linalg.norm(seen, axis=1))) or 1e-30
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
    return _some(new, ~repeated)
