"""Error rates as people read them, on every page and in the terminal. Files keep the numbers."""

import math

_RARE = 0.001


def rate_text(rate: float, decimals: int = 4) -> str:
    """0.0167, or for a rare one "1 in 150,000". It always has two digits that count."""
    if not rate:
        return "0"
    if 0 < round(rate, 12) < _RARE:
        return f"1 in {float(f'{1 / rate:.2g}'):,.0f}"
    return f"{rate:.{decimals if rate >= 10 * _RARE else 4}f}"


def target_text(rate: float) -> str:
    """A rate that was chosen, not measured, and so is as short as it was typed."""
    return f"{rate:g}" if rate >= _RARE else rate_text(rate)


def band_text(rate: float, low: float, high: float, decimals: int = 3) -> str:
    """A rate with its interval, or nothing if it is not known."""
    texts = (rate_text(value, decimals) for value in (rate, low, high))
    return "" if math.isnan(rate) else "{} ({} to {})".format(*texts)
