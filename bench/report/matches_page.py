"""A search as a page: each face beside the enrolled ones that are nearest to it."""

import io

import numpy as np
from PIL import Image

from bench.arrays import Array
from bench.pipeline.gallery import Found, Gallery
from bench.report.review import Case, Face, Saving, Section, review_page

_SECTIONS = {
    "named": (
        "Named",
        "Each is within the threshold of an enrolled face; the least sure first.",
    ),
    "unnamed": ("Not named", "The nearest misses are first. Even a stranger has a nearest face."),
    "unjudged": ("Not judged", "Files with no face that could be compared."),
}


def pixels_of(picture: bytes) -> Array | None:
    try:
        return np.asarray(Image.open(io.BytesIO(picture), formats=["JPEG"]))
    except OSError:  # there is none
        return None


def matches_page(
    gallery: Gallery, faces: list[Found], said: list[str], notes: list[str], thumbnails: bool
) -> str:
    """On the page, the queries' faces are numbered on from the gallery's."""
    cases: dict[str, list[Case]] = {name: [] for name in _SECTIONS}
    rows = np.unique(np.concatenate([one.rows for one in faces]))
    pictures = zip(rows.tolist(), gallery.pictures_of(rows), strict=True)
    known = {row: (str(gallery.names[row]), picture) for row, picture in pictures}
    limit = gallery.threshold.value if gallery.threshold else 0
    by_doubt = sorted(faces, key=lambda one: abs(one.distances[0] - limit) if len(one.rows) else 0)
    for own, one in enumerate(by_doubt, len(gallery.labels)):
        known[own] = one.photo, one.picture
        shown = [Face(own, f"Face {one.face}")] if one.face else []
        for row, distance in zip(one.rows, one.distances, strict=True):
            shown.append(Face(row, f"{gallery.labels[row]}, {distance:.4g}"))
        section = "named" if one.person else "unnamed" if len(one.rows) else "unjudged"
        cases[section].append(Case(f"{one.photo}: {one.person or one.note}", shown))

    def look(row: int) -> tuple[str, Array | None]:
        return known[row][0], pixels_of(known[row][1]) if thumbnails else None

    pipeline = gallery.pipeline
    summary = {"representation": pipeline.representation, "metric": pipeline.metric}
    about = summary | {"data": f"a gallery of {gallery}", "credit": "", "notes": notes}
    sections = [Section(name, *_SECTIONS[name], own) for name, own in cases.items() if own]
    return review_page("Matches", said, about, sections, look, Saving("", (), ""))
