"""Which columns or variables only tell the rows apart."""

from bench.data.messages import Guess
from bench.data.roles import evidence
from bench.data.roles.evidence import Entries
from bench.data.roles.ledger import BY_NAME, FEWEST_PIXELS, Roles
from bench.data.vocabulary import words_of

_ID_WORDS = {"id", "time", "timestamp"}


def give_ids(roles: Roles, by_values: list[Entries]) -> None:
    for entries in roles.named_as("index"):
        # A table may be indexed by person.
        if entries.kind == "text" and entries.repeats and "person" not in roles.given:
            entries.meaning = None
    named = [e for e in roles.named_as("index") if e.kind == "text" or e.is_whole]
    named += [e for e in roles.named_as("maybe_label") if e.is_whole and not e.repeats]
    # pandas writes its index first and with no name. One that repeats may be the labels.
    first = next(iter(roles.free), None)
    is_index = first and first.number == 1 and not first.name and roles.every[-1].name
    if first and is_index and ("person" in roles.given or not first.repeats):
        named.append(first)
    roles.give("ids", named, BY_NAME)
    roles.give(
        "ids", [e for e in by_values if e in roles.free], Guess("whole numbers, all different")
    )


def ids_at_edges(roles: Roles, is_apart: bool) -> list[Entries]:
    numbers, series = roles.undescribed("number"), set(roles.series())
    found = [
        c
        for c in dict.fromkeys([*numbers[:2], *numbers[-2:]])
        if c.is_whole and len(c) > 2 and not c.repeats
    ]
    if is_apart:
        return [column for column in found if column not in series]
    strays = [column for column in found if series and column not in series]
    return [c for c in found if c in strays or (len(numbers) > 1 and _is_id(roles, c, numbers))]


def _is_id(roles: Roles, column: Entries, numbers: list[Entries]) -> bool:
    values, usual = column.values(), numbers[len(numbers) // 2]
    if (
        column.meaning
        or evidence.counts_rows(values)
        or _ID_WORDS & set(words_of(column.name)[-1:])
    ):
        return True
    low, high = usual.values().min(), usual.values().max()
    are_pixels = len(numbers) >= FEWEST_PIXELS and low >= 0 and high <= 255 < values.max()
    if are_pixels or (column.is_nameless and not usual.is_whole):
        return True
    if usual.is_whole and values.min() <= high:
        return False
    raise roles.feature_or_not([column], "whole numbers that never repeat, as ids do")
