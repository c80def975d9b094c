"""A diagnosis in words, for the terminal and the report alike."""

from collections.abc import Iterator, Sequence

import numpy as np

from bench.diagnosis.diagnosis import Diagnosis, diagnoses
from bench.results.run import Run
from bench.statistics.wording import band_text, rate_text
from bench.tasks.cases import Cases

ERRORS = {"fnmr": "misses (FNMR)", "fnir": "misses (FNIR)", "rank1_error": "wrong first answers"}
_NAMED = 3


def _listed(names: list[str]) -> str:
    names = names[:_NAMED] + [f"{len(names) - _NAMED} more"] * (len(names) > _NAMED)
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def counted_at(cases: Cases) -> str:
    """At which threshold, and on how many of the cases."""
    if np.isnan(cases.threshold).all():
        return "An error is a query whose first answer is another person."
    low, high = (f"{value:.5g}" for value in (cases.threshold.min(), cases.threshold.max()))
    where = f"the threshold {low}" if low == high else f"each fold's threshold, {low} to {high}"
    rate = "alarm rate (FPIR)" if cases.error == "fnir" else "match rate (FMR)"
    share = rate_text(cases.totals[1] / max(cases.totals[2], 1))
    return f"Errors are counted at {where}, where the false {rate} is {share}."


def what_matters(found: Diagnosis) -> str:
    table, error = found.factors, found.cases.error
    if table.empty:
        return ""
    if not (names := table["factor"][table["matters"]].unique().tolist()):
        return f"No factor is shown to matter, of {_listed(table['factor'].unique().tolist())}."
    own = table[table["factor"] == names[0]]
    # By their intervals, so that a level with two attempts is neither the best nor the worst.
    ends = own.loc[[own[f"{error}_high"].idxmin(), own[f"{error}_low"].idxmax()]]
    best, worst = (f"{rate_text(r[error], 3)} ({r['level']})" for _, r in ends.iterrows())
    others = f" {_listed(names[1:])} matter{'s' * (len(names) == 2)} too." if names[1:] else ""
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
        more = f" So it does at {len(own) - 1} more level{'s' * (len(own) > 2)}." * (len(own) > 1)
        yield f"{rival} does clearly better where {where}.{more}"


def what_to_drop(found: Diagnosis) -> str:
    if not (advice := found.discarding[1]):
        return ""
    return (
        f"Dropping the {100 * advice.share:g} % of {'pairs' if found.cases.own else 'photos'} with "
        f"{advice.cutoff} takes {ERRORS[found.cases.error]} from {rate_text(advice.before[0], 3)} "
        f"to {band_text(*advice.after)} on people who did not choose it."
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
        matters = len(found.factors) and found.factors["matters"].any()
        if said := f"{what_matters(found) * bool(matters)} {what_to_drop(found)}".strip():
            yield f"Why it fails{f', under {found.row.where}' * (len(every) > 1)}: {said}"
    if written and every:
        errors = sum(len(one.errors) for one in every)
        of = sum(int(one.cases.totals[:2].sum()) for one in every)
        part = f"{errors:,} of the {of:,}" if errors < of else f"all {errors:,}" if of else "no"
        more = {
            f"{n}.csv" for one in every for n, t in one.tables.items() if len(t) and n != "errors"
        }
        files = ", ".join([f"errors.csv ({part} errors)", *sorted(more)])
        yield f"Beside the report: {files}"
