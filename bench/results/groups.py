"""``groups.csv``: each group's two error rates, at a threshold that all groups share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.results.run import Run
from bench.results.scores import once_per_run
from bench.statistics.estimates import ALPHA
from bench.statistics.group_rates import rates_by_group
from bench.tasks.task import Arrays

_CELL = ("task", "protocol", "representation", "metric")
_SIDES = ("impostors", "genuine")


@once_per_run
def group_rates(run: Run) -> pd.DataFrame:
    """A row for each group in each cell that has a threshold. It is groups.csv."""
    cells, counts, tables = run.manifest.cells, {}, []
    for at in (at for at, cell in enumerate(cells) if cell.status == "ok"):
        count = run.task(at).group_counts
        counts[at] = [count(one, run.faces, run.manifest.threshold) for one in run.outcomes(at)]
    counts = {at: trials for at, trials in counts.items() if all(trials)}
    comparisons = len({(cells[at].protocol, cells[at].task) for at in counts})
    for at, trials in counts.items():
        names = np.concatenate([run.faces.get("group", []), *(t["names"] for t in trials)])
        names = np.unique(names[names != ""].astype(str))
        columns = {"cell": at} | cells[at].model_dump(include={*_CELL})
        columns |= rate_table(trials, names, run.task(at).strangers, comparisons)
        tables.append(pd.DataFrame(columns))
    empty = pd.DataFrame(columns=["cell", "group"])
    return pd.concat(tables, ignore_index=True) if tables else empty


def rate_table(
    trials: Sequence[Arrays], names: Array, strangers: bool, comparisons: int
) -> dict[str, Any]:
    """One cell's columns. Both rates of all the run's ``comparisons`` share the 5 % of error."""
    columns = {"group": names, "threshold": np.array([t["threshold"] for t in trials]).mean()}
    independent, repeats = bool(trials[0].get("independent", False)), len(trials)
    tests: dict[str, Any] = {}
    members = []
    for name, side in zip(("fpir", "fnir") if strangers else ("fmr", "fnmr"), _SIDES, strict=True):
        rows, totals = _pooled(trials, side, names)
        members.append(rows[:, 1] * len(names) + rows[:, 0])
        rate, low, high, p_value, worse = found = np.full((5, len(names)), np.nan)
        if (has := totals[:, 0] > 0).any():
            rows[:, 0] = (np.cumsum(has) - 1)[rows[:, 0]]
            found[:, has] = rates_by_group(rows, totals[has], independent, repeats, 2 * comparisons)
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = rate[has].max() / rate[has].min() if has.sum() > 1 else np.nan
        columns |= {name: rate, f"{name}_low": low, f"{name}_high": high}
        tests |= {f"{name}_p_value": p_value, f"{name}_ratio": ratio}
        tests |= {f"{name}_differs": (p_value < ALPHA).any(), f"{name}_worse": worse == 1}
        tests[side] = -(-totals[:, 0] // repeats)
    group = np.unique(np.concatenate(members)) % max(len(names), 1)
    tests["people"] = np.bincount(group, minlength=len(names)) * (not independent)
    lacks = [tests[side] == 0 for side in _SIDES]
    notes = ["no test faces", "no impostor attempts", "no genuine attempts"]
    return columns | tests | {"note": np.select([lacks[0] & lacks[1], *lacks], notes, "")}


def _pooled(trials: Sequence[Arrays], side: str, names: Array) -> tuple[Array, Array]:
    """Rows by group and person, and totals by group, summed over the trials."""
    parts, totals = [], np.zeros((len(names) + 1, 2), np.int64)
    for trial in trials:
        # Pairs of no group go to a last row, which is dropped.
        place = np.where(trial["names"] == "", len(names), np.searchsorted(names, trial["names"]))
        own = trial[f"{side}_totals"]
        totals[place[: len(own)]] += own
        parts.append(np.column_stack([place[trial[side][:, 0]], trial[side][:, 1:]]))
    rows = np.vstack(parts)
    if len(parts) > 1:
        rows = pd.DataFrame(rows).groupby([0, 1], as_index=False).sum().to_numpy(np.int64)
    return rows[rows[:, 0] < len(names)], totals[:-1]
