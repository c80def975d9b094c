"""What a threshold must hold to, and how much data it takes to show that."""

import math
from dataclasses import dataclass, replace

from bench.advice.gallery import FURTHEST
from bench.errors import InputError
from bench.statistics import nearest, pair_rates
from bench.statistics.wording import target_text

DEFAULT_FMR = 0.001
_ROUND_RATES = [digit / 10**power for power in range(9, 0, -1) for digit in (1, 2, 3, 5)]


@dataclass(frozen=True)
class Target:
    """A false match rate, false alarms in a gallery, or both."""

    fmr: float | None
    confidence: float
    gallery_size: int | None
    fpir: float | None
    photos_enrolled: int = 1
    rivals: int = 1  # among how many pipelines these same people chose the one that is calibrated

    def __post_init__(self) -> None:
        for flag, rate in (("--fmr", self.fmr), ("--fpir", self.fpir)):
            if rate is not None and not 1e-15 < rate <= 0.5:
                raise InputError(f"{flag} is a share above 0 and up to 0.5: 0.001 is one in 1,000.")
        if not 0.5 <= self.confidence < 1:
            raise InputError("--confidence is a share from 0.5 up to but not 1, such as 0.95.")
        if self.fpir is not None and self.gallery_size is None:
            raise InputError("--fpir needs --gallery-size: the number of people to be enrolled.")
        counts = {"--gallery-size": self.gallery_size, "--photos-enrolled": self.photos_enrolled}
        for flag, count in counts.items():
            if count is not None and not (count >= 1 and count % 1 == 0):
                raise InputError(f"{flag} must be a whole number, at least 1.")

    def __str__(self) -> str:
        return f"{' and '.join(self.goals.values())}, at {self.confidence * 100:g} % confidence"

    @property
    def goals(self) -> dict[str, str]:
        goals = {}
        if self.fmr is not None:
            goals["fmr"] = f"a false match rate of at most {target_text(self.fmr)}"
        if self.fpir is not None:
            enrolled = self.enrolled(self.gallery_size or 1)
            alarms = target_text(self.fpir)
            goals["fpir"] = f"a false alarm rate of at most {alarms} in a {enrolled}"
        return goals

    def enrolled(self, size: int) -> str:
        each = self.photos_enrolled
        return f"gallery of {size:,}" + f" with {each} photos each" * (each > 1)

    @property
    def level(self) -> float:
        """At this confidence each, the rivals' thresholds all hold at once, whichever won."""
        return 1 - (1 - self.confidence) / self.rivals

    @property
    def pair_rate(self) -> float:
        """About the false match rate that matters."""
        return self.fmr or max(DEFAULT_FMR, (self.fpir or 0) / (self.gallery_size or 1))

    def fewest_people(self, stand_ins: float = 1) -> int:
        """Enough if no two of them match, when so many stand in for each who is enrolled."""
        needed = [2] if self.fmr is None else [pair_rates.people_needed(self.fmr, self.level)]
        if self.fpir is not None and self.gallery_size is not None:
            size = math.ceil(self.gallery_size * stand_ins)
            forecast = max(nearest.FEWEST_TO_FORECAST, math.ceil(size / FURTHEST))
            needed += nearest.people_needed(self.fpir, size, self.level), min(size + 1, forecast)
        return max(needed)

    def within_reach(self, people: int, stand_ins: float) -> str:
        """The flags of the strictest round target that so many people can show, if there is one."""
        for rate in _ROUND_RATES:
            rates = {name: max(getattr(self, name), rate) for name in self.goals}
            if replace(self, **rates).fewest_people(stand_ins) <= people:
                return " ".join(f"--{name} {value:g}" for name, value in rates.items())
        return ""

    def check_pairs(self, pairs: float) -> None:
        """Refuse a list with too few different pairs of people."""
        least = pair_rates.pairs_needed(1, self.level) / pairs
        if self.fmr is not None and self.fmr < least:
            rate = next((rate for rate in _ROUND_RATES if rate >= least), None)
            raise InputError(
                f"Too few pairs: {self}, takes {pair_rates.pairs_needed(self.fmr, self.level):,.0f}"
                f" different pairs of people, and there are {pairs:,.0f}. "
                f"Give more{f', or --fmr {rate:g}' if rate else ''}."
            )
