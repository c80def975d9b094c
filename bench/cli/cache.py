"""``cache``: show or clear what runs have stored for reuse."""

from typing import Annotated

import typer
from rich.filesize import decimal

_HOLDS = {"features": "features", "metrics": "fitted metrics", "cells": "results"}


def cache(clear: Annotated[bool, typer.Option("--clear", help="Delete it all.")] = False) -> None:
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
