"""Who is in each file, and its camera: from --label-pattern, the folders or the file name."""

import re
import unicodedata
from posixpath import basename

import numpy as np

from bench.data.excluding import exclusion_for
from bench.data.faces import Draft
from bench.data.labels import as_column, as_text, same_grouping
from bench.data.messages import Guess, counted, listed, quoted
from bench.data.roles.file_names import CAMERA, REIDENTIFICATION, matched, people_in_names
from bench.data.roles.folders import folder_roles, person_folders
from bench.data.roles.ledger import PER_FACE, UNUSED, note
from bench.data.vocabulary import meaning_of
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
        draft.labels = as_text(np.array(person_folders(draft, levels)))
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
    return len(set(folders)) >= len(set(labels)) and len(
        set(zip(folders, labels, strict=True))
    ) == len(set(folders))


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
