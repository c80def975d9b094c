"""Scores whose answers are in a file of their own: every trial's, or only the genuine trials."""

import numpy as np

from bench.arrays import Array
from bench.data.labels import spelled_alike
from bench.data.name_matching import found_among
from bench.data.pair_lists import PairList
from bench.data.roles.pair_rows import PairRoles
from bench.data.tables.lists import both_sides, renamed
from bench.errors import InputError
from bench.messages import Guess, counted, listed


def answers(roles: PairRoles, key: PairList, skip_missing: bool) -> tuple[Array, Array]:
    """Which rows are trials of the key, and which of all the rows are of one person."""
    count, notes = len(roles.every[0]), roles.draft.reading
    is_full = key.same is not None and not key.same.all()
    has_names = any(column.distinct > 2 for column in roles.unexplained()) or roles.sides
    if not (sides := roles.find_pair(is_needed=bool(has_names))):
        if key.same is None or len(key.same) != count:
            raise InputError(
                f"It names no pairs, so its {counted(count, 'score')} must be in the order of "
                f"--pairs, which then needs as many flags. That lists {key.sides.shape[1]:,} pairs."
            )
        notes.append(Guess("The scores name no pairs, so they go to those of --pairs in order."))
        return np.ones(count, bool), key.same
    listing = (key.names, key.sides)
    names, trials = renamed(listing, spelled_alike(key.names.tolist(), roles.options.match_case)[0])
    own, rows = both_sides(sides)
    scored = found_among(names.tolist(), own.tolist())[rows]
    trial = _positions(scored, trials, len(names))
    is_unscored = _positions(trials, scored, len(names)) < 0
    if is_unscored.all() or (is_unscored.any() and not skip_missing):
        some = map(" ".join, names[trials[:, is_unscored][:, :3]].T)
        raise InputError(
            f"It has no score for {counted(is_unscored.sum(), 'pair')} of --pairs, such as "
            f"{listed(some)}; its own are like {listed([' '.join(own[rows[:, 0]])])}."
            + " Add them, or leave them out with --skip-missing."
            * (not is_unscored.all())
        )
    if is_unscored.any():
        roles.draft.warnings.append(f"Skipped {counted(is_unscored.sum(), 'pair')} with no score.")
    if key.same is None and (trial >= 0).all():
        raise InputError(
            "--pairs lists every pair, and does not say which are of one person. Add a column of "
            "flags (1 or 0) to it, or list only the genuine pairs."
        )
    if is_full:
        assert key.same is not None
        if (key.same[_positions(trials, trials, len(names))] != key.same).any():
            raise InputError("--pairs calls one pair both genuine and an impostor. Mend it.")
        kept, same, why = trial >= 0, key.same[trial], "that --pairs does not list"
    else:
        notes.append(Guess("--pairs lists only genuine pairs, so all others are impostors."))
        kept, same, why = (trial >= 0) | (rows[0] != rows[1]), trial >= 0, "of a sample with itself"
    if not kept.all():
        notes.append(Guess(f"Left out {counted(int(np.sum(~kept)), 'pair')} {why}."))
    return kept, same


def _positions(wanted: Array, among: Array, names: int) -> Array:
    """Where each pair is among the others: as it is written, or else turned round; or -1."""

    def numbers(pairs: Array) -> Array:
        return (pairs[0] + 1).astype(np.int64) * (names + 1) + pairs[1] + 1

    order = np.argsort(known := numbers(among), kind="stable")
    known, found = known[order], np.full(wanted.shape[1], -1)
    for own in map(numbers, (wanted[::-1], wanted)):
        at = np.searchsorted(known, own).clip(max=len(known) - 1)
        found = np.where(known[at] == own, order[at], found)
    return found
