"""Settling what an ``onnx`` step leaves unsaid, and checking the recipes that are stated.

docs/guides/networks.md gives the method.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bench.arrays import Array
from bench.data.faces import Faces
from bench.detection.detectors.yunet import YUNET
from bench.detection.templates import TEMPLATES
from bench.errors import InputError
from bench.pipeline.looking import Looker
from bench.pipeline.recipe_trial import RecipeTrial, separations
from bench.protocols.parts import labelled_rows, place_within_person
from bench.representations.models import network_recipes as known
from bench.representations.models.network import Network
from bench.representations.models.network_names import NamedNetwork
from bench.representations.models.network_recipes import Recipe
from bench.representations.selection import with_earlier_steps
from bench.spec import Spec, Step, Tune, parse

_FEWEST_PEOPLE, _PEOPLE_TO_SPARE, _PHOTOS_EACH = 6, 20, 3
_FACES_TO_CHOOSE, _FACES_TO_CHECK = 120, 60
# A face network that is fed rightly separates people by more, and one on a wrong scale by less.
_WORKS = 2.0
_HOW = "Write its makers' recipe in onnx(...), or name it as arcface, adaface, facenet or sface."


def wants_people_aside(specs: Iterable[Spec], faces: Faces) -> bool:
    """Whether a recipe is yet to be chosen, and there are people to spare for that."""
    models = (model for spec in specs for model in _models(spec) if faces.has_images)
    is_open = any(len(_stated(model)) < len(known.SETTINGS) for model in models)
    return is_open and int(np.sum(np.bincount(faces.person) > 1)) >= _PEOPLE_TO_SPARE


def settled(
    specs: Sequence[Spec], faces: Faces, tested: Array, looker: Looker
) -> tuple[list[Spec], list[str]]:
    """The specs with their recipes written out, and notes. ``tested`` are rows of the faces."""
    models = {str(model): model for spec in specs for model in _models(spec)}
    files = [*{str(m.steps[-1]): _network(m).file for m in models.values()}.values()]
    steps, notes = {}, []
    for text, model in models.items():
        own, stated, is_clear = model.steps[-1], _stated(model), True
        if len(stated) < len(known.SETTINGS):
            stated, note, is_clear = _chosen(model, faces, tested, looker)
            notes.append(note)
        # One who runs a model under several recipes means to see the bad ones too.
        is_alone = files.count(_network(model).file) == 1 and not model.choices(Tune)
        if is_alone and _network(model).check and own.arguments.keys() & known.SETTINGS:
            _check(model, Recipe(**stated), faces, tested, looker)
        if not is_clear:  # only now, since a wrong setting that is stated may be why
            raise InputError(note)
        given = stated | {key: value for key, value in own.arguments.items() if value is not None}
        in_order = {key: given[key] for key in own.component.defaults if key in given}
        steps[text] = replace(own, arguments=in_order)

    def rewritten(spec: Spec, before: tuple[Step, ...] = ()) -> Spec:
        found = []
        for n, step in enumerate(spec.steps):
            start = before + spec.steps[:n]
            own = replace(step, parts=tuple(rewritten(part, start) for part in step.parts))
            found.append(steps.get(str(Spec((*start, step))), own))
        return Spec(tuple(found))

    return [*map(rewritten, specs)], notes


def check_names(faces: Faces) -> None:
    """Stop if a named network has failed on these faces because its file is of another kind."""
    if not faces.views or not len(rows := _sample(faces, np.arange(0), _FACES_TO_CHECK)):
        return
    some = faces.take(rows)
    for view in some.views.values():
        for text, vectors in view.features.items():
            step = parse(text, "representation").steps[0]
            named = step.component.factory
            is_named = isinstance(named, type) and issubclass(named, NamedNetwork)
            if not is_named or separations(vectors, some.person).mean() > _WORKS:
                continue
            arguments = named(**step.arguments).as_onnx() | {"align": "none"}
            model = Spec((replace(parse("onnx", "representation").steps[0], arguments=arguments),))
            crops = replace(some, samples=np.asarray(view.crops), views={}, landmarks=None)
            trial = RecipeTrial(model, crops, Looker(), known.options(["none"], of_faces=True))
            if rival := trial.clearly_better(ours := Recipe(**_stated(model))):
                raise InputError(
                    f"{step} does not suit its file. On the aligned faces of {len(some.people)} "
                    f"people:{_lines(trial, [ours, rival])}\nThe first is what that name means. "
                    "Use onnx(file=...), which finds the recipe, or takes any with check=False."
                )


def _models(spec: Spec) -> Iterator[Spec]:
    """Each ``onnx`` step, after the steps that lead to it."""
    for before, step in with_earlier_steps(spec):
        if step.component.factory is Network and step.component.is_available:
            yield Spec((*before, step))


def _network(model: Spec) -> Network:
    return Network(**model.variants(Tune)[0][0].steps[-1].arguments)


def _stated(model: Spec) -> dict[str, Any]:
    """What the spec says, and what follows from it or from the model's file."""
    network = _network(model)
    graph, implied = network.graph(), known.SFACE.arguments if network.is_sface else {}
    if any(step.component.name == "align" for step in model.walk()):
        implied["align"] = "none"
    if graph.channels == 1:
        implied["colour"] = "rgb"
    if graph.dtype == np.uint8:
        implied |= {"mean": 0.0, "scale": 1.0}
    given = {key: getattr(network, key) for key in known.SETTINGS}
    return implied | {key: value for key, value in given.items() if value is not None}


def _trial(model: Spec, faces: Faces, looker: Looker, aligning: bool) -> RecipeTrial:
    alignments = ["arcface", "facenet", "dlib"] * aligning + ["none"]
    return RecipeTrial(model, faces, looker, known.options(alignments, _is_of_faces(model)))


def _is_of_faces(model: Spec) -> bool:
    """Whether it takes images of a size that face networks have."""
    return max(_network(model).graph().size or [0]) in {one.size for one in TEMPLATES.values()}


def _chosen(
    model: Spec, faces: Faces, tested: Array, looker: Looker
) -> tuple[dict[str, Any], str, bool]:
    """The leading recipe, what the user is to be told, and whether it clearly wins."""
    stated, rows = _stated(model), _sample(faces, tested, _FACES_TO_CHOOSE)
    unsaid = [key for key in known.SETTINGS if key not in stated]
    lacks = f"{_network(model).graph().name} does not say which {', '.join(unsaid)} it wants"
    as_is = " align='none' takes the images as they are." * ("align" in unsaid)
    if not len(rows):
        raise InputError(
            f"{lacks}, and trying the known recipes takes {_FEWEST_PEOPLE} people with two photos "
            f"each. {_HOW}{as_is} The known ones:{known.LISTED}"
        )
    trial = _trial(model, faces.take(rows), looker, aligning=True)
    start = known.ARCFACE if _is_of_faces(model) else known.AS_IT_IS
    winner, person = trial.best(start, stated), trial.faces.person
    # Without its detector, a face network must not fall back on the images as they are.
    aligned = trial.errors.get(replace(winner, align="arcface"))
    if error := trial.errors.get(winner) or (not YUNET.is_at_hand() and aligned):
        raise InputError(f"{lacks}, and the known recipes cannot be tried. {error}{as_is}")
    is_clear = "scale" in stated or trial.separation(winner) > _WORKS
    people = f"{len(trial.faces.people)} people"
    if is_tested := np.isin(faces.person[rows], faces.person[tested]).any():
        # Each half chooses for the other, as the folds of a list of pairs do with a threshold.
        halves = (person % 2 == half for half in (0, 1))
        is_clear &= all(trial.best(start, stated, half) == winner for half in halves)
    if not is_clear:
        text = f"{lacks}, and no known recipe clearly wins on {people}. {_HOW} Those tried:"
        return winner.arguments, text + _lines(trial, trial.ranked()), False
    rivals = [one for one in trial.ranked() if one != winner]
    each_half = ", and each half of them chose the same, so nobody's own photos chose theirs"
    text = (
        f"{lacks}, so {len(rivals) + 1} known recipes were tried on {people}"
        f"{each_half if is_tested else ' who are not tested'}. Write the winner in onnx(...) to "
        "need no trial. The winner, the best other and the worst:"
    )
    shown = dict.fromkeys([winner, *rivals[:1], *rivals[-1:]])
    return winner.arguments, text + _lines(trial, shown), True


def _check(model: Spec, ours: Recipe, faces: Faces, tested: Array, looker: Looker) -> None:
    if not len(rows := _sample(faces, tested, _FACES_TO_CHECK)):
        return
    trial = _trial(model, faces.take(rows), looker, ours.align != "none" or YUNET.is_at_hand())
    # What keeps ours from running is for the run itself to report.
    if (rival := trial.clearly_better(ours)) and ours not in trial.errors:
        raise InputError(
            f"The recipe given for {_network(model).graph().name} is clearly worse than a known "
            f"one, on {len(trial.faces.people)} people:{_lines(trial, [ours, rival])}\n"
            "Write the second in onnx(...), or add check=False to keep yours."
        )


def _sample(faces: Faces, tested: Array, most: int) -> Array:
    """Rows of people with two photos or more, untested if there are enough; or else no rows."""
    rng, rows = np.random.default_rng(0), labelled_rows(faces)
    rows = rows[faces.labels[rows] != ""]
    person = faces.person[rows]
    people = np.flatnonzero(np.bincount(person) > 1)
    if len(people) < _FEWEST_PEOPLE:
        return rows[:0]
    spare = np.setdiff1d(people, faces.person[tested])
    people = spare if len(spare) >= _FEWEST_PEOPLE else people
    people = rng.permutation(people)[: most // _PHOTOS_EACH]
    is_early = place_within_person(person, rng.permutation(len(rows))) < most // len(people)
    return rows[np.isin(person, people) & is_early]


def _lines(trial: RecipeTrial, recipes: Iterable[Recipe]) -> str:
    return "".join(f"\n  {trial.described(recipe)}." for recipe in recipes)
