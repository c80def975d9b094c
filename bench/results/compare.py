"""Paired differences between runs on the same data and splits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from bench.errors import InputError, nearest
from bench.results.conditions import deciding
from bench.results.run import Run
from bench.results.scores import cell_scores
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
) -> pd.DataFrame:
    """Each later run against the first, a row per cell they share."""
    rows: list[dict[str, Any]] = []
    for run, name in zip(runs[1:], names[1:], strict=True):
        _check_comparable(runs[0], run, names[0], name)
        found = [row | {"run": name} for row in _rows(runs[0], run, measure)]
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
    return table.assign(regression=lost | (clear & (gain < 0)) | dropped)


def _splits(run: Run) -> dict[str, _Splits]:
    return {p.spec: tuple(s.fingerprint for s in p.splits) for p in run.manifest.protocols}


def _check_comparable(baseline: Run, run: Run, baseline_name: str, name: str) -> None:
    refusal = f"{baseline_name} and {name} cannot be compared:"
    old, new = baseline.manifest, run.manifest
    if old.data.fingerprint != new.data.fingerprint:
        was, now = (f"{d.name}, {d.faces:,} faces of size {d.shape}" for d in (old.data, new.data))
        what = f"{was}, against {now}" if was != now else "other values, labels, columns or order"
        raise InputError(f"{refusal} their data differ ({what}).")
    before, after = _splits(baseline), _splits(run)
    changed = [spec for spec in before if after.get(spec, before[spec]) != before[spec]]
    if changed:
        why = f" (seed {old.seed} against {new.seed})" if old.seed != new.seed else ""
        raise InputError(f"{refusal} their splits under {changed[0]} differ{why}.")
    if not set(before.values()) & set(after.values()):
        specs = f"{', '.join(before)} against {', '.join(after)}"
        raise InputError(f"{refusal} their splits differ ({specs}). Give both the same --protocol.")


def _nothing_shared(baseline: Run, run: Run, both: str, measure: str | None) -> str:
    old, new = (cell_scores(one).values() for one in (baseline, run))
    known = {n for s in old for n in s.names} & {n for s in new for n in s.names}
    if measure is None or not known:
        return f"{both} have no task on which both ran a pipeline."
    if measure in known:
        return f"The data of {both} is too small to measure {measure}."
    return f"{both} do not both have '{measure}'. {nearest(measure, known)}"


def _contests(run: Run) -> dict[tuple[_Splits, str], list[int]]:
    splits, contests = _splits(run), defaultdict(list)
    for index, cell in enumerate(run.manifest.cells):
        contests[splits[cell.protocol], cell.task].append(index)
    return contests


def _measured(run: Run, cells: list[int]) -> dict[str, dict[int, Estimate]]:
    """By measure, the estimates of the cells that have it. The verdict's measure is the first."""
    found: dict[str, dict[int, Estimate]] = {}
    if cells := [cell for cell in cells if cell in cell_scores(run)]:
        fair, estimates = deciding(run, cells)
        # Under the second name, a run with no failures can meet one that has some.
        for name in (fair, fair.removesuffix(WITH_FAILURES) + WITH_FAILURES):
            renamed = (replace(one, names=(name,)) for one in estimates)
            found[name] = dict(zip(cells, renamed, strict=True))
    for cell in cells:
        every = cell_scores(run)[cell]
        for name in compress(every.names, np.isfinite(every.values)):
            found.setdefault(name, {})[cell] = every.of(name)
    return found


def _partners(baseline: Run, old: list[int], run: Run, new: list[int]) -> dict[int, int]:
    """Cells with the same specs, whatever they are called; of the rest, those of one name."""
    found: dict[int, int] = {}
    for key in (attrgetter("representation_spec", "metric_spec"), attrgetter("pipeline")):
        before = {key(baseline.manifest.cells[c]): c for c in old if c not in found}
        after = {key(run.manifest.cells[c]): c for c in new if c not in found.values()}
        found |= {cell: after[known] for known, cell in before.items() if known in after}
    return found


def _rows(baseline: Run, run: Run, measure: str | None) -> Iterator[dict[str, Any]]:
    before, after = _contests(baseline), _contests(run)
    shared = [(before[key], after[key]) for key in before if key in after]
    partners = [_partners(baseline, old, run, new) for old, new in shared]
    for (old, new), pairs in zip(shared, partners, strict=True):
        task, sides = run.task(new[0]), (_measured(baseline, old), _measured(run, new))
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
                whole = cell_scores(run)[second], cell_scores(baseline)[first]
                if not change and identical(*whole):
                    low = high = 0.0
                # A best cell might have been any of its run's, and have met any of the other's.
                p_value = min(1.0, p_value * (1 if any(partners) else len(was) * len(now)))
                row |= {"difference": change, "low": low, "high": high, "p_value": p_value}
                row["gain"] = sign * change
            yield row | {"pairing": "same" if any(partners) else "best"}


def _best(estimates: dict[int, Estimate], cells: list[int], sign: int) -> int:
    return max(estimates, key=lambda cell: sign * estimates[cell].values[0], default=cells[0])
