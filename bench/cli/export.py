"""``bench export``: a run's tables and figures as files for a paper."""

from pathlib import Path
from typing import Annotated

import typer


def export(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")],
    views: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[VIEW]...", help="What to write, or 'all'. Without any, the views are listed."
        ),
    ] = None,
    format: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="csv, md, tex, pdf, svg or png; repeatable. By default tables are CSV and "
            "figures PDF.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder for the files; by default RUN/exports."),
    ] = None,
    measure: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Show this measure instead of the main one; repeatable."),
    ] = None,
    cell: Annotated[
        list[int] | None,
        typer.Option(
            metavar="N",
            help="Show this pipeline, by the cell column of results.csv; repeatable.",
        ),
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="N", help="Show only the N best pipelines.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace files of the same name that differ.")
    ] = False,
) -> None:
    """Write a run's tables as CSV, Markdown or LaTeX, and its figures as PDF, SVG or PNG."""
    from rich.console import Console
    from rich.table import Table

    from bench.api import exporting

    found = exporting.export(
        run,
        *views or (),
        format=format or (),
        out=out,
        measure=measure or (),
        cell=cell or (),
        top=top,
        overwrite=overwrite,
    )
    if views:
        for file, part in zip(found["file"], found["limited_to"], strict=True):
            typer.echo(file)
            if part:
                typer.echo(f"  shows {part}", err=True)
        return
    table = Table("View", "Shows", "Formats", box=None, pad_edge=False)
    for view, rows in found.groupby("view", sort=False):
        table.add_row(str(view), "\n".join(rows["title"].unique()), max(rows["formats"], key=len))
    Console(markup=False, highlight=False, emoji=False).print(table)
    typer.echo("Name views after the run folder to write them, or 'all'.")
