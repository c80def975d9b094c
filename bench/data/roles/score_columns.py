"""Which columns of a table are systems' scores, which way each runs, and what marks a failure."""

import re

import numpy as np

from bench.arrays import Array
from bench.data.labels import is_whole
from bench.data.options import SCORE_ROLES
from bench.data.roles.pair_rows import PairRoles
from bench.data.roles.pair_words import names_distance, names_score
from bench.data.roles.truth import Truth, separation
from bench.data.tables.column import Column, titles
from bench.data.tables.lists import counts_rows, numbers_in
from bench.errors import InputError
from bench.messages import BY_NAME, Guess, counted

_MOST_SYSTEMS = 50
_MOST_CODES = 3
_SAMPLE = 2**15
_DIGIT = re.compile(r"\d[.,%]").search


def find_scores(roles: PairRoles) -> dict[Column, Array]:
    """Each system's scores, with NaN where a comparison failed."""
    # Where the scores are stated, a direction adds no others.
    kinds = ("score",) if "score" in roles.stated else SCORE_ROLES
    stated = list(dict.fromkeys(c for role in kinds for c in roles.given.get(role, ())))
    # What is named as a score and written as 97% is refused, and not passed over.
    numeric = [c for c in roles.free if c.is_numeric or (names_score(c.name) and c.mostly(_DIGIT))]
    numeric = [column for column in numeric if names_score(column.name) is not False]
    named = [] if "score" in roles.stated else [c for c in numeric if names_score(c.name)]
    named = [column for column in named if column not in roles.flags or len(named) == 1]
    roles.give("score", named, BY_NAME)
    if not (found := sorted(stated + named, key=lambda column: column.number)):
        found = _by_look(roles, [c for c in numeric if c.meaning not in ("description", "box")])
    if len(found) > _MOST_SYSTEMS:
        raise InputError("It has too many numbers in a row for scores. Embeddings go to --data.")
    return {column: _without_codes(roles, column) for column in found}


def _by_look(roles: PairRoles, numeric: list[Column]) -> list[Column]:
    found = [column for column in numeric if column.has_fractions]
    found = [column for column in found if len(set(column.examples)) > 1] or found
    whole = [c for c in numeric if c in roles.unexplained() and not counts_rows(c)]
    # Bob's files end in the score, after names that may be numbers too.
    is_bob = len(roles.every) in (4, 5) and roles.every[-1] in whole and not roles.every[0].name
    found = found or (whole[-1:] if is_bob else whole if len(whole) == 1 else numeric)
    if not found or (len(found) > 1 and not found[0].has_fractions):
        likely = [c for c in roles.free if c.has_fractions] + whole
        offers = "".join(f" For {c.title}, pass {roles.offer('score', c)}." for c in likely[:5])
        raise InputError(f"No column is plainly the scores.{offers or ' Call it score.'}")
    roles.give("score", found, (Guess if roles.every[1:] else str)("numbers with no other role"))
    return found


def _is_code(end: float, values: Array) -> bool:
    """Whether the lowest or highest value is whole, and lies outside the others."""
    if not end.is_integer() or end in (0, 1):
        return False
    others = np.where(is_end := values == end, np.nan, values)
    low, high = np.fmin.reduce(others), np.fmax.reduce(others)
    gaps = max(low - end, end - high) / (high - low or np.inf)
    if end < 0 and np.unique(others[others < 0][:_SAMPLE]).size < _MOST_CODES:
        return bool(high > 0 and is_whole(others[others < 0]))
    if is_end.sum() < _MOST_CODES:
        return bool(gaps > 20 and abs(end) >= 99)
    return bool(gaps > (0.1 if end < 0 else 1))


def _without_codes(roles: PairRoles, column: Column) -> Array:
    """Systems write -1 or 9999 where they could not compare."""
    values = numbers_in(column)
    for end in (np.fmin, np.fmax) if column.has_fractions or _stated(roles, column) else ():
        while _is_code(code := float(end.reduce(values)), values):
            values[failed := values == code] = np.nan
            why = Guess(f"outside the scores, in {counted(failed.sum(), 'row')}")
            roles.draft.note("failures", f"{code:g} in {column.title}", why)
    return values


def _stated(roles: PairRoles, column: Column) -> bool | None:
    """Whether a flag, or else its name, says that the column holds distances."""
    for role in ("distance", "similarity"):
        if column in roles.given.get(role, ()):
            return role == "distance"
    return names_distance(column.name)


def check_guessed(roles: PairRoles, scores: dict[Column, Array], same: Array) -> None:
    """Nameless scores must tell the two kinds of pair apart, and no numbers that do go unused."""
    is_named = any(names_score(column.name) for column in scores)
    others = [c for c in roles.free if c.has_fractions and not (c.meaning or c.is_nameless)]
    others = others if is_named else [c for c in roles.unexplained() if c.is_numeric]
    others = [column for column in others if names_score(column.name) is None][:_MOST_SYSTEMS]
    if roles.stated & set(SCORE_ROLES) or not (others or (len(scores) > 1 and not is_named)):
        return
    every = scores | {column: column.values() for column in others}
    apart = {column: abs(separation(values, same)) for column, values in every.items()}
    noise = np.sqrt(1 / max(1, same.sum()) + 1 / max(1, np.sum(~same)))
    telling = [column for column in every if apart[column] > max(0.5, 4 * noise)]
    if is_named:
        is_doubtful = any(column not in scores for column in telling)
    else:
        is_beaten = bool(telling) and max(apart, key=apart.__getitem__) not in scores
        is_doubtful = is_beaten or (len(scores) > 1 and not set(scores) <= set(telling))
    if is_doubtful:
        choices = [telling, [*scores]] if is_named else [telling or [*scores]]
        ways = (roles.offer("score", *some) for some in choices)
        raise InputError(
            f"The scores could be in {titles(list(dict.fromkeys([*scores, *telling])))}. "
            f"Say which, as in {', or '.join(ways)}."
        )


def _leaning(values: Array, same: Array) -> int:
    """1 if genuine pairs clearly score higher, -1 if lower, and else 0."""
    sides = (values[kind & ~np.isnan(values)] for kind in (same, ~same))
    genuine, impostors = (np.sort(side[:: len(side) // _SAMPLE + 1]) for side in sides)
    if not (len(genuine) and len(impostors)):
        return 0
    below = np.mean(impostors.searchsorted(genuine) + impostors.searchsorted(genuine, "right"))
    excess = below / (2 * len(impostors)) - 0.5
    noise = np.sqrt(1 / (12 * len(genuine)) + 1 / (12 * len(impostors)))
    return int(np.sign(excess)) * bool(abs(excess) > min(3 * noise, 0.45))


def are_distances(
    roles: PairRoles, scores: dict[Column, Array], truth: Truth
) -> dict[Column, bool]:
    """Distances and reversed flags look alike, so low genuine scores need a name or a flag."""
    told = [c for role in ("distance", "similarity") for c in roles.given.get(role, ())]
    leanings = {column: _leaning(values, truth.same) for column, values in scores.items()}
    said = {column: _stated(roles, column) for column in scores}
    # In a table of several systems, one that is named as a distance vouches for the flags.
    is_vouched = any(names_distance(c.name) for c in roles.every if c.has_fractions)
    found = {
        c: leanings[c] < 0 and is_vouched if said[c] is None else bool(said[c]) for c in scores
    }
    odd = [c for c in scores if c not in told and leanings[c] == (1 if found[c] else -1)]
    if not odd:
        return found
    is_low = leanings[odd[0]] < 0
    odd = [column for column in odd if leanings[column] == leanings[odd[0]]]
    kind, other = ("distance", "similarity") if is_low else ("similarity", "distance")
    flags = roles.offer(kind, *odd)
    if any(c not in (*odd, *told) and not names_score(c.name) for c in scores):
        flags += f" {roles.offer('score', *scores)}" * ("score" not in roles.stated)
    turned = (
        f" If 1 means two people, pass {roles.offer('different', truth.flag)}."
        if truth.flag and not truth.people
        else ""
    )
    against = f", whose name says {other}" * (said[odd[0]] is not None)
    raise InputError(
        f"Pairs of one person score {'lower' if is_low else 'higher'} than pairs of two in "
        f"{titles(odd)}{against}. If {'low' if is_low else 'high'} means similar, pass {flags}."
        + turned
    )
