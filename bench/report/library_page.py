"""A grouped library as a page: the questions, then each group's faces, the doubtful ones first."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from bench.arrays import Array
from bench.library.library import Library
from bench.messages import counted
from bench.report.review import Case, Face, Saving, Section, review_page

_ANSWERS = {"Same person": 1, "Different people": 0, "Cannot tell": "?"}
_IN_A_ROW = 50


def library_page(
    library: Library,
    look: Callable[[int], tuple[str, Array | None]],
    summary: Mapping[str, Any],
    command: str,
) -> str:
    """``look`` gives the name and any picture of the face in a row."""
    faces, asked = library.clusters, library.questions
    grouped = faces.dropna(subset="cluster")
    is_shown = grouped.duplicated("cluster", keep=False) | (grouped["person"] != "")
    farthest_first = grouped[is_shown].sort_values(["doubted", "distance"], ascending=False)
    members = defaultdict(list)
    for face in farthest_first.itertuples():
        members[face.cluster].append(face)
    left_out = faces[faces["cluster"].isna() & faces["row"].notna()]
    sections = [
        Section(
            "questions",
            "Questions",
            "The most useful first. Answer as many as you like, and save them.",
            [*map(_question, asked.to_dict("records"))],
        ),
        Section(
            "groups",
            "Groups",
            "The doubtful groups and faces come first. The number under a face is its mean "
            "distance from the rest of its group.",
            [*map(_group, members.values())],
        ),
        Section("alone", "Alone", "Faces that joined no group.", _in_rows(grouped[~is_shown])),
        Section("poor", "Left out", "Faces that are too poor to judge.", _in_rows(left_out)),
    ]
    saving = Saving("questions.csv", [*asked.columns], command)
    introduction = [library.answer, *library.findings]
    sections = [section for section in sections if section.cases]
    return review_page("Who is who", introduction, summary, sections, look, saving)


def _question(line: dict[Any, Any]) -> Case:
    choices = {label: line | {"same": same} for label, same in _ANSWERS.items()}
    faces = [Face(line["row"]), Face(line["other_row"])]
    return Case("Are these one person?", faces, choices, unticked=line)


def _group(faces: list[Any]) -> Case:
    person, doubted = faces[0].person, sum(face.doubted for face in faces)
    text = f"Group {faces[0].cluster}{f', {person}' * bool(person)}: {counted(len(faces), 'face')}"
    text += f", {doubted:,} in doubt" * bool(doubted)
    return Case(
        text, [Face(f.row, f"{f.distance:.3g}" * (len(faces) > 1), f.doubted) for f in faces]
    )


def _in_rows(faces: pd.DataFrame) -> list[Case]:
    parts = ((at, faces[at : at + _IN_A_ROW]) for at in range(0, len(faces), _IN_A_ROW))
    return [
        Case(f"{at + 1:,} to {at + len(part):,}", [*map(Face, part["row"], part["note"])])
        for at, part in parts
    ]
