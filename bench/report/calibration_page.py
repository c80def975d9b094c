"""A calibration in sentences, and as a page with its curves."""

import base64
import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bench.advice.calibration import Calibration
from bench.report.export.drawing import drawn
from bench.report.markup import template
from bench.report.shapes import Axis, Chart, Series

_BY_SIZE = {
    "fpir": ("False alarms", "Strangers who match someone (FPIR)"),
    "fnir": ("Missed searches", "Searches that miss an enrolled person (FNIR)"),
}


def meaning(found: Calibration) -> str:
    """Which side is a match, what is promised, and which target set the threshold."""
    goals = found.target.goals
    stricter = f" The stricter, which sets it, is --{found.set_by}." * (len(goals) > 1)
    return (
        f"{found.direction.capitalize()}. It is set for {found.target}, "
        f"for people and photos like these.{stricter}"
    )


def findings(found: Calibration) -> dict[str, str]:
    """By topic, what the threshold gives and costs."""
    said = {}
    if not math.isnan(found.fmr):
        among = f"among these {found.people:,} people" if found.people else "of two people"
        said["False matches"] = (
            f"{_rate(found.fmr)} of the pairs {among}; at most {_rate(found.fmr_high)} in new ones."
        )
    if missed := _band(found.fnmr, found.fnmr_low, found.fnmr_high):
        said["Misses"] = f"{missed} of the pairs of one person's photos."
    if len(groups := found.by_group()):
        said["Highest by group"] = "; ".join(
            f"{name} {_band(*worst[[rate, f'{rate}_low', f'{rate}_high']])} in {worst['group']}"
            for rate, name in (("fmr", "false matches"), ("fnmr", "misses"))
            for _, worst in groups.dropna(subset=rate).nlargest(1, rate).iterrows()
        )
    return said | (_searching(found) if found.faces else {})


def _searching(found: Calibration) -> dict[str, str]:
    target, limit, measured = found.target, found.limit, found.gallery.measured_up_to
    size = target.gallery_size or measured
    missed = _band(*found.fnir())
    topic = (
        f"{target.enrolled(size).capitalize()} ({'forecast' if size > measured else 'measured'})"
    )
    rates = f"{_band(*found.fpir())} of strangers match someone" + (
        f"; {missed} of searches for someone enrolled miss them."
        if missed
        else f". Misses there take people with {target.photos_enrolled + 1} photos."
    )
    most = max(people * each for people, each, _ in limit.galleries)
    search = f"It names at most {limit.fpir:g} of strangers, among up to {most:,} enrolled photos."
    naming = limit.covering(size, size * target.photos_enrolled)
    if naming is None:
        looser = replace(target, fmr=None, gallery_size=size, fpir=min(2 * limit.fpir, 0.5))
        flags = looser.within_reach(found.people, target.photos_enrolled)
        search += " Among more it names nobody. Give more people"
        search += f", or accept more: --gallery-size {size} {flags}." if flags else "."
    elif naming.value < found.threshold:
        missed = _band(*found.fnir(naming.value))
        search += f" In the gallery above that takes a threshold of {naming.value}"
        search += f", which misses {missed}." if missed else "."
    return {topic: rates, "Naming with search": search}


def calibration_page(
    found: Calibration, tables: dict[str, pd.DataFrame], summary: dict[str, Any]
) -> str:
    thresholds, sizes = tables["thresholds"], tables.get("gallery_sizes")
    at_threshold = [_false_matches(found, thresholds)]
    if not math.isnan(found.fnmr):
        misses = _banded("Measured", thresholds, "threshold", "fnmr", style=0)
        marked = Series("The threshold", [found.threshold], [found.fnmr], "points", style=4)
        y = Axis("Pairs of one person that are missed (FNMR)")
        at_threshold.append(Chart("Misses", Axis("Threshold"), y, [misses, marked]))
    by_size = [
        _growth(*titles, sizes.dropna(subset=name), name)
        for name, titles in _BY_SIZE.items()
        if sizes is not None and sizes[name].notna().any()
    ]
    return template("calibration.html").render(
        found=found,
        summary=summary,
        meaning=meaning(found),
        findings=findings(found),
        at_threshold=list(map(_figure, at_threshold)),
        by_size=list(map(_figure, by_size)),
        rows={name: table.to_dict("records") for name, table in tables.items()},
        band=_band,
    )


def _false_matches(found: Calibration, table: pd.DataFrame) -> Chart:
    seen = table[table.fmr > 0]
    series = [
        Series("Bound for new people", table.threshold.tolist(), table.fmr_high.tolist(), style=1),
        Series("Measured", seen.threshold.tolist(), seen.fmr.tolist()),
        Series("The threshold", [found.threshold], [found.fmr_high], "points", style=4),
    ]
    y = Axis("Pairs of two people that match (FMR)", "log")
    return Chart("False matches", Axis("Threshold"), y, series)


def _growth(title: str, y_title: str, table: pd.DataFrame, rate: str) -> Chart:
    measured = table[~table.forecast]
    series = [_banded("Measured", measured, "gallery_size", rate, style=0)]
    if table.forecast.any():
        onward = table[len(measured) - 1 :]
        series.append(_banded("Forecast, with its band", onward, "gallery_size", rate, style=1))
    return Chart(title, Axis("People enrolled", "log"), Axis(y_title), series)


def _banded(name: str, table: pd.DataFrame, x: str, y: str, style: int) -> Series:
    low, high = table[f"{y}_low"].tolist(), table[f"{y}_high"].tolist()
    return Series(name, table[x].tolist(), table[y].tolist(), "band", style, low, high)


def _figure(chart: Chart) -> tuple[str, str]:
    picture = base64.b64encode(drawn(chart, "svg")).decode()
    return chart.title, f"data:image/svg+xml;base64,{picture}"


def _rate(rate: float) -> str:
    if rate >= 0.01:
        return f"{rate:.3f}"
    return np.format_float_positional(round(rate, 10), 2, fractional=False, trim="-")


def _band(estimate: float, low: float, high: float) -> str:
    return "" if math.isnan(estimate) else f"{_rate(estimate)} ({_rate(low)} to {_rate(high)})"
