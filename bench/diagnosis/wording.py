"""A diagnosis in words, for the terminal and the report alike."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from bench.diagnosis.diagnosis import Diagnosis, diagnoses
from bench.diagnosis.discard import ENOUGH
from bench.diagnosis.factors import EMPTY, OTHER
from bench.messages import counted, listed
from bench.results.run import Run
from bench.statistics.wording import band_text, rate_text
from bench.tasks.cases import Cases

ERRORS = {"fnmr": "misses (FNMR)", "fnir": "misses (FNIR)", "rank1_error": "wrong first answers"}
_NAMED = 3


def counted_at(cases: Cases) -> str:
    """At which threshold, and on how many of the cases."""
    if np.isnan(cases.threshold).all():
        return "An error is a query whose first answer is another person."
    low, high = (f"{value:.5g}" for value in (cases.threshold.min(), cases.threshold.max()))
    where = f"the threshold {low}" if low == high else f"each fold's threshold, {low} to {high}"
    rate = "alarm rate (FPIR)" if cases.error == "fnir" else "match rate (FMR)"
    share = rate_text(cases.totals[1] / max(cases.totals[2], 1))
    return f"Errors are counted at {where}, where the false {rate} is {share}."


def extremes(levels: pd.DataFrame, error: str) -> list[str]:
    """One factor's best level and its worst. Intervals decide, so two attempts make neither."""
    ends = levels.loc[[levels[f"{error}_high"].idxmin(), levels[f"{error}_low"].idxmax()]]
    names = ends["level"].replace({EMPTY: "empty", OTHER: "other"})
    return [f"{rate_text(rate, 3)} ({name})" for rate, name in zip(ends[error], names, strict=True)]


def what_matters(found: Diagnosis) -> str:
    table, error = found.factors, found.cases.error
    if not (names := table["factor"][table["matters"]].unique().tolist()):
        return f"No factor is shown to matter, of {listed(table['factor'].unique(), _NAMED, str)}."
    best, worst = extremes(table[table["factor"] == names[0]], error)
    others = f" Also shown to matter: {listed(names[1:], _NAMED, str)}." if names[1:] else ""
    return f"{names[0]} matters most: {ERRORS[error]} run from {best} to {worst}.{others}"


def on_factors(found: Diagnosis) -> Iterator[str]:
    """Which go together, and where a rival does better."""
    table, error = found.factors, found.cases.error
    together = table[table["goes_with"] != ""].drop_duplicates("factor")
    for name, others in together[["factor", "goes_with"]].to_numpy()[:1]:
        yield f"{name} goes together with {others}, so they may be one cause."
    for rival, own in table[table["rival"] != ""].groupby("rival", sort=False):
        row = own.loc[(own[error] - own["rival_rate"]).idxmax()]
        ours, theirs = rate_text(row[error], 3), rate_text(row["rival_rate"], 3)
        where = f"{row['factor']} is {row['level']}: {theirs} against {ours}"
        more = f" So it does at {counted(len(own) - 1, 'more level')}." * (len(own) > 1)
        yield f"{rival} does clearly better where {where}.{more}"


def what_to_drop(found: Diagnosis) -> str:
    if not (advice := found.discarding[1]):
        return ""
    return (
        f"Dropping the {100 * advice.share:g} % of {found.units} with "
        f"{advice.cutoff} takes {ERRORS[found.cases.error]} from {rate_text(advice.before[0], 3)} "
        f"to {band_text(*advice.after)} on people who did not choose it."
    )


def on_discarding(found: Diagnosis) -> Iterator[str]:
    """The advice, what it rests on, and how to act on it."""
    if not (advice := found.discarding[1]):
        yield "On people who did not choose it, no cut-off is shown to help."
        return
    (choosing, others), cases = advice.people, found.cases
    units = "blocks of pairs" if cases.independent else "people"
    yield what_to_drop(found)
    yield f"It was chosen on {choosing:,} {units} and measured on {others:,}; the table is of all."
    if found.units == "photos":
        yield f"`bench calibrate --discard {advice.share:g}` keeps a cut-off in the pipeline."


def what_to_enrol(found: Diagnosis) -> str:
    """The fewest photos that give nearly all that any number gives."""
    table = found.enrolment
    gains = table["fnir"][0] - table["fnir"]
    if table["fnir"][0] <= table["fnir_high"][gains.idxmax()]:
        return "More photos than one are not shown to help."
    row = table[gains >= ENOUGH * gains.max()].sort_values(["photos", "fnir"]).iloc[0]
    how = "their mean" if row["method"] == "mean" else "the nearest of them"
    return (
        f"Enrol {row['photos']} photos and compare with {how}: misses fall from "
        f"{rate_text(table['fnir'][0], 3)} with one photo to {rate_text(row['fnir'], 3)}."
    )


def left_out(found: Diagnosis) -> str:
    """What errors.csv lacks, if anything."""
    cases = found.cases
    kept = np.sum(cases.wrong & cases.genuine), np.sum(cases.wrong & ~cases.genuine)
    texts = ("a sample of {:,} of the {:,} misses", "the nearest {:,} of the {:,} false matches")
    parts = [t.format(n, of) for t, n, of in zip(texts, kept, cases.totals, strict=False) if n < of]
    return f"To bound its size, the run keeps {' and '.join(parts)}." * bool(parts)


def summary(runs: Sequence[Run], pick: tuple[int, int] | None, written: bool) -> Iterator[str]:
    """What matters most for the dataset and cell of the run's answer, and where the rest is."""
    every = [one for run in runs for one in diagnoses(run).values()]
    if found := pick and diagnoses(runs[pick[0]]).get(pick[1]):
        matters = what_matters(found) if any(found.factors.get("matters", ())) else ""
        if said := f"{matters} {what_to_drop(found)}".strip():
            yield f"Why it fails{f', under {found.row.where}' * (len(every) > 1)}: {said}"
    if written and every:
        errors = sum(len(one.errors) for one in every)
        of = sum(int(one.cases.totals[:2].sum()) for one in every)
        part = f"{errors:,} of the {of:,}" if errors < of else f"all {errors:,}" if of else "no"
        more = {name for one in every for name, table in one.tables.items() if len(table)}
        files = "".join(f", {name}.csv" for name in sorted(more - {"errors"}))
        yield f"Beside the report: errors.csv ({part} errors){files}"
