"""An audit as a page to review, whose ticks become a file for --leave-out."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bench.advice.audit import Audit
from bench.arrays import Array
from bench.report.review import Case, Face, Line, Saving, Section, review_page

_OWN_PHOTOS = 2
_MERGE, _FINE = "Merge these people", "Fine"
_SPREAD = "in standard deviations of the distance between one person's photos"
_SUSPECTS = (
    "Each is nearer to another person than to half the photos under its own name, as hard photos "
    f"can be too. The score is how much nearer, {_SPREAD}; it counts for less where people have "
    "few photos. Leave out only wrong names: dropping hard photos flatters every result."
)
_ALIASES = (
    "The score is how much closer the two are to each other than to the people around them, "
    f"{_SPREAD}. Twins and relatives score high too. Merged people take the name with most photos."
)
_DUPLICATES = "Any across the data's own split come first, then any under two names."


def audit_page(
    found: Audit,
    person: pd.Series,
    look: Callable[[int], tuple[str, Array | None]],
    summary: dict[str, Any],
    advice: Sequence[str],
    saving: Saving,
) -> str:
    """By row, ``person`` gives a face's person. ``saving.always`` are the earlier decisions."""
    suspected, rows = person.index.isin(found.suspects["row"]), person.index.to_numpy()
    order = np.argsort(suspected, kind="stable")
    unsuspected_first = pd.Series(rows[order]).groupby(person.to_numpy()[order]).indices
    fine = {(one["row"], one["other_row"]) for one in saving.always if one["decision"] == "keep"}

    def beside(row: int, caption: str, most: int = _OWN_PHOTOS) -> list[Face]:
        own = rows[order[unsuspected_first[person[row]][: most + 1]]]
        return [Face(other, caption) for other in own if other != row][:most]

    def case(text: str, faces: list[Face], choices: dict[str, Line], about: Line) -> Case:
        was_fine = (str(about["row"]), str(about.get("other_row", ""))) in fine
        choices[_FINE] = {"decision": "keep", **about}
        return Case(text, faces, choices, _FINE if was_fine else None)

    def suspect(place: int, one: Any) -> Case:
        about = {"row": one.row, "name": one.name, "person": one.person}
        faces = [Face(one.row, "Suspect", True), Face(one.looks_like_row, "Looks like")]
        return case(
            f"{place}. Filed as {one.person}, looks like {one.looks_like} (score {one.score:.1f})",
            beside(one.row, "Same name") + faces,
            {"Leave this photo out": {"decision": "leave out", **about}},
            about,
        )

    def alias(place: int, one: Any) -> Case:
        about = {"row": one.person_row, "name": one.person_name, "person": one.person}
        about |= {"other_row": one.other_row, "other_name": one.other_name, "other": one.other}
        closest = Face(one.person_row, one.person), Face(one.other_row, one.other)
        return case(
            f"{place}. {one.person} and {one.other} (score {one.score:.1f})",
            [*beside(one.person_row, one.person, 1), *closest, *beside(*closest[1][:2], 1)],
            {_MERGE: {"decision": "merge", **about}},
            about,
        )

    def duplicate(place: int, one: Any) -> Case:
        first = {"row": one.row, "name": one.name, "person": one.person}
        second = {"row": one.other_row, "name": one.other_name, "person": one.other_person}
        about = first | {"other_row": one.other_row, "other_name": one.other_name}
        about["other"] = one.other_person
        choices: dict[str, Line] = {
            "Leave the first out": {"decision": "leave out", **first},
            "Leave the second out": {"decision": "leave out", **second},
        }
        kind = "Under one name"
        if one.person != one.other_person:
            kind, choices[_MERGE] = "Under two names", {"decision": "merge", **about}
        kind += f", across the split: {one.split} and {one.other_split}" * bool(one.across_split)
        faces = [Face(one.row, one.person), Face(one.other_row, one.other_person)]
        return case(f"{place}. {kind} (distance {one.distance:.3g})", faces, choices, about)

    sections = [
        Section(name, title, note, [make(*one) for one in enumerate(table.itertuples(), 1)])
        for name, title, note, make, table in (
            ("suspects", "Suspect labels", _SUSPECTS, suspect, found.suspects),
            ("aliases", "Second names", _ALIASES, alias, found.aliases),
            ("duplicates", "Near-duplicates", _DUPLICATES, duplicate, found.duplicates),
        )
    ]
    reading = (
        "These are candidates, likeliest first. Read down each list until the cases stop being "
        "errors. Only what you tick is left out or merged, and no file of the data is changed."
    )
    earlier = [line for line in saving.always if line["decision"] != "keep"]
    carried = ["The saved file also holds the decisions that --leave-out gave this audit."]
    introduction = [found.answer, reading, *advice, *carried * bool(earlier)]
    saving = saving._replace(always=earlier)
    return review_page("Audit", introduction, summary, sections, look, saving)
