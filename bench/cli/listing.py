"""``list``: the methods, suites and datasets that can be named."""

from collections.abc import Iterable
from typing import Annotated

from rich.padding import Padding
from rich.text import Text

from bench.cli.options import flag

HEADINGS = {
    "representation": "Representations",
    "distance": "Metrics: distances",
    "map": "Metrics: learned maps (followed by l2, or by a chained distance)",
    "rerank": "Metrics: re-rankers (these use the gallery)",
    "sampler": "Metrics: samplers of the training faces",
    "classifier": "Metrics: classifiers",
    "clusterer": "Metrics: clusterers",
    "searcher": "Metrics: searchers (these replace exact ranking)",
    "protocol": "Protocols",
    "detector": "Face detectors (for prepare)",
}


def list_methods(
    plugin: Annotated[list[str] | None, flag("FILE", "A file that adds methods.")] = None,
) -> None:
    """Show every method with its arguments and defaults, and the suites and datasets."""
    from bench.api.listing import methods
    from bench.cli.terminal import plain_console
    from bench.data.known_datasets import NAMED, cards
    from bench.suites.files import built_in_suites, read_suite

    console = plain_console()

    def section(heading: str, entries: Iterable[tuple[str, str]]) -> None:
        console.print(f"\n{heading}", style="bold underline")
        for name, summary in entries:
            console.print(Text(f"  {name}", style="cyan"), soft_wrap=True)
            console.print(Padding(summary, (0, 0, 0, 6), expand=False))

    table = methods(plugin or ())
    described = table.summary + table.needs.map(lambda needs: f" Needs {needs}." * bool(needs))
    for role, heading in HEADINGS.items():
        rows = table.role == role
        section(heading, zip(table.signature[rows], described[rows], strict=True))
    section("Suites", ((name, read_suite(name)[0].description) for name in built_in_suites()))
    section("Datasets", ((name, cards()[name].title) for name in NAMED))
