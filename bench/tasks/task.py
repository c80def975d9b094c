"""What every task is made of. Defining a subclass of :class:`Task` in this folder adds one."""

from __future__ import annotations

import functools
import math
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import pandas as pd

from bench.arrays import Array
from bench.errors import InputError
from bench.protocols.split import Split
from bench.statistics.query_scores import QueryScores
from bench.tasks.cases import Cases
from bench.tasks.setup import Setup

# Reports use tasks too, and load neither the readers nor the methods.
if TYPE_CHECKING:
    from bench.data.faces import Faces

Arrays = Mapping[str, Array]
BY_PERSON, WITH_FAILURES = "_by_person", "_with_failures"
_VARIANTS = {
    WITH_FAILURES: ("with failures", "A photo with no face, or a pair with no score, is an error."),
    BY_PERSON: ("by person", "Every person weighs the same, however many photos they have."),
}


@dataclass(frozen=True)
class Measure:
    """A score between 0 and 1."""

    label: str
    definition: str
    higher_is_better: bool = True
    threshold: str | None = None  # the column that says where it was read
    plain: str | None = None  # the usual measure behind a variant that only the verdict goes by

    def merit(self, value: Any) -> Any:
        """An error rate as one minus itself, so that higher is better. Its own inverse."""
        return value if self.higher_is_better else 1 - value


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcome:
    """One trial's answers. A field is an array, None, or a dict of arrays kept as ``field.key``."""

    queries: Array  # the rows of the faces that were scored

    def arrays(self) -> dict[str, Array]:
        stored: dict[str, Array] = {}
        for name, value in vars(self).items():
            if isinstance(value, dict):
                stored |= {f"{name}.{key}": array for key, array in value.items()}
            elif value is not None:
                stored[name] = value
        return stored

    @classmethod
    def of(cls, arrays: Arrays) -> Self:
        values: dict[str, Any] = {}
        for stored, array in arrays.items():
            name, _, key = stored.partition(".")
            values[name] = values.get(name, {}) | {key: array} if key else array
        return cls(**{f.name: values[f.name] for f in fields(cls) if f.name in values})

    def counted(self) -> dict[str, Array]:
        """By column of the results, the faces that it counts."""
        return {"queries": self.queries}


OutcomeT = TypeVar("OutcomeT", bound=Outcome)


@dataclass(frozen=True)
class Curve:
    """``points(outcomes, person)`` averages the trials; its first two columns are x and y."""

    title: str
    x_title: str
    y_title: str
    points: Callable[[Sequence[Any], Array], pd.DataFrame]
    x_scale: str = "linear"
    y_scale: str = "linear"


class Task(ABC, Generic[OutcomeT]):
    """A question put to a cell: how it is answered, and how the answers are measured.

    Attributes:
        main: The measure by which cells are ordered, compared and tuned.
        leading: The other measures that most readers look for.
        role: A metric that ends in a step of this role has this task, whatever its split says.
        strangers: Some queries must be of people who are not in the gallery.
        divisible: Its outcome is ``Ranked``, and blocks of queries can be answered apart.
        with_failures: Measures in which a photo with no face can count as a query that scores 0.
        verb: What the queries do to the gallery, in a protocol's description.
        chooses: An argument of the metric's last step that ``choose`` sets, if the spec does not.
        baseline: What ``chance`` is called, and the start of a clause that gives its score.
        instead: Advice, with its reason, in place of a winner that nobody could put to use.
    """

    name: ClassVar[str]
    outcome: type[OutcomeT]
    measured: ClassVar[dict[str, Measure]]
    main: ClassVar[str]
    leading: ClassVar[tuple[str, ...]] = ()
    curves: ClassVar[dict[str, Curve]] = {}
    role: ClassVar[str | None] = None
    strangers: ClassVar[bool] = False
    divisible: ClassVar[bool] = False
    with_failures: ClassVar[tuple[str, ...]] = ()
    verb: ClassVar[str] = "query"
    chooses: ClassVar[str] = ""
    baseline: ClassVar[tuple[str, str]] = "chance", "random answers score"
    instead: ClassVar[tuple[str, str] | None] = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" in vars(cls):
            _tasks[cls.name] = cls

    def measures(self, ranks: Iterable[int] = ()) -> dict[str, Measure]:
        """By column. ``ranks`` are the further values of k that a run wants rank-k for."""
        return self.measured

    def measure(self, name: str) -> Measure:
        """One that cells may be ranked by: of ``measures()``, or a variant of one."""
        for end, (label, definition) in _VARIANTS.items():
            if name.endswith(end):
                usual = self.measure(stem := name.removesuffix(end))
                label, definition = f"{usual.label} {label}", f"{usual.definition} {definition}"
                return Measure(label, definition, usual.higher_is_better, plain=usual.plain or stem)
        return self.measures()[name]

    def ranked_by(self, outcomes: Sequence[OutcomeT]) -> str:
        """The main measure, unless it would mislead on the data behind these outcomes."""
        return self.main

    @abstractmethod
    def run(self, setup: Setup) -> OutcomeT: ...

    @abstractmethod
    def scores(self, outcome: OutcomeT, person: Array, ranks: Iterable[int] = ()) -> QueryScores:
        """Every measure, query by query. ``person`` is each face's person."""

    def merit(self, outcome: OutcomeT, person: Array) -> float:
        """The main measure, or without it the first leading one; higher is better."""
        scores = self.scores(outcome, person)
        means = dict(zip(scores.names, scores.means(), strict=True))
        known = (name for name in (self.main, *self.leading) if not math.isnan(means[name]))
        name = next(known, self.main)
        return float(self.measures()[name].merit(means[name]))

    def choose(self, outcomes: Sequence[OutcomeT]) -> tuple[float, Any]:
        """From the outcomes on validation faces, the merit and the value of what it ``chooses``."""
        raise NotImplementedError

    def remarks(self, outcomes: Sequence[OutcomeT], person: Array) -> list[str]:
        """What the verdict says of its choice, beside the score."""
        return []

    def chance(self, outcome: OutcomeT, person: Array, searched: int, measure: str) -> float:
        """What random answers score on average, when a query meets ``searched`` faces."""
        return 0.5

    def group_counts(self, outcome: OutcomeT, faces: Arrays, threshold: float | None) -> Arrays:
        """Errors at a shared threshold, as ``tally.side_counts`` has them, if any."""
        return {}

    def cases(self, outcome: OutcomeT, faces: Arrays, threshold: float | None) -> Cases | None:
        """What it judged rightly and wrongly, at the user's threshold or else at its own."""
        return None

    def rows(self, split: Split) -> tuple[Array, Array]:
        """The faces whose features it needs, as queries and as gallery."""
        return split.query, split.gallery

    def check(self, faces: Faces, split: Split) -> None:
        from bench.protocols.describe import check_split

        check_split(faces, split, self.strangers)

    def describe(self, faces: Faces, splits: Sequence[Split]) -> str:
        from bench.protocols.describe import describe

        return describe(faces, splits, self.verb, self.strangers)

    def tuning_splits(self, faces: Faces, split: Split, seed: int, fits: bool) -> list[Split]:
        """``fits``: some of the training faces are needed to learn from."""
        return self.validation_splits(faces, split, seed)

    def validation_splits(self, faces: Faces, split: Split, seed: int) -> list[Split]:
        from bench.protocols.validation import validation_splits

        return validation_splits(faces, split, seed, self.strangers)


_tasks: dict[str, type[Task[Any]]] = {}


@functools.cache
def _load_built_ins() -> None:
    for module in pkgutil.iter_modules(import_module("bench.tasks").__path__, "bench.tasks."):
        import_module(module.name)


def task_named(name: str) -> Task[Any]:
    _load_built_ins()
    if name not in _tasks:
        raise InputError(f"A task must be one of {', '.join(sorted(_tasks))}, not '{name}'.")
    return _tasks[name]()


def task_of(split: Split, role: str | None = None) -> Task[Any]:
    """The task of a metric whose last step has ``role``: that role's own, or else the split's."""
    if not isinstance(split, Split):
        raise InputError(f"A protocol must return a list of Split, not of {type(split).__name__}.")
    asked = task_named(split.task)
    if asked.role:
        raise InputError(
            f"Neither --task nor a split can ask for {asked.name}: end the metric in a "
            f"{asked.role}, of which `bench list` shows the choices."
        )
    return next((task() for task in _tasks.values() if role and task.role == role), asked)
