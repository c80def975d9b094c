"""A calibration in sentences, and as a page with its curves."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bench.advice.calibration import Calibration
from bench.arrays import Array
from bench.report.markup import template
from bench.statistics.wording import band_text, rate_text, target_text

# By rate: the curve's title, and what it shows.
_CURVES = {
    "fmr": ("False matches (FMR)", "Pairs of two people that match, and the bound"),
    "fnmr": ("Misses (FNMR)", "Pairs of one person's photos that do not match"),
    "fpir": ("False alarms (FPIR)", "Strangers who match someone"),
    "fnir": ("Missed searches (FNIR)", "Searches that do not name an enrolled person"),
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
        seen, bound = rate_text(found.fmr, 3), rate_text(found.fmr_high, 3)
        said["False matches"] = f"{seen} of the pairs {among}; at most {bound} in new ones."
    if missed := band_text(found.fnmr, found.fnmr_low, found.fnmr_high):
        said["Misses"] = f"{missed} of the pairs of one person's photos."
    if found.pipeline and (cutoff := found.pipeline.cutoff):
        poor = band_text(*found.too_poor)
        said["Too poor to judge"] = f"{poor} of the faces, with {cutoff}. No other rate has them."
    if len(groups := found.by_group()):
        said["Highest by group"] = "; ".join(
            f"{name} {band_text(*worst[[rate, f'{rate}_low', f'{rate}_high']])} in {worst['group']}"
            for rate, name in (("fmr", "false matches"), ("fnmr", "misses"))
            for _, worst in groups.dropna(subset=rate).nlargest(1, rate).iterrows()
        )
    return said | (_searching(found) if found.faces else {})


def _searching(found: Calibration) -> dict[str, str]:
    target, limit, measured = found.target, found.limit, found.gallery.measured_up_to
    size = target.gallery_size or measured
    missed = band_text(*found.fnir())
    topic = (
        f"{target.enrolled(size).capitalize()} ({'forecast' if size > measured else 'measured'})"
    )
    rates = f"{band_text(*found.fpir())} of strangers match someone" + (
        f"; {missed} of searches for someone enrolled miss them."
        if missed
        else f". Misses there take people with {target.photos_enrolled + 1} photos."
    )
    most = max(people * each for people, each, _ in limit.galleries)
    alarms = target_text(limit.fpir)
    search = f"It names at most {alarms} of strangers, among up to {most:,} enrolled photos."
    naming = limit.covering(size, size * target.photos_enrolled)
    if naming is None:
        looser = replace(target, fmr=None, gallery_size=size, fpir=min(2 * limit.fpir, 0.5))
        flags = looser.within_reach(found.people, target.photos_enrolled)
        search += " Among more it names nobody. Give more people"
        search += f", or accept more: --gallery-size {size} {flags}." if flags else "."
    elif naming.value < found.threshold:
        missed = band_text(*found.fnir(naming.value))
        search += f" In the gallery above that takes a threshold of {naming.value}"
        search += f", which misses {missed}." if missed else "."
    return {topic: rates, "Naming with search": search}


def calibration_page(
    found: Calibration, tables: dict[str, pd.DataFrame], summary: dict[str, Any]
) -> str:
    marks = {"thresholds": (found.threshold, "Threshold")}
    if found.faces:
        marks["gallery_sizes"] = found.gallery.measured_up_to, "Measured up to"
    return template("calibration.html").render(
        found=found,
        summary=summary,
        meaning=meaning(found),
        findings=findings(found),
        curves={name: _curves(tables[name], *mark) for name, mark in marks.items()},
        rows={name: table.to_dict("records") for name, table in tables.items()},
        band=band_text,
        rate=rate_text,
    )


def _curves(whole: pd.DataFrame, mark: float, label: str) -> list[dict[str, Any]]:
    """Each rate against the first column, as SVG points: matplotlib would add half to the time."""
    curves, by_size = [], "gallery_size" in whole
    for rate in (rate for rate in _CURVES if rate in whole and whole[rate].notna().any()):
        table = whole.dropna(subset=rate)
        along, low, high = table.iloc[:, 0], table.get(f"{rate}_low", table[rate]), f"{rate}_high"
        x, x_ticks = _scale(along.to_numpy(), by_size, (100, 440))
        y, y_ticks = _scale(np.append(low, table[high]), rate == "fmr", (230, 20))
        line, *edges = (np.column_stack([x(along), y(v)]) for v in (table[rate], low, table[high]))
        points = {"line": line.ravel(), "band": np.append(edges[0], edges[1][::-1])}
        if rate == "fmr":
            y_ticks = {target_text(float(text)): y for text, y in y_ticks.items()}
        axes = {"x": x_ticks, "y": y_ticks, "mark": x(mark), "label": f"{label} {mark:,}"}
        bands = map(band_text, table[rate], low, table[high])
        values = [
            (*at, f"At {own:,.5g}: {band}")
            for at, own, band in zip(line, along, bands, strict=True)
        ]
        curves.append({"titles": _CURVES[rate], **points, **axes, "values": values})
    return curves


def _scale(
    values: Array, is_log: bool, ends: tuple[int, int]
) -> tuple[Callable[[Any], Array], dict[str, Array]]:
    """From values to places between the ends, and the places of round values by their text."""
    forward: Any = np.log10 if is_log else np.asarray
    known = forward(values[values > 0] if is_log else values)
    span = np.ptp(known) or 1
    unit = 10 ** np.floor(np.log10(span / 2))
    step = 1 if is_log else next((n * unit for n in (1, 2) if span <= 6 * n * unit), 5 * unit)
    steps = np.arange(known.min() // step, np.ceil((known.min() + span) / step) + 1) * step
    ticks = 10**steps if is_log else steps

    def place(value: Any) -> Array:
        return np.interp(forward(np.maximum(value, ticks[0])), steps[[0, -1]], ends).round(1)

    return place, {f"{tick:,.9g}": place(tick) for tick in ticks}
