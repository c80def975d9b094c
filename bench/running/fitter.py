"""Fitting and applying a method's two halves through the cache."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import numpy as np

from bench.arrays import Array, digest
from bench.data.faces import Faces
from bench.errors import UndefinedError
from bench.metrics.features import Features
from bench.metrics.fitting import Learned, learn
from bench.pipeline.pipeline import features_of
from bench.protocols.split import Split
from bench.representations.chain import Chain
from bench.representations.selection import Selection, head_of, heads_of
from bench.running.cache import Cache
from bench.running.job import Method
from bench.running.memory_maps import pick_rows
from bench.running.stopwatch import Timing, stopwatch
from bench.spec import Spec

T = TypeVar("T")


@dataclass(frozen=True)
class Encoder:
    """A representation fitted on some training faces, with their features."""

    key: str
    chain: Chain
    train: Features
    labels: Array
    cost: Timing


@dataclass(frozen=True)
class Fitter:
    """One process's view of a run.

    Attributes:
        threads: For ranking, which is exact. Fits take one thread, so no score depends on this.
    """

    faces: Faces
    cache: Cache = field(repr=False)
    memory_mb: int
    threads: int = 1

    def encoder(self, method: Method, train: Array, seed: int, keep: bool) -> Encoder:
        """``keep`` stores the features however quick they were, so that nobody repeats them."""
        faces = self.faces
        key = digest(faces.fingerprint, train, method.key(method.representation, seed))
        landmarks, labels = self._landmarks(train), faces.person[train]

        def fit() -> tuple[Chain, Array, Timing]:
            samples, shared = self._selection(method, train, seed)
            chain = Chain(method.representation, seed)
            with stopwatch() as cost:
                values = chain.fit(samples, labels, landmarks).transform(samples, landmarks)
            return chain, values, shared + cost

        chain, values, cost = self._remember(method, key, fit, keep)
        return Encoder(key, chain, self._features(chain, values, train), labels, cost)

    def encode(
        self, method: Method, encoder: Encoder, split: Split, rows: Array, seed: int, keep: bool,
        asking: bool = False,
    ) -> tuple[Features, Timing]:  # fmt: skip
        """The features of a split's gallery or, if ``asking``, of its queries."""
        if np.array_equal(rows, split.train):
            return encoder.train, Timing()
        moved, degraded = any(split.misalignment), split.degradation if asking else None
        if (moved or degraded) and method.representation.uses_embeddings:
            change = "misalignment moves" if moved else "degrading changes"
            raise UndefinedError(f"{change} images, which given embeddings cannot follow")
        key = digest(encoder.key, rows, (split.misalignment, seed) if moved else None, degraded)
        images = self._misaligned(split, rows, seed) if moved else None
        if degraded:
            from ilmnn import ImageDegradation

            images = self.faces.samples[rows] if images is None else images
            images = ImageDegradation(images.shape[1:], *degraded).warp(images, [1])

        def transform() -> tuple[Array, Timing]:
            samples, shared = (
                self._selection(method, rows, encoder.chain.seed)
                if images is None
                else (images, Timing())
            )
            with stopwatch() as cost:
                values = encoder.chain.transform(samples, self._landmarks(rows))
            return values, shared + cost

        values, cost = self._remember(method, key, transform, keep, images is not None)
        return self._features(encoder.chain, values, rows, images), cost

    def learned(
        self, method: Method, encoder: Encoder, spec: Spec, seed: int
    ) -> tuple[Learned, Timing]:
        if not spec.steps:
            return Learned(), Timing()

        def fit() -> tuple[Learned, Timing]:
            with stopwatch() as cost:
                learned = learn(spec, encoder.train, encoder.labels, seed)
            return learned, cost

        return self.cache.remember(
            "metrics", digest(encoder.key, method.key(spec, seed), seed), fit
        )

    def _remember(
        self, method: Method, key: str, compute: Callable[[], T], keep: bool, moved: bool = False
    ) -> T:
        spec = method.representation
        is_data = str(spec) == "raw" and not self.faces.has_images
        if is_data or (head_of(spec) == spec and not moved):
            return compute()  # only picks rows from what is stored, which may exceed the memory
        return self.cache.remember("features", key, compute, always=keep)

    def _selection(self, method: Method, rows: Array, seed: int) -> tuple[Selection, Timing]:
        """These faces, and their share of what the representation's heads cost for all faces."""
        results, share = {"": self.faces.samples}, Timing()
        for head in heads_of(method.representation):
            if head.uses_embeddings:
                results[str(head)] = self.faces.embeddings[str(head)]
            elif head.steps:
                key = digest(self.faces.fingerprint, "all faces", method.key(head, seed))
                compute = partial(self._for_all_faces, head, seed)
                results[str(head)], cost = self.cache.remember(
                    "features", key, compute, always=True
                )
                share += Timing(cost.seconds * len(rows) / len(self.faces), cost.warnings)
        pick = partial(pick_rows, budget=self.memory_mb * 2**20, cache=self.cache)
        return Selection(rows, results, pick), share

    def _for_all_faces(self, head: Spec, seed: int) -> tuple[Array, Timing]:
        faces, nobody = self.faces, np.arange(0)
        with stopwatch() as cost:
            chain = Chain(head, seed).fit(faces.samples[:0], nobody, self._landmarks(nobody))
            values = chain.result(faces.samples, faces.landmarks)
        return values, cost

    def _landmarks(self, rows: Array) -> Array | None:
        return None if self.faces.landmarks is None else self.faces.landmarks[rows]

    def _features(
        self, chain: Chain, values: Array, rows: Array, moved: Array | None = None
    ) -> Features:
        samples = self.faces.samples

        def images(some: Array | slice) -> Array:
            return samples[rows[some]] if moved is None else moved[some]

        return features_of(chain, values, images, samples.shape[1:], self._landmarks(rows))

    def _misaligned(self, split: Split, rows: Array, seed: int) -> Array:
        """Landmarks stay where they were, as they do when a detector is slightly off."""
        from ilmnn import ImageWarp

        if not self.faces.has_images:
            raise UndefinedError("misalignment needs images, and the data is vectors")
        samples = self.faces.samples
        degrees, pixels = split.misalignment
        warp = ImageWarp(samples.shape[1:3], rotation=degrees, shift=pixels)
        # Drawn for every face, so that a face moves the same way as query and in the gallery.
        theta = np.random.default_rng(seed).uniform(-1, 1, (len(samples), warp.n_parameters))
        theta[split.train] = 0
        return warp.warp(samples[rows], theta[rows])
