"""The order in which each kind of file hands out roles, and the values that they give a draft."""

from collections.abc import Callable

import numpy as np

from bench.arrays import Array
from bench.data.faces import Draft
from bench.data.labels import NUMERIC_ROLES, as_column
from bench.data.messages import Guess, quoted
from bench.data.roles import evidence
from bench.data.roles.evidence import Entries
from bench.data.roles.features import features_in_columns, images_or_list
from bench.data.roles.ledger import (
    BY_NAME,
    FEWEST_PIXELS,
    MOST_GROUPS,
    PER_FACE,
    UNUSED,
    Roles,
    follow_flags,
    follow_names,
)
from bench.data.roles.person import people_at_edges, person_by_name, person_by_values
from bench.data.vocabulary import squashed, words_of
from bench.errors import InputError

_ID_WORDS = {"id", "time", "timestamp"}
_SUMMARY_ROWS = {"total", "totals", "grand total", "sum", "mean", "average"}


def for_table(roles: Roles, files_exist: Callable[[Entries], bool]) -> None:
    one_hot = _stated(roles)
    points, depths = evidence.points_in(roles.undescribed("number"))
    roles.hold(points + depths)
    if not {"features", "images"} & roles.given.keys():
        images_or_list(roles, files_exist, depths)
    # Features in unnamed or freely named columns can stand right beside ids and labels.
    is_settled = bool({"features", "images"} & roles.given.keys())
    is_apart = is_settled or not all(c.is_nameless for c in roles.series())
    _give_ids(roles, _ids_at_edges(roles, is_apart))
    rivals = roles.undescribed() if is_apart else people_at_edges(roles)
    series = set() if is_settled else set(roles.series())
    person_by_values(roles, [c for c in rivals if not is_apart or c not in series], one_hot)
    if not is_settled:
        points = features_in_columns(roles, points, depths)
    if "images" in roles.given and "landmarks" not in roles.given:
        roles.give("landmarks", points, "named as x and y")
        points = []
    roles.give(UNUSED, points, "landmarks, but not of any image that is scored")
    _rest(roles)


def for_labels_file(roles: Roles) -> None:
    roles.is_labels_file = True
    one_hot = _stated(roles)
    if "landmarks" not in roles.given:
        roles.give("landmarks", evidence.points_in(roles.of_kind("number"))[0], "named as x and y")
    _give_ids(roles)
    person_by_values(roles, list(roles.free), one_hot)
    _rest(roles)


def for_variables(roles: Roles) -> None:
    """Beside a matrix of faces."""
    follow_flags(roles)
    follow_names(roles)
    person_by_name(roles, also=[e for e in roles.named_as("maybe_label") if e.forms_groups])
    person_by_values(roles, list(roles.free))
    # A gallery with one photo of each person has labels that never repeat.
    lone = [e for e in roles.undescribed() if e.kind == "text" or e.is_whole]
    lone = [entries for entries in lone if entries.meaning != "index"]
    is_needed = roles.labelling == "here" and not {"person", "names"} & roles.given.keys()
    if is_needed and len(lone) == 1:
        roles.give("person", lone, "nothing else could be")
    _give_ids(roles)
    _rest(roles)


def _stated(roles: Roles) -> Entries | None:
    """Follow the flags and names. If those give no person, returns any one-hot columns as one."""
    follow_flags(roles)
    follow_names(roles)
    person_by_name(roles)
    columns = roles.undescribed("number", "text")
    if "person" in roles.given or not (found := evidence.one_hot_in(columns)):
        return None
    roles.hold(found[0])
    roles.free[found[1]] = None
    return found[1]


def _rest(roles: Roles) -> None:
    distinct = [e for e in roles.undescribed("text") if not e.repeats and e.is_short]
    if "names" not in roles.given and "images" not in roles.given:
        roles.give("names", distinct[:1], Guess("text that never repeats"))
    roles.hold([entries for entries in roles.of_kind("empty") if not entries.name])
    groups = [e for e in roles.free if e.meaning != "box" and e.forms_groups]
    groups = [e for e in groups if e.distinct <= min(MOST_GROUPS, len(e) / 2)]
    for entries in groups[:5]:
        roles.give(UNUSED, [entries], f"for scores by group, --group {entries.argument}")
    roles.give(UNUSED, [e for e in roles.free if e.meaning == "box"], "a box")
    roles.give(UNUSED, list(roles.free), "neither the faces nor the person")
    _fill(roles.draft, roles)


def _give_ids(roles: Roles, by_values: list[Entries] | None = None) -> None:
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
    unique = roles.undescribed() if by_values is None else by_values
    unique = [e for e in unique if e in roles.free and e.is_whole and not e.repeats]
    roles.give("ids", unique, Guess("whole numbers, all different"))


def _ids_at_edges(roles: Roles, is_apart: bool) -> list[Entries]:
    numbers, series = roles.undescribed("number"), set(roles.series())
    edges = dict.fromkeys([*numbers[:2], *numbers[-2:]])
    found = [c for c in edges if c.is_whole and len(c) > 2 and not c.repeats]
    if is_apart:
        return [column for column in found if column not in series]
    strays = [column for column in found if series and column not in series]
    return [c for c in found if c in strays or (len(numbers) > 1 and _is_id(roles, c, numbers))]


def _is_id(roles: Roles, column: Entries, numbers: list[Entries]) -> bool:
    values, usual = column.values(), numbers[len(numbers) // 2]
    is_named = column.meaning or _ID_WORDS & set(words_of(column.name)[-1:])
    if is_named or evidence.counts_rows(values):
        return True
    low, high = usual.values().min(), usual.values().max()
    are_pixels = len(numbers) >= FEWEST_PIXELS and low >= 0 and high <= 255 < values.max()
    if are_pixels or (column.is_nameless and not usual.is_whole):
        return True
    if usual.is_whole and values.min() <= high:
        return False
    raise roles.feature_or_not([column], "whole numbers that never repeat, as ids do")


def _fill(draft: Draft, roles: Roles) -> None:
    """Everything but the faces themselves and their landmarks."""
    if names := roles.one("names"):
        draft.names = np.char.replace(names.texts, "\\", "/")
    for entries in roles.given.get("ids", ()):
        if not entries.repeats:
            draft.ids[squashed(entries.name)] = entries.texts
    for role in PER_FACE:
        if (source := roles.one(role)) is None:
            continue
        try:
            values = source.values() if role in NUMERIC_ROLES else source.texts
            draft.columns[role] = as_column(role, values, source.place)
        except InputError as error:
            raise InputError(f"{error} Mend it, or pass --ignore {source.argument}.") from None
    if person := roles.one("person"):
        draft.labels = _labels(person, may_lack=roles.options.skip_incomplete)


def _labels(person: Entries, may_lack: bool) -> Array:
    labels = person.texts
    if person.kind == "empty":
        raise InputError(f"The labels, {person.title}, are all empty. Fill them in.")
    if not may_lack and len(empty := np.flatnonzero(labels == "")):
        raise InputError(
            f"{person.place(empty[0])} has no label. Fill it in, or leave such rows out with "
            "--skip-incomplete."
        )
    is_summary = labels[-1].lower().rstrip(":") in _SUMMARY_ROWS and labels[-1] not in labels[:-1]
    if is_summary and person.number:
        raise InputError(
            f"{person.place(len(labels) - 1)} holds {quoted(labels[-1])}, "
            "so is a summary and not a face. Delete the row."
        )
    return labels
