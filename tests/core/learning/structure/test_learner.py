"""Structure learning by each method: constraints, priors, missing values and the bootstrap."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.core.learning.structure.cpdag import compute_structural_hamming_distance
from bnstudio.core.learning.structure.scores import build_adjacency_matrix
from tests.core.learning.support import build_correlated_pair
from tests.support import build_binary_network, build_random_network, get_corpus_path

SEARCH_METHODS = ["auto", "hill-climbing", "tabu", "pc"]


@pytest.fixture(scope="module")
def fire_network():
    return bn.load(bn.example("forest-fire")).network


@pytest.fixture(scope="module")
def fire_data(fire_network):
    return pd.DataFrame(bn.sample(fire_network, 6000, seed=1))


def compute_distance(true_network, result):
    return compute_structural_hamming_distance(
        build_adjacency_matrix(true_network, true_network.arcs),
        build_adjacency_matrix(true_network, result.arcs),
    )


def build_skeleton(arcs):
    return {frozenset(arc) for arc in arcs}


@pytest.mark.parametrize("method", ["auto", "pc"])
def test_true_equivalence_class_is_recovered(fire_network, fire_data, method):
    result = bn.learn(fire_data, method=method)
    assert compute_distance(fire_network, result) == 0
    reversible_arcs = [("Rain", "Lightning"), ("Lightning", "Thunder")]
    assert build_skeleton(result.undirected) == build_skeleton(reversible_arcs)


def test_naive_bayes_connects_target_to_every_feature(fire_data):
    arcs = bn.learn(fire_data, method="naive-bayes", target="ForestFire").arcs
    assert set(arcs) == {("ForestFire", name) for name in fire_data.columns.drop("ForestFire")}


def test_tan_adds_tree_over_features(fire_data):
    arcs = bn.learn(fire_data, method="tan", target="ForestFire").arcs
    assert set(arcs) > {("ForestFire", name) for name in fire_data.columns.drop("ForestFire")}
    assert len(arcs) == 9


def test_chow_liu_gives_spanning_tree(fire_data):
    network = bn.learn(fire_data, method="chow-liu", target="ForestFire").network
    assert len(network.arcs) == 5
    assert max(len(node.parents) for node in network.nodes) == 1
    assert ("Lightning", "Thunder") in network.arcs


def test_tan_without_target_is_rejected(fire_data):
    with pytest.raises(bn.BnError, match="needs a target"):
        bn.learn(fire_data, method="tan")


def test_unknown_method_is_rejected():
    with pytest.raises(bn.BnError, match="not valid"):
        bn.learn(build_correlated_pair(), method="magic")


def test_normalised_case_weights_are_rejected():
    with pytest.raises(bn.BnError, match="weights add up to 1"):
        bn.learn({"A": list("01"), "B": list("01"), "NumCases": [0.5, 0.5]})


@pytest.mark.parametrize("method", [*SEARCH_METHODS, "chow-liu", "tan"])
def test_graph_satisfies_constraints(fire_data, method):
    forbidden = [("Rain", "Lightning"), ("Lightning", "Rain")]
    network = bn.learn(
        fire_data,
        method=method,
        target="Lightning",
        max_parents=2,
        columns={"ForestFire": {"tier": 1}, "Campfire": {"tier": 2}},
        required=[("Thunder", "TourGroup")],
        forbidden=forbidden,
    ).network
    assert ("Thunder", "TourGroup") in network.arcs
    assert set(network.arcs).isdisjoint([*forbidden, ("Campfire", "ForestFire")])
    assert max(len(node.parents) for node in network.nodes) <= 2


def test_favour_keeps_current_graph_on_small_sample(fire_network, fire_data):
    small_sample = fire_data[:40]
    assert compute_distance(fire_network, bn.learn(small_sample, fire_network)) > 0
    assert set(bn.learn(small_sample, fire_network, favour=20).arcs) == set(fire_network.arcs)


def test_large_arc_penalty_gives_empty_graph(fire_data):
    assert not bn.learn(fire_data, arc_penalty=1e5).arcs


def test_locked_node_keeps_parents_and_cpt(fire_network, fire_data):
    expected = fire_network["ForestFire"]
    node = bn.learn(fire_data[:40], bn.lock(fire_network, "ForestFire")).network["ForestFire"]
    assert node.parents == expected.parents
    assert node.definition.values.tolist() == expected.definition.values.tolist()


def test_prior_weight_applies_only_to_unchanged_families():
    network = build_binary_network(A=("", [0.1]), B=("", [0.5]))
    result = bn.learn(
        build_correlated_pair(), network, required=[("A", "B")], prior_weight=12, smoothing=0
    )
    assert result.network["A"].definition.values[0] == approx((8 + 0.9 * 12) / 24)
    assert result.network["B"].definition.values.tolist() == [[0.75, 0.25], [0, 1]]


def test_required_arc_is_not_reported_as_undirected():
    assert not bn.learn(build_correlated_pair(), required=[("A", "B")]).undirected


def test_structural_em_recovers_graph_without_complete_rows(fire_network, fire_data):
    is_missing = np.arange(len(fire_data))[:, None] % 6 == np.arange(6)
    assert compute_distance(fire_network, bn.learn(fire_data.mask(is_missing))) == 0


def test_structural_em_keeps_hidden_common_cause():
    network = build_binary_network(H=("", [0.4]), **dict.fromkeys("ABCDE", ("H", [0.1, 0.85])))
    data = bn.sample(network, 2000)
    del data["H"]
    assert build_skeleton(bn.learn(data, network).arcs) == build_skeleton(network.arcs)


def test_bootstrap_distinguishes_strong_and_weak_arcs(fire_data):
    result = bn.learn(fire_data[:300], bootstrap=20, method="tabu", required=[], score="aic")
    assert result.confidence.keys() == set(result.arcs)
    assert max(result.confidence.values()) == 1
    assert min(result.confidence.values()) < 1


def test_imputation_does_not_inflate_bootstrap_confidence():
    rng = np.random.default_rng(3)
    causes = rng.random(600) < 0.5
    effects = np.where(rng.random(600) < 0.66, causes, ~causes).astype(object)
    effects[rng.random(600) < 0.7] = None

    result = bn.learn({"a": causes, "b": effects}, method="hill-climbing", bootstrap=30)

    [confidence] = result.confidence.values()
    assert confidence < 0.75


@pytest.mark.parametrize("method", SEARCH_METHODS)
def test_result_is_independent_of_row_order(method):
    missing_fraction = 0 if method == "auto" else 0.05
    network = build_random_network(4, node_count=9)
    frame = pd.DataFrame(bn.sample(network, 400, missing=missing_fraction))
    expected = bn.learn(frame, method=method, bootstrap=2)

    result = bn.learn(frame.sample(frac=1, random_state=0), method=method, bootstrap=2)

    assert result.network == expected.network
    assert result.score == expected.score
    assert result.confidence == expected.confidence


def test_result_is_independent_of_hash_seed():
    script = (
        "import bnstudio as bn\n"
        "network = bn.load(bn.example('pump')).network\n"
        "print(bn.learn(bn.sample(network, 300), method='tabu').arcs)"
    )
    command = [sys.executable, "-c", script]
    outputs = {
        subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"
    }
    assert len(outputs) == 1


def test_every_corpus_table_gives_arcs():
    paths = [path for path in get_corpus_path("../tables").iterdir() if "arcs" not in path.name]
    assert len(paths) >= 13
    assert all(bn.learn(bn.read_table(path)).arcs for path in paths)
