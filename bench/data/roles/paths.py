"""Who is in each file, and its camera: from --label-pattern, the folders or the file name."""

import re
import unicodedata
from collections.abc import Sequence
from posixpath import basename
from typing import Any

import numpy as np

from bench.arrays import Array
from bench.data.faces import PER_FACE, UNUSED, Draft
from bench.data.labels import as_column, as_text, natural_key, same_grouping
from bench.data.leaving_out import exclusion_for
from bench.data.vocabulary import bare_path, folder_meaning, meaning_of, splits_of_folders
from bench.errors import InputError
from bench.messages import BY_NAME, Guess, counted, listed, quoted, shell_word

_REIDENTIFICATION = r"^(-?\d+)_[cC]\d+(?:s\d+)?_"
_CAMERA = re.compile(
    r"(?:[-_]c|(?:^|[-_])cam(?:era)?_?)(\d+)(?:s\d+)?[-_.]"
    r"|C(\d)T\d{4}F"  # MARS
    r"|_(\d\d)_\d{4}(?:morning|noon|afternoon)_",  # MSMT17
    re.IGNORECASE,
)
_NUMBERED_PERSON = re.compile(r"(s|p|id|sub|subj|subject|person|user)\d+", re.IGNORECASE)
_NUMBERED_PHOTO = re.compile(r"(img|image|photo|pic|frame|shot)\d+", re.IGNORECASE)
_DATE = r"(?:19|20)\d\d[-_.]?(?:0[1-9]|1[0-2])[-_.]?(?:0[1-9]|[12]\d|3[01])"
# Each matches a name without its image extension, and serves as a --label-pattern too.
_BEFORE_DATE = rf"^(.*?)(?:^|[-_ ]){_DATE}"  # ann_2024-03-10_101500
_FERET = r"^(\d{5})[a-z]{2}\d{3}[a-z]*_\d{6}"
_BEFORE_NUMBER = r"^(.+?) ?[-_. ] ?\(?\d+\)?(?:\.[a-zA-Z]+)?$"  # Ann_Lee_0003
_LEADING_ID = r"^([^\W\d_]*\d+)[-_. ]."  # s01_left_light
_BEFORE_DIGITS = r"^(\D+)\d+(?:\.[a-zA-Z]+)?$"  # ann3
_WORD, _GAP = "[^-_. ]+", "[-_. ]"
_FIRST_WORD, _SECOND_WORD = f"^({_WORD})", f"^{_WORD}{_GAP}({_WORD})"
# Tried in order. One must fit every file.
_RULES = (
    _BEFORE_NUMBER,
    _LEADING_ID,
    r"^([^.]+)",  # subject01.happy
    r"^([^-_ ]+)[-_ ][^-_ ]+$",  # ann_smiling
    _BEFORE_DIGITS,
)
# Never taken, only offered when the names leave a doubt.
_OFFERS = (
    _FIRST_WORD,
    _SECOND_WORD,
    f"^({_WORD}{_GAP}{_WORD})",
    r"^(\D*\d+)",  # 001A02
    rf"([^\W\d_]+(?:{_GAP}[^\W\d_]+)*){_GAP}\d",  # 14_Ann_Lee_0001
)
_NEAREST_FOLDER = "([^/]+)/[^/]+$"
# For where something else can tell which is right, as the flags of pairs do.
PLACES = (
    *(_NEAREST_FOLDER, "([^/]+)/[^/]+/[^/]+$", "^([^/]+)/"),
    *(_BEFORE_NUMBER, _FIRST_WORD, _SECOND_WORD),
)


def label_by_path(draft: Draft, pattern: str | None, may_lack: bool = False) -> None:
    """Fill in the labels, and whatever columns the paths give that the draft lacks."""
    if draft.names is None:
        raise InputError("--label-pattern reads file names, and this data has none.")
    levels = folder_roles(draft, needs_person=not pattern)
    names = [unicodedata.normalize("NFC", name) for name in draft.paths]
    if pattern:
        _by_pattern(draft, names, unicodedata.normalize("NFC", pattern), may_lack)
        return
    labels, why = people_by(_REIDENTIFICATION, names), "as re-identification sets name them"
    if levels and (None in labels or _are_in_folders(labels, names, levels[0])):
        draft.labels = as_text(np.array(_person_folders(draft, levels)))
        return
    if levels:
        draft.note(UNUSED, "the folders", Guess("they mix the people of the file names"))
    if None in labels:
        labels, why = _people_in_names(names), Guess("--label-pattern says otherwise")
    draft.labels = as_text(np.array(labels))
    draft.note("person", f"the file name, so that {quoted(names[0])} is {quoted(labels[0])}", why)


def camera_by_name(draft: Draft) -> None:
    """Take the camera from names such as 0002_c1s1_000451_03.jpg, if nothing else gives it."""
    if "camera" in draft.columns or draft.names is None:
        return
    cameras = []
    for name in draft.names:
        if not (match := _CAMERA.search(basename(name))):
            return
        cameras.append(match[match.lastindex or 0])
    if draft.labels is None or not same_grouping(np.array(cameras), draft.labels):
        draft.columns["camera"] = as_text(np.array(cameras))
        example = f"the file name, so that {quoted(draft.names[0])} is {quoted(cameras[0])}"
        draft.note("camera", example, "every name has one")


def _are_in_folders(labels: list[str], names: list[str], level: int) -> bool:
    """Whether the folders of a level could be these people, or finer than them."""
    folders = ["/".join(name.split("/")[level:-1]) for name in names]
    return len(set(folders)) == len(set(zip(folders, labels, strict=True)))


def _by_pattern(draft: Draft, names: list[str], text: str, may_lack: bool) -> None:
    pattern = re.compile(text)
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
    if len(found) < (1 if may_lack else len(names)):
        odd = [n for n, match in zip(names, matches, strict=True) if not (match and match[person])]
        raise InputError(
            f"--label-pattern finds no person in {counted(len(odd), 'file')}: {listed(odd)}. "
            + (f"Change it, or pass {exclusion_for(odd, names)}." if found else "Change it.")
        )

    def texts(group: int) -> Array:
        return np.array([(match and match[group]) or "" for match in matches])

    draft.labels = as_text(texts(person))
    first = names[matches.index(found[0])]
    for role, group in {"person": person, **groups}.items():
        if role != "person":
            draft.columns[role] = as_column(role, texts(group))
        example = f"the path, so that {quoted(first)} is {quoted(found[0][group] or '')}"
        draft.note(role, example, "--label-pattern")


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
            draft.note(meaning, what, BY_NAME)
        elif meaning or not needs_person:
            if meaning:
                draft.attributes.setdefault("folder", np.array(level))
            draft.note(UNUSED, what, "not named as people" if meaning else "the person is given")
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
    rules = ["^" + "[^/]+/" * levels[0] + "([^/]+)/"]
    if not same_grouping(np.array(outer), np.array(["/".join(path) for path in paths])):
        way_out = _way_out(names, [*rules, _NEAREST_FOLDER])
        raise InputError(f"Folders are nested, so either level could be the person. {way_out}")
    if (in_names := numbered_photos(names)) and _rivals_folders(in_names[1], outer):
        way_out = _way_out(names, [*rules, in_names[0]])
        raise InputError(f"The folder or the file name could be the person. {way_out}")
    people = listed(sorted(set(outer), key=natural_key))
    draft.note("person", f"the folders {people}", "each holds photos, and has no other role")
    return outer


def _rivals_folders(people: list[str], folders: list[str]) -> bool:
    """Whether the people of the file names far outnumber a few folders, or are named as people."""
    count, rivals = len(set(folders)), len(set(people))
    is_named = _NUMBERED_PERSON.fullmatch(people[0]) and not _NUMBERED_PERSON.fullmatch(folders[0])
    is_likely = (count <= 3 and 3 * count <= rivals) or (is_named and count < rivals)
    return bool(is_likely) and rivals <= len(people) / 2


def people_by(rule: str, names: Sequence[str]) -> list[Any]:
    """Each file's person by this rule, or None. A rule with a slash is for the whole path."""
    stems = names if "/" in rule else (bare_path(basename(name)) for name in names)
    return [match[1] if match else None for match in map(re.compile(rule).search, stems)]


def numbered_photos(names: Sequence[str]) -> tuple[str, list[str]] | None:
    """A pattern and the people by it, if all names are a person and then a count or an occasion."""
    for rule in (_LEADING_ID, _BEFORE_NUMBER, _BEFORE_DIGITS):
        if could_be_people(labels := people_by(rule, names)):
            return rule, labels
    return None


def _people_in_names(names: list[str]) -> list[str]:
    # What follows a date tells when, and so never who.
    dated = [rule for rule in (_BEFORE_DATE, _FERET) if None not in people_by(rule, names)]
    misfits = names
    for rule in dated or _RULES:
        found = people_by(rule, names)
        labels = [label for label in found if label]
        if len(set(labels)) > (1 if rule in (_BEFORE_NUMBER, *dated) else 0.75) * len(labels):
            continue
        if len(labels) == len(names) and len(set(labels)) > 1:
            if _has_rival(labels, names):
                raise InputError(
                    f"Several parts of {quoted(names[0])} could be the person. "
                    + _way_out(names, [*_OFFERS, rule])
                )
            return labels
        if 0 < len(names) - len(labels) < min(len(misfits), len(names) / 4):
            misfits = [name for name, label in zip(names, found, strict=True) if not label]
    if misfits is not names:
        raise InputError(
            f"The person is in most file names, but not in {listed(misfits)}. "
            f"Pass {exclusion_for(misfits, names)}."
        )
    raise InputError(
        f"The images are of a single person, or names such as {quoted(names[0])} do not say "
        f"plainly who is in them. {_way_out(names, _OFFERS)}"
    )


def could_be_people(labels: list[Any]) -> bool:
    return None not in labels and 1 < len(set(labels)) < len(labels)


def _has_rival(labels: list[str], names: list[str]) -> bool:
    """Whether the first or the second word of the names could as well be the person."""
    firsts, seconds = people_by(_FIRST_WORD, names), people_by(_SECOND_WORD, names)
    count = len(set(labels))
    if could_be_people(firsts) and len(set(firsts)) < count:
        is_sex = {first.lower() for first in firsts} <= {"m", "f", "w"}
        return not is_sex and (None not in people_by(_LEADING_ID, names) or _has_occasions(labels))
    if firsts != labels or not could_be_people(seconds):
        return False
    if _NUMBERED_PHOTO.fullmatch(labels[0]):
        return True
    if _NUMBERED_PERSON.fullmatch(labels[0]) or len(set(seconds)) <= count:
        return False
    # 1_ann; or Rafd090_01_sad, where the second word is not the photo's number.
    if labels[0].isdecimal():
        return all(re.fullmatch(r"[^\W\d_]{2,}\d*", second) for second in seconds)
    return None not in people_by(rf"^([^\W\d_]+\d+){_GAP}\d+{_GAP}\D", names)


def _has_occasions(labels: list[str]) -> bool:
    """Whether labels end as ann_smile, bob_smile or ann_2 do, and not as surnames."""
    parts = [re.split(_GAP, label, maxsplit=1) for label in set(labels)]
    if any(len(part) < 2 for part in parts):
        return False
    firsts, rests = ({part[side] for part in parts} for side in (0, 1))
    is_crossed = 2 * max(len(firsts), len(rests)) <= len(parts)
    return is_crossed or all(re.search(r"\d", rest) for rest in rests)


def _way_out(names: list[str], rules: Sequence[str]) -> str:
    """A pattern for each way in which these rules group the files."""
    offers: dict[tuple[int, ...], str] = {}
    for rule in rules:
        if could_be_people(labels := people_by(rule, names)) or rule not in _OFFERS:
            code = {label: number for number, label in enumerate(dict.fromkeys(labels))}
            offer = f"{shell_word(rule)} for {quoted(labels[0])} ({len(code):,} people)"
            offers.setdefault(tuple(map(code.__getitem__, labels)), f"--label-pattern {offer}")
    offered = f"Pass {', or '.join(offers.values())}. Else use" if offers else "Use"
    return (
        f"{offered} a folder per person, or pass --label-pattern REGEX with the person in its "
        "first group, or --labels FILE."
    )
