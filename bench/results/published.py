"""Papers' figures beside the measured ones."""

from typing import Any

import numpy as np
import pandas as pd

from bench.results.manifest import Published
from bench.results.run import Run
from bench.results.table import results_table, run_measures

_COLUMNS = (
    *("source", "label", "measure", "published", "measured", "low", "high", "difference"),
    *("tolerance", "reproduced", "cell", "representation", "metric", "picked_on_test", "remark"),
)
# A difference that equals the tolerance must not fail by a rounding error.
_ROUNDING = 1e-9


def published_table(run: Run) -> pd.DataFrame:
    """A row per published figure. ``reproduced`` is None when there is nothing to judge by.

    A figure that names several cells is set beside their peak, which is picked on the test faces.
    """
    table = results_table(run)
    rows = [_row(run, table, figure) for figure in run.manifest.published]
    frame = pd.DataFrame(rows, columns=list(_COLUMNS))
    for column in ("reproduced", "cell"):
        frame[column] = pd.Series([row.get(column) for row in rows], dtype=object)
    return frame


def published_summary(run: Run) -> str | None:
    """How many published figures are met, and how closely; None if none could be checked."""
    table = published_table(run).dropna(subset="reproduced")
    if table.empty:
        return None
    # A number forgets its last zeros, so a source's longest figure tells how many it prints.
    decimals = table["published"].map(lambda value: len(f"{value:f}".rstrip("0").split(".")[1]))
    last_digit = 0.1 ** decimals.groupby(table["source"]).transform("max")
    met = table["reproduced"].astype(bool)
    exact = met & (table["difference"].abs() <= last_digit / 2 + _ROUNDING)
    parts = [f"{exact.sum()} to the printed digit"]
    if len(loose := table[met & ~exact]):
        parts.append(f"{len(loose)} only within {loose['tolerance'].max():g}")
    return f"Published figures reproduced, of {len(table)}: {', '.join(parts)}, {sum(~met)} not."


def _row(run: Run, table: pd.DataFrame, figure: Published) -> dict[str, Any]:
    name, tolerance = figure.measure, np.nan if figure.tolerance is None else figure.tolerance
    row = figure.model_dump() | {"published": figure.value, "tolerance": tolerance}
    scores = table[name].iloc[figure.cells].dropna() if name in table else pd.Series()
    row["picked_on_test"] = len(scores) > 1
    if scores.empty:
        reasons = [run.manifest.cells[cell].reason for cell in figure.cells]
        why = next(filter(None, reasons), "no pipeline has this measure")
        remark = f"{figure.remark} Not measured: {why.rstrip('.')}.".strip()
        return row | {"representation": "", "metric": "", "remark": remark}
    measure = run_measures(run).get(name)
    peak = table.iloc[int((measure.merit(scores) if measure else scores).idxmax())]
    row |= peak[["representation", "metric"]].to_dict() | {"cell": int(peak["cell"])}
    row |= {end: peak.get(f"{name}_{end}", np.nan) for end in ("low", "high")}
    gap = peak[name] - figure.value
    if figure.tolerance is not None:
        row["reproduced"] = bool(abs(gap) <= tolerance + _ROUNDING)
    return row | {"measured": peak[name], "difference": gap}
