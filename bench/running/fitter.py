"""Fitting a job's pipeline through the cache: the one way, to be scored or to be deployed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from bench.arrays import Array, digest
from bench.data.faces import Faces
from bench.errors import UndefinedError
from bench.metrics.features import Features
from bench.metrics.fitting import Learned, learn
from bench.metrics.stages import Stages
from bench.pipeline.intake import Intake
from bench.pipeline.pipeline import Pipeline, features_of
from bench.pipeline.views import finders_of, seen_by
from bench.protocols.pair_folds import PairSplit
from bench.representations.chain import Chain
from bench.representations.face_crop import parted
from bench.representations.selection import Selection, head_of, heads_of
from bench.running.cache import Cache
from bench.running.job import Job
from bench.running.memory_maps import pick_rows
from bench.running.stopwatch import Timing, timed
from bench.spec import Spec, learns

T = TypeVar("T")


@dataclass(frozen=True)
class Fitter:
    """One process's view of a run."""

    faces: Faces
    cache: Cache
    scratch: Path  # goes when the run ends
    memory_mb: int
    threads: int = 1  # for ranking, which is exact; fits take one, so no score depends on this

    def key_of(self, job: Job) -> str:
        """Of the job's result, which also depends on the detectors that its spec leaves unsaid."""
        views = self.faces.views
        keys = [views[name].key for name in finders_of(job.representation)] if views else []
        return job.key(digest(self.faces.fingerprint, *keys))

    def fit(
        self, job: Job, sides: list[Array], keep: bool = True
    ) -> tuple[Pipeline, list[Features], Timing, Timing]:
        """The pipeline, each side's features before its maps, their cost and that of the maps.

        ``sides`` are the rows of the queries, then those of the gallery if they are others.
        ``keep`` stores the features however quick they were, so that nobody repeats them.
        """
        specs = str(job.representation), str(job.metric)
        finder, rest = parted(job.representation)
        faces, rows, stages = seen_by(self.faces, finder), job.split.train, Stages.of(job.metric)
        fitter, job = replace(self, faces=faces), replace(job, representation=rest)
        needy = [step.component.name for step in job.metric.steps if step.component.learned]
        if needy and not len(rows):
            raise UndefinedError(f"{needy[0]} is learned, and there are no training faces")
        if isinstance(job.split, PairSplit) and len(rows) and not learns(job.representation):
            # With nothing to fit, all folds share the features of all faces.
            encoder = _Encoder(fitter, job, np.arange(0), keep=True)
            whole = encoder.encode(np.arange(len(faces)))
            train, features = whole.take(rows), [whole.take(*sides)]
        else:
            encoder = _Encoder(fitter, job, rows, keep)
            train = encoder.train
            features = [encoder.encode(side, asking=n == 0) for n, side in enumerate(sides)]
        learned, cost = Learned(), Timing()
        if stages.learning.steps:
            key = digest(encoder.key, rows, job.key_of(stages.learning), job.seed)
            fit = partial(learn, stages.learning, train, faces.person[rows], job.seed)
            learned, cost = self.cache.remember("metrics", key, lambda: timed(fit))
        fitted = Intake.of(faces), encoder.chain, learned, stages, job.seed
        pipeline = Pipeline(specs[0], specs[1], *fitted, finder=finder, source=(faces, rows))
        return pipeline, features, encoder.cost, cost


class _Encoder:
    """A job's representation, fitted on some faces. ``cost`` adds up all that it has done."""

    def __init__(self, fitter: Fitter, job: Job, rows: Array, keep: bool) -> None:
        self._fitter, self._faces, self._job = fitter, fitter.faces, job
        self._rows, self._keep = rows, keep
        self.key = digest(fitter.faces.fingerprint, rows, job.key_of(job.representation))
        self.chain, values, self.cost = self._remember(self.key, self._fit)
        self.train = self._features(values, rows)

    def _fit(self) -> tuple[Chain, Array, Timing]:
        labels, points = self._faces.person[self._rows], self._landmarks(self._rows)
        samples, shared = self._selection(self._rows)
        chain = Chain(self._job.representation, self._job.seed)
        values, cost = timed(lambda: chain.fit(samples, labels, points).transform(samples, points))
        return chain, values, shared + cost

    def encode(self, rows: Array, asking: bool = False) -> Features:
        """The features of the gallery or, if ``asking``, of the queries."""
        if np.array_equal(rows, self._rows):
            return self.train
        job, split = self._job, self._job.split
        moved, degraded = any(split.misalignment), split.degradation if asking else None
        if (moved or degraded) and job.representation.uses_embeddings:
            change = "misalignment moves" if moved else "degrading changes"
            raise UndefinedError(f"{change} images, which given embeddings cannot follow")
        key = digest(self.key, rows, moved and (split.misalignment, job.run_seed), degraded)
        images = self._misaligned(rows) if moved else None
        if degraded:
            from ilmnn import ImageDegradation

            images = self._faces.samples[rows] if images is None else images
            images = ImageDegradation(images.shape[1:], *degraded).warp(images, [1])

        def transform() -> tuple[Array, Timing]:
            samples, shared = self._selection(rows) if images is None else (images, Timing())
            values, cost = timed(lambda: self.chain.transform(samples, self._landmarks(rows)))
            return values, shared + cost

        values, cost = self._remember(key, transform, changed=images is not None)
        self.cost += cost
        return self._features(values, rows, images)

    def _remember(self, key: str, compute: Callable[[], T], changed: bool = False) -> T:
        spec = self._job.representation
        is_data = str(spec) == "raw" and not self._faces.has_images
        if is_data or (head_of(spec) == spec and not changed):
            return compute()  # only picks rows from what is stored, which may exceed the memory
        return self._fitter.cache.remember("features", key, compute, always=self._keep)

    def _selection(self, rows: Array) -> tuple[Selection, Timing]:
        """These faces, and their share of what the representation's heads cost for all faces."""
        faces, cache = self._faces, self._fitter.cache
        results, view = {"": faces.samples}, faces.view
        share = Timing(view.seconds[""] * len(rows) if view else 0)
        for head in heads_of(self._job.representation):
            if head.uses_embeddings:
                results[str(head)] = faces.embeddings[str(head)]
            elif view and str(head) in view.features:
                results[str(head)] = view.features[str(head)]
                share += Timing(view.seconds[str(head)] * len(rows))
            elif head.steps:
                key = digest(faces.fingerprint, "all faces", self._job.key_of(head))
                compute = partial(timed, partial(self._for_all_faces, head))
                results[str(head)], cost = cache.remember("features", key, compute, always=True)
                share += Timing(cost.seconds * len(rows) / len(faces), cost.warnings)
        pick = partial(pick_rows, budget=self._fitter.memory_mb * 2**20, cache=cache)
        return Selection(rows, results, pick), share

    def _for_all_faces(self, head: Spec) -> Array:
        faces, nobody = self._faces, np.arange(0)
        chain = Chain(head, self._job.seed).fit(faces.samples[:0], nobody, self._landmarks(nobody))
        return chain.result(faces.samples, faces.landmarks)

    def _landmarks(self, rows: Array) -> Array | None:
        return None if self._faces.landmarks is None else self._faces.landmarks[rows]

    def _features(self, values: Array, rows: Array, changed: Array | None = None) -> Features:
        samples = self._faces.samples

        def images(some: Array | slice) -> Array:
            return samples[rows[some]] if changed is None else changed[some]

        return features_of(self.chain, values, images, samples.shape[1:], self._landmarks(rows))

    def _misaligned(self, rows: Array) -> Array:
        """Landmarks stay where they were, as they do when a detector is slightly off."""
        from ilmnn import ImageWarp

        samples, split = self._faces.samples, self._job.split
        degrees, pixels = split.misalignment
        warp = ImageWarp(samples.shape[1:3], rotation=degrees, shift=pixels)
        # Drawn for every face, so that a face moves the same way as query and in the gallery.
        rng = np.random.default_rng(self._job.run_seed)
        theta = rng.uniform(-1, 1, (len(samples), warp.n_parameters))
        theta[split.train] = 0
        return warp.warp(samples[rows], theta[rows])
