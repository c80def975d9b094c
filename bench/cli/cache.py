"""``cache``: show or clear what runs have stored for reuse."""

from typing import Annotated

import typer
from rich.filesize import decimal


def cache(clear: Annotated[bool, typer.Option("--clear", help="Delete it all.")] = False) -> None:
    """Show the cache of features, fitted metrics and cell results, or clear it."""
    from bench.running.cache import Cache, cache_folder, cache_limit

    store = Cache(cache_folder())
    usage = store.usage()
    print(f"Cache: {store.folder} (FACEBENCH_CACHE moves it)")
    print(f"Limit: {decimal(cache_limit())} (FACEBENCH_CACHE_GB sets it)")
    for section, (entries, size) in usage.items():
        print(f"  {section:<10}{entries:>8,} entries {decimal(size):>10}")
    if clear:
        store.clear()
        print(f"Cleared {decimal(sum(size for _, size in usage.values()))}.")
