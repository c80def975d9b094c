"""Is it worse for some people? One cell's group rates in plain words."""

from typing import Any

import pandas as pd

from bench.messages import listed
from bench.protocols.groups import Key
from bench.statistics.estimates import ALPHA
from bench.statistics.wording import rate_text

_ERRORS = {"fmr": "False matches", "fnmr": "Misses", "fpir": "False alarms", "fnir": "Misses"}


def rate_columns(rows: pd.DataFrame) -> list[str]:
    """Of one cell's rows of ``groups.csv``, the two rates that its task has."""
    return [rate for rate in _ERRORS if rate in rows and rows[rate].notna().any()]


def group_sentences(rows: pd.DataFrame, differing: bool = False) -> list[str]:
    """For each column, one for each rate, or for each ``differing`` one."""
    found = []
    for column, own in rows.groupby("column", sort=False):
        said = _sentences(own, differing)
        if said and column != "group":
            said[0] = f"By {column}, {said[0][0].lower()}{said[0][1:]}"
        found += said
    return found


def shared_threshold(rows: pd.DataFrame) -> str:
    """Of one column's rows: where they were counted, and how strict that is."""
    said = f"All groups share the threshold {rows['threshold'].iloc[0]:.5g}"
    if not (attempts := rows["impostors"].sum()):
        return f"{said}."
    rate = rate_columns(rows)[0]
    together = rate_text((rows[rate] * rows["impostors"]).sum() / attempts)
    return f"{said}, at which their {rate.upper()} together is {together}."


def untested(groups: list[str]) -> list[str]:
    named = listed([group or "(blank)" for group in groups], 10, str)
    return [f"Not scored, having no test faces to match: {named}."] if groups else []


def group_name(row: Any) -> str:
    return Key("", 0, row["group"], row["other_group"]).name


def _sentences(rows: pd.DataFrame, differing: bool) -> list[str]:
    """Only a group that is shown to stand out is named."""
    sentences = []
    for rate in rate_columns(rows):
        if differing and not rows[f"{rate}_differs"].any():
            continue
        known = rows.dropna(subset=rate).sort_values(rate, ascending=False)
        what, worse = f"{_ERRORS[rate]} ({rate.upper()})", known[f"{rate}_worse"].astype(bool)
        apart = worse if worse.any() else known[f"{rate}_p_value"] < ALPHA
        if apart.any():
            sentences.append(
                f"{what} are {'more' if worse.any() else 'less'} common for "
                f"{_named(known[apart], rate)} than for {_named(known[~apart], rate, 1)}: "
                "more than chance explains."
            )
        elif known[rate].nunique() > 1:
            sentences.append(f"{what} run from {_span(known[rate])}, which chance can explain.")
    return sentences


def _named(rows: pd.DataFrame, rate: str, most: int = 5) -> str:
    if len(rows) > most:
        return f"{len(rows):,} {'other ' * (most == 1)}groups ({_span(rows[rate])})"
    named = (f"{group_name(row)} ({rate_text(row[rate], 3)})" for _, row in rows.iterrows())
    return " and ".join(named)


def _span(rates: pd.Series) -> str:
    return " to ".join(dict.fromkeys(rate_text(end, 3) for end in (rates.min(), rates.max())))
