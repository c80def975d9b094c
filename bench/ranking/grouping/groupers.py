"""The steps that end a metric spec by grouping faces at a threshold on its distance."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from bench.metrics.space import Space
from bench.registry import Estimator, metric

if TYPE_CHECKING:
    from bench.ranking.grouping.density import Reach
    from bench.ranking.grouping.tree import Tree


class _Grouper(Estimator):
    threshold: float | None = None

    @staticmethod
    def needs_training(arguments: Mapping[str, Any]) -> bool:
        return arguments.get("threshold") is None


@metric("linkage", role="grouper", learned=False)
class AverageLinkage(_Grouper):
    """Group the test faces: merge the nearest two groups while the average distance between their
    faces is at most the threshold. With none, it is chosen on the training faces."""

    def hierarchy(self, space: Space, up_to: float | None) -> "Tree":
        from bench.ranking.grouping.linkage import merges

        return merges(space, up_to=up_to)


@metric("dbscan", role="grouper", learned=False)
class Dbscan(_Grouper):
    """Group the test faces by DBSCAN: a face with min_faces within the threshold, itself included,
    joins all of them. With no threshold, it is chosen on the training faces."""

    min_faces: Annotated[int, Field(ge=1, le=100)] = 3

    def hierarchy(self, space: Space, up_to: float | None) -> "Reach":
        from bench.ranking.grouping.density import reach

        return reach(space, self.min_faces, up_to)
