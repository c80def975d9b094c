"""An audit as a page, with the faces in question side by side."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from bench.advice.audit import Audit
from bench.arrays import Array
from bench.report.markup import template
from bench.report.pictures import data_url

_SHOWN = 100
_OWN_PHOTOS = 2


def audit_page(
    found: Audit,
    person: pd.Series,
    face: Callable[[int], tuple[str, Array | None]],
    summary: dict[str, Any],
) -> str:
    """By row, ``person`` gives a face's person, and ``face`` its name and any picture."""

    def named_picture(row: int) -> tuple[str, str | None]:
        name, pixels = face(row)
        return name, None if pixels is None else data_url(pixels)

    def own_photos(row: int) -> list[int]:
        """Other photos under the same name, the unsuspected ones first."""
        others = np.setdiff1d(person.index[person == person[row]], [row])
        suspected = np.isin(others, found.suspects["row"])
        return others[np.argsort(suspected, kind="stable")][:_OWN_PHOTOS].tolist()

    return template("audit.html").render(
        found=found,
        summary=summary,
        shown=_SHOWN,
        named_picture=named_picture,
        own_photos=own_photos,
    )
