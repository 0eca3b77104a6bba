"""The subcommands of the tag command."""

from pathlib import Path

import pytest

from tests.cli.support import ASIA, PUMP

FIRST_SENTENCE = "the DT B-NP\npump NN I-NP\nran VBD O\n\n"
SECOND_SENTENCE = "it PRP B-NP\nran VBD O\n"


@pytest.fixture(autouse=True)
def corpus(tmp_path):
    (tmp_path / "corpus.txt").write_text(FIRST_SENTENCE + SECOND_SENTENCE)


@pytest.fixture
def training_result(run_json):
    """Train a chunker, save it under the name "model", and return the command's result."""
    flags = ["--templates", "chunking", "--penalty", "words=0.1"]
    return run_json("tag", "train", "corpus.txt", "-o", "model", *flags)


def test_trained_tagger_fits_its_corpus(run_json, training_result):
    assert training_result["converged"]
    score = run_json("tag", "score", "model", "corpus.txt")
    assert (score["accuracy"], score["f1"]) == (1, 1)


@pytest.mark.usefixtures("training_result")
def test_apply_accepts_text_a_text_file_and_a_column_file(run_json):
    Path("text.txt").write_text("the pump ran")
    Path("columns.txt").write_text("the DT\npump NN\nran VBD\n")
    for source in ("the pump ran", "text.txt", "columns.txt"):
        result = run_json("tag", "apply", "model", source, "--best", 2, "-o", "out.txt")
        [sentence] = result["sentences"]
        assert sentence["tags"] == sentence["best"][0]["tags"] == ["B-NP", "I-NP", "O"]
    assert Path("out.txt").read_text() == FIRST_SENTENCE


@pytest.mark.usefixtures("training_result")
def test_inspect_explains_the_tag_of_each_token(run_json):
    explanations = run_json("tag", "inspect", "model", "--why", "it ran")["why"]
    assert [explanation["tag"] for explanation in explanations] == ["B-NP", "O"]


def test_score_uses_the_tag_column_saved_in_the_tagger(run_json):
    flags = ["--tag-column", 2, "--optimiser", "cg"]
    result = run_json("tag", "train", "corpus.txt", "-o", "model", *flags)
    assert result["tags"] == ["DT", "NN", "PRP", "VBD"]
    assert run_json("tag", "score", "model", "corpus.txt")["accuracy"] == 1


def test_findings_extracts_evidence_from_text(run_json):
    assert run_json("tag", "findings", PUMP, "Oil is dark.")["findings"] == {"Dark oil": "yes"}


def test_findings_copies_input_cells_unchanged(run_json):
    lines = [
        "postcode,price,flag,report",
        "02134,1.50,TRUE,Oil is dark.",
        "00501,1e3,NA,No leaks.",
        "9007199254740993,-0.0,n/a,Flow is low.",
    ]
    Path("reports.csv").write_text("\n".join(lines))
    run_json("tag", "findings", PUMP, "reports.csv", "--column", "report", "-o", "out.csv")

    output_lines = Path("out.csv").read_text(encoding="utf-8-sig").splitlines()
    assert [line.split(",")[:4] for line in output_lines] == [line.split(",") for line in lines]
    assert "Dark oil" in output_lines[0]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["train", "corpus.txt", "-o", "corpus.txt"], "would replace"),
        (["train", "corpus.txt", "-o", "project.bnproj"], "would replace"),
        (["apply", PUMP, "corpus.txt", "-o", "corpus.txt"], "would replace"),
        (
            ["train", "corpus.txt", "-o", "model", "--templates", "chunks"],
            "neither a file nor a preset",
        ),
        (["apply", "corpus.txt", "some text"], "not a bnstudio tagger"),
        (["apply", PUMP, "missing.txt"], "No such file"),
        (["apply", ASIA, "some text"], "no tagger"),
    ],
)
def test_bad_input_names_its_cause(run_error, arguments, expected_message):
    assert expected_message in run_error("tag", *arguments, "--json")
