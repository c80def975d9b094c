"""The tally of pairs whose distances are all at hand, even ten million of them."""

from dataclasses import replace
from typing import Any

import numpy as np

from bench.arrays import Array
from bench.comparisons.listed import Comparisons
from bench.statistics.staircase import Staircase
from bench.tasks.group_counts import shared_threshold, side_counts
from bench.tasks.tally import by_measure, operating_points, roc_fields
from bench.threads import in_threads

_PART = 2**17


def _sorted(arrays: list[Array], threads: int) -> list[Array]:
    """Sorted copies. An array that holds most of the work is shared by two threads."""
    copies, pieces = list(in_threads(np.copy, arrays, threads)), []
    for copy in copies:
        if threads > 1 and len(copy) > max(_PART, 0.75 * sum(map(len, copies))):
            copy.partition(len(copy) // 2)
            pieces += np.split(copy, [len(copy) // 2])
        else:
            pieces.append(copy)
    list(in_threads(np.ndarray.sort, pieces, threads))
    return copies


def tally_fields(
    found: Comparisons,
    people: Array,
    threshold: float | None,
    threads: int = 1,
    queries: tuple[Array, int] | None = None,
) -> dict[str, Any]:
    """The fields of a tally but ``queries``. ``people`` has the run's number for each label.

    Genuine pairs are counted by person, or by ``queries``: each pair's, and how many there are.
    """
    asking, size = queries or (found.genuine.owners[0], len(people))
    genuine, impostors = replace(found.genuine, owners=(asking,)), found.impostors
    ascending, strangers = _sorted([genuine.distances, impostors.distances], threads)
    stairs = Staircase.of(ascending, strangers, threads)
    operating = operating_points(stairs)
    limits = np.where(operating >= 0, stairs.genuine[operating], -np.inf)
    # The next genuine distance is the first with at least the allowed false accepts.
    nearby = stairs.genuine[np.minimum(operating + 1, len(stairs.genuine) - 1)]
    *accepted, asked = genuine.within(limits, size, threads)
    *alarms, attempts = impostors.within(nearby, len(people), threads)
    fields = roc_fields(stairs) | {
        "query_genuine": asked,
        "query_accepted": by_measure(np.array(accepted))
        | {"auc": genuine.nearer(strangers, asked, found.independent)},
        "person_impostors": attempts,
        "person_accepted": by_measure(np.array(alarms))
        | {"auc": impostors.nearer(stairs.genuine, attempts, found.independent)},
    }
    if found.groups is not None:
        assert genuine.group is not None
        assert impostors.group is not None
        threshold = shared_threshold(stairs) if threshold is None else threshold
        own, others = ([people[o] for o in side.owners] for side in (found.genuine, impostors))
        fields["groups"] = (
            {"threshold": np.array(threshold), "names": found.groups}
            | side_counts("genuine", genuine.group, own, genuine.distances > threshold)
            | side_counts("impostors", impostors.group, others, impostors.distances <= threshold)
        )
    return fields
