"""One ONNX model under the known recipes, on a sample of people."""

from dataclasses import dataclass, field, replace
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
from bench.spec import Spec, Tune

# A recipe displaces a commoner one if its separation is so many times as large.
_AHEAD = 1.05


@dataclass(eq=False)
class RecipeTrial:
    """``spec`` ends in the model. Each of the ``options`` lists the values of one setting."""

    spec: Spec
    faces: Faces
    looker: Looker
    options: list[list[dict[str, Any]]]
    vectors: dict[Recipe, Array] = field(default_factory=dict)
    errors: dict[Recipe, Exception] = field(default_factory=dict)

    def best(self, start: Recipe, stated: dict[str, Any], rows: Array) -> Recipe:
        """By changing one setting at a time, which tries about 8 of the 24 recipes or more."""
        best, last = replace(start, **stated), None
        while best != last:
            last = best
            for values in self.options:
                rivals = (replace(best, **value | stated) for value in values)
                rival = max(rivals, key=lambda one: self.separation(one, rows).mean())
                ours, theirs = (self.separation(one, rows).mean() for one in (best, rival))
                best = rival if theirs > _AHEAD * max(ours, 0) else best
        return best

    def separation(self, recipe: Recipe, rows: Array) -> Array:
        """For each person, how far their own photos' cosine is above that of strangers.

        It is in standard deviations of the strangers'. Unlike mAP, it has no ceiling that several
        recipes could reach on a few people.
        """
        cosines, same = self._compared(recipe, rows)
        own, others = same & ~np.eye(len(rows), dtype=bool), cosines[~same]
        each = ((cosines * own).sum(axis=1) / own.sum(axis=1) - others.mean()) / (others.std() or 1)
        person = np.unique(self.faces.person[rows], return_inverse=True)[1]
        return np.bincount(person, each) / np.bincount(person)

    def described(self, recipe: Recipe, rows: Array) -> str:
        cosines, same = self._compared(recipe, rows)
        np.fill_diagonal(cosines, -np.inf)
        hits = np.take_along_axis(same, np.lexsort((same, -cosines)), axis=1)[:, :-1]
        precision = hits.cumsum(axis=1) / np.arange(1, len(rows))
        score = np.mean((precision * hits).sum(axis=1) / hits.sum(axis=1))
        return f"{recipe} (separation {self.separation(recipe, rows).mean():.1f}, mAP {score:.3f})"

    def ranked(self, rows: Array) -> list[Recipe]:
        """Those that were tried and could be run, the best first."""
        tried = [recipe for recipe in self.vectors if recipe not in self.errors]
        return sorted(tried, key=lambda one: -self.separation(one, rows).mean())

    def _compared(self, recipe: Recipe, rows: Array) -> tuple[Array, Array]:
        if recipe not in self.vectors:
            try:
                self.vectors[recipe] = self._embedded(recipe)
            except (InputError, UndefinedError) as error:  # as for a grey model with three means
                self.vectors[recipe], self.errors[recipe] = np.zeros((len(self.faces), 1)), error
        vectors, person = self.vectors[recipe][rows], self.faces.person[rows]
        return vectors @ vectors.T, person[:, None] == person

    def _embedded(self, recipe: Recipe) -> Array:
        """Of unit length, or zero where no face is found."""
        *before, step = self.spec.steps
        spec = Spec((*before, replace(step, arguments=step.arguments | recipe.arguments)))
        spec = spec.variants(Tune)[0][0]
        seen = seen_for(with_views(self.faces, [spec], self.looker), spec)
        rest, cache = parted(spec)[1], self.looker.cache

        def embed() -> Array:
            images = np.asarray(seen.samples)
            return (
                Chain(rest, 0)
                .fit(images, seen.person, seen.landmarks)
                .transform(images, seen.landmarks)
            )

        values = next((view.features.get(str(rest)) for view in seen.views.values()), None)
        if values is None:
            key = digest("recipe", seen.fingerprint, self.looker.identity(spec))
            values = cache.remember("features", key, embed) if cache else embed()
        values = np.nan_to_num(values, posinf=0, neginf=0).astype(float)
        vectors = np.zeros((len(self.faces), values.shape[1]))
        vectors[np.isin(self.faces.rows_in_file, seen.rows_in_file)] = values
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
