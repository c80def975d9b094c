"""``groups.csv``: each group's two error rates, at a threshold that all groups share."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.protocols.groups import Key, Levels, keys_in, stored_groupings
from bench.results.run import Run
from bench.results.scores import once_per_run, per_group
from bench.statistics.estimates import ALPHA
from bench.statistics.group_rates import rates_by_group
from bench.tasks.tally import PairTask
from bench.tasks.task import Arrays

_CELL = ("task", "protocol", "representation", "metric")
_NAMING = ("column", "group", "other_group")
_WAYS = ["higher", "lower"]
_SIDES = ("impostors", "genuine")


@once_per_run
def group_rates(run: Run) -> pd.DataFrame:
    """A row for each group, or pair of groups, in each cell with a threshold. It is groups.csv."""
    cells, counts, tables = run.manifest.cells, {}, []
    for at in (at for at, cell in enumerate(cells) if cell.status == "ok"):
        count = run.task(at).group_counts
        counts[at] = [count(one, run.faces, run.manifest.threshold) for one in run.outcomes(at)]
    counts = {at: trials for at, trials in counts.items() if all(trials)}
    conditions = len({(cells[at].protocol, cells[at].task) for at in counts})
    groupings = stored_groupings(run.faces) if counts else []
    for at, trials in counts.items():
        by_column, strangers = _keys(trials, groupings), run.task(at).strangers
        for keys in by_column:
            columns = {"cell": at} | cells[at].model_dump(include={*_CELL})
            columns |= rate_table(trials, keys, strangers, conditions * len(by_column))
            tables.append(pd.DataFrame(columns))
    empty = pd.DataFrame(columns=["cell", "column", "group", "other_group"])
    return pd.concat(tables, ignore_index=True) if tables else empty


def group_scores(run: Run, cell: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each group column, with the cell's usual measures for the queries of each of its groups."""
    for at, one in enumerate(stored_groupings(run.faces)):
        # A pair's error is not its first photo's alone.
        if not isinstance(run.task(cell), PairTask) or one.is_of_people(run.faces["person"]):
            yield one.column, per_group(run, cell, at)


def _keys(trials: Sequence[Arrays], groupings: list[Levels]) -> list[list[Key]]:
    """Column by column, the groups that were counted and those that had no attempt."""
    keys = {key for trial in trials for name in trial["names"].tolist() for key in keys_in(name)}
    named = {(key.column, name) for key in keys for name in (key.group, key.other_group)}
    counted = {key.column for key in keys}
    for one in (one for one in groupings if one.column in counted):
        keys |= {one.key(n) for n, name in enumerate(one.names) if (one.column, name) not in named}
    columns = dict.fromkeys([*(one.column for one in groupings), *sorted(counted)])
    return [sorted(k for k in keys if k.column == name) for name in columns if name in counted]


def rate_table(
    trials: Sequence[Arrays], names: list[Key], strangers: bool, comparisons: int
) -> dict[str, Any]:
    """For one cell and column. Both rates of the run's ``comparisons`` share the 5 % of error."""
    columns: dict[str, Any] = {name: [getattr(key, name) for key in names] for name in _NAMING}
    columns["threshold"] = np.array([t["threshold"] for t in trials]).mean()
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
        tests[f"{name}_against_rest"] = np.select([worse == 1, p_value < ALPHA], _WAYS, "")
        tests[side] = -(-totals[:, 0] // repeats)
    group = np.unique(np.concatenate(members)) % max(len(names), 1)
    tests["people"] = np.bincount(group, minlength=len(names)) * (not independent)
    lacks = [tests[side] == 0 for side in _SIDES]
    notes = ["no test faces", "no impostor attempts", "no genuine attempts"]
    return columns | tests | {"note": np.select([lacks[0] & lacks[1], *lacks], notes, "")}


def _pooled(trials: Sequence[Arrays], side: str, names: list[Key]) -> tuple[Array, Array]:
    """Rows by group and person, and totals by group, summed over the trials."""
    parts, totals = [], np.zeros((len(names) + 1, 2), np.int64)
    places = {key: at for at, key in enumerate(names)}
    for trial in trials:
        # Attempts of no group go to a last row, which is dropped.
        each = (places.keys() & keys_in(name) for name in trial["names"].tolist())
        place = np.array([places[keys.pop()] if keys else len(names) for keys in each], int)
        own = trial[f"{side}_totals"]
        np.add.at(totals, place[: len(own)], own)
        parts.append(np.column_stack([place[trial[side][:, 0]], trial[side][:, 1:]]))
    rows = pd.DataFrame(np.vstack(parts)).groupby([0, 1], as_index=False).sum().to_numpy(np.int64)
    return rows[rows[:, 0] < len(names)], totals[:-1]
