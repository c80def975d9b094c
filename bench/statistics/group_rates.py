"""An error rate for each group, when errors cluster by person. See docs/guides/groups.md."""

from functools import partial

import numpy as np
from scipy.special import betainc, betaincinv, ndtri, stdtrit

from bench.arrays import Array
from bench.statistics.estimates import ALPHA

# Between one person's attempts, where no error shows it. The test weighs people by it too, so that
# nobody counts for more than ten attempts.
_USUAL_CORRELATION = 0.1


def rates_by_group(
    rows: Array, totals: Array, independent: bool = False, repeats: int = 1, tests: int = 1
) -> tuple[Array, Array, Array, Array, Array]:
    """Each group's rate, its interval's ends, its p-value, and whether it is shown to be worse.

    From rows of (group, person, attempts, errors), and each group's (attempts, errors), summed
    over ``repeats`` trials, which are worth no more than one. ``independent`` attempts have no
    people. P-values allow for the number of groups, and for as many ``tests`` like this one.
    """
    size, wrong = totals.T / repeats
    rate, worth = wrong / size, size
    effect, people = np.ones(len(size)), np.full(len(size), np.inf)
    if not independent:
        size, wrong, effect, people, worth = _clustered(rows, size, repeats)
    hits, misses = rate * worth, (1 - rate) * worth
    low = np.where(hits > 0, betaincinv(hits, misses + 1, ALPHA / 2), 0)
    high = np.where(misses > 0, betaincinv(hits + 1, misses, 1 - ALPHA / 2), 1)

    tests *= len(size) if len(size) > 2 else 1
    effect /= _doubt(ALPHA / tests, people.sum() - len(size))
    p_value, worse = np.full(len(size), np.nan), np.zeros(len(size), bool)
    # A bad group hides another among "the rest", so the test is repeated without those found.
    while (left := ~worse).sum() > 1:
        found = np.minimum(tests * _against_the_rest(size[left], wrong[left], effect[left]), 1)
        p_value = found if left.all() else p_value
        above = (wrong / size)[left] > wrong[left].sum() / size[left].sum()
        worse[left] = (found < ALPHA) & above
        if not worse[left].any():
            break
    return rate, low, high, p_value, worse


def _doubt(alpha: float, freedom: Array) -> Array:
    """What a sample is worth when its variance is itself estimated: Student's correction."""
    return (ndtri(1 - alpha / 2) / stdtrit(np.clip(freedom, 1, 1e9), 1 - alpha / 2)) ** 2


def _clustered(rows: Array, size: Array, repeats: int) -> tuple[Array, ...]:
    """By group, as the test weighs people: attempts, errors, their variance over that of
    independent attempts, and effective people. Then what the unweighted attempts are worth."""
    attempts, errors = rows[:, 2:].T / repeats
    total = partial(np.bincount, group := rows[:, 0])
    sides = total(attempts) / size  # an impostor pair counts for both of its people

    def variances(weight: Array | float, sway: Array | float) -> tuple[Array, ...]:
        """Of the errors: as seen, were attempts independent, and what a correlation of 1 adds."""
        rate = total(weight * errors) / total(weight * attempts)
        spread, squares = np.maximum(rate * (1 - rate), 1e-12), total((sway * attempts) ** 2)
        people, alone = total(sway * attempts) ** 2 / squares, total(sway**2 * attempts) / sides
        seen = total((sway * (errors - rate[group] * attempts)) ** 2) / spread
        # A pair's own noise is in the sums of both its people, and must count once.
        seen = seen * people / np.maximum(people - 1, 0.5) - (sides - 1) * alone / repeats
        return seen, alone, np.maximum(squares - alone * sides, 0), people, spread

    weight = 1 / (1 + _USUAL_CORRELATION * np.maximum(attempts - 1, 0))
    # A group with few errors hardly shows how they cluster, so it borrows from all groups.
    seen, alone, together, people, spread = variances(weight, weight)
    excess, chances = np.array([seen - alone, together]) @ (spread * (people > 1))
    correlation = np.clip(excess / chances, 0, 1) if chances > 1e-6 else _USUAL_CORRELATION
    weighed, wrong = total(weight * attempts) / sides, total(weight * errors) / sides
    # As everybody's partner, a much photographed person sways a group whatever their own weight.
    sway = (weight + ((sides - 1) * weighed / size)[group]) / sides[group]
    variance, plain = (
        np.maximum(seen, alone + correlation * together)
        for seen, alone, together, *_ in (variances(weight, sway), variances(1.0, 1.0))
    )
    return weighed, wrong, variance / weighed, people, size**2 / plain * _doubt(ALPHA, people - 1)


def _against_the_rest(size: Array, wrong: Array, effect: Array) -> Array:
    """A binomial test of each group's share of all errors, on as many as they are worth."""
    overall, share = wrong.sum() / size.sum(), size / size.sum()
    if overall > 0.5:
        overall, wrong = 1 - overall, size - wrong
    rest = (np.sum(share * effect) - share * effect) / (1 - share)
    together = ((1 - share) * effect + share * rest) * (1 - overall)
    own, others = wrong / together, (wrong.sum() - wrong) / together
    more = np.where(own > 0, betainc(own, others + 1, share), 1)
    fewer = np.where(others > 0, betainc(others, own + 1, 1 - share), 1)
    return 2 * np.minimum(more, fewer)
