"""Queries and gallery with the distance between them: what a metric hands to scoring."""

from dataclasses import dataclass

from bench.arrays import Array
from bench.contract import Distance


@dataclass(frozen=True, eq=False)
class Space:
    """Feature rows, without their labels."""

    distance: Distance
    queries: Array  # the very same object as the gallery when all faces query all others
    gallery: Array  # may be a read-only memory map
    query_rows: Array  # which face each query is: a face is never compared with itself
    gallery_rows: Array  # which face each gallery item is, ascending
    threads: int = 1  # how many a re-ranker's own searches may use
