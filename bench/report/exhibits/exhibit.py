"""A table or figure with its name, and what a reader may choose about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bench.report.names import file_stem
from bench.report.shapes import Chart, Matrix, Pictures, Row
from bench.report.tables import Table

BY_ROWS = ("cell", "top")
BY_BENCHMARK = "measure BENCHMARK=NAME"
# Some ``exhibits`` that share the page's menus, or one ``part`` of whichever of its ``cells`` is
# chosen. It may have a ``title`` and a ``description``.
Panel = dict[str, Any]


@dataclass(frozen=True)
class Choices:
    """Where the page has controls. Each is empty for what the page shows at first."""

    measures: Sequence[str] = ()
    cells: Sequence[int] = ()
    top: int | None = None
    by_benchmark: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by folded name

    def among(self, measures: list[str]) -> list[str]:
        return [n for n in measures if n in self.measures] if self.measures else measures[:1]

    def rows(self, rows: list[Row], usual: list[Row]) -> list[Row]:
        if not self.cells and not self.top:
            return usual
        return [row for row in rows if not self.cells or row["cell"] in self.cells][: self.top]

    def left_out(self, shown: list[Row], of: list[Row]) -> str:
        """What a view shows, if that is a part and the user did not choose it."""
        part = f"{len(shown):,} of the {len(of):,} pipelines; --top and --cell choose others"
        return part * (len(shown) < len(of) and not self.cells and not self.top)


@dataclass(frozen=True)
class Exhibit:
    """A table, a figure, or both.

    Attributes:
        stem, detail: What its files' names have before and after the ``view``.
        when: By the name of one of the page's menus, the choice that shows it.
        heeds: Beside those menus, the options of ``bench export`` that change it.
        part: What the figure is limited to, if it is not the whole; or else the table.
    """

    stem: str
    view: str
    detail: str
    table: Table | None
    figure: Chart | Matrix | Pictures | None = None
    heeds: tuple[str, ...] = ()
    when: dict[str, str] = field(default_factory=dict)
    part: str = ""

    @property
    def name(self) -> str:
        return f"{self.stem}-{file_stem(self.view, self.detail)}"

    @property
    def title(self) -> str:
        return next(shape.title for shape in (self.table, self.figure) if shape)
