"""Inputs to one dataset and one pipeline, for the commands that use a pipeline and compare none."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bench.api.datasets import load_datasets, models_of
from bench.api.inputs import Inputs
from bench.api.planning import with_one_list
from bench.api.twins import Watcher
from bench.api.winners import Winner, winners_models
from bench.arrays import Array
from bench.data.faces import Faces
from bench.data.undecoded import decoded
from bench.errors import InputError
from bench.messages import listed
from bench.metrics.features import Features
from bench.metrics.stages import Stages
from bench.pipeline.looking import Looker
from bench.pipeline.pipeline import Pipeline
from bench.pipeline.recipes import check_names, settled
from bench.pipeline.views import with_views
from bench.plugins import load_plugins
from bench.protocols.parts import labelled_rows, place_within_person
from bench.registry import Kind, lookup
from bench.representations.chain import is_pretrained
from bench.representations.face_crop import may_find_faces
from bench.representations.selection import heads_of
from bench.running.deploying import Specs, check_deployable, fit_pipeline, validated
from bench.running.execution import Resources
from bench.running.plan import each_named, named
from bench.running.python_objects import as_specs
from bench.spec import Spec, Step, learns

# Enough to tell two distances apart, in a small part of the time that ranking all faces takes.
_SAMPLE_FACES, _SAMPLE_PHOTOS = 3000, 4


@dataclass(frozen=True, eq=False)
class Choice:
    """The best of so many ``rivals``, with the ``faces`` as it takes them.

    ``shown`` are the same faces with their photos, if embeddings are compared in their place.
    """

    inputs: Inputs
    faces: Faces
    shown: Faces
    specs: Specs
    models: list[str]
    rivals: int = 1
    notes: tuple[str, ...] = ()

    @property
    def resources(self) -> Resources:
        return _resources(self.inputs)

    def fit(self, train: Array, rows: Array) -> tuple[Pipeline, Features]:
        seed = self.inputs.seed
        pipeline, features = fit_pipeline(self.faces, self.specs, train, rows, seed, self.resources)
        return replace(pipeline, models=tuple(self.models), notes=self.notes), features


def recalled(inputs: Any) -> tuple[Any, Winner | None]:
    """The first step of every command: with plug-ins loaded, and what ``run`` hands on."""
    load_plugins(inputs.plugins)
    winner = None if inputs.run is None else Winner.of(inputs.run)
    return with_one_list(winner.with_data(inputs) if winner else inputs), winner


def one_dataset(inputs: Inputs, watcher: Watcher, photos: bool = False) -> Faces:
    faces, *more = load_datasets(inputs, getattr(inputs, "pairs", None), photos)
    if more:
        raise InputError("This takes one dataset. `bench run` compares several.")
    watcher.read(faces)
    return faces


def faces_for(pipeline: Pipeline, inputs: Inputs, watcher: Watcher, every: bool = False) -> Faces:
    """The dataset as a pipeline that is already fitted takes it."""
    faces = one_dataset(inputs, watcher, photos=pipeline.finder is not None)
    if pipeline.finder and faces.has_images:
        inputs.refuse(["embeddings"], "This pipeline works on the photos")
        with _looking(_resources(inputs), watcher, "Finding faces") as looker:
            found = pipeline.find(faces, every, looker)
        watcher.note(found.guesses[len(faces.guesses) :])
        return found
    models = [*faces.embeddings]
    if len(models) > 1:
        if not pipeline.models or not {*pipeline.models} <= {*models}:
            wanted = " and ".join(pipeline.models) or "one model"
            raise InputError(f"This pipeline takes the --embeddings of {wanted}.")
        models = [*pipeline.models]
    return _side_by_side(faces, models)


def _resources(inputs: Inputs) -> Resources:
    return Resources(inputs.jobs, cache=inputs.cache)


@contextmanager
def _looking(resources: Resources, watcher: Watcher, doing: str) -> Iterator[Looker]:
    with watcher.working(doing) as progress, resources.looker(progress) as looker:
        yield looker


def ready(
    faces: Faces,
    specs: list[Spec],
    resources: Resources,
    watcher: Watcher,
    tested: Collection[str] | None,
    every: bool = False,
) -> tuple[Faces, list[Spec]]:
    """The specs with each ``onnx`` step's recipe settled, and the faces as they take them.

    Recipes are tried on others than the ``tested`` people, if there are any. With None they stand.
    With ``every``, a pipeline that finds faces takes all of each photo's, and not only one.
    """
    has_onnx = any(step.component.name == "onnx" for spec in specs for step in spec.walk())
    if has_onnx and faces.has_images and tested is not None:
        rows = np.flatnonzero(np.isin(faces.labels, [*tested]))
        with _looking(resources, watcher, "Trying recipes") as looker:
            specs, notes = settled(specs, faces, rows, looker)
        watcher.note(notes)
        faces = replace(faces, reading=(*faces.reading, *notes), guesses=(*faces.guesses, *notes))
    if not any(map(may_find_faces, specs)):
        return with_views(faces, specs, Looker()), specs
    with _looking(resources, watcher, "Finding faces") as looker:
        found = with_views(faces, specs, looker, every)
    watcher.note(found.guesses[len(faces.guesses) :])
    check_names(found)
    return found, specs


def choose(inputs: Inputs, winner: Winner | None, watcher: Watcher, pairwise: bool) -> Choice:
    """``inputs`` are recalled. ``pairwise``: a distance must not depend on who else is enrolled."""
    if winner:
        shown = one_dataset(inputs, watcher, may_find_faces(winner.specs(winner.cells[0])[0]))
        choice = _of_run(inputs, winner.on(shown), shown, pairwise)
    else:
        choice = _stated(inputs, watcher, pairwise)
    faces, (spec, metric) = choice.faces, choice.specs
    # Pairs are measured on everyone, and a gallery tests nobody.
    tested = None if winner else faces.people if pairwise else ()
    faces, [spec] = ready(faces, [spec], choice.resources, watcher, tested)
    shown = faces if faces.has_images else decoded(choice.shown)
    choice = replace(choice, faces=faces, shown=shown, specs=(spec, metric))
    is_open = not winner and "metric" not in inputs.given()
    embeds = is_pretrained(spec) or not faces.has_images
    return _with_distance(choice) if is_open and embeds else choice


def fitted_each(
    inputs: Inputs, metric: Spec, watcher: Watcher
) -> tuple[Faces, dict[str, tuple[Pipeline, Features]]]:
    """Every face of each photo; and by each model's name, its pipeline and its features of them."""
    models, objects = [*models_of(inputs)], dict[str, Spec]()
    texts = as_specs(inputs.rep, "representation", objects) or models
    each = [one for text in texts for one in each_named(text, "representation", objects, models)]
    shown = one_dataset(inputs, watcher, not texts or any(may_find_faces(s) for s, _ in each))
    each = each or [named("sface" if shown.has_images else "raw", "representation", {})]
    specs = {name or str(spec): spec for spec, name in each}
    if len(specs) < len(each):
        raise InputError("Two models have one name. Name each, as in --rep small=SPEC.")
    for spec in specs.values():
        _check((spec, metric), pairwise=True)
    resources, fitted = _resources(inputs), {}
    shown, whole = ready(shown, [*specs.values()], resources, watcher, tested=(), every=True)
    train, rows = np.flatnonzero(shown.labels != ""), np.arange(len(shown))
    for name, spec in zip(specs, whole, strict=True):
        if learns(spec, metric) and not len(train):
            remedy = "Fit it on labelled faces with `bench calibrate`, and give that as --pipeline."
            raise InputError(f"{spec} × {metric} learns from labels, and here are none. {remedy}")
        faces, taken = _as_taken(shown if spec.models else replace(shown, embeddings={}), spec)
        fitted[name] = fit_pipeline(faces, (taken, metric), train, rows, inputs.seed, resources)
    return shown, fitted


def _stated(inputs: Inputs, watcher: Watcher, pairwise: bool) -> Choice:
    models = list(models_of(inputs))
    representation = one_spec(inputs.rep, "representation", models, default="raw")
    specs = representation, one_spec(inputs.metric, "metric", models, default="l2")
    _check(specs, pairwise)
    faces = shown = one_dataset(inputs, watcher, photos=may_find_faces(representation))
    takes_images = any(step.component.images for step in representation.walk())
    if shown.has_images and (takes_images or may_find_faces(representation)):
        inputs.refuse(["embeddings"], f"{representation} works on the photos")
        faces = replace(shown, embeddings={})
    is_unsaid = shown.has_images and faces.embeddings and not representation.models
    notes = ["The embeddings are taken in place of the photos."] if is_unsaid else []
    faces, representation = _as_taken(faces, representation)
    taken, used = (representation, specs[1]), specs[0].models
    return Choice(inputs, faces, shown, taken, used, notes=tuple(notes))


def one_spec(thing: Any, kind: Kind, models: list[str], default: str = "") -> Spec:
    given: dict[str, Spec] = {}
    text, *more = as_specs(thing, kind, given) or [default]
    if more:
        raise InputError(f"This takes one {kind}. `bench run` compares several.")
    return named(text, kind, given, models)[0]


def _obstacle(specs: Specs, pairwise: bool) -> str:
    """What keeps a pipeline that can be scored from being used so, if anything does."""
    if pairwise and (reranks := Stages.of(specs[1]).reranks):
        return f"{reranks[0].component.name} makes a distance depend on who else is enrolled"
    if specs[0].models and not all(head.uses_embeddings for head in heads_of(specs[0])):
        return "it takes both photos and embeddings, and a query is one or the other"
    return ""


def _check(specs: Specs, pairwise: bool) -> None:
    check_deployable(specs)
    if obstacle := _obstacle(specs, pairwise):
        raise InputError(f"In {specs[0]} × {specs[1]}, {obstacle}. Give another --rep or --metric.")


def _as_taken(faces: Faces, spec: Spec) -> tuple[Faces, Spec]:
    """A pipeline takes one sample for each face: its image, or its models' vectors side by side."""
    used = spec.models
    if not used and len(faces.embeddings) > 1:
        names = listed(faces.embeddings, show=str)
        raise InputError(f"Say which of {names} to use: with --rep NAME, or with --run.")
    ends = np.cumsum([0, *(faces.embeddings[name].shape[1] for name in used)]).tolist()

    def sliced(part: Spec) -> Spec:
        first, *rest = part.steps
        if first.forks:
            return Spec((replace(first, parts=tuple(map(sliced, first.parts))), *rest))
        if len(used) == 1:
            return Spec(tuple(rest) or (Step(lookup("representation", "raw")),))
        at = used.index(first.component.name)
        limits = {"start": ends[at], "stop": ends[at + 1]}
        return Spec((Step(lookup("representation", "columns"), limits), *rest))

    return _side_by_side(faces, used or [*faces.embeddings]), sliced(spec) if used else spec


def _side_by_side(faces: Faces, models: list[str]) -> Faces:
    """The faces with these models' vectors as their samples, if there are any."""
    if not (vectors := [faces.embeddings[name] for name in models]):
        return faces
    samples = vectors[0] if len(vectors) == 1 else np.hstack(vectors)
    return replace(faces, samples=samples, embeddings={}, landmarks=None)


def _of_run(inputs: Inputs, winner: Winner, shown: Faces, pairwise: bool) -> Choice:
    """The first of the run's pipelines that can be used here."""
    first = winner.cells[0]
    cell = next((c for c in winner.cells if not _obstacle(winner.specs(c), pairwise)), first)
    representation, metric = winner.specs(cell)
    notes = [f"From {winner.folder}: {cell.pipeline}."]
    if pairwise and (reranks := Stages.of(metric).reranks):
        metric = Spec(tuple(step for step in metric.steps if step not in reranks))
        notes.append("Its re-ranking is left out, since that depends on who else is enrolled.")
    _check((representation, metric), pairwise)
    if cell is not first:
        notes.append(f"Not {first.pipeline}: {_obstacle(winner.specs(first), pairwise)}.")
    elif winner.pick is None and winner.rivals > 1 and not cell.selected:
        notes.append(f"The run has no single winner, and this leads under {cell.protocol}.")
    used, faces = representation.models, shown
    if not used and shown.has_images:
        faces = replace(shown, embeddings={})
    elif used:
        given = shown.embeddings or ({} if shown.has_images else {"": shown.samples})
        faces = replace(shown, embeddings=winners_models(representation, given))
        if used[0] not in given:
            notes.append(f"{shown.name} must hold the embeddings of {used[0]}.")
    faces, representation = _as_taken(faces, representation)
    return Choice(inputs, faces, shown, (representation, metric), used, winner.rivals, tuple(notes))


def _with_distance(choice: Choice) -> Choice:
    """Cosine or l2, by mAP on a sample of the labels. Embeddings are trained for the first."""
    faces, seed = choice.faces, choice.inputs.seed
    if getattr(choice.inputs, "threshold", None) is not None:
        raise InputError("--threshold is a distance: say which, with --metric cosine or l2.")
    rng, rows = np.random.default_rng(seed), labelled_rows(faces)
    person = faces.person[rows]
    photos = np.minimum(np.bincount(person), _SAMPLE_PHOTOS)
    people = rng.permutation(np.flatnonzero(photos > 1))
    people = people[np.cumsum(photos[people]) <= _SAMPLE_FACES]
    place = place_within_person(person, rng.permutation(len(rows)))
    rows = rows[np.isin(person, people) & (place < _SAMPLE_PHOTOS)]
    rivals = [(choice.specs[0], one_spec(name, "metric", [])) for name in ("cosine", "l2")]
    scores = [validated(faces, specs, rows, seed) for specs in rivals]
    best = int(scores[1] > scores[0] or (np.isnan(scores[0]) and not np.isnan(scores[1])))
    note = f"The distance is {rivals[best][1]}; --metric names another."
    if not np.isnan(scores).any():
        note += f" On the labels, cosine has mAP {scores[0]:.3f} and l2 {scores[1]:.3f}."
    return replace(choice, specs=rivals[best], rivals=2, notes=(*choice.notes, note))
