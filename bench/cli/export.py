"""``report`` and ``export``: stored runs as a page, or as tables and figures for a paper."""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli.options import flag, switch


def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run folders.")],
    out: Annotated[Path | None, flag("FILE", "With one run, its report.html by default.")] = None,
    no_thumbnails: Annotated[
        bool, switch("--no-thumbnails", "Leave out every picture. Labels and file names remain.")
    ] = False,
) -> None:
    """Rebuild the HTML report from stored results, or set several runs side by side."""
    from bench.api.exporting import write_report

    typer.echo(f"Report: {write_report(*runs, out=out, thumbnails=not no_thumbnails)}")


def export(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")],
    views: Annotated[
        list[str] | None, typer.Argument(metavar="[VIEW]...", help="Or 'all'. None lists them.")
    ] = None,
    format: Annotated[
        list[str] | None, flag("NAME", "csv or pdf (the defaults), md, tex, svg, png. Repeatable.")
    ] = None,
    out: Annotated[Path | None, flag("DIR", "For the files. Default: RUN/exports.")] = None,
    measure: Annotated[list[str] | None, flag("NAME", "Instead of the main. Repeatable.")] = None,
    cell: Annotated[
        list[int] | None, flag("N", "Show this pipeline, by results.csv's cell column. Repeatable.")
    ] = None,
    top: Annotated[int | None, flag("N", "Show only the N best pipelines.")] = None,
    overwrite: Annotated[bool, switch("--overwrite", "Replace files that differ.")] = False,
) -> None:
    """Write a run's tables as CSV, Markdown or LaTeX, and its figures as PDF, SVG or PNG."""
    from rich.table import Table

    from bench.api import exporting
    from bench.cli.terminal import plain_console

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
    plain_console().print(table)
    typer.echo("Name views after the run folder to write them, or 'all'.")
