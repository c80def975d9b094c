"""A page on which a person looks at faces, ticks each case, and saves the ticks as a CSV file."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from bench.arrays import Array, digest
from bench.report.markup import template
from bench.report.pictures import data_url
from bench.results.table import as_text

# At about 3 kB each. Any further faces go by their names.
MOST_PICTURES = 20_000
PICTURE_SIDE = 96

# A line of the saved file, by column. A column that it lacks stays empty.
Line = Mapping[str, object]


class Face(NamedTuple):
    row: int
    caption: str = ""
    doubted: bool = False


class Case(NamedTuple):
    """Faces to look at together.

    Attributes:
        choices: What can be ticked, each with the line that it saves. With none, it is only shown.
        given: The choice that is ticked at first.
        unticked: The line that is saved while nothing is ticked, if any.
    """

    text: str
    faces: Sequence[Face]
    choices: Mapping[str, Line] = {}
    given: str | None = None
    unticked: Line | None = None


class Section(NamedTuple):
    id: str
    title: str
    note: str
    cases: Sequence[Case]


class Saving(NamedTuple):
    """The file that Save downloads, the command that takes it, and lines that it always holds."""

    file: str
    columns: Sequence[str]
    command: str
    always: Sequence[Line] = ()


def review_page(
    title: str,
    introduction: Sequence[str],
    summary: Mapping[str, Any],
    sections: Sequence[Section],
    look: Callable[[int], tuple[str, Array | None]],
    saving: Saving,
) -> str:
    """The page as HTML. In the introduction and the notes, `backticks` mark code.

    Args:
        introduction: The answer, then any further paragraphs.
        summary: ``data``, ``representation``, ``metric``, ``credit`` and ``notes``.
        look: From a face's row to its name and any picture, of ``PICTURE_SIDE`` at most.
    """

    def saved(line: Line | None) -> str:
        return _csv_line(line.get(column) for column in saving.columns) if line else ""

    def shown(case: Case) -> dict[str, Any]:
        choices = [[label, saved(line)] for label, line in case.choices.items()]
        faces = [[int(row), caption, bool(doubted)] for row, caption, doubted in case.faces]
        unticked = saved(case.unticked)
        return case._asdict() | {"faces": faces, "choices": choices, "unticked": unticked}

    cases = {section.id: list(map(shown, section.cases)) for section in sections}
    # Every case gets its first pictures before a large group gets its last.
    places = (place for s in sections for case in s.cases for place in enumerate(case.faces))
    rows = dict.fromkeys(int(face.row) for _, face in sorted(places, key=lambda place: place[0]))
    faces, cut = {}, False
    for at, row in enumerate(rows):
        name, pixels = look(row)
        cut |= pixels is not None and at >= MOST_PICTURES
        faces[row] = [name, None if pixels is None or cut else data_url(pixels)]
    head = [_csv_line(saving.columns), *map(saved, saving.always)]
    review = {"cases": cases, "faces": faces, "file": saving.file, "head": head}
    return template("review.html").render(
        title=title,
        introduction=[
            *introduction,
            *[f"Only the first {MOST_PICTURES:,} faces have pictures."] * cut,
        ],
        summary=summary,
        sections=sections,
        saving=saving,
        asks=any(case.choices for section in sections for case in section.cases),
        # The browser keeps the ticks under this name, so they never pass to other cases.
        review=review | {"name": digest(ascii([summary["data"], cases, head]))},
    )


def _csv_line(values: Iterable[object]) -> str:
    csv.writer(line := io.StringIO()).writerow(map(as_text, values))
    return line.getvalue()
