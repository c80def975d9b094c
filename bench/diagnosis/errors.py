"""Every error as a row, with whole names."""

from pathlib import Path

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.results.table import as_text
from bench.tasks.cases import Cases
from bench.tasks.task import Arrays


def error_table(cases: Cases, faces: Arrays) -> pd.DataFrame:
    """The worst first, with each kind taking its turn. ``face`` and ``other_face`` are rows."""
    wrong = cases.among(cases.wrong)
    beyond = np.where(
        np.isnan(wrong.threshold), -wrong.distance, abs(wrong.distance - wrong.threshold)
    )
    is_named = ~(wrong.distance > wrong.threshold) & (wrong.people[1] >= 0) & (not cases.paired)
    kinds = ("miss", "false match" if cases.paired or cases.own else "false alarm", "wrong person")
    kind = np.where(wrong.genuine, 2 * (is_named & (not cases.own)), 1)
    place = pd.Series(-beyond).groupby(kind).rank(method="first", na_option="top")
    wrong, kind = wrong.among(order := np.lexsort((kind, place))), kind[order]
    columns: dict[str, object] = {"kind": pd.Categorical.from_codes(kind, kinds)}
    for side, start in enumerate(("", "other_")):
        rows, source = wrong.photos[side], cases.own or faces
        if cases.own:
            rows = source["named"][side, wrong.photos[0]] if "named" in source else 0 * rows - 1
        columns[f"{start}name"] = _named(rows, source.get("names"), source.get("rows"))
        if "templates" in source:
            columns[f"{start}template"] = _named(rows, source["templates"])
        people = np.full(len(kind), -1) if cases.independent else wrong.people[side]
        columns[f"{start}person"] = _named(people, faces["people"])
    columns |= {"score" if cases.own else "distance": wrong.distance, "threshold": wrong.threshold}
    if cases.split.any():
        columns["split"] = wrong.split + 1
    if cases.own:
        return pd.DataFrame(columns | {"row": cases.own["rows"][wrong.photos[0]] + 1})
    return pd.DataFrame(columns | {"face": wrong.photos[0], "other_face": wrong.photos[1]})


def _named(rows: Array, names: Array | None, in_file: Array | None = None) -> pd.Categorical:
    """Each name is made once, since one photo may be in thousands of errors. -1 has none."""
    at, distinct = pd.factorize(rows)
    numbers = distinct if in_file is None else in_file[distinct]
    texts = np.char.add("row ", (numbers + 1).astype(str)) if names is None else names[distinct]
    texts = np.where(distinct < 0, "", texts).tolist()
    valid = [text.encode(errors="replace").decode() for text in texts]
    code, texts = pd.factorize(np.array(valid, object))
    return pd.Categorical.from_codes(code[at], texts)


def write_errors(table: pd.DataFrame, path: Path) -> None:
    """As ``write_csv`` does, but ten times as fast, since there may be very many."""
    import pyarrow as pa
    import pyarrow.csv

    def safe(column: pd.Series) -> pa.Array:
        code, distinct = pd.factorize(column)
        texts = [*map(as_text, distinct.tolist())]
        return pa.array(texts, pa.string()).take(pa.array(code, mask=code < 0))

    numbers = table.select_dtypes("number")
    columns = {
        n: pa.array(c, from_pandas=True) if n in numbers else safe(c) for n, c in table.items()
    }
    with path.open("wb") as file:
        pyarrow.csv.write_csv(pa.table(columns), file)
