"""The structure and the memory estimate of a junction tree."""

import itertools

import pytest

import bnstudio as bn
from tests.support import (
    build_random_network,
)


@pytest.fixture(scope="module", params=range(10))
def network(request):
    return build_random_network(request.param, node_count=20)


@pytest.fixture(scope="module")
def cliques(network):
    return bn.Engine(network).cliques()


def test_every_family_is_in_a_clique(network, cliques):
    for node in network.nodes:
        family = {name for name in (*node.parents, node.name) if len(network[name].states) > 1}
        assert any(family <= set(clique.nodes) for clique in cliques)


def test_cliques_have_the_running_intersection_property(network, cliques):
    for clique in cliques:
        if clique.separator:
            assert set(clique.separator) <= set(cliques[clique.parent].nodes)

    # The cliques that contain a node are connected if exactly one omits it from its separator.
    residuals = [set(clique.nodes) - set(clique.separator) for clique in cliques]
    for name in network:
        assert sum(name in residual for residual in residuals) == 1


def test_cliques_are_maximal(cliques):
    for first, second in itertools.permutations(cliques, 2):
        assert not set(first.nodes) <= set(second.nodes)


@pytest.mark.parametrize("state_counts", [(40, 40, 600, 2), (2, 1100, 3, 5), (9, 9, 9, 9)])
def test_plan_stays_within_the_estimated_memory(state_counts):
    network = bn.Network()
    for index, state_count in enumerate(state_counts):
        network = bn.add_node(network, f"R{index}", [f"s{state}" for state in range(state_count)])
    for pair in itertools.combinations(list(network), 2):
        network = bn.add_node(network, "".join(pair), parents=pair)
    tree = bn.Engine(network).junction_tree
    message_cell_count = tree.plan.buffer_size - sum(len(node.states) for node in network.nodes)
    assert (
        tree.plan.offset_maps.nbytes + 16 * message_cell_count
        <= 1.05 * tree.bucket_tree.required_bytes
    )
