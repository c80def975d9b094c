"""What every command prints in the same way: lines, tables, the data, progress and cautions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer
from rich import box
from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from bench.api.twins import Watcher
from bench.errors import Caution

if TYPE_CHECKING:
    from bench.data.faces import Faces
    from bench.running.execution import Progress

_INTERRUPTED = 130
_MOST_CAUTIONS = 3
# Where output goes to a file or a pipe, nothing is gained by wrapping it at 80 columns.
_PIPED_WIDTH = 160


def console(stderr: bool = False) -> Console:
    """One that prints users' text as it is."""
    plain = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not plain.is_terminal:
        plain.width = _PIPED_WIDTH
    return plain


def say(*lines: RenderableType, style: str | None = None, stderr: bool = False) -> None:
    """Text is left for the terminal to wrap, so that a path can be copied whole."""
    for line in lines:
        console(stderr).print(line, style=style, soft_wrap=isinstance(line, str | Text))


def number(heading: str) -> Column:
    return Column(heading, justify="right", no_wrap=True)


def grid(*columns: str | Column, caption: str = "") -> Table:
    return Table(
        *(Column(one, overflow="fold") if isinstance(one, str) else one for one in columns),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
        caption=caption or None,
        caption_justify="left",
        min_width=min(len(caption), 78),
    )


def print_cautions(cautions: Sequence[Caution | str], rest: str = "") -> None:
    """``rest`` names the file that holds them all, if one does."""
    shown = cautions[:_MOST_CAUTIONS] if rest and len(cautions) > _MOST_CAUTIONS + 1 else cautions
    say(*(f"Note: {caution}" for caution in shown), style="yellow")
    if len(shown) < len(cautions):
        say(f"{len(cautions) - len(shown)} more notes are in {rest}.", style="yellow")


class Terminal(Watcher):
    def __init__(self, resumable: bool = False) -> None:
        self.resumable = resumable

    def read(self, faces: "Faces") -> None:
        from bench.api.inspecting import headline
        from bench.data.known_datasets import in_own_words

        say(in_own_words(faces.card, headline(faces)), stderr=True)
        self.note(faces.guesses)

    def note(self, sentences: Sequence[str]) -> None:
        say(*(f"  {sentence}" for sentence in sentences), style="dim", stderr=True)

    @contextmanager
    def working(self, doing: str) -> Iterator["Progress"]:
        from rich import progress

        counts = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
        name = progress.SpinnerColumn(), progress.TextColumn("{task.description}")
        bar = progress.Progress(*name, *counts, console=console(stderr=True))
        task = bar.add_task(doing, total=None)

        def update(done: int, cached: int, total: int) -> None:
            description = f"{doing} ({cached} from the cache)" if cached else doing
            bar.update(task, completed=done, total=total, description=description)

        try:
            with bar:
                yield update
        except KeyboardInterrupt:
            say("Stopped." + " The same command resumes the run." * self.resumable, stderr=True)
            raise typer.Exit(_INTERRUPTED) from None
