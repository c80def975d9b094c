"""The faces of a library as a table, and which of them can be judged."""

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.data.faces import Faces
from bench.detection.cropping import BOX
from bench.library.grouping import Grouped
from bench.pipeline.cutoff import Cutoff

# The size under which networks no longer tell people apart; see docs/evidence.md.
TOO_SMALL = Cutoff("face_size", "low", 20)
TOO_POOR = "too poor to judge"
_CLEARLY_LARGER = 1.2
_FIRST = ("row", "name", "cluster", "person")


def faces_table(faces: Faces, too_poor: Array) -> pd.DataFrame:
    """``row``, ``name``, ``person``, ``photo``, ``note`` and, where they apply, ``face`` and a box."""
    view = next(iter(faces.views.values()), None)
    table = pd.DataFrame({"row": faces.rows_in_file, "name": map(faces.name_of, range(len(faces)))})
    table["person"], table["photo"] = faces.labels, faces.columns.get("photo", table["name"])
    if view:
        table["row"], table[[*BOX]] = range(len(faces)), np.rint(view.facts["box"]).astype(int)
        table.loc[~_is_subject(view.facts), "person"] = ""
    if view or table["name"].duplicated().any():
        table["face"] = table.groupby("name").cumcount() + 1
    return table.assign(note=np.where(too_poor & (table["person"] == ""), TOO_POOR, ""))


def _is_subject(facts: Array) -> Array:
    """A photo's label is for its central face, if that is clearly the largest too; else for none."""
    is_central = np.diff(facts["photo"], prepend=-1) != 0
    others = np.zeros(facts["photo"].max() + 1)
    np.maximum.at(others, facts["photo"][~is_central], facts["face_size"][~is_central])
    return is_central & ~(facts["face_size"] < _CLEARLY_LARGER * others[facts["photo"]])


def clusters_table(table: pd.DataFrame, faces: Faces, found: Grouped) -> pd.DataFrame:
    """Every face with its group, if it has one; then the photos that gave no face."""
    judged = table.index[table["note"] == ""]
    columns = {"cluster": found.groups + 1, "distance": found.distances, "doubted": found.doubted}
    table = table.join(pd.DataFrame(columns, judged))
    table.loc[judged, "person"] = found.people[found.groups]
    failed = pd.DataFrame(faces.failures, columns=["name", "person", "note", "model"])
    failed["row"] = [None] * (len(failed) - len(faces.failed_rows)) + [*faces.failed_rows]
    table = pd.DataFrame([*table.to_dict("records"), *failed.drop_duplicates("name").to_dict("records")])
    whole = {name: "Int64" for name in ("row", "cluster", "face", *BOX) if name in table}
    table = table.astype(whole).assign(doubted=table["doubted"].eq(True))
    rest = [name for name in ("face", *BOX, "distance", "doubted", "note") if name in table]
    return table[[*_FIRST, *rest]]
