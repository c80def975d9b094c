"""What stands between features under a distance and the ranks of true matches."""

from typing import Protocol

from bench.ranking.ranking import Ranking, Search


class Searcher(Protocol):
    """The last step of a metric, registered with ``role="searcher"``. By default it is exact."""

    def rank(self, search: Search) -> Ranking:
        """Where each query's true matches stand, leaving out the query's own face."""


class ExactSearcher:
    """Ranks every true match, whatever the memory and the threads."""

    def rank(self, search: Search) -> Ranking:
        from bench.ranking.exact.counting import rank  # imports numba, which reports do without

        return rank(search)
