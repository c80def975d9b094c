"""Is one stored run better or worse than another?"""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from bench.errors import Caution, InputError, MethodCaution
from bench.results.compare import compare_runs
from bench.results.run import Run, read_runs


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
    found = [[_partner(run, runs) for runs in stored] for run in stored[0]]
    shared = [[*filter(None, runs)] for runs in found if all(runs)]
    tables, cautions = [], []
    # With no dataset in all the folders, the first ones are taken for versions of each other.
    for runs in shared or [[runs[0] for runs in stored]]:
        table, remarks = compare_runs(runs, names, measure, tolerance)
        tables.append(table.assign(dataset=runs[0].manifest.data.name))
        cautions += remarks
    table = pd.concat(tables, ignore_index=True)
    scored = sum(cell.status == "ok" for run in stored[0] for cell in run.manifest.cells)
    return table, cautions + [
        MethodCaution(f"{name} is compared on only {count} of the baseline's {scored} results.")
        for name, count in table.groupby("run", sort=False)["baseline"].count().items()
        if count < scored
    ]


def _partner(run: Run, others: list[Run]) -> Run | None:
    """The one on the same data, or else on data of the same name."""
    data = run.manifest.data
    same = [one for one in others if one.manifest.data.fingerprint == data.fingerprint]
    return (*same, *(one for one in others if one.manifest.data.name == data.name), None)[0]
