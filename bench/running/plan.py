"""A suite to its list of cells. Every spec is checked here, before any data is read."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bench.errors import InputError
from bench.metrics.stages import Stages
from bench.protocols.defaults import with_task
from bench.registry import Kind
from bench.results import manifest
from bench.spec import Spec, Step, Sweep, Tune, learns, merge_settings, parse
from bench.suites.schema import PublishedFile, Suite, SuiteExperiment

MAX_CELLS = 20_000
# An argument's = comes after a bracket.
_NAMED = re.compile(r"([^(<=|]*[^(<=|\s])\s*=(.*)", re.DOTALL)


class Named(NamedTuple):
    """A spec, and what tables and sentences call it, if not by its text."""

    spec: Spec
    name: str = ""


def named(text: str, kind: Kind, given: dict[str, Spec], embeddings: Sequence[str] = ()) -> Named:
    """From ``SPEC`` or ``NAME=SPEC``. ``given`` has the specs that stand for Python objects."""
    match = None if text in given else _NAMED.fullmatch(text)
    name, text = (match[1].strip(), match[2].strip()) if match else ("", text)
    return Named(given.get(text) or parse(text, kind, embeddings), name)


def protocol_spec(text: str) -> Spec:
    spec = parse(text, "protocol")
    if len(spec.steps) > 1:
        raise InputError(f"Protocols do not chain: '{spec}' must be a single step.")
    if spec.choices(Tune):
        raise InputError(f"A protocol cannot be tuned: sweep '{spec}' with a list instead.")
    return spec


@dataclass
class PlannedCell:
    """A cell's specs, which may still hold ``tune(...)``.

    Attributes:
        names: What its representation and its metric are called.
        repeats: Over how many seeds it runs, if it has randomness.
        alone: It is no point of a method's sweep, so what it learned is worth keeping as pictures.
    """

    protocol: Spec
    representation: Spec
    metric: Spec
    names: tuple[str, str]
    repeats: int = 1
    alone: bool = False


@dataclass
class Plan:
    """Cells, each listed once however many experiments name it.

    Attributes:
        given: Specs made from a caller's Python objects, by the text that stands for them.
        embeddings: The names of the given embeddings. Each is scored even if no spec names it.
        only_embeddings: There is no other data, so a spec that names none follows each of them.
        protocols: In place of the suite's own.
        default_protocol: For experiments that state none.
    """

    suite: Suite
    given: dict[str, Spec] = field(default_factory=dict)
    embeddings: Sequence[str] = ()
    only_embeddings: bool = False
    protocols: Sequence[Spec] = ()
    default_protocol: str = "disjoint"

    def __post_init__(self) -> None:
        self.cells: list[PlannedCell] = []
        self.experiments: list[manifest.Experiment] = []
        self._positions: dict[tuple[str, ...], int] = {}
        self._names: dict[tuple[Kind, str], str] = {}
        experiments = self.suite.filled_in()
        representations = [self._representations(one.representations) for one in experiments]
        metrics = [self._specs(one.metrics, "metric") for one in experiments]
        used = {name for own in representations for spec, _ in own for name in spec.models}
        representations[0] += [Named(self._stored(n)) for n in self.embeddings if n not in used]
        self._settle_names("representation", [*itertools.chain(*representations)])
        self._settle_names("metric", [*itertools.chain(*metrics)])
        for experiment, *methods in zip(experiments, representations, metrics, strict=True):
            stated = [*map(protocol_spec, experiment.protocol or [self.default_protocol])]
            protocols = self.protocols or stated
            asked = [with_task(p, task) for p in protocols for task in self.suite.tasks]
            self._add(experiment, asked or protocols, *([n.spec for n in own] for own in methods))

    def under(self, default_protocol: str) -> "Plan":
        is_same = self.protocols or default_protocol == self.default_protocol
        return self if is_same else replace(self, default_protocol=default_protocol)

    @property
    def learns(self) -> bool:
        return any(learns(cell.representation, cell.metric) for cell in self.cells)

    @property
    def classifies(self) -> bool:
        return all(cell.metric.steps[-1].component.role == "classifier" for cell in self.cells)

    def exact_cell(self, cell: PlannedCell) -> int | None:
        """The same cell without compression and without an index, if that is another one here."""
        specs = (cell.protocol, cell.representation, cell.metric)
        plain = [Spec(tuple(s for s in spec.steps if not _approximates(s))) for spec in specs]
        if plain == list(specs):
            return None
        protocol, representation, metric = map(str, plain)
        return self._positions.get((protocol, representation or "raw", metric or "l2"))

    def glossary(self) -> dict[str, str]:
        specs = (spec for cell in self.cells for spec in (cell.representation, cell.metric))
        used = {step.component.name: step.component for spec in specs for step in spec.walk()}
        return {name: used[name].summary for name in sorted(used)}

    def _stored(self, name: str) -> Spec:
        return parse(name, "representation", self.embeddings)

    def _representations(self, texts: Sequence[str]) -> list[Named]:
        found = []
        for spec, name in self._specs(texts, "representation"):
            if spec.uses_embeddings or not self.only_embeddings:
                found.append(Named(spec, name))
                continue
            steps = () if str(spec) == "raw" else spec.steps
            for model in self.embeddings:
                own = f"{model} | {name}" if name and len(self.embeddings) > 1 else name
                found.append(Named(Spec(self._stored(model).steps + steps), own))
        return found

    def _specs(self, texts: Sequence[str], kind: Kind) -> list[Named]:
        found = [named(text, kind, self.given, self.embeddings) for text in texts]
        for spec, _ in found:
            _check_combinations(spec)
            if kind == "metric":
                Stages.of(spec)
        return found

    def _settle_names(self, kind: Kind, methods: list[Named]) -> None:
        """A name holds for its spec throughout the run, and for each point of its sweep."""
        for spec, name in methods:
            for one, settings in [(spec, {}), *spec.variants(Sweep)] if name else ():
                values = ", ".join(f"{k.partition('.')[2]}={v!r}" for k, v in settings.items())
                own = f"{name}({values})" if values else name
                if (first := self._names.setdefault((kind, str(one)), own)) != own and not values:
                    raise InputError(f"'{one}' is called both {first} and {own}: give it one name.")
        specs: dict[str, str] = {}
        for spec, _ in methods:
            if (first := specs.setdefault(self._name(kind, spec), str(spec))) != str(spec):
                name = self._name(kind, spec)
                raise InputError(f"Both '{first}' and '{spec}' are called {name}: rename one.")

    def _name(self, kind: Kind, spec: Spec) -> str:
        return self._names.get((kind, str(spec)), str(spec))

    def _add(self, experiment: SuiteExperiment, *specs: Sequence[Spec]) -> None:
        crossed = itertools.product(*({str(spec): spec for spec in own}.values() for own in specs))
        series = [self._series(p, r, m, experiment.repeats or 1) for p, r, m in crossed]
        self.experiments.append(
            manifest.Experiment(
                title=experiment.title, description=experiment.description, series=series
            )
        )

    def _series(self, protocol: Spec, rep: Spec, metric: Spec, repeats: int) -> manifest.Series:
        alone = not (rep.choices(Sweep) or metric.choices(Sweep))
        points: dict[int, manifest.Point] = {}
        for variant in itertools.product(*(s.variants(Sweep) for s in (protocol, rep, metric))):
            chosen, settings = zip(*variant, strict=True)
            position = self._positions.setdefault(tuple(map(str, chosen)), len(self.cells))
            if position == MAX_CELLS:
                raise InputError(f"A run is limited to {MAX_CELLS:,} results: shorten its sweeps.")
            if position == len(self.cells):
                names = self._name("representation", chosen[1]), self._name("metric", chosen[2])
                self.cells.append(PlannedCell(chosen[0], chosen[1], chosen[2], names))
            cell = self.cells[position]
            cell.repeats, cell.alone = max(cell.repeats, repeats), cell.alone or alone
            points[position] = manifest.Point(cell=position, settings=merge_settings(*settings))
        return manifest.Series(
            protocol=str(protocol),
            representation=self._name("representation", rep),
            metric=self._name("metric", metric),
            points=list(points.values()),
        )

    def _published_protocol(self, text: str) -> Spec:
        """A paper cannot know where the user keeps a file, so ``pairs`` means the run's list."""
        spec = parse(text, "protocol")
        [step] = spec.steps
        if step.component.takes("file") and "file" not in step.arguments:
            own = (
                c.protocol for c in self.cells if c.protocol.steps[0].component is step.component
            )
            return next(own, spec)
        return spec

    def published(self, file: PublishedFile) -> list[manifest.Published]:
        """The file's figures whose cells are all in this plan."""
        entries = []
        for row in file.figures:
            specs = (
                self._published_protocol(row.protocol),
                parse(row.representation, "representation"),
                parse(row.metric, "metric"),
            )
            variants = ([str(v) for v, _ in spec.variants(Sweep)] for spec in specs)
            keys = list(itertools.product(*variants))
            if all(key in self._positions for key in keys):
                entries += [
                    manifest.Published(
                        **row.model_dump(include={"source", "label", "tolerance", "remark"}),
                        measure=measure,
                        value=value,
                        cells=[self._positions[key] for key in keys],
                    )
                    for measure, value in row.values.items()
                ]
        return entries


def _approximates(step: Step) -> bool:
    return step.component.role == "searcher" or step.component.name == "quantize"


def _check_combinations(spec: Spec) -> None:
    """A built-in's constructor refuses arguments that are valid alone but not together."""
    for step in spec.walk():
        component = step.component
        if component.is_built_in and component.is_class and component.is_available:
            for arguments in step.possible_arguments():
                component.build(arguments, seed=0)
