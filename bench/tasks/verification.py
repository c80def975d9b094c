"""Verification: is this pair of faces one person? A pair is accepted up to a distance."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from types import MappingProxyType

import numpy as np

from bench.arrays import Array
from bench.errors import UndefinedError
from bench.ranking.searcher import Search
from bench.statistics.query_scores import QueryScores
from bench.statistics.staircase import Staircase
from bench.tasks.by_person import EER_BY_PERSON, equal_error_fields
from bench.tasks.group_counts import shared_threshold, side_counts
from bench.tasks.ranked import CMC, Ranked
from bench.tasks.setup import Setup
from bench.tasks.tally import (
    CURVES,
    MEASURES,
    Tally,
    by_measure,
    operating_points,
    roc_fields,
    tally_scores,
)
from bench.tasks.task import Measure, Task

_TILE_SIDE = 512
_AUC_MARKS = 2048


@dataclass(frozen=True, eq=False, kw_only=True)
class Verified(Ranked, Tally):
    """The queries' rankings, and the tally of all their pairs.

    Attributes:
        by_person: As in :mod:`bench.tasks.by_person`. Runs before the third format lack it.
    """

    by_person: dict[str, Array] = field(default_factory=dict)


def verify(search: Search, ranked: Ranked) -> tuple[Verified, float]:
    """Count every pair of the search. Also gives the threshold that groups share by default."""
    from bench.ranking.exact.pairs import pair_counts

    pairs = pair_counts(search)
    genuine = pairs.genuine
    if not (len(genuine) and pairs.impostors):
        raise UndefinedError("verification needs pairs of one person and pairs of two")
    stairs = Staircase(genuine, pairs.impostors_below, pairs.impostors_within, pairs.impostors)
    operating = operating_points(stairs)

    # For the AUC's interval, a pair's place among the impostors is read from a thinned ROC.
    marks = np.arange(len(genuine) - 1, -1, -(len(genuine) // _AUC_MARKS + 1))[::-1]
    farther = 1 - (stairs.below[marks] + stairs.within[marks]) / (2 * stairs.impostors)
    limits = np.append(np.inf, np.where(operating >= 0, genuine[operating], np.nan))[:, None]
    *counts, placed = pairs.sum_by_query(
        lambda found: np.vstack(
            [found <= limits, farther[np.searchsorted(genuine[marks[:-1]], found)]]
        )
    )
    asked, *accepted = np.array(counts, np.int32)
    # The next genuine distance is the first with at least the allowed false accepts.
    nearby = np.searchsorted(pairs.grid, genuine[np.minimum(operating + 1, len(genuine) - 1)])
    # Each grid value stands for the genuine pairs that are nearest to it in their order.
    reached = np.searchsorted(genuine, pairs.grid, side="right") / len(genuine)
    shares = np.diff(np.concatenate([[0], (reached[:-1] + reached[1:]) / 2, [1]]))
    outcome = Verified(
        **vars(ranked),
        **roc_fields(stairs),
        query_genuine=asked,
        query_accepted=by_measure(np.array(accepted)) | {"auc": placed},
        person_impostors=pairs.person_impostors,
        person_accepted=by_measure(pairs.person_within[:, nearby].T)
        | {"auc": pairs.person_within @ shares},
    )
    by_person = equal_error_fields(pairs, outcome, search.query_people)
    return replace(outcome, by_person=by_person), shared_threshold(stairs)


def _group_counts(search: Search, group: Array, of_people: bool, limit: float) -> dict[str, Array]:
    """A group of people has the pairs within it; a group of photos, the pairs of its queries."""
    from bench.ranking.exact.blocks import checked_distances

    space, people = search.space, (search.query_people, search.gallery_people)
    names, codes = np.unique(group, return_inverse=True)
    asking, listed = codes[space.query_rows], codes[space.gallery_rows]
    once = of_people and space.queries is space.gallery
    kept: dict[str, list[Array]] = {"genuine": [], "impostors": [], "partners": []}
    for code in np.unique(asking):
        sides = np.flatnonzero(asking == code), np.flatnonzero((listed == code) | (not of_people))
        tiles = (np.array_split(side, len(side) // _TILE_SIDE + 1) for side in sides)
        for q, g in product(*tiles):
            if not len(g) or (once and q[0] > g[-1]):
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

    def summed(side: str, *parts: str) -> dict[str, Array]:
        found = [np.zeros((4, 0), np.int64), *(tile for part in parts for tile in kept[part])]
        code, who, errors, attempts = np.hstack(found)
        return side_counts(side, code, [who], errors, attempts)

    # An impostor pair counts for both of its people, and once in the totals.
    both = {"impostors": summed("impostors", "impostors", "partners")["impostors"]}
    counted = summed("genuine", "genuine") | summed("impostors", "impostors") | both
    return {"threshold": np.array(limit), "names": names} | counted


class Verification(Task[Verified]):
    name = "verification"
    outcome = Verified
    main = "eer"
    leading = ("tar_at_0.01",)
    curves = MappingProxyType(CURVES | {"cmc": CMC})
    verb = "are paired with"

    def measures(self, ranks: Iterable[int] = ()) -> dict[str, Measure]:
        return MEASURES

    def ranked_by(self, outcomes: Sequence[Verified]) -> str:
        uneven = any(one.by_person and np.ptp(one.person_impostors) for one in outcomes)
        return EER_BY_PERSON if uneven else self.main

    def run(self, setup: Setup) -> Verified:
        from bench.protocols.parts import is_of_people

        if setup.stages.searcher:
            raise UndefinedError("verification compares every pair, so it takes no searcher")
        search, faces = setup.search(), setup.faces
        outcome, usual = verify(search, Ranked.found(setup, search))
        if "group" not in faces.columns:
            return outcome
        limit = usual if setup.threshold is None else setup.threshold
        groups = _group_counts(search, faces.columns["group"], is_of_people(faces, "group"), limit)
        return replace(outcome, groups=groups)

    def scores(self, outcome: Verified, person: Array, ranks: Iterable[int] = ()) -> QueryScores:
        return tally_scores(outcome, person)

    def group_counts(
        self, outcome: Verified, faces: Mapping[str, Array], threshold: float | None
    ) -> dict[str, Array]:
        return outcome.groups
