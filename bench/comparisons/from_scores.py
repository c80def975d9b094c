"""Another system's scores as comparisons."""

from dataclasses import replace
from functools import partial

import numpy as np

from bench.arrays import Array, digest
from bench.comparisons.listed import Comparisons, Side
from bench.data.score_files import Scores
from bench.errors import InputError
from bench.messages import counted
from bench.protocols.groups import Levels, joined_keys
from bench.statistics.estimates import MIN_PEOPLE
from bench.threads import in_parts

_BLOCKS = 2**11
_BLOCK_LABELS = np.array([f"block {number + 1}" for number in range(_BLOCKS)])
_SAMPLE = 2**15
_PART = 2**17
_Notes = list[str]


def from_scores(name: str, scores: Scores, threads: int) -> tuple[Comparisons, _Notes, _Notes]:
    """Also gives sentences on how the scores were read, and on what to beware of."""
    if scores.grouped_by:
        columns = (Levels.of(name, scores.attributes[name]) for name in scores.grouped_by)
        scores = replace(scores, groups=joined_keys([(one, one.code) for one in columns]))
    independent = scores.people is None or len(scores.people[0]) < MIN_PEOPLE
    labels = _BLOCK_LABELS if independent or not scores.people else scores.people[0]
    genuine, failed = _side(scores, True, independent, threads)
    impostors, more = _side(scores, False, independent, threads)
    if not (len(genuine.distances) and len(impostors.distances)):
        raise InputError(
            f"{name} needs scores of pairs of one person and of pairs of two, and lacks one "
            "kind. If that is in another file, give the impostors' with --impostors FILE."
        )
    sign, doubts = (
        1.0 if scores.is_distance else -1.0,
        [f"{name}: {one}" for one in scores.warnings],
    )
    why = f"{name}: {'low' if scores.is_distance else 'high'} means similar."
    for side in (genuine, impostors):
        np.multiply(side.distances, sign, out=side.distances)
    if independent:
        doubts.append(
            f"With {'too few' if scores.people else 'no'} identities in the file, intervals "
            "treat pairs as independent. If people recur, they are too narrow."
        )
    if blank := len(failed.distances) + len(more.distances):
        doubts.append(
            f"{name}: {counted(blank, 'pair')} with no score ({len(failed.distances):,} of one "
            "person). They count against it in a verdict or a calibration, and in no other rate."
        )
    groups = scores.groups[0].astype(str) if scores.groups else None
    found = Comparisons(genuine, impostors, labels, independent, sign, groups, (failed, more))
    return found, [*(f"{name}: {sentence}" for sentence in scores.reading), why], doubts


def pairs_fingerprint(scores: Scores) -> str:
    """Equal for files of the same pairs: by their names in any order, or else row by row."""
    if scores.keys is not None:
        return digest(len(scores.keys), scores.keys.sum(), scores.keys[scores.same].sum())
    # Rows in the order of their scores say nothing of which pair is which.
    values, same = scores.values[:_SAMPLE], scores.same[:_SAMPLE]
    steps = [np.diff(values[kind & np.isfinite(values)]) for kind in (same, ~same)]
    is_sorted = all((step >= 0).all() or (step <= 0).all() for step in steps)
    groups = scores.groups[1] if scores.groups else None
    order = scores.values if is_sorted else None
    return digest(np.packbits(scores.same), len(scores.same), groups, order)


def _side(scores: Scores, is_genuine: bool, independent: bool, threads: int) -> tuple[Side, Side]:
    """The scored pairs of one kind, in the file's units, and those that have no score."""
    picked = partial(_picked, scores.same if is_genuine else ~scores.same, threads)
    values = picked(scores.values)
    if scores.people and not independent:
        owners = [picked(side) for side in scores.people[1][: 1 if is_genuine else 2]]
    elif scores.keys is not None and not scores.people:
        owners = [(picked(scores.keys) % np.uint64(_BLOCKS)).astype(np.int16)]
    else:
        # At random, because neighbouring rows may be sorted; alike for files of the same pairs.
        bits = np.random.PCG64(int(is_genuine)).random_raw(len(values) // 4 + 1)
        owners = [np.asarray(bits).view(np.uint16)[: len(values)]]
        owners[0] &= _BLOCKS - 1
    every = Side(values, tuple(owners), picked(scores.groups[1]) if scores.groups else None)
    if not np.isnan(values.max(initial=0)):
        return every, every.among(slice(0))
    return every.among(~np.isnan(values)), every.among(np.isnan(values))


def _picked(chosen: Array, threads: int, values: Array) -> Array:
    """``values[chosen]``, several times quicker where the two kinds of pair are mixed."""
    counts = in_parts(lambda part: np.count_nonzero(chosen[part]), len(values), _PART, threads=1)
    starts = np.cumsum([0, *counts])
    found = np.empty(starts[-1], values.dtype)

    def pick(part: slice) -> None:
        rows, start = np.flatnonzero(chosen[part]), starts[part.start // _PART]
        values[part].take(rows, out=found[start : start + len(rows)], mode="clip")

    list(in_parts(pick, len(values), _PART, threads))
    return found
