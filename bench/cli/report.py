"""``bench report``: rebuild the HTML report from stored results."""

from pathlib import Path
from typing import Annotated

import typer


def report(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="RUN...", help="Run folders. Several are set side by side."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The HTML file to write. With one run, its own report.html by default.",
        ),
    ] = None,
    no_thumbnails: Annotated[
        bool,
        typer.Option(
            "--no-thumbnails",
            help="Leave out every face and learned picture. Labels and file names remain.",
        ),
    ] = False,
) -> None:
    """Rebuild the HTML report from stored results, or set several runs side by side."""
    from bench.api.stored import write_report

    typer.echo(f"Report: {write_report(*runs, out=out, thumbnails=not no_thumbnails)}")
