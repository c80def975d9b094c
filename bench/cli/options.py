"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Data = Annotated[
    str | None,
    typer.Option(
        "--data", metavar="NAME|PATH", help="A dataset's name, a folder or a file. Default: orl."
    ),
]
Seed = Annotated[int, typer.Option(help="For splits and for methods with randomness.")]
Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE", help="A Python file that adds methods. Repeatable."),
]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither read nor write the cache.")]
