"""What a stored run hands on to the next command: its winner, and where its data lies."""

import os
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bench.advice.answer import answer
from bench.api.datasets import by_name, models_of, several
from bench.api.inputs import Inputs, RunInputs
from bench.arrays import Array
from bench.data.formats import path_meant
from bench.data.known_datasets import NAMED
from bench.errors import InputError
from bench.results.manifest import Cell
from bench.results.run import Run, read_runs
from bench.results.standings import boards, standings

Given = TypeVar("Given", bound=Inputs)

_SOURCES = ("data", "embeddings", "scores")
_FILES = (*_SOURCES, "impostors", "pairs", "labels", "distractors", "leave_out")


def remembered(inputs: RunInputs, folder: Path) -> dict[str, Any]:
    """``Manifest.inputs``; empty if any of the data lives only in the caller's memory."""
    named = {k: v for k, v in inputs.given().items() if k in (*_FILES, "skip_missing")}
    named |= {"embeddings": models_of(inputs), "scores": by_name("--scores", inputs.scores)}
    start = os.getcwd()  # noqa: PTH109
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
    """A run's pick, and what one should know who measures it again.

    Attributes:
        ranked: The cells that give distances, in the order in which they would be taken.
        dataset: Which of the run's datasets they are of.
    """

    folder: Path
    runs: list[Run]
    dataset: int
    ranked: list[int]

    @classmethod
    def of(cls, folder: str | Path) -> "Winner":
        """What validation selected, or else the run's answer, or else the top of its table."""
        runs = read_runs(folder)
        first = next((n for n, run in enumerate(runs) if boards(run)), 0)
        dataset, pick = answer(runs).pick or (first, None)
        run, cells = runs[dataset], runs[dataset].manifest.cells
        found = [board for board in boards(run) if not run.task(board[0]).role]
        found.sort(key=lambda board: pick not in board)
        rows = [row for board in found for row in standings(run, board)]
        if not rows:
            raise InputError(f"{folder} has no scored pipeline that compares faces by distance.")
        if run.manifest.format_version == 1:  # it recommended none, and the best was taken
            pick = None
        order = sorted((row.cell for row in rows), key=lambda cell: cell != pick)
        selected = sorted(
            (c for c in order if cells[c].selected), key=lambda c: cells[c].uses_gallery
        )
        return cls(Path(folder), runs, dataset, [*dict.fromkeys([*selected, *order])])

    @property
    def run(self) -> Run:
        return self.runs[self.dataset]

    @property
    def cells(self) -> list[Cell]:
        return [self.run.manifest.cells[cell] for cell in self.ranked]

    @property
    def rivals(self) -> int:
        """How many pipelines it was chosen among, itself included."""
        return len({(cell.representation_spec, cell.metric_spec) for cell in self.cells})

    def with_data(self, inputs: Given) -> Given:
        """The inputs, with the run's own data if they name none."""
        if inputs.given().keys() & {*_SOURCES}:
            return inputs
        stored, data = dict(self.runs[0].manifest.inputs), self.run.manifest.data
        if not stored and data.card not in NAMED:
            raise InputError(
                f"{self.folder} does not say where its data, {data.name}, is: "
                "give it, or new data, with --data, --embeddings or --scores."
            )
        start = self.folder.resolve() / stored.get("from", "")
        reading = stored.pop("reading", {})
        stored, reading = (
            {
                name: _located(v, start) if name in _FILES else v
                for name, v in part.items()
                if v or v is False
            }
            for part in (stored or {"data": data.card}, reading)
        )
        if (datasets := several(stored.get("data"))) and not isinstance(inputs, RunInputs):
            stored["data"] = [*(datasets.values() if isinstance(datasets, dict) else datasets)][
                self.dataset
            ]
        if "scores" in stored:
            return self._with_scores(inputs, stored, reading)
        own = {f.name for f in fields(inputs)} - inputs.given().keys()
        recalled = {name: value for name, value in stored.items() if name in own}
        return replace(inputs, **recalled, reading=reading | inputs.reading)

    def _with_scores(self, inputs: Given, stored: dict[str, Any], reading: dict[str, Any]) -> Given:
        if not hasattr(inputs, "scores"):
            raise InputError(f"{self.folder} compared score files, so it has no pipeline to apply.")
        name, others = self.cells[0].representation, stored.get("impostors") or []
        others = [others] if isinstance(others, str) else others
        at = [*stored["scores"]].index(name)
        files: dict[str, Any] = {
            "scores": {name: stored["scores"][name]},
            "impostors": others[at : at + 1],
        }
        return replace(inputs, run=None, **files, reading=reading | inputs.reading)

    def choosers(self, cell: int) -> Array:
        """By name, the people who may have been scored in choosing it; nobody, without rivals."""
        run, people, person = self.run, self.run.faces["people"], self.run.faces["person"]
        if self.rivals == 1:
            return people[:0]
        tested = np.zeros(len(people), bool)
        for arrays in (arrays for (own, _), arrays in run.arrays.items() if own == cell):
            if "neighbours" not in arrays:  # nothing shows who was left out
                return people
            rows = np.append(arrays["queries"], arrays["neighbours"])
            tested[person[rows[rows >= 0]]] = True
        winner = run.manifest.cells[cell]
        if not winner.selected:
            return people[tested]
        # Validation scores the training people: the untested ones, if no split mixes the two.
        splits = next(p.splits for p in run.manifest.protocols if p.spec == winner.protocol)
        apart = len(splits) == 1 and splits[0].train_people <= np.sum(~tested)
        return people[~tested] if apart else people


def _located(value: Any, start: Path) -> Any:
    """A typed path as it is reached from here. Other text, such as a column's name, stays."""
    if isinstance(value, dict):
        return {name: _located(one, start) for name, one in value.items()}
    if isinstance(value, list):
        return [_located(one, start) for one in value]
    path = None if value in NAMED or not isinstance(value, str) else path_meant(start / value)
    return os.path.normpath(path) if path else value
