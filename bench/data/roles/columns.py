"""The columns or variables beside the faces: the person, the ids, and those that are not used."""

import re
from posixpath import dirname

import numpy as np

from bench.arrays import Array
from bench.data import limits
from bench.data.faces import PER_FACE, UNUSED
from bench.data.labels import NUMERIC_ROLES, as_column, as_labels, same_grouping
from bench.data.roles.ledger import Roles
from bench.data.roles.paths import numbered_photos
from bench.data.tables.cells import matrix, vectors
from bench.data.tables.column import Column, flags_for, titles
from bench.data.vocabulary import squashed
from bench.errors import InputError
from bench.messages import BY_NAME, Guess

_MOST_GROUPS = 20
# These also name a yes or no, such as real or fake.
_VAGUE = ("label", "class", "target")
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ].*)?|\d\d?[./]\d\d?[./]\d{4}")
_PHOTO = re.compile(r"source|(source)?(photo|image|img|picture|asset|file)(id|uid|name|path)?s?")
_SUMMARY_ROWS = {"total", "totals", "grand total", "sum", "mean", "average"}


def give_the_rest(roles: Roles) -> None:
    """Fill in the draft with everything but the faces themselves."""
    if "template" in roles.given and "media" not in roles.given:
        _find_media(roles)
    photos = [c for c in roles.free if _PHOTO.fullmatch(squashed(c.name)) and c.is_discrete]
    if roles.in_library and (photo := next((c for c in photos if c.repeats), None)):
        roles.draft.columns["photo"] = photo.texts
        roles.give("photo", [photo], BY_NAME)
    if roles.labelling == "elsewhere":
        roles.give(UNUSED, roles.named_as("label"), "the labels come from elsewhere")
    elif "person" not in roles.given:
        _find_person(roles)
    named = [column for column in roles.named_as("index") if column.is_discrete]
    roles.give("ids", named, BY_NAME)
    unique = [c for c in roles.undescribed() if c.is_discrete and not c.repeats]
    roles.give("ids", [c for c in unique if c.is_whole], Guess("whole numbers, all different"))
    if not {"names", "images"} & roles.given.keys():
        texts = [column for column in unique if column.kind == "text" and column.is_text]
        short = [c for c in texts if max(map(len, c.coded[0])) <= limits.LABEL_CHARACTERS]
        roles.give("names", short[:1], Guess("text that never repeats"))
    # Protocols mark the eyes only where they can be seen.
    is_partial = bool(roles.table) and any(np.isnan(c.values()).any() for c in roles.points)
    if is_partial:
        roles.give(UNUSED, roles.points + roles.depths, "landmarks, but not of every face")
    elif {"features", "landmarks"} & roles.given.keys():
        roles.give(UNUSED, roles.points + roles.depths, "landmarks, but of no image that is scored")
    else:
        roles.give("landmarks", roles.points, "named as x and y")
    roles.give(UNUSED, [column for column in roles.free if column.meaning == "box"], "a box")
    groups = [c for c in roles.free if c.forms_groups and c.distinct <= _MOST_GROUPS]
    for column in [c for c in groups if c.distinct <= len(c) / 2][:5]:
        roles.give(UNUSED, [column], f"for scores by group, --group {column.argument}")
    rest = [column for column in roles.free if column.name or column.kind != "empty"]
    roles.give(UNUSED, rest, "neither the faces nor the person")
    points = {*roles.points, *roles.depths}
    roles.keep_attributes([c for c in roles.given.get(UNUSED, ()) if c not in points and c.name])
    _fill(roles)


def _combinations(one: Column, other: Column) -> int:
    return len(np.unique(one.coded[1].astype(np.int64) * len(one) + other.coded[1]))


def _find_media(roles: Roles) -> None:
    """Beside templates, a nameless column that varies within them is their media, or in doubt."""
    template = roles.given["template"][0]
    if not template.is_nameless:
        return
    others = [c for c in roles.undescribed("number", "text") if c.is_nameless and c.forms_groups]
    pairs = {c: _combinations(template, c) for c in others}
    varying = [column for column in others if pairs[column] > template.distinct]
    # A video is in few templates, unlike an age or a frame's number.
    likely = [c for c in varying if template.distinct <= c.distinct and pairs[c] < 1.5 * c.distinct]
    is_insightface = [c.number for c in (template, *varying)] == [2, len(roles.every)] == [2, 3]
    if len(varying) == 1 and (likely or (is_insightface and varying[0].distinct > _MOST_GROUPS)):
        roles.give("media", varying, Guess("it divides each template"))
    elif varying:
        offers = ", or ".join(roles.offer("media", column) for column in varying)
        raise InputError(
            f"{titles(varying)} may say which photos of a template are one video. If so, pass "
            f"{offers}; if not, {flags_for('--ignore', varying)}."
        )


def _claims(roles: Roles) -> tuple[list[Column], str]:
    """Those with the best claim to be the person, then any that rival a weak claim; and why."""
    hinted = [c for c in roles.named_as("maybe_label") if c.is_discrete and c.repeats]
    # A table may be indexed by person.
    unknown = [c for c in roles.undescribed() if c.meaning is None or c.meaning == "index"]
    unknown = [c for c in unknown if c.kind == "text" or not c.meaning or not c.name]
    unknown = [c for c in unknown if c.forms_groups and not c.mostly(_DATE.fullmatch)]
    if template := roles.one("template"):
        unknown = [c for c in unknown if _combinations(template, c) == template.distinct]
    if named := roles.named_as("label"):
        is_vague = squashed(named[0].name).startswith(_VAGUE)
        rivals = [column for column in hinted if column.kind == "text"]
        rivals = hinted + unknown if _is_yes_or_no(named[0]) else rivals
        # A file of arrays has few variables, and 'names' or 'y' is as plain there as 'labels'.
        peers = [column for column in hinted if not column.number and column.distinct > 1]
        return named + (peers or _finer(rivals if is_vague else [], named[0])), BY_NAME
    if hinted:
        # An id may as well count each person's photos, or the faces in a photo.
        rivals = [c for c in unknown if c.kind == "text" and hinted[0].kind == "number"]
        return hinted + _finer(rivals, hinted[0]), "by name, and its values repeat"
    # A gallery with one photo of each person has labels that never repeat.
    lone = [c for c in roles.undescribed() if c.is_discrete and c.meaning != "index"]
    is_needed = roles.labelling == "here" and "names" not in roles.given
    if not unknown and is_needed and len(lone) == 1 and not lone[0].number:
        return lone, "nothing else could be"
    return unknown, (Guess if len(roles.every) > 1 else str)("nothing else repeats")


def _finer(others: list[Column], chosen: Column) -> list[Column]:
    """Those that make more groups than the chosen one, and still have several faces in each."""
    return [column for column in others if chosen.distinct < column.distinct <= len(column) / 2]


def _is_yes_or_no(column: Column) -> bool:
    return column.distinct == 2 and len(column) >= _MOST_GROUPS


def _find_person(roles: Roles) -> None:
    (found, why), is_labels_file = _claims(roles), bool(roles.table)
    is_sure = is_labels_file or why == BY_NAME or any("" in c.texts for c in found if c.meaning)
    if roles.labelling == "some" and not is_sure:
        # In a library, what repeats may as well be the photo or the album.
        for column in (column for column in found if column.meaning == "maybe_label"):
            raise InputError(
                f"{column.title} could be the person or the photo. Pass --labels "
                f"{column.argument}, or {roles.offer('file', column)}."
            )
        return
    if not found or (roles.labelling == "some" and found[0].kind == "empty"):
        return
    person, *others = sorted(found, key=lambda column: column.kind != "text")
    is_guess, names, doubt = isinstance(why, Guess), roles.one("names"), ""
    is_weak = is_guess or (_is_yes_or_no(person) and squashed(person.name).startswith(_VAGUE))
    is_list = person.is_nameless and "features" not in roles.given  # of files and their labels
    if not all(same_grouping(person.texts, other.texts) for other in others):
        likeliest = sorted(found, key=lambda c: (c.distinct > len(c) / 2, -c.distinct))[:5]
        flags = (
            roles.offer("person", c) if is_labels_file else f"--labels {c.argument}"
            for c in likeliest
        )
        doubt = f"Several could be the labels: {titles(found)}. Pick one: {', or '.join(flags)}."
        if names and not is_labels_file and (where := _rival_in_paths(names, person)):
            doubt += f" For the {where} in {names.title}, pass {flags_for('--ignore', found)}."
    elif (
        is_weak
        and names
        and not (is_labels_file or is_list)
        and (where := _rival_in_paths(names, person))
    ):
        doubt = (
            f"The person could be {person.title} or the {where} in {names.title}. Pass "
            f"--labels {person.argument}, or --ignore {person.argument} for the {where}."
        )
    elif is_guess and _is_yes_or_no(person) and roles.labelling == "here" and not is_labels_file:
        doubt = (
            f"Only {person.title} could be the person, but it has just two values, as a yes or "
            f"no does. Pass --labels {person.argument} if there are two people, or else give "
            "the people with --labels FILE."
        )
    if not doubt:
        roles.give("person", [person], why)
        roles.give(UNUSED, others, "the same people again")
    elif roles.labelling in ("here", "some") or (is_labels_file and "template" not in roles.given):
        raise InputError(doubt)


def _rival_in_paths(names: Column, person: Column) -> str | None:
    """The part of the files' paths that could as well say who is who, and says otherwise."""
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
    differs = count <= len(paths) / 2 and not same_grouping(np.array(people), person.texts)
    return where if is_rival and differs else None


def _fill(roles: Roles) -> None:
    draft = roles.draft
    if names := roles.one("names"):
        draft.names = np.char.replace(names.texts, "\\", "/")
    draft.ids = {squashed(c.name): c.texts for c in roles.given.get("ids", ()) if not c.repeats}
    for role in PER_FACE:
        if (source := roles.one(role)) is None:
            continue
        if role in ("template", "media") and source.is_text:
            source.refuse_slip()
        try:
            is_number = role in NUMERIC_ROLES and source.kind == "number"
            values = source.values() if is_number else roles.levels(source)
            draft.columns[role] = as_column(role, values, source.place)
        except InputError as error:
            raise InputError(f"{error} Mend it, or pass --ignore {source.argument}.") from None
    if person := roles.one("person"):
        draft.labels = _labels(person, roles.options.skip_incomplete or roles.labelling == "some")
    if (points := roles.given.get("landmarks")) and "features" not in roles.given:
        # A photo without a face has none.
        images = roles.one("images")
        draft.landmarks = matrix(points, bool(images and lacking(images).any()), draft.reading)


def lacking(images: Column) -> Array:
    """Which rows have no image."""
    return images.cells.is_null().to_numpy() if images.kind == "image" else images.texts == ""


def _labels(person: Column, may_lack: bool) -> Array:
    labels = as_labels(vectors(person)) if person.kind == "vector" else person.texts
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
            f"{person.holding(len(labels) - 1)}, so is a summary and not a face. Delete the row."
        )
    return labels
