"""What the tasks that judge pairs share: counts kept of the pairs, their measures and curves."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.comparisons.listed import Comparisons
from bench.statistics import staircase
from bench.statistics.query_scores import FalseAlarms, QueryScores
from bench.statistics.staircase import Staircase, allowed_false_alarms
from bench.tasks.task import Arrays, Curve, Measure, Outcome, Task

FALSE_ACCEPT_RATES = {f"tar_at_{rate}": rate for rate in (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)}
# The rule of three: with fewer, even the nearest impostor does not bound the rate.
MIN_FALSE_ACCEPTS = 3
# With fewer than this, the ROC's slope is too rough for an interval to rest on.
FEW_FALSE_ACCEPTS = 30
AT_THRESHOLDS = ("eer", *FALSE_ACCEPT_RATES)
# With so many impostor pairs, even the groups have false matches enough at the stricter rate.
_SHARED_RATE, _STRICTER_RATE, _MANY_IMPOSTORS = 0.01, 0.001, 10**6
_CURVE_POINTS = 100

MEASURES = {
    "eer": Measure(
        "EER",
        "Error rate at the threshold where false accepts (FMR) and false rejects (FNMR) are "
        "equally common.",
        False,
        "eer_threshold",
    ),
    "auc": Measure("AUC", "Chance that a pair of one person is more alike than one of two."),
} | {
    name: Measure(
        f"TAR at {100 * rate:g} % FAR",
        "Share of same-person pairs accepted (1 − FNMR) "
        f"while at most {100 * rate:g} % of others are (FMR).",
        threshold=f"threshold_at_{rate}",
    )
    for name, rate in FALSE_ACCEPT_RATES.items()
}


def errors_column(tar: str) -> str:
    """The column that says how many false accepts a true accept rate rests on."""
    return f"false_accepts_at_{FALSE_ACCEPT_RATES[tar]}"


def resting_on(errors: Iterable[float | None]) -> str:
    """That column in words. Pipelines differ in it only where their pairs do."""
    counts = sorted(f for f in errors if f and not np.isnan(f))
    return f"{' to '.join({f'{n:,.0f}': 0 for n in (counts[0], counts[-1])})} false accepts"


@dataclass(frozen=True, eq=False, kw_only=True)
class Tally(Outcome):
    """What is kept of the pairs. Each dict but ``groups`` is by measure.

    Attributes:
        pair_totals: How many genuine and impostor pairs there are.
        roc_thresholds, roc_genuine, roc_impostors: Exact points of the ROC, as pairs accepted.
        query_genuine, query_accepted: Each query's genuine pairs, and those accepted. For
            ``auc``, a pair counts as much as the share of the other kind that is farther.
        person_impostors, person_accepted: The impostor pairs of each querying person, and those
            accepted at a nearby threshold; only the intervals use these.
        exact: Measures that need every pair.
        groups: The errors of each group, as :func:`side_counts` gives them.
    """

    pair_totals: Array
    roc_thresholds: Array
    roc_genuine: Array
    roc_impostors: Array
    pair_thresholds: dict[str, Array]
    query_genuine: Array
    query_accepted: dict[str, Array]
    person_impostors: Array
    person_accepted: dict[str, Array]
    exact: dict[str, Array] = field(default_factory=dict)
    groups: dict[str, Array] = field(default_factory=dict)

    def in_own_units(self, thresholds: Array) -> Array:
        return thresholds


def _kept_rates(impostors: int) -> Array:
    """The false accept rates at which the ROC is kept."""
    return np.append(np.geomspace(0.5 / impostors, 1, _CURVE_POINTS), np.linspace(0, 1, 21))


def operating_points(stairs: Staircase) -> tuple[Array, Array, Array]:
    """For each of ``AT_THRESHOLDS``: the last genuine pair that it accepts (-1 if none), that
    pair's distance, and the next one's, which is the first with all the allowed false accepts."""
    rates, genuine = np.array([*FALSE_ACCEPT_RATES.values()]), stairs.genuine
    last = np.append(stairs.most_even(), stairs.last_within(rates))
    return last, np.where(last >= 0, genuine[last], -np.inf), genuine.take(last + 1, mode="clip")


def by_measure(rows: Iterable[Array]) -> dict[str, Array]:
    return dict(zip(AT_THRESHOLDS, rows, strict=True))


def roc_fields(stairs: Staircase) -> dict[str, Any]:
    """The fields of a tally that do not depend on who is in the pairs."""
    last, limits, _ = operating_points(stairs)
    points = np.union1d(last, stairs.last_within(_kept_rates(stairs.impostors)))
    points = points[points >= 0]
    return {
        "pair_totals": np.array([len(stairs.genuine), stairs.impostors]),
        "roc_thresholds": stairs.genuine[points],
        "roc_genuine": points + 1,
        "roc_impostors": stairs.within[points],
        "pair_thresholds": by_measure(np.where(last >= 0, limits, np.nan))
        | {"shared": np.array(shared_threshold(stairs))},
        "exact": {"eer": np.array(stairs.equal_error()), "auc": np.array(stairs.area())},
    }


def shared_threshold(stairs: Staircase) -> float:
    """Where errors are counted: at an FMR of 1 % or 0.1 %, or failing that at the EER."""
    rate = _STRICTER_RATE if stairs.impostors >= _MANY_IMPOSTORS else _SHARED_RATE
    last = int(stairs.last_within(np.array(rate)))
    usable = last >= 0 and staircase.is_measurable(rate, stairs.impostors)
    return float(stairs.genuine[last if usable else stairs.most_even()])


def side_counts(
    side: str, group: Array, people: Sequence[Array], errors: Array, attempts: Array | None = None
) -> dict[str, Array]:
    """Under ``side``, rows of group, person, attempts and errors; and each group's totals.

    An attempt counts for each of its ``people``, and once in the totals.
    """
    size = max((int(who.max(initial=0)) for who in people), default=0) + 1
    keys = np.concatenate([group.astype(np.int64) * size + who for who in people])
    if keys.max(initial=0) < 4 * len(keys):  # no sort is needed
        distinct, row = np.arange(keys.max() + 1), keys
    else:
        distinct, row = np.unique(keys, return_inverse=True)
    amounts = (attempts, errors)
    sums = [np.bincount(row, a if a is None else np.tile(a, len(people))) for a in amounts]
    rows = np.column_stack([*np.divmod(distinct, size), *sums]).astype(np.int64)
    totals = np.column_stack([np.bincount(group, amount) for amount in amounts])
    return {side: rows[rows[:, 2] > 0], f"{side}_totals": totals.astype(np.int64)}


def tally_fields(
    found: Comparisons,
    people: Array,
    threshold: float | None,
    threads: int = 1,
    queries: tuple[Array, int] | None = None,
) -> dict[str, Any]:
    """The fields of a tally but ``queries``. ``people`` has the run's number for each label.

    Genuine pairs are counted by person, or by ``queries``: each pair's, and how many there are.
    """
    asking, size = queries or (found.genuine.owners[0], len(people))
    genuine, impostors = replace(found.genuine, owners=(asking,)), found.impostors
    sides = [genuine.distances, impostors.distances]
    ascending, strangers = staircase.sorted_copies(sides, threads)
    stairs = Staircase.of(ascending, strangers, threads)
    _, limits, nearby = operating_points(stairs)
    *accepted, asked = genuine.within(limits, size, threads)
    *alarms, attempts = impostors.within(nearby, len(people), threads)
    genuine_places = genuine.nearer(strangers, asked, found.independent)
    impostor_places = impostors.nearer(ascending, attempts, found.independent)
    fields = roc_fields(stairs) | {
        "query_genuine": asked,
        "query_accepted": by_measure(accepted) | {"auc": genuine_places},
        "person_impostors": attempts,
        "person_accepted": by_measure(alarms) | {"auc": impostor_places},
    }
    if found.groups is not None:
        assert genuine.group is not None
        assert impostors.group is not None
        threshold = shared_threshold(stairs) if threshold is None else threshold
        own, others = ([people[o] for o in side.owners] for side in (found.genuine, impostors))
        fields["groups"] = (
            {"threshold": np.array(threshold), "names": found.groups}
            | side_counts("genuine", genuine.group, own, genuine.distances > threshold)
            | side_counts("impostors", impostors.group, others, impostors.distances <= threshold)
        )
    return fields


def _exact_points(tally: Tally) -> tuple[Array, Array, Array]:
    """False accept rates, true accept rates and thresholds, wherever the kept points are exact."""
    genuine, impostors = tally.pair_totals
    named = [rate for name, rate in FALSE_ACCEPT_RATES.items() if name in tally.pair_thresholds]
    rates = np.append(_kept_rates(impostors), named)
    allowed = np.unique(allowed_false_alarms(rates, impostors))
    point = np.searchsorted(tally.roc_impostors, allowed, "right")
    thresholds = tally.in_own_units(np.append(np.nan, tally.roc_thresholds)[point])
    return allowed / impostors, np.append(0, tally.roc_genuine)[point] / genuine, thresholds


def roc(outcomes: Sequence[Tally], person: Array) -> pd.DataFrame:
    """``tar`` and ``threshold`` against ``far``, from the lowest rate that can be measured."""
    smallest = min(outcomes, key=lambda one: one.pair_totals[1])
    rates = _exact_points(smallest)[0]
    rates = rates[rates >= min(MIN_FALSE_ACCEPTS / smallest.pair_totals[1], 1)]
    curves = [[np.interp(rates, far, y) for y in ys] for far, *ys in map(_exact_points, outcomes)]
    tar, threshold = np.mean(curves, axis=0)
    return pd.DataFrame({"far": rates, "tar": tar, "threshold": threshold})


def det_curve(successes: Curve, x: str, y: str, x_title: str, y_title: str) -> Curve:
    """That curve as one of errors, less the rates 0 and 1, which have no deviate."""

    def points(outcomes: Sequence[Any], person: Array) -> pd.DataFrame:
        curve = successes.points(outcomes, person)
        alarms, misses = curve.iloc[:, 0], 1 - curve.iloc[:, 1]
        errors = pd.DataFrame({x: alarms, y: misses, "threshold": curve["threshold"]})
        return errors[(alarms < 1) & (misses > 0) & (misses < 1)].reset_index(drop=True)

    return Curve("DET", x_title, y_title, points, "deviate", "deviate")


_ROC = Curve("ROC", "False accept rate (FMR)", "True accept rate (1 − FNMR)", roc, "rate")
_DET = det_curve(_ROC, "fmr", "fnmr", "False match rate (FMR)", "False non-match rate (FNMR)")
TallyT = TypeVar("TallyT", bound=Tally)


class PairTask(Task[TallyT]):
    main = "eer"
    measured = MEASURES
    curves: ClassVar[dict[str, Curve]] = {"roc": _ROC, "det": _DET}

    def group_counts(self, outcome: TallyT, faces: Arrays, threshold: float | None) -> Arrays:
        return outcome.groups

    def scores(self, outcome: TallyT, person: Array, ranks: Iterable[int] = ()) -> QueryScores:
        """Every pair counts once, so a query weighs as much as it has genuine pairs."""
        genuine, impostors = outcome.pair_totals
        stairs = (outcome.roc_impostors, outcome.roc_genuine / genuine)
        asked, attempts = outcome.query_genuine, outcome.person_impostors
        exact = {name: float(value) for name, value in outcome.exact.items()}
        # Runs of the first format did not store it.
        exact.setdefault("eer", float(np.maximum(1 - stairs[1], stairs[0] / impostors).min()))
        names = tuple(name for name in ("accuracy", *MEASURES) if name in outcome.query_accepted)
        values = np.array([outcome.query_accepted[name] for name in names]) / asked.clip(1)
        alarms = np.array([outcome.person_accepted[name] for name in names]) / attempts.clip(1)
        own_gain, gain = np.ones(len(names)), -np.ones(len(names))
        thresholds, counts, limits = {}, {}, {}
        who = np.unique(person[outcome.queries], return_inverse=True)[1]
        units = genuine**2 / np.square(np.bincount(who, asked)).sum()
        least, few = MIN_FALSE_ACCEPTS, FEW_FALSE_ACCEPTS
        if AT_THRESHOLDS[-1] not in names:  # the first two formats keep the figures that they gave
            least, few = staircase.MIN_FALSE_ALARMS, 0
        for row, name in enumerate(names):
            if name == "accuracy":
                own_gain[row], gain[row] = np.array([genuine, -impostors]) / (genuine + impostors)
            if name not in AT_THRESHOLDS:
                continue
            rate = FALSE_ACCEPT_RATES.get(name, exact["eer"])
            slope = staircase.slope_at(*stairs, impostors, rate)
            raised = max(outcome.person_accepted[name].sum(), 1) / attempts.sum()
            alarms[row] *= rate / raised
            threshold = float(outcome.in_own_units(outcome.pair_thresholds[name]))
            if name == "eer":
                # The equal error rate moves along the diagonal, so both kinds of error pull on it.
                values[row] = 1 - values[row]
                own_gain[row], gain[row] = 1 / (1 + slope), slope / (1 + slope)
            elif (allowed := allowed_false_alarms(rate, impostors)) >= least:
                exact[name] = float(staircase.rate_at(*stairs, allowed))
                if allowed < few:
                    # The alarms were counted nearby, and vary as one over the root of that count.
                    sway = staircase.sway_at(*stairs, int(allowed))
                    slope = max(slope, sway * np.sqrt(raised * impostors) / rate)
                    limits[name] = staircase.outer_heights(*stairs, int(allowed), units)
                gain[row], counts[errors_column(name)] = -slope, float(allowed)
            else:
                values[row] = exact[name] = threshold = counts[errors_column(name)] = np.nan
            thresholds[str(MEASURES[name].threshold)] = threshold

        shares = (attempts / np.bincount(who) / impostors)[who]
        side, weights = FalseAlarms(shares, alarms[:, who], own_gain, gain), asked.astype(float)
        scores = QueryScores(names, outcome.queries, values, weights, false_alarms=side)
        return replace(scores, exact=exact, thresholds=thresholds | counts, limits=limits)
