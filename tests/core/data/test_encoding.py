import numpy as np
import pytest

import bnstudio as bn
from bnstudio.core.data.encoding import encode_table
from bnstudio.core.data.settings import ColumnSettings
from tests.core.data.support import read_content


@pytest.fixture
def dataset(asia_network):
    """Encode columns that match by name, by title and by a setting, with one unknown value."""
    table = read_content(
        "Title\n\nLUNG_CANCER,tuberculosis or cancer,smokes\nYes,yes,1\nno,maybe,0\n"
    )
    settings = {"smokes": ColumnSettings(node="Smoker", recode={"1": "yes", "0": "no"})}
    return encode_table(table, asia_network, settings)


def test_columns_match_nodes_by_name_title_or_setting(dataset, asia_network):
    codes_by_node = dict(zip(asia_network, dataset.codes.tolist(), strict=True))
    assert codes_by_node["Lung cancer"] == [0, 1]
    assert codes_by_node["Either"] == [0, -1]
    assert codes_by_node["Smoker"] == [0, 1]


def test_unknown_value_is_reported_with_column_and_row(dataset):
    assert "'tuberculosis or cancer' has 1 value" in dataset.warnings[1]
    assert "'maybe' in row 5" in dataset.warnings[1]


def test_column_settings_accept_python_numbers():
    data = {"x": ["1", "5", "-99.0", "12"], "sex": [1, 2, 1, 2]}
    columns = {
        "x": {"missing": [-99], "bins": {"edges": np.array([3, 9])}},
        "sex": {"recode": {1: "m", 2: "f"}},
    }
    network = bn.learn(data, columns=columns).network
    assert network["x"].states == ("< 3", "3 to 9", "≥ 9")
    assert network["sex"].states == ("f", "m")


def test_settings_for_unknown_column_raise_error():
    with pytest.raises(bn.DataError, match="no column called 'xx'"):
        bn.learn({"x": ["a", "b"]}, columns={"xx": {"role": "ignore"}})


def test_compare_rejects_huge_predictor_even_if_it_is_discretised():
    data = {"Y": ["a", "b"] * 15, "X": [1e308, *(index / 7 for index in range(29))]}
    with pytest.raises(bn.BnError, match=r"'X' has 1e\+308 in row 1"):
        bn.compare(data, "Y", models=["naive-bayes"], folds=2)
