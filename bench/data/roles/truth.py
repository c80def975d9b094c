"""Which pairs of a table are of one person. What it says in two ways must agree."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bench.arrays import Array
from bench.data.faces import UNUSED, Draft
from bench.data.labels import doubts, spelled_alike
from bench.data.roles.pair_rows import PairRoles
from bench.data.roles.pair_words import flag_meaning
from bench.data.roles.paths import PLACES, could_be_people, label_by_path, people_by
from bench.data.tables.column import Column, titles
from bench.data.tables.lists import (
    Coded,
    both_sides,
    counts_rows,
    flags_in,
    names_kinds,
    refuse_empty,
    renamed,
)
from bench.data.vocabulary import bare_path
from bench.errors import InputError
from bench.messages import BY_NAME, Guess, counted

# By their number of columns, where Bob's files have the claimed and the real identity.
_BOB = {4: (1, 2), 5: (1, 3)}
_SAMPLE = 1000
# With fewer pairs than this, scores may part the two kinds by luck.
_FEWEST_TO_JUDGE = 20
_CROWD = 3

Reader = Callable[[list[str]], list[str]]
_READERS = [partial(people_by, rule) for rule in PLACES]


class Truth(NamedTuple):
    """``flag`` is the column that says which pairs are ``same``, and ``sides`` name the people."""

    same: Array
    flag: Column | None = None
    people: Coded | None = None
    sides: tuple[Column, ...] = ()
    warnings: tuple[str, ...] = ()


def find_truth(roles: PairRoles, scores: list[Array], of_scores: bool) -> Truth | None:
    """A pair list has the data's labels to go by: it may say nothing, and no people are guessed."""
    named = roles.given.get("people") or roles.sides.get("people")
    if named and not of_scores and roles.given.get("pair") == named:
        named = None
    if roles.options.label_pattern and not roles.table:
        named = roles.given.get("people") or roles.find_pair(is_needed=True)
    told = _of_people(roles, named) if named else None
    if stated := roles.one("same") or roles.one("different"):
        flags = {stated: flags_in(stated, "different" in roles.stated)}
    else:
        flags = _flags(roles, has_people=bool(told), of_scores=of_scores)
    seen = _people_by_look(roles, flags, scores) if of_scores and not told else None
    if seen and seen.sides[0] in flags:
        flags = {column: same for column, same in flags.items() if column not in seen.sides}
    decisions = [] if stated else [c for c in flags if _is_decision(roles, c, flags[c], scores)]
    witness = told or seen
    for column, same in flags.items() if of_scores and not witness else ():
        is_sure = bool(stated) or column in decisions or len(flags) > 1
        witness = witness or people_in_names(roles, same, None if is_sure else column)
    confirmed = [c for c in flags if witness and np.array_equal(flags[c], witness.same)]
    decisions = [column for column in decisions if column not in confirmed]
    left = [column for column in flags if column not in decisions]
    # Of several, a column that says nothing of itself yields to one that the people bear out.
    left = [c for c in left if not confirmed or c in confirmed or is_named(c)]
    if not left:
        roles.give(UNUSED, decisions, Guess("a decision: the score cut at a threshold"))
        if not witness and of_scores:
            raise _no_truth(roles, decisions, scores)
        return witness and _noted(roles, witness, bool(told))
    flag, *others = left
    if any(not np.array_equal(flags[flag], flags[other]) for other in others):
        offers = ", or ".join(roles.offer("same", column) for column in left)
        raise InputError(
            f"{titles(left)} could each say which pairs are of one person, and they disagree. "
            f"Say which does: {offers}."
        )
    if witness and flag not in confirmed and not stated:
        raise _disagreement(roles, flag, flags[flag], witness)
    # A yes or no that nothing names as the truth must at least show in the scores.
    is_unknown = of_scores and not (stated or confirmed or is_named(flag))
    least = 0.5 * (len(flag) >= _FEWEST_TO_JUDGE) if flag.is_nameless else 1
    if is_unknown and max(abs(separation(values, flags[flag])) for values in scores) < least:
        raise _no_truth(roles, [], scores)
    if not stated:
        roles.give("same", [flag], BY_NAME if is_named(flag) else Guess("the only yes or no"))
    found = witness if witness and confirmed else Truth(flags[flag])
    return _noted(roles, found._replace(flag=flag), bool(told))


def _noted(roles: PairRoles, truth: Truth, is_told: bool) -> Truth:
    if truth.people and not is_told:
        why = "they agree with every flag" if truth.flag else Guess("equal in some rows")
        roles.give("people", list(truth.sides), why)
    if truth.people:
        roles.draft.warnings += [*truth.warnings, *doubts(truth.people[0].tolist())]
    return truth


def is_named(flag: Column) -> bool:
    return flag_meaning(flag.name) in ("same", "different", "vague") or names_kinds(flag)


def _flags(roles: PairRoles, has_people: bool, of_scores: bool) -> dict[Column, Array]:
    """A name outranks a look: beside a named flag or named people, no other yes or no counts."""
    every = [c for c in roles.flags if c in roles.free and "people" not in roles.stated]
    every = [c for c in every if flag_meaning(c.name) not in ("decision", "description")]
    named = list(filter(is_named, every))
    varied = [column for column in every if column.distinct > 1]
    plain = [c for c in named if c in varied or flag_meaning(c.name) != "vague"]
    found = plain or ([] if has_people else varied or ([] if of_scores else every[:1]))
    return {column: flags_in(column, flag_meaning(column.name) == "different") for column in found}


def _people(roles: PairRoles, sides: list[Column], read: Reader | None = None) -> Truth:
    """By the names in two columns, or what is read in them."""
    coded = both_sides(sides)
    names = coded[0].tolist()
    if read:
        found = read([name.replace("\\", "/") for name in names])
        names = [person or name for person, name in zip(found, names, strict=True)]
    names, warnings = spelled_alike(names, roles.options.match_case)
    people = renamed(coded, names)
    return Truth(people[1][0] == people[1][1], None, people, tuple(sides), tuple(warnings))


def _are_files(column: Column) -> bool:
    return column.mostly(lambda name: bare_path(name) != name)


def _of_people(roles: PairRoles, sides: list[Column]) -> Truth:
    """Files stand for the people of their folders, or else of their names."""
    for column in sides:
        refuse_empty(column)
    pattern = None if roles.table else roles.options.label_pattern
    is_stated = "people" in roles.stated
    roles.give("people", [] if is_stated else sides, "--label-pattern" if pattern else BY_NAME)

    def as_photos(paths: list[str]) -> list[str]:
        label_by_path(draft := Draft(names=np.array(paths)), pattern)
        assert draft.labels is not None
        return list(draft.labels.tolist())

    are_paths = pattern or (is_stated and _are_files(sides[0]))
    return _people(roles, sides, as_photos if are_paths else None)


def _candidates(roles: PairRoles) -> Iterator[list[Column]]:
    """Each two columns whose names do not rule out that they hold people or their samples."""
    left = [*roles.given.get("pair", ()), *roles.unexplained()]
    named = [two for two in roles.sides.values() if two[0] in left]
    yield from named
    others = [column for column in left if not any(column in two for two in named)]
    others = [column for column in others if not counts_rows(column)]
    yield from map(list, combinations(others[:8], 2))


def _people_by_look(
    roles: PairRoles, flags: dict[Column, Array], scores: list[Array]
) -> Truth | None:
    """Two columns that are equal in some rows, if those are not samples met with themselves."""
    every, samples = roles.every, roles.given.get("pair") or roles.sides.get("pair") or []
    choices = [two for two in _candidates(roles) if two[0] not in samples and two[0].kind != "file"]
    bob = [every[n - 1] for n in _BOB.get(len(every), ()) if not every[0].name]
    if bob and every[-1] not in roles.free and not set(bob) & roles.ignored:
        claimed, real, probe = *bob, every[-2]
        is_own = len(set(zip(probe.coded[1], real.coded[1], strict=True))) == probe.distinct
        is_pair = probe not in flags and not (claimed in flags and real.distinct > 4)
        choices = [bob] if is_own and is_pair and _is_shared(bob) else choices
    found = [_people(roles, two) for two in choices if _is_shared(two)]
    found = [one for one in found if _meet_often(one, scores, list(one.sides) == bob)]
    if not found:
        return None
    confirmed = [one for one in found if any(np.array_equal(one.same, f) for f in flags.values())]
    if not confirmed and any(not np.array_equal(one.same, found[0].same) for one in found):
        if flags:
            return None
        offers = ", or ".join(roles.offer("people", *one.sides) for one in found)
        raise InputError(
            f"Several columns could name the people of each pair. Say which: {offers}."
        )
    return (confirmed or found)[0]


def _is_shared(two: list[Column]) -> bool:
    """Whether most of the fewer names of two columns are in the other too."""
    first, second = ({text.casefold() for text in column.coded[0]} for column in two)
    return "" not in first | second and 2 * len(first & second) > min(len(first), len(second)) > 1


def _meet_often(truth: Truth, scores: list[Array], is_bob: bool) -> bool:
    """A sample meets itself once, and with the best possible score. A person does so often."""
    assert truth.people
    own, values = truth.people[1][0, truth.same], scores[0][truth.same]
    is_constant = len(own) > 2 and np.allclose(values, values[0], atol=1e-4)
    recurs = is_bob or 2 * len(np.unique(own)) <= len(own) + 1
    return bool(0 < len(own) < len(truth.same) and recurs and not is_constant)


def people_in_names(roles: PairRoles, same: Array, flag: Column | None = None) -> Truth | None:
    """People whom the names give and these flags bear out. A ``flag`` must not nearly do so."""
    kept = np.zeros(len(same), bool)
    for rows in map(np.flatnonzero, (same, ~same)):
        kept[rows[:: len(rows) // _SAMPLE + 1]] = True
    some = same[kept]
    near = None
    for sides in _candidates(roles) if some.any() and not some.all() else ():
        few = [column.among(kept) for column in sides]
        for read in (None, *_READERS) if not sides[0].is_numeric else (None,):
            agrees = np.equal(_people(roles, few, read).same, some)
            least, most = sorted(agrees[kind].mean() for kind in (some, ~some))
            if least > 0.8 or most == 0:
                if np.array_equal((found := _people(roles, sides, read)).same, same):
                    return found
                near = near or found
    if near and flag:
        raise _disagreement(roles, flag, same, near)
    return None


def _disagreement(roles: PairRoles, flag: Column, same: Array, people: Truth) -> InputError:
    odd = np.flatnonzero(same != people.same)
    if len(odd) == len(same):
        return InputError(
            f"{flag.title} says the opposite of the people in {titles(people.sides)}. If 1 means "
            f"two people there, pass {roles.offer('different', flag)}."
        )
    return InputError(
        f"{flag.holding(odd[0])}, unlike the people in {titles(people.sides)}: they disagree on "
        f"{counted(len(odd), 'pair')}. Mend the file, or say which is right: "
        f"{roles.offer('people', *people.sides)}, or {roles.offer('same', flag)}."
    )


def separation(values: Array, same: Array) -> float:
    """How far genuine pairs score above impostors, in standard deviations."""
    sides = [values[kind & np.isfinite(values)] for kind in (same, ~same)]
    if not min(map(len, sides)):
        return 0.0
    spread = np.sqrt((sides[0].var() + sides[1].var()) / 2)
    return float((sides[0].mean() - sides[1].mean()) / max(spread, 1e-12))


def _crowd_at_cut(values: Array, same: Array) -> int:
    """How many of the rarer kind lie close to a threshold that parts the two; -1 if none does."""
    sides = [values[kind & np.isfinite(values)] for kind in (same, ~same)]
    if not min(map(len, sides)):
        return -1
    low, high = sorted(sides, key=np.mean)
    span, gap = high.max() - low.min(), high.min() - low.max()
    if not 0 <= gap < span / 2:  # so wide a gap was not made by a threshold
        return -1
    cut = low.max() + gap / 2
    return int(min(np.sum(np.abs(side - cut) < span / 20) for side in sides))


def _follows_threshold(roles: PairRoles, same: Array, scores: list[Array]) -> bool:
    limits = [c.values() for c in roles.every if "thresh" in c.name.lower() and c.is_numeric]
    cuts = (cut for values in scores for at in limits for cut in (values > at, values >= at))
    scored = np.isfinite(scores[0]) if scores else None
    return any(len(set((cut == same)[scored].tolist())) == 1 for cut in cuts)


def _is_decision(roles: PairRoles, flag: Column, same: Array, scores: list[Array]) -> bool:
    """The truth too can part the scores, but then seldom through the thick of them."""
    if len(same) < _FEWEST_TO_JUDGE:
        return False
    says_truth = flag_meaning(flag.name) in ("same", "different") or names_kinds(flag)
    # Where the tails of a flawless system just touch, they hold fewer pairs than this.
    crowd = max(_CROWD, 0.4 * len(same) ** 0.5) * says_truth
    if any(_crowd_at_cut(values, same) >= crowd for values in scores):
        return True
    return not says_truth and _follows_threshold(roles, same, scores)


def _no_truth(roles: PairRoles, cuts: list[Column], scores: list[Array]) -> InputError:
    told = ["Nothing in it says which pairs are of one person."]
    if decisions := [c for c in roles.flags if flag_meaning(c.name) == "decision"] + cuts:
        told.append(
            f"A system's own decision is in {titles(decisions)}: a score cut at a threshold."
        )
    doubted = [c for c in cuts if not _follows_threshold(roles, flags_in(c), scores)]
    unknown = [c for c in roles.flags if c in roles.free and not flag_meaning(c.name)]
    for column in dict.fromkeys(doubted + [c for c in unknown if c.distinct > 1 and c not in cuts]):
        told.append(f"If {column.title} is the truth, pass {roles.offer('same', column)}.")
    for sides in _candidates(roles):
        paths = [name.replace("\\", "/") for name in sides[0].coded[0][:_SAMPLE]]
        if _are_files(sides[0]) and any(could_be_people(read(paths)) for read in _READERS):
            offer = roles.offer("people", *sides)
            told.append(f"If the files' folders or names are the people, pass {offer}.")
        elif _is_shared(sides):
            told.append(f"The names in {titles(sides)} seem to be of samples, not of people.")
            if _meet_often(_people(roles, sides), scores, is_bob=True):
                told.append(f"If they are people, pass {roles.offer('people', *sides)}.")
    return InputError(
        f"{' '.join(told)} Add a column 'same' (1 or 0) or 'person1' and 'person2', or give a key "
        "with --pairs FILE, or the other kind of score with --impostors FILE."
    )
