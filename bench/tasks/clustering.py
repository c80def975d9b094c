"""Clustering: do the training faces fall into their people?"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from bench.arrays import Array
from bench.contract import notes_of
from bench.protocols.split import Split
from bench.statistics.query_scores import QueryScores
from bench.tasks.classification import Classification, accuracy
from bench.tasks.setup import Setup
from bench.tasks.task import Outcome, Task


@dataclass(frozen=True, eq=False, kw_only=True)
class Clustered(Outcome):
    clusters: Array

    def matched(self, person: Array) -> tuple[Array, Array, Array, tuple[Array, Array]]:
        """The people, the clusters, how many faces each person has in each cluster, and the
        one-to-one pairing of those rows and columns that labels the most faces rightly."""
        from scipy.optimize import linear_sum_assignment

        people, row = np.unique(person[self.queries], return_inverse=True)
        clusters, column = np.unique(self.clusters, return_inverse=True)
        counts = np.zeros((len(people), len(clusters)), np.int32)
        np.add.at(counts, (row, column), 1)
        return people, clusters, counts, linear_sum_assignment(counts, maximize=True)


class Clustering(Task[Clustered]):
    name = "clustering"
    outcome = Clustered
    measured = Classification.measured
    main = "accuracy"
    role = "clusterer"
    instead = (
        "To group faces by person, run --suite library.",
        "Its methods need not be told the number of people, as these must, and on embeddings they "
        "do far better.",
    )

    def rows(self, split: Split) -> tuple[Array, Array]:
        return split.train, split.train

    def run(self, setup: Setup) -> Clustered:
        from bench.metrics.fitting import build

        assert setup.stages.decision is not None
        clusterer = build(setup.stages.decision, setup.queries, setup.seed)
        people = np.unique(setup.faces.person[setup.split.train])
        clusters = clusterer.fit_predict(setup.queries.values, len(people))
        setup.notes += notes_of(clusterer)
        return Clustered(queries=setup.split.train, clusters=clusters)

    def scores(self, outcome: Clustered, person: Array, ranks: Iterable[int] = ()) -> QueryScores:
        """Faces in a cluster that is paired with nobody count as wrong."""
        people, clusters, _, (rows, columns) = outcome.matched(person)
        owner = np.full(len(clusters), -1)
        owner[columns] = people[rows]
        return accuracy(outcome.queries, owner[np.searchsorted(clusters, outcome.clusters)], person)

    def chance(self, outcome: Clustered, person: Array, searched: int, measure: str) -> float:
        """Matching finds some order even in clusters that are dealt at random."""
        rng = np.random.default_rng(0)
        dealt = (replace(outcome, clusters=rng.permutation(outcome.clusters)) for _ in range(10))
        return float(np.mean([self.merit(one, person) for one in dealt]))
