"""Formatting of numbers, lists and names."""

import math

import pytest

from bnstudio.core.utils import formatting


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ("", ""),
        ("a", "a"),
        ("ab", "a and b"),
        ("abc", "a, b and c"),
        ("abcde", "a, b, c and 2 more"),
    ],
)
def test_list_is_joined_and_truncated(items, expected):
    assert formatting.format_list(items, max_items=3) == expected


@pytest.mark.parametrize(("count", "expected"), [(0, "0 rows"), (1, "1 row"), (1200, "1,200 rows")])
def test_noun_agrees_with_its_count(count, expected):
    assert formatting.format_count(count, "row") == expected


@pytest.mark.parametrize(
    ("probability", "expected"),
    [
        (0, "0%"),
        (1e-300, "<0.01%"),
        (0.0001, "0.01%"),
        (0.0042, "0.42%"),
        (0.00996, "1.0%"),
        (0.0104, "1.0%"),
        (0.5, "50.0%"),
        (1 - 1e-9, ">99.9%"),
        (1, "100%"),
    ],
)
def test_percentage_is_never_rounded_to_0_or_100(probability, expected):
    assert formatting.format_percent(probability) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (-1e-16, "0"),
        (0.001234, "0.0012"),
        (12.345678, "12.35"),
        (-54321.4, "-54,321"),
        (999_999.6, "1M"),
        (2.5e9, "2.5G"),
        (3e15, "3e+15"),
    ],
)
def test_compact_number_has_a_format_for_each_magnitude(value, expected):
    assert formatting.format_compact_number(value) == expected


@pytest.mark.parametrize(("sd", "expected"), [(0.5, "1,234 ± 0.5"), (0, "1,234.125")])
def test_sd_is_shown_unless_it_is_zero(sd, expected):
    assert formatting.format_mean_and_sd(1234.125, sd) == expected


@pytest.mark.parametrize(
    ("log_probability", "expected"),
    [
        (math.log(0.25), "0.25"),
        (math.log(2.5) - 1000 * math.log(10), "2.5e-1000"),
        (-784.301721, "2.41041e-341"),
    ],
)
def test_probability_is_formatted_from_its_log_without_underflow(log_probability, expected):
    assert formatting.format_probability_from_log(log_probability) == expected


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [(0.00025, "0.25 ms"), (0.0421, "42.1 ms"), (0.9996, "1.0 s"), (75, "75.0 s")],
)
def test_duration_is_in_milliseconds_below_one_second(seconds, expected):
    assert formatting.format_duration(seconds) == expected


@pytest.mark.parametrize(
    ("byte_count", "expected"),
    [
        (999, "999 bytes"),
        (1536, "1.5 KB"),
        (999.6 * 1024, "0.976 MB"),
        (256 * 2**20, "256 MB"),
        (2**51, "2 PB"),
    ],
)
def test_byte_size_has_three_figures_and_no_exponent(byte_count, expected):
    assert formatting.format_byte_size(byte_count) == expected


def test_natural_sort_ignores_case_and_compares_digits_as_numbers():
    names = sorted(["pump 10", "Valve", "Pump 2"], key=formatting.get_natural_sort_key)
    assert names == ["Pump 2", "pump 10", "Valve"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("Valve", "Valve"), ("Pump", "Pump 3"), ("Seal 7", "Seal 8"), ("7", "7 2")],
)
def test_unique_name_gets_the_next_free_number(name, expected):
    assert formatting.make_unique_name(name, {"Pump", "Pump 2", "Seal 7", "7"}) == expected
