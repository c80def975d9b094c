"""A suite's experiments as figures: which cells make each curve and each grid."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from bench.report.boards import Board
from bench.report.exhibits.heat_map import grid_of
from bench.report.names import folded
from bench.report.views import View
from bench.results.manifest import Cell, Manifest, Point, Series

# A second swept argument with more values than this makes a grid, not a line for each value.
_MOST_LINES_PER_SERIES = 3
# More lines than this are shared out between figures.
_MOST_LINES = 8


@dataclass(frozen=True)
class _Line:
    argument: str
    representation: str
    metric: str
    protocol: str
    points: list[tuple[Any, int]]


def experiments_of(manifest: Manifest, boards: list[Board]) -> list[dict[str, Any]]:
    """The experiments that show something the leaderboard does not, each in parts by task."""
    of_task = {board.task.name: board for board in reversed(boards)}
    alone = len(manifest.experiments) == 1
    shown = []
    for number, experiment in enumerate(manifest.experiments, start=1):
        by_task = defaultdict(list)
        for series in experiment.series:
            by_task[manifest.cells[series.points[0].cell].task].append(series)
        parts = [
            {"measures": of_task[task].measures}
            | _part(manifest.cells, series, of_task[task].view, alone=alone)
            for task, series in by_task.items()
        ]
        drawn = any(part["curves"] or part["grids"] or part["matchings"] for part in parts)
        if drawn or (experiment.title and not alone):
            title = experiment.title or ("" if alone else f"Experiment {number}")
            shown.append({"title": title, "description": experiment.description, "parts": parts})
    return shown


def _part(
    cells: list[Cell], all_series: list[Series], view: View, *, alone: bool
) -> dict[str, Any]:
    """``alone``: the run's only experiment, whose unswept cells the heat map already shows."""
    lines: list[_Line] = []
    grids, listed, matchings = [], [], []
    for series in all_series:
        numbers = [point.cell for point in series.points]
        swept = _swept(series)
        of_protocol = [key for key in swept if series.protocol.startswith(key.split(".")[0] + "(")]
        # Scores under different protocols have no common peak.
        if not of_protocol and (swept or not alone):
            listed.append(numbers)
        if not swept:
            matchings += numbers if view.confusion == "clusters" else []
        elif len(swept) == 2 and min(map(len, swept.values())) > _MOST_LINES_PER_SERIES:
            grids.append(_grid(cells, series, swept))
        else:
            along = max(of_protocol or swept, key=lambda key: len(swept[key]))
            lines += _lines(cells, series, along)
    crossed = not lines and not grids and _is_cross([cells[numbers[0]] for numbers in listed])
    return {
        "curves": _curves(lines),
        "grids": grids,
        "map": grid_of(cells, [numbers[0] for numbers in listed]) if crossed else None,
        "series": [] if crossed else listed,
        "matchings": matchings,
    }


def _is_cross(cells: list[Cell]) -> bool:
    protocols, representations = {c.protocol for c in cells}, {c.representation for c in cells}
    return len(protocols) == 1 and 1 < len(representations) < len(cells)


def _value(point: Point, key: str) -> float | str:
    """A number as it is, anything else as the spec wrote it. JSON turns tuples into lists."""
    value = point.settings[key]
    if isinstance(value, list):
        value = tuple(value)
    return value if type(value) in (int, float) else str(value)


def _ordered(values: list[Any]) -> list[Any]:
    distinct = list(dict.fromkeys(values))
    return distinct if any(isinstance(value, str) for value in distinct) else sorted(distinct)


def _swept(series: Series) -> dict[str, list[Any]]:
    keys = series.points[0].settings
    values = {key: _ordered([_value(point, key) for point in series.points]) for key in keys}
    return {key: taken for key, taken in values.items() if len(taken) > 1}


def _argument(key: str) -> str:
    name = key.split(".")[-1].split("#")[0]
    return "misalignment (degrees, pixels)" if name == "misalign" else name


def _lines(cells: list[Cell], series: Series, along: str) -> list[_Line]:
    groups = defaultdict(list)
    for point in series.points:
        others = tuple(_value(point, key) for key in point.settings if key != along)
        groups[others].append((_value(point, along), point.cell))
    return [
        _Line(
            _argument(along),
            folded(cells[number].representation for _, number in points),
            folded(cells[number].metric for _, number in points),
            folded(cells[number].protocol for _, number in points),
            points,
        )
        for points in groups.values()
    ]


def _curves(lines: list[_Line]) -> list[dict[str, Any]]:
    by_argument = defaultdict(list)
    for line in lines:
        by_argument[line.argument].append(line)
    return [_figure(group) for together in by_argument.values() for group in _shared_out(together)]


def _figure(lines: list[_Line]) -> dict[str, Any]:
    """A representation that all the lines share is named once, as the figure's ``subject``."""
    values = _ordered([value for line in lines for value, _ in line.points])
    shared = len({line.representation for line in lines}) == 1
    several_protocols = len({line.protocol for line in lines}) > 1
    drawn = [
        {
            "name": (line.metric if shared else f"{line.representation} × {line.metric}")
            + (f", {line.protocol}" if several_protocols else ""),
            "points": sorted(line.points, key=lambda point: values.index(point[0])),
        }
        for line in lines
    ]
    subject = lines[0].representation if shared else ""
    return {"subject": subject, "argument": lines[0].argument, "values": values, "lines": drawn}


def _shared_out(lines: list[_Line]) -> list[list[_Line]]:
    if len(lines) <= _MOST_LINES:
        return [lines]
    by_representation = defaultdict(list)
    for line in lines:
        by_representation[line.representation].append(line)
    few = 2 * len(by_representation) <= len(lines)
    return list(by_representation.values()) if few else [lines]


def _grid(cells: list[Cell], series: Series, swept: dict[str, list[Any]]) -> dict[str, Any]:
    (across, xs), (down, ys) = swept.items()
    at = {(_value(point, across), _value(point, down)): point.cell for point in series.points}
    own = [cells[number] for number in at.values()]
    return {
        "name": f"{folded(c.representation for c in own)} × {folded(c.metric for c in own)}",
        "arguments": [across, down],
        "values": [xs, ys],
        "cells": [[at.get((x, y)) for x in xs] for y in ys],
    }
