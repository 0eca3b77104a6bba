import gzip
import random

import pytest
from numpy.testing import assert_array_equal
from pytest import approx

import bnstudio as bn
from tests.core.formats.sample_files import load_content, load_sample, query_beliefs
from tests.support import EDGE_CASE_NAMES, build_random_network

DIALECTS = ["bnlearn", "javabayes"]

# Everything but the CPT of C.
PREAMBLE = """network demo {
}
variable A { type discrete [ 2 ] { <5, >=5 }; }
variable B { type discrete [ 3 ] { a/b, 12+, été }; }
variable C { type discrete [ 2 ] { 0, 1 }; }
probability ( A ) { table 0.2, 0.8; }
probability ( B ) { default 0.5 0.3 0.2; }
"""
ROWS = [
    "(<5, a/b) 0.9, 0.1;",
    "(<5, 12+) 0.8, 0.2;",
    "(<5, été) 0.7, 0.3;",
    "(>=5, a/b) 0.4, 0.6;",
    "(>=5, 12+) 0.3, 0.7;",
    "(>=5, été) 0.1, 0.9;",
]


def format_bif(rows):
    return PREAMBLE + "probability ( C | A, B ) {\n" + "\n".join(rows) + "\n}\n"


BNLEARN_TEXT = format_bif(ROWS)
JAVABAYES_TEXT = """// A comment; with (punctuation)
network "demo" { /* three
variables */ }
variable "A" { type discrete[2] { "<5" ">=5" }; property "position = (10, 10)" ; }
variable "B" { type discrete[3] { "a/b" "12+"// touching
 "été" }; property position = (90, 10)
}
variable "C" { type discrete[2] { "0" "1" }; property "position = (50, 60)" ; }
probability ( "A" ) { table 0.2 0.8 ; }
probability ( "B" ) { table 0.5 0.3 0.2 ; }
probability ( "C" "A" "B" ) { table 0.9 0.8 0.7 0.4 0.3 0.1  0.1 0.2 0.3 0.6 0.7 0.9 ; }
"""
EQUIVALENT_CONTENTS = {
    "bnlearn": BNLEARN_TEXT,
    "javabayes": JAVABAYES_TEXT,
    "reversed-rows": format_bif(ROWS[::-1]),
    "default-row": format_bif(["default 0.1, 0.9;", *ROWS[:-1]]),
    "gzip": gzip.compress(BNLEARN_TEXT.encode()),
    "crlf-cp1252": BNLEARN_TEXT.replace("\n", "\r\n").encode("cp1252"),
    "cr-bom": JAVABAYES_TEXT.replace("\n", "\r").encode("utf-8-sig"),
    "utf-16": BNLEARN_TEXT.encode("utf-16"),
    "nfd": BNLEARN_TEXT.replace("é", "e\u0301", 2),
}


@pytest.fixture
def load_bif(tmp_path):
    return lambda content: load_content(content, tmp_path / "net.bif")


@pytest.mark.parametrize("variant", EQUIVALENT_CONTENTS)
def test_dialects_and_encodings_give_same_network(load_bif, tmp_path, variant):
    project = load_content(EQUIVALENT_CONTENTS[variant], tmp_path / "no-extension")

    assert project.network == load_bif(BNLEARN_TEXT).network
    assert project.network["B"].states == ("a/b", "12+", "été")
    assert query_beliefs(project)["C"]["1"] == approx(0.586)
    assert not project.warnings


def test_unquoted_punctuation_and_omitted_semicolons_are_accepted(load_bif):
    network = load_bif("""
        variable A { type discrete [2] { (5_10], Low(<5) };
            property size = 5" pipe; property label = http://example.org/a; property set = {1, 2}; }
        variable B { type discrete [2] { very low, high }; property size = 6" pipe; }
        probability (A) { table 0.2 0.8 }
        probability (B | A) { (Low(<5)) 0.3, 0.7;
            ((5_10]) 0.1, 0.9 }
    """).network

    assert network["A"].title == "http://example.org/a"
    assert network["B"].states == ("very low", "high")
    assert network["B"].definition.rows.tolist() == [[0.1, 0.9], [0.3, 0.7]]


def test_positions_are_scaled_to_remove_overlaps(load_bif):
    placements = load_bif(JAVABAYES_TEXT).diagram.placements

    assert placements["A"].y == placements["B"].y < placements["C"].y
    assert placements["B"].x - placements["A"].x > 160


def test_rounded_row_is_normalised_without_warning(load_bif):
    project = load_bif(BNLEARN_TEXT.replace("0.5 0.3 0.2", "0.333 0.333 0.333"))

    assert project.network["B"].definition.values == approx([1 / 3] * 3, abs=1e-15)
    assert not project.warnings


def test_row_with_wrong_sum_is_kept_and_its_posterior_withheld(load_bif):
    project = load_bif(format_bif(["(<5, a/b) 0.5, 0.3;", *ROWS[1:]]))

    assert project.network["C"].definition.rows[0].tolist() == [0.5, 0.3]
    [warning] = project.warnings
    assert "row of 'C' for A = <5, B = a/b sums to 0.8" in warning
    assert list(query_beliefs(project)) == ["A", "B"]


def test_missing_table_is_reported(load_bif):
    assert "no table for 'C'" in load_bif(PREAMBLE).warnings[0]


def test_missing_row_is_reported(load_bif):
    assert "for A = >=5, B = été is missing" in load_bif(format_bif(ROWS[:-1])).warnings[0]


def test_omitted_properties_of_a_table_are_reported_in_sorted_order(load_bif):
    properties = [f"property {key} = 1;" for key in "fbdaec"]

    project = load_bif(format_bif([*properties, *ROWS]))

    assert project.warnings == tuple(f"Left out the property {key!r}: 'C'." for key in "abcdef")


def test_noisy_max_supplies_omitted_rows():
    cpt = load_sample("noisy.bif").network.table("C")

    assert cpt.rows[:, 0] == approx([0.8, 0.4, 0.2, 0.1])


@pytest.mark.parametrize(
    ("old_text", "new_text", "line_number", "message"),
    [
        ("0.8, 0.2;", "0.8;", 10, "needs 2 numbers here, but has 1"),
        ("0.8, 0.2;", "0,8, 0,2;", 10, "decimals with a point"),
        ("0.8, 0.2;", "0.8, x;", 10, "'x' in the table of 'C' is not a number"),
        ("0.8, 0.2;", "1.2, -0.2;", 10, "non-negative"),
        ("0.8, 0.2;", "nan, 1;", 10, "finite"),
        ("0.8, 0.2;", "0.8, 0.2", 10, "semicolon"),
        ("(<5, 12+)", "(<5, 13+)", 10, "'B' has no state '13+'"),
        ("(<5, 12+)", "(<5, a/b)", 10, "given twice"),
        ("C | A, B", "C | A, D", 8, "'D' is not declared"),
        ("[ 3 ]", "[ 4 ]", 4, "4 states but lists 3"),
        ("{ 0, 1 }", "{ 0, 0 }", 5, "state '0' twice"),
        ("variable C", "variable A", 5, "declared twice"),
        ("( A ) { table 0.2, 0.8;", "( A | C ) { default 0.2, 0.8;", 6, "cycle"),
    ],
)
def test_error_names_file_and_line(load_bif, old_text, new_text, line_number, message):
    with pytest.raises(bn.FileError) as error_info:
        load_bif(BNLEARN_TEXT.replace(old_text, new_text))

    assert f"net.bif, line {line_number}: " in str(error_info.value)
    assert message in str(error_info.value)


def test_truncated_text_is_refused(load_bif):
    with pytest.raises(bn.FileError, match=r"line 14: .*truncated"):
        load_bif(BNLEARN_TEXT[:-20])


def test_truncated_gzip_is_refused(load_bif):
    with pytest.raises(bn.FileError, match="compressed file is"):
        load_bif(gzip.compress(BNLEARN_TEXT.encode())[:-30])


def test_oversized_cpt_is_refused_before_allocation(load_bif):
    names = [f"V{index}" for index in range(41)]
    lines = [f"variable {name} {{ type discrete [2] {{ a, b }}; }}" for name in names]
    lines.append(f"probability ({' '.join(names)}) {{ default 0.5 0.5; }}")

    with pytest.raises(bn.FileError, match=r"line 42: .*2,199,023,255,552 cells"):
        load_bif("\n".join(lines))


@pytest.mark.parametrize("text", [BNLEARN_TEXT, JAVABAYES_TEXT], ids=DIALECTS)
def test_corrupted_file_raises_only_file_error(load_bif, text):
    rng = random.Random(0)
    error_count = 0
    for _ in range(300):
        start = rng.randrange(len(text))
        replacement = rng.choice(["", *'"(){};,|/*0-\\'])
        end = start + rng.choice([0, 1, 9, 999])
        try:
            load_bif(text[:start] + replacement + text[end:])
        except bn.FileError:
            error_count += 1

    assert error_count > 150


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("seed", range(10))
def test_round_trip_preserves_edge_case_names(tmp_path, seed, dialect):
    network = build_random_network(seed, node_count=len(EDGE_CASE_NAMES), names=EDGE_CASE_NAMES)

    assert bn.save(network, tmp_path / "out.bif.gz", dialect=dialect) == []
    loaded = bn.load(tmp_path / "out.bif.gz").network

    assert list(loaded) == list(network)
    for actual, expected in zip(loaded.nodes, network.nodes, strict=True):
        assert actual.states == expected.states
        assert actual.parents == expected.parents
        assert_array_equal(actual.definition.values, expected.definition.values, strict=True)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_round_trip_preserves_titles_notes_and_positions(asia, tmp_path, dialect):
    bn.save(asia, tmp_path / "asia.bif", dialect=dialect)
    loaded = bn.load(tmp_path / "asia.bif")

    assert loaded.network["Either"] == asia.network["Either"]
    assert loaded.network.notes == asia.network.notes
    placement = loaded.diagram.placements["Smoker"]
    assert (placement.x, placement.y) == (400, 0)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_features_lost_in_round_trip_are_reported(asia, tmp_path, dialect):
    losses = " ".join(bn.save(asia, tmp_path / "asia.bif", dialect=dialect))

    for feature in ("scenarios", "colours", "notes on arcs", "text notes"):
        assert feature in losses
