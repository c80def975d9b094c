"""``list`` and ``cache``: what can be named, and what is stored for reuse."""

from collections.abc import Iterable
from typing import Annotated

from rich.filesize import decimal
from rich.padding import Padding

from bench.cli.options import flag, switch
from bench.cli.terminal import say

_HOLDS = {"features": "features", "metrics": "fitted metrics", "cells": "results"}
HEADINGS = {
    "representation": "Representations",
    "distance": "Metrics: distances",
    "map": "Metrics: learned maps (followed by l2, or by a chained distance)",
    "rerank": "Metrics: re-rankers (these use the gallery)",
    "sampler": "Metrics: samplers of the training faces",
    "classifier": "Metrics: classifiers",
    "grouper": "Metrics: groupers (clusterers that take a threshold, after any distance)",
    "clusterer": "Metrics: clusterers (these are told the number of people)",
    "searcher": "Metrics: searchers (these replace exact ranking)",
    "protocol": "Protocols",
    "detector": "Face detectors (for prepare, or to start a representation)",
}


def list_methods(
    plugin: Annotated[list[str] | None, flag("FILE", "A file that adds methods.")] = None,
) -> None:
    """Show every method with its arguments and defaults, and the suites and datasets."""
    from bench.api.listing import methods
    from bench.data.known_datasets import NAMED, cards
    from bench.suites.files import built_in_suites, read_suite

    def section(heading: str, entries: Iterable[tuple[str, str]]) -> None:
        say(f"\n{heading}", style="bold underline")
        for name, summary in entries:
            say(f"  {name}", style="cyan")
            say(Padding(summary, (0, 0, 0, 6), expand=False))

    table = methods(plugin or ())
    described = table.summary + table.needs.map(lambda needs: f" Needs {needs}." * bool(needs))
    for role, heading in HEADINGS.items():
        rows = table.role == role
        section(heading, zip(table.signature[rows], described[rows], strict=True))
    section("Suites", ((name, read_suite(name)[0].description) for name in built_in_suites()))
    section("Datasets", ((name, cards()[name].title) for name in NAMED))


def cache(clear: Annotated[bool, switch("--clear", "Delete it all.")] = False) -> None:
    """Show the cache of features, fitted metrics and results, or clear it. It is personal data."""
    from bench.running.cache import Cache, cache_folder, cache_limit

    store = Cache(cache_folder())
    print(f"Cache: {store.folder} (FACEBENCH_CACHE moves it)")
    print(f"Limit: {decimal(cache_limit())} (FACEBENCH_CACHE_GB sets it)")
    for section, (entries, size) in store.usage().items():
        print(f"  {_HOLDS[section]:<15}{entries:>8,} entries {decimal(size):>10}")
    if clear:
        print(f"Cleared {decimal(store.clear())}.")
    else:
        print("Features of faces are personal data. Only you can read them; --clear deletes them.")
