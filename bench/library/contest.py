"""Which of several models groups a library best, from the pairs on which they disagree."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product, zip_longest
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bench.arrays import Array
from bench.library.known import Known, Pair, pair_of, sets_of
from bench.library.model import Model, spread_over
from bench.library.threshold import estimate

# So many disputes are asked. Beyond the sharpest, either model wins about as often.
DISPUTES = 60
_WRONGLY_NAMED = 0.1
# Disputes share people, so among equals on LFW a lead spreads this much wider than a coin's.
_WIDER = 1.15
_FACES_A_PART, _FACES_A_GROUP = 4, 16


class Duel(NamedTuple):
    """Of the ``disputes`` between two models, those that are settled are won or lost."""

    model: str
    rival: str
    won: int
    lost: int
    disputes: int

    def is_won(self, chance: float) -> bool:
        """Whether an equal would take such a lead, at any point, with at most this ``chance``.

        That is twice the chance of ending with it, so answers may be counted again and again.
        """
        length = max(self.won + self.lost, min(self.disputes, DISPUTES))
        return self.won - self.lost > -ndtri(chance / 2) * _WIDER * length**0.5


class Contest:
    """The ``leader`` has won most, or else is the first. ``duels`` are its own."""

    def __init__(self, models: Sequence[Model], known: Known) -> None:
        # All are cut into as many groups, so that none loses for a threshold that is a little off.
        made = [np.sum(m.tree.height <= estimate(m.tree)[0]) for m in models]
        self._models, self._known, self._merges = models, known, max(1, round(np.mean(made)))
        self._disputes: dict[tuple[Model, Model], dict[Pair, bool]] = {}
        for one, other in combinations(models, 2):
            self._disputes[one, other] = found = self._disputed(one, other)
            self._disputes[other, one] = {pair: not joins for pair, joins in found.items()}
        self.leader = max(models, key=lambda m: sum(d.won - d.lost for d in self._duels(m)))
        self.duels = self._duels(self.leader)
        self._unbeaten = [
            duel for duel in self.duels if not duel.is_won(_WRONGLY_NAMED / len(models))
        ]

    @property
    def is_decided(self) -> bool:
        return not self._unbeaten

    @property
    def is_worth_asking(self) -> bool:
        return any(self.questions())

    @property
    def pairs(self) -> set[Pair]:
        return {pair for disputes in self._disputes.values() for pair in disputes}

    def questions(self) -> Iterator[Pair]:
        """The leader's open disputes with each rival that it has not beaten, in turn."""
        models, each = {model.name: model for model in self._models}, []
        for duel in self._unbeaten:
            pairs = filter(self._known.is_open, self._disputes[self.leader, models[duel.rival]])
            each.append(islice(pairs, max(0, DISPUTES - duel.won - duel.lost)))
        yield from dict.fromkeys(pair for turn in zip_longest(*each) for pair in turn if pair)

    def _duels(self, model: Model) -> list[Duel]:
        duels = []
        for rival in (other for other in self._models if other is not model):
            disputes = self._disputes[model, rival].items()
            truths = ((self._known.same(pair), joins) for pair, joins in disputes)
            right = [same == joins for same, joins in truths if same is not None]
            won = sum(right)
            duels.append(Duel(model.name, rival.name, won, len(right) - won, len(disputes)))
        return duels

    def _disputed(self, one: Model, other: Model) -> dict[Pair, bool]:
        """Pairs that only one puts together, and whether it is the first.

        The sharpest come first: those that neither would change its mind about at a threshold
        nearby. Faces that both put together make a part. A part gives one pair at most, since more
        would be the same dispute counted again.
        """
        cuts = [model.tree.cut(model.tree.height[self._merges - 1]) for model in (one, other)]
        part = np.unique(cuts[0] * len(cuts[0]) + cuts[1], return_inverse=True)[1]
        sizes = np.bincount(part)[part]
        pairs = np.array([pair for cut in cuts for pair in _across(cut, part)], int).reshape(-1, 2)
        sharpness = np.min([abs(m.joining(pairs) - self._merges) for m in (one, other)], axis=0)
        found: dict[int, Pair] = {}
        for pair in pairs[np.argsort(-sharpness, kind="stable")].tolist():
            smaller = min(pair, key=lambda face: (sizes[face], part[face]))
            found.setdefault(part[smaller], pair_of(*pair))
        return {(a, b): bool(cuts[0][a] == cuts[0][b]) for a, b in found.values()}


def _across(groups: Array, part: Array) -> Iterator[Pair]:
    """Pairs from one group and two parts of it."""
    for rows in sets_of(groups):
        parts = sorted(sets_of(part[rows]), key=len)
        for faces in (rows[some] for some in parts[:-1]):
            others = spread_over(rows[part[rows] != part[faces[0]]], _FACES_A_GROUP)
            yield from product(spread_over(faces, _FACES_A_PART).tolist(), others.tolist())
