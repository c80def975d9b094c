"""Inputs to one dataset and one pipeline, for the commands that use a pipeline and compare none."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bench.api.datasets import load_datasets, models_of
from bench.api.inputs import Inputs
from bench.api.twins import Watcher
from bench.api.winners import Winner
from bench.arrays import Array
from bench.data.faces import Faces
from bench.data.messages import listed
from bench.errors import InputError
from bench.metrics.stages import Stages
from bench.plugins import load_plugins
from bench.protocols.parts import labelled_rows, place_within_person
from bench.registry import Kind, lookup
from bench.running.deploying import Specs, check_deployable, validated
from bench.running.execution import Resources
from bench.running.plan import named
from bench.running.python_objects import as_specs
from bench.spec import Spec, Step

# Enough to tell two distances apart, in a small part of the time that ranking all faces takes.
_SAMPLE_FACES, _SAMPLE_PHOTOS = 3000, 4


@dataclass(frozen=True, eq=False)
class Choice:
    """A pipeline's specs, with the faces as it takes them.

    Attributes:
        inputs: With the data of ``run``, where they named none.
        shown: The same faces with their photos, if embeddings are compared in their place.
        rivals: Among how many pipelines it was chosen, itself included.
        choosers: By name, the people whose scores chose it.
        notes: What was chosen for the user, and why.
    """

    inputs: Any
    faces: Faces
    shown: Faces
    specs: Specs
    rivals: int = 1
    choosers: Array = field(default_factory=lambda: np.array([], str))
    notes: tuple[str, ...] = ()

    @property
    def resources(self) -> Resources:
        return Resources(self.inputs.jobs, cache=self.inputs.cache)


def recalled(inputs: Any) -> tuple[Any, Winner | None]:
    """The first step of every command: with plug-ins loaded, and what ``run`` hands on."""
    load_plugins(inputs.plugins)
    winner = None if inputs.run is None else Winner.of(inputs.run)
    return winner.with_data(inputs) if winner else inputs, winner


def one_dataset(inputs: Inputs, watcher: Watcher, winner: Winner | None = None) -> Faces:
    pairs = getattr(inputs, "pairs", None)
    faces, *more = load_datasets(inputs, pairs)
    if more:
        raise InputError("This takes one dataset. `bench run` compares several.")
    watcher.read(faces)
    return faces


def choose(inputs: Inputs, winner: Winner | None, watcher: Watcher, pairwise: bool) -> Choice:
    """``inputs`` are recalled. ``pairwise``: a distance must not depend on who else is enrolled."""
    models = list(models_of(inputs))
    representation = _one("raw" if inputs.rep is None else inputs.rep, "representation", models)
    specs = representation, _one("l2" if inputs.metric is None else inputs.metric, "metric", models)
    _check(specs, pairwise)
    shown = one_dataset(inputs, watcher)
    if winner:
        return _of_run(inputs, winner, shown, pairwise)
    faces, representation = as_taken(shown, representation)
    choice = Choice(inputs, faces, shown, (representation, specs[1]))
    return choice if inputs.metric is not None or faces.has_images else _with_distance(choice)


def _one(thing: Any, kind: Kind, models: list[str]) -> Spec:
    given: dict[str, Spec] = {}
    text, *more = as_specs(thing, kind, given)
    if more:
        raise InputError(f"This takes one {kind}. `bench run` compares several.")
    return named(text, kind, given, models).spec


def _check(specs: Specs, pairwise: bool) -> None:
    check_deployable(specs)
    if pairwise and (reranks := Stages.of(specs[1]).reranks):
        raise InputError(
            f"In {specs[0]} × {specs[1]}, {reranks[0].component.name} makes a distance depend on "
            "who else is enrolled. Give --rep and --metric without that step."
        )


def as_taken(faces: Faces, spec: Spec) -> tuple[Faces, Spec]:
    """A pipeline takes one sample for each face: its image, or its models' vectors side by side."""
    used = [*dict.fromkeys(step.component.name for step in spec.walk() if step.component.stored)]
    if not faces.embeddings:
        return faces, spec
    if not used and len(faces.embeddings) > 1:
        names = listed(faces.embeddings, show=str)
        raise InputError(f"Say which of {names} to use: with --rep NAME, or with --run.")
    vectors = [faces.embeddings[name] for name in used or faces.embeddings]
    ends = np.cumsum([0, *(one.shape[1] for one in vectors)]).tolist()

    def sliced(part: Spec) -> Spec:
        first, *rest = part.steps
        if first.forks:
            first = replace(first, parts=tuple(map(sliced, first.parts)))
        elif not first.component.stored:
            raise InputError(
                f"{spec} takes both photos and embeddings, and a pipeline in use takes one or the "
                "other: name one with --rep."
            )
        elif len(used) == 1:
            return Spec(tuple(rest) or (Step(lookup("representation", "raw")),))
        else:
            at = used.index(first.component.name)
            limits = {"start": ends[at], "stop": ends[at + 1]}
            first = Step(lookup("representation", "columns"), limits)
        return Spec((first, *rest))

    samples = vectors[0] if len(vectors) == 1 else np.hstack(vectors)
    taken = replace(faces, samples=samples, embeddings={}, landmarks=None)
    return taken, sliced(spec) if used else spec


def _of_run(inputs: Inputs, winner: Winner, shown: Faces, pairwise: bool) -> Choice:
    """The first of the run's pipelines that can be used so; a note says why not the very first."""
    obstacles = []
    for number, cell in zip(winner.ranked, winner.cells, strict=True):
        try:
            faces, specs, notes = _applied(winner, number, shown, pairwise)
        except _Unusable as error:
            obstacles.append(str(error))
            continue
        passed = [f"{obstacles[0]} The next that can be used is taken."] if obstacles else []
        notes = [*passed, f"From {winner.folder}: {cell.pipeline}.", *notes]
        return Choice(
            inputs, faces, shown, specs, winner.rivals, winner.choosers(number), (*notes,)
        )
    raise InputError(obstacles[0])


class _Unusable(InputError):
    """No data would make this pipeline usable here."""


def specs_of(winner: Winner, cell: int) -> Specs:
    found, models = winner.run.manifest.cells[cell], winner.run.manifest.data.embeddings
    if found.representation_spec.startswith("<") or found.metric_spec.startswith("<"):
        raise InputError(
            f"The winner of {winner.folder}, {found.pipeline}, was a Python object: "
            "pass that as rep= or metric=."
        )
    if not winner.run.manifest.data.shape:
        raise InputError(f"{winner.folder} compared score files, so it has no pipeline to apply.")
    return _one(found.representation_spec, "representation", models), _one(
        found.metric_spec, "metric", models
    )


def _applied(
    winner: Winner, cell: int, shown: Faces, pairwise: bool
) -> tuple[Faces, Specs, list[str]]:
    representation, metric = specs_of(winner, cell)
    used = {step.component.name for step in representation.walk() if step.component.stored}
    faces, notes = shown if used else replace(shown, embeddings={}), []
    if not used and len(shown.embeddings) == 1 and not shown.has_images:
        faces = shown  # the run's data was vectors, and so are these
    elif len(used) == 1 and used.isdisjoint(shown.embeddings) and len(shown.embeddings) <= 1:
        [model], [vectors] = used, shown.embeddings.values() or [shown.samples]
        faces = replace(shown, embeddings={model: vectors} if vectors.ndim == 2 else {})
        notes = [f"{shown.name} must hold the embeddings of {model}."]
    if missing := used - faces.embeddings.keys():
        flags = " ".join(f"--embeddings {name}=FILE" for name in sorted(missing))
        raise InputError(f"The winner, {representation}, works on embeddings: give {flags}.")
    try:
        _check((representation, metric), pairwise)
        faces, representation = as_taken(faces, representation)
    except InputError as error:
        raise _Unusable(str(error).partition(". Give")[0].rstrip(".") + ".") from None
    return faces, (representation, metric), notes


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
    rivals = [(choice.specs[0], _one(name, "metric", [])) for name in ("cosine", "l2")]
    scores = [validated(faces, specs, rows, seed, choice.resources) for specs in rivals]
    best = int(scores[1] > scores[0] or (np.isnan(scores[0]) and not np.isnan(scores[1])))
    note = f"The distance is {rivals[best][1]}; --metric names another."
    if not np.isnan(scores).any():
        note += f" On the labels, cosine has mAP {scores[0]:.3f} and l2 {scores[1]:.3f}."
    return replace(
        choice, specs=rivals[best], rivals=2, choosers=faces.people[people], notes=(note,)
    )
