"""The table and figure of a result view."""

import pytest

import bnstudio as bn
from bnstudio.core.reports.result_view import ResultView, build_table_view

VIEW = build_table_view("Title", "Summary", ["Name", "Value"], [["a, b", "1"], ["c", "2"]])


def test_only_the_requested_rows_are_formatted():
    requested_indices = []

    def get_row(index):
        requested_indices.append(index)
        return [str(index)]

    view = ResultView("", "", ["Index"], 10**9, get_row)
    assert list(view.iter_rows(2)) == [["0"], ["1"]]
    assert requested_indices == [0, 1]


def test_table_is_saved_as_csv(tmp_path):
    path = tmp_path / "table.csv"
    VIEW.save_table(path)
    assert path.read_text(encoding="utf-8-sig").splitlines() == ["Name,Value", '"a, b",1', "c,2"]


def test_saving_a_missing_figure_is_an_error(tmp_path):
    with pytest.raises(bn.FileError, match="no figure"):
        VIEW.save_figure(tmp_path / "figure.png")
    assert not list(tmp_path.iterdir())
