"""Questions as a table, and the same table read back with its answers."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from bench.arrays import Array
from bench.data.decisions import as_saved
from bench.data.formats import path_meant
from bench.data.options import ReadOptions
from bench.data.tables.column import Column
from bench.data.tables.lists import flags_in
from bench.data.tables.table_files import NoRowsError, read_table
from bench.data.vocabulary import squashed
from bench.detection.cropping import BOX
from bench.errors import Caution, DataCaution, InputError
from bench.library.known import Answers, Pair, pair_of
from bench.messages import about, counted, quoted

CANNOT_TELL = "?"
_SIDES = ("", "other_")


def questions_table(faces: pd.DataFrame, pairs: Iterable[Pair], same: object = "") -> pd.DataFrame:
    """``faces`` has each one's ``row`` and ``name``, and perhaps its box or its ``face``."""
    if BOX[0] in faces:  # a place outlasts a change of detector, which a number does not
        faces = faces.assign(face=[f"x{at.real:.0f} y{at.imag:.0f}" for at in _boxes(faces)[0]])
    sides = dict(zip(_SIDES, np.array([*pairs], int).reshape(-1, 2).T, strict=True))
    columns = [name for name in ("row", "name", "face") if name in faces]
    table = {
        side + name: faces[name].to_numpy()[at] for name in columns for side, at in sides.items()
    }
    return pd.DataFrame(table).assign(same=same)


def _boxes(faces: pd.DataFrame) -> tuple[Array, Array]:
    """Their centres, as complex numbers, and half their widths."""
    left, top, right, bottom = faces[[*BOX]].to_numpy().T / 2
    return left + right + 1j * (top + bottom), right - left


def answers_table(faces: pd.DataFrame, answers: Answers) -> pd.DataFrame:
    same = [CANNOT_TELL if one is None else int(one) for one in answers.values()]
    return questions_table(faces, answers, same)


def read_answers(
    sources: Iterable[str | Path | pd.DataFrame],
    faces: pd.DataFrame,
    encoding: str | None,
    are_earlier: bool = False,
) -> tuple[Answers, list[Caution]]:
    """Of two answers to one question, the later stands. An empty ``same`` is no answer."""
    answers: dict[Pair, bool | None] = {}
    cautions: list[Caution] = []
    for source in sources:
        name = "answers" if isinstance(source, pd.DataFrame) else Path(source).name
        with about(name):
            found, strange = _answers_in(_columns(source, encoding), faces)
            if strange and not found and not are_earlier:
                raise InputError("None of its faces is in this data: it answers other questions.")
        answers |= found
        if strange:
            passed = f"Passed over {counted(strange, 'answer')} on faces that are not judged here."
            cautions.append(DataCaution(f"{name}: {passed}"))
        elif not found:
            cautions.append(DataCaution(f"{name} has no answer: write 1 or 0 under 'same'."))
    return answers, cautions


def _columns(source: str | Path | pd.DataFrame, encoding: str | None) -> dict[str, Column]:
    if isinstance(source, pd.DataFrame):
        texts = source.astype(str).mask(source.isna(), "")
        columns = [
            Column(str(k), pa.chunked_array([list(v)], pa.string())) for k, v in texts.items()
        ]
    elif not (path := path_meant(source)):
        raise InputError("It does not exist.")
    else:
        try:
            columns, _ = read_table(path, ReadOptions(encoding=encoding))
        except NoRowsError:
            return {}
    named = {squashed(column.name): column for column in columns}
    if not any({key, f"other{key}", "same"} <= named.keys() for key in ("row", "name")):
        raise InputError("It needs the columns row, other_row and same, as questions.csv has.")
    return named


def _answers_in(columns: dict[str, Column], faces: pd.DataFrame) -> tuple[Answers, int]:
    """Also counts those about faces that are not here, as when a photo has been deleted."""
    if not (columns and len(columns["same"])):
        return {}, 0
    said = columns["same"].texts
    same = flags_in(columns["same"], allowed=("", CANNOT_TELL)).tolist()
    ones, others = (_positions(columns, side, faces) for side in ("", "other"))
    answers: dict[Pair, bool | None] = {}
    given = np.flatnonzero(said != "")
    found = given[(ones[given] >= 0) & (others[given] >= 0)]
    for line in found.tolist():
        pair = pair_of(ones[line], others[line])
        if pair[0] == pair[1] or answers.setdefault(pair, same[line]) != same[line]:
            fault = "is about one face" if pair[0] == pair[1] else "contradicts an earlier line"
            raise InputError(
                f"{columns['same'].place(line)} {fault}, {quoted(faces.at[pair[0], 'name'])}."
            )
    return answers, len(given) - len(found)


def _positions(columns: dict[str, Column], side: str, faces: pd.DataFrame) -> Array:
    """A name outranks a row, since rows move when photos are added. -1 is no face of these."""
    count = len(columns["same"])
    rows, names, places = (
        map(as_saved, columns[side + key].texts) if side + key in columns else [""] * count
        for key in ("row", "name", "face")
    )
    by_row, by_name = {str(row): at for at, row in enumerate(faces["row"])}, defaultdict(list)
    for at, name in enumerate(faces["name"]):
        by_name[as_saved(name)].append(at)
    centres, reach = _boxes(faces) if BOX[0] in faces else np.empty((2, 0))

    def position(row: str, name: str, place: str) -> int:
        at, named = by_row.get(row, -1), by_name.get(name, [])
        if not named:
            return -1 if name else at
        if len(centres) and (point := re.fullmatch(r"x(-?\d+) y(-?\d+)", place.lower())):
            off = abs(centres[named] - complex(*map(int, point.groups()))) / reach[named]
            return named[off.argmin()] if off.min() < 1 else -1
        if place and "face" in faces:
            return next((one for one in named if str(faces.at[one, "face"]) == place), -1)
        return at if at in named else named[0] if len(named) == 1 else -1

    return np.array([*map(position, rows, names, places)])
