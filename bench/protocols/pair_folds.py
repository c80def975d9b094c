"""A list of pairs in folds, and which pairs and people may serve to judge each fold."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from bench.arrays import Array, digest
from bench.protocols.split import Split

# The fold of pairs that are kept out of a fit to set its threshold.
HELD = -1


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
    remarks: tuple[str, ...] = ()  # sentences on how the list was read

    @functools.cached_property
    def fingerprint(self) -> str:
        rows = (self.train, self.query, self.sides, self.same, self.fold)
        return digest(*(r.astype("<i8") for r in rows), self.scored, self.templates, self.group)

    @functools.cached_property
    def _people(self) -> Array:
        return self.identity[self.sides]

    def _involved(self, pairs: Array) -> Array:
        """For each person, whether they are in one of these pairs."""
        involved = np.zeros(len(self.identity), bool)
        involved[self._people[:, pairs]] = True
        return involved

    def apart_from(self, pairs: Array) -> Array:
        """The pairs that have no person in common with these."""
        first, second = self._involved(pairs)[self._people]
        return ~(first | second)

    def _has_both(self, pairs: Array) -> bool:
        return bool(0 < self.same[pairs].sum() < pairs.sum())

    def for_threshold(self, fold: int) -> Array:
        """The other folds' pairs: without this fold's people, if that leaves half of each kind."""
        if len(self.scored) == 1:  # validation holds no pairs back, and takes its best threshold
            return self.fold == (HELD if HELD in self.fold else fold)
        others, apart = self.fold != fold, self.apart_from(self.fold == fold)
        enough = all(2 * np.sum(apart & k) >= np.sum(others & k) for k in (self.same, ~self.same))
        return apart if enough else others

    def for_learning(self, fold: int) -> "PairSplit | None":
        """One fold to score, the next to set its threshold, and all other people to train on.

        Where folds share people, as many next folds are taken as it needs to have half a fold's
        worth of pairs without the scored people. None if there are not so many.
        """
        tested = self.fold == fold
        apart, count = self.apart_from(tested), len(self.scored)
        for reach in range(1, count):
            held = apart & ((self.fold - fold) % count <= reach)
            if 2 * held.sum() >= tested.sum() and self._has_both(held):
                unseen = ~self._involved(tested | held)[self.identity]
                # The others stay listed, so that settings can be validated on them.
                kept = tested | held | self.apart_from(tested | held)
                folds = np.where(tested, fold, np.where(held, HELD, self.fold))
                return replace(self, fold=folds)._part(kept, tested | held, unseen, fold)
        return None

    def for_validation(self) -> "PairSplit | None":
        """A third of the folds of training people as one, to be scored by a fit on the rest."""
        free = np.setdiff1d(self.fold, [*self.scored, HELD])
        tested = np.isin(self.fold, free[: -(-len(free) // 3)])
        if not self._has_both(tested):
            return None
        unseen = np.zeros(len(self.identity), bool)
        unseen[self.train] = True
        unseen &= ~self._involved(tested)[self.identity]
        return replace(self, fold=np.zeros_like(self.fold))._part(tested, tested, unseen, 0)

    def _part(self, kept: Array, measured: Array, train: Array, scored: int) -> "PairSplit":
        if self.templates:
            rows = np.flatnonzero(self._involved(measured)[self.identity])
        else:
            rows = np.unique(self.sides[:, measured])
        return replace(
            self,
            train=self.subjects[train[self.subjects]],
            query=rows,
            gallery=rows,
            sides=self.sides[:, kept],
            same=self.same[kept],
            fold=self.fold[kept],
            scored=(scored,),
            group=None if self.group is None else self.group[kept],
        )
