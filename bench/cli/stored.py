"""``report``, ``export`` and ``compare``: the commands that read stored runs."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

from bench.cli.options import flag, switch
from bench.cli.terminal import grid, number, print_cautions, say
from bench.errors import InputError

Words = list[str] | None


def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run folders.")],
    out: Annotated[Path | None, flag("FILE", "With one run, its report.html by default.")] = None,
    no_thumbnails: Annotated[bool, switch("--no-thumbnails", "No pictures; names remain.")] = False,
) -> None:
    """Rebuild the HTML report from stored results, or set several runs side by side."""
    from bench.api.exporting import write_report

    say(f"Report: {write_report(*runs, out=out, thumbnails=not no_thumbnails)}")


def export(
    run: Annotated[Path, typer.Argument(metavar="RUN...", help="Run folders.")],
    views: Annotated[
        Words, typer.Argument(metavar="[VIEW]...", help="Their names, or 'all'.")
    ] = None,
    format: Annotated[Words, flag("NAME", "csv, md, tex, pdf, svg or png. Repeatable.")] = None,
    out: Annotated[
        Path | None, flag("DIR", "For the files. Default: exports in the first RUN.")
    ] = None,
    measure: Annotated[Words, flag("[BENCHMARK=]NAME", "Instead of the main. Repeatable.")] = None,
    cell: Annotated[
        list[int] | None, flag("N", "Show this pipeline, by results.csv's cell column. Repeatable.")
    ] = None,
    top: Annotated[int | None, flag("N", "Show only the N best pipelines.")] = None,
    overwrite: Annotated[bool, switch("--overwrite", "Replace files that differ.")] = False,
) -> None:
    """Write runs' tables as CSV, Markdown or LaTeX, and their figures as PDF, SVG or PNG.

    With no view, they are listed. paper-table has models as rows and benchmarks as columns.
    """
    from bench.api import exporting

    shown: dict[str, Any] = {"format": format, "measure": measure, "cell": cell, "top": top}
    found = exporting.export(run, *views or (), out=out, overwrite=overwrite, **shown)
    if "file" in found:
        for file, part in zip(found["file"], found["limited_to"], strict=True):
            say(str(file))
            if part:
                say(f"  shows {part}", stderr=True)
        return
    table = grid("View", "Shows", "Formats")
    for view, rows in found.groupby("view", sort=False):
        table.add_row(str(view), "\n".join(rows["title"].unique()), max(rows["formats"], key=len))
    say(table, "Name views after the run folders to write them, or 'all'.")


def compare(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN RUN...", help="The baseline first.")],
    measure: Annotated[str | None, flag("NAME", "Of results.csv. Default: the verdict's.")] = None,
    fail_on_regression: Annotated[
        bool, switch("--fail-on-regression", "Exit with 1 if one is shown worse, or fails to run.")
    ] = False,
    tolerance: Annotated[float | None, flag("DROP", "Also fail on any larger drop.")] = None,
) -> None:
    """Compare runs on the same faces: paired differences with intervals."""
    from bench.api.comparing import compared

    if tolerance is not None and not fail_on_regression:
        raise InputError("--tolerance only has a meaning with --fail-on-regression.")
    table, cautions = compared(runs, measure, tolerance)
    parts = table.groupby(["run", "dataset", "protocol", "measure"], sort=False)
    for (run, dataset, protocol, name), rows in parts:
        headings = ("baseline", "score", "change", "95 % interval", "p (Holm)")
        shown = grid("pipeline", *map(number, headings), "verdict")
        for row in rows.to_dict("records"):
            shown.add_row(*_shown(row))
        say(f"{run} against {runs[0]}: {name} on {dataset}, {protocol}", shown)
    print_cautions(cautions)
    for row in (failed := table[table["regression"]]).itertuples():
        say(f"Regression in {row.run}: {row.representation} × {row.metric}.")
    if failed.empty:
        say("No regression.")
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
