import pytest

import bnstudio as bn
from bnstudio.core.data.number_formats import TYPED_DECIMAL_MARK, parse_formatted_numbers


@pytest.mark.parametrize(
    ("labels", "default_mark", "expected"),
    [
        (["1,234", "2,5"], "", [1.234, 2.5]),
        (["1,234", "1,234,567.5"], "", [1234, 1234567.5]),
        (["1,234", "1.234.567"], "", [1.234, 1234567]),
        (["1,234", "999"], ".", [1234, 999]),
        (["1,234", "999"], ",", [1.234, 999]),
        (["1.234,5 €", "−2", "15%", "1 000", "($12)"], "", [1234.5, -2, 15, 1000, -12]),
        (["1.001", "2,5"], TYPED_DECIMAL_MARK, [1.001, 2.5]),
    ],
)
def test_formatted_numbers_are_parsed(labels, default_mark, expected):
    assert parse_formatted_numbers(labels, "x", default_mark).tolist() == expected


@pytest.mark.parametrize(("label", "default_mark"), [("1,234", ""), ("1.234", ",")])
def test_ambiguous_decimal_mark_raises_error(label, default_mark):
    with pytest.raises(bn.DataError, match=f"'x', {label} could be"):
        parse_formatted_numbers([label, "999"], "x", default_mark)
