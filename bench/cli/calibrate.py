"""``calibrate``: the threshold that holds for new people."""

from dataclasses import replace
from pathlib import Path

from bench.api.inputs import CalibrateInputs
from bench.cli.options import with_inputs

_MOST_NOTES = 4


@with_inputs(CalibrateInputs)
def calibrate(inputs: CalibrateInputs) -> None:
    """Find the threshold that keeps false matches under a target for new people."""
    from bench.api.calibrating import calibration_of
    from bench.cli.terminal import Terminal, plain_console, print_cautions
    from bench.report.calibration_page import findings, meaning

    out = Path(inputs.out or "reports/calibration")
    found, console = calibration_of(replace(inputs, out=out), Terminal()), plain_console()
    page, notes = out / "calibration.html", [*found.notes]
    for caution in found.cautions:
        notes.remove(str(caution))
    if found.pipeline:
        console.print(f"{found.pipeline.representation} × {found.pipeline.metric}", soft_wrap=True)
    for note in notes[:_MOST_NOTES]:
        console.print(note, style="dim", soft_wrap=True)
    for topic, sentence in findings(found).items():
        console.print(f"{topic}: {sentence}", soft_wrap=True)
    print_cautions(console, found.cautions, str(page))
    console.print(f"Page: {page}", meaning(found), sep="\n", soft_wrap=True)
    console.print(f"Threshold: {found.threshold}", style="bold")
