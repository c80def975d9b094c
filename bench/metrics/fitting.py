"""Running a metric spec: fit its maps on training features, then measure with its distance."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bench import contract
from bench.arrays import Array
from bench.contract import Distance, SubsampleNote, has, notes_of
from bench.errors import UndefinedError
from bench.metrics.features import Features
from bench.metrics.own_distance import FunctionDistance, check_distance
from bench.metrics.space import Space
from bench.metrics.stages import Stages
from bench.registry import Component
from bench.representations.alone import check_alone
from bench.representations.sizes import row_blocks
from bench.spec import Spec, Step

# Bounds the float64 copies that a map makes of its input.
_BATCH_VALUES = 2**23
_TRIED_QUERIES = 64


@dataclass
class Learned:
    """A metric's fitted maps, and its distance if that is fitted too."""

    maps: list[Any] = field(default_factory=list)
    components: list[Component] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    examples: tuple[Features, Array] | None = None  # that a sampler left for a classifier
    distance: Distance | None = None

    def apply(self, features: Features) -> Features:
        for component, fitted in zip(self.components, self.maps, strict=True):
            features = _through(component, fitted, features)
        return replace(features, distance=self.distance)


def learn(spec: Spec, train: Features, labels: Array, seed: int) -> Learned:
    """Fit samplers and maps in order, each on what the one before it gives."""
    learned = Learned()
    synthetic, embedded = False, train.pretrained or train.image_shape is None
    for step in spec.steps:
        instance = build(step, train, seed)
        if has(instance, contract.SuitsEmbeddings):
            instance.on_embeddings = embedded
        if step.component.role == "sampler":
            sample = instance.resample(train.values, labels)
            if isinstance(sample, tuple):
                synthetic = True
                train, labels = Features(sample[0], train.segments), sample[1]
            else:
                train, labels = train.take(sample), labels[sample]
        elif step.component.role == "distance":
            _fit(step.component.name, instance, train, labels, seed, learned.notes)
            learned.distance = instance
        else:
            _fit(step.component.name, instance, train, labels, seed, learned.notes)
            learned.maps.append(instance)
            learned.components.append(step.component)
            if synthetic or step is not spec.steps[-1]:
                train = _through(step.component, instance, train)
        learned.notes += notes_of(instance)
    if synthetic or (spec.steps and not learned.maps and learned.distance is None):
        learned.examples = (Features(train.values, train.segments), labels)
    return learned


def build(step: Step, features: Features, seed: int) -> Any:
    """The step's instance, once it is known to be defined on these features."""
    instance = step.component.build(step.arguments, seed)
    if step.component.learned and not len(features):
        raise UndefinedError(f"{step.component.name} is learned, and there are no training faces")
    _check_signs(step.component, features.values)
    return instance


def _check_signs(component: Component, values: Array) -> None:
    if component.non_negative and values.size and values.min() < 0:
        raise UndefinedError(f"{component.name} needs non-negative features, and these are signed")


def _fit(name: str, method: Any, train: Features, labels: Array, seed: int, notes: list) -> None:
    limit = method.max_training_faces if has(method, contract.LimitsTraining) else None
    if limit and len(train) > limit:
        kept = subsample_people(labels, limit, seed)
        notes.append(SubsampleNote.of(name, len(kept), len(train)))
        train, labels = train.take(kept), labels[kept]
    trajectories = train.trajectories(method)
    extra = {} if trajectories is None else {"trajectories": trajectories}
    method.fit(_real(train.values), labels, **extra)


def subsample_people(labels: Array, limit: int, seed: int) -> Array:
    """At most ``limit`` positions: whole people at random, those with several photos first.

    Nobody gives more than a twentieth of the limit while others can fill it.
    """
    rng = np.random.default_rng(seed)
    _, person, counts = np.unique(labels, return_inverse=True, return_counts=True)
    shuffled = rng.permutation(len(labels))
    by_person = shuffled[np.argsort(person[shuffled], kind="stable")]
    nth_photo = np.empty(len(labels), dtype=np.int64)
    nth_photo[by_person] = np.arange(len(labels)) - np.repeat(np.cumsum(counts) - counts, counts)
    surplus = np.maximum(0, nth_photo + 1 - max(2, limit // 20))
    turn = rng.permutation(len(counts))[person]
    return np.sort(np.lexsort((turn, surplus, counts[person] == 1))[:limit])


def _real(values: Array) -> Array:
    """A copy in floats: a plug-in's arithmetic could wrap integers, or change shared rows."""
    return np.array(values, dtype=values.dtype if values.dtype.kind == "f" else np.float64)


def feature_weights(fitted: object, features: int) -> Array | None:
    """A diagonal map's weights. A ``weights_`` of any other form is the method's own business."""
    weights = fitted.weights_ if has(fitted, contract.Diagonal) else None
    return weights if isinstance(weights, np.ndarray) and weights.size == features else None


def _through(component: Component, fitted: contract.Transformer, features: Features) -> Features:
    def transform(values: Array) -> Array:
        return np.asarray(fitted.transform(_real(values)))

    def in_batches(values: Array) -> Array:
        for rows in row_blocks(len(values) or 1, values.shape[1], _BATCH_VALUES):
            batch = transform(values[rows])
            if len(batch) != len(values[rows]):
                raise ValueError(f"{component.name} must give one row for each face")
            if not (rows.start or component.is_built_in):
                check_alone(component.name, lambda some: transform(values[some]), batch)
            if not np.isfinite(batch).all():
                raise ValueError(f"{component.name} gave NaN or infinite features")
            if not rows.start:
                mapped = np.empty((len(values), *batch.shape[1:]), batch.dtype)
            np.copyto(mapped[rows], batch, casting="same_kind")
        return mapped

    _check_signs(component, features.values)
    diagonal = feature_weights(fitted, features.values.shape[1]) is not None
    return features.mapped(in_batches, keeps_layout=diagonal or component.keeps_layout)


def _measurable(step: Step, seed: int, *sets: Features) -> tuple[Distance, list[Array]]:
    """The distance, and each set's rows in the form that it takes."""
    distance, rows = sets[0].distance or sets[-1].distance, {one: one.values for one in sets}
    if distance is None:
        built = build(step, sets[0], seed)
        distance = built if step.component.is_class else FunctionDistance(built)
        if has(built, contract.TakesHistograms) and built.segments is None:
            built.segments = sets[0].segments
        for features in rows:
            _check_signs(step.component, features.values)
            if (paths := features.trajectories(distance)) is not None:
                rows[features] = paths.coefficients.reshape(len(features), -1)
    if not step.component.is_built_in:
        check_distance(step.component.name, distance, max(rows.values(), key=len))
    return distance, [rows[features] for features in sets]


def space(
    stages: Stages,
    queries: Features,
    gallery: Features,
    rows: tuple[Array, Array],
    seed: int,
    threads: int = 1,
) -> tuple[Space, list[str]]:
    """Mapped features under the metric's distance and re-rankers, with their notes."""
    distance, (query_values, gallery_values) = _measurable(stages.distance, seed, queries, gallery)
    result = Space(distance, query_values, gallery_values, rows[0], rows[1], threads)
    notes = notes_of(distance)
    for step in stages.reranks:
        reranker = build(step, replace(gallery, values=result.gallery), seed)
        result = reranker.rerank(result)
        notes += notes_of(reranker)
    return result, notes


def fit_classifier(
    stages: Stages, examples: Features, labels: Array, queries: Features, seed: int
) -> tuple[Any, Array]:
    """The metric's classifier, fitted, and the queries' rows in the form that it takes."""
    assert stages.decision is not None
    classifier = build(stages.decision, examples, seed)
    distance, (known, asked) = _measurable(stages.distance, seed, examples, queries)
    if has(classifier, contract.TakesDistance) and classifier.distance is None:
        classifier.distance = distance
    classifier.fit(_real(known), labels)
    if not stages.decision.component.is_built_in:
        some = _real(asked[:_TRIED_QUERIES])
        named = np.unique(labels)

        def answers(rows: Array | slice) -> Array:
            return np.asarray(decide(classifier, some[rows].copy())[0])[:, None] == named

        check_alone(stages.decision.component.name, answers, answers(np.s_[:]))
    return classifier, _real(asked)


def decide(classifier: Any, rows: Array) -> tuple[Array, Array]:
    """Labels and confidences; a plain scikit-learn classifier is equally sure of all."""
    if has(classifier, contract.GivesConfidence):
        return classifier.decide(rows)
    return classifier.predict(rows), np.zeros(len(rows))
