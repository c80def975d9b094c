"""``audit``: labels that the faces contradict."""

from dataclasses import replace
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from bench.api.inputs import AuditInputs
from bench.cli.options import with_inputs

_ROWS = 5
_LISTS = {
    "suspects": (
        "Photos that look more like someone else",
        "name",
        "person",
        "looks_like",
        "score",
    ),
    "aliases": ("People who may have two names", "person", "other", "score"),
    "duplicates": ("Photos that are nearly the same", "name", "other_name", "distance"),
}


@with_inputs(AuditInputs)
def audit(inputs: AuditInputs) -> None:
    """List probable wrong labels, people under two names, and near-duplicates."""
    from bench.api.auditing import audit_of
    from bench.cli.terminal import Terminal

    out = Path(inputs.out or "reports/audit")
    found = audit_of(replace(inputs, out=out), Terminal())
    console = Console(markup=False, highlight=False, emoji=False)
    for name, (title, *texts, number) in _LISTS.items():
        rows = getattr(found, name)
        console.print(f"{title}: {len(rows):,}, in {out / name}.csv", style="bold", soft_wrap=True)
        columns = (Column(text.replace("_", " ").capitalize(), overflow="fold") for text in texts)
        table = Table(*columns, Column(number.capitalize(), justify="right"), box=box.SIMPLE_HEAD)
        for row in rows.head(_ROWS).to_dict("records"):
            table.add_row(*(Text(row[text]) for text in texts), f"{row[number]:.3g}")
        console.print(table if len(rows) else "")
    for note in found.notes:
        console.print(f"Note: {note}", style="yellow", soft_wrap=True)
    console.print("These are candidates, likeliest first: look before you act on one.")
    console.print(f"Page: {out / 'audit.html'}", style="bold", soft_wrap=True)
