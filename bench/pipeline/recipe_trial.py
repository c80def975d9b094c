"""One ONNX model under the known recipes, on a sample of people."""

from collections import ChainMap
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from bench.arrays import Array, digest
from bench.data.faces import Faces
from bench.errors import InputError, UndefinedError
from bench.pipeline.looking import Looker
from bench.pipeline.views import seen_for, with_views
from bench.representations.chain import Chain
from bench.representations.face_crop import parted
from bench.representations.models.network_recipes import Recipe
from bench.representations.pixels import l2norm
from bench.spec import Spec, Tune

# A recipe displaces a commoner one if its separation is so many times as large.
_AHEAD = 1.05
# With less separation than this, recipes differ mostly by chance.
_LOST = 1.0
# A recipe is clearly worse if another's separation is this much larger, and so many times.
_GAIN, _TIMES, _ALPHA = 0.6, 1.12, 0.05


def separations(vectors: Array, person: Array) -> Array:
    """For each person, how far the cosine of their own photos is above that of strangers.

    It is in standard deviations of the strangers'. Unlike mAP, it has no ceiling that several
    recipes could reach on a few people.
    """
    cosines, same = _compared(vectors, person)
    own, others = same & ~np.eye(len(person), dtype=bool), cosines[~same]
    each = ((cosines * own).sum(axis=1) / own.sum(axis=1) - others.mean()) / (others.std() or 1)
    number = np.unique(person, return_inverse=True)[1]
    return np.bincount(number, each) / np.bincount(number)


def _compared(vectors: Array, person: Array) -> tuple[Array, Array]:
    vectors = l2norm(np.nan_to_num(vectors, posinf=0, neginf=0).astype(float))
    return vectors @ vectors.T, person[:, None] == person


@dataclass(eq=False)
class RecipeTrial:
    """``spec`` ends in the model. Each of the ``options`` lists the values of one setting."""

    spec: Spec
    faces: Faces
    looker: Looker
    options: list[list[dict[str, Any]]]
    tried: dict[Recipe, Array] = field(default_factory=dict)
    errors: dict[Recipe, Exception] = field(default_factory=dict)

    def best(self, start: Recipe, stated: dict[str, Any], rows: Any = np.s_[:]) -> Recipe:
        """By changing one setting at a time; and if that leads nowhere, by trying them all."""
        best, last = replace(start, **stated), None
        while best != last:
            last = best
            for values in self.options:
                rivals = (replace(best, **value | stated) for value in values)
                rival = max(rivals, key=lambda one: self.separation(one, rows))
                if self.separation(rival, rows) > _AHEAD * max(self.separation(best, rows), 0):
                    best = rival
        if self.separation(best, rows) > _LOST:
            return best
        every = (ChainMap(stated, *values) for values in product(*self.options))
        recipes = (best, *(replace(start, **values) for values in every))
        return max(recipes, key=lambda one: self.separation(one, rows))

    def clearly_better(self, ours: Recipe) -> Recipe | None:
        """By Student's test, paired by person, with Bonferroni's allowance for the recipes."""
        from scipy.special import stdtrit

        rival = self.best(ours, {})
        own, other = (separations(self._vectors(one), self.faces.person) for one in (ours, rival))
        gain, count = other - own, len(own)
        luck = stdtrit(count - 1, 1 - _ALPHA / len(self.tried)) * gain.std(ddof=1) / count**0.5
        is_ahead = gain.mean() > max(luck, _GAIN, (_TIMES - 1) * own.mean())
        return rival if is_ahead and self.mean_ap(rival) >= self.mean_ap(ours) else None

    def separation(self, recipe: Recipe, rows: Any = np.s_[:]) -> float:
        return float(separations(self._vectors(recipe)[rows], self.faces.person[rows]).mean())

    def mean_ap(self, recipe: Recipe) -> float:
        cosines, same = _compared(self._vectors(recipe), self.faces.person)
        np.fill_diagonal(cosines, -np.inf)
        hits = np.take_along_axis(same, np.lexsort((same, -cosines)), axis=1)[:, :-1]
        precision = hits.cumsum(axis=1) / np.arange(1, len(same))
        return float(np.mean((precision * hits).sum(axis=1) / hits.sum(axis=1)))

    def described(self, recipe: Recipe) -> str:
        return (
            f"{recipe} (mAP {self.mean_ap(recipe):.3f}, separation {self.separation(recipe):.1f})"
        )

    def ranked(self) -> list[Recipe]:
        """Those that were tried and could be run, the best first."""
        ran = (recipe for recipe in self.tried if recipe not in self.errors)
        return sorted(ran, key=self.separation, reverse=True)

    def _vectors(self, recipe: Recipe) -> Array:
        if recipe not in self.tried:
            try:
                self.tried[recipe] = self._embedded(recipe)
            except (InputError, UndefinedError) as error:  # as for a grey model with three means
                self.tried[recipe], self.errors[recipe] = np.zeros((len(self.faces), 1)), error
        return self.tried[recipe]

    def _embedded(self, recipe: Recipe) -> Array:
        """Zero where no face is found."""
        *before, step = self.spec.steps
        spec = Spec((*before, replace(step, arguments=step.arguments | recipe.arguments)))
        spec = spec.variants(Tune)[0][0]
        seen = seen_for(with_views(self.faces, [spec], self.looker), spec)
        rest, cache = parted(spec)[1], self.looker.cache

        def embed() -> Array:
            images = np.asarray(seen.samples)
            chain = Chain(rest, 0).fit(images, seen.person, seen.landmarks)
            return chain.transform(images, seen.landmarks)

        values = next((view.features.get(str(rest)) for view in seen.views.values()), None)
        if values is None:
            key = digest("recipe", seen.fingerprint, self.looker.identity(spec))
            values = cache.remember("features", key, embed) if cache else embed()
        vectors = np.zeros((len(self.faces), values.shape[1]))
        vectors[np.isin(self.faces.rows_in_file, seen.rows_in_file)] = values
        return vectors
