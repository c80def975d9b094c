"""The distances of the pairs that show one person, a block of queries at a time."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from bench.arrays import Array
from bench.ranking.exact.blocks import cut, is_built_in
from bench.ranking.exact.matches import Matches, run_values
from bench.ranking.ranking import Search
from bench.threads import in_threads

# Working memory, temporaries included.
_BYTES_PER_PAIR = 160
_BYTES_PER_FEATURE = 32
_MOST_BYTES = 2**25


class GenuinePairs:
    """Computed afresh for each use, since a list of them would outgrow the ranks.

    A built-in distance's values are left as reduced values, which are in the same order.
    """

    def __init__(self, search: Search) -> None:
        self.space, self.matches = search.space, Matches.of(search)
        self.budget, self.threads = search.bytes_per_thread, search.threads
        # Where each column is in `matches.by_person`.
        self._places = np.argsort(self.matches.by_person)

    def ascending(self) -> Array:
        blocks = self.blocks(np.asarray)
        values = np.concatenate([np.empty(0), *(values for values, _, _ in blocks)])
        values.sort()
        return values

    def sum_by_query(self, weigh: Callable[[Array], Array]) -> Array:
        """``(k, queries)`` sums, given ``(k, pairs)`` weights for an array of values. When the
        queries are the gallery's faces, a pair counts for both of its own."""
        both = np.array_equal(self.space.query_rows, self.space.gallery_rows)
        sums = np.zeros((len(weigh(np.empty(0))), len(self.space.queries)))
        for rows, queries, columns in self.blocks(weigh):
            for total, weights in zip(sums, np.asarray(rows, float), strict=True):
                for side in (queries, columns) if both else (queries,):
                    np.add.at(total, side, weights)
        return sums

    def blocks(self, convert: Callable[[Array], Array]) -> Iterator[tuple[Array, Array, Array]]:
        """Some pairs at a time: their converted values, their queries and their columns."""
        sizes, space = self.matches.sizes, self.space
        matched = np.flatnonzero(sizes > (space.queries is space.gallery))
        matched = matched[np.argsort(self.matches.starts[matched], kind="stable")]
        costs = _BYTES_PER_PAIR * sizes[matched] + _BYTES_PER_FEATURE * space.gallery.shape[1]
        parts = cut(costs, min(self.budget // 2, _MOST_BYTES), self.threads)
        blocks = [matched[part] for part in parts]
        measure = partial(self._measure, convert)
        # A few at a time, or finished blocks would pile up.
        for first in range(0, len(blocks), self.threads):
            yield from in_threads(measure, blocks[first : first + self.threads], self.threads)

    def _measure(
        self, convert: Callable[[Array], Array], block: Array
    ) -> tuple[Array, Array, Array]:
        """The converted values of the block's pairs, with the query and the column of each."""
        space, chosen = self.space, self.matches.select(block)
        step = max(1, self.budget // (4 * _BYTES_PER_FEATURE * space.gallery.shape[1]))
        if is_built_in(space.distance) and space.queries is space.gallery:
            # A face's pairs with earlier ones are theirs.
            chosen = chosen._replace(starts=self._places[block] + 1)
        values = run_values(space.distance, space.queries[block], space.gallery, chosen[:3], step)
        queries, columns, counts = chosen.pairs()
        queries = block[queries]
        if space.queries is space.gallery:
            counts &= queries < columns
        return convert(values[counts]), queries[counts], columns[counts]
