"""How often the trial of recipes is right, on random sets of real people.

python -m tests.representations.recipe_quality PHOTOS MODEL [DRAWS]

MODEL wants ArcFace's recipe. With its colour orders swapped it stands for one that wants BGR.
"""

import functools
import sys
from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np

from bench.data.load import load
from bench.errors import InputError
from bench.pipeline.recipe_trial import RecipeTrial
from bench.pipeline.recipes import settled
from bench.representations.models.network_recipes import ARCFACE, SETTINGS
from bench.running.execution import Resources
from bench.spec import parse

WRONG = ({}, {"align": "dlib"}, {"mean": 0.0, "scale": 1.0}, {"colour": "bgr"})
SWAPPED = {"rgb": "bgr", "bgr": "rgb"}


def main(photos, model, draws="40"):
    faces, cases = load(photos, photos=True), [("", False), ("", True)]
    cases += [(f", {replace(ARCFACE, **wrong)}", False) for wrong in WRONG]
    with Resources().looker() as looker:
        whole = RecipeTrial(parse(f"onnx(file={model!r})", "representation"), faces, looker, [])
        embedded = functools.cache(whole._embedded)
        for (stated, wants_bgr), people in product(cases, (6, 12, 40)):

            def looked_up(trial, recipe, wants_bgr=wants_bgr):
                colour = SWAPPED[recipe.colour] if wants_bgr else recipe.colour
                return embedded(replace(recipe, colour=colour))[trial.faces.rows_in_file]

            RecipeTrial._embedded = looked_up
            spec = parse(f"onnx(file={model!r}{stated})", "representation")
            outcomes, rng = Counter(), np.random.default_rng(0)
            for _ in range(int(draws)):
                drawn = rng.choice(len(faces.people), people, replace=False)
                some = faces.take(np.flatnonzero(np.isin(faces.person, drawn)))
                try:
                    [[found], _] = settled([spec], some, np.arange(0), looker)
                    outcomes[tuple(found.steps[0].arguments[key] for key in SETTINGS)] += 1
                except InputError:
                    outcomes["stopped"] += 1
            print(spec, f"{wants_bgr=}, {people} people:", dict(outcomes), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
