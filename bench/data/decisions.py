"""--leave-out: what a person decided on an audit's page, or a plain list of faces to leave out."""

import re
from collections import Counter, defaultdict
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.arrays import Array, take_rows
from bench.data.faces import Faces
from bench.data.formats import path_meant
from bench.data.labels import doubts
from bench.data.name_matching import paired
from bench.data.options import ReadOptions
from bench.data.vocabulary import squashed
from bench.errors import InputError
from bench.messages import about, counted, quoted

LEAVE_OUT, MERGE, KEEP = "leave out", "merge", "keep"
_KNOWN = {squashed(word): word for word in (LEAVE_OUT, MERGE, KEEP)}
_SAME_DATA = "The list must come from this data, read with the same flags."


class Decision(NamedTuple):
    """A line of ``decisions.csv``. A merge is of ``person`` and ``other``."""

    decision: str
    row: str = ""
    name: str = ""
    person: str = ""
    other_row: str = ""
    other_name: str = ""
    other: str = ""


def read_decisions(source: str | Path, encoding: str | None) -> dict[str, Decision]:
    """By their place in the file. With no column of decisions, every line leaves a face out."""
    from bench.data.tables.table_files import NoRowsError, read_table

    if not (path := path_meant(source)):
        raise InputError(f"{quoted(source)} does not exist.")
    with about(path.name):
        try:
            columns, _ = read_table(path, ReadOptions(encoding=encoding))
        except NoRowsError:
            return {}
        named = {squashed(column.name): column for column in columns}
        for column in columns:
            if column.meaning == "path" or (len(columns) == 1 and not column.name):
                named.setdefault("name", column)
        if not {"decision", "name", "row"} & named.keys():
            raise InputError("It needs a column 'name' or 'row', as an audit's decisions.csv has.")
        for column in () if "decision" in named else columns:
            if (words := set(map(squashed, column.texts)) - {""}) and words <= _KNOWN.keys():
                raise InputError(f"{quoted(column.name)} holds decisions: name it 'decision'.")
    found = {key: named[squashed(key)].texts for key in Decision._fields if squashed(key) in named}
    decisions = {}
    for line in range(len(columns[0])):
        cells = {"decision": LEAVE_OUT} | {key: str(texts[line]) for key, texts in found.items()}
        place = f"{path.name}: {named.get('name', columns[0]).place(line)}"
        if (word := cells.pop("decision")) and squashed(word) not in _KNOWN:
            raise InputError(
                f"{path.name}: {named['decision'].place(line)} is {quoted(word)}. A decision is "
                f"'{LEAVE_OUT}', '{MERGE}', '{KEEP}' or empty."
            )
        if word:
            decisions[place] = Decision(_KNOWN[squashed(word)], **cells)
    return decisions


def as_decided(faces: Faces, source: str | Path | None, encoding: str | None) -> Faces:
    """Without the faces that the file leaves out, and with its merged people under one name."""
    if not source:
        return faces
    every = read_decisions(source, encoding)
    merges, listed = (
        {place: line for place, line in every.items() if line.decision == kind}
        for kind in (MERGE, LEAVE_OUT)
    )
    renamed = _merged_names(faces, merges)
    gone, gone_failures = _listed_faces(faces, listed, renamed)
    if len(gone) == len(faces):
        raise InputError(f"{Path(source).name}: It lists every face, which leaves none.")
    rows, first = np.setdiff1d(np.arange(len(faces)), gone), len(faces.failures)
    changes: dict[str, Any] = {
        one.name: _taken(getattr(faces, one.name), rows) for one in fields(faces)
    }
    labels = np.array([renamed.get(label, label) for label in changes["labels"].tolist()])
    before, after = (sorted(set(own.tolist())) for own in (faces.labels, labels))
    if len(after) < 2 <= len(before):
        raise InputError(f"{Path(source).name}: It leaves one person, and two are needed.")
    said = f"As {quoted(Path(source).name)} says: left out "
    said += counted(len(gone) + len(gone_failures), "face")
    said += f", and merged {counted(len(renamed), 'name')} into another" * bool(renamed) + "."
    numbered = enumerate(faces.failed_rows, first - len(faces.failed_rows))
    outdated = set(doubts(before)) if renamed else set()
    changes |= {
        "labels": labels,
        "source_rows": faces.rows_in_file[rows],
        "failures": tuple(
            failure._replace(person=renamed.get(failure.person, failure.person))
            for at, failure in enumerate(faces.failures)
            if at not in gone_failures
        ),
        "failed_rows": tuple(row for at, row in numbered if at not in gone_failures),
        "skipped": (*faces.skipped, *((faces.name_of(r), "left out by --leave-out") for r in gone)),
        "warnings": (
            *(one for one in faces.warnings if one not in outdated),
            *(doubts(after) if outdated else ()),
        ),
        "reading": (*faces.reading, said),
        "guesses": (*faces.guesses, said),  # so that the terminal says it
    }
    return replace(faces, **changes)


def _taken(value: Any, rows: Array) -> Any:
    """Every array that faces hold has an entry for each."""
    if isinstance(value, dict):
        return {name: _taken(part, rows) for name, part in value.items()}
    return take_rows(value, rows) if hasattr(value, "shape") else value


def _merged_names(faces: Faces, merges: dict[str, Decision]) -> dict[str, str]:
    """A chain of merges is one person, who takes the name that had the most photos."""
    photos, spelled = Counter(faces.labels.tolist() if merges else ()), defaultdict(list)
    at_row = dict(zip(map(str, faces.rows_in_file), faces.labels.tolist(), strict=True))
    for label in filter(None, photos):
        spelled[as_saved(label)].append(label)

    def label_of(place: str, person: str, row: str) -> str:
        alike = spelled[as_saved(person)]
        for label in (at_row.get(row), person, *alike[: len(alike) == 1]):
            if label in alike:
                return str(label)
        raise InputError(f"{place} merges {quoted(person)}, who is not in the data. {_SAME_DATA}")

    together: dict[str, set[str]] = {}
    for place, line in merges.items():
        both = label_of(place, line.person, line.row), label_of(place, line.other, line.other_row)
        names = set().union(*(together.get(label, {label}) for label in both))
        together |= dict.fromkeys(names, names)
    kept = {one: min(names, key=lambda n: (-photos[n], n)) for one, names in together.items()}
    return {one: other for one, other in kept.items() if one != other}


def _listed_faces(
    faces: Faces, listed: dict[str, Decision], renamed: dict[str, str]
) -> tuple[list[int], set[int]]:
    """Their places among the faces, and among the failures: a listed photo may give no face."""
    names = [*map(faces.name_of, range(len(faces))), *(one.name for one in faces.failures)]
    people = [*faces.labels.tolist(), *(one.person for one in faces.failures)]
    numbered = {str(row): at for at, row in enumerate(faces.rows_in_file.tolist())}
    numbered |= {str(row): len(names) - n for n, row in enumerate(faces.failed_rows[::-1], 1)}
    named, found = defaultdict(list), set()
    for at, name in enumerate(names):
        named[name].append(at)
    # Photos and their embeddings may be named from different folders.
    strange = sorted({line.name for line in listed.values()} - {"", *named})
    if strange and faces.names is not None:
        distinct = [*named]
        matches = zip(strange, paired(strange, distinct), strict=True)
        named.update({name: named[distinct[at]] for name, at in matches if at >= 0})
    for place, line in listed.items():
        name, row = line.name.replace("\\", "/"), numbered.get(line.row)
        rows = named[line.name] or named[name]
        if row is not None and (not name or as_saved(name) == as_saved(names[row])):
            rows = rows if rows and row not in rows else [row]
        # A name of its own is proof enough, and the person beside it may have been corrected.
        own = people[rows[0]] if rows and line.person and (faces.names is None or not name) else ""
        said, own = (renamed.get(person, person) for person in (line.person, own))
        if name and (not rows or sum(at < len(faces) for at in rows) > 1):
            fault = f"names {quoted(name)}, and the data has {len(rows) or 'no'} such"
        elif not rows:
            fault = f"has no face's row: the rows are 0 to {faces.rows_in_file[-1]}"
        elif own and as_saved(said) != as_saved(own):
            fault = f"says that its row is {quoted(line.person)}, but it is {quoted(own)}"
        else:
            found.update(rows)
            continue
        raise InputError(f"{place} {fault}. {_SAME_DATA}")
    count = len(faces)
    return sorted(at for at in found if at < count), {at - count for at in found if at >= count}


def as_saved(text: str) -> str:
    """What is left of it whatever a spreadsheet did, which saves 007 as 7."""
    return re.sub(r"^0*(\d+)(\.0+)?$", r"\1", text).casefold()
