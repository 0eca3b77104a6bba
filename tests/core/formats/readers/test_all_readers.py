"""Behaviour that every reader shares."""

import json
import random

import numpy as np
import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.core.diagram.boxes import compute_node_boxes
from tests.core.formats.sample_files import (
    SAMPLE_DIRECTORY,
    load_content,
    load_edited_sample,
    load_sample,
    query_beliefs,
)
from tests.support import get_corpus_path

CORPUS_DIRECTORIES = ["bif", "dne", "dsc", "net", "pgmx", "uai", "xdsl", "xmlbif"]


@pytest.fixture(scope="module", params=CORPUS_DIRECTORIES)
def corpus_projects(request):
    """One format's files from the public corpus, keyed by relative path."""
    paths = get_corpus_path(request.param).iterdir()
    return {f"{request.param}/{path.name}": bn.load(path) for path in paths}


@pytest.mark.parametrize("file_name", sorted(path.name for path in SAMPLE_DIRECTORY.glob("abc.*")))
def test_every_format_gives_same_cpt(file_name):
    project = load_sample(file_name)
    first_parent, second_parent, child = list(project.network)[:3]

    assert project.network[child].parents == (first_parent, second_parent)
    assert project.network.table(child).values[1, 0] == approx([0.4, 0.6])
    assert query_beliefs(project).get_marginal(child)[0] == approx(0.414)


@pytest.mark.parametrize(
    ("file_name", "old_text", "new_text", "line_number", "message"),
    [
        ("abc.xdsl", "0.2 0.8", "0.2", 4, "needs 2 numbers"),
        ("abc.xdsl", "<parents>A B<", "<parents>A Z<", 6, "'Z' is not declared"),
        ("abc.xdsl", "<smile ", '<!DOCTYPE smile [<!ENTITY a "b">]><smile ', 2, "entity 'a'"),
        ("abc.dne", "(0.2)", "(0.2, x)", 5, "'x' in the table of 'A'"),
        ("abc.net", "potential (A)", "potential (A | C)", 10, "cycle"),
        ("abc.uai", "2 3 2", "2 99999 2", 3, "up to 10,000"),
        ("classes.oobn", "Second : Link", "Second : Absent", 11, "'Absent' is not in this file"),
        ("classes.oobn", "outputs = (Out);", "instance Me : Link () { }", 2, "too deeply"),
    ],
)
def test_error_names_line(tmp_path, file_name, old_text, new_text, line_number, message):
    with pytest.raises(bn.FileError, match=f"edited, line {line_number}: .*{message}"):
        load_edited_sample(file_name, old_text, new_text, tmp_path)


@pytest.mark.parametrize("path", sorted(SAMPLE_DIRECTORY.iterdir()), ids=lambda path: path.name)
def test_corrupted_file_raises_only_file_error(path, tmp_path):
    text = path.read_text(encoding="utf-8")
    rng = random.Random(0)
    error_count = 0
    for _ in range(150):
        start = rng.randrange(len(text))
        excerpt_start = rng.randrange(len(text))
        excerpt = text[excerpt_start : excerpt_start + 12]
        replacement = rng.choice(["", *'"(){};,|<>=0-\\', excerpt, " 99999999999 "])
        end = start + rng.choice([0, 1, 5, 30, 9999])
        try:
            load_content(text[:start] + replacement + text[end:], tmp_path / "corrupted")
        except bn.FileError:
            error_count += 1

    assert error_count > 30


def test_corpus_priors_match_reference(corpus_projects):
    references = json.loads(get_corpus_path("expected.json").read_text())
    for path, project in corpus_projects.items():
        beliefs = query_beliefs(project)
        expected_priors = references.get(path, {}).get("priors", {})
        for name, expected in expected_priors.items():
            assert beliefs.get_marginal(name) == approx(expected, abs=2e-6), (path, name)


def test_corpus_nodes_do_not_overlap(corpus_projects):
    for path, project in corpus_projects.items():
        boxes = compute_node_boxes(project.network, project.diagram)
        centres, sizes = np.hsplit(np.reshape(list(boxes.values()), (-1, 4)), 2)
        distances = np.abs(centres[:, None] - centres)
        overlaps = (distances < (sizes[:, None] + sizes) / 2).all(axis=2)

        assert overlaps.sum() == len(boxes), path  # Each box overlaps only itself.


@pytest.mark.parametrize(
    ("path", "expected_utility"),
    [("xmlbif/agrum_OilWildcatter.xml", 22.5), ("net/hugin_oil_wldct.net", 20)],
)
def test_oil_wildcatter_matches_published_utility(path, expected_utility):
    beliefs = query_beliefs(bn.load(get_corpus_path(path)))

    assert beliefs.decisions.expected_utility == approx(expected_utility)
