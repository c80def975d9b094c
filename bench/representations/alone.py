"""Holding users' code to the rule that a face's result depends on no other face of its batch."""

import warnings
from collections.abc import Callable

import numpy as np

from bench.arrays import Array
from bench.errors import InputError

# Of the distance between two typical faces' results: above the noise of half-precision networks.
_TOLERANCE = 0.05
# So many equal runs show that a step draws no random numbers.
_REPEATS = 10


def batch_error(name: str) -> InputError:
    return InputError(
        f"{name} gives a face a result that depends on the other faces in its batch, so test faces "
        "would inform each other, and one photo could not be searched for. Treat each face alone. "
        "Learn means, scales or axes in the fit() of a transformer, such as StandardScaler(), and "
        "call eval() on a network."
    )


def check_alone(name: str, run: Callable[[Array], Array], together: Array) -> None:
    """``run(rows)`` gives the results for those rows of a batch, and ``together`` has them all."""
    count = len(together)
    if count < 2 or not together.size:
        return

    def results(rows: Array | None) -> Array:
        """Infinite where the step fails, or gives another shape."""
        given = together if rows is None else together[rows]
        try:
            found = given if rows is None else np.reshape(run(rows), given.shape)
        except Exception:
            return np.full((len(given), given[0].size), np.inf)
        return np.nan_to_num(found.reshape(len(found), -1).astype(float), posinf=0, neginf=0)

    def gap(a: Array, b: Array) -> float:
        return float(np.linalg.norm(a - b, axis=-1).max())

    with warnings.catch_warnings(action="ignore"):
        whole = results(None)
        allowed = _TOLERANCE * np.sqrt(whole.var(axis=0).sum()) + 1e-9 * np.abs(whole).max()
        # The faintest face shows a division by the batch's maximum.
        for row in {0, count - 1, int(np.abs(whole).max(axis=1).argmin())}:
            [alone] = results(np.array([row]))
            if gap(alone, whole[row]) <= allowed:
                continue
            # Among its own copies a face keeps its place, so it is rounded and seeded as before.
            copies = results(np.full(count, row))
            change = gap(copies[row], whole[row])
            if change <= allowed:  # then only the number of faces can matter
                moved = ~np.isclose(alone, copies[0], rtol=_TOLERANCE) & np.isfinite(alone)
                if moved.mean() <= 0.5 or gap(copies, copies[0]) > 1e-3 * allowed:
                    continue
                change = gap(alone, whole[row])
            noise = (gap(results(np.arange(count)), whole) for _ in range(_REPEATS))
            if not any(2 * each >= change for each in noise):
                raise batch_error(name)
