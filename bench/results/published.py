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
        frame[column] = pd.Series([row[column] for row in rows], dtype=object)
    return frame


def _row(run: Run, table: pd.DataFrame, figure: Published) -> dict[str, Any]:
    row = figure.model_dump(include={"source", "label", "measure", "remark"}) | {
        "published": figure.value,
        "tolerance": np.nan if figure.tolerance is None else figure.tolerance,
    }
    name = figure.measure
    scores = table[name].iloc[figure.cells].dropna() if name in table else pd.Series()
    if scores.empty:
        reasons = [run.manifest.cells[cell].reason for cell in figure.cells]
        why = next(filter(None, reasons), "no cell has this measure")
        return row | {
            "reproduced": None,
            "cell": None,
            "representation": "",
            "metric": "",
            "picked_on_test": False,
            "remark": f"{figure.remark} Not measured: {why.rstrip('.')}.".strip(),
        }
    measure = run_measures(run).get(name)
    lowest = measure is not None and not measure.higher_is_better
    peak = table.iloc[int(scores.idxmin() if lowest else scores.idxmax())]
    gap = peak[name] - figure.value
    judged = figure.tolerance is not None
    return row | {
        "measured": peak[name],
        "low": peak.get(f"{name}_low", np.nan),
        "high": peak.get(f"{name}_high", np.nan),
        "difference": gap,
        "reproduced": bool(abs(gap) <= row["tolerance"] + _ROUNDING) if judged else None,
        "cell": int(peak["cell"]),
        "representation": peak["representation"],
        "metric": peak["metric"],
        "picked_on_test": len(scores) > 1,
    }
