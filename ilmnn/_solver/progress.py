"""What a verbose fit shows: a bar on a terminal or in a notebook, and lines in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import log

# Told after each round: the steps so far, the objective, and its estimated relative excess.
Report = Callable[[int, float, float], None]


@contextmanager
def progress(name: str, tol: float, verbose: bool) -> Iterator[Report]:
    """The bar fills as the objective's estimated excess falls, by equal factors, from 1 to tol."""
    if not verbose:
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    def status(iteration: int, objective: float) -> str:
        return f"iteration {iteration}: objective {objective:.6g}"

    console = Console()
    if not (console.is_terminal or console.is_jupyter):
        yield lambda step, objective, _: print(f"[{name}] {status(step, objective)}", flush=True)
        return
    columns = TextColumn(name), BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=console) as bar:
        task = bar.add_task("", total=1)

        def report(iteration: int, objective: float, excess: float) -> None:
            done = 1.0 if excess <= tol else log(excess) / log(tol) if excess < 1 else 0.0
            bar.update(task, completed=done, description=status(iteration, objective))

        yield report
