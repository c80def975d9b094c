"""What every command prints in the same way: the data, progress and cautions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer
from rich.console import Console

from bench.api.twins import Watcher
from bench.data.faces import Faces
from bench.data.known_datasets import in_own_words
from bench.errors import Caution
from bench.running.execution import Progress

_INTERRUPTED = 130
_MOST_CAUTIONS = 3
# Where output goes to a file or a pipe, nothing is gained by wrapping it at 80 columns.
_PIPED_WIDTH = 160


def plain_console(stderr: bool = False) -> Console:
    """One that prints users' text as it is."""
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    return console


def print_cautions(console: Console, cautions: Sequence[Caution], rest: str = "") -> None:
    """``rest`` names the file that holds them all, if one does."""
    shown = cautions[:_MOST_CAUTIONS] if rest and len(cautions) > _MOST_CAUTIONS + 1 else cautions
    for caution in shown:
        console.print(f"Note: {caution}", style="yellow", soft_wrap=True)
    if len(shown) < len(cautions):
        console.print(f"{len(cautions) - len(shown)} more notes are in {rest}.", style="yellow")


class Terminal(Watcher):
    def __init__(self, resumable: bool = False) -> None:
        self.console, self.resumable = plain_console(stderr=True), resumable

    def read(self, faces: Faces) -> None:
        from bench.api.inspecting import headline

        self.console.print(in_own_words(faces.card, headline(faces)), soft_wrap=True)
        for sentence in faces.guesses:
            self.console.print(f"  {sentence}", style="dim", soft_wrap=True)

    @contextmanager
    def working(self, doing: str) -> Iterator[Progress]:
        from rich import progress

        bar = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            console=self.console,
        )
        task = bar.add_task(doing, total=None)

        def update(done: int, cached: int, total: int) -> None:
            description = f"{doing} ({cached} from the cache)" if cached else doing
            bar.update(task, completed=done, total=total, description=description)

        try:
            with bar:
                yield update
        except KeyboardInterrupt:
            self.console.print("Stopped." + " The same command resumes the run." * self.resumable)
            raise typer.Exit(_INTERRUPTED) from None
