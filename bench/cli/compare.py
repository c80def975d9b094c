"""``bench compare``: is one run better or worse than another?"""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

from bench.cli.options import flag, switch
from bench.errors import InputError


def compare(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN RUN...", help="The baseline first.")],
    measure: Annotated[str | None, flag("NAME", "Of results.csv. Default: the verdict's.")] = None,
    fail_on_regression: Annotated[
        bool, switch("--fail-on-regression", "Exit with 1 if one is shown worse, or fails to run.")
    ] = False,
    tolerance: Annotated[float | None, flag("DROP", "Also fail on any larger drop.")] = None,
) -> None:
    """Compare runs on the same data and splits: paired differences with intervals."""
    from rich import box
    from rich.table import Column, Table

    from bench.api.comparing import compared
    from bench.cli.terminal import plain_console, print_cautions

    if tolerance is not None and not fail_on_regression:
        raise InputError("--tolerance only has a meaning with --fail-on-regression.")
    (table, cautions), console = compared(runs, measure, tolerance), plain_console()
    parts = table.groupby(["run", "dataset", "protocol", "measure"], sort=False)
    for (run, dataset, protocol, name), rows in parts:
        console.print(f"{run} against {runs[0]}: {name} on {dataset}, {protocol}", soft_wrap=True)
        headings = ("baseline", "score", "change", "95 % interval", "p (Holm)")
        numbers = (Column(heading, justify="right", no_wrap=True) for heading in headings)
        columns = Column("pipeline", overflow="fold"), *numbers, Column("verdict")
        grid = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
        for row in rows.to_dict("records"):
            grid.add_row(*_shown(row))
        console.print(grid)
    print_cautions(console, cautions)
    for row in (failed := table[table["regression"]]).itertuples():
        console.print(f"Regression in {row.run}: {row.representation} × {row.metric}.")
    if failed.empty:
        console.print("No regression.")
    elif fail_on_regression:
        raise typer.Exit(1)


def _shown(row: dict[Any, Any]) -> list[str]:
    name = f"{row['representation']} × {row['metric']}"
    if row["pairing"] == "best":
        name = f"the best, {name}, against the baseline's best, {row['baseline_cell']}"
    scores = ["" if math.isnan(row[key]) else f"{row[key]:.4f}" for key in ("baseline", "score")]
    if math.isnan(row["difference"]):
        return [name, *scores, "", "", "", row["verdict"]]
    if row["low"] == row["high"]:
        return [name, *scores, "0", "", "", "identical"]
    p_value = "<0.001" if row["p_value"] < 0.001 else f"{row['p_value']:.3f}"
    change = f"{row['difference']:+.4f}", f"{row['low']:+.4f} {row['high']:+.4f}"
    return [name, *scores, *change, p_value, row["verdict"]]
