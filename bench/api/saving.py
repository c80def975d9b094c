"""Everything that a run folder holds."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from bench.advice.datasets import across_datasets
from bench.advice.effects import effects
from bench.publishing import publishing
from bench.report.page import write_report
from bench.results.conditions import conditions
from bench.results.folder import written_by_a_run
from bench.results.groups import group_rates
from bench.results.run import Run, write_run
from bench.results.table import joined_table, write_csv


def save(runs: Sequence[Run], folder: Path, overwrite: bool) -> list[Path]:
    """Write a run's datasets, and say where any of the user's files that were in the way went."""
    groups = [group_rates(run).assign(dataset=run.manifest.data.name) for run in runs]
    tables = {
        "results.csv": joined_table(runs),
        "effects.csv": effects(one for run in runs for one in conditions(run)),
        "groups.csv": pd.concat([rates for rates in groups if len(rates)] or [pd.DataFrame()]),
        "datasets.csv": across_datasets(runs) if len(runs) > 1 else pd.DataFrame(),
    }
    written = [name for name, table in tables.items() if len(table)]
    moved: list[Path] = []
    with publishing(folder, lambda: written_by_a_run(folder), overwrite, moved) as place:
        for name in written:
            write_csv(tables[name], place / name)
        write_report(runs, place / "report.html")
        write_run(runs[0], place, runs[1:], beside=[*written, "report.html"])
    return moved
