"""A caller's own Python objects as steps: scikit-learn transformers and plain functions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bench.contract import Role, Transformer, has
from bench.errors import InputError
from bench.registry import Component, Kind
from bench.spec import Spec, Step


@dataclass(frozen=True)
class PythonObject(Component):
    """Its ``factory`` is the object itself, with its arguments already settled."""

    @property
    def is_class(self) -> bool:
        return hasattr(self.factory, "fit")

    @property
    def is_random(self) -> bool:
        return bool(_unseeded(self.factory))

    @property
    def defaults(self) -> dict[str, Any]:
        return {}

    def takes(self, argument: str) -> bool:
        return False

    def build(self, arguments: Mapping[str, Any], seed: int) -> Any:
        from sklearn.base import clone

        if not self.is_class:
            return self.factory
        # A fresh copy, so that nothing it was fitted on before can reach a score.
        estimator = clone(self.factory, safe=False)
        unseeded = dict.fromkeys(_unseeded(estimator), seed)
        return estimator.set_params(**unseeded) if unseeded else estimator


def _unseeded(thing: Any) -> list[str]:
    parameters = thing.get_params() if hasattr(thing, "get_params") else {}
    return [name for name, v in parameters.items() if name.endswith("random_state") and v is None]


def _needs_training(thing: Any) -> bool:
    from sklearn.pipeline import Pipeline
    from sklearn.utils import get_tags

    if isinstance(thing, Pipeline) or not hasattr(thing, "__sklearn_tags__"):
        return hasattr(thing, "fit")
    return bool(get_tags(thing).requires_fit)


def as_specs(things: Any, kind: Kind, given: dict[str, Spec]) -> list[str]:
    """Each thing's spec text. Objects are added to ``given``, under a text of their own."""
    things = things if isinstance(things, list | tuple) else [] if things is None else [things]
    return [thing if isinstance(thing, str) else _adopt(thing, kind, given) for thing in things]


def _adopt(thing: Any, kind: Kind, given: dict[str, Spec]) -> str:
    transforms = has(thing, Transformer)
    if isinstance(thing, type) or not (transforms or callable(thing)):
        raise InputError(
            f"A {kind} is a spec, a function or a scikit-learn transformer instance, not {thing!r}."
        )
    name = " ".join(repr(thing).split()) if transforms else getattr(thing, "__name__", "function")
    # The mark keeps a function that is called l2 apart from the built-in.
    name = f"<{name.strip('<>')}>"
    if name in given:
        name = f"{name[:-1]} #{len(given) + 1}>"
    role: Role = kind if kind != "metric" else "map" if transforms else "distance"
    component = PythonObject(kind, name, thing, role, learned=_needs_training(thing))
    given[name] = Spec((Step(component),))
    return name
