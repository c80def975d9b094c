"""Rates as they are written for people."""

import math

import pytest

from bench.statistics.wording import band_text, rate_text


@pytest.mark.parametrize(
    ("rate", "text"),
    [
        (0, "0"),
        (1, "1.0000"),
        (0.01672, "0.0167"),
        (1 - 0.999, "0.0010"),
        (6.7e-4, "1 in 1,500"),
        (6.7e-6, "1 in 150,000"),
        (1e-9, "1 in 1,000,000,000"),
    ],
)
def test_a_rare_rate_is_one_in_so_many(rate, text):
    assert rate_text(rate) == text


def test_a_band_keeps_two_digits_of_each_rate():
    assert band_text(0.0042, 0.0005, 0.0123) == "0.0042 (1 in 2,000 to 0.012)"
    assert band_text(math.nan, math.nan, math.nan) == ""
