"""What a method must have for its role, and the optional abilities that it may add.

Nothing else is read from a method. It need not inherit from these: having the members is enough.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, TypeGuard, TypeVar

from bench.arrays import Array
from bench.errors import InputError

T = TypeVar("T")
Kind = Literal["representation", "metric", "protocol", "detector"]
MetricRole = Literal[
    "sampler", "map", "distance", "rerank", "classifier", "clusterer", "grouper", "searcher"
]
Role = Literal["representation", "protocol", "detector", MetricRole]


class Transformer(Protocol):
    def fit(self, X: Array, y: Array) -> object: ...
    def transform(self, X: Array) -> Array: ...


class Sampler(Protocol):
    def resample(self, X: Array, y: Array) -> Array | tuple[Array, Array]:
        """The positions of the training faces to keep, or new rows with their labels."""


class Distance(Protocol):
    def pairwise(self, queries: Array, gallery: Array) -> Array:
        """The ``(len(queries), len(gallery))`` distances; smaller is closer."""


class LearnsDistance(Protocol):
    def fit(self, X: Array, y: Array) -> object: ...  # called if it is registered with learned=True
    def pairwise(self, queries: Array, gallery: Array) -> Array: ...


class Reranker(Protocol):
    def rerank(self, space: Any) -> Any: ...  # from one metrics.space.Space to another


class Classifier(Protocol):
    def fit(self, X: Array, y: Array) -> object: ...
    def predict(self, X: Array) -> Array: ...


class Clusterer(Protocol):
    def fit_predict(self, X: Array, people: int) -> Array: ...


class Grouper(Protocol):
    def hierarchy(self, space: Any, up_to: float | None) -> Any: ...  # like ranking.grouping's Tree


class Ranker(Protocol):
    def rank(self, search: Any) -> Any: ...  # typed in full as ranking.searcher.Searcher


# Without role=, a metric class gets the role whose last method it has, if that is only one.
INTERFACES: dict[Role, type] = {
    "distance": Distance,
    "rerank": Reranker,
    "sampler": Sampler,
    "clusterer": Clusterer,
    "classifier": Classifier,
    "map": Transformer,
    "searcher": Ranker,
    "grouper": Grouper,
}
_STATED = ("searcher", "grouper")  # never inferred


class HasNotes(Protocol):
    notes_: list[str]  # sentences for the report


class SubsampleNote(str):
    """The note of a step that learned from only some of the training faces."""

    @classmethod
    def of(cls, step: str, used: int, faces: int) -> "SubsampleNote":
        return cls(f"{step} was fitted on {used:,} of the {faces:,} training faces.")


class ReadsFiles(Protocol):
    @staticmethod
    def files(arguments: Mapping[str, Any]) -> Sequence[str | Path]: ...  # for the cache to follow


class LearnsSometimes(Protocol):
    @staticmethod
    def needs_training(arguments: Mapping[str, Any]) -> bool: ...  # so that some are set aside


class GivesHistograms(Protocol):
    segments_: tuple[int, ...] | None  # the lengths of the histograms that a row strings together


class TakesHistograms(Protocol):
    segments: tuple[int, ...] | None  # if None, set to the features' segments_


class MovesLandmarks(Protocol):
    def move_landmarks(self, landmarks: Array) -> Array: ...


class LimitsTraining(Protocol):
    max_training_faces: int | None  # more are subsampled, by whole people


class SuitsEmbeddings(Protocol):
    on_embeddings: bool  # set before fit: whether the features were given, or made by a network


class PrefersDistance(Protocol):
    default_distance: str  # follows this map when the spec names no distance


class Invariant(Protocol):
    def invariance(self, image_shape: tuple[int, int] | None) -> Any: ...  # an ilmnn.ImageWarp


class TakesDistance(Protocol):
    distance: Distance | None  # if None, set to the spec's distance before a classifier is fitted


class GivesConfidence(Protocol):
    def decide(self, X: Array) -> tuple[Array, Array]: ...  # labels, and higher for surer


class Linear(Protocol):
    components_: Array  # (outputs, features), to be drawn


class Diagonal(Protocol):
    weights_: Array | None  # counts only as one weight for each feature, which keeps its place


class WeighsGroups(Protocol):
    group_weights_: Array | None  # one for each group of features, to be drawn


def methods_of(interface: Any) -> list[str]:
    return [name for name in vars(interface) if not name.startswith("_")]


def has(thing: object, ability: Callable[..., T]) -> TypeGuard[T]:
    """Like isinstance, but also for a class, and a method must be callable."""
    methods = all(callable(getattr(thing, name, None)) for name in methods_of(ability))
    return methods and all(hasattr(thing, name) for name in ability.__annotations__)


def notes_of(thing: object) -> list[str]:
    return list(thing.notes_) if has(thing, HasNotes) else []


def settle_role(kind: Kind, name: str, factory: Any, stated: Role | None) -> Role:
    """The stated role, checked, or else the only one that its methods allow."""
    is_class = inspect.isclass(factory)
    allowed: list[Role] = (
        [kind] if kind != "metric" else [*INTERFACES] if is_class else ["distance"]
    )
    if stated and stated not in allowed:
        raise InputError(f"{name} cannot have role={stated!r}, only: {', '.join(allowed)}.")
    if stated and is_class and not has(factory, needed := INTERFACES.get(stated, Transformer)):
        methods = " and ".join(methods_of(needed))
        raise InputError(f"role={stated!r} needs {name} to have {methods}.")
    if stated or len(allowed) == 1:
        return stated or allowed[0]
    signs = {methods_of(INTERFACES[role])[-1]: role for role in allowed if role not in _STATED}
    roles = [role for method, role in signs.items() if hasattr(factory, method)]
    if not roles:
        raise InputError(f"A metric class needs one of these methods: {', '.join(signs)}.")
    if len(roles) > 1:
        options = " or ".join(f'role="{role}"' for role in roles)
        raise InputError(f"{name} has the methods of several roles: give @metric {options}.")
    return roles[0]
