"""Paired differences between runs on the same faces and splits."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from bench.errors import Caution, InputError, nearest
from bench.results.conditions import deciding
from bench.results.run import Run
from bench.results.scores import cell_scores
from bench.results.versions import Version, versions
from bench.statistics.estimates import ALPHA, Estimate
from bench.statistics.paired import difference, holm, identical
from bench.tasks.task import WITH_FAILURES

_COLUMNS = (
    *("run", "protocol", "task", "representation", "metric", "baseline_cell", "pairing"),
    *("measure", "baseline", "score", "difference", "low", "high", "p_value", "gain"),
)
# A protocol is known by its splits, so `disjoint` equals `disjoint(train=0.6)`.
_Splits = tuple[str, ...]


def compare_runs(
    runs: Sequence[Run], names: Sequence[str], measure: str | None, tolerance: float | None
) -> tuple[pd.DataFrame, list[Caution]]:
    """Each later run against the first, a row per cell they share."""
    rows: list[dict[str, Any]] = []
    cautions: list[Caution] = []
    for run, name in zip(runs[1:], names[1:], strict=True):
        try:
            old, new, remarks = _comparable(runs[0], run, measure)
        except InputError as error:
            raise InputError(f"{names[0]} and {name} cannot be compared: {error}") from None
        cautions += [type(one)(f"{name} against {names[0]}: {one}") for one in remarks]
        found = [row | {"run": name} for row in _rows(old, new, measure)]
        if not found:
            raise InputError(_nothing_shared(runs[0], run, f"{names[0]} and {name}", measure))
        rows += found
    table = pd.DataFrame(rows, columns=list(_COLUMNS))
    gain, lost = table.pop("gain"), table["score"].isna()
    # Unchanged cells cannot raise a false alarm, so they must not help to hide a regression.
    changed = gain.abs() > 0
    table.loc[changed, "p_value"] = holm(table.loc[changed, "p_value"].tolist())
    clear = table["p_value"] < ALPHA
    table["verdict"] = np.select(
        [lost, table["baseline"].isna(), clear & (gain > 0), clear],
        ["no longer runs", "now runs", "better", "worse"],
        "no clear difference",
    )
    dropped = -gain.round(12) > (np.inf if tolerance is None else tolerance)
    return table.assign(regression=lost | (clear & (gain < 0)) | dropped), cautions


def _splits(version: Version) -> dict[str, _Splits]:
    protocols = version.run.manifest.protocols
    if version.numbers:  # the rows differ, so it takes the spec, less what finds a list's faces
        return {p.spec: (re.sub(r", missing='\w+'|(?<=file=').*/", "", p.spec),) for p in protocols}
    return {p.spec: tuple(s.fingerprint for s in p.splits) for p in protocols}


def _comparable(
    baseline: Run, run: Run, measure: str | None
) -> tuple[Version, Version, list[Caution]]:
    old, new = baseline.manifest, run.manifest
    found: tuple[Version, Version, list[Caution]] = Version(baseline), Version(run), []
    if old.data.fingerprint != new.data.fingerprint:
        if not (old.data.shape and new.data.shape):
            raise InputError("their data differ (score files must hold the same pairs).")
        found = versions(baseline, run, bool(measure and not measure.endswith(WITH_FAILURES)))
    before, after = map(_splits, found[:2])
    changed = [spec for spec in before if after.get(spec, before[spec]) != before[spec]]
    if changed:
        why = f" (seed {old.seed} against {new.seed})" if old.seed != new.seed else ""
        raise InputError(f"their splits under {changed[0]} differ{why}.")
    if not set(before.values()) & set(after.values()):
        specs = f"{', '.join(before)} against {', '.join(after)}"
        raise InputError(f"their splits differ ({specs}). Give both the same --protocol.")
    return found


def _nothing_shared(baseline: Run, run: Run, both: str, measure: str | None) -> str:
    old, new = (cell_scores(one).values() for one in (baseline, run))
    known = {n for s in old for n in s.names} & {n for s in new for n in s.names}
    if measure is None or not known:
        return f"{both} have no task on which both ran a pipeline."
    if measure in known:
        return f"The data of {both} is too small to measure {measure}."
    return f"{both} do not both have '{measure}'. {nearest(measure, known)}"


def _contests(version: Version) -> dict[tuple[_Splits, str], list[int]]:
    splits, contests = _splits(version), defaultdict(list)
    for index, cell in enumerate(version.run.manifest.cells):
        contests[splits[cell.protocol], cell.task].append(index)
    return contests


def _measured(version: Version, cells: list[int]) -> dict[str, dict[int, Estimate]]:
    """By measure, the estimates of the cells that have it. The verdict's measure is the first."""
    found: dict[str, dict[int, Estimate]] = {}
    run = version.run
    if cells := [cell for cell in cells if cell in cell_scores(run)]:
        fair, estimates = deciding(run, cells)
        estimates = [*map(version.renumbered, estimates)]
        if version.lacking is not None:
            plain, task = fair.removesuffix(WITH_FAILURES), run.task(cells[0])
            estimates = [
                version.failures(cell, fair == plain).counted_in(one, task.measure(plain))
                for cell, one in zip(cells, estimates, strict=True)
            ]
            fair = plain + WITH_FAILURES
        # Under the second name, a run with no failures can meet one that has some.
        for name in (fair, fair.removesuffix(WITH_FAILURES) + WITH_FAILURES):
            renamed = (replace(one, names=(name,)) for one in estimates)
            found[name] = dict(zip(cells, renamed, strict=True))
    for cell in cells:
        every = version.renumbered(cell_scores(run)[cell])
        for name in compress(every.names, np.isfinite(every.values)):
            found.setdefault(name, {})[cell] = every.of(name)
    return found


def _partners(baseline: Run, old: list[int], run: Run, new: list[int]) -> dict[int, int]:
    """Cells with the same specs, whatever they are called; of the rest, those of one name."""
    found: dict[int, int] = {}
    for key in (_specs, lambda run, cell: run.manifest.cells[cell].pipeline):
        before = {key(baseline, c): c for c in old if c not in found}
        after = {key(run, c): c for c in new if c not in found.values()}
        found |= {cell: after[known] for known, cell in before.items() if known in after}
    return found


def _specs(run: Run, cell: int) -> tuple[str, str]:
    """A run's only model stands for any other run's, as ``raw`` does."""
    models, one = run.manifest.data.embeddings, run.manifest.cells[cell]
    head, *rest = one.representation_spec.split(" | ")
    steps = rest or ["raw"] if [head] == models else [head, *rest]
    return " | ".join(steps), one.metric_spec


def _rows(earlier: Version, later: Version, measure: str | None) -> Iterator[dict[str, Any]]:
    baseline, run = earlier.run, later.run
    before, after = _contests(earlier), _contests(later)
    shared = [(before[key], after[key]) for key in before if key in after]
    partners = [_partners(baseline, old, run, new) for old, new in shared]
    for (old, new), pairs in zip(shared, partners, strict=True):
        task, sides = run.task(new[0]), (_measured(earlier, old), _measured(later, new))
        # Of two variants of a measure, the one with the longer name allows for more.
        fair = sorted((next(iter(side)) for side in sides if side), key=len, reverse=True)
        wanted = [measure] if measure else [*fair, task.main, *task.leading]
        name = next((one for one in wanted if all(one in side for side in sides if side)), None)
        if not (name and fair):
            continue
        known = task.measures(run.manifest.ranks + baseline.manifest.ranks).get(name)
        sign = 1 if (known or task.measure(name)).higher_is_better else -1
        was, now = (side.get(name, {}) for side in sides)
        if not any(partners):
            pairs = {_best(was, old, sign): _best(now, new, sign)}
        for first, second in ((a, b) for a, b in pairs.items() if a in was or b in now):
            row = run.manifest.cells[second].model_dump(include={*_COLUMNS}) | {"measure": name}
            row["baseline_cell"] = baseline.manifest.cells[first].pipeline
            row["baseline"] = was[first].values[0] if first in was else np.nan
            row["score"] = now[second].values[0] if second in now else np.nan
            if first in was and second in now:
                change, low, high, p_value = difference(now[second], was[first], name)
                own = later.renumbered(cell_scores(run)[second])
                change = round(change, 12)  # another order of the rows rounds otherwise
                if not change and identical(own, earlier.renumbered(cell_scores(baseline)[first])):
                    low = high = 0.0
                # A best cell might have been any of its run's, and have met any of the other's.
                p_value = min(1.0, p_value * (1 if any(partners) else len(was) * len(now)))
                row |= {"difference": change, "low": low, "high": high, "p_value": p_value}
                row["gain"] = sign * change
            yield row | {"pairing": "same" if any(partners) else "best"}


def _best(estimates: dict[int, Estimate], cells: list[int], sign: int) -> int:
    return max(estimates, key=lambda cell: sign * estimates[cell].values[0], default=cells[0])
