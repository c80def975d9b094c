"""Error against discard, after ISO/IEC 29794-1: the errors left as the poorest photos go."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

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
_ENOUGH = 0.9
_MOST_UNKNOWN = 0.05
_SIDES: tuple[Side, Side] = ("low", "high")


@dataclass(frozen=True, eq=False)
class Photos:
    """The ``rows`` of some people's photos, and their genuine cases."""

    rows: Array
    cases: Cases

    def cutoffs(
        self, signal: str, side: Side, values: Array, shares: Sequence[float]
    ) -> list[Cutoff]:
        """Each drops at most its share. Photos that lack the signal are the first to go."""
        sign = 1 if side == "low" else -1
        known = np.sort(sign * values[self.rows][np.isfinite(values[self.rows])])
        places = (
            (np.array(shares) * len(self.rows) + 1e-9).astype(int) + len(known) - len(self.rows)
        )
        return [Cutoff(signal, side, float(sign * known[at])) for at in places.clip(0)]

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
        person = self.cases.people[0]
        poor = [
            one.too_poor({signal: values}) for one in self.cutoffs(signal, side, values, shares)
        ]
        return np.nan_to_num(self.left(poor, 1 / (9 + np.bincount(person))[person])[1], nan=1)

    def ranked(self, signals: Mapping[str, Array], shares: Sequence[float]) -> dict[str, Side]:
        """Each signal's poor side. The signal that leaves the fewest errors comes first."""
        usable = [n for n, v in signals.items() if np.isnan(v[self.rows]).mean() <= _MOST_UNKNOWN]
        found: dict[str, Side] = {}
        for name, side in sorted(
            product(usable, _SIDES),
            key=lambda one: self.curve(*one, signals[one[0]], shares).mean(),
        ):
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
    if not (cases.wrong.any() and len(choosing.cases.wrong) and len(others.cases.wrong)):
        return pd.DataFrame(), None
    if not (sides := choosing.ranked(signals, _JUDGED)):
        return pd.DataFrame(), None
    error, tables = cases.error, []
    for name, side in sides.items():
        own, chosen = (
            some.cutoffs(name, side, signals[name], SHARES) for some in (whole, choosing)
        )
        poor, held = (
            [c.too_poor(signals) & bool(n) for n, c in enumerate(cs)] for cs in (own, chosen)
        )
        attempts, rate = whole.left(poor)
        columns = {"signal": name, "side": side, "discarded": SHARES}
        columns |= {
            "cutoff": [one.value for one in own],
            error: rate,
            "attempts": attempts.astype(int),
        }
        columns |= {"dropped": [one[rows].mean() for one in poor]}
        columns |= {"held_out_cutoff": [one.value for one in chosen]}
        tables.append(pd.DataFrame(columns | {f"held_out_{error}": others.left(held)[1]}))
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
    share = _ADVISED[np.argmax(gains >= _ENOUGH * gains.max())]
    [cutoff], cases = choosing.cutoffs(name, side, values, [share]), others.cases
    dropped = cutoff.too_poor({name: values})[cases.judged].any(axis=0).astype(int)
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
            excess = np.bincount(
                judged.ravel(), np.tile(wrong - wrong.mean(), len(judged)), len(dropped)
            )
            excess[dropped] = np.inf
            dropped = dropped.copy()
            dropped[rows[np.argsort(-excess[rows], kind="stable")[: int(share * len(rows))]]] = True
            kept = ~dropped[judged].any(axis=0)
            judged, wrong = judged[:, kept], wrong[kept]
        sets += [dropped] * (share in SHARES)
    return np.nan_to_num(photos.left(sets)[1])
