"""The commands that put one pipeline to use."""

from dataclasses import replace
from pathlib import Path

import typer

from bench.api.inputs import AuditInputs, CalibrateInputs, CheckInputs, EnrolInputs, SearchInputs
from bench.cli.options import with_inputs
from bench.cli.terminal import Terminal, grid, number, print_cautions, say

_AUDIT_ROWS, _SEARCH_ROWS = 3, 20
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


@with_inputs(EnrolInputs)
def enrol(inputs: EnrolInputs) -> None:
    """Write a gallery of known people to search, or add to it and remove from it."""
    from bench.api.enrolling import enrolment

    gallery, said, cautions = enrolment(inputs, Terminal())
    say(f"{gallery.pipeline.representation} × {gallery.pipeline.metric}", *said)
    print_cautions(cautions)
    say(gallery.naming, f"{inputs.out} holds {gallery}.")


@with_inputs(SearchInputs)
def search(inputs: SearchInputs) -> None:
    """Say who each face in these photos is."""
    from bench.api.searching import find

    found = find(inputs, Terminal(), Path("reports"))
    gallery, pipeline, limit = found.gallery, found.gallery.pipeline, found.gallery.threshold
    if found.has_one_face:
        table = grid(number("Rank"), "Person", "Face", number("Distance"), *["Match"] * bool(limit))
        for row in gallery.nearest(found.faces).to_dict("records"):
            match = ["yes" if row["match"] else "no"] if limit else []
            cells = str(row["rank"]), row["person"], row["face"], f"{row['distance']:.4g}"
            table.add_row(*cells, *match)
    else:
        more = f"and {len(found.faces) - _SEARCH_ROWS:,} more" * (len(found.faces) > _SEARCH_ROWS)
        table = grid("Photo", number("Face"), "Person", number("Distance"), "Note", caption=more)
        for one in found.faces[:_SEARCH_ROWS]:
            distance = f"{one.distances[0]:.4g}" if len(one.rows) else ""
            table.add_row(one.photo, str(one.face or ""), one.person, distance, one.note)
    say(*pipeline.notes, f"{pipeline.representation} × {pipeline.metric}", table)
    print_cautions(found.cautions)
    say(*(f"Written: {file}" for file in found.files), gallery.naming)
    say(found.answer, style="bold")
