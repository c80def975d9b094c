"""Which factors go with the errors. See docs/guides/errors.md."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from bench.arrays import Array
from bench.protocols.groups import Levels, stored_columns
from bench.statistics.estimates import ALPHA
from bench.statistics.group_rates import rates_by_group
from bench.tasks.cases import Cases
from bench.tasks.tally import side_counts
from bench.tasks.task import Arrays

EMPTY, OTHER = "(empty)", "(other)"
_MOST_LEVELS, _MOST_CROSSED, _FEWEST_PEOPLE = 50, 3, 10
_TOGETHER, _MOST_COMPARED, _MOST_CASES = 0.5, 10, 20_000


@dataclass(frozen=True, eq=False)
class Factor:
    """A column's levels, and the level of a case.

    With few levels, a pair has those of both its photos. Otherwise it has that of its harder
    photo, by the levels' ranks in ``hardness``. A list's own column has a value for each of its
    ``pairs``, and not for each photo.
    """

    levels: Levels
    pairs: Array | None = None
    hardness: Array | None = None

    @classmethod
    def of(cls, name: str, values: Array, cases: Cases, pairs: Array | None = None) -> "Factor":
        factor = cls(levels := _bounded(Levels.of(name, values)), pairs)
        code, size = factor.sides(cases), len(levels.names)
        if len(code) == 2 and size <= _MOST_CROSSED:
            return factor
        attempts = np.bincount(code.ravel(), minlength=size)
        errors = np.bincount(code[:, cases.wrong].ravel(), minlength=size)
        hardness = errors / attempts.clip(1)
        if values.dtype.kind == "f":  # low numbers are the hard ones, or high ones are
            known = np.array(levels.names) != EMPTY
            excess = errors - attempts * errors[known].sum() / max(attempts[known].sum(), 1)
            place = np.arange(size) * known
            hardness = np.where(known, place if excess @ place > 0 else -place, size)
        return replace(factor, hardness=np.argsort(np.argsort(hardness, kind="stable")))

    def sides(self, cases: Cases) -> Array:
        """A row of levels for each photo that is judged, or one for the listed pairs."""
        if self.pairs is None:
            return self.levels.code[cases.judged]
        listed, asked = ([2**32, 1] @ sides for sides in (self.pairs, cases.photos))
        order = np.argsort(listed)
        return self.levels.code[order[np.searchsorted(listed[order], asked)]][None]

    def code(self, cases: Cases) -> Array:
        if self.hardness is None:
            return self.levels.of_pairs(cases.photos, of_people=False)
        return np.argsort(self.hardness)[self.hardness[self.sides(cases)].max(axis=0)]


def _bounded(levels: Levels) -> Levels:
    """The rarest levels as one, and empty cells as a level too."""
    counts = np.bincount(levels.code + 1, minlength=len(levels.names) + 1)
    kept = np.sort(np.argsort(-counts[1:], kind="stable")[:_MOST_LEVELS])
    names = [levels.names[at] for at in kept] + [OTHER] * (len(levels.names) > len(kept))
    code = np.append(np.full(len(levels.names), len(kept)), len(names))
    code[kept] = np.arange(len(kept))
    return replace(levels, names=names + [EMPTY] * bool(counts[0]), code=code[levels.code])


def rates(cases: Cases, code: Array, tests: int = 1) -> pd.DataFrame:
    """For each ``code`` that some case has: its counts, its rate, and a test against the rest."""
    has = np.bincount(code) > 0
    counted = side_counts("", (np.cumsum(has) - 1)[code], [cases.people[0]], cases.wrong)
    rows, totals = counted.values()
    rate, low, high, p_value, _ = rates_by_group(rows, totals, cases.independent, 1, tests)
    people = np.bincount(rows[:, 0])
    # The pairs of one bad photo all fail together, which a few people's cases cannot show.
    p_value[np.minimum(people, people.sum() - people) < _FEWEST_PEOPLE] = 1
    low[low * totals[:, 0] < 0.01] = 0  # a hundredth of an error is none
    people *= not cases.independent
    counts = {"people": people, "attempts": totals[:, 0], "errors": totals[:, 1]}
    band = {cases.error: rate, f"{cases.error}_low": low, f"{cases.error}_high": high}
    return pd.DataFrame(counts | band | {"p_value": p_value}, index=np.flatnonzero(has))


def factor_table(
    every: Cases, columns: Arrays, rivals: Mapping[str, Cases], listed: Arrays | None = None
) -> pd.DataFrame:
    """A row for each level of each factor: those that matter first, and then by ``spread``."""
    cases = every.among(every.genuine)
    factors = [Factor.of(name, values, cases) for name, values in columns.items()]
    for name, values in stored_columns(listed := listed or {}).items():
        name = f"{name} (of the pair)" if name in columns else name
        factors.append(Factor.of(name, values, cases, listed["sides"]))
    codes = {one: code for one in factors if len(code := one.code(cases)) and np.ptp(code)}
    # Twice, since the errors also chose which photo of a pair speaks for it.
    tables = {one: rates(cases, code, 2 * len(codes)) for one, code in codes.items()}
    # Failed photos and blank scores may give two pipelines other cases.
    asked = np.bincount(cases.people[0])
    wrong = {
        name: theirs.among(theirs.wrong)
        for name, theirs in rivals.items()
        if np.array_equal(np.bincount(theirs.people[0, theirs.genuine]), asked)
    }
    ours, tests = every.among(every.wrong), sum(map(len, tables.values())) * len(wrong)
    for factor, table in tables.items():
        share = table["attempts"] / len(cases.wrong)
        table.insert(0, "factor", factor.levels.column)
        table.insert(1, "level", [factor.levels.key(code).name for code in table.index])
        table["p_value"] = table["p_value"].min()
        table["matters"] = table["p_value"] < ALPHA
        table["spread"] = np.sqrt(share @ (table[cases.error] - cases.wrong.mean()) ** 2)
        table["goes_with"], table["rival"], table["rival_rate"] = "", "", np.nan
        for name, theirs in wrong.items():
            rate = _clearly_lower(factor, table, ours, theirs, tests)
            better = rate < table["rival_rate"].fillna(np.inf)
            table.loc[better, "rival"], table.loc[better, "rival_rate"] = name, rate[better]
    order = sorted(tables, key=lambda one: _standing(tables[one]), reverse=True)
    some = slice(None, None, len(cases.wrong) // _MOST_CASES + 1)
    seen = {one: np.unique(codes[one][some], return_inverse=True)[1] for one in order}
    person, photos = cases.people[0, some], len(np.unique(cases.judged[:, some]))
    for one in (one for one in order[:_MOST_COMPARED] if tables[one]["matters"].any()):
        others = (other for other in order if other is not one)
        along = (other for other in others if _go_together(seen[one], seen[other], person, photos))
        tables[one]["goes_with"] = ", ".join(other.levels.column for other in along)
    return pd.concat([tables[o] for o in order], ignore_index=True) if order else pd.DataFrame()


def _standing(table: pd.DataFrame) -> tuple[bool, float]:
    return table["matters"].iloc[0], table["spread"].iloc[0]


def _clearly_lower(
    factor: Factor, table: pd.DataFrame, ours: Cases, theirs: Cases, tests: int
) -> pd.Series:
    """The rival's rate, where people's gains outweigh their losses by more than chance explains,
    and it is not bought with more false matches."""
    if ours.own or factor.pairs is not None:  # such columns are not kept of false matches
        ours, theirs = (cases.among(cases.genuine) for cases in (ours, theirs))
    both = Cases.joined([ours, theirs])
    gain, code = np.repeat([1, -1], [len(ours.wrong), len(theirs.wrong)]), factor.code(both)
    size, people = max(table.index.max(), code.max(initial=0)) + 1, both.people.max(initial=0) + 1
    unit, units = pd.factorize(code * people + both.people[0])
    of_person = np.bincount(unit, gain * both.genuine)
    # Roots, so that nobody's many photos drown the others.
    sway = np.sign(of_person) * np.sqrt(abs(of_person))
    fewer, lead, noise = (
        np.bincount(units // people, values, size)[table.index]
        for values in (of_person, sway, sway**2)
    )
    is_clear = ndtr(-lead / np.sqrt(noise.clip(1))) * tests < ALPHA
    is_clear &= (fewer > 0) & (np.bincount(code, gain, size)[table.index] > 0)
    return ((table["errors"] - fewer) / table["attempts"]).where(is_clear)


def _go_together(one: Array, other: Array, person: Array, photos: int) -> bool:
    """By the highest correlation that any numbers given to their cases' levels can have."""
    shape = one.max() + 1, other.max() + 1
    counts = np.bincount(one * shape[1] + other, minlength=np.prod(shape)).reshape(shape)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0))
    correlation = np.linalg.svd(counts / np.sqrt(expected), compute_uv=False)[1:].max(initial=0)
    by_people = any(Levels("", [], code).is_of_people(person) for code in (one, other))
    chance = np.sqrt(shape).sum() / np.sqrt(len(np.unique(person)) if by_people else photos)
    return bool(correlation > max(_TOGETHER, chance))
