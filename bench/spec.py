"""The spec language: ``"l2norm | pca(dim=80)"`` to components. Parsed, never evaluated."""

import ast
import inspect
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from bench.errors import InputError
from bench.registry import Component, Kind, lookup

MAX_SPEC_LENGTH = 4000
MAX_VARIANTS = 10_000


@dataclass(frozen=True)
class Sweep:
    """``[16, 32]``: one cell per value."""

    values: tuple[Any, ...]

    def __repr__(self) -> str:
        return repr(list(self.values))


@dataclass(frozen=True)
class Tune:
    """``tune(16, 32)``: one cell, its value chosen on validation faces."""

    values: tuple[Any, ...]

    def __repr__(self) -> str:
        return f"tune({', '.join(map(repr, self.values))})"


# The values that a variant took, by "step.argument".
Settings = dict[str, Any]


@dataclass(frozen=True)
class Step:
    component: Component
    arguments: dict[str, Any] = field(default_factory=dict)
    parts: tuple["Spec", ...] = ()

    def __str__(self) -> str:
        inside = [*map(str, self.parts), *(f"{k}={v!r}" for k, v in self.arguments.items())]
        return self.component.name + (f"({', '.join(inside)})" if inside else "")

    def possible_arguments(self) -> Iterator[dict[str, Any]]:
        """Each set of arguments that the step can end up with, by sweeping or tuning."""
        options = (
            v.values if isinstance(v, Sweep | Tune) else [v] for v in self.arguments.values()
        )
        for values in itertools.product(*options):
            yield dict(zip(self.arguments, values, strict=True))

    def _variants(self, choice: type[Sweep | Tune]) -> Iterator[tuple["Step", Settings]]:
        open_ = {k: v.values for k, v in self.arguments.items() if isinstance(v, choice)}
        for parts in itertools.product(*(part.variants(choice) for part in self.parts)):
            for values in itertools.product(*open_.values()):
                chosen = dict(zip(open_, values, strict=True))
                own = {f"{self.component.name}.{k}": v for k, v in chosen.items()}
                step = replace(
                    self,
                    arguments=self.arguments | chosen,
                    parts=tuple(part for part, _ in parts),
                )
                yield step, merge_settings(*(settings for _, settings in parts), own)


@dataclass(frozen=True)
class Spec:
    """Steps joined by ``|``. Its ``str`` is the spec written out, and parses back to it."""

    steps: tuple[Step, ...]

    def __str__(self) -> str:
        return " | ".join(map(str, self.steps))

    def walk(self) -> Iterator[Step]:
        """Every step, nested ones included."""
        for step in self.steps:
            yield step
            for part in step.parts:
                yield from part.walk()

    def choices(self, choice: type[Sweep | Tune]) -> list[Sweep | Tune]:
        return [v for step in self.walk() for v in step.arguments.values() if isinstance(v, choice)]

    def variants(self, choice: type[Sweep | Tune]) -> list[tuple["Spec", Settings]]:
        """One spec for each combination of the sweeps, or of the tuned values."""
        return [
            (Spec(tuple(step for step, _ in steps)), merge_settings(*(s for _, s in steps)))
            for steps in itertools.product(*(step._variants(choice) for step in self.steps))
        ]


def merge_settings(*settings: Settings) -> Settings:
    """Join settings; the second ``pca.dim`` becomes ``pca.dim#2``."""
    merged: Settings = {}
    for name, value in itertools.chain.from_iterable(s.items() for s in settings):
        names = itertools.chain([name], (f"{name}#{n}" for n in itertools.count(2)))
        merged[next(free for free in names if free not in merged)] = value
    return merged


def parse(text: str, kind: Kind) -> Spec:
    """Read a spec, checking every name, argument and value against the registry."""
    if len(text) > MAX_SPEC_LENGTH:
        raise InputError(f"A spec is limited to {MAX_SPEC_LENGTH} characters.")
    if not text.strip():
        raise InputError(f"The {kind} spec is empty.")
    try:
        spec = _spec(ast.parse(f"({text}\n)", mode="eval").body, kind)
    except InputError:
        raise
    except (SyntaxError, ValueError, RecursionError):
        raise InputError(
            f"Cannot read the {kind} spec {text!r}: write steps as name(argument=value), "
            "joined by |, with text in quotes."
        ) from None
    if math.prod(len(c.values) for c in spec.choices(Sweep) + spec.choices(Tune)) > MAX_VARIANTS:
        raise InputError(f"{text!r} has more than {MAX_VARIANTS:,} combinations of values.")
    return spec


def _spec(node: ast.expr, kind: Kind) -> Spec:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        return Spec(_spec(node.left, kind).steps + _spec(node.right, kind).steps)
    if isinstance(node, ast.Name):
        node = ast.Call(node, [], [])
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
        raise SyntaxError
    return Spec((_step(lookup(kind, node.func.id), node, kind),))


def _step(component: Component, call: ast.Call, kind: Kind) -> Step:
    name = component.name
    if call.args and not component.takes("parts"):
        raise InputError(f"{name} takes its arguments by name: {component.signature}.")
    arguments: dict[str, Any] = {}
    for keyword in call.keywords:
        if keyword.arg is None:
            raise SyntaxError
        key = keyword.arg if keyword.arg in component.defaults else keyword.arg.lower()
        if key in arguments:
            raise InputError(f"{name} is given '{key}' twice.")
        value = _argument(keyword.value)
        values = value.values if isinstance(value, Sweep | Tune) else (value,)
        if not values:
            raise InputError(f"{name}({key}=...) is given no values to choose from.")
        for one in values:
            component.check(key, one)
        arguments[key] = value
    for argument, default in component.defaults.items():
        if default is inspect.Parameter.empty and argument not in arguments:
            raise InputError(f"{name} needs the argument '{argument}'.")
    # One spelling per step, however it was typed, so that runs and caches can match cells.
    ordered = {key: arguments[key] for key in component.defaults if key in arguments}
    return Step(component, ordered, tuple(_spec(part, kind) for part in call.args))


def _argument(node: ast.expr) -> Any:
    if isinstance(node, ast.List):
        return Sweep(tuple(map(_value, node.elts)))
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and not node.keywords:
        values = tuple(map(_value, node.args))
        if node.func.id.lower() == "tune":
            return Tune(values)
        if (
            node.func.id == "range"
            and 1 <= len(values) <= 3
            and all(type(v) is int for v in values)
        ):
            return Sweep(tuple(range(*values)[: MAX_VARIANTS + 1]))
    return _value(node)


def _value(node: ast.expr) -> Any:
    if isinstance(node, ast.Tuple):
        return tuple(map(_value, node.elts))
    if isinstance(node, ast.Name):
        return {"true": True, "false": False, "none": None}.get(node.id.lower(), node.id)
    if isinstance(node, ast.Constant | ast.UnaryOp):
        value = ast.literal_eval(node)
        if isinstance(value, int | str | None) or (type(value) is float and math.isfinite(value)):
            return value
    raise SyntaxError
