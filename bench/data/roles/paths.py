"""Who is in each file, and its camera: from --label-pattern, the folders or the file name."""

import re
import unicodedata
from posixpath import basename

import numpy as np

from bench.data.excluding import exclusion_for
from bench.data.faces import Draft
from bench.data.labels import as_column, as_text, natural_key, same_grouping
from bench.data.messages import Guess, counted, listed, quoted, shell_word
from bench.data.roles.file_names import (
    CAMERA,
    NUMBERED_PERSON,
    REIDENTIFICATION,
    matched,
    numbered_photos,
    people_in_names,
)
from bench.data.roles.ledger import BY_NAME, PER_FACE, UNUSED, note
from bench.data.vocabulary import folder_meaning, meaning_of, splits_of_folders
from bench.errors import InputError


def label_by_path(draft: Draft, pattern: str | None) -> None:
    """Fill in the labels, and whatever columns the paths give that the draft lacks."""
    if draft.names is None:
        raise InputError("--label-pattern reads file names, and this data has none.")
    if pattern:
        folder_roles(draft, needs_person=False)
        _by_pattern(draft, pattern)
        return
    levels = folder_roles(draft, needs_person=True)
    names = [unicodedata.normalize("NFC", name) for name in draft.paths]
    labels, why = matched(REIDENTIFICATION, names), "as re-identification sets name them"
    if levels and (None in labels or _are_in_folders(labels, names, levels[0])):
        draft.labels = as_text(np.array(_person_folders(draft, levels)))
        return
    if levels:
        note(draft, UNUSED, "the folders", Guess("they mix the people of the file names"))
    if None in labels:
        labels, why = people_in_names(names), Guess("--label-pattern says otherwise")
    draft.labels = as_text(np.array(labels))
    note(draft, "person", f"the file name, so that {quoted(names[0])} is {quoted(labels[0])}", why)


def camera_by_name(draft: Draft) -> None:
    """Take the camera from names such as 0002_c1s1_000451_03.jpg, if nothing else gives it."""
    if "camera" in draft.columns or draft.names is None:
        return
    cameras = []
    for name in draft.names:
        if not (match := CAMERA.search(basename(name))):
            return
        cameras.append(match[match.lastindex or 0])
    if draft.labels is None or not same_grouping(np.array(cameras), draft.labels):
        draft.columns["camera"] = as_text(np.array(cameras))
        example = f"the file name, so that {quoted(draft.names[0])} is {quoted(cameras[0])}"
        note(draft, "camera", example, "every name has one")


def _are_in_folders(labels: list[str], names: list[str], level: int) -> bool:
    """Whether the folders of a level could be these people, or finer than them."""
    folders = ["/".join(name.split("/")[level:-1]) for name in names]
    count = len(set(folders))
    return count == len(set(zip(folders, labels, strict=True)))


def _by_pattern(draft: Draft, text: str) -> None:
    names = [unicodedata.normalize("NFC", name) for name in draft.paths]
    pattern = re.compile(unicodedata.normalize("NFC", text))
    groups: dict[str, int] = {}
    for name, group in pattern.groupindex.items():
        meaning = meaning_of(name) or ""
        role = {"maybe_label": "label", "track": "camera"}.get(meaning, meaning)
        if role not in ("label", *PER_FACE) or role in groups:
            raise InputError(
                f"--label-pattern has a group {quoted(name)}. It takes one each of person, "
                f"{', '.join(PER_FACE)}."
            )
        groups[role] = group
    unnamed = [group for group in range(1, pattern.groups + 1) if group not in groups.values()]
    if groups and "label" not in groups and not unnamed:
        raise InputError("--label-pattern needs a group for the person: (?P<person>...).")
    person = groups.pop("label", unnamed[0] if unnamed else 0)

    matches = [None if "/" in text else pattern.search(basename(name)) for name in names]
    if not any(matches):
        matches = [pattern.search(name) for name in names]
    found = [match for match in matches if match and match[person]]
    if len(found) < len(names):
        odd = [n for n, match in zip(names, matches, strict=True) if not (match and match[person])]
        raise InputError(
            f"--label-pattern finds no person in {counted(len(odd), 'file')}: {listed(odd)}. "
            + (f"Change it, or pass {exclusion_for(odd, names)}." if found else "Change it.")
        )
    draft.labels = as_text(np.array([match[person] for match in found]))
    for role, group in {"person": person, **groups}.items():
        if role != "person":
            draft.columns[role] = as_column(role, np.array([match[group] or "" for match in found]))
        example = f"the path, so that {quoted(names[0])} is {quoted(found[0][group] or '')}"
        note(draft, role, example, "--label-pattern")


def folder_roles(draft: Draft, needs_person: bool) -> list[int]:
    """Take the split and the camera from levels of folders; return the levels that are left."""
    names = draft.paths
    paths = [name.split("/")[:-1] for name in names]
    left = []
    for depth in range(max(map(len, paths), default=0)):
        level = [path[depth] if depth < len(path) else "" for path in paths]
        if len(folders := set(level)) == 1:
            continue
        what = f"the folders {listed(sorted(filter(None, folders), key=natural_key))}"
        splits, meaning = splits_of_folders(folders), folder_meaning(folders)
        # One person called Val or Dev makes no split.
        if len(set(splits.values()) - {None}) >= max(2, len(splits) / 2):
            if odd := [n for n, folder in zip(names, level, strict=True) if not splits[folder]]:
                raise InputError(
                    f"Folders give the split of most images, but not of {listed(odd)}. "
                    f"Move those, or pass {exclusion_for(odd, names)}."
                )
            meaning, level = "split", [splits[folder] or "" for folder in level]
        if meaning in ("split", "camera") and meaning not in draft.columns:
            draft.columns[meaning] = np.array(level)
            note(draft, meaning, what, BY_NAME)
        elif meaning or not needs_person:
            note(draft, UNUSED, what, "not named as people" if meaning else "the person is given")
        else:
            left.append(depth)
    return left


def _person_folders(draft: Draft, levels: list[int]) -> list[str]:
    """Each file's person, from these levels."""
    names = draft.paths
    paths = [name.split("/")[:-1] for name in names]
    paths = [[path[depth] for depth in levels if depth < len(path)] for path in paths]
    if loose := [name for name, path in zip(names, paths, strict=True) if not path]:
        raise InputError(
            f"Some images are in folders, but not {listed(loose)}. Move those, or pass "
            f"{exclusion_for(loose, names)}."
        )
    outer = [path[0] for path in paths]
    by_outer = f"--label-pattern {shell_word('^' + '[^/]+/' * levels[0] + '([^/]+)/')}"
    if not same_grouping(np.array(outer), np.array(["/".join(path) for path in paths])):
        deepest = max(names, key=lambda name: name.count("/"))
        raise InputError(
            f"Folders are nested, as in {quoted(deepest)}, so either level could be the person. "
            f"Pass {by_outer} for the outer folder, or --label-pattern "
            f"{shell_word('([^/]+)/[^/]+$')} for the inner."
        )
    if (in_names := numbered_photos(names)) and _rivals_folders(in_names[1], outer):
        raise InputError(
            f"The person in {quoted(names[0])} could be {quoted(outer[0])} or "
            f"{quoted(in_names[1][0])}. Pass {by_outer} for the folder, or --label-pattern "
            f"{shell_word(in_names[0])} for the file name."
        )
    people = listed(sorted(set(outer), key=natural_key))
    note(draft, "person", f"the folders {people}", "each holds photos, and has no other role")
    return outer


def _rivals_folders(people: list[str], folders: list[str]) -> bool:
    """Whether the people of the file names far outnumber a few folders, or are named as people."""
    count, rivals = len(set(folders)), len(set(people))
    is_named = NUMBERED_PERSON.fullmatch(people[0]) and not NUMBERED_PERSON.fullmatch(folders[0])
    is_likely = (count <= 3 and 3 * count <= rivals) or (is_named and count < rivals)
    return bool(is_likely) and rivals <= len(people) / 2
