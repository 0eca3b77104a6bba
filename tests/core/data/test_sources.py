"""Cells that are not computed are written back as the user supplied them."""

import csv
import datetime
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import bnstudio as bn
from bnstudio.core.data import csv_writer, delimited_reader, sources
from tests.core.data.support import fill_content, read_content, read_csv_column, read_csv_rows

NUMBER_LIKE_CELLS = [
    "02134",
    "1E5",
    "+4412",
    "9007199254740993123",
    "1.50",
    "-0",
    "1e400",
    "inf",
    ".5",
    "5.",
]
FORMULA_LIKE_CELLS = ["-", "- see note", "=1+1", "'=1+1", "@x"]
WHITESPACE_CELLS = ["  padded  ", " ", "a  b", "a\tb", ""]
QUOTED_CELLS = ["a,b", "a; b", 'a, "b"', '"', "one\ntwo", "one\r\n two"]
NORMALISED_CELLS = ["NA", "?", "e\u0301", "a\xa0b", "True"]
UNUSUAL_CELLS = (
    NUMBER_LIKE_CELLS + FORMULA_LIKE_CELLS + WHITESPACE_CELLS + QUOTED_CELLS + NORMALISED_CELLS
)
MISSING_VALUE_CELLS = ["", "?", "NA", " * "]

HEADER = [" Code", "Price  (€)", "Smoker ", "-note", "-note"]
SMOKER_INDEX = 2
GAP_INDEX = 300


def generate_rows(rng):
    """Return rows for `HEADER`: two float columns, a node's column and two text columns."""
    rows = [
        [
            str(10_000 + index),
            rng.choice([repr(rng.random()), f"{rng.uniform(1, 900):.2f}"]),
            rng.choice(["yes", " YES ", "No", *MISSING_VALUE_CELLS]),
            rng.choice(UNUSUAL_CELLS),
            rng.choice(UNUSUAL_CELLS),
        ]
        for index in range(700)
    ]
    for index, row in enumerate(rng.sample(rows, 8)):
        row[index % 2] = rng.choice(UNUSUAL_CELLS)
    return rows


def lay_out_rows(rows, gap_row):
    """Return the header and `rows`, with two copies of `gap_row` at `GAP_INDEX`."""
    return [HEADER, *rows[:GAP_INDEX], gap_row, gap_row, *rows[GAP_INDEX:]]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("line_ending", ["\r\n", "\n", "\r"])
def test_cells_pass_through_predict_and_fill(line_ending, separator, asia_network, monkeypatch):
    monkeypatch.setattr(sources, "_CELLS_PER_CHUNK", 1700)
    monkeypatch.setattr(csv_writer, "_CELLS_PER_CHUNK", 1100)
    monkeypatch.setattr(delimited_reader, "_CELLS_PER_CHUNK", 2300)
    rng = random.Random(separator + line_ending)
    rows = generate_rows(rng)
    encoding = rng.choice(["utf-8", "utf-16"])
    with Path("in.csv").open("w", newline="", encoding=encoding) as file:
        writer = csv.writer(file, delimiter=separator, lineterminator=line_ending)
        writer.writerows(lay_out_rows(rows, gap_row=[]))

    table = bn.read_table("in.csv")
    assert any(column.numbers is not None for column in table.columns.values())
    Path("in.csv").write_text("The table must not depend on the file after it is read.")
    empty_row = [""] * len(HEADER)

    bn.predict(asia_network, table, "Bronchitis").save("predicted.csv")
    predicted_rows = [row[: len(HEADER)] for row in read_csv_rows("predicted.csv")]
    assert predicted_rows == lay_out_rows(rows, empty_row)

    bn.fill(asia_network, table).save("filled.tsv")
    filled_rows = [row[: len(HEADER)] for row in read_csv_rows("filled.tsv", "\t")]
    most_probable_state = bn.Engine(asia_network).explanations()[0].states["Smoker"]
    for row in rows:
        if row[SMOKER_INDEX] in MISSING_VALUE_CELLS:
            row[SMOKER_INDEX] = most_probable_state
    assert filled_rows == lay_out_rows(rows, empty_row)


@pytest.mark.parametrize(
    ("file_name", "text", "expected"),
    [
        pytest.param(
            "in.csv",
            'Smoker, Note\nyes, "a, b"\nno,  01\nno\n',
            [["Smoker", " Note"], ["yes", "a, b"], ["no", "  01"], ["no", ""]],
            id="padding and a short row",
        ),
        pytest.param(
            "in.csv",
            "Report\n\nSmoker;N\nyes;01\nSmoker;N\nno;02\nno;03\nTotal;6\n",
            [
                ["Smoker", "N"],
                ["yes", "01"],
                ["Smoker", "N"],
                ["no", "02"],
                ["no", "03"],
                ["Total", "6"],
            ],
            id="title, repeated header and total",
        ),
        pytest.param(
            "in.cas",
            "// ~->[CASE-1]->~\nSmoker  N\n  yes 1.0 // first\n\nno   *\n",
            [["Smoker", "N"], ["yes", "1.0"], ["", ""], ["no", "*"]],
            id="Netica",
        ),
        pytest.param(
            "in.tsv",
            '"Smoker"\t"N"\n"1"\t"yes"\t1.0\n"2"\t"no"\t2.50\n',
            [["", "Smoker", "N"], ["1", "yes", "1.0"], ["2", "no", "2.50"]],
            id="R row names",
        ),
        pytest.param(
            "in.arff",
            "@relation r\n@attribute Smoker {yes,no}\n@attribute N real\n@data\nyes,1.0\n\nno,?\n",
            [["Smoker", "N"], ["yes", "1.0"], ["no", "?"]],
            id="ARFF",
        ),
    ],
)
def test_cells_stay_in_their_rows(asia_network, file_name, text, expected):
    bn.predict(asia_network, read_content(text, file_name), "Bronchitis").save("out.csv")
    prediction_column_count = 3
    assert [row[:-prediction_column_count] for row in read_csv_rows()] == expected


@pytest.mark.parametrize("separator", [",", "\t"])
def test_cell_with_text_after_closing_quote_keeps_its_quotes(two_node_network, separator):
    lines = ['A|B|"N" 1', 'yes|on|"as new" he said', 'no|on|"a|""b"" c"', 'no|on|5" x']
    fill_content(two_node_network, "\n".join(lines).replace("|", separator))
    assert read_csv_column(2) == ['"N" 1', '"as new" he said', f'a{separator}"b" c', '5" x']


@pytest.mark.parametrize("source", ["workbook", "DataFrame"])
def test_typed_cells_keep_their_values_and_formula_strings_are_escaped(asia_network, source):
    cells = ["02134", " a  b ", "=1+1", "-", 0.1234567890123456, 7, datetime.datetime(2020, 1, 2)]
    expected = ["02134", " a  b ", "'=1+1", "-", "0.1234567890123456", "7", "2020-01-02"]
    if source == "workbook":
        options = {"strings_to_formulas": False, "default_date_format": "yyyy-mm-dd"}
        with xlsxwriter.Workbook("in.xlsx", options) as workbook:
            sheet = workbook.add_worksheet()
            sheet.write_column(0, 0, ["Smoker", *["yes"] * len(cells)])
            sheet.write_column(0, 1, ["=Note", *cells])
        data = bn.read_table("in.xlsx")
    else:
        data = pd.DataFrame({"Smoker": "yes", "=Note": cells})

    bn.predict(asia_network, data, "Bronchitis").save("out.csv")

    assert read_csv_column(1) == ["'=Note", *expected]


def test_data_frame_numbers_are_written_exactly(asia_network):
    values = np.random.default_rng(0).normal(size=600)
    accounts = pd.array([None, *range(2**60, 2**60 + 599)], "Int64")
    frame = pd.DataFrame({"Smoker": "no", "X": values, "Account": accounts})

    bn.predict(asia_network, frame, "Bronchitis").save("out.csv")

    assert [float(cell) for cell in read_csv_column(1)[1:]] == values.tolist()
    assert read_csv_column(2)[1:] == ["", *map(str, accounts[1:])]


def test_later_edit_of_data_frame_does_not_affect_the_output(asia_network):
    values = np.random.default_rng(0).normal(size=600)
    frame = pd.DataFrame({"Smoker": "no", "X": values})
    predictions = bn.predict(asia_network, frame, "Bronchitis")

    frame.loc[0, "X"] = 0.0
    predictions.save("out.csv")

    assert [float(cell) for cell in read_csv_column(1)[1:]] == values.tolist()
