import numpy as np
import pandas as pd
import pytest

import bnstudio as bn
from tests.core.data.support import HEADER, ROWS, format_rows, interpret_data, read_content


def test_data_frame_matches_csv_file():
    rows = [[roast, float(size), ok or None] for roast, size, ok in ROWS]
    expected = interpret_data(read_content(format_rows()))
    assert interpret_data(pd.DataFrame(rows, columns=HEADER)) == expected


def test_integers_with_missing_value_have_integer_states():
    assert interpret_data(pd.DataFrame({"n": [1, None, 2]})).states == {"n": ("1", "2")}


def test_ordered_categorical_declares_its_states():
    levels = pd.Categorical(["low", "high"], ["low", "mid", "high"], ordered=True)
    states, _ = interpret_data(pd.DataFrame({"level": levels}))
    assert states == {"level": ("low", "mid", "high")}


def test_float32_values_keep_their_shortest_form():
    frame = pd.DataFrame({"x": np.float32([0.1, 0.2])})
    assert interpret_data(frame).states == {"x": ("0.1", "0.2")}


def test_columns_of_unequal_length_raise_error():
    with pytest.raises(bn.DataError, match="same length"):
        bn.learn({"a": [1, 2], "b": [1]})
