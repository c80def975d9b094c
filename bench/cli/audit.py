"""``audit``: labels that the faces contradict."""

from dataclasses import replace
from pathlib import Path

from rich.table import Column, Table

from bench.api.inputs import AuditInputs
from bench.cli.options import with_inputs

_ROWS = 3
_HEADINGS = {
    "suspects": {"name": "Suspect photo", "person": "Filed as", "looks_like": "Looks like"},
    "aliases": {"person": "Person", "other": "May also be"},
    "duplicates": {"name": "Photo", "other_name": "Nearly the same as"},
}


@with_inputs(AuditInputs)
def audit(inputs: AuditInputs) -> None:
    """List probable wrong labels, people under two names, and near-duplicates."""
    from bench.api.auditing import audit_of
    from bench.cli.terminal import Terminal, plain_console

    out, console = Path(inputs.out or "reports/audit"), plain_console()
    found = audit_of(replace(inputs, out=out), Terminal())
    for name, headings in _HEADINGS.items():
        table = Table(*(Column(text, overflow="fold") for text in headings.values()), box=None)
        for row in getattr(found, name)[list(headings)].head(_ROWS).to_numpy():
            table.add_row(*row)
        if table.rows:
            console.print(table, "")
    for note in found.notes:
        console.print(f"Note: {note}", style="yellow", soft_wrap=True)
    console.print(f"The lists, likeliest first: {out / 'audit.html'}", soft_wrap=True)
    console.print(found.answer, style="bold", soft_wrap=True)
