"""``run``: score a suite and write its report."""

import shlex
from pathlib import Path

import typer

from bench.api.inputs import RunInputs
from bench.cli.options import with_inputs, words
from bench.cli.terminal import Terminal
from bench.errors import InputError


@with_inputs(RunInputs)
def run(inputs: RunInputs) -> None:
    """Score every representation with every metric, and write a report."""
    from bench.api.runs import carry_out
    from bench.cli.leaderboard import print_result

    command = shlex.join(["python", "-m", "bench", "run", *words(inputs, inputs.deciding())])
    result = carry_out(inputs, command, Terminal(resumable=inputs.cache), Path("reports"))
    print_result(result)
    if result.failed:
        raise typer.Exit(1)
    if not result.rows:
        raise InputError(f"Nothing was scored: {result.skipped[0].reason.rstrip('.')}.")
