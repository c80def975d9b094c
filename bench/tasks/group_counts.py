"""Each group's errors at one threshold, by person, in the form in which outcomes keep them."""

from collections.abc import Sequence

import numpy as np

from bench.arrays import Array
from bench.statistics.staircase import Staircase, is_measurable

SHARED_RATE = 0.01


def shared_threshold(stairs: Staircase) -> float:
    """The one for a false match rate of 1 %; the EER's if that cannot be measured or reached."""
    last = int(stairs.last_within(np.array(SHARED_RATE)))
    usable = last >= 0 and is_measurable(SHARED_RATE, stairs.impostors)
    return float(stairs.genuine[last if usable else stairs.most_even()])


def side_counts(
    side: str, group: Array, people: Sequence[Array], errors: Array, attempts: Array | None = None
) -> dict[str, Array]:
    """Under ``side``, rows of group, person, attempts and errors; and each group's totals.

    An attempt counts for each of its ``people``, and once in the totals.
    """
    size = max((int(who.max(initial=0)) for who in people), default=0) + 1
    keys = np.concatenate([group.astype(np.int64) * size + who for who in people])
    if keys.max(initial=0) < 4 * len(keys):  # no sort is needed
        distinct, row = np.arange(keys.max() + 1), keys
    else:
        distinct, row = np.unique(keys, return_inverse=True)
    amounts = (attempts, errors)
    sums = [np.bincount(row, a if a is None else np.tile(a, len(people))) for a in amounts]
    rows = np.column_stack([*np.divmod(distinct, size), *sums]).astype(np.int64)
    totals = np.column_stack([np.bincount(group, amount) for amount in amounts])
    return {side: rows[rows[:, 2] > 0], f"{side}_totals": totals.astype(np.int64)}
