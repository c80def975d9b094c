"""The one way from a run's inputs to its result, for Python and the command line."""

import re
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.api.choosing import recalled, with_faces_found, with_recipes
from bench.api.datasets import DEFAULT_DATA, by_name, several, systems_of
from bench.api.inputs import RunInputs
from bench.api.planning import for_data, lists_of, request_of, suite_name, with_their_lists
from bench.api.result import Result, save
from bench.api.twins import SILENT, Watcher, twin
from bench.api.winners import remembered
from bench.data.messages import about
from bench.errors import Caution, MethodCaution, SelectionCaution
from bench.representations.face_crop import may_find_faces
from bench.results.folder import prepare_folder
from bench.results.run import Run
from bench.results.table import run_measures
from bench.running.execution import Resources
from bench.running.runner import Runner
from bench.signals import unwinding_on_signals


@twin(RunInputs)
def run(inputs: RunInputs) -> pd.DataFrame:
    """Score every representation with every metric, and return the leaderboard.

    The table's ``result`` is a ``Result``, and its cautions are raised as warnings. Nothing is
    written without ``out``.
    """
    from bench.report.notebook import with_verdict

    given = inputs.deciding()
    if isinstance(inputs.data, tuple) and not several(inputs.data):
        given["data"] = ...
    call = ", ".join(f"{name}={_written(value)}" for name, value in given.items())
    result = carry_out(inputs, f"bench.run({call})")
    Caution.issue(result.cautions)
    table = with_verdict(result.table(), result.runs)
    # These survive copies and slices of the table, as an attribute does not.
    table.attrs = {"answer": result.answer.headline, "cautions": [*map(str, result.cautions)]}
    object.__setattr__(table, "result", result)
    return table


def _written(value: Any) -> str:
    """As Python, with ``...`` for what lives only in the caller's memory."""
    if isinstance(value, list | tuple) and len(value) <= 100:
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{name!r}: {_written(one)}' for name, one in value.items())}}}"
    if isinstance(value, str | Path):
        return repr(str(value))
    return repr(value) if isinstance(value, int | float) else "..."


def carry_out(
    inputs: RunInputs, command: str, watcher: Watcher = SILENT, parent: Path | None = None
) -> Result:
    """The results go to ``inputs.out``, or else to a folder named SUITE-DATA in ``parent``."""
    resources = Resources(
        inputs.jobs, inputs.scheduler, inputs.cache, inputs.memory_mb, inputs.cell_timeout
    )
    protected = inputs.paths()
    if inputs.run and inputs.overwrite:
        protected.append(inputs.run / "run.json")
    inputs, winner = recalled(inputs)
    if winner and not inputs.scores:
        inputs = winner.with_pipeline(inputs)

    def folder_for(names: list[str], on_vectors: bool = False) -> Path | None:
        folder = inputs.out
        if parent and not folder:
            suite = "winner" if winner else Path(suite_name(inputs, on_vectors) or "run").stem
            folder = parent / re.sub(r"\W+", "-", "-".join([suite, *names]).lower())[:120]
        if folder:
            prepare_folder(folder, inputs.overwrite, [*protected, *inputs.paths()])
        return folder

    lacking: list[str] = []
    with unwinding_on_signals():
        if "scores" in inputs.given():
            from bench.running.score_files import run_of

            runs = []
            for key in lists_of(inputs.pairs) or [None]:
                runs.append(
                    run_of(systems_of(inputs, key and key.file), inputs.threshold, inputs.jobs)
                )
                runs[-1].manifest.margin = inputs.margin
                if key and (key.name or len(lists_of(inputs.pairs)) > 1):
                    runs[-1].manifest.data.name = key.name or Path(key.file).stem
            folder = folder_for(list(by_name("--scores", inputs.scores)))
        else:
            request = request_of(inputs)
            if not inputs.names_data:
                inputs = replace(inputs, data=request.plan.suite.data or DEFAULT_DATA)
            specs, runners = request.plan.representations, []
            datasets = with_their_lists(inputs, photos=any(map(may_find_faces, specs)))
            watcher.note(lacking := [request.lacking] * bool(request.lacking))
            on_vectors = not any(faces.has_images for faces in datasets)
            for faces, lists in datasets.items():
                if on_vectors or lists:
                    request = request_of(inputs, on_vectors, lists)
                with about(faces.name) if len(datasets) > 1 else nullcontext():
                    runners.append(Runner(for_data(request, faces), faces))
            folder, runs = folder_for([faces.name for faces in datasets], on_vectors), []
            for runner in runners:
                watcher.read(runner.faces)
                own, faces = runner.request, runner.faces
                if not winner:  # a stored run's recipe stands
                    splits = [split for each in runner.splits.values() for split in each]
                    tested = np.concatenate([np.r_[s.query, s.gallery] for s in splits])
                    specs = own.plan.representations
                    faces, specs = with_recipes(faces, specs, tested, resources, watcher)
                    own = replace(own, plan=own.plan.with_representations(specs))
                faces = with_faces_found(faces, own.plan.representations, resources, watcher)
                if faces is not runner.faces:  # the first has checked the splits, before this work
                    runner = Runner(own, faces)
                with watcher.working("Scoring") as progress:
                    runs.append(runner.run(resources, progress))
        for one in runs:
            one.manifest.command = command
        runs[0].manifest.inputs = remembered(inputs, folder) if folder else {}
        moved = save(runs, folder, inputs.overwrite) if folder else []
    cautions: list[Caution] = [*map(MethodCaution, _idle_flags(inputs, runs))]
    cautions += map(MethodCaution, lacking if watcher is SILENT else [])
    if winner and winner.rivals > 1 and any(winner.saw(one.faces["people"]) for one in runs):
        text = "The run that chose this pipeline saw some of these people, which flatters it."
        cautions.append(SelectionCaution(f"{text} Give --data with others before you quote it."))
    return Result(runs, folder, moved, cautions)


def _idle_flags(inputs: RunInputs, runs: list[Run]) -> Iterator[str]:
    cells = [cell for run in runs for cell in run.manifest.cells]
    seeds = {trial.seed for cell in cells for trial in cell.trials}
    if (inputs.repeats or 1) > len(seeds) == 1:
        remedy = "To repeat the split, give a protocol such as random_disjoint(repeats=5)."
        yield f"--repeats changed nothing, since no method here is random. {remedy}"
    if inputs.ranks and f"rank{inputs.ranks[0]}" not in run_measures(runs[0]):
        yield "--rank changed nothing, since no task here ranks a gallery: add --task retrieval."
