"""Editing, unrolling and saving a project with a dynamic Bayesian network."""

import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.core.operations.temporal import unroll_project
from tests.core.inference.support import sample_temporal_evidence
from tests.support import build_random_hybrid_network


@pytest.fixture(scope="module")
def umbrella():
    return bn.load(bn.example("umbrella"))


@pytest.fixture(scope="module")
def edited_umbrella(umbrella):
    """Return the umbrella project with both nodes renamed, and the hidden states rearranged."""
    network = bn.rename_node(umbrella.network, "Rain", "Wet")
    network = bn.rename_node(network, "Umbrella", "Coat")
    change = bn.StateChange.arranging(("yes", "no"), ["no", "yes", "snow"])
    return umbrella.with_network(network).with_states("Wet", change)


def test_edits_apply_to_every_slice(edited_umbrella):
    assert edited_umbrella.network["Wet(t)"].parents == ("Wet(t-1)",)
    posterior = bn.timeline(edited_umbrella.network, edited_umbrella.evidence)
    assert posterior.smoothed["Wet"][2, 1] == approx(0.307484, abs=1e-6)


def test_removing_the_last_temporal_arc_makes_the_evidence_static(edited_umbrella):
    network = bn.remove_arc(edited_umbrella.network, "Wet(t-1)", "Wet")
    project = edited_umbrella.with_network(network)
    assert not project.network.is_temporal
    assert project.evidence == {"Coat": bn.Observed("yes")}


def test_unrolling_keeps_the_posterior(umbrella):
    unrolled = unroll_project(umbrella, 5)
    beliefs = bn.Engine(unrolled.network).query(unrolled.evidence)
    assert beliefs["Rain[2]"]["yes"] == approx(0.307484, abs=1e-6)


def test_unrolled_nodes_have_distinct_positions(umbrella):
    placements = unroll_project(umbrella, 5).diagram.placements.values()
    assert len({(placement.x, placement.y) for placement in placements}) == 10


def test_unrolling_converts_linked_data_to_findings(umbrella, tmp_path):
    (tmp_path / "days.csv").write_text("Umbrella\nyes\n\nno\n")
    project = bn.Project(
        umbrella.network,
        learning_config=umbrella.learning_config.with_values(path=str(tmp_path / "days.csv")),
    )
    unrolled = unroll_project(project.with_timeline(from_data=True, slices=1))
    assert len(unrolled.network) == 8
    assert list(unrolled.evidence) == ["Umbrella[0]", "Umbrella[2]"]


@pytest.mark.parametrize("seed", range(8))
def test_hybrid_temporal_project_survives_a_round_trip(seed, tmp_path):
    network = build_random_hybrid_network(seed, max_lag=2)
    project = bn.Project(network).with_evidence(sample_temporal_evidence(network, 3, seed))
    bn.save(project, tmp_path / "p.bnproj")
    assert bn.load(tmp_path / "p.bnproj") == project
