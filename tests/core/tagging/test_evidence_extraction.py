import pandas as pd
import pytest

import bnstudio as bn


@pytest.fixture(scope="module")
def pump():
    return bn.load(bn.example("pump"))


@pytest.fixture(scope="module")
def extraction(pump):
    rows = [
        ("Bearing is hot.", None),
        ("Bearing is hot. Bearing is cool.", None),
        (None, None),
        ("Bearing is hot.", "no"),
        ("Oil is dark.", None),
    ]
    return bn.extract_findings(pump, pd.DataFrame(rows, columns=["Order", "hot_bearing"]), "Order")


def test_proposals_give_the_node_state_and_character_range(pump):
    text = "Suction gauge is low. No leaks, but no flow. Please check the vibration."
    proposals = bn.propose_findings(pump, text)
    findings = [
        (proposal.node, proposal.state, text[proposal.start : proposal.end])
        for proposal in proposals
    ]
    assert findings == [
        ("Suction gauge", "low", "Suction gauge is low"),
        ("Drip at gland", "no", "No leaks"),
        ("Flow meter", "zero", "no flow"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Oil isn't dark.",
        "Seal isn't leaking.",
        "No noise, vibration or leaks.",
        "Pump runs without vibration.",
        "Flow is not low.",
        "Leak: no. Vibration: no.",
        "There is no\nleak at the seal.",
    ],
)
def test_example_project_recognises_negation(pump, text):
    states = {proposal.state for proposal in bn.propose_findings(pump, text)}
    assert states in ({"no"}, {"normal"})


def test_project_without_a_tagger_is_rejected():
    with pytest.raises(bn.BnError, match="no tagger"):
        bn.propose_findings(bn.Project(), "text")


def test_rules_and_tagger_link_survive_edits_and_saving_elsewhere(pump, tmp_path):
    project = pump.with_network(bn.rename_node(pump.network, "Dark oil", "Oil"))
    project = project.with_states("Oil", bn.StateChange.renaming(("no", "yes"), "yes", "dark"))
    project = project.with_network(bn.remove_nodes(project.network, ["Hot bearing"]))
    path = tmp_path / "project.bnproj"
    bn.save(project, path)

    [proposal] = bn.propose_findings(bn.load(path), "Oil is dark and bearing is hot.")
    assert proposal.node == "Oil"
    assert proposal.state == "dark"


def test_extraction_fills_only_the_empty_cells_of_an_existing_column(extraction):
    assert extraction.table["hot_bearing"].to_strings() == ["yes", "", "", "no", ""]


def test_extraction_adds_a_column_for_each_other_node(extraction):
    assert extraction.table["Dark oil"].to_strings() == ["", "", "", "", "yes"]


def test_extraction_warns_about_contradicted_findings(extraction):
    assert "1 row" in extraction.warnings[0]


def test_extracted_table_can_be_used_for_prediction(pump, extraction):
    predictions = bn.predict(pump.network, extraction.table, "Bearing damage")
    assert len(predictions.predicted) == 5
