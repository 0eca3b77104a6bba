"""Saving and loading `.bnproj` files."""

import json
import random
from dataclasses import replace

import pytest

import bnstudio as bn
from bnstudio.core.diagram.diagram import TextNote
from bnstudio.core.model.edits import structure
from bnstudio.core.project.layout import laid_out
from bnstudio.core.utils import limits
from tests.support import EDGE_CASE_NAMES, build_random_network, sample_evidence


def build_random_project(seed):
    """Build a project with edge-case names, notes, every finding type and one unnormalised CPT."""
    valid_network = build_random_network(
        seed, node_count=len(EDGE_CASE_NAMES), names=EDGE_CASE_NAMES
    )
    node = valid_network.nodes[0]
    row_sum = (0.9991, 0.5, 0)[seed % 3]
    network = valid_network.with_nodes(replace(node, title="], [", notes="two\r\nlines"))
    network = bn.set_table(network, node.name, node.definition.values * row_sum)
    network = structure.set_arc_note(network, *network.arcs[0], '"why"')

    evidence = sample_evidence(valid_network, seed, ("observed", "not", "likelihood", "do"))
    soft_finding = bn.Soft([1 / len(node.states)] * len(node.states))
    project = laid_out(bn.Project(network)).with_evidence(evidence)
    project = project.with_scenario("é", {node.name: soft_finding}).with_scenario("none", {})

    diagram = project.diagram.with_placement_fields([node.id], colour="#12ab34", compact=True)
    return project.with_diagram(diagram.with_note(0, TextNote("<b>", 0.1, -3)))


@pytest.mark.parametrize("seed", range(15))
def test_save_then_load_is_the_identity(tmp_path, seed):
    project = build_random_project(seed)
    first_path = tmp_path / "a.bnproj"
    second_path = tmp_path / "b.bnproj"
    bn.save(project, first_path)
    loaded = bn.load(first_path)
    assert loaded == project
    assert list(loaded.network.nodes_by_id) == list(project.network.nodes_by_id)
    bn.save(loaded, second_path)
    assert first_path.read_bytes() == second_path.read_bytes()


def test_changing_a_row_changes_one_line(asia, tmp_path):
    rows = asia.network["Dyspnoea"].definition.rows.copy()
    rows[2] = 0.75, 0.25
    bn.save(asia, tmp_path / "a.bnproj")
    bn.save(asia.with_network(bn.set_table(asia.network, "Dyspnoea", rows)), tmp_path / "b.bnproj")
    old_lines = set((tmp_path / "a.bnproj").read_text().splitlines())
    new_lines = set((tmp_path / "b.bnproj").read_text().splitlines())
    assert [line.strip() for line in new_lines - old_lines] == ["[0.75, 0.25],"]


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (
            lambda text: text.replace('"format": 2', '"format": 7, "new": 1'),
            "line 2: This project has format 7",
        ),
        (lambda text: text[: text.index("0.98")], r"line \d+: .*truncated"),
        (lambda text: text.replace("0.98,", "0.98"), r"line \d+: JSON is malformed"),
        (
            lambda text: text.replace("[0.98, 0.02]", "[0.98]"),
            r"line \d+: .*needs 2 rows of 2 numbers",
        ),
        (lambda text: text.replace("0.98", "-1"), r"line \d+: .*negative"),
        (lambda text: text.replace('"title"', '"tilte"'), "unknown field `tilte`"),
        (lambda text: text.replace('"Dyspnoea": "yes"', '"Dyspnoea": "si"'), "no state 'si'"),
        (lambda text: "{}", "missing required field `format`"),
        (lambda text: '{"a":' + "[" * 10_000_000, "nested too deeply"),
    ],
)
def test_corrupt_file_is_rejected_with_its_cause(tmp_path, corrupt, message):
    (tmp_path / "bad.bnproj").write_text(corrupt(bn.example("asia").read_text()))
    with pytest.raises(bn.FileError, match=rf"bad\.bnproj.*{message}"):
        bn.load(tmp_path / "bad.bnproj")


def replace_random_value(document, rng):
    """Replace one value, at a random depth of a JSON document, with a probably invalid one."""
    container = document
    while True:
        keys = list(container) if isinstance(container, dict) else range(len(container))
        key = rng.choice(keys)
        value = container[key]
        has_children = isinstance(value, dict | list) and len(value) > 0
        if not has_children or rng.random() < 0.2:
            break
        container = value
    container[key] = rng.choice([None, [], [[]], {}, "", "Alarm", ["Alarm"], -1, 1e308])


def test_invalid_value_raises_only_file_error(tmp_path):
    rng = random.Random(0)
    text = bn.example("burglar").read_text()
    path = tmp_path / "bad.bnproj"
    error_count = 0
    for _ in range(300):
        document = json.loads(text)
        replace_random_value(document, rng)
        path.write_text(json.dumps(document))
        try:
            bn.Engine(bn.load(path).network).query()
        except bn.FileError:
            error_count += 1
    assert error_count > 150


@pytest.mark.parametrize("state", ["CO₂", "≥5", "€5", "5→6", "Ã©", "charset=cp1252 é"])
@pytest.mark.parametrize("file_name", ["a.bnproj", "a.bif"])
def test_symbols_are_not_mistaken_for_another_encoding(tmp_path, state, file_name):
    bn.save(bn.add_node(bn.Network(), "A", ["no", state]), tmp_path / file_name)
    assert bn.load(tmp_path / file_name).network["A"].states == ("no", state)


@pytest.fixture
def saved_path(asia, tmp_path):
    """Return the path of a saved project whose evidence is Smoker = yes."""
    path = tmp_path / "a.bnproj"
    bn.save(bn.Project(asia.network, evidence={"Smoker": "yes"}), path)
    return path


def test_invalid_evidence_does_not_overwrite_the_file(asia, saved_path):
    with pytest.raises(bn.EvidenceError):
        bn.save(bn.Project(asia.network, evidence={"Smoker": "si"}), saved_path)
    assert bn.load(saved_path).evidence == {"Smoker": bn.Observed("yes")}


def test_project_over_the_size_limit_does_not_overwrite_the_file(asia, saved_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(limits, "MAX_FILE_BYTES", 1000)
        with pytest.raises(bn.FileError, match="cannot be opened again"):
            bn.save(asia, saved_path)
    assert bn.load(saved_path).evidence == {"Smoker": bn.Observed("yes")}
