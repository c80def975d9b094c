"""All pairs of a search at one threshold: the cases to keep, and the errors of each group."""

from collections.abc import Iterator
from itertools import combinations_with_replacement, product
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from bench.tasks.verification import Verified

_TILE_SIDE, _STRIP = 512, 1024


def kept_cases(search: Search, outcome: "Verified", limit: float) -> dict[str, Array]:
    """``photos``, ``distance`` and ``wrong`` of the genuine pairs, and then of false matches."""
    space, step = search.space, -(-int(outcome.pair_totals[0]) // MOST_GENUINE)
    parts, misses = [], 0
    for values, queries, columns in GenuinePairs(search).blocks(np.asarray):
        values = finished(space.distance, values)
        misses += int(np.sum(values > limit))
        # By the faces alone, so that every pipeline keeps the same pairs.
        kept = ((queries.astype(np.int64) * 7919 + columns) * 2654435761 >> 16) % step == 0
        parts.append(np.array([queries[kept], columns[kept], values[kept]]))
    # Where the ROC has counted the false matches, only those that will be kept are looked for.
    counted = outcome.roc_impostors[outcome.roc_thresholds == limit]
    enough = outcome.roc_thresholds[outcome.roc_impostors >= MOST_FALSE]
    reach = enough.min(initial=limit) if len(counted) else limit
    false, count = _nearest_of(_false_matches(search, outcome, reach))
    count = counted.max(initial=count)
    first, second, distance = np.hstack([*parts, false])
    rows = space.query_rows[first.astype(int)], space.gallery_rows[second.astype(int)]
    return {
        "photos": np.array(rows, np.int32),
        "distance": distance.astype(np.float32),
        "wrong": (distance > limit) | (np.arange(len(distance)) >= len(distance) - false.shape[1]),
        "threshold": np.array(limit),
        "totals": np.array([misses, count, outcome.pair_totals[1]]),
    }


def _nearest_of(parts: Iterator[tuple[Array, int]]) -> tuple[Array, int]:
    """Each part has the query, column and distance of some false matches, and its full count."""
    found, count = np.empty((3, 0)), 0
    for more, number in parts:
        found, count = np.hstack([found, more]), count + number
        found = found[:, nearest(found[2])] if found.shape[1] > MOST_FALSE else found
    return found, count


def _false_matches(search: Search, ranked: "Verified", limit: float) -> Iterator[tuple[Array, int]]:
    """Those among the listed neighbours; then those of faces whose lists were too short."""
    space, distance = search.space, search.space.distance
    is_square, is_own = space.queries is space.gallery, not is_built_in(distance)
    # A user's distance may differ with the order of the two faces, so it is always asked again.
    crowded = (ranked.distances[:, -1] <= limit) | is_own
    i, place = np.nonzero((ranked.distances <= limit) & ~crowded[:, None])
    j = np.searchsorted(space.gallery_rows, ranked.neighbours[i, place])
    counts = search.query_people[i] != search.gallery_people[j]
    counts &= (crowded[j] | (i < j)) if is_square else True
    sides = np.sort([i, j], axis=0) if is_square else (i, j)
    yield np.array([*sides, ranked.distances[i, place]])[:, counts], int(counts.sum())

    asking, reach = np.flatnonzero(crowded), np.nextafter(limit, np.inf)
    listed = asking if is_square else np.arange(len(space.gallery))
    if is_built_in(distance):  # its bounds are of reduced values, and ``finish`` has no inverse
        grid = np.geomspace(1e-200, 1e200, 2**18)
        reach = np.append(grid[distance.finish(grid.copy()) > limit], np.inf)[0]

    def tiles(part: slice) -> Iterator[tuple[Array, int]]:
        queries = space.queries[rows := asking[part]]
        for left in range(part.start * is_square, len(listed), _STRIP):
            gallery = space.gallery[columns := listed[left : left + _STRIP]]
            bounds, gain = lower_bounds(distance, queries, gallery)
            i, j = np.divmod(np.flatnonzero(bounds <= gain * reach), len(gallery))
            counts = search.query_people[rows[i]] != search.gallery_people[columns[j]]
            counts &= (rows[i] < columns[j]) | (not is_square)
            values = bounds[i := i[counts], j := j[counts]]
            if is_built_in(distance) and len(i):
                edges = np.searchsorted(i, np.arange(len(queries) + 1))
                runs = j, edges[:-1], edges[1:]
                values = distance.finish(run_values(distance, queries, gallery, runs))
            close = np.array([rows[i], columns[j], values])[:, values <= limit]
            yield close, close.shape[1]

    threads = 1 if is_own else search.threads
    yield from in_parts(lambda part: _nearest_of(tiles(part)), len(asking), _STRIP, threads)


def group_counts(
    search: Search, groupings: list[Levels], person: Array, limit: float
) -> dict[str, Array]:
    """A group of people has the pairs within it; groups of photos have them two by two."""
    space, names = search.space, list[str]()
    is_square = space.queries is space.gallery
    kept = {kind: [np.zeros((4, 0), np.int64)] for kind in ("genuine", "impostors", "partners")}
    for levels in groupings:
        asking, listed = levels.code[space.query_rows], levels.code[space.gallery_rows]
        of_people, codes = levels.is_of_people(person), np.setdiff1d(np.append(asking, listed), -1)
        couples = zip(codes, codes, strict=True)
        for one, other in couples if of_people else combinations_with_replacement(codes, 2):
            for a, b in {(one, other)} if is_square else {(one, other), (other, one)}:
                sides = np.flatnonzero(asking == a), np.flatnonzero(listed == b)
                for kind, who, *sums in _counts(search, sides, is_square and a == b, limit):
                    kept[kind].append(np.array([np.full(len(who), len(names)), who, *sums]))
            names.append(str(levels.key(one if of_people else levels.pair_code(one, other))))

    def summed(side: str, tiles: list[Array]) -> dict[str, Array]:
        code, who, errors, attempts = np.hstack(tiles)
        return side_counts(side, code, [who], errors, attempts)

    counted = summed("genuine", kept["genuine"]) | summed("impostors", kept["impostors"])
    # An impostor pair counts for both of its people, and once in the totals.
    counted["impostors"] = summed("impostors", kept["impostors"] + kept["partners"])["impostors"]
    return {"threshold": np.array(limit), "names": np.array(names, str)} | counted


def _counts(
    search: Search, sides: tuple[Array, Array], once: bool, limit: float
) -> Iterator[tuple[str, Array, Array, Array]]:
    """For these queries with these columns: a kind of pair, and people, errors and attempts."""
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
        genuine, impostors = counts & same, counts & ~same
        yield "genuine", people[0][q], (genuine & ~accepted).sum(1), genuine.sum(1)
        yield "impostors", people[0][q], (impostors & accepted).sum(1), impostors.sum(1)
        yield "partners", people[1][g], (impostors & accepted).sum(0), impostors.sum(0)
