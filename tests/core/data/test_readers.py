"""A file gives the same table in every format, encoding and layout."""

import gzip

import pytest

import bnstudio as bn
from bnstudio.core.utils import file_io
from tests.core.data.support import HEADER, ROWS, format_rows, interpret_data, read_content

CSV_TEXT = format_rows()
TSV_TEXT = format_rows(separator="\t")
ARFF_HEADER = """\
% c
@RELATION r
@attribute 'Café' {'dark roast', mild, été}
@attribute size real
@attribute ok {no, yes}
@data
"""
NETICA_HEADER = "// ~->[CASE-1]->~\n\n// Made by hand\n"

ROWS_WITH_INDEX = [[str(3 * index), *row] for index, row in enumerate(ROWS)]
QUOTED_ROWS = [[f'"{cell}"' for cell in row] for row in (HEADER, *ROWS)]
ARFF_ROWS = [[f"'{roast}'", size, ok or "?"] for roast, size, ok in ROWS]

FILE_VARIANTS = {
    "tabs": TSV_TEXT,
    "semicolons and decimal commas": format_rows(separator=";").replace(".", ","),
    "cp1252 with CRLF": CSV_TEXT.replace("\n", "\r\n").encode("cp1252"),
    "UTF-16": TSV_TEXT.encode("utf-16"),
    "gzip with a byte-order mark": gzip.compress(CSV_TEXT.encode("utf-8-sig")),
    "empty rows": CSV_TEXT.replace("\n", "\n\n,,\n", 5),
    "title": "Coffee survey\nSpring, by shop\n\n" + CSV_TEXT,
    "padded title": "Coffee survey,,\n,,\n" + CSV_TEXT,
    "title with a comma": "Coffee survey, wave 1\n" + CSV_TEXT,
    "title as wide as the table": "Exported, by shop, 2024\n\n" + CSV_TEXT,
    "hash comment": "# made by shops a, b, c\n" + CSV_TEXT,
    "units row": format_rows([HEADER, ["", "cl", ""], *ROWS]),
    "note below the data": CSV_TEXT + "\nSource: our shops\n",
    "total and source": CSV_TEXT + "Total,543.75,\nSource: our shops,,\n",
    "index with gaps": format_rows([["", *HEADER], *ROWS_WITH_INDEX]),
    "R row names": format_rows(
        [HEADER, *([str(index), *row] for index, row in enumerate(ROWS))], "\t"
    ),
    "block comment": "/* two\nlines */\n" + TSV_TEXT,
    "Markdown fence": "```csv\n" + CSV_TEXT + "```\n",
    "extra spaces": format_rows(separator=" , ").replace("dark roast", "dark\xa0 roast"),
    "mixed case": CSV_TEXT.replace("mild", "MILD", 2).replace("yes", "Yes", 1),
    "repeated header": format_rows([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "trailing separators": CSV_TEXT.replace("\n", ",\n"),
    "question marks": CSV_TEXT.replace(",\n", ",?\n"),
    "spaces and quotes": format_rows(QUOTED_ROWS, "  "),
    "Netica": NETICA_HEADER + TSV_TEXT.replace("\t\n", "\t*  // unknown\n"),
    "ARFF": ARFF_HEADER + format_rows(ARFF_ROWS),
}


def test_clean_file_has_expected_states():
    assert interpret_data(read_content(CSV_TEXT)).states == {
        "Café": ("dark roast", "mild", "été"),
        "size": ("< 8", "8 to 18", "18 to 27", "≥ 27"),
        "ok": ("no", "yes"),
    }


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_file_variant_matches_clean_file(variant):
    expected = interpret_data(read_content(CSV_TEXT))
    assert interpret_data(read_content(FILE_VARIANTS[variant])) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        (bytes(range(256)), "not a text file"),
        (b"PK\x03\x04broken", "damaged"),
        (CSV_TEXT + "a,b,c,d\n", "line 32: This row has more cells"),
        (CSV_TEXT + '"a,b,c\n', "never closed"),
        ("@relation r\n@attribute a real\n@data\n1,2\n", "line 4"),
    ],
    ids=["empty", "no rows", "binary", "bad ZIP", "long row", "open quote", "long ARFF row"],
)
def test_invalid_file_raises_file_error(content, message):
    with pytest.raises(bn.FileError, match=message):
        read_content(content)


@pytest.mark.parametrize(
    ("label", "encoding"),
    [
        ("£5", "cp1252"),
        ("naïve", "cp1252"),
        ("µg/m³", "cp1252"),
        ("½", "cp1252"),
        ("Coruña", "cp1252"),
        ("“x”", "cp1252"),
        ("€5", "cp1252"),
        ("Ærø", "cp1252"),
        ("東京と大阪", "cp932"),
        ("北京市上海市", "gb18030"),
    ],
)
def test_code_page_is_detected_and_reported(label, encoding):
    table = read_content(f"A,Note\nyes,{label}\nno,x\n".encode(encoding), "in.csv")
    assert table["Note"].to_strings() == [label, "x"]
    assert f"guessed to be {encoding}" in table.warnings[0]


def test_system_code_page_is_detected(monkeypatch):
    monkeypatch.setattr(file_io.locale, "getencoding", lambda: "cp1250")
    table = read_content("A,City\nyes,Łódź\nno,Kraków\nno,Gdańsk\n".encode("cp1250"), "in.csv")
    assert table["City"].to_strings() == ["Łódź", "Kraków", "Gdańsk"]
