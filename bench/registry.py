"""Names to components. One decorator adds a representation, a metric or a protocol."""

import functools
import inspect
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Self, TypeVar, dataclass_transform, get_type_hints, overload

from pydantic import ConfigDict, TypeAdapter, ValidationError

from bench.arrays import Array
from bench.contract import Kind, LearnsSometimes, Role, has, settle_role
from bench.errors import InputError, UndefinedError, nearest

Factory = TypeVar("Factory", bound=Callable[..., Any])

# Where the built-ins are, in the order in which a name is looked for: the commonest first.
_PACKAGES: dict[Kind, tuple[str, ...]] = {
    "representation": ("bench.representations",),
    "metric": (
        "bench.metrics.fixed",
        "bench.metrics",
        "bench.ranking.rerank",
        "bench.ranking.indexes",
        "bench.ranking.grouping",
    ),
    "protocol": ("bench.protocols",),
    "detector": ("bench.detection.detectors",),
}
# A function's leading arguments are its data: (X), (queries, gallery) or (faces).
_DATA_ARGUMENTS: dict[Kind, int] = {"representation": 1, "metric": 2, "protocol": 1, "detector": 1}
# The run's seed, and the pipelines nested in a step such as fuse(a, b).
_SUPPLIED_ARGUMENTS = ("random_state", "parts")


@dataclass(frozen=True)
class Component:
    """A registered class or function.

    Attributes:
        images: Takes images ``(n, h, w)``. Other steps take rows ``(n, d)``.
        colour: Takes ``(n, h, w, 3)`` when the data has colour. Other steps get grey.
        landmarks: ``fit`` and ``transform`` take ``landmarks=``, ``(n, k, 2)`` or None.
        keeps_layout: Maps each feature to itself, so an image or a grid of histograms stays one.
        learned: Cannot run without training faces. The default for a class that is no distance.
        fixed: Ignores the training faces, so that all splits can share its features.
        pretrained: Runs a network that was trained elsewhere, so its features are embeddings.
        stored: Stands for embeddings that came with the faces.
        non_negative: Is undefined on signed features.
        extra: The package extra that it needs, and a module which that extra installs.
    """

    kind: Kind
    name: str
    factory: Callable[..., Any]
    role: Role
    images: bool = False
    colour: bool = False
    landmarks: bool = False
    keeps_layout: bool = False
    learned: bool = False
    fixed: bool = False
    pretrained: bool = False
    stored: bool = False
    non_negative: bool = False
    extra: tuple[str, str] | None = None

    @property
    def is_class(self) -> bool:
        return inspect.isclass(self.factory)

    @property
    def is_built_in(self) -> bool:
        return getattr(self.factory, "__module__", "").startswith(sum(_PACKAGES.values(), ()))

    @property
    def is_available(self) -> bool:
        return self.extra is None or find_spec(self.extra[1]) is not None

    @property
    def is_random(self) -> bool:
        return self.takes("random_state")

    @property
    def summary(self) -> str:
        return " ".join((inspect.getdoc(self.factory) or "").split("\n\n")[0].split())

    @functools.cached_property
    def _parameters(self) -> dict[str, inspect.Parameter]:
        parameters = list(inspect.signature(self.factory).parameters.values())
        own = parameters[0 if self.is_class else _DATA_ARGUMENTS[self.kind] :]
        return {p.name: p for p in own if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}

    @property
    def defaults(self) -> dict[str, Any]:
        """The arguments that a spec may give, with their defaults."""
        return {n: p.default for n, p in self._parameters.items() if n not in _SUPPLIED_ARGUMENTS}

    @property
    def signature(self) -> str:
        arguments = ["a, ..."] if self.takes("parts") else []
        arguments += [f"{name}={value!r}" for name, value in self.defaults.items()]
        return f"{self.name}({', '.join(arguments)})" if arguments else self.name

    def learns(self, arguments: Mapping[str, Any]) -> bool:
        """Whether it needs training faces, given these arguments."""
        asks = has(self.factory, LearnsSometimes) and self.factory.needs_training(arguments)
        return self.learned or asks

    def takes(self, argument: str) -> bool:
        return argument in self._parameters

    def check(self, argument: str, value: object) -> None:
        """Refuse an unknown argument, or a value that its annotation does not allow."""
        if argument not in self.defaults:
            hint = nearest(argument, self.defaults)
            raise InputError(f"{self.name} has no argument '{argument}'. {hint}")
        try:
            _validator(self.factory, argument).validate_python(value, strict=True)
        except ValidationError as error:
            wanted = " or ".join(dict.fromkeys(problem["msg"] for problem in error.errors()))
            wanted = wanted.replace("or Input should be", "or").replace("Input should", "it should")
            default = self.defaults[argument]
            raise InputError(
                f"{self.name}({argument}={value!r}) is not valid: {wanted} (default: {default!r})."
            ) from None

    def build(self, arguments: Mapping[str, Any], seed: int) -> Any:
        """An unfitted instance of a class, or a function with its arguments bound."""
        if self.extra and not self.is_available:
            raise UndefinedError(f"{self.name} needs the [{self.extra[0]}] extra")
        if self.is_random:
            arguments = {**arguments, "random_state": seed}
        bound = functools.partial(self.factory, **arguments)
        return bound() if self.is_class else bound


@functools.cache
def _validator(factory: Any, argument: str) -> TypeAdapter[Any]:
    function = factory.__init__ if inspect.isclass(factory) else factory
    try:
        annotation = get_type_hints(function, include_extras=True).get(argument, Any)
    except NameError:  # a plug-in's annotations may name things imported for type checkers only
        annotation = Any
    return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))


_components: dict[tuple[Kind, str], Component] = {}


@dataclass_transform(eq_default=False, field_specifiers=(field,))
class Estimator:
    """The base of the built-ins that are fitted. Each becomes a dataclass of its arguments."""

    _name = ""  # under which it is registered, for its messages

    def __init_subclass__(cls) -> None:
        dataclass(cls, eq=False)

    def fit(self, X: Array, y: Array | None = None, *more: Any, **named: Any) -> Self:
        self.notes_: list[str] = []
        self._fit(X, y, *more, **named)
        return self

    def _fit(self, *data: Any, **named: Any) -> None:
        """Some have nothing to prepare."""


class _Decorator:
    """``@representation``, or ``@representation("name", images=True)``; see Component."""

    def __init__(self, kind: Kind) -> None:
        self.kind = kind

    @overload
    def __call__(self, name: Factory, /) -> Factory: ...
    @overload
    def __call__(
        self, name: str | None = None, /, **traits: Any
    ) -> Callable[[Factory], Factory]: ...
    def __call__(self, name: Any = None, /, **traits: Any) -> Any:
        if callable(name):
            return self._register(None, {}, name)
        return functools.partial(self._register, name, traits)

    def _register(self, name: str | None, traits: dict[str, Any], factory: Factory) -> Factory:
        name = name or factory.__name__.lower()
        if not name.isidentifier():
            raise InputError(f"'{name}' cannot be written in a spec: use letters, digits and _.")
        role = settle_role(self.kind, name, factory, traits.get("role"))
        learned = inspect.isclass(factory) and role not in ("distance", "rerank", "searcher")
        settings = {"learned": learned and not traits.get("fixed"), **traits, "role": role}
        component = Component(self.kind, name, factory, **settings)
        if not component.is_built_in and (_find(self.kind, name) or component).is_built_in:
            raise InputError(f"'{name}' is a built-in {self.kind}: choose another name.")
        if inspect.isclass(factory) and issubclass(factory, Estimator):
            factory._name = name
        _components[self.kind, name] = component
        return factory


representation = _Decorator("representation")
metric = _Decorator("metric")
protocol = _Decorator("protocol")
detector = _Decorator("detector")


def _find(kind: Kind, name: str | None) -> Component | None:
    """Imports the built-ins of this kind only until one has the name, so a run starts quickly."""
    modules = _modules(kind)
    while (kind, name) not in _components and (module := next(modules, None)):
        import_module(module)
    return _components.get((kind, name or ""))


def _modules(kind: Kind) -> Iterator[str]:
    for package in _PACKAGES[kind]:
        found = pkgutil.walk_packages(import_module(package).__path__, f"{package}.")
        # Kernels import numba, and register nothing.
        yield from (module.name for module in found if ".kernels" not in module.name)


def adopt(component: Component) -> None:
    """Register what another process has checked and registered."""
    _components[component.kind, component.name] = component


def _stored(X: Any) -> Any:
    """Embeddings that were given with the faces."""
    return X


def stored_embeddings(name: str) -> Component:
    """The step that stands for one of a run's sets of embeddings. It is never registered."""
    return _Stored("representation", name, _stored, "representation", stored=True)


class _Stored(Component):
    is_built_in = True


def components(kind: Kind | None = None) -> list[Component]:
    """Everything registered, by kind and name."""
    for each in [kind] if kind else _PACKAGES:
        _find(each, None)
    return [_components[key] for key in sorted(_components) if kind in (None, key[0])]


def lookup(kind: Kind, name: str) -> Component:
    """The named component. A learned map also serves as a step of a representation."""
    if found := _find(kind, name) or _find(kind, name.lower()):
        return found
    name = name.lower()
    if other := next((component for component in components() if component.name == name), None):
        if kind == "representation" and other.role == "map":
            return other
        first = (kind, other.kind) == ("representation", "detector")
        hint = f" It must come first, as in '{name} | fuse(lbp, hog)'." * first
        raise InputError(f"'{name}' is a {other.kind}, not a {kind}.{hint}")
    names = [component.name for component in components(kind)]
    raise InputError(f"Unknown {kind} '{name}'. {nearest(name, names)}")
