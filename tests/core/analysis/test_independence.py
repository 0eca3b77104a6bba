"""D-separation, active paths, Markov blankets and implied independences, against networkx."""

import itertools
import math

import networkx as nx
import numpy as np
import pytest

import bnstudio as bn
from tests.core.analysis.support import build_digraph
from tests.support import build_random_network


def is_active_path(graph, path, observed_names, observed_ancestors):
    for previous, name, following in zip(path, path[1:], path[2:], strict=False):
        is_collider = graph.has_edge(previous, name) and graph.has_edge(following, name)
        is_blocked = name not in observed_ancestors if is_collider else name in observed_names
        if is_blocked:
            return False
    return True


@pytest.mark.parametrize("seed", range(30))
def test_separation_and_active_paths_match_networkx(seed):
    network = build_random_network(seed, node_count=9)
    rng = np.random.default_rng(seed)
    graph = build_digraph(network)
    for first, second in itertools.combinations(network, 2):
        given = {name for name in network if name not in (first, second) and rng.random() < 0.3}
        result = bn.separation(network, first, second, dict.fromkeys(given, "a"))
        assert result.is_separated == nx.is_d_separator(graph, first, second, given)

        ancestors = network.find_ancestral_set(given)
        expected_paths = [
            tuple(path)
            for path in nx.all_simple_paths(graph.to_undirected(), first, second)
            if is_active_path(graph, path, given, ancestors)
        ]
        assert set(result.paths) <= set(expected_paths)
        assert list(map(len, result.paths)) == sorted(map(len, expected_paths))[:20]


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [({}, True), ({"Dyspnoea": bn.Likelihood([2, 1])}, False), ({"Either": bn.Do("yes")}, True)],
    ids=["no evidence", "likelihood", "intervention"],
)
def test_collider_is_opened_by_a_likelihood_but_not_an_intervention(asia, evidence, expected):
    assert bn.separation(asia.network, "Tuberculosis", "Smoker", evidence).is_separated == expected


def test_observation_blocks_a_common_cause(asia):
    result = bn.separation(asia.network, "Lung cancer", "Bronchitis", {"Smoker": "yes"})
    assert result.is_separated
    assert result.blocking_nodes == ["Smoker"]


def test_likelihood_does_not_block_a_common_cause(asia):
    evidence = {"Smoker": bn.Likelihood([2, 1])}
    assert not bn.separation(asia.network, "Lung cancer", "Bronchitis", evidence).is_separated


@pytest.mark.parametrize("seed", range(10))
def test_markov_blanket_matches_the_moral_graph(seed):
    network = build_random_network(seed, node_count=10)
    moral_graph = nx.moral_graph(build_digraph(network))
    for name in network:
        assert set(bn.markov_blanket(network, name)) == set(moral_graph[name])


@pytest.mark.parametrize("seed", range(10))
def test_each_non_adjacent_pair_has_a_valid_statement(seed):
    network = build_random_network(seed, node_count=10)
    graph = build_digraph(network)
    statements = [test.statement for test in bn.independences(network).tests]
    assert len(statements) == math.comb(10, 2) - len(network.arcs)
    for first, second, given in statements:
        assert nx.is_d_separator(graph, first, second, set(given))
