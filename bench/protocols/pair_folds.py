"""A list of pairs in folds, and which pairs and people may serve to judge each fold."""

import functools
from dataclasses import dataclass, field, replace

import numpy as np

from bench.arrays import Array, digest, looked_up, marked, numbered
from bench.errors import InputError
from bench.protocols.split import Split

# The fold of pairs that are kept out of a fit to set its threshold.
HELD = -1
_FOLDS = 10
_MANY_LINKS, _SAMPLE_STEP = 2**18, 64


@dataclass(frozen=True, eq=False, kw_only=True)
class PairSplit(Split):
    """``n`` pairs, whose faces are both the queries and the gallery."""

    sides: Array  # (2, n) rows of the faces; for templates, of their first photos
    same: Array
    fold: Array
    identity: Array  # each face's person, with people whom the list calls one merged
    subjects: Array  # the faces that may train, if their person is not tested
    scored: tuple[int, ...]  # the folds to score
    templates: bool = False  # the pairs are of templates, not of photos
    group: Array | None = None  # each pair's, or ""
    # The list's other columns, for its pairs of one person. ``only`` leaves them whole.
    attributes: dict[str, Array] = field(default_factory=dict)
    # (2, m) for the pairs skipped because a photo gave no face: its number among those, or -1.
    lost: Array = field(default_factory=lambda: np.empty((2, 0), int))
    remarks: tuple[str, ...] = ()  # sentences on how the list was read

    @functools.cached_property
    def fingerprint(self) -> str:
        rows = (self.train, self.query, self.sides, self.same, self.fold)
        return digest(*(r.astype("<i8") for r in rows), self.scored, self.templates, self.group)

    def _involved(self, pairs: Array) -> Array:
        """For each face, whether its person is in one of these pairs."""
        return marked(self.identity[self.sides[:, pairs]], len(self.identity))[self.identity]

    @functools.cached_property
    def _in_fold(self) -> Array:
        """By fold and face, whether the face's person is in one of the fold's pairs."""
        people = np.zeros((len(self.scored), len(self.identity)), bool)
        starts = self.fold.astype(np.min_scalar_type(-people.size)) * len(self.identity)
        for side in self.sides:
            places = np.flatnonzero(marked(starts + side, people.size))
            fold, face = np.divmod(places, len(self.identity))
            people[fold, self.identity[face]] = True
        return people.take(self.identity, axis=1)

    @property
    def shares_people(self) -> bool:
        """Whether anyone is in several folds."""
        return bool(self._in_fold.sum(axis=0).max() > 1)

    @functools.cached_property
    def keeps_apart(self) -> list[bool]:
        """By fold, whether half of each kind of the others' pairs have none of its people."""
        enough = [True] * len(self.scored)
        for kind in (self.same, ~self.same):
            if any(enough):  # the genuine pairs of a long list are few, and mostly settle it
                sides, folds = self.sides.compress(kind, axis=1), self.fold[kind]
                for fold in np.flatnonzero(enough):
                    apart = _without(self._in_fold[fold], sides)
                    enough[fold] = bool(2 * apart.sum() >= np.sum(folds != fold))
        return enough

    def _has_both(self, pairs: Array) -> bool:
        return bool(0 < self.same[pairs].sum() < pairs.sum())

    def for_threshold(self, fold: int, among: Array | slice = slice(None)) -> Array:
        """The other folds' pairs: without this fold's people, if that leaves half of each kind."""
        if len(self.scored) == 1:  # validation holds no pairs back, and takes its best threshold
            return self.fold[among] == (HELD if HELD in self.fold else fold)
        if self.keeps_apart[fold]:
            return _without(self._in_fold[fold], self.sides[:, among])
        return self.fold[among] != fold

    def for_learning(self, fold: int) -> "PairSplit | None":
        """One fold to score, the next to set its threshold, and all other people to train on.

        Where folds share people, as many next folds are taken as it needs to have half a fold's
        worth of pairs without the scored people. None if there are not so many.
        """
        tested = self.fold == fold
        apart, count = _without(self._involved(tested), self.sides), len(self.scored)
        for reach in range(1, count):
            held = apart & ((self.fold - fold) % count <= reach)
            if 2 * held.sum() >= tested.sum() and self._has_both(held):
                seen = self._involved(tested | held)
                # The others stay listed, so that settings can be validated on them.
                kept = tested | held | _without(seen, self.sides)
                folds = np.where(tested, fold, np.where(held, HELD, self.fold))
                return replace(self, fold=folds)._part(kept, tested | held, ~seen, fold)
        return None

    def for_validation(self) -> "PairSplit | None":
        """A third of the folds of training people as one, to be scored by a fit on the rest."""
        free = np.setdiff1d(self.fold, [*self.scored, HELD])
        tested = np.isin(self.fold, free[: -(-len(free) // 3)])
        if not self._has_both(tested):
            return None
        unseen = marked(self.train, len(self.identity)) & ~self._involved(tested)
        return replace(self, fold=np.zeros_like(self.fold))._part(tested, tested, unseen, 0)

    def _part(self, kept: Array, measured: Array, train: Array, scored: int) -> "PairSplit":
        if self.templates:
            rows = np.flatnonzero(self._involved(measured))
        else:
            rows = np.unique(self.sides[:, measured])
        train = self.subjects[train[self.subjects]]
        return replace(self.only(kept), train=train, query=rows, gallery=rows, scored=(scored,))

    def only(self, pairs: Array) -> "PairSplit":
        sides, same, fold = (values[..., pairs] for values in (self.sides, self.same, self.fold))
        group = None if self.group is None else self.group[pairs]
        return replace(self, sides=sides, same=same, fold=fold, group=group)


def _without(faces: Array, sides: Array) -> Array:
    """The pairs that have none of the marked faces."""
    return ~np.logical_or(*looked_up(faces, sides))


def linked(links: Array, count: int) -> Array:
    """A number for each of ``count`` people, shared by those whom a chain of links joins."""
    links = links[:, links[0] != links[1]]
    if not links.size:
        return np.arange(count, dtype=np.int32)
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    graph = coo_matrix((np.ones(links.shape[1], bool), tuple(links)), (count, count))
    return connected_components(graph, directed=False)[1]


def made_folds(kinds: Array, present: Array, people: Array, asked: int | None) -> Array:
    """Each kind of pair cut in order; but if folds would share people and need not, by people."""
    same = kinds[present]
    rarer = int(min(same.sum(), np.sum(~same)))
    count = asked or min(_FOLDS, max(2, rarer))
    if rarer < count:
        raise InputError(f"{count} folds need {count} pairs of each kind, and one has {rarer}.")
    in_order = np.empty(len(kinds), np.int8)
    for kind in (kinds, ~kinds):
        starts = -(-np.arange(count + 1) * np.count_nonzero(kind) // count)
        in_order[kind] = np.repeat(np.arange(count, dtype=np.int8), np.diff(starts))
    in_order = in_order[present]
    fold_of = np.zeros(people.max() + 1, np.int8)
    if len(same) > _MANY_LINKS:  # a sample mostly shows that all are linked, and none can be parted
        rough = linked(people[:, ::_SAMPLE_STEP], len(fold_of))
        if not np.ptp(rough[marked(people, len(fold_of))]):
            return in_order
    fold_of[people] = in_order
    if (fold_of[people] == in_order).all():
        return in_order

    circle = numbered(linked(people, len(fold_of))[people[0]])[1]
    shares = np.column_stack([np.bincount(circle, kind) / kind.sum() for kind in (same, ~same)])
    filled, dealt = np.zeros((count, 2)), np.empty(len(shares), np.int8)
    for one in np.argsort(-shares.sum(axis=1), kind="stable"):
        dealt[one] = np.argmin(filled @ shares[one])
        filled[dealt[one]] += shares[one]
    return dealt[circle] if filled.min() * count >= 0.5 else in_order
