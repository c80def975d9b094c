"""The faces of a library as a table, and which of them can be judged."""

from collections.abc import Iterable
from posixpath import basename, dirname

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.data.faces import Faces
from bench.detection.cropping import BOX
from bench.library.grouping import Grouped
from bench.pipeline.cutoff import Cutoff
from bench.pipeline.pipeline import Pipeline

# Beyond these, most faces are nearer to a stranger's than a threshold allows; see the guide.
_SMALL_OR_BLURRED = Cutoff("face_size", "low", 24), Cutoff("sharpness", "low", 0.2)
_HALF_HIDDEN = Cutoff("detector_score", "low", 0.8)  # on YuNet's scale
TOO_POOR = "too poor to judge"
_CLEARLY_LARGER = 1.2
_FIRST = ("row", "name", "cluster", "person")


def too_poor(pipeline: Pipeline, faces: Faces) -> Array:
    """By the pipeline's own cut-off, or else by what was measured of faces found in photos."""
    if pipeline.cutoff:
        return pipeline.cutoff.too_poor(pipeline.measures(faces))
    found = np.zeros(len(faces), bool)
    if pipeline.finder and faces.view and not faces.aligned:
        measures, is_yunet = faces.view.facts, str(pipeline.finder.detector).startswith("yunet")
        for rule in (*_SMALL_OR_BLURRED, *[_HALF_HIDDEN] * is_yunet):
            found |= measures[rule.signal] < rule.value
    return found


def faces_table(faces: Faces, is_poor: Array | bool) -> pd.DataFrame:
    """``row``, ``name``, ``person``, ``photo`` and ``note``; and perhaps ``face`` and a box."""
    view = faces.view
    table = pd.DataFrame({"row": faces.rows_in_file, "name": map(faces.name_of, range(len(faces)))})
    table["person"], table["photo"] = faces.labels, faces.columns.get("photo", table["name"])
    if view:
        table["row"], table[[*BOX]] = range(len(faces)), np.rint(view.facts["box"]).astype(int)
    table["is_subject"] = _is_subject(view.facts) if view else True
    table.loc[~table["is_subject"], "person"] = ""
    if view or table["name"].duplicated().any():
        table["face"] = table.groupby("name").cumcount() + 1
    return table.assign(note=np.where(is_poor & (table["person"] == ""), TOO_POOR, ""))


def _is_subject(facts: Array) -> Array:
    """A photo's label is for its central face, if that is clearly the largest too."""
    is_central = np.diff(facts["photo"], prepend=-1) != 0
    others = np.zeros(facts["photo"].max() + 1)
    np.maximum.at(others, facts["photo"][~is_central], facts["face_size"][~is_central])
    return is_central & ~(facts["face_size"] < _CLEARLY_LARGER * others[facts["photo"]])


def clusters_table(table: pd.DataFrame, faces: Faces, found: Grouped) -> pd.DataFrame:
    """Every face with its group, if it has one; then the photos that gave no face."""
    judged = table.index[table["note"] == ""]
    columns = {"cluster": found.groups + 1, "distance": found.distances, "doubted": found.doubted}
    table = table.join(pd.DataFrame(columns, judged))
    people, taken = found.people.astype(object), set(found.people.tolist())
    for group, name in _named_by_folders(table.loc[judged].assign(group=found.groups)):
        people[group] = people[group] or ("" if name in taken else name)
    table.loc[judged, "person"] = people[found.groups]
    failed = pd.DataFrame(faces.failures, columns=["name", "person", "note", "model"])
    failed["row"] = [None] * (len(failed) - len(faces.failed_rows)) + [*faces.failed_rows]
    table = pd.DataFrame(
        [*table.to_dict("records"), *failed.drop_duplicates("name").to_dict("records")]
    )
    whole = {name: "Int64" for name in ("row", "cluster", "face", *BOX) if name in table}
    table = table.astype(whole).assign(doubted=table["doubted"].eq(True))
    rest = ["photo"] * ("photo" in faces.columns)
    rest += [name for name in ("face", *BOX, "distance", "doubted", "note") if name in table]
    return table[[*_FIRST, *rest]]


def _named_by_folders(faces: pd.DataFrame) -> Iterable[tuple[int, str]]:
    """A folder may be a person or a holiday. It names a group only if that group is the subject of
    nearly all its photos, and if neither has such a claim on another."""
    faces["folder"] = faces["photo"].astype(str).map(dirname)
    faces["photos"] = faces.groupby("folder")["photo"].transform("nunique")
    shown = faces.groupby(["folder", "group"]).agg(
        seen=("is_subject", "sum"), of=("photos", "first")
    )
    claims = shown[shown["seen"] >= np.maximum(2, 0.75 * shown["of"])].reset_index()
    is_rivalled = claims.duplicated("folder", keep=False) | claims.duplicated("group", keep=False)
    claims = claims[~is_rivalled & (claims["folder"] != "")]
    claims["name"] = claims["folder"].map(basename)
    return claims.drop_duplicates("name", keep=False)[["group", "name"]].itertuples(index=False)
