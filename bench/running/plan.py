"""A suite to its list of cells. Every spec is checked here, before any data is read."""

import copy
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bench.errors import InputError
from bench.metrics.stages import Stages
from bench.protocols.defaults import with_task
from bench.registry import Kind
from bench.results.manifest import Experiment, Point, Published, Series
from bench.spec import Spec, Step, Sweep, Tune, learns, merge_settings, parse, parse_each
from bench.suites.files import PublishedFile, Suite, SuiteExperiment

MAX_CELLS = 20_000
# An argument's = comes after a bracket.
_NAMED = re.compile(r"([^(<=|]*[^(<=|\s])\s*=(.*)", re.DOTALL)

# A spec, and what tables and sentences call it, if not by its text.
Named = tuple[Spec, str]


def named(text: str, kind: Kind, given: dict[str, Spec], embeddings: Sequence[str] = ()) -> Named:
    """From ``SPEC`` or ``NAME=SPEC``. ``given`` has the specs that stand for Python objects."""
    first, *more = each_named(text, kind, given, embeddings)
    if more:
        raise InputError(f"This takes one {kind}. `bench run` compares several.")
    return first


def each_named(
    text: str, kind: Kind, given: dict[str, Spec], embeddings: Sequence[str] = ()
) -> list[Named]:
    """Where the text lists steps, a name gains those that tell its specs apart."""
    match = None if text in given else _NAMED.fullmatch(text)
    name, text = (match[1].strip(), match[2].strip()) if match else ("", text)
    specs = [given[text]] if text in given else parse_each(text, kind, embeddings)
    shared = set.intersection(*({*map(str, spec.steps)} for spec in specs))
    owns = (", ".join(s for s in map(str, spec.steps) if s not in shared) for spec in specs)
    return [
        (s, f"{name}({own})" if name and own else name) for s, own in zip(specs, owns, strict=True)
    ]


def protocol_spec(text: str) -> Spec:
    spec = parse(text, "protocol")
    if len(spec.steps) > 1:
        raise InputError(f"Protocols do not chain: '{spec}' must be a single step.")
    if spec.choices(Tune):
        raise InputError(f"A protocol cannot be tuned: sweep '{spec}' with a list instead.")
    return spec


@dataclass
class PlannedCell:
    """A cell's specs, which may still hold ``tune(...)``."""

    protocol: Spec
    representation: Spec
    metric: Spec
    names: tuple[str, str]  # of its representation and its metric
    repeats: int = 1  # seeds to run over, if it has randomness
    alone: bool = False  # no point of a method's sweep, so what it learned is kept as pictures


@dataclass
class Plan:
    """Cells, each listed once however many experiments name it."""

    suite: Suite
    given: dict[str, Spec] = field(default_factory=dict)  # for Python objects, by their text
    embeddings: Sequence[str] = ()  # their names; each is scored even if no spec names it
    only_embeddings: bool = False  # no other data, so a spec that names none follows each of them
    protocols: Sequence[Spec] = ()  # in place of the suite's own
    default_protocol: str = "disjoint"  # for experiments that state none

    def __post_init__(self) -> None:
        self.cells: list[PlannedCell] = []
        self._positions: dict[tuple[str, ...], int] = {}
        self._names: dict[tuple[Kind, str], str] = {}
        experiments = self.suite.filled_in()
        representations = [self._representations(one.representations) for one in experiments]
        metrics = [self._specs(one.metrics, "metric") for one in experiments]
        used = {name for own in representations for spec, _ in own for name in spec.models}
        representations[0] += [(self._stored(n), "") for n in self.embeddings if n not in used]
        self._settle_names("representation", [*itertools.chain(*representations)])
        self._settle_names("metric", [*itertools.chain(*metrics)])
        self.experiments = list(map(self._experiment, experiments, representations, metrics))

    def with_representations(self, specs: Sequence[Spec]) -> "Plan":
        """With these in place of ``representations``, under the same names."""
        new, plan = dict(zip(map(str, self.representations), specs, strict=True)), copy.copy(self)
        plan.cells = [replace(c, representation=new[str(c.representation)]) for c in self.cells]
        moved = {(p, str(new[r]), m): n for (p, r, m), n in self._positions.items()}
        plan._positions = self._positions | moved
        return plan

    @property
    def learns(self) -> bool:
        return any(learns(cell.representation, cell.metric) for cell in self.cells)

    @property
    def representations(self) -> list[Spec]:
        return [*{str(cell.representation): cell.representation for cell in self.cells}.values()]

    @property
    def classifies(self) -> bool:
        return all(cell.metric.steps[-1].component.role == "classifier" for cell in self.cells)

    def exact_cell(self, cell: PlannedCell) -> int | None:
        """The same cell without compression and without an index, if that is another one here."""
        specs = (cell.protocol, cell.representation, cell.metric)
        plain = [Spec(tuple(s for s in spec.steps if not _approximates(s))) for spec in specs]
        protocol, representation, metric = map(str, plain)
        key = protocol, representation or "raw", metric or "l2"
        return None if plain == list(specs) else self._positions.get(key)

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
                found.append((spec, name))
                continue
            steps = () if str(spec) == "raw" else spec.steps
            for model in self.embeddings:
                own = f"{model} | {name}" if name and len(self.embeddings) > 1 else name
                found.append((Spec(self._stored(model).steps + steps), own))
        return found

    def _specs(self, texts: Sequence[str], kind: Kind) -> list[Named]:
        found = [
            one for text in texts for one in each_named(text, kind, self.given, self.embeddings)
        ]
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
            name = self._name(kind, spec)
            if (first := specs.setdefault(name, str(spec))) != str(spec):
                raise InputError(f"Both '{first}' and '{spec}' are called {name}: rename one.")

    def _name(self, kind: Kind, spec: Spec) -> str:
        return self._names.get((kind, str(spec)), str(spec))

    def _experiment(self, asked: SuiteExperiment, *methods: list[Named]) -> Experiment:
        stated = [*map(protocol_spec, asked.protocol or [self.default_protocol])]
        protocols = self.protocols or stated
        protocols = [with_task(p, t) for p in protocols for t in self.suite.tasks] or protocols
        specs = [protocols, *([spec for spec, _ in own] for own in methods)]
        crossed = itertools.product(*({str(spec): spec for spec in own}.values() for own in specs))
        series = [self._series(p, r, m, asked.repeats or 1) for p, r, m in crossed]
        return Experiment(title=asked.title, description=asked.description, series=series)

    def _series(self, protocol: Spec, rep: Spec, metric: Spec, repeats: int) -> Series:
        alone = not (rep.choices(Sweep) or metric.choices(Sweep))
        points: dict[int, Point] = {}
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
            points[position] = Point(cell=position, settings=merge_settings(*settings))
        return Series(
            protocol=str(protocol),
            representation=self._name("representation", rep),
            metric=self._name("metric", metric),
            points=list(points.values()),
        )

    def _published_protocol(self, text: str) -> Spec:
        """A paper cannot know where the user keeps a file, so ``pairs`` means the run's list."""
        spec = parse(text, "protocol")
        [step] = spec.steps
        own = (c.protocol for c in self.cells if c.protocol.steps[0].component is step.component)
        lacks_file = step.component.takes("file") and "file" not in step.arguments
        return next(own, spec) if lacks_file else spec

    def published(self, file: PublishedFile) -> list[Published]:
        """The file's figures whose cells are all in this plan."""
        entries = []
        for row in file.figures:
            protocol = self._published_protocol(row.protocol)
            methods = parse(row.representation, "representation"), parse(row.metric, "metric")
            variants = ([str(v) for v, _ in spec.variants(Sweep)] for spec in (protocol, *methods))
            cells = [self._positions.get(key) for key in itertools.product(*variants)]
            if None not in cells:
                common = row.model_dump(include={"source", "label", "tolerance", "remark"})
                common["cells"] = cells
                entries += [Published(**common, measure=m, value=v) for m, v in row.values.items()]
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
