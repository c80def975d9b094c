"""DBSCAN at every threshold at once, from a minimum spanning tree (Borůvka's).

scikit-learn's holds every pair within the threshold: gigabytes, for one much photographed person.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

from bench.arrays import Array
from bench.metrics.space import Space
from bench.ranking.grouping.averages import BATCH, averages_for, by_content
from bench.ranking.grouping.tree import by_first_face
from bench.threads import in_parts


@dataclass(frozen=True, eq=False)
class Reach:
    """The links that join core faces from their ``height`` on; and each face's ``min_faces``
    nearest, itself first, with their distances. Faces go by their ``place``."""

    place: Array
    ends: Array
    height: Array
    nearest: Array
    distances: Array

    def cut(self, threshold: float) -> Array:
        """Each face's group. One that is no core joins the nearest core in reach, or is alone."""
        a, b = self.ends[:, self.height <= threshold]
        links = coo_array((np.ones(len(a)), (a, b)), (len(self.place),) * 2)
        within = self.distances <= threshold
        first = (within & within[self.nearest, -1]).argmax(axis=1)
        groups = connected_components(links, directed=False)[1]
        return by_first_face(groups[self.nearest[self.place, first[self.place]]])


def reach(space: Space, min_faces: int, up_to: float | None = None) -> Reach:
    order, features = by_content(space.gallery)
    faces, averages = np.arange(len(order)), averages_for(space.distance, features)
    nearest = np.repeat(faces[:, None], min_faces, axis=1)
    distances = np.full(nearest.shape, -np.inf, averages.dtype)
    # Each face's cheapest link out of its group. It stays a floor when that link is gone.
    groups, near, cost = faces, faces.copy(), distances[:, 0].copy()
    core, ends = distances[:, -1], np.empty((2, 0), np.int64)

    def find_nearest(some: slice) -> None:
        block, each = averages.unfinished(faces[some]), np.arange(len(faces[some]))
        for k in range(1, min_faces):
            block[each, nearest[some, k - 1]] = np.inf
            nearest[some, k] = block.argmin(axis=1)
            distances[some, k] = block[each, nearest[some, k]]

    def find_links(some: slice) -> None:
        own = rows[some]
        block = averages.unfinished(own)
        np.maximum(block, core, out=block)
        block[groups[own, None] == groups] = np.inf
        near[own], cost[own] = block.argmin(axis=1), np.maximum(block.min(axis=1), core[own])

    with threadpool_limits(1):
        list(in_parts(find_nearest, len(faces) * (min_faces > 1), BATCH, space.threads))
        cost, heights = np.maximum(cost, core), [np.empty(0)]
        limit = np.finfo(float).max if up_to is None else up_to
        while True:
            # The largest group need not look for a link: the others find it.
            looking = (groups != np.bincount(groups).argmax()) & (averages.finished(cost) <= limit)
            if not looking.any():
                break
            # No link costs less than the face's own core distance, which a denser neighbour's does.
            free = (core[nearest] <= core[:, None]) & (groups[nearest] != groups[:, None])
            near = np.where(free.any(axis=1), nearest[faces, free.argmax(axis=1)], near)
            known, cheapest = groups[near] != groups, np.full(len(faces), np.inf)
            np.minimum.at(cheapest, groups[known], cost[known])
            rows = faces[looking & ~known & (cost < cheapest[groups])]
            list(in_parts(find_links, len(rows), BATCH, space.threads))
            found = faces[looking & (groups[near] != groups) & (averages.finished(cost) <= limit)]
            found = found[np.argsort(cost[found], kind="stable")]
            found = found[np.unique(groups[found], return_index=True)[1]]
            ends = np.hstack([ends, [found, near[found]]])
            heights.append(averages.finished(cost[found]))
            links = coo_array((np.ones(ends.shape[1]), tuple(ends)), (len(faces),) * 2)
            groups = connected_components(links, directed=False)[1]
    return Reach(np.argsort(order), ends, np.hstack(heights), nearest, averages.finished(distances))
