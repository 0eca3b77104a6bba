"""A cell far outside the table never makes the reader allocate the rectangle around it."""

import zipfile

import pytest
import xlsxwriter

import bnstudio as bn

ODS_VALUE_CELL = '<table:table-cell office:value-type="float" office:value="1"/>'
ODS_EMPTY_CELLS = '<table:table-cell table:number-columns-repeated="16383"/>'


def write_ods_file(path, last_cell):
    """Write a sheet with values in A1:A3, and `last_cell` in row 1,000,000 of column 16,384."""
    content = (
        '<office:document-content><table:table table:name="S">'
        '<table:table-row table:number-rows-repeated="3">'
        f"{ODS_VALUE_CELL}{ODS_EMPTY_CELLS}</table:table-row>"
        f'<table:table-row table:number-rows-repeated="999996">{ODS_EMPTY_CELLS}</table:table-row>'
        f"<table:table-row>{ODS_EMPTY_CELLS}{last_cell}</table:table-row>"
        "</table:table></office:document-content>"
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", content)


@pytest.mark.parametrize(
    ("sheet_index", "reference"),
    [(0, "XFD1048576"), (1, "XFD1048576"), (0, "AZ1048576"), (0, "XFD15")],
)
def test_stray_xlsx_cell_is_ignored(sheet_index, reference):
    with xlsxwriter.Workbook("stray.xlsx") as workbook:
        sheets = [workbook.add_worksheet(), workbook.add_worksheet()]
        sheets[0].write_column("A1", ["A", *["yes", "no"] * 10])
        sheets[0].write_column("B1", ["B", *range(20)])
        sheets[1].write("A1", "notes")
        sheets[sheet_index].write(reference, "x")

    table = bn.read_table("stray.xlsx")

    assert list(table.columns) == ["A", "B"]
    assert table["B"].to_strings() == [str(index) for index in range(20)]
    is_reported = any(reference in warning for warning in table.warnings)
    assert is_reported == (sheet_index == 0)


def test_empty_ods_cells_do_not_count_towards_the_size_limit():
    write_ods_file("in.ods", last_cell="")
    assert len(bn.read_table("in.ods")) == 3


def test_oversized_ods_sheet_is_rejected_before_loading():
    write_ods_file("in.ods", last_cell=ODS_VALUE_CELL)
    with pytest.raises(bn.BnError, match="spans 1,000,000 rows and 16,384 columns"):
        bn.read_table("in.ods")
