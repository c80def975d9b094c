"""``inspect``: what was read, and how."""

from pathlib import Path

import typer

from bench.api.inputs import InspectInputs
from bench.cli.options import with_inputs


@with_inputs(InspectInputs)
def inspect(inputs: InspectInputs) -> None:
    """Show what the data holds and how it is read, and draw a contact sheet. Default: orl."""
    from bench.api.inspecting import describe

    found = describe(inputs, Path("reports"))
    typer.secho(found.headline, bold=True)
    for title, lines in found.sections.items():
        typer.secho(f"\n{title}", bold=True)
        typer.echo("\n".join(f"  {line}" for line in lines))
    sheet = found.contact_sheet
    typer.echo(f"\nContact sheet: {sheet}" if sheet else "\nVectors have no contact sheet.")
