import numpy as np
import pytest

import bnstudio as bn
from bnstudio.core.data.settings import ColumnSettings
from tests.core.data.support import interpret_data, read_content


def test_double_slash_is_text_in_csv():
    table = read_content("path,kind\n//host/share,a\nthis // that,b\n")
    assert table["path"].to_strings() == ["//host/share", "this // that"]


def test_double_slash_starts_comment_in_netica_file():
    table = read_content("// ~->[CASE-1]->~\nA\tB\nx\ty //checked\n// removed\nx\tz\n")
    assert table["B"].to_strings() == ["y", "z"]


def test_run_of_tabs_is_one_separator_in_netica_file():
    table = read_content("IDnum\tA\tB\n1\tlonger_one\tx\n2\tno\t\ty\n")
    assert table["B"].to_strings() == ["x", "y"]


def test_unquoted_decimal_commas_raise_error():
    with pytest.raises(bn.FileError, match="more cells than the header"):
        read_content("Name,Temp\na,36,5\nb,37,1\n")


def test_stray_quotation_mark_is_reported():
    table = read_content('A,B\nx,"y\nx,z\nx,"y\nw,z\n')
    assert "stray quotation mark" in table.warnings[0]


def test_float_column_keeps_its_missing_value_codes():
    values = np.random.default_rng(0).normal(size=2000).round(6)
    lines = [f"{value},a\n" for value in [*values, "-99", "NA", "oops"]]
    table = read_content("x,y\n" + "".join(lines))
    assert table["x"].labels == ("NA", "oops")

    codes, _ = interpret_data(table, x=ColumnSettings(missing=("-99", "NA"))).codes
    assert np.bincount(codes[:2000]).tolist() == [500] * 4
    assert codes[2000:] == [-1] * 3
