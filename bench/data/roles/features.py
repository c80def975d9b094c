"""Which columns of a table are scored: images, lists, or a column for each feature."""

from collections.abc import Callable

import numpy as np

from bench.data.labels import natural_key
from bench.data.messages import Guess, quoted
from bench.data.roles import evidence
from bench.data.roles.evidence import Entries, flags_for, titles
from bench.data.roles.ledger import DESCRIBING, FEWEST_PIXELS, UNUSED, Roles
from bench.data.vocabulary import words_of
from bench.errors import InputError

# With fewer columns than these, numbers beside file names are facts about the files.
_FEWEST_FEATURES = 4
_FEWEST_TO_RIVAL_IMAGES = 8
_FEWEST_NAMELESS_FEATURES = 16
_MOST_STRAY_NUMBERS = 2
_MOST_NAMES_SHOWN = 100
_ROWS_FOR_SPREAD = 1000
_ABOUT_A_PHOTO = {"score", "confidence", "conf", "prob", "probability", "quality", "blur"}
_ABOUT_A_PHOTO |= {"blurriness", "sharpness", "time", "timestamp"}


def images_or_list(
    roles: Roles, files_exist: Callable[[Entries], bool], depths: list[Entries]
) -> None:
    """Settle on images or on a column of lists, unless the features have a column each."""
    lists, stored = roles.undescribed("vector"), roles.of_kind("image")
    lists = [column for column in lists if column.meaning == "features"] or lists
    series = roles.series()
    numbers = series or [c for c in roles.undescribed("number") if c.distinct > 1]
    fractions = [column for column in numbers if not column.is_whole]
    _refuse_unread_features(roles, strictly=not lists and len(series) < FEWEST_PIXELS)
    if len(rivals := stored + lists) > 1:
        raise _two_readings(rivals[:1], rivals[1:2])
    if stored and series:
        raise _two_readings(stored, series)
    if lists and (series or len(fractions) >= _FEWEST_TO_RIVAL_IMAGES):
        length = lists[0].length
        if len(numbers) > length or (len(numbers) == length and not lists[0].meaning):
            raise _two_readings(lists, numbers)
    if rivals:
        why = "image files inside the table" if stored else "a list of numbers in each cell"
        is_plain = stored or rivals[0].meaning
        roles.give("images" if stored else "features", rivals, why if is_plain else Guess(why))
        return
    if (files := roles.one("names")) is None:
        return
    if 2 * len(fractions) > len(numbers):
        numbers = fractions
    is_nameless = all(column.is_nameless for column in numbers)
    are_places = evidence.could_be_places(numbers)
    if not files_exist(files):
        are_enough = len(numbers) >= _FEWEST_FEATURES and not (are_places and is_nameless)
        if series or depths or are_enough:
            return
    elif series or (is_nameless and len(numbers) >= _FEWEST_NAMELESS_FEATURES):
        are_marks = "person" not in roles.given and evidence.bits_of(numbers[0]) is not None
        if are_places or (are_marks and all(c.distinct <= 2 for c in numbers)):
            raise _two_readings([files], numbers)
        return
    elif len(fractions) >= _FEWEST_TO_RIVAL_IMAGES and not are_places:
        raise _two_readings([files], numbers)
    roles.give("images", [files], "files, from the table's folder")


def _two_readings(first: list[Entries], second: list[Entries]) -> InputError:
    return InputError(
        f"The faces could be {titles(first)} or {titles(second)}. Say which with "
        f"{flags_for('--features', first)}, or with {flags_for('--features', second)}."
    )


def _refuse_unread_features(roles: Roles, strictly: bool) -> None:
    for column in roles.undescribed("text", "empty"):
        is_named = column.meaning == "features"
        if is_named or (strictly and evidence.could_hide_vector(column)):
            example = max(column.examples, key=len, default="")
            raise InputError(
                f"{column.title} may hold the features, but {quoted(example[:40])} is no list "
                "of numbers. Save it as [0.1, 0.2, ...] or in a column each, or pass "
                f"--ignore {column.argument}."
            )


def features_in_columns(
    roles: Roles, points: list[Entries], depths: list[Entries]
) -> list[Entries]:
    """Returns the points, unless those are the features."""
    numbers = roles.undescribed("number")
    numbers = [c for c in numbers if not (c.meaning in ("label", "maybe_label") and c.is_whole)]
    series = roles.series()
    if points and not numbers:
        if others := evidence.unlike_most(points + depths):
            roles.free |= dict.fromkeys(c for c in points + depths if c not in others)
            raise roles.feature_or_not(others, "they are named unlike the other coordinates")
        roles.give("features", points + depths, Guess("coordinates, and there is nothing else"))
        return []
    if points and len(series) <= min(len(points + depths), FEWEST_PIXELS - 1):
        raise roles.feature_or_not(points + depths, "they are named as landmarks")
    if series:
        _features_in_series(roles, series, numbers)
    elif numbers:
        _features_in_the_rest(roles, numbers)
    else:
        described = roles.of_kind("number", "vector")
        way_out = f" To score {titles(described)}, pass {flags_for('--features', described)}."
        raise InputError(
            "It has neither features nor a column of image files." + way_out * bool(described)
        )
    return points + depths


def _features_in_series(roles: Roles, series: list[Entries], numbers: list[Entries]) -> None:
    first, *others = sorted(evidence.series_in(series), key=len, reverse=True)
    if others:
        rest = [column for other in others for column in other]
        raise roles.feature_or_not(rest, f"they are another series than {first[0].title}")
    members = set(series)
    strays = [column for column in numbers if column not in members]
    if len(fractions := [c for c in strays if not c.is_whole]) > _MOST_STRAY_NUMBERS:
        raise roles.feature_or_not(fractions, f"they are not named like {first[0].title}")
    if first[0].is_nameless:
        _refuse_odd_ends(roles, series)
    # Sorting by name puts pixel10 back after pixel9, if a tool has moved it.
    roles.give("features", sorted(series, key=lambda c: natural_key(c.name)), "a numbered series")
    if left := [c for c in strays if not c.forms_groups]:
        roles.give(UNUSED, left, Guess("numbers that are named unlike the features"))


def _features_in_the_rest(roles: Roles, numbers: list[Entries]) -> None:
    worded = [column for column in numbers if _ABOUT_A_PHOTO & set(words_of(column.name))]
    described = [c for c in roles.of_kind("number") if c.meaning in DESCRIBING]
    if described := described + (worded if len(worded) < len(numbers) / 4 else []):
        raise roles.feature_or_not(described, "such names describe a photo")
    inside = range((numbers[0].number or 0) + 1, numbers[-1].number or 0)
    # Between nameless features, a column that is not numbers is a damaged feature.
    damaged = [c for c in roles.of_kind("text", "empty") if not c.name and c.number in inside]
    damaged += [c for c in roles.undescribed("text") if np.isfinite(c.values()).mean() > 0.5]
    _refuse_odd_ends(roles, numbers)
    features = sorted({*numbers, *damaged}, key=lambda column: column.number or 0)
    with np.errstate(invalid="ignore"):
        variances = np.array([column.values(_ROWS_FOR_SPREAD).var() for column in features])
    if len(features) > _FEWEST_FEATURES and variances.max() > 0.9 * variances.sum():
        widest = [features[variances.argmax()]]
        raise roles.feature_or_not(widest, "it varies so much more that it decides most distances")
    # Nothing but the reader's eye can tell a freely named feature from another measurement.
    shown = _MOST_NAMES_SHOWN if features[0].name else 5
    roles.give("features", features, Guess("numbers with no other role"), shown)


def _refuse_odd_ends(roles: Roles, features: list[Entries]) -> None:
    is_long = len(features) >= _FEWEST_NAMELESS_FEATURES and features[0].is_nameless
    if is_long and (box := evidence.box_among(features)):
        raise roles.feature_or_not(box, "they are far larger than the rest, as a box is")
    edges = dict.fromkeys([*features[:2], *features[-2:]])
    # Features that a network has switched off are whole too, being zero.
    odd = [c for c in edges if c.is_whole and c.distinct > 1 and np.mean(c.values() == 0) < 0.9]
    if odd and sum(column.is_whole for column in features) <= min(3, len(features) / 4):
        raise roles.feature_or_not(odd, "whole numbers among fractions")
