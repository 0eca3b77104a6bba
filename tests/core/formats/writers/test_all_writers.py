"""Round trips through the formats of other tools."""

import numpy as np
import pytest
from pytest import approx

import bnstudio as bn
from tests.support import EDGE_CASE_NAMES, build_random_hybrid_network, build_random_network


def save_and_load(network_or_project, path):
    """Return the reloaded project, and the losses that saving reported as one string."""
    losses = bn.save(network_or_project, path)
    return bn.load(path), " ".join(losses)


NAMED_FORMAT_SUFFIXES = [".bif", ".xdsl", ".dne", ".net", ".xml"]


def build_edge_case_network(seed):
    return build_random_network(seed, node_count=len(EDGE_CASE_NAMES), names=EDGE_CASE_NAMES)


@pytest.mark.parametrize("suffix", NAMED_FORMAT_SUFFIXES)
@pytest.mark.parametrize("seed", range(6))
def test_edge_case_names_keep_their_marginals(tmp_path, suffix, seed):
    network = build_edge_case_network(seed)
    loaded, losses = save_and_load(network, tmp_path / f"network{suffix}")
    assert not loaded.warnings
    assert not losses

    expected = bn.Engine(network).query()
    actual = bn.Engine(loaded.network).query()
    for name in network:
        assert actual[name] == approx(expected[name])


@pytest.mark.parametrize("seed", range(6))
def test_uai_keeps_the_marginals_and_reports_the_loss_of_names(tmp_path, seed):
    network = build_edge_case_network(seed)
    loaded, losses = save_and_load(network, tmp_path / "network.uai")
    assert not loaded.warnings
    assert "names" in losses
    expected = bn.Engine(network).query().marginals
    assert bn.Engine(loaded.network).query().marginals == approx(expected)


@pytest.mark.parametrize("suffix", [".xdsl", ".net"])
@pytest.mark.parametrize("max_lag", [0, 1])
@pytest.mark.parametrize("seed", range(4))
def test_hybrid_and_dynamic_networks_keep_their_marginals(tmp_path, suffix, seed, max_lag):
    is_discrete_dynamic = max_lag > 0 and seed < 2
    continuous_count = 0 if is_discrete_dynamic else 3
    network = build_random_hybrid_network(seed, 3, continuous_count, max_lag)
    project = bn.Project(network).with_timeline(slices=2)

    loaded, _ = save_and_load(project, tmp_path / f"network{suffix}")

    if is_discrete_dynamic:
        assert loaded.network.is_temporal == (suffix == ".xdsl")
    expected = bn.Engine(network, slices=2).query()
    actual = bn.Engine(loaded.network, slices=2).query()
    for name in expected:
        assert actual[name] == approx(expected[name])


@pytest.mark.parametrize("suffix", [".xdsl", ".dne", ".net", ".xml"])
@pytest.mark.parametrize("example_name", ["oil-wildcatter", "pump"])
def test_influence_diagram_keeps_its_expected_utility(tmp_path, suffix, example_name):
    project = bn.load(bn.example(example_name))
    utility_node = next(node for node in project.network.nodes if node.kind == "utility")
    network = bn.set_weight(project.network, utility_node.name, 0.5)

    loaded, _ = save_and_load(project.with_network(network), tmp_path / f"network{suffix}")

    expected = bn.Engine(network).query().decisions.expected_utility
    assert bn.Engine(loaded.network).query().decisions.expected_utility == approx(expected)


@pytest.mark.parametrize("suffix", [".dne", ".net"])
def test_interval_node_keeps_its_states_and_scale(tmp_path, suffix):
    scale = bn.Scale.of_edges([-np.inf, 0, 2.5])
    project = bn.Project(bn.add_node(bn.Network(), "X")).with_scale("X", scale)
    loaded, _ = save_and_load(project, tmp_path / f"network{suffix}")
    assert loaded.network["X"].states == project.network["X"].states
    assert loaded.network["X"].scale == project.network["X"].scale


def test_format_that_supports_none_of_the_nodes_is_rejected(tmp_path):
    with pytest.raises(bn.BnError, match="none of the nodes"):
        bn.save(bn.load(bn.example("tracker")), tmp_path / "n.bif")
