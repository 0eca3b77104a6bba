"""The settings that describe one data file are not applied to another."""

from bnstudio.core.learning.options import LearningConfig

CONFIG = LearningConfig(path="a.csv", sheet="Jan", header_row=3).with_column(
    "x", decimal=",", tier=1
)


def test_same_file_keeps_all_settings():
    assert CONFIG.with_data_path("./a.csv") == CONFIG


def test_other_file_resets_sheet_header_row_and_decimal_mark():
    expected = LearningConfig(path="b.csv").with_column("x", tier=1)
    assert CONFIG.with_data_path("b.csv") == expected
