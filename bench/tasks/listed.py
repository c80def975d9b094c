"""The tally of pairs whose distances are all at hand, even ten million of them."""

from typing import Any

import numpy as np

from bench.arrays import Array
from bench.comparisons.listed import Side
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
    genuine: Side,
    impostors: Side,
    owner_people: Array,
    group_names: Array | None,
    threshold: float | None,
    independent: bool = False,
    threads: int = 1,
) -> dict[str, Any]:
    """The fields of a tally but ``queries``.

    Genuine pairs are owned by positions in the queries, of which ``owner_people`` gives the
    persons; impostor pairs by positions among those persons, ascending.
    """
    people = np.unique(owner_people)
    ascending, strangers = _sorted([genuine.distances, impostors.distances], threads)
    stairs = Staircase.of(ascending, strangers, threads)
    operating = operating_points(stairs)
    limits = np.where(operating >= 0, stairs.genuine[operating], -np.inf)
    # The next genuine distance is the first with at least the allowed false accepts.
    nearby = stairs.genuine[np.minimum(operating + 1, len(stairs.genuine) - 1)]
    *accepted, asked = genuine.within(limits, len(owner_people), threads)
    *alarms, attempts = impostors.within(nearby, len(people), threads)
    fields = roc_fields(stairs) | {
        "query_genuine": asked,
        "query_accepted": by_measure(np.array(accepted))
        | {"auc": genuine.nearer(strangers, asked, independent)},
        "person_impostors": attempts,
        "person_accepted": by_measure(np.array(alarms))
        | {"auc": impostors.nearer(stairs.genuine, attempts, independent)},
    }
    if group_names is not None:
        assert genuine.group is not None
        assert impostors.group is not None
        threshold = shared_threshold(stairs) if threshold is None else threshold
        own, others = [owner_people[genuine.owners[0]]], [people[o] for o in impostors.owners]
        fields["groups"] = (
            {"threshold": np.array(threshold), "names": group_names}
            | side_counts("genuine", genuine.group, own, genuine.distances > threshold)
            | side_counts("impostors", impostors.group, others, impostors.distances <= threshold)
        )
    return fields
