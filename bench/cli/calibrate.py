"""``calibrate``: the threshold that holds for new people."""

from dataclasses import replace
from pathlib import Path

from rich.console import Console

from bench.api.inputs import CalibrateInputs
from bench.cli.options import with_inputs


@with_inputs(CalibrateInputs)
def calibrate(inputs: CalibrateInputs) -> None:
    """Find the threshold that keeps false matches under a target for new people."""
    from bench.api.calibrating import calibration_of
    from bench.cli.terminal import Terminal
    from bench.report.calibration_page import findings

    out = Path(inputs.out or "reports/calibration")
    found = calibration_of(replace(inputs, out=out), Terminal())
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.print(f"{found.pipeline.representation} × {found.pipeline.metric}")
    console.print(f"Threshold: {found.threshold}", style="bold")
    console.print(f"A distance at or under it is a match. It is set for {found.target}.\n")
    for topic, sentence in findings(found).items():
        console.print(f"{topic}: {sentence}")
    console.print()
    for note in found.notes:
        console.print(f"Note: {note}", style="yellow")
    console.print(
        "It holds for people and photos like these, not for other cameras or populations."
    )
    console.print(f"Pipeline: {out / 'pipeline.npz'}")
    console.print(f"Page: {out / 'calibration.html'}", style="bold")
