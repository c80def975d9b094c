"""The spec language: ``"l2norm | pca(dim=80)"`` to components. Parsed, never evaluated."""

import ast
import inspect
import itertools
import keyword
import math
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from bench.errors import InputError
from bench.registry import Component, Kind, lookup, stored_embeddings

MAX_SPEC_LENGTH = 4000
MAX_VARIANTS = 10_000
# Each level may double the work, as mirror does.
MAX_DEPTH = 6

_QUOTED = (
    # As Python reads it: raw, or with no backslash that could be a path's.
    r"\b[rR]{q}[^{q}]*{q}|{q}(?:[^{q}\\]|\\[\\'\"]|\\u[0-9a-f]{{4}})*{q}|{q}(?:\\[tnr])+{q}"
    r"|{q}([^{q}]*){q}"
)
_TEXT = "|".join(_QUOTED.format(q=quote) for quote in "'\"")
_BARE_PATH = r"(?<=file=)([^\s'\"(),|\[\]]*[./\\][^\s'\"(),|\[\]]*)(?=\s*[,)])"


@dataclass(frozen=True)
class Choice:
    values: tuple[Any, ...]


class Sweep(Choice):
    """``[16, 32]``: one cell per value."""

    def __repr__(self) -> str:
        return repr(list(self.values))


class Tune(Choice):
    """``tune(16, 32)``: one cell, its value chosen on validation faces."""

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

    @property
    def forks(self) -> bool:
        """Whether it hands its input to its parts as it is, so that each may start on its own."""
        return bool(self.parts) and self.component.is_built_in and not self.component.images

    def possible_arguments(self) -> Iterator[dict[str, Any]]:
        """Each set of arguments that the step can end up with, by sweeping or tuning."""
        return (self.arguments | chosen for chosen in self._combinations(Choice))

    def _combinations(self, choice: type[Choice]) -> Iterator[dict[str, Any]]:
        open_ = {k: v.values for k, v in self.arguments.items() if isinstance(v, choice)}
        for values in itertools.product(*open_.values()):
            yield dict(zip(open_, values, strict=True))

    def _variants(self, choice: type[Choice]) -> Iterator[tuple["Step", Settings]]:
        for parts in itertools.product(*(part.variants(choice) for part in self.parts)):
            for chosen in self._combinations(choice):
                own = {f"{self.component.name}.{k}": v for k, v in chosen.items()}
                step = Step(self.component, self.arguments | chosen, tuple(p for p, _ in parts))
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

    @property
    def models(self) -> list[str]:
        """The names of the given embeddings that it starts from."""
        return [*dict.fromkeys(s.component.name for s in self.walk() if s.component.stored)]

    @property
    def uses_embeddings(self) -> bool:
        return bool(self.models)

    @property
    def is_random(self) -> bool:
        return any(step.component.is_random for step in self.walk())

    def choices(self, choice: type[Choice] = Choice) -> list[Choice]:
        return [v for step in self.walk() for v in step.arguments.values() if isinstance(v, choice)]

    def variants(self, choice: type[Choice]) -> list[tuple["Spec", Settings]]:
        """One spec for each combination of the sweeps, or of the tuned values."""
        return [
            (Spec(tuple(step for step, _ in steps)), merge_settings(*(s for _, s in steps)))
            for steps in itertools.product(*(step._variants(choice) for step in self.steps))
        ]


def learns(*specs: Spec) -> bool:
    """Whether these specs need training faces."""
    steps = (step for spec in specs for step in spec.walk())
    tunes = any(spec.choices(Tune) for spec in specs)
    return tunes or any(step.component.learns(step.arguments) for step in steps)


def merge_settings(*settings: Settings) -> Settings:
    """Join settings; the second ``pca.dim`` becomes ``pca.dim#2``."""
    merged: Settings = {}
    for name, value in itertools.chain.from_iterable(s.items() for s in settings):
        names = itertools.chain([name], (f"{name}#{n}" for n in itertools.count(2)))
        merged[next(free for free in names if free not in merged)] = value
    return merged


def parse(text: str, kind: Kind, embeddings: Collection[str] = ()) -> Spec:
    """Read a spec, checking every name, argument and value against the registry.

    A representation may start with the name of one of the ``embeddings``, however it is spelt.
    Without arguments, such a name wins over a method's there.
    """
    spec, *more = parse_each(text, kind, embeddings)
    if more:
        raise InputError(f"{text!r} lists several pipelines, and this takes one.")
    return spec


def parse_each(text: str, kind: Kind, embeddings: Collection[str] = ()) -> list[Spec]:
    """A spec for each way through the text's lists of steps, as in ``[yunet, cascade] | lbp``."""
    if len(text) > MAX_SPEC_LENGTH:
        raise InputError(f"A spec is limited to {MAX_SPEC_LENGTH} characters.")
    if not text.strip():
        raise InputError(f"The {kind} spec is empty.")
    try:
        reader = _Reader(kind, list(embeddings) if kind == "representation" else [])
        whole = ast.parse(f"({reader.as_python(text)}\n)", mode="eval").body
        specs = [*map(reader.spec, _unlisted(whole))]
    except InputError:
        raise
    except (SyntaxError, ValueError, RecursionError):
        raise InputError(
            f"Cannot read the {kind} spec {text!r}: write steps as name(argument=value), "
            "joined by |, with text in quotes."
        ) from None
    if sum(math.prod(len(c.values) for c in spec.choices()) for spec in specs) > MAX_VARIANTS:
        raise InputError(f"{text!r} has more than {MAX_VARIANTS:,} combinations of values.")
    return specs


def _unlisted(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.List) and node.elts:
        return [one for item in node.elts for one in _unlisted(item)]
    if not isinstance(node, ast.BinOp):
        return [node]
    sides = _unlisted(node.left), _unlisted(node.right)
    if math.prod(map(len, sides)) > MAX_VARIANTS:
        raise InputError(f"A spec is limited to {MAX_VARIANTS:,} combinations of steps.")
    return [ast.BinOp(left, node.op, right) for left, right in itertools.product(*sides)]


@dataclass(frozen=True)
class _Reader:
    kind: Kind
    embeddings: list[str]

    def as_python(self, text: str) -> str:
        """With the backslashes of Windows paths doubled, and with bare paths and names such as
        ``vgg-2`` quoted."""
        odd = [name for name in self.embeddings if not _is_python(name)]
        names = "|".join(map(re.escape, sorted(odd, key=len, reverse=True))) or "(?!)"

        def quoted(match: re.Match[str]) -> str:
            return repr(match[match.lastindex]) if match.lastindex else match[0]

        bare = rf"(?<![^\s(,|])({names})(?=\s*(?:[),|]|$))|{_BARE_PATH}"
        return re.sub(f"{bare}|{_TEXT}", quoted, text)

    def spec(
        self, node: ast.expr, starts: bool = True, depth: int = 0, then: Spec | None = None
    ) -> Spec:
        """``starts``: nothing has been done to the faces before this node. ``then`` follows it."""
        if depth > MAX_DEPTH:
            raise InputError(f"Steps can be nested at most {MAX_DEPTH} deep.")
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
            right = self.spec(node.right, False, depth)
            return Spec(self.spec(node.left, starts, depth, right).steps + right.steps)
        if isinstance(node, ast.Constant) and str(node.value) in self.embeddings:
            node = ast.Name(str(node.value))
        if isinstance(node, ast.Name):
            node = ast.Call(node, [], [])
        if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
            raise SyntaxError
        name, bare = node.func.id, not (node.args or node.keywords)
        leads = (
            self.kind == "representation" and starts and not depth and name not in self.embeddings
        )
        component = (leads and _detector(name, then)) or self._component(name, starts, bare)
        step = Step(component, _arguments(component, node), (Spec(()),) * len(node.args))
        parts = (self.spec(part, starts and step.forks, depth + 1) for part in node.args)
        return Spec((replace(step, parts=tuple(parts)),))

    def _component(self, name: str, starts: bool, bare: bool) -> Component:
        if name in self.embeddings and starts and bare:
            return stored_embeddings(name)
        found = [other for other in self.embeddings if other.casefold() == name.casefold()]
        try:
            method = lookup(self.kind, name)
            if not (found and starts and bare and method.pretrained):
                return method
        except InputError as error:
            if not found:
                given = f" The embeddings are: {', '.join(self.embeddings)}."
                raise InputError(f"{error}{given * bool(self.embeddings)}") from None
        if not (starts and bare):
            raise InputError(
                f"{found[0]} names given embeddings, so it takes no arguments and must come "
                f"first, as in '{found[0]} | l2norm' or 'fuse({found[0]}, lbp)'."
            )
        return stored_embeddings(found[0])


def _detector(name: str, then: Spec | None) -> Component | None:
    """The detector of that name. ``dlib`` is a network too, unless what follows takes images."""
    with suppress(InputError):
        takes_images = then and any(step.component.images for step in then.walk())
        if not (lookup("representation", name).pretrained and takes_images):
            return None
    with suppress(InputError):
        return lookup("detector", name)
    return None


def _is_python(name: str) -> bool:
    """Whether Python's parser gives this name back as it is."""
    word = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    return word or bool(re.fullmatch(r"(0|[1-9]\d*)(\.\d)?", name))


def _arguments(component: Component, call: ast.Call) -> dict[str, Any]:
    name = component.name
    if call.args and not component.takes("parts"):
        raise InputError(f"{name} takes its arguments by name: {component.signature}.")
    arguments: dict[str, Any] = {}
    for given in call.keywords:
        if given.arg is None:
            raise SyntaxError
        key = given.arg if given.arg in component.defaults else given.arg.lower()
        if key in arguments:
            raise InputError(f"{name} is given '{key}' twice.")
        value = _argument(given.value)
        values = value.values if isinstance(value, Choice) else (value,)
        if not values:
            raise InputError(f"{name}({key}=...) is given no values to choose from.")
        for one in values:
            component.check(key, one)
        arguments[key] = value
    for argument, default in component.defaults.items():
        if default is inspect.Parameter.empty and argument not in arguments:
            raise InputError(f"{name} needs the argument '{argument}'.")
    # One spelling per step, however it was typed, so that runs and caches can match cells.
    return {key: arguments[key] for key in component.defaults if key in arguments}


def _argument(node: ast.expr) -> Any:
    if isinstance(node, ast.List):
        return Sweep(tuple(map(_value, node.elts)))
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and not node.keywords:
        values = tuple(map(_value, node.args))
        if node.func.id.lower() == "tune":
            return Tune(values)
        if node.func.id == "range" and len(values) <= 3 and set(map(type, values)) == {int}:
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
