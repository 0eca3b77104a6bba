import pytest

import bnstudio as bn
from bnstudio.core.data import sniffer
from tests.core.data.support import interpret_data, read_content


def split_text(text):
    return [line.split(",") for line in text.splitlines()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;1,5\nb;2,5\n", ";"),
        ("Title\nName,Size\na,1\nb,2\n", ","),
        ("Price\n1,5\n2,5\n", sniffer.NO_SEPARATOR),
        ("very high\nvery low\n", " "),
    ],
)
def test_separator_is_detected(text, expected):
    lines = text.splitlines(keepends=True)
    assert sniffer.find_separator(lines, has_csv_suffix=False) == expected


def test_two_words_are_one_cell_in_csv_file():
    table = read_content("Risk level\nvery high\nvery low\n", "risk.csv")
    assert table["Risk level"].to_strings() == ["very high", "very low"]


@pytest.mark.parametrize(
    ("text", "expected_index"),
    [
        ("Coffee survey,,\nroast,size,ok\na,1,yes\nb,2,no\n", 1),
        ("Coffee survey, wave 1\nroast,size,ok\na,1,yes\na,2,yes\n", 1),
        ("5.1,3.5,1.4\n4.9,3.0,1.4\n", None),
        (",2023,2024\nNorth,1,2\nSouth,3,4\n", 0),
    ],
    ids=["narrow title", "wide title", "no header", "pivot table"],
)
def test_header_row_is_detected(text, expected_index):
    assert sniffer.find_header(split_text(text), None).row_index == expected_index


@pytest.mark.parametrize(("header_row", "message"), [(-1, "not -1"), (4, "Row 4 cannot")])
def test_header_row_out_of_range_raises_error(header_row, message):
    with pytest.raises(bn.FileError, match=message):
        read_content("A,B\nx,y\nx,z\n", header_row=header_row)


def test_single_column_with_pandas_index_keeps_its_header():
    states, codes = interpret_data(read_content(",Smoker\n0,yes\n1,no\n2,no\n"))
    assert states == {"Smoker": ("no", "yes")}
    assert codes == [[1, 0, 0]]


def test_single_column_with_r_row_names_keeps_its_header():
    table = read_content('"x"\n"1" "a"\n"2" "b"\n"3" "a"\n')
    assert table["x"].to_strings() == ["a", "b", "a"]


def test_censored_number_in_first_row_is_not_a_unit():
    table = read_content("sample,lead\nS1,<0.4\nS2,1.5\nS3,2.5\nS4,3.5\n", "in.csv")
    assert table["sample"].to_strings() == ["S1", "S2", "S3", "S4"]


@pytest.mark.parametrize(
    ("template", "expected"),
    [("{}.25", True), ("{}.234", False), ("1234567890123{:03}", False), ("0{}", False)],
    ids=["decimals", "possible thousands", "long integers", "leading zeros"],
)
def test_only_lossless_numbers_are_stored_as_floats(template, expected):
    cells = [template.format(index) for index in range(1, 600)]
    assert sniffer.should_store_as_floats(cells) == expected
