"""The order in which roles are handed out, for each kind of file."""

from collections.abc import Callable

from bench.data.messages import Guess
from bench.data.roles import evidence
from bench.data.roles.evidence import Entries
from bench.data.roles.features import features_in_columns, images_or_list
from bench.data.roles.ids import give_ids, ids_at_edges
from bench.data.roles.ledger import MOST_GROUPS, UNUSED, Roles
from bench.data.roles.person import (
    merged_one_hot,
    people_at_edges,
    person_by_name,
    person_by_values,
)
from bench.data.roles.stated import follow_flags, follow_names


def for_table(roles: Roles, files_exist: Callable[[Entries], bool]) -> None:
    follow_flags(roles)
    follow_names(roles)
    person_by_name(roles)
    one_hot = None if "person" in roles.given else merged_one_hot(roles)
    points, depths = evidence.points_in(roles.undescribed("number"))
    roles.hold(points + depths)
    if not {"features", "images"} & roles.given.keys():
        images_or_list(roles, files_exist, depths)
    # Features in unnamed or freely named columns can stand right beside ids and labels.
    is_settled = bool({"features", "images"} & roles.given.keys())
    is_apart = is_settled or not all(c.is_nameless for c in roles.series())
    give_ids(roles, ids_at_edges(roles, is_apart))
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
    follow_flags(roles)
    follow_names(roles)
    roles.is_labels_file = True
    person_by_name(roles)
    one_hot = None if "person" in roles.given else merged_one_hot(roles)
    if "landmarks" not in roles.given:
        roles.give("landmarks", evidence.points_in(roles.of_kind("number"))[0], "named as x and y")
    give_ids(roles, [e for e in roles.undescribed() if e.is_whole and not e.repeats])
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
    if (
        roles.labelling == "here"
        and len(lone) == 1
        and not {"person", "names"} & roles.given.keys()
    ):
        roles.give("person", lone, "nothing else could be")
    give_ids(roles, [e for e in roles.undescribed() if e.is_whole and not e.repeats])
    _rest(roles)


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
