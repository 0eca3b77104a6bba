import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bnstudio.core.errors import ParseError
from bnstudio.core.utils.number_parsing import format_number_block, parse_number_block, parse_weight


@pytest.mark.parametrize(
    "text", ["0.3", "0,3", ".3", "30%", " 30 % ", "3/10", "3e-1", "1,5/5", "30\xa0%"]
)
def test_weight_is_parsed_as_decimal_percentage_or_fraction(text):
    assert parse_weight(text) == 0.3


@pytest.mark.parametrize(("text", "expected"), [("30", 0.3), ("0.7%", 0.007), ("1/4", 0.25)])
def test_in_percent_scales_only_bare_numbers(text, expected):
    assert parse_weight(text, in_percent=True) == expected


@pytest.mark.parametrize("text", ["", "abc", "-0.1", "1/0", "nan", "inf", "0.1.2", "1e999", "=1/3"])
def test_invalid_weight_raises_error(text):
    with pytest.raises(ParseError):
        parse_weight(text)


@pytest.mark.parametrize("in_percent", [False, True])
@pytest.mark.parametrize("decimal_mark", [".", ","])
def test_number_block_round_trips_exactly(in_percent, decimal_mark):
    block = np.random.default_rng(0).random((20, 3)) ** 30
    block[0] = [0, 1, np.nan]
    text = format_number_block(block, in_percent=in_percent, decimal_mark=decimal_mark)
    assert_array_equal(parse_number_block(text), block)


@pytest.mark.parametrize(
    "text",
    [
        "0.2\t0.8\r\n1\t0\r\n",
        "0,2;0,8\n1;0",
        "20 % 80 %\n\n100%  0%",
        "0.2,0.8\n1,0.0",
        "0.2, 0.8\n1, 0",
    ],
)
def test_number_block_separator_is_detected(text):
    assert parse_number_block(text).tolist() == [[0.2, 0.8], [1, 0]]


def test_label_in_number_block_is_reported_with_its_position():
    with pytest.raises(ParseError, match=r"Row 2, column 1.*'yes'"):
        parse_number_block("0.2\t0.8\nyes\t0.5")
