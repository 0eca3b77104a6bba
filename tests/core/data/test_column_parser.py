import pytest

import bnstudio as bn
from bnstudio.core.data.column_parser import ParsedColumn
from bnstudio.core.data.encoding import encode_table
from bnstudio.core.data.settings import ColumnSettings
from bnstudio.core.data.table_builder import as_table
from tests.core.data.support import interpret_data, read_content


@pytest.fixture
def ambiguous_table():
    """Read a table whose labels resemble missing values, booleans and numbers."""
    return read_content(
        "pain,region,flag,code\nNone,NA,TRUE,01\nMild,EU,FALSE,1\nNone,NA,TRUE,01\n,EU,TRUE,2\n"
    )


def test_none_booleans_and_zero_padded_codes_are_labels(ambiguous_table):
    states, codes = interpret_data(ambiguous_table)
    assert states == {
        "pain": ("Mild", "None"),
        "region": ("EU",),
        "flag": ("FALSE", "TRUE"),
        "code": ("01", "1", "2"),
    }
    assert codes[0] == [1, 0, 1, -1]


def test_na_read_as_missing_is_reported(ambiguous_table):
    assert "In 'region', NA is read as missing." in bn.learn(ambiguous_table).warnings


def test_na_is_a_label_without_missing_value_codes(ambiguous_table):
    states, _ = interpret_data(ambiguous_table, region=ColumnSettings(missing=()))
    assert states["region"] == ("EU", "NA")


def test_na_is_a_label_if_the_node_has_that_state(ambiguous_table):
    network = bn.add_node(bn.Network(), "region", ["NA", "EU"])
    fitted_node = bn.fit(network, ambiguous_table).network["region"]
    assert fitted_node.definition.values.tolist() == [0.5, 0.5]


def test_short_codes_are_case_sensitive():
    assert interpret_data(read_content("gene\nAA\nAa\naa\n")).states == {"gene": ("AA", "Aa", "aa")}


def test_merged_labels_are_reported():
    [warning] = bn.learn({"v": ["1.1", "1.10", "1.2"], "w": ["AA", "Aa", "aa"]}).warnings
    assert warning == "In 'v', these labels are read as one state: 1.1 = 1.10."


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("patient_id", ["a", "b", "c"], ("ignore", "an identifier")),
        ("shop_id", ["a", "b", "c"] * 33, ("labels", "")),
        ("rating", [1, 2, 3, 4, 5] * 8, ("labels", "")),
        ("temperature", [36 + index / 10 for index in range(11)], ("number", "")),
        ("postcode", ["02134", *map(str, range(10_000, 10_019))] * 2, ("labels", "")),
        ("comment", [None, "NA"], ("ignore", "empty")),
    ],
)
def test_role_is_inferred_from_name_and_values(name, cells, expected):
    column = as_table({name: cells})[name]
    assert ParsedColumn(column, ColumnSettings()).role_and_reason == expected


def test_netica_numcases_is_a_weight_and_idnum_is_ignored():
    table = read_content("IDnum NumCases A\n1 3 x\n2 1 y\n3 2 *\n")
    network = bn.learn(table, smoothing=0).network
    assert list(network) == ["A"]
    assert network["A"].definition.values == pytest.approx([0.75, 0.25], abs=1e-3)


def test_identifiers_and_free_text_are_ignored_with_warning():
    data = {
        "row": range(100, 140),
        "person": [f"p{index}" for index in range(40)],
        "remark": [f"a {index % 35} b" for index in range(40)],
        "x": [0, 1] * 20,
    }
    result = bn.learn(data)
    assert list(result.network) == ["x"]
    expected = "'row' (an identifier), 'person' (an identifier) and 'remark' (free text)"
    assert expected in result.warnings[0]


def test_numeric_column_tolerates_a_few_words():
    words = ["-", "n.a.", "missing", "."] * 3
    result = bn.learn({"age": [*range(20, 45), *words] * 2})
    assert len(result.network["age"].states) == 4
    assert "24 values with no matching state" in result.warnings[0]


@pytest.mark.parametrize(
    ("states", "cells", "expected_codes"),
    [
        (["<=5", "6–10", ">10"], [5, 6, 10, 10.5], [0, 1, 1, 2]),
        (["<18", "18-64", "65+"], [17, 18, 65], [0, 1, 2]),
        (["5 to 9", "1 to 5", "7"], [1, 5, 7], [1, 0, 2]),
        (["none", "any"], [0, "any"], [-1, 1]),
        (["AA", "aa"], ["Aa", "aa"], [-1, 1]),
    ],
)
def test_cell_matches_state_by_text_or_interval(states, cells, expected_codes):
    network = bn.add_node(bn.Network(), "X-ray", states)
    dataset = encode_table(as_table({"x_ray?": cells}), network, {})
    assert dataset.codes.tolist() == [expected_codes]
