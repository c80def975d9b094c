"""Settling what an ``onnx`` step leaves unsaid, and checking what it says.

docs/guides/networks.md gives the method.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bench.arrays import Array
from bench.data.faces import Faces
from bench.detection.detectors.yunet import YUNET
from bench.detection.templates import TEMPLATES
from bench.errors import InputError
from bench.pipeline.looking import Looker
from bench.protocols.parts import labelled_rows, place_within_person
from bench.representations.models import network_recipes as known
from bench.representations.models.network import Network
from bench.representations.models.network_recipes import Recipe
from bench.running.recipe_trial import RecipeTrial
from bench.spec import Spec, Step, Tune

_FEWEST_PEOPLE, _ENOUGH_PEOPLE = 6, 20
_MOST_FACES, _PHOTOS_EACH = 120, 3
# A stated recipe is clearly worse if another's separation is this much larger, and so many times.
_GAIN, _TIMES, _ALPHA = 0.6, 1.12, 0.05
_NAMES = "sface, arcface(file=...), adaface(file=...) and facenet(file=...)"


def settled(
    specs: Sequence[Spec], faces: Faces, tested: Array, looker: Looker
) -> tuple[list[Spec], list[str]]:
    """The specs with their recipes written out, and notes. ``tested`` are rows of the faces."""
    models = {str(model): model for spec in specs for model in _models(spec)}
    files = [model.steps[-1].arguments.get("file") for model in models.values()]
    steps, notes = {}, []
    for (text, model), file in zip(models.items(), files, strict=True):
        # One who runs a model under several recipes means to see the bad ones too.
        checks = files.count(file) == 1 and not model.choices(Tune)
        arguments, note = _settled(model, faces, tested, looker, checks)
        own = model.steps[-1]
        in_order = {key: arguments[key] for key in own.component.defaults if key in arguments}
        steps[text], notes = replace(own, arguments=in_order), notes + note

    def rewritten(spec: Spec, before: tuple[Step, ...] = ()) -> Spec:
        found = []
        for n, step in enumerate(spec.steps):
            start = before + spec.steps[:n]
            own = replace(step, parts=tuple(rewritten(part, start) for part in step.parts))
            found.append(steps.get(str(Spec((*start, step))), own))
        return Spec(tuple(found))

    return [*map(rewritten, specs)], notes


def _models(spec: Spec, before: tuple[Step, ...] = ()) -> Iterator[Spec]:
    """Each ``onnx`` step, after the steps that lead to it."""
    for n, step in enumerate(spec.steps):
        if step.component.factory is Network and step.component.is_available:
            yield Spec((*before, *spec.steps[: n + 1]))
        for part in step.parts:
            yield from _models(part, before + spec.steps[:n])


def _settled(
    model: Spec, faces: Faces, tested: Array, looker: Looker, checks: bool
) -> tuple[dict, list[str]]:
    given, first = model.steps[-1].arguments, model.variants(Tune)[0][0].steps[-1].arguments
    network, stated = Network(**first), {k: first[k] for k in known.SETTINGS if k in first}
    stated = {key: value for key, value in stated.items() if value is not None}
    if any(step.component.name == "align" for step in model.walk()):
        stated.setdefault("align", "none")

    def written(recipe: Recipe) -> dict:
        return given | {k: v for k, v in recipe.arguments.items() if first.get(k) is None}

    if network.is_sface:
        return written(replace(known.SFACE, **stated)), []
    graph = network.graph()
    sizes = {template.size for template in TEMPLATES.values()}
    of_faces = network.align in TEMPLATES or max(graph.size or [0]) in sizes
    start = known.ARCFACE if of_faces and graph.dtype != np.uint8 else known.AS_IT_IS
    start = Recipe(**start.arguments | {"align": "arcface"} if of_faces else start.arguments)
    if not of_faces and stated.keys() & {"mean", "scale"}:  # such as ImageNet's, on any images
        stated = start.arguments | stated
    unsaid = ", ".join(key for key in known.SETTINGS if key not in stated)
    checks &= network.check and bool(stated)
    if not (unsaid or checks):
        return given, []
    halves, untested = _halves(faces, tested, _MOST_FACES if unsaid else _MOST_FACES // 2)
    how = f"Take them from the model's makers, and write them in onnx(...), or use one of {_NAMES}."
    if not halves and unsaid:
        raise InputError(
            f"{graph.name} does not say which {unsaid} it wants, and trying the known recipes "
            f"takes {_FEWEST_PEOPLE} people with two photos each. {how} They are: {known.LISTED}."
        )
    if not halves:
        return given, []
    rows = np.union1d(*halves)
    halves, everyone = [np.searchsorted(rows, half) for half in halves], np.arange(len(rows))
    options = known.options(of_faces, aligning=of_faces or YUNET.is_at_hand())
    trial = RecipeTrial(model, faces.take(rows), looker, options)
    people = f"{len(trial.faces.people)} people" + " who are not tested" * untested
    ours = trial.best(start, stated, everyone)
    # Without its detector, a face network must not fall back on the images as they are.
    error = trial.errors.get(replace(start, **stated) if of_faces else ours)
    if error and unsaid:
        raise InputError(str(error))
    checks &= error is None  # which the run itself reports
    if checks and _is_clearly_worse(trial, ours, rival := trial.best(ours, {}, everyone), everyone):
        raise InputError(
            f"The recipe given for {graph.name} is clearly worse than a known one. On {people}, "
            f"{trial.described(ours, everyone)} is behind {trial.described(rival, everyone)}. "
            "Write the second in onnx(...), or add check=False to keep yours."
        )
    if not unsaid:
        return given, []
    winner, other = (trial.best(start, stated, half) for half in halves)
    tried = trial.ranked(everyone)
    if winner != other:
        raise InputError(
            f"{graph.name} does not say which {unsaid} it wants, and no known recipe clearly wins "
            f"on {people}. {how} Tried: {'; '.join(trial.described(r, everyone) for r in tried)}."
        )
    rivals = [trial.described(one, everyone) for one in tried if one != winner]
    return written(winner), [
        f"{graph.name} does not say which {unsaid} it wants. Of {len(tried)} known recipes, "
        f"{trial.described(winner, everyone)} won on {people}"
        + ("" if untested else ", and in each half of them, so nobody's own photos chose theirs")
        + (f". The best other: {rivals[0]}. The worst: {rivals[-1]}." if rivals else ".")
    ]


def _halves(faces: Faces, tested: Array, most: int) -> tuple[list[Array], bool]:
    """Rows of two sets of people, if there are enough; and whether none of them is tested."""
    rng, rows = np.random.default_rng(0), labelled_rows(faces)
    person = faces.person[rows]
    people = np.flatnonzero(np.bincount(person) > 1)
    spare = np.setdiff1d(people, faces.person[tested])
    untested = len(spare) >= min(_ENOUGH_PEOPLE, len(people))
    people = rng.permutation(spare if untested else people)[: most // _PHOTOS_EACH]
    if len(people) < _FEWEST_PEOPLE:
        return [], False
    is_early = place_within_person(person, rng.permutation(len(rows))) < most // len(people)
    return [rows[np.isin(person, people[n::2]) & is_early] for n in (0, 1)], untested


def _is_clearly_worse(trial: RecipeTrial, ours: Recipe, rival: Recipe, rows: Array) -> bool:
    """Student's test, paired by person, with Bonferroni's allowance for the recipes tried."""
    from scipy.special import stdtrit

    own, other = trial.separation(ours, rows), trial.separation(rival, rows)
    gain, count = other - own, len(own)
    luck = stdtrit(count - 1, 1 - _ALPHA / len(trial.vectors)) * gain.std(ddof=1) / count**0.5
    return bool(gain.mean() > max(luck, _GAIN, (_TIMES - 1) * own.mean()))
