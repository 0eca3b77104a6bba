"""Estimating CPTs by counting and by EM."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnstudio as bn
from bnstudio.core.inference.exact import junction_tree
from tests.core.learning.support import build_cases
from tests.support import (
    build_binary_network,
    build_random_network,
    build_star_network,
    enumerate_joint,
    marginalise_joint,
)


def get_second_state_probabilities(result, name):
    return result.network[name].definition.rows[:, 1].tolist()


def fit_with_unseen_state(**options):
    network = bn.add_node(bn.Network(), "A", "abc")
    network = bn.add_node(network, "B", "ny", "A")
    return bn.fit(network, build_cases("AB", {"ay": 2, "an": 1, "bn": 1}), **options)


def fit_with_hidden_cause(**options):
    network = build_binary_network(H=("", [0.5]), **dict.fromkeys("XYZ", ("H", [0.5, 0.5])))
    return bn.fit(network, build_cases("XYZ", {"111": 6, "000": 4}), **options)


def test_complete_data_give_relative_frequencies():
    result = fit_with_unseen_state()
    assert result.network["A"].definition.values == approx([3 / 4, 1 / 4, 0])
    assert get_second_state_probabilities(result, "B") == approx([2 / 3, 0, 1 / 2])
    assert result.network["B"].definition.counts.tolist() == [3, 1, 0]


def test_row_without_cases_gives_warning():
    assert "'B' have no cases" in fit_with_unseen_state().warnings[0]


def test_row_without_cases_keeps_its_parameters():
    network = bn.add_node(bn.Network(), "A")
    network = bn.add_node(network, "B", parents=["A"], table=[[0.5, 0.5], [0.1, 0.9]])
    result = bn.fit(network, {"A": ["yes"] * 4, "B": ["yes", "yes", "yes", "no"]})
    assert result.network.table("B").rows.tolist() == [[0.75, 0.25], [0.1, 0.9]]


def test_smoothing_adds_pseudo_count_to_each_cell():
    result = fit_with_unseen_state(smoothing=1)
    assert result.network["A"].definition.values == approx([4 / 7, 2 / 7, 1 / 7])
    assert get_second_state_probabilities(result, "B") == approx([3 / 5, 1 / 3, 1 / 2])


def test_fitted_network_treats_unknown_state_as_missing():
    network = fit_with_unseen_state(smoothing=1).network
    prediction = bn.predict(network, {"A": ["a", "d"]}, "B")
    assert prediction.probabilities[:, 1] == approx([3 / 5, 107 / 210])
    assert "'d' in row 2" in prediction.warnings[0]


def test_em_uses_incomplete_rows():
    network = build_binary_network(A=("", [0.5]), B=("A", [0.5, 0.5]))
    data = build_cases("AB", {"00": 3, "01": 1, "10": 1, "11": 3, "1?": 4})
    result = bn.fit(network, data, tolerance=1e-14)

    assert result.converged
    assert get_second_state_probabilities(result, "A") == approx([2 / 3], abs=1e-6)
    assert get_second_state_probabilities(result, "B") == approx([1 / 4, 3 / 4], abs=1e-6)
    assert result.log_likelihood == approx(-12.136851)
    beliefs = bn.Engine(result.network).query({"B": "1"})
    assert math.exp(beliefs.log_evidence) == approx(7 / 12)


def test_em_breaks_symmetry_of_hidden_node():
    result = fit_with_hidden_cause()
    assert sorted(result.network["H"].definition.values) == approx([0.4, 0.6])
    assert result.log_likelihood == approx(-6.730117)


def test_em_stops_at_max_iterations():
    result = fit_with_hidden_cause(max_iterations=1)
    assert not result.converged
    assert result.iterations == 1


def test_prior_weight_applies_only_to_unlocked_cpts():
    network = build_binary_network(A=("", [0.2]), B=("A", [0.1, 0.9]))
    result = bn.fit(bn.lock(network, "B"), build_cases("AB", {"10": 10}), prior_weight=30)
    assert get_second_state_probabilities(result, "A") == approx([(6 + 10) / 40])
    assert get_second_state_probabilities(result, "B") == [0.1, 0.9]


def test_case_weights_equal_repeated_rows():
    network = build_binary_network(A=("", [0.5]), B=("A", [0.5, 0.5]))
    repeated_data = build_cases("AB", {"01": 3, "10": 1, "?1": 2, "00": 1})
    weighted_data = {"A": ["0", "1", None, "0"], "B": list("1010"), "w": [3, 1, 2, 1]}
    result = bn.fit(network, weighted_data, columns={"w": {"role": "weight"}})
    assert result.network == bn.fit(network, repeated_data).network


class TestRandomNetworkWithHiddenNode:
    @pytest.fixture(scope="class", params=range(20))
    @staticmethod
    def data_and_result(request):
        seed = request.param
        network = build_random_network(seed, node_count=6)
        data = bn.sample(network, 40, seed=seed, missing=0.3)
        del data["N2"]

        with pytest.MonkeyPatch.context() as monkeypatch:
            if seed % 2:  # Compile a plan for each case, as on a large network.
                monkeypatch.setattr(junction_tree, "_FIXED_PLANNING_COST", -1e9)
            result = bn.fit(
                network, data, smoothing=seed % 3, restarts=2, max_iterations=15, tolerance=0
            )
        return data, result

    def test_objective_never_decreases(self, data_and_result):
        _, result = data_and_result
        assert all(np.diff(trace).min() > -1e-9 for trace in result.objective_traces)

    def test_selected_run_is_the_last_trace(self, data_and_result):
        _, result = data_and_result
        final_objectives = [trace[-1] for trace in result.objective_traces]
        assert final_objectives[-1] == approx(max(final_objectives), rel=1e-4)  # The tie tolerance.

    def test_likelihood_and_counts_match_enumeration(self, data_and_result):
        data, result = data_and_result
        network = result.network
        joints = []
        for row in range(40):
            evidence = {name: column[row] for name, column in data.items() if column[row]}
            joint = enumerate_joint(network, evidence)
            if joint.sum() > 0:
                joints.append(joint)

        assert result.log_likelihood == approx(sum(np.log(joint.sum()) for joint in joints))
        for node in network.nodes:
            family = (*node.parents, node.name)
            expected = sum(marginalise_joint(network, joint, *family) for joint in joints)
            assert_allclose(node.definition.counts, expected.sum(axis=-1).ravel(), atol=1e-9)


def test_em_does_not_underflow_on_hundreds_of_columns():
    network = build_star_network([0.3, 0.7], [(0.02, 0.98)] * 400)
    data = bn.sample(network, 60)
    expected = data.pop("C").count("1") / 60
    result = bn.fit(network, data, smoothing=0.01, restarts=1)
    assert get_second_state_probabilities(result, "C") == approx([expected], abs=1e-3)


@pytest.mark.parametrize(
    ("options", "locked_names", "expected"),
    [
        ({}, [], [1440 / 1783, 0]),
        ({"smoothing": 1}, ["N"], [0.76398872, 0.28807163]),
        ({"smoothing": 1}, [], [0.76025064, 0.28386144]),
    ],
)
def test_naive_bayes_posterior_matches_nationality_example(options, locked_names, expected):
    english_rows = ["00111", "10110", "11001", "11000", "01001", "00010"]
    scottish_rows = ["10011", "11001", "11110", "11010", "11011", "10110", "10100"]
    rows = [f"0{row}" for row in english_rows] + [f"1{row}" for row in scottish_rows]
    data = build_cases("NABCDE", dict.fromkeys(rows, 1))
    network = build_binary_network(N=("", [7 / 13]), **dict.fromkeys("ABCDE", ("N", [0.5, 0.5])))

    result = bn.fit(bn.lock(network, *locked_names), data, **options)

    prediction = bn.predict(result.network, build_cases("ABCDE", {"10110": 1, "01111": 1}), "N")
    assert prediction.probabilities[:, 1] == approx(expected, abs=1e-8)
