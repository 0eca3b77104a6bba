"""A written table aligns with its input, and reads back with the same values."""

from pathlib import Path

import pytest
import xlsxwriter

import bnstudio as bn
from bnstudio.core.data.encoding import encode_table
from tests.core.data.support import fill_content, read_content, read_csv_column, read_csv_rows


def save_predictions(network, content):
    """Predict Bronchitis for a CSV file with `content`, and write the result to out.csv."""
    bn.predict(network, read_content(content, "in.csv"), "Bronchitis").save("out.csv")


def compute_result(operation, network, table, training_table):
    """Return the result of one of the operations that write `table` back with new columns."""
    match operation:
        case "predict":
            return bn.predict(network, table, "Bronchitis")
        case "fill":
            return bn.fill(network, table)
        case "explore":
            return bn.explore(table).extended()
        case "compare":
            comparison = bn.compare(training_table, "Smoker", models=["naive-bayes"], folds=2)
            return comparison.predict("naive-bayes", table)
        case "predict_together":
            return bn.predict_together(training_table, ["Smoker", "Bronchitis"], new=table)


@pytest.mark.parametrize(
    ("operation", "input_paths"),
    [
        ("predict", ["data.csv"]),
        ("fill", ["data.csv"]),
        ("explore", ["data.csv"]),
        ("compare", ["data.csv", "training.csv"]),
        ("predict_together", ["data.csv", "training.csv"]),
    ],
)
def test_result_leaves_its_input_unchanged(
    operation, input_paths, asia_network, monkeypatch, tmp_path
):
    text = "Smoker,Bronchitis,Code\n" + "Yes,no,007\nno , yes,1.0\nno,no,+7\n" * 10
    table = read_content(text, "data.csv")
    training_table = read_content(text, "training.csv")
    result = compute_result(operation, asia_network, table, training_table)

    result.save("out.csv")
    assert [row[:3] for row in read_csv_rows()] == read_csv_rows("data.csv")

    monkeypatch.chdir(tmp_path.parent)  # The inputs were read by relative paths.
    for path in input_paths:
        with pytest.raises(bn.BnError, match="is an input"):
            result.save(tmp_path / path)
        assert (tmp_path / path).read_text() == text


# Formula escaping


def test_filled_label_is_escaped():
    network = bn.add_node(bn.Network(), "=A", ["=x", "=y"])
    fill_content(network, "Key,=A\na,=y\nb,?\n")
    assert read_csv_rows() == [["Key", "=A"], ["a", "=y"], ["b", "'=x"]]


def test_sampled_labels_are_escaped():
    network = bn.add_node(bn.Network(), "+name", ["=1+1", "-5", "@x", 'a,"b"', "é\nè", "-a"])
    bn.save_sample(network, 300, "out.csv", missing=0.2)
    [heading], *rows = read_csv_rows()
    assert heading == "'+name"
    assert len(rows) == 300
    assert {cell for [cell] in rows} == {"'=1+1", "-5", "'@x", 'a,"b"', "é\nè", "'-a", ""}


def test_escaped_sample_reads_back_as_the_original_states():
    network = bn.add_node(bn.Network(), "=A", ["-x", "a,b", "≥ 5"])
    network = bn.add_node(network, "B", ["=1", "+2"])
    bn.save_sample(network, 200, "out.csv")
    assert encode_table(bn.read_table("out.csv"), network, {}).is_complete


# Separators and decimal marks


def test_semicolons_become_commas_if_the_decimal_mark_is_unambiguous(asia_network):
    save_predictions(asia_network, "Smoker;N\nyes;1,5\nno;1,234\n")
    assert read_csv_rows()[2][:-3] == ["no", "1,234"]


def test_semicolons_are_kept_if_the_decimal_mark_is_ambiguous(asia_network):
    save_predictions(asia_network, "Smoker;N\nyes;2,500\nno;1,234\n")
    _, *rows = read_csv_rows(separator=";")
    assert [row[:-3] for row in rows] == [["yes", "2,500"], ["no", "1,234"]]
    assert rows[0][-2:] == ["0,6", "0,4"]


def test_grouped_thousands_are_not_read_back_as_decimals(asia_network):
    lines = [f"yes;{index}.672\n" for index in range(1, 9)]
    save_predictions(asia_network, "Smoker;Income\n" + "".join(lines))
    assert Path("out.csv").read_text().splitlines()[1].startswith("yes;1.672;")
    with pytest.raises(bn.BnError, match="decimal"):
        bn.learn(bn.read_table("out.csv"), method="chow-liu")


def test_txt_output_keeps_semicolons_beside_grouped_thousands(two_node_network):
    content = b"A;B;N\nyes;on;7.672\nno;on;12\n"
    assert fill_content(two_node_network, content, "out.txt") == content


def test_tsv_output_is_rejected_for_grouped_thousands(two_node_network):
    with pytest.raises(bn.BnError, match=r"'N', 7\.672 may have a thousands separator"):
        fill_content(two_node_network, b"A;B;N\nyes;on;7.672\nno;on;12\n", "out.tsv")


def test_filled_number_uses_the_decimal_mark_of_its_column():
    network = bn.add_continuous(bn.Network(), "X")
    network = bn.set_gaussian(network, "X", mean=2.125, sd=1)
    fill_content(network, "Key;X\na;1,50\nb;?\nc;3,0\n")
    assert read_csv_column(1) == ["X", "1,50", "2,125", "3,0"]


# Encodings


@pytest.mark.parametrize(
    "cell",
    [
        "Łódź Ťažký".encode("cp1250"),
        "Москва".encode("cp1251"),
        "東京と大阪".encode("cp932"),
        "Łódź ".encode() + b"caf\xe9",
    ],
)
def test_copied_cell_keeps_its_bytes_for_any_guessed_encoding(two_node_network, cell):
    content = b"A,B,Note\nyes,on,%b\nno,off,x\n" % cell
    assert fill_content(two_node_network, content) == content


def test_computed_symbol_outside_the_code_page_makes_the_output_utf8():
    network = bn.add_node(bn.Network(), "A", ["≥5", "no"])
    output = fill_content(network, "A,Note\n?,café\nno,x\n".encode("cp1252"))
    assert output == "A,Note\n≥5,café\nno,x\n".encode("utf-8-sig")


def test_computed_letter_outside_the_code_page_raises_error():
    network = bn.add_node(bn.Network(), "A", ["duży", "no"])
    with pytest.raises(bn.FileError, match="Save the data file as UTF-8"):
        fill_content(network, "A,City\n,Łódź\nno,Gdańsk\n".encode("cp1250"))
    assert not Path("out.csv").exists()


# Rows that are not cases


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(b"Key,A,B\na,yes,on\nb,no,on\nc,no,off\nTotal,,\n", id="total"),
        pytest.param(b"Key,A,B\na,yes,on\nb,no,on\nc,no,off\n,,\n17,,\n18,,\n", id="notes"),
        pytest.param(
            b"id,A,B\n1,yes,on\n2,no,on\n3,no,off\nTotal,,\nExported 8 January,,\n",
            id="total above a note",
        ),
        pytest.param(b"A,B,lead\n,,mg/l\nyes,on,1.5\nno,on,2.5\nno,off,3.5\n", id="units"),
    ],
)
def test_excluded_rows_are_copied_and_not_filled(two_node_network, content):
    assert fill_content(two_node_network, content) == content


@pytest.mark.parametrize("footer", ["Total,,\n", ",,\n17,,\n18,,\n"])
def test_excluded_rows_have_no_prediction(two_node_network, footer):
    table = read_content("Key,A,B\na,yes,on\nb,no,on\nc,no,off\n" + footer, "in.csv")
    bn.predict(two_node_network, table, "A").save("out.csv")
    assert read_csv_column(3)[1:] == ["yes"] * 3 + [""] * footer.count("\n")


def test_units_row_of_workbook_is_copied(two_node_network):
    rows = [["A", "lead"], ["", "mg/l"], ["yes", 1.5], ["no", 2.5], ["no", 3.5]]
    with xlsxwriter.Workbook("in.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
    bn.fill(two_node_network, bn.read_table("in.xlsx")).save("out.csv")
    assert read_csv_column(1) == ["lead", "mg/l", "1.5", "2.5", "3.5"]


def test_empty_rows_between_cases_keep_their_positions(asia_network):
    save_predictions(asia_network, "Smoker,Dyspnoea\nyes,no\n,\n,\nno,no\nno,yes\n,\nyes,yes\n")
    assert read_csv_column(0)[1:] == ["yes", "", "", "no", "no", "", "yes"]


def test_empty_records_are_filled_and_empty_lines_are_not(two_node_network):
    output = fill_content(two_node_network, b"A,B\n,\nno,off\n\n,\nno,off\n,\n")
    assert output == b"A,B\nyes,on\nno,off\n,\nyes,on\nno,off\nyes,on\n"


def test_empty_line_in_time_series_is_filled_as_a_slice():
    network = bn.load(bn.example("umbrella")).network
    fill_content(network, "Day,Umbrella\n01,YES\n02,YES\n\n04,YES\n")
    rows = [row[:2] for row in read_csv_rows()[1:]]
    assert rows == [["01", "YES"], ["02", "YES"], ["", "yes"], ["04", "YES"]]
