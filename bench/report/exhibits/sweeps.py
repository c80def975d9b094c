"""A sweep as curves, or with two swept arguments as the squares of a grid."""

from dataclasses import dataclass, replace
from typing import Any

from bench.report.exhibits.heat_map import Squares
from bench.report.names import folded, folded_pipeline
from bench.report.shapes import Axis, Chart, Row, Series, score_ends, series_of
from bench.report.tables import grouped
from bench.results import manifest

# A second swept argument with more values than this makes a grid, not a line for each value.
_MOST_LINES_PER_SWEEP = 3
# More lines than this are shared out between figures.
_MOST_LINES = 8
# Beyond this many lines, their interval bands would hide one another.
_MOST_BANDS = 3
SHADED = ", 95 % interval shaded"


@dataclass(frozen=True)
class Sweep:
    """A series of an experiment, with the ``values`` of each argument that takes several."""

    rows: list[Row]
    values: dict[str, list[Any]]
    of_protocol: list[str]

    @classmethod
    def of(cls, series: manifest.Series, cells: dict[int, Row]) -> "Sweep":
        rows = [cells[point.cell] | _settings(point) for point in series.points]
        taken = {key: _ordered(rows, key) for key in series.points[0].settings}
        values = {key: own for key, own in taken.items() if len(own) > 1}
        of_protocol = [key for key in values if series.protocol.startswith(key.split(".")[0] + "(")]
        return cls(rows, values, of_protocol)

    @property
    def squares(self) -> Squares:
        """Empty unless it makes a grid."""
        if len(self.values) != 2 or min(map(len, self.values.values())) <= _MOST_LINES_PER_SWEEP:
            return {}
        (across, xs), (down, ys) = self.values.items()
        at = {(row[down], row[across]): [row] for row in self.rows}
        return {(str(y), str(x)): at.get((y, x), []) for y in ys for x in xs}

    def lines(self) -> list[list[Row]]:
        """Each row gains the ``argument`` that its line runs along, and its value as ``x``."""
        along = max(self.of_protocol or self.values, key=lambda key: len(self.values[key]))
        name = along.split(".")[-1].split("#")[0]
        argument = "misalignment (degrees, pixels)" if name == "misalign" else name
        rows = [row | {"argument": argument, "x": row[along]} for row in self.rows]
        others = [key for key in self.values if key != along]
        return list(grouped(rows, lambda row: tuple(row[key] for key in others)).values())


def _settings(point: manifest.Point) -> Row:
    """A number as it is, anything else as the spec wrote it. JSON turns tuples into lists."""
    values = {key: tuple(v) if isinstance(v, list) else v for key, v in point.settings.items()}
    return {key: v if type(v) in (int, float) else str(v) for key, v in values.items()}


def _ordered(rows: list[Row], key: str) -> list[Any]:
    distinct = list(dict.fromkeys(row[key] for row in rows))
    return distinct if any(isinstance(value, str) for value in distinct) else sorted(distinct)


def sweep_charts(lines: list[list[Row]], name: str, label: str) -> list[Chart]:
    """They share a scale, so they can be compared by eye."""
    charts = []
    for together in grouped(lines, lambda line: line[0]["argument"]).values():
        apart = list(grouped(together, lambda line: folded(line, "representation")).values())
        crowded = len(together) > _MOST_LINES and 2 * len(apart) <= len(together)
        charts += [_chart(own, name, label) for own in (apart if crowded else [together])]
    drawn = (series for chart in charts for series in chart.series)
    ends = score_ends(v for one in drawn for v in (*one.y, *(one.low or ()), *(one.high or ())))
    return [replace(chart, y=Axis(label, ends=ends)) for chart in charts if chart.series]


def _chart(lines: list[list[Row]], name: str, label: str) -> Chart:
    """A representation that all the lines share is named once, in the title."""
    values = _ordered([row for line in lines for row in line], "x")
    axis = _axis(lines[0][0]["argument"], values)
    subject, *others = {folded(line, "representation") for line in lines}
    several_protocols = len({folded(line, "protocol") for line in lines}) > 1
    series: list[Series] = []
    for line in (line for line in lines if any(row[name] is not None for row in line)):
        legend = folded_pipeline(line) if others else folded(line, "metric")
        legend += f", {folded(line, 'protocol')}" * several_protocols
        rows = sorted((r | {"at": values.index(r["x"])} for r in line), key=lambda r: r["at"])
        banded = len(lines) <= _MOST_BANDS and any(r[f"{name}_low"] is not None for r in rows)
        x, mark = "at" if axis.labels else "x", "band" if banded else "path"
        series.append(series_of(legend, rows, x, name, mark, len(series), bounded=name * banded))
    shaded = SHADED * any(one.low for one in series)
    title = f"{subject}: " * (not others) + f"{label} against {axis.title}{shaded}"
    return Chart(title, axis, Axis(label), series)


def _axis(title: str, values: list[Any]) -> Axis:
    if any(isinstance(value, str) for value in values):
        return Axis(title, labels=list(map(str, values)))
    # Values that roughly double, rather than step evenly, are spread on a logarithmic axis.
    least, middle, most = values[0], values[len(values) // 2], values[-1]
    geometric = least > 0 and most >= 16 * least and middle < 0.3 * most
    ticks = values if len(values) <= (12 if geometric else 5) else None
    return Axis(title, "log" if geometric else "linear", ticks=ticks)
