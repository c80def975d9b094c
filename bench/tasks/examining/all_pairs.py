"""All pairs of a search at one threshold: the cases to keep, and the errors of each group."""

from itertools import combinations_with_replacement, product

import numpy as np

from bench.arrays import Array
from bench.comparisons.from_faces import lower_bounds
from bench.protocols.groups import Levels
from bench.ranking.exact.blocks import checked_distances, finished, is_built_in
from bench.ranking.exact.genuine import GenuinePairs
from bench.ranking.exact.matches import run_values
from bench.ranking.ranking import Search
from bench.tasks.cases import MOST_FALSE, MOST_GENUINE, nearest
from bench.tasks.tally import side_counts
from bench.threads import in_parts

_TILE_SIDE, _STRIP = 512, 1024


def kept_cases(search: Search, limit: float, totals: Array) -> dict[str, Array]:
    """``photos``, ``distance`` and ``wrong`` of the genuine pairs, and then of false matches."""
    space, step = search.space, -(-int(totals[0]) // MOST_GENUINE)
    parts, misses = [], 0
    for values, queries, columns in GenuinePairs(search).blocks(np.asarray):
        values = finished(space.distance, values)
        misses += np.count_nonzero(values > limit)
        # By the faces alone, so that every pipeline keeps the same pairs.
        kept = ((queries.astype(np.int64) * 7919 + columns) * 2654435761 >> 16) % step == 0
        parts.append(np.array([queries[kept], columns[kept], values[kept]]))
    false, count = _false_matches(search, limit)
    first, second, distance = np.hstack([*parts, false])
    rows = space.query_rows[first.astype(int)], space.gallery_rows[second.astype(int)]
    return {
        "photos": np.array(rows, np.int32),
        "distance": distance.astype(np.float32),
        "wrong": (distance > limit) | (np.arange(len(distance)) >= len(distance) - false.shape[1]),
        "threshold": np.array(limit),
        "totals": np.array([misses, count, totals[1]]),
    }


def _false_matches(search: Search, limit: float) -> tuple[Array, int]:
    """Query, column and distance of the nearest, and how many there are in all."""
    space, distance = search.space, search.space.distance
    is_square, reach = space.queries is space.gallery, np.nextafter(limit, np.inf)
    if is_built_in(distance):  # its bounds are of reduced values, and ``finish`` has no inverse
        grid = np.geomspace(1e-200, 1e200, 2**18)
        reach = np.append(grid[distance.finish(grid.copy()) > limit], np.inf)[0]

    def pruned(*parts: Array) -> Array:
        found = np.hstack(parts)
        return found[:, nearest(found[2])] if found.shape[1] > MOST_FALSE else found

    def strip(rows: slice) -> tuple[Array, int]:
        queries, found, count = space.queries[rows], np.empty((3, 0)), 0
        for left in range(rows.start * is_square, len(space.gallery), _STRIP):
            gallery = space.gallery[left : left + _STRIP]
            bounds, gain = lower_bounds(distance, queries, gallery)
            i, j = np.divmod(np.flatnonzero(bounds <= gain * reach), len(gallery))
            counts = search.query_people[rows][i] != search.gallery_people[left + j]
            counts &= (rows.start + i < left + j) | (not is_square)
            values = bounds[i := i[counts], j := j[counts]]
            if is_built_in(distance) and len(i):
                edges = np.searchsorted(i, np.arange(len(queries) + 1))
                runs = j, edges[:-1], edges[1:]
                values = distance.finish(run_values(distance, queries, gallery, runs))
            close = np.array([rows.start + i, left + j, values])[:, values <= limit]
            found, count = pruned(found, close), count + close.shape[1]
        return found, count

    found, count = np.empty((3, 0)), 0
    threads = search.threads if is_built_in(distance) else 1
    for more, number in in_parts(strip, len(space.queries), _STRIP, threads):
        found, count = pruned(found, more), count + number
    return found, count


def group_counts(
    search: Search, groupings: list[Levels], person: Array, limit: float
) -> dict[str, Array]:
    """A group of people has the pairs within it; groups of photos have them two by two."""
    space, names = search.space, list[str]()
    kept: dict[str, list[Array]] = {"genuine": [], "impostors": [], "partners": []}
    for levels in groupings:
        asking, listed = levels.code[space.query_rows], levels.code[space.gallery_rows]
        of_people, codes = levels.is_of_people(person), np.setdiff1d(np.append(asking, listed), -1)
        couples = zip(codes, codes, strict=True)
        for one, other in couples if of_people else combinations_with_replacement(codes, 2):
            for a, b in {
                (one, other),
                (one, other) if space.queries is space.gallery else (other, one),
            }:
                sides = np.flatnonzero(asking == a), np.flatnonzero(listed == b)
                _count(
                    search,
                    sides,
                    space.queries is space.gallery and a == b,
                    limit,
                    len(names),
                    kept,
                )
            names.append(str(levels.key(one if of_people else levels.pair_code(one, other))))

    def summed(side: str, *parts: str) -> dict[str, Array]:
        found = [np.zeros((4, 0), np.int64), *(tile for part in parts for tile in kept[part])]
        code, who, errors, attempts = np.hstack(found)
        return side_counts(side, code, [who], errors, attempts)

    # An impostor pair counts for both of its people, and once in the totals.
    both = {"impostors": summed("impostors", "impostors", "partners")["impostors"]}
    counted = summed("genuine", "genuine") | summed("impostors", "impostors") | both
    return {"threshold": np.array(limit), "names": np.array(names, str)} | counted


def _count(
    search: Search,
    sides: tuple[Array, Array],
    once: bool,
    limit: float,
    code: int,
    kept: dict[str, list[Array]],
) -> None:
    """Add rows of code, person, errors and attempts for these queries with these columns."""
    space, people = search.space, (search.query_people, search.gallery_people)
    for q, g in product(*(np.array_split(side, len(side) // _TILE_SIDE + 1) for side in sides)):
        if not (len(q) and len(g)) or (once and q[0] > g[-1]):
            continue
        tile = checked_distances(space.distance, space.queries[q], space.gallery[g], len(g))
        accepted, same = tile <= limit, people[0][q, None] == people[1][g]
        rows = space.query_rows[q, None], space.gallery_rows[g]
        counts = rows[0] < rows[1] if once else rows[0] != rows[1]
        if search.query_cameras is not None and search.gallery_cameras is not None:
            counts &= ~(same & (search.query_cameras[q, None] == search.gallery_cameras[g]))
        for name, who, axis, attempts, wrong in (
            ("genuine", people[0][q], 1, counts & same, ~accepted),
            ("impostors", people[0][q], 1, counts & ~same, accepted),
            ("partners", people[1][g], 0, counts & ~same, accepted),
        ):
            sums = (attempts & wrong).sum(axis), attempts.sum(axis)
            kept[name].append(np.array([np.full(len(who), code), who, *sums]))
