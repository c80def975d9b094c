"""The one way from a run's inputs to its result, for Python and the command line."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bench.api.choosing import ready, recalled
from bench.api.datasets import by_name, several, systems_of
from bench.api.inputs import RunInputs
from bench.api.planning import Listed, lists_of, planned
from bench.api.result import Result, save
from bench.api.twins import SILENT, Watcher, twin
from bench.api.winners import remembered
from bench.errors import Caution, MethodCaution, SelectionCaution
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

    def folder_for(suite: str, names: Iterable[str]) -> Path | None:
        name = "-".join(["winner" if winner else suite or "run", *names]).lower()
        folder = inputs.out or (parent and parent / re.sub(r"\W+", "-", name)[:120])
        if folder:
            prepare_folder(folder, inputs.overwrite, [*protected, *inputs.paths()])
        return folder

    with unwinding_on_signals():
        if "scores" in inputs.given():
            runs, lacking = [*_of_scores(inputs)], list[str]()
            folder = folder_for("", by_name("--scores", inputs.scores))
        else:
            inputs, runners = planned(inputs)
            suite, lacking = runners[0].request.suite_name, runners[0].request.lacking
            folder = folder_for(suite, (one.faces.name for one in runners))
            runs = [_of_faces(one, resources, watcher, winner is None) for one in runners]
        for one in runs:
            one.manifest.command = command
        runs[0].manifest.inputs = remembered(inputs, folder) if folder else {}
        moved = save(runs, folder, inputs.overwrite) if folder else []
    cautions: list[Caution] = [*map(MethodCaution, [*_idle_flags(inputs, runs), *lacking])]
    if winner and winner.rivals > 1 and any(winner.saw(one.faces["people"]) for one in runs):
        text = "The run that chose this pipeline saw some of these people, which flatters it."
        cautions.append(SelectionCaution(f"{text} Give --data with others before you quote it."))
    return Result(runs, folder, moved, cautions)


def _of_scores(inputs: RunInputs) -> Iterator[Run]:
    """A run for each list of pairs that is a key to the scores, or one without."""
    from bench.running.score_files import run_of

    keys = lists_of(inputs.pairs)
    for name, file in keys or [Listed("", "")]:
        run = run_of(systems_of(inputs, file), inputs.threshold, inputs.jobs)
        run.manifest.margin = inputs.margin
        if name or len(keys) > 1:
            run.manifest.data.name = name or Path(file).stem
        yield run


def _of_faces(runner: Runner, resources: Resources, watcher: Watcher, tries_recipes: bool) -> Run:
    """``runner`` has checked the splits, before the long work of finding the faces."""
    request, faces = runner.request, runner.faces
    watcher.read(faces)
    given, tested = request.plan.representations, runner.tested
    while True:
        found, specs = ready(faces, given, resources, watcher, tested if tries_recipes else None)
        if found is not faces:
            runner = Runner(replace(request, plan=request.plan.with_representations(specs)), found)
        # A person with no face at all shifts the split, perhaps onto some who chose a recipe.
        if specs == given or runner.tested <= tested:
            break
        tested |= runner.tested
    with watcher.working("Scoring") as progress:
        return runner.run(resources, progress)


def _idle_flags(inputs: RunInputs, runs: list[Run]) -> Iterator[str]:
    cells = [cell for run in runs for cell in run.manifest.cells]
    seeds = {trial.seed for cell in cells for trial in cell.trials}
    if (inputs.repeats or 1) > len(seeds) == 1:
        remedy = "To repeat the split, give a protocol such as random_disjoint(repeats=5)."
        yield f"--repeats changed nothing, since no method here is random. {remedy}"
    if inputs.ranks and f"rank{inputs.ranks[0]}" not in run_measures(runs[0]):
        yield "--rank changed nothing, since no task here ranks a gallery: add --task retrieval."
