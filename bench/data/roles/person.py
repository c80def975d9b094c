"""Which column or variable says who is who."""

from collections.abc import Sequence
from posixpath import dirname

import numpy as np

from bench.data.labels import same_grouping
from bench.data.messages import Guess
from bench.data.roles import evidence
from bench.data.roles.evidence import Entries, flags_for, titles
from bench.data.roles.file_names import numbered_photos
from bench.data.roles.ledger import BY_NAME, DESCRIBING, MOST_GROUPS, UNUSED, Roles
from bench.data.vocabulary import squashed
from bench.errors import InputError


def person_by_name(roles: Roles, also: Sequence[Entries] = ()) -> None:
    if "person" in roles.given or not (found := roles.named_as("label")):
        return
    # 'label' and 'class' also name a yes or no, such as real or fake.
    is_vague = squashed(found[0].name).startswith(("label", "class", "target"))
    is_binary = is_vague and found[0].distinct == 2 and len(found[0]) >= MOST_GROUPS
    if is_binary:
        series = set(roles.series())
        others = [e for e in roles.undescribed() if e.kind == "text" or e.meaning or series]
        also = _finer([e for e in others if e not in series and e.meaning != "index"], found[0])
    elif is_vague and not also:
        also = _finer([e for e in roles.named_as("maybe_label") if e.kind == "text"], found[0])
    _choose_person(roles, [*found, *also], BY_NAME)
    if is_binary and (person := roles.one("person")):
        _check_against_paths(roles, person)


def _finer(others: list[Entries], chosen: Entries) -> list[Entries]:
    """Those that make more groups than the chosen one, and still have several faces in each."""
    return [e for e in others if e.forms_groups and chosen.distinct < e.distinct <= len(e) / 2]


def person_by_values(roles: Roles, among: list[Entries], one_hot: Entries | None = None) -> None:
    if "person" in roles.given or roles.options.label_pattern:
        return
    named = [e for e in roles.named_as("maybe_label") if e.kind != "number" or e.is_whole]
    if named := [entries for entries in named if entries.repeats]:
        # An id may as well count each person's photos, or the faces in a photo.
        texts = [e for e in roles.undescribed("text") if e.meaning is None]
        rivals = _finer(texts, named[0]) if named[0].kind == "number" else []
        _choose_person(roles, named + rivals, "by name, and its values repeat")
        return
    unknown = [e for e in among if e.meaning in (None, "label") or e is one_hot]
    if not (found := [e for e in unknown if e.meaning not in DESCRIBING and e.forms_groups]):
        return
    why = "each row marks one of them" if one_hot in found else "nothing else repeats"
    _choose_person(roles, found, Guess(why) if len(roles.every) > 1 else why)
    if person := roles.one("person"):
        _check_against_paths(roles, person)
        is_binary = person.distinct == 2 and len(person) >= MOST_GROUPS and len(roles.every) > 1
        if is_binary and roles.labelling == "here" and not roles.is_labels_file:
            raise InputError(
                f"Only {person.title} could be the person, but it has just two values, as a yes or "
                f"no does. Pass --labels {person.argument} if there are two people, or else give "
                "the people with --labels FILE."
            )


def _choose_person(roles: Roles, found: list[Entries], why: str) -> None:
    if roles.labelling == "elsewhere":
        own = [e for e in found if e.meaning or (e.is_nameless and e.kind == "number")]
        roles.give(UNUSED, own, "the labels come from elsewhere")
    elif all(same_grouping(found[0].texts, other.texts) for other in found[1:]):
        first, *rest = sorted(found, key=lambda entries: entries.kind != "text")
        roles.give("person", [first], why)
        roles.give(UNUSED, rest, "the same people again")
    elif roles.labelling == "here":
        likeliest = max(found, key=lambda e: (e.distinct <= len(e) / 2, e.distinct))
        way_out = f"Pick one with --labels, as in --labels {likeliest.argument}"
        if roles.is_labels_file:
            others = [entries for entries in found if entries is not likeliest]
            way_out = f"Keep one alone, as with {flags_for('--ignore', others)}"
        raise InputError(f"Several could be the labels: {titles(found)}. {way_out}.")
    else:
        roles.give(UNUSED, found, "the labels come from elsewhere")


def _check_against_paths(roles: Roles, person: Entries) -> None:
    """A column that is not plainly named as the person must not contradict the files' paths."""
    names = roles.one("names")
    if not names or person.is_nameless or roles.is_labels_file:
        return
    paths = [name.replace("\\", "/") for name in names.texts.tolist()]
    where, people = "folder", list(map(dirname, paths))
    if len(set(people)) == 1 and (found := numbered_photos(paths)):
        where, people = "file name", found[1]
    count = len(set(people))
    is_rival = count >= person.distinct or (person.kind == "number" and count > 3)
    if where == "file name" or person.meaning:
        # Names such as clip7_001 may divide each person's photos further.
        is_within = len(set(zip(people, person.texts.tolist(), strict=True))) == count
        is_rival = count > person.distinct and (person.distinct == 2 or not is_within)
    if not is_rival or count > len(paths) / 2 or same_grouping(np.array(people), person.texts):
        return
    if roles.labelling == "here":
        raise InputError(
            f"The person could be {person.title} or the {where} in {names.title}. Pass "
            f"--labels {person.argument}, or --ignore {person.argument} for the {where}."
        )
    roles.draft.reading.pop()
    roles.give(UNUSED, roles.given.pop("person"), "the labels come from elsewhere")


def people_at_edges(roles: Roles) -> list[Entries]:
    """Text, and whole numbers that stand before or after the features and unlike them."""
    texts, numbers = roles.undescribed("text"), roles.undescribed("number")
    if len(numbers) < 2:
        return texts
    all_whole = numbers[len(numbers) // 2].is_whole
    groups = [column.distinct for column in texts if column.forms_groups]
    if all_whole and max(groups, default=0) > 2:
        return texts
    # Text with two values is so seldom the person that any whole numbers rival it.
    if max(groups, default=0) == 2 and not all_whole:
        return texts + numbers
    found = [
        column
        for column, beside in ((numbers[0], numbers[1]), (numbers[-1], numbers[-2]))
        if column.forms_groups and not evidence.follows(column.values(), beside.values())
    ]
    if len(found) == 2 and all_whole:
        found = [c for c in found if c.distinct == np.ptp(c.values()) + 1] or found
    return texts + found
