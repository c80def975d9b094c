"""The commands that put one pipeline to use."""

from dataclasses import replace
from pathlib import Path

import typer

from bench.api.inputs import AuditInputs, CalibrateInputs, CheckInputs, SearchInputs
from bench.cli.options import with_inputs
from bench.cli.terminal import Terminal, grid, number, print_cautions, say

_AUDIT_ROWS = 3
_AUDIT_HEADINGS = {
    "suspects": {"name": "Suspect photo", "person": "Filed as", "looks_like": "Looks like"},
    "aliases": {"person": "Person", "other": "May also be"},
    "duplicates": {"name": "Photo", "other_name": "Nearly the same as"},
}


@with_inputs(CalibrateInputs)
def calibrate(inputs: CalibrateInputs) -> None:
    """Find the threshold that keeps false matches under a target for new people."""
    from bench.api.calibrating import calibration_of
    from bench.report.calibration_page import findings, meaning

    out = inputs.out or Path("reports/calibration")
    found, page = calibration_of(replace(inputs, out=out), Terminal()), out / "calibration.html"
    if found.pipeline:
        say(f"{found.pipeline.representation} × {found.pipeline.metric}")
    say(*(note for note in found.notes if note not in map(str, found.cautions)), style="dim")
    say(*(f"{topic}: {sentence}" for topic, sentence in findings(found).items()))
    print_cautions(found.cautions, str(page))
    say(f"Page: {page}", meaning(found))
    say(f"Threshold: {found.threshold}", style="bold")


@with_inputs(CheckInputs)
def check(inputs: CheckInputs) -> None:
    """Test a saved threshold on new data. Exit with 1 if it is shown not to hold."""
    from bench.api.calibrating import check_of

    found = check_of(inputs, Terminal())
    say(*found.findings)
    print_cautions(found.cautions)
    say(found.answer, style="bold")
    if found.holds is False:
        raise typer.Exit(1)


@with_inputs(AuditInputs)
def audit(inputs: AuditInputs) -> None:
    """List probable wrong labels, people under two names, and near-duplicates."""
    from bench.api.auditing import audit_of

    out = inputs.out or Path("reports/audit")
    found = audit_of(replace(inputs, out=out), Terminal())
    for name, headings in _AUDIT_HEADINGS.items():
        table = grid(*headings.values())
        for row in getattr(found, name)[list(headings)].head(_AUDIT_ROWS).to_numpy():
            table.add_row(*row)
        if table.rows:
            say(table)
    print_cautions(found.notes)
    say(f"The lists, likeliest first: {out / 'audit.html'}")
    say(found.answer, style="bold")


@with_inputs(SearchInputs)
def search(inputs: SearchInputs) -> None:
    """Find the faces nearest to a photo, and draw them."""
    from bench.api.searching import find

    pipeline, found, picture = find(inputs, Terminal(), Path("reports/search.png"))
    limit = found.threshold
    table = grid(number("Rank"), "Person", "Face", number("Distance"), *["Match"] * bool(limit))
    for row in found.nearest.to_dict("records"):
        match = ["yes" if row["match"] else "no"] if limit else []
        cells = str(row["rank"]), row["person"], row["face"], f"{row['distance']:.4g}"
        table.add_row(*cells, *match)
    say(*pipeline.notes, f"{pipeline.representation} × {pipeline.metric}", table)
    print_cautions(found.cautions)
    if picture:
        say(f"Picture: {picture}")
    answer = f"Nearest: {found.nearest['person'][0]}. Whether it is them takes a threshold"
    if limit:
        purpose = f", calibrated for {limit.promise}" if limit.promise else ""
        say(f"The threshold is {limit.value}{purpose}.")
        answer = f"Answer: {found.person or 'nobody in the gallery'}"
    else:
        answer += " that covers this gallery." if pipeline.limit else ": see `bench calibrate`."
    say(answer, style="bold")
