"""Which columns of a table are scored: images, lists, or a column for each feature."""

import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np

from bench.arrays import Array
from bench.data.faces import UNUSED
from bench.data.formats import on_disk
from bench.data.labels import is_whole, natural_key
from bench.data.roles.ledger import DESCRIBING, Roles, could_hide_vector, is_binary
from bench.data.tables.column import FIRST_ROWS, Column, flags_for, titles
from bench.data.vocabulary import stem_of, words_of
from bench.errors import InputError
from bench.messages import Guess, quoted

# With fewer columns than these, numbers beside file names are facts about the files.
_FEWEST_FEATURES = 4
_FEWEST_TO_RIVAL_IMAGES = 8
_FEWEST_NAMELESS_FEATURES = 16
_FEWEST_ROWS = 16
_FEWEST_PIXELS = 64
_FEWEST_IN_SERIES = 3
_MOST_STRAY_NUMBERS = 2
_MOST_APART = 150  # a box and 68 landmarks
_STEP = 3
_ABOUT_A_PHOTO = {"score", "confidence", "conf", "prob", "probability", "quality", "blur"}
_ABOUT_A_PHOTO |= {"blurriness", "sharpness", "time", "timestamp"}


def find_faces(roles: Roles, folder: Path) -> None:
    """Give the role ``images`` or ``features``. ``folder`` is where the paths of images start."""
    numbers = [c for c in roles.undescribed("number") if not _is_id_or_label(c)]
    every_series = _series_in(roles, numbers)
    series = [column for one in every_series for column in one]
    lists, stored = roles.undescribed("vector"), roles.of_kind("image")
    lists = [column for column in lists if column.meaning == "features"] or lists
    _refuse_unread(roles, strictly=not lists and len(series) < _FEWEST_PIXELS)
    rivals = series or [column for column in numbers if column.distinct > 1]
    files = roles.one("names")
    if stored or lists:
        _one_column(roles, stored + lists, rivals, bool(series))
    elif files and _are_scored(files, rivals, bool(series or roles.depths), folder):
        roles.give("images", [files], "files, from the table's folder")
    elif roles.points and len(series) <= min(len(roles.points + roles.depths), _FEWEST_PIXELS - 1):
        _coordinates(roles, _between_ends(roles, numbers, series))
    elif series:
        _numbered(roles, _between_ends(roles, numbers, series), every_series)
    elif numbers := _between_ends(roles, numbers, series):
        _freely_named(roles, numbers)
    else:
        described = roles.of_kind("number", "vector")
        way_out = f" To score {titles(described)}, pass {flags_for('--features', described)}."
        raise InputError(
            "It has neither features nor a column of image files." + way_out * bool(described)
        )


def _is_id_or_label(column: Column) -> bool:
    """Whole numbers under a name such as 'id' are no features, but measurements are."""
    is_hinted = column.meaning in ("maybe_label", "index") and (column.is_whole or not column.name)
    return column.meaning == "label" or is_hinted


def _may_be_person(roles: Roles, column: Column) -> bool:
    return column.forms_groups and roles.labelling != "elsewhere" and not roles.names_person()


def _series_in(roles: Roles, numbers: list[Column]) -> list[list[Column]]:
    """Sets such as e0, e1, e2, the longest first, if they are most of the numbers."""
    by_stem = defaultdict(list)
    for column in roles.undescribed():
        if re.search(r"\d", column.name):
            by_stem[stem_of(column.name)].append(column)
    found = [series for series in by_stem.values() if len(series) >= _FEWEST_IN_SERIES]
    return sorted(found, key=len, reverse=True) if 2 * sum(map(len, found)) > len(numbers) else []


def _refuse_unread(roles: Roles, strictly: bool) -> None:
    for column in roles.undescribed("text", "empty"):
        if column.meaning == "features" or (strictly and could_hide_vector(column)):
            example = max(column.examples, key=len, default="")
            raise InputError(
                f"{column.title} may hold the features, but {quoted(example[:40])} is no list "
                "of numbers. Save it as [0.1, 0.2, ...] or in a column each, or pass "
                f"--ignore {column.argument}."
            )


def _either(first: list[Column], second: list[Column]) -> InputError:
    return InputError(
        f"The faces could be {titles(first)} or {titles(second)}. Say which with "
        f"{flags_for('--features', first)}, or with {flags_for('--features', second)}."
    )


def _ask_about(doubtful: list[Column], numbers: list[Column], why: str) -> None:
    if doubtful:
        every = list(dict.fromkeys(numbers + doubtful))
        rest = [column for column in numbers if column not in doubtful]
        # One with no name may yet be the person.
        without = flags_for("--features", rest) if doubtful[0].is_nameless else ""
        only = f" To score only them, pass {flags_for('--features', doubtful)}."
        raise InputError(
            f"{titles(doubtful)} may or may not be among the features: {why}. Pass "
            f"{without or flags_for('--ignore', doubtful)}, or to score all, "
            f"{flags_for('--features', every)}.{only * (len(doubtful) > len(rest))}"
        )


def _one_column(roles: Roles, found: list[Column], numbers: list[Column], is_series: bool) -> None:
    """Each cell holds a whole face: an image file, or a list of numbers."""
    column, *others = found
    if others:
        raise _either([column], others[:1])
    is_image = column.kind == "image"
    fractions = sum(not number.is_whole for number in numbers)
    are_rivals = is_series or (fractions >= _FEWEST_TO_RIVAL_IMAGES and not is_image)
    # Of two that are as long, the one with a name for features wins.
    if are_rivals and (is_image or len(numbers) >= column.length + bool(column.meaning)):
        raise _either(found, numbers)
    if is_image:
        roles.give("images", found, "image files inside the table")
    else:
        why = "a list of numbers in each cell"
        roles.give("features", found, why if column.meaning else Guess(why))


def _are_scored(files: Column, numbers: list[Column], is_series: bool, folder: Path) -> bool:
    """Whether the images are the faces, and not the numbers beside their names."""
    fractions = [column for column in numbers if not column.is_whole]
    numbers = fractions if 2 * len(fractions) > len(numbers) else numbers
    is_nameless = all(column.is_nameless for column in numbers)
    # As many and as large as a box and 5 or 68 landmarks, in pixels.
    are_places = 4 <= len(numbers) <= 20 or 136 <= len(numbers) <= 142
    if are_places:
        values = np.array([column.values(FIRST_ROWS) for column in numbers])
        are_places = bool(np.mean(values < 0) < 0.1 and np.mean(values > 2) > 0.5)
    if not any(on_disk(folder, name) for name in files.examples):
        return not is_series and (len(numbers) < _FEWEST_FEATURES or (are_places and is_nameless))
    is_plain = is_series or (is_nameless and len(numbers) >= _FEWEST_NAMELESS_FEATURES)
    if is_plain and not are_places and not all(map(is_binary, numbers)):
        return False
    if is_plain or (len(fractions) >= _FEWEST_TO_RIVAL_IMAGES and not are_places):
        raise _either([files], numbers)
    return True


def _between_ends(roles: Roles, numbers: list[Column], series: list[Column]) -> list[Column]:
    """Without the ids and labels at either end of numbers whose names do not set them apart."""
    if series and not series[0].is_nameless:
        return numbers
    ends = dict.fromkeys(numbers[:2] + numbers[-2:] if len(numbers) > 1 else [])
    unique = [column for column in ends if column.is_whole and not column.repeats]
    ids = [c for c in unique if len(c) > 2 and ((series and c not in series) or _is_id(c, numbers))]
    numbers = [column for column in numbers if column not in ids]
    if len(numbers) < 2 or roles.names_person() or roles.options.label_pattern:
        return numbers
    groups = max((c.distinct for c in roles.undescribed("text") if c.forms_groups), default=0)
    are_whole = numbers[len(numbers) // 2].is_whole
    is_unneeded = roles.labelling == "elsewhere" and not numbers[0].is_nameless
    if is_unneeded or (are_whole and groups > 2):
        return numbers
    # Text with two values is so seldom the person that any whole numbers rival it.
    found = numbers
    if are_whole or groups != 2:
        found = [side[0] for side in (numbers, numbers[::-1]) if not _follows(*side[:2])]
    found = [column for column in found if column.forms_groups]
    if len(found) == 2 and are_whole:
        # Labels tend to leave no gap. If both ends stand out alike, all the columns may.
        found = [c for c in found if c.distinct == np.ptp(c.values()) + 1] or found
        found = found if len(found) == 1 or roles.labelling == "here" else []
    return [column for column in numbers if column not in found]


def _is_id(column: Column, numbers: list[Column]) -> bool:
    """Whether whole numbers that never repeat are no feature."""
    values, usual = column.values(), numbers[len(numbers) // 2]
    steps, high = np.diff(values), usual.values().max()
    is_sorted = len(values) >= 10 and (np.all(steps > 0) or np.all(steps < 0))
    is_named = column.meaning or {"id", "time", "timestamp"} & set(words_of(column.name)[-1:])
    if is_named or is_sorted or np.ptp(values) + 1 == len(values):
        return True
    is_no_pixel = len(numbers) >= _FEWEST_PIXELS and usual.is_whole and high <= 255 < values.max()
    if is_no_pixel or (column.is_nameless and not usual.is_whole):
        return True
    if not usual.is_whole or values.min() > high:
        _ask_about([column], numbers, "whole numbers that never repeat, as ids do")
    return False


def _follows(column: Column, neighbour: Column) -> bool:
    """Whether a column is close to its neighbour row by row, as a pixel is and a label is not."""
    own, beside = column.values(), neighbour.values()
    shuffled = np.random.default_rng(0).permutation(beside)
    return bool(np.abs(own - beside).mean() < 0.6 * np.abs(own - shuffled).mean())


def _coordinates(roles: Roles, numbers: list[Column]) -> None:
    """With no images and no other numbers, landmarks are the features."""
    every = roles.points + roles.depths
    _ask_about(every if numbers else [], numbers, "they are named as landmarks")
    numbered = [column for column in every if re.search(r"\d", column.name)]
    worded = [column for column in every if column not in numbered]
    _ask_about(min(worded, numbered, key=len), every, "they are named unlike the other coordinates")
    roles.give("features", every, Guess("coordinates, and there is nothing else"))
    roles.points, roles.depths = [], []


def _numbered(roles: Roles, numbers: list[Column], every_series: list[list[Column]]) -> None:
    series, *others = every_series
    rest = [column for other in others for column in other]
    _ask_about(rest, numbers, f"they are another series than {series[0].title}")
    members = set(series)
    strays = [column for column in numbers if column not in members]
    if len(fractions := [c for c in strays if not c.is_whole]) > _MOST_STRAY_NUMBERS:
        _ask_about(fractions, numbers, f"they are not named like {series[0].title}")
    if series[0].is_nameless:
        damaged = [c for c in series if c.kind != "number" and not _may_be_person(roles, c)]
        series = sorted({*(c for c in numbers if c in members), *damaged}, key=lambda c: c.number)
        _refuse_odd_ends(roles, series)
    # Sorting by name puts pixel10 back after pixel9, if a tool has moved it.
    roles.give("features", sorted(series, key=lambda c: natural_key(c.name)), "a numbered series")
    left = [column for column in strays if not column.is_whole]
    roles.give(UNUSED, left, Guess("numbers that are named unlike the features"))


def _freely_named(roles: Roles, numbers: list[Column]) -> None:
    worded = [column for column in numbers if _ABOUT_A_PHOTO & set(words_of(column.name))]
    described = [column for column in roles.of_kind("number") if column.meaning in DESCRIBING]
    described += worded if len(worded) < len(numbers) / 4 else []
    _ask_about(described, numbers, "such names describe a photo")
    inside = range(numbers[0].number + 1, numbers[-1].number)
    # Between nameless features, a column that is not numbers is a damaged feature.
    texts = [c for c in roles.undescribed("text", "empty") if not c.meaning]
    damaged = [c for c in texts if c.is_numeric or (not c.name and c.number in inside)]
    damaged = [column for column in damaged if not _may_be_person(roles, column)]
    features = sorted({*numbers, *damaged}, key=lambda column: column.number)
    _refuse_odd_ends(roles, numbers if numbers[0].name else features)
    with np.errstate(invalid="ignore"):
        variances = np.array([column.values(FIRST_ROWS).var() for column in features])
    if len(features) > _FEWEST_FEATURES and variances.max() > 0.9 * variances.sum():
        widest = [features[variances.argmax()]]
        _ask_about(widest, numbers, "it varies so much more that it decides most distances")
    # Nothing but the reader's eye can tell a freely named feature from another measurement.
    shown = 100 if features[0].name else 5
    roles.give("features", features, Guess("numbers with no other role"), shown)


def _apart_at_start(rows: Array, middle: Array) -> int:
    """How many of the first columns, given as rows, are on another scale than what follows."""
    size, spread = np.sqrt(np.mean(rows**2, axis=1)), rows.std(axis=1)
    is_signed = np.mean(middle.min(axis=1) < 0) > 0.9 and rows.shape[1] >= _FEWEST_ROWS
    are_whole, count = is_whole(middle), 0
    for at, row in enumerate(rows[: min(len(rows) // 2, _MOST_APART)]):
        after = slice(at + 1, at + 1 + _FEWEST_NAMELESS_FEATURES)
        # Principal components shrink gradually, and a feature that is switched off is zero.
        is_step = size[at] > _STEP * size[after].max() > 0
        is_step |= _STEP**2 * spread[at] < min(row.mean(), spread[after].min()) and not are_whole
        # One large feature among many, as networks have, sets apart none of those before it.
        is_step &= at <= count + _STEP or np.median(size[count:at]) > _STEP * np.median(size[after])
        is_other_kind = (is_signed and row.min() >= 0) or (is_whole(row) and not are_whole)
        if is_step or (is_other_kind and np.mean(row == 0) < 0.9 and at <= count + 1):
            count = at + 1
    return count


def _refuse_odd_ends(roles: Roles, features: list[Column]) -> None:
    """Only other columns, or their values, can set nameless ones apart from the features."""
    if len(features) >= _FEWEST_TO_RIVAL_IMAGES and features[0].is_nameless:
        places = [c.number for c in roles.every if c not in roles.ignored]
        steps = np.diff(np.searchsorted(places, [column.number for column in features]))
        cuts = [0, *np.flatnonzero(steps > 1) + 1, len(features)]
        run = max((features[start:stop] for start, stop in pairwise(cuts)), key=len)
        rows = np.nan_to_num([column.values(FIRST_ROWS) for column in run], posinf=0, neginf=0)
        middle = rows[len(run) // 3 : len(run) - len(run) // 3]
        first, last = (_apart_at_start(side, middle) for side in (rows, rows[::-1]))
        alike = set(run[first : len(run) - last])
        why = "they stand apart or on another scale, as a box, an angle or a confidence does"
        _ask_about([column for column in features if column not in alike], features, why)
        return
    ends = dict.fromkeys(features[:2] + features[-2:])
    odd = [c for c in ends if c.is_whole and c.distinct > 1 and np.mean(c.values() == 0) < 0.9]
    if odd and sum(column.is_whole for column in features) <= min(3, len(features) / 4):
        _ask_about(odd, features, "whole numbers among fractions")
