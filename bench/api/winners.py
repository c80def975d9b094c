"""What a stored run hands on to the next command: its winner, and where its data lies."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bench.advice.answer import answer
from bench.api.datasets import by_name, models_of, several
from bench.api.inputs import SOURCES, Inputs, RunInputs, ScoredInputs, as_list
from bench.api.planning import lists_of
from bench.data.faces import Faces
from bench.data.formats import path_meant, paths_meant
from bench.data.known_datasets import NAMED
from bench.errors import InputError
from bench.pipeline import pins
from bench.results.benchmarks import list_file
from bench.results.conditions import conditions
from bench.results.manifest import Cell
from bench.results.rows import Row
from bench.results.run import Run, read_runs
from bench.spec import Spec, parse

Given = TypeVar("Given", bound=Inputs)

# Never plug-ins: opening a run must not run its author's code.
_NAMED = (*SOURCES, "impostors", "pairs", "skip_missing")
_GIVE = "give it, or new data, with --data, --embeddings or --scores."


def remembered(inputs: RunInputs, folder: Path) -> dict[str, Any]:
    """``Manifest.inputs``; empty if any of the data lives only in the caller's memory."""
    named = {k: v for k, v in inputs.given().items() if k in _NAMED}
    named |= {"embeddings": models_of(inputs), "scores": by_name("--scores", inputs.scores)}
    named["pairs"] = [one.stored for one in lists_of(inputs.pairs)]
    start = str(Path.cwd())
    with suppress(ValueError):  # on another drive
        start = os.path.relpath(start, folder.resolve())
    try:
        return _plain(named | {"from": start, "reading": inputs.reading})
    except TypeError:
        return {}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(name): _plain(one) for name, one in value.items()}
    if isinstance(value, list | tuple) and len(value) <= 100:
        return [*map(_plain, value)]
    return value if isinstance(value, int | None) else os.fspath(value)


@dataclass(frozen=True, eq=False)
class Winner:
    """``dataset`` is which of the run's datasets speaks, and ``pick`` the cell of its answer."""

    folder: Path
    runs: list[Run]
    dataset: int
    pick: int | None
    groups: bool = False  # whether it is among the pipelines that end in linkage

    @classmethod
    def of(cls, folder: Path) -> "Winner":
        runs = read_runs(folder)
        first = next((n for n, run in enumerate(runs) if conditions(run)), 0)
        return cls(folder, runs, *(answer(runs).pick or (first, None)))

    def on(self, faces: Faces) -> "Winner":
        """If these faces are one of the run's datasets, that one speaks."""
        records = [run.manifest.data for run in self.runs]
        same = [n for n, data in enumerate(records) if data.fingerprint == faces.fingerprint]
        same += [n for n, data in enumerate(records) if data.name == faces.name]
        return replace(self, dataset=same[0]) if same else self

    def saw(self, people: Any) -> bool:
        return any(np.isin(people, run.faces["people"]).any() for run in self.runs)

    @property
    def run(self) -> Run:
        return self.runs[self.dataset]

    def grouping(self) -> "Winner":
        """The best at grouping, if the run measured that."""
        return replace(self, groups=bool(self._rows(groups=True)))

    def _rows(self, groups: bool) -> list[Row]:
        cells, role = self.run.manifest.cells, "grouper" if groups else None
        rows = [row for one in conditions(self.run) if one.role == role for row in one.rows]
        return [row for row in rows if not groups or _is_linkage(cells[row.cell])]

    @cached_property
    def cells(self) -> list[Cell]:
        """Those that give distances: what validation selected, then the answer, then by score."""
        run, cells = self.run, self.run.manifest.cells
        # The first format recommended nothing, and its best was taken.
        advises = run.manifest.format_version > 1
        rows = self._rows(self.groups)
        if not rows:
            raise InputError(f"{self.folder} has no scored pipeline that compares by distance.")

        def precedence(row: Row) -> tuple[bool, ...]:
            cell = cells[row.cell]
            advised = (row.cell == self.pick, row.recommended) if advises else ()
            return cell.selected, cell.selected and not cell.uses_gallery, *advised

        return [cells[row.cell] for row in sorted(rows, key=precedence, reverse=True)]

    @property
    def rivals(self) -> int:
        """How many pipelines it was chosen among, itself included."""
        return len({(cell.representation_spec, cell.metric_spec) for cell in self.cells})

    def specs(self, cell: Cell) -> tuple[Spec, Spec]:
        data, texts = self.run.manifest.data, (cell.representation_spec, cell.metric_spec)
        if not data.shape:
            raise InputError(f"{self.folder} compared score files, so it has no pipeline to apply.")
        if any(text.startswith("<") for text in texts):
            raise InputError(f"{cell.pipeline} was a Python object: pass that as rep= or metric=.")
        representation = parse(texts[0], "representation", data.embeddings)
        return self._with_its_models(representation), parse(texts[1], "metric")

    def _with_its_models(self, spec: Spec) -> Spec:
        """As it was typed, if that still names the files that were scored."""
        pinned, saved = self.run.manifest.pinned, self.folder / "run.json"
        with suppress(InputError):
            if not pinned or {*pins.of(spec)} <= {*pinned}:
                return spec
        spec = pins.followed(spec, pinned, saved)
        pins.check(pins.of(spec), pinned, saved)
        return spec

    def with_pipeline(self, inputs: Given) -> Given:
        """The inputs with its specs under their names, and only the embeddings that it uses."""
        cell, models = self.cells[0], models_of(inputs)
        specs = self.specs(cell)
        if specs[0].models or inputs.data is not None:
            models = winners_models(specs[0], models)
        rep, metric = (
            str(spec) if set(name) & set("(|") else f"{name}={spec}"
            for name, spec in zip((cell.representation, cell.metric), specs, strict=True)
        )
        return replace(inputs, run=None, rep=rep, metric=metric, embeddings=models)

    def with_data(self, inputs: Given) -> Given:
        """The inputs, with the run's own data if they name none."""
        if inputs.names_data:
            return inputs
        data = self.run.manifest.data
        stored = self.runs[0].manifest.inputs or {"data": data.card in NAMED and data.card}
        start = self.folder.resolve() / stored.get("from", "")
        named = {name: stored[name] for name in _NAMED if stored.get(name)}
        if not named:
            raise InputError(f"{self.folder} does not say where its data, {data.name}, is: {_GIVE}")
        if (datasets := several(named.get("data"))) and not isinstance(inputs, RunInputs):
            listed = datasets.values() if isinstance(datasets, dict) else datasets
            named["data"] = [*listed][self.dataset]
        if len(lists := lists_of(named.get("pairs"))) > 1 and not isinstance(inputs, RunInputs):
            own = (
                lists[self.dataset].file if "scores" in named else list_file(self.cells[0].protocol)
            )
            named["pairs"] = [one.stored for one in lists if one.file == own]
        if "scores" in named and isinstance(inputs, ScoredInputs):
            name, named["run"] = self.cells[0].representation, None
            # Flags for columns must each find theirs again, and a file may hold several systems.
            if name in named["scores"] and not {"column", "ignore"} & {*stored.get("reading", ())}:
                at = [*named["scores"]].index(name)
                named["impostors"] = as_list(named.get("impostors"))[at : at + 1]
                named["scores"] = {name: named["scores"][name]}
        elif "scores" in named:
            self.specs(self.run.manifest.cells[0])  # says why not
        if not isinstance(inputs, ScoredInputs) or inputs.pairs:
            named = {name: named[name] for name in SOURCES if name in named}
        reading = {k: v for k, v in stored.get("reading", {}).items() if k not in inputs.reading}
        for name in reading.keys() & {"labels", "distractors", "leave_out"}:
            # Labels may be a column's name.
            if name == "labels" and len(paths_meant(start / str(reading[name]))) > 1:
                reading[name] = str(start / reading[name])
            elif name != "labels" or path_meant(start / str(reading[name])):
                reading[name] = _located(reading[name], start)
        return replace(inputs, **_located(named, start), reading=reading | inputs.reading)


def _located(value: Any, start: Path) -> Any:
    """Paths that were typed in ``start``. A file of the same name elsewhere is not the run's."""
    if isinstance(value, dict):
        return {name: _located(one, start) for name, one in value.items()}
    if isinstance(value, list):
        return [_located(one, start) for one in value]
    if not isinstance(value, str) or value in NAMED:
        return value
    place = os.path.normpath(start / Path(os.path.expandvars(value)).expanduser())
    if not (path := path_meant(place)):
        raise InputError(f"The run's data is no longer at {place}: {_GIVE}")
    return str(path)


def winners_models(winner: Spec, given: dict[str, Any]) -> dict[str, Any]:
    """The embeddings that it uses. A lone one stands for its lone model, whatever its name."""
    if len(winner.models) == len(given) == 1:
        return dict(zip(winner.models, given.values(), strict=True))
    if missing := [f"--embeddings {name}=FILE" for name in winner.models if name not in given]:
        raise InputError(f"The winner, {winner}, works on embeddings: give {' '.join(missing)}.")
    return {name: given[name] for name in winner.models}


def _is_linkage(cell: Cell) -> bool:
    return parse(cell.metric_spec, "metric").steps[-1].component.name == "linkage"
