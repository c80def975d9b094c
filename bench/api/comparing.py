"""Is one stored run better or worse than another?"""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from bench.errors import Caution, InputError, MethodCaution
from bench.results.compare import compare_runs
from bench.results.run import read_runs


def compare(
    *runs: str | Path, measure: str | None = None, tolerance: float | None = None
) -> pd.DataFrame:
    """Paired differences, with intervals, between each run folder and the first.

    ``regression`` marks a pipeline that is shown to be worse, no longer runs, or dropped by more
    than ``tolerance``.
    """
    table, cautions = compared(runs, measure, tolerance)
    Caution.issue(cautions)
    return table


def compared(
    folders: Sequence[str | Path], measure: str | None, tolerance: float | None
) -> tuple[pd.DataFrame, list[Caution]]:
    if len(folders) < 2:
        raise InputError("A comparison needs at least two runs; the first is the baseline.")
    if tolerance is not None and not 0 <= tolerance < 1:
        raise InputError("--tolerance is a fraction from 0 to below 1, such as 0.01.")
    stored, names = [read_runs(folder) for folder in folders], [*map(str, folders)]
    by_data = [{run.manifest.data.fingerprint: run for run in runs} for runs in stored]
    shared = [[own[key] for own in by_data] for key in by_data[0] if all(key in d for d in by_data)]
    # With no dataset in all the folders, the first ones are compared, which says how they differ.
    tables = [
        compare_runs(runs, names, measure, tolerance).assign(dataset=runs[0].manifest.data.name)
        for runs in shared or [[runs[0] for runs in stored]]
    ]
    table = pd.concat(tables, ignore_index=True)
    scored = sum(cell.status == "ok" for run in stored[0] for cell in run.manifest.cells)
    return table, [
        MethodCaution(f"{name} is compared on only {count} of the baseline's {scored} results.")
        for name, count in table.groupby("run", sort=False)["baseline"].count().items()
        if count < scored
    ]
