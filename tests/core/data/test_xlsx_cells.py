import pytest
import xlsxwriter

import bnstudio as bn
from tests.core.data.support import read_csv_column


@pytest.fixture
def table():
    """Read a sheet with two errors, an uncached formula and two padded integers in one column."""
    with xlsxwriter.Workbook("in.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row("A1", ["A", "B", "Code"])
        sheet.write_column("A2", ["yes"] * 5)
        sheet.write_column("B2", ["on"] * 5)
        sheet.write_formula("C2", "=NA()", None, "#N/A")
        sheet.write_formula("C3", "=1/0", None, "#DIV/0!")
        sheet.write_formula("C4", '=A2&"x"', None, "")
        sheet.write("C5", 2134, workbook.add_format({"num_format": "00000"}))
        sheet.write("C6", 21340001, workbook.add_format({"num_format": r"00000\-0000"}))
    return bn.read_table("in.xlsx")


def test_errors_and_uncached_formulas_are_read_as_missing(table):
    assert table["Code"].to_strings() == ["", "", "", "2134", "21340001"]
    assert "1 formula with no saved value" in table.warnings[0]


def test_errors_formulas_and_zero_padding_are_written_back(table, two_node_network):
    bn.fill(two_node_network, table).save("out.csv")
    assert read_csv_column(2)[1:] == ["#N/A", "#DIV/0!", '\'=A2&"x"', "02134", "02134-0001"]
