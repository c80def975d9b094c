"""Error against discard, after ISO/IEC 29794-1: the errors left as the poorest photos go."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.diagnosis.factors import rates
from bench.pipeline.cutoff import Cutoff, Side
from bench.statistics.estimates import ALPHA
from bench.tasks.cases import Cases

BEST = "(best possible)"
SHARES = (0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
_JUDGED, _ADVISED = SHARES[1:7], SHARES[1:5]
# The advice drops the fewest photos that give this much of what dropping a fifth gives.
ENOUGH = 0.9
_MOST_UNKNOWN = 0.05
_SIDES: tuple[Side, Side] = ("low", "high")


@dataclass(frozen=True, eq=False)
class Photos:
    """The ``rows`` of some people's photos, and their genuine cases."""

    rows: Array
    cases: Cases

    def dropping(
        self, signal: str, side: Side, values: Array, shares: Sequence[float]
    ) -> tuple[list[Cutoff], list[Array]]:
        """Cut-offs that drop at most these shares, and which of all photos each one drops.

        Photos that lack the signal are the first to go.
        """
        sign, own = 1 if side == "low" else -1, values[self.rows]
        known = np.sort(sign * own[np.isfinite(own)])
        places = (np.array(shares) * len(own) + 1e-9).astype(int) + len(known) - len(own)
        cutoffs = [Cutoff(signal, side, float(sign * known[at])) for at in places.clip(0)]
        return cutoffs, [
            one.too_poor({signal: values}) & (share > 0)
            for one, share in zip(cutoffs, shares, strict=True)
        ]

    def left(self, dropped: Sequence[Array], weights: Array | None = None) -> tuple[Array, Array]:
        """The attempts and the error rate left after each of some ever larger sets of photos."""
        survives = (len(dropped) - np.sum(dropped, axis=0))[self.cases.judged].min(axis=0)
        weights = np.ones(len(survives)) if weights is None else weights
        attempts, errors = (
            np.bincount(survives, amounts, len(dropped) + 1)[::-1].cumsum()[::-1][1:]
            for amounts in (weights, weights * self.cases.wrong)
        )
        return attempts, errors / np.where(attempts > 0, attempts, np.nan)

    def curve(self, signal: str, side: Side, values: Array, shares: Sequence[float]) -> Array:
        """To choose by. Nobody counts for more than ten attempts, as in the tests of groups."""
        person, poor = self.cases.people[0], self.dropping(signal, side, values, shares)[1]
        return np.nan_to_num(self.left(poor, 1 / (9 + np.bincount(person))[person])[1], nan=1)

    def ranked(self, signals: Mapping[str, Array], shares: Sequence[float]) -> dict[str, Side]:
        """Each signal's poor side. The signal that leaves the fewest errors comes first."""
        usable = [n for n, v in signals.items() if np.isnan(v[self.rows]).mean() <= _MOST_UNKNOWN]
        found: dict[str, Side] = {}
        left = {(n, s): self.curve(n, s, signals[n], shares).mean() for n in usable for s in _SIDES}
        for name, side in sorted(left, key=left.__getitem__):
            found.setdefault(name, side)
        return found


@dataclass(frozen=True)
class Advice:
    """A cut-off that was chosen on some people, with what it does for the others.

    ``before`` and ``after`` are their error rate with its interval.
    """

    cutoff: Cutoff
    share: float
    before: tuple[float, float, float]
    after: tuple[float, float, float]
    people: tuple[int, int]


def discard(
    every: Cases, signals: Mapping[str, Array], rows: Array, person: Array, seed: int
) -> tuple[pd.DataFrame, Advice | None]:
    """Curves for the photos in ``rows``, of these people. Advice only if it is shown to help."""
    cases = every.among(every.genuine)
    people = np.random.default_rng(seed).permutation(np.unique(person))
    chooses = np.isin(np.arange(people.max() + 1), people[: len(people) // 2])
    whole = Photos(rows, cases)
    choosing, others = (
        Photos(rows[half[person]], cases.among(half[cases.people[0]]))
        for half in (chooses, ~chooses)
    )
    can_tell = cases.wrong.any() and len(choosing.cases.wrong) and len(others.cases.wrong)
    if not (can_tell and (sides := choosing.ranked(signals, _JUDGED))):
        return pd.DataFrame(), None
    error, tables = cases.error, []
    for name, side in sides.items():
        own, poor = whole.dropping(name, side, signals[name], SHARES)
        chosen, held = choosing.dropping(name, side, signals[name], SHARES)
        attempts, rate = whole.left(poor)
        columns = {
            "signal": name,
            "side": side,
            "discarded": SHARES,
            "cutoff": [one.value for one in own],
            error: rate,
            "attempts": attempts.astype(int),
            "dropped": [one[rows].mean() for one in poor],
            "held_out_cutoff": [one.value for one in chosen],
            f"held_out_{error}": others.left(held)[1],
        }
        tables.append(pd.DataFrame(columns))
    best = np.fmin.reduce([_best_possible(whole), *(table[error] for table in tables)])
    tables.append(pd.DataFrame({"signal": BEST, "discarded": SHARES, error: best}))
    table = pd.concat(tables, ignore_index=True).astype({"attempts": "Int64"})
    name, side = next(iter(sides.items()))
    advice = _advice(choosing, others, name, side, signals[name])
    table["recommended"] = table["signal"].eq(name) & table["discarded"].eq(advice and advice.share)
    return table, advice


def _advice(
    choosing: Photos, others: Photos, name: str, side: Side, values: Array
) -> Advice | None:
    start, *curve = choosing.curve(name, side, values, (0, *_ADVISED))
    gains = start - np.array(curve)
    share = _ADVISED[np.argmax(gains >= ENOUGH * gains.max())]
    ([cutoff], [poor]), cases = choosing.dropping(name, side, values, [share]), others.cases
    dropped = poor[cases.judged].any(axis=0).astype(int)
    parts, whole = rates(cases, dropped), rates(cases, 0 * dropped)
    band = [cases.error + end for end in ("", "_low", "_high")]
    before, after = (tuple(table[band].iloc[0]) for table in (whole, parts))
    if not (parts["p_value"].iloc[0] < ALPHA and after[0] < before[0]):
        return None
    first, second = (len(np.unique(some.cases.people[0])) for some in (choosing, others))
    return Advice(cutoff, share, before, after, (first, second))


def _best_possible(photos: Photos) -> Array:
    """Knowing the errors: step by step, the photos go that have the most beyond their share."""
    cases, rows, sets = photos.cases, photos.rows, []
    dropped, judged, wrong = np.zeros(rows.max() + 1, bool), cases.judged, cases.wrong
    for share in np.arange(round(40 * SHARES[-1]) + 1) / 40:
        if wrong.any():
            beyond = np.tile(wrong - wrong.mean(), len(judged))
            excess = np.bincount(judged.ravel(), beyond, len(dropped))
            excess[dropped] = np.inf
            dropped = dropped.copy()
            dropped[rows[np.argsort(-excess[rows], kind="stable")[: int(share * len(rows))]]] = True
            kept = ~dropped[judged].any(axis=0)
            judged, wrong = judged.compress(kept, axis=1), wrong[kept]
        sets += [dropped] * (share in SHARES)
    return np.nan_to_num(photos.left(sets)[1])
