"""What the tasks that rank a gallery share: their outcome, and the CMC curve."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.ranking.ranking import IndexRanking, Ranking, Search
from bench.tasks.setup import Setup
from bench.tasks.task import Curve, Outcome

_CMC_RANKS = 50
# The rank of a true match that an index did not return.
NOT_FOUND = 2**31 - 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Ranked(Outcome):
    """The queries with the fields of :class:`bench.ranking.ranking.Ranking`."""

    ranks: Array
    offsets: Array
    neighbours: Array
    distances: Array
    tied: Array
    depth: Array | None = None  # how many faces an index ranked for each query; None if all

    @staticmethod
    def found(setup: Setup, search: Search) -> "Ranked":
        found = setup.searcher.rank(search)
        arrays = {field.name: getattr(found, field.name) for field in fields(Ranking)}
        if isinstance(found, IndexRanking):
            setup.index = found
            arrays["ranks"] = np.where(found.ranks > 0, found.ranks, NOT_FOUND)
            arrays["depth"] = np.array(found.depth)
        return Ranked(queries=search.space.query_rows, **arrays)

    @property
    def first_match(self) -> Array:
        """The rank of each query's nearest true match; 0 if it has none."""
        matched = self.offsets[1:] > self.offsets[:-1]
        first = np.zeros(len(matched), np.int64)
        first[matched] = self.ranks[self.offsets[:-1][matched]]
        return first

    def nearest_wrong_person(self, person: Array) -> Array:
        """For each query; -1 if its stored neighbours are all true matches."""
        if not self.neighbours.shape[1]:
            return np.full(len(self.neighbours), -1)
        people = person[self.neighbours]
        wrong = (people != person[self.queries, None]) & (self.neighbours >= 0)
        nearest = np.arange(len(wrong)), wrong.argmax(axis=1)
        return np.where(wrong[nearest], people[nearest], -1)

    @property
    def first_answers(self) -> Array:
        """``(2, q)`` rows: each query, and the face that it found first or -1."""
        return np.array([self.queries, self.neighbours[:, 0]])

    def counted(self) -> dict[str, Array]:
        return super().counted() | {
            "unmatched": self.queries[np.diff(self.offsets) == 0],
            "tied": self.queries[self.tied.astype(bool)],
        }

    def followed_by(self, others: Sequence[Self]) -> Self:
        """One outcome from those of consecutive blocks of queries."""
        blocks = [self, *others]
        matches = np.concatenate([[0], *(np.diff(block.offsets) for block in blocks)])
        joined = {
            name: np.concatenate([getattr(block, name) for block in blocks])
            for name in ("queries", "ranks", "neighbours", "distances", "tied")
        }
        return replace(self, **joined, offsets=np.cumsum(matches, dtype=self.offsets.dtype))


def cmc(outcomes: Sequence[Ranked], person: Array) -> pd.DataFrame:
    """``rate``: the share of matched queries with a true match at or before each ``rank``."""
    ranks = np.arange(1, min(_CMC_RANKS, int(outcomes[0].depth or _CMC_RANKS)) + 1)
    firsts = (np.sort(first[first > 0]) for first in (one.first_match for one in outcomes))
    rates = [np.searchsorted(first, ranks, side="right") / len(first) for first in firsts]
    return pd.DataFrame({"rank": ranks, "rate": np.mean(rates, axis=0)})


CMC = Curve("CMC: a true match within the first k", "Rank k", "Share of queries", cmc, "rank")
