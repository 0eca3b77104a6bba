import openpyxl
import pytest
import xlsxwriter

import bnstudio as bn
from tests.core.data.support import HEADER, ROWS, format_rows, interpret_data, read_content


@pytest.fixture(scope="module")
def workbook_path(tmp_path_factory):
    """Write a workbook with a cover sheet, the sample table under a title, and a second table."""
    typed_rows = [[roast, float(size), ok or None] for roast, size, ok in ROWS]
    rows_by_sheet = {
        "Cases": [["Survey"], [], HEADER, *typed_rows],
        "Other": [["x", "y"], [True, 1], [False, 2]],
    }
    workbook = openpyxl.Workbook()
    workbook.active.append(["About this file"])
    for name, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    path = tmp_path_factory.mktemp("workbooks") / "survey.xlsx"
    workbook.save(path)
    return path


def test_first_sheet_with_a_table_matches_csv_file(workbook_path):
    expected = interpret_data(read_content(format_rows()))
    assert interpret_data(bn.read_table(workbook_path)) == expected


def test_sheet_is_selected_by_name(workbook_path):
    states, _ = interpret_data(bn.read_table(workbook_path, "Other"))
    assert states == {"x": ("FALSE", "TRUE"), "y": ("1", "2")}


def test_unknown_sheet_error_lists_the_sheets(workbook_path):
    with pytest.raises(bn.FileError, match="Sheet, Cases, Other"):
        bn.read_table(workbook_path, "Unknown")


@pytest.mark.parametrize("days", [1e10, -1e15])
def test_huge_duration_raises_error_without_printing(days, capfd):
    with xlsxwriter.Workbook("durations.xlsx") as workbook:
        duration_format = workbook.add_format({"num_format": "[h]:mm:ss"})
        workbook.add_worksheet().write_column("A1", ["Time", 1.5, days], duration_format)
    with pytest.raises(bn.BnError, match="date or duration that is out of range"):
        bn.read_table("durations.xlsx")
    assert capfd.readouterr().err == ""
