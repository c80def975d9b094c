"""What a run keeps of each photo to explain its errors by: measures, and the columns not used."""

from collections.abc import Mapping, Sequence
from functools import cache, partial

import numpy as np
import pandas as pd

from bench.arrays import Array, digest
from bench.data.faces import Faces
from bench.data.score_files import Scores
from bench.data.vocabulary import boxes_in, meaning_of
from bench.detection import measures
from bench.pipeline.cutoff import lengths_of
from bench.protocols.groups import beside, group_columns, stored_columns, to_store
from bench.protocols.pair_folds import PairSplit
from bench.protocols.split import Split
from bench.protocols.templates import first_photos, is_pooled
from bench.results.run import Run
from bench.spec import Spec
from bench.tasks.cases import MOST_GENUINE, nearest
from bench.tasks.scores import Scored

MOST_COLUMNS = 100
# Shorter vectors are measurements; and lengths this alike were normalised, and then rounded.
_SHORTEST_EMBEDDING, _ROUNDING = 16, 0.005
_OF_THE_PHOTO = ("face_size", "detector_score", "tilt")
_PREPARED = ("box_left", "box_top", "box_right", "box_bottom")


def with_columns(run: Run, faces: Faces, cells: Sequence[tuple[Spec, Split]]) -> Run:
    """Each cell's first trial gets what depends on its representation, or on its list of pairs."""
    tested = np.zeros(len(faces), bool)
    for arrays in run.arrays.values():
        tested[arrays["queries"]] = tested[arrays.get("cases.photos", [])] = True
    if not tested.any():
        return run
    pooled = "template" in faces.columns and all(is_pooled(faces, split) for _, split in cells)
    template = first_photos(faces, np.arange(len(faces))) if pooled else None
    rows = np.arange(len(faces)) if pooled else np.flatnonzero(tested)
    lengths = cache(partial(_embedding_length, faces, rows))
    is_prepared, kept = all(side in faces.attributes for side in _PREPARED), {}
    for (cell, trial), arrays in run.arrays.items():
        kept[cell, trial] = {n: array for n, array in arrays.items() if not n.startswith("column")}
        if not trial:
            representation, split = cells[cell]
            found = stored_columns(arrays) or lengths(*representation.models)
            # A prepared crop no longer shows how its face lay in the photo.
            found = {n: v for n, v in found.items() if not (is_prepared and n in _OF_THE_PHOTO)}
            found = {name: values for name, values in found.items() if varies(values)}
            kept[cell, trial] |= to_store(_of_templates(found, template)) | _of_list(split)
    columns = _of_templates(_described(faces, rows, is_prepared), template)
    stored = {} if faces.source_rows is None else {"rows": faces.source_rows}
    if template is not None:
        columns = beside(columns, {"template_size": 1.0 * np.bincount(template)[template]})
        stored["templates"] = faces.columns["template"].astype(str)
    stored |= kept_columns(columns, group_columns(faces), faces.person)
    return Run(run.manifest, {**run.faces, **stored}, kept)


def _of_templates(columns: dict[str, Array], template: Array | None) -> dict[str, Array]:
    """A template has the mean of its photos' numbers, and their text if they agree."""

    def pooled(values: Array) -> Array:
        photos = pd.Series(values).groupby(template)
        if values.dtype.kind == "f":
            return photos.transform("mean").to_numpy()
        return np.where(photos.transform("nunique") == 1, values, "(mixed)")

    return columns if template is None else {name: pooled(v) for name, v in columns.items()}


def _of_list(split: Split) -> dict[str, Array]:
    """``listed.*``: a list's own columns, with the ``sides`` of its pairs of one person."""
    if not (isinstance(split, PairSplit) and split.attributes):
        return {}
    sides = split.sides[:, split.same]
    stored = kept_columns(split.attributes, {}, split.identity[sides[0]]) | {"sides": sides}
    return {f"listed.{name}": array for name, array in stored.items()}


def _described(faces: Faces, rows: Array, is_prepared: bool) -> dict[str, Array]:
    own = {str(n): faces.columns[n] for n in ("camera", "quality") if n in faces.columns}
    own |= faces.attributes
    found: dict[str, Array] = {}
    if faces.has_images and not faces.views:
        found = _spread(measures.of_crops(faces.samples, rows), rows, len(faces))
    if faces.landmarks is not None and not faces.views:
        found |= measures.of_landmarks(faces.landmarks)
    if is_prepared:
        left, top, right, bottom = (own[side] for side in _PREPARED)
        found["face_size"] = np.sqrt((right - left) * (bottom - top))
        found.pop("tilt", None)
        own = {"detector_score" if name == "score" else name: own[name] for name in own}
    return beside(own, found)


def kept_scores(scores: Scores, tallied: Scored, threshold: float | None) -> dict[str, Array]:
    """The fields of a score file's cases, with their ``rows``, names and columns.

    A pair of one person that has no score is a miss.
    """
    sign, same, units = float(tallied.sign), scores.same, tallied.queries
    limit = sign * tallied.pair_thresholds["shared"] if threshold is None else threshold
    wrong = (scores.values <= limit if sign > 0 else scores.values >= limit) != same
    genuine, false = np.flatnonzero(same), np.flatnonzero(wrong & ~same)
    totals = np.array([np.count_nonzero(wrong) - len(false), len(false), tallied.pair_totals[1]])
    if len(genuine) > MOST_GENUINE:
        genuine = genuine[np.linspace(0, len(genuine) - 1, MOST_GENUINE).astype(int)]
    rows = np.append(genuine, false[nearest(sign * scores.values[false])])
    people = np.tile(rows % len(units), (2, 1))
    if scores.people and not tallied.independent:
        people = scores.people[1][:, rows]
    kept = {"rows": rows, "people": units[people], "genuine": same[rows], "wrong": wrong[rows]}
    kept |= {"distance": scores.values[rows], "threshold": np.array(limit), "totals": totals}
    if scores.names:  # only errors are ever named
        used, code = np.unique(scores.names[1][:, rows] * wrong[rows], return_inverse=True)
        kept |= {"names": scores.names[0][used].astype(str), "named": code.reshape(2, -1)}
    columns = {name: values[rows] for name, values in scores.attributes.items()}
    groups = {name: columns[name] for name in scores.grouped_by}
    if scores.groups and not groups:
        groups = {"group": scores.groups[0].astype(str)[scores.groups[1][rows]]}
    return kept | kept_columns(columns, groups, None if tallied.independent else people[0])


def kept_columns(
    columns: Mapping[str, Array], groups: Mapping[str, Array], person: Array | None
) -> dict[str, Array]:
    """To be stored: the groups, and the first of the other columns that describe something."""
    left_out = {*groups, *boxes_in({name: name for name in columns})}
    named = (name for name in columns if name not in left_out and meaning_of(name) != "box")
    described = {name: columns[name] for name in named if _describes(columns[name], person)}
    # Of columns that say the same, such as a pose and the folder named after it, the first stays.
    firsts: dict[str, str] = {}
    for name, values in {**groups, **described}.items():
        said = values if values.dtype.kind == "f" else pd.factorize(values)[0]
        firsts.setdefault(digest(said), name)
    useful = [name for name in firsts.values() if name not in groups]
    stored = to_store({**groups, **{name: columns[name] for name in useful[:MOST_COLUMNS]}})
    if len(useful) > MOST_COLUMNS:
        stored["columns_left_out"] = np.array(len(useful) - MOST_COLUMNS)
    return stored | ({"grouped_by": np.array([*groups], str)} if groups else {})


def _describes(values: Array, person: Array | None) -> bool:
    """Not if it is all one, or only tells the rows or the people apart."""
    is_number = values.dtype.kind == "f"
    known = np.isfinite(values) if is_number else values != ""
    code, distinct = pd.factorize(values[known])
    if len(distinct) < 2:
        return bool(len(distinct) and not known.all() and not is_number)
    if is_number and (distinct % 1).any():
        return True
    if person is not None:
        who, people = pd.factorize(person[known])
        if len(distinct) == len(people) and np.array_equal(who, code):
            return False
    return len(distinct) < len(code) if is_number else len(distinct) <= len(code) / 2


def _embedding_length(faces: Faces, rows: Array, *models: str) -> dict[str, Array]:
    """Of the given vectors that a pipeline takes, side by side."""
    given = [faces.embeddings[name] for name in models] or [faces.samples]
    if given[0].ndim > 2 or given[0].shape[1] < _SHORTEST_EMBEDDING:
        return {}
    return _spread(lengths_of(*given, rows=rows), rows, len(faces))


def varies(measure: Array) -> bool:
    known = measure[np.isfinite(measure)]
    return bool(len(known) and np.ptp(known) > _ROUNDING * abs(known).max())


def _spread(measured: Mapping[str, Array], rows: Array, size: int) -> dict[str, Array]:
    whole = np.full((len(measured), size), np.nan)
    for into, values in zip(whole, measured.values(), strict=True):
        into[rows] = values
    return dict(zip(measured, whole, strict=True))
