"""Labels from a file of their own (--labels FILE), matched by name, by id or by position."""

from collections import Counter
from pathlib import Path
from posixpath import basename

from bench.arrays import Array
from bench.data.array_files import read_arrays
from bench.data.excluding import exclusion_for
from bench.data.faces import Draft, is_row_number
from bench.data.formats import format_of
from bench.data.labels import as_labels, natural_key
from bench.data.messages import Guess, about, counted, listed, quoted
from bench.data.name_matching import paired
from bench.data.options import ReadOptions
from bench.data.roles.ledger import note
from bench.data.vocabulary import IMAGE_SUFFIX
from bench.errors import InputError

_FILE_NAMES = "file name"


def read_labels(path: Path, options: ReadOptions) -> Draft:
    with about(path.name):
        kind = format_of(path)
        if kind in ("text", "parquet"):
            from bench.data.tables.face_rows import read_annotations

            draft = read_annotations(path, options)
        elif kind != "npy":
            raise InputError(
                "A labels file is a .npy of numbers or text, a table, or a label per line."
            )
        else:
            variables = read_arrays(path, kind)
            for reason in variables.unread.values():
                raise InputError(f"It {reason}.")
            draft = Draft(labels=as_labels(variables.arrays[path.stem]))
    draft.reading = [type(line)(f"{path.name}: {line}") for line in draft.reading]
    note(draft, "labels", quoted(path.name), "--labels")
    return draft


def is_matched(draft: Draft, annotations: Draft) -> bool:
    """Whether the rows are matched by something that both hold, and not by their order."""
    has_names = draft.names is not None and annotations.names is not None
    return has_names or _shared_key(draft, annotations) is not None


def attach(draft: Draft, annotations: Draft) -> None:
    count = len(annotations)
    if draft.names is not None and annotations.names is not None:
        how = "by file name"
        annotations.keep(_rows_by_path(draft.paths, annotations.paths))
    elif key := _shared_key(draft, annotations):
        how = "by the ids that both have"
        annotations.keep(_rows_by_id(_keys(draft)[key[0]], _keys(annotations)[key[1]]))
    else:
        how = Guess(f"in order, from {quoted(draft.paths[0])}") if draft.paths else "in order"
        _check_order(draft, annotations)
    draft.reading += annotations.reading
    draft.reading.append(type(how)(f"Labels go to faces {how}."))
    if count > len(draft):
        draft.reading.append(f"{count - len(draft):,} labels are for other faces.")
    draft.labels = annotations.labels
    draft.names = annotations.names if draft.names is None else draft.names
    draft.landmarks = draft.landmarks if annotations.landmarks is None else annotations.landmarks
    own_group = {"group": draft.columns["group"]} if "--group" in draft.heeded else {}
    draft.columns |= annotations.columns | own_group
    draft.ids = draft.ids or annotations.ids
    draft.heeded |= annotations.heeded
    draft.parts += annotations.parts
    draft.warnings += annotations.warnings


def _keys(draft: Draft) -> dict[str, list[str]]:
    """What could tell the rows apart. The file 000101.jpg goes with the id 101."""
    keys = {name: values.tolist() for name, values in draft.ids.items()}
    if draft.names is not None:
        keys[_FILE_NAMES] = [IMAGE_SUFFIX.sub("", basename(name)) for name in draft.paths]
    for name, texts in keys.items():
        plain = [text.lstrip("0") or "0" if text.isdecimal() else text for text in texts]
        keys[name] = plain if len(set(plain)) == len(texts) else texts
    return keys


def _shared_key(draft: Draft, annotations: Draft) -> tuple[str, str] | None:
    """The faces' key and the labels' that have one name or, failing that, most values in common."""
    theirs, found = _keys(annotations), {}
    for own, values in _keys(draft).items():
        for other, listing in theirs.items():
            is_counter = is_row_number(own, values) or is_row_number(other, listing)
            shared = len(set(values) & set(listing))
            if own == other != "" or (shared and not is_counter):
                found[own, other] = (not is_counter, own == other, shared)
    return max(found, key=found.__getitem__, default=None)


def _rows_by_id(ids: list[str], labelled: list[str]) -> list[int]:
    times = Counter(labelled)
    if odd := [key for key in ids if times[key] != 1]:
        raise InputError(
            f"The labels file has no row, or several, for {counted(len(odd), 'id')}: "
            f"{listed(odd)}. Mend it; or, to match rows in order, delete its ids."
        )
    row_of = {key: row for row, key in enumerate(labelled)}
    return [row_of[key] for key in ids]


def _check_order(draft: Draft, annotations: Draft) -> None:
    if len(annotations) != len(draft):
        heading = " If the first line is a heading, delete it or call it 'label'."
        raise InputError(
            f"The labels file has {counted(len(annotations), 'label')}, but there are "
            f"{counted(len(draft), 'face')}. Give one label per face."
            + (heading if len(annotations) == len(draft) + 1 else "")
        )
    own = _keys(draft)
    for name, ids in _keys(annotations).items():
        if ids in own.values():
            continue
        if any(set(ids) == set(values) for values in own.values()):
            raise InputError(
                "The faces and the labels file number their rows in different orders. To match "
                "rows by those numbers, call both columns 'id'; to match in order, delete one."
            )
        numbers = sorted(ids, key=natural_key)
        is_shuffled = ids != numbers and is_row_number("", numbers)
        if is_shuffled and (name or own):
            raise InputError(
                "The labels file numbers its rows out of order, and the faces have no such "
                "numbers. If those are the faces' rows, sort the file by them; if it is in the "
                "faces' order already, leave that column out with --ignore."
            )
        if not is_row_number(name, ids) and not all(map(is_row_number, own, own.values())):
            raise InputError(
                f"The labels file has ids, such as {quoted(ids[0])}, and the faces have others. "
                "Give both the same or, to match rows in order, leave those out with --ignore."
            )


def _rows_by_path(names: list[str], labelled: list[str]) -> Array:
    for name, times in Counter(labelled).most_common(1):
        if times > 1:
            raise InputError(f"The labels file lists {quoted(name)} twice. Delete one of the rows.")
    rows = paired(names, labelled)
    if odd := [name for name, row in zip(names, rows, strict=True) if row < 0]:
        raise InputError(
            f"The labels file has no row, or several, for {counted(len(odd), 'file')}: "
            f"{listed(odd)}. Give their folders there, or pass {exclusion_for(odd, names)}."
        )
    return rows
