"""The saved target, checks and annotations follow edits and survive saving."""

import pytest

import bnstudio as bn
from bnstudio.core.model.edits.annotations import get_experience
from tests.core.analysis.support import build_river_project, get_check_outcomes


@pytest.fixture(scope="module")
def edited_project():
    """Return an annotated project, after renaming or reordering all that the annotations name."""
    project = build_river_project().with_scenario("Dry", {"Flow": "low"})
    project = project.with_target("Fish", "many")
    project = project.with_check(bn.Bound(node="Fish", state="many", scenario="Dry", above=0.1))
    network = bn.mark_fault(project.network, "Habitat", ["poor"])
    network = bn.set_experience(network, "Habitat", 7, [1])
    network = bn.mark_test(network, "Flow", 2.5)

    project = project.with_network(bn.rename_node(network, "Fish", "Trout"))
    state_changes = {
        "Trout": bn.StateChange.renaming(("few", "many"), "many", "lots"),
        "Habitat": bn.StateChange.renaming(("poor", "good"), "poor", "bad"),
        "Flow": bn.StateChange.arranging(("low", "high"), ["high", "low"]),
    }
    for name, change in state_changes.items():
        project = project.with_states(name, change)
    return project.with_scenario_renamed("Dry", "Drought")


def test_checks_follow_edits(edited_project):
    assert get_check_outcomes(edited_project) == ["pass", "pass"]


def test_target_follows_edits(edited_project):
    assert edited_project.analysis.target == "Trout"
    assert edited_project.analysis.state == "lots"


def test_faults_and_experience_follow_edits(edited_project):
    node = edited_project.network["Habitat"]
    assert node.fault_states == {"bad"}
    assert get_experience(node).tolist() == [7, 0, 0, 0, 0, 0]


def test_project_file_round_trips_the_analysis_options(edited_project, tmp_path):
    bn.save(edited_project, tmp_path / "river.bnproj")
    assert bn.load(tmp_path / "river.bnproj") == edited_project


def test_xdsl_export_keeps_faults_and_warns_about_checks(edited_project, tmp_path):
    warnings = bn.save(edited_project, tmp_path / "river.xdsl")
    assert "checks" in " ".join(warnings)
    assert bn.load(tmp_path / "river.xdsl").network["Habitat"].fault_states == {"bad"}


def test_removing_a_node_fails_its_checks_and_clears_the_target(edited_project):
    project = edited_project.with_network(bn.remove_nodes(edited_project.network, ["Trout"]))
    assert get_check_outcomes(project) == ["fail", "fail"]
    assert not project.analysis.target


def test_cpt_experience_is_repeated_for_an_added_parent(asia):
    network = bn.set_experience(asia.network, "Lung cancer", 500, [0])
    network = bn.add_arc(network, "Visit to Asia", "Lung cancer")
    assert get_experience(network["Lung cancer"]).tolist() == [500, 500, 0, 0]


def test_noisy_max_experience_survives_edits_and_saving(pump, tmp_path):
    network = bn.set_experience(pump.network, "Seal failure", 12, [1, 4])
    network = bn.reorder_parents(network, "Seal failure", ["Water quality", "Misalignment"])
    network = bn.add_arc(network, "Maintenance", "Seal failure")
    bn.save(network, tmp_path / "pump.bnproj")

    node = bn.load(tmp_path / "pump.bnproj").network["Seal failure"]
    assert get_experience(node).tolist() == [0, 0, 0, 12, 0, 0, 12]
