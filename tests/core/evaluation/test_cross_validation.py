"""k-fold cross-validation of a network as a classifier."""

import numpy as np
from pytest import approx

import bnstudio as bn
from tests.support import build_binary_network


def test_learned_network_is_about_as_accurate_as_the_generating_one(asia):
    data = bn.sample(asia.network, 3000, missing=0.05)
    result = bn.cross_validate(data, "Bronchitis", method="tabu")
    assert result.accuracy == approx(0.82, abs=0.03)


def test_refitted_network_is_about_as_accurate_as_the_generating_one(asia):
    data = bn.sample(asia.network, 3000, missing=0.05)
    result = bn.cross_validate(data, "Bronchitis", asia.network)
    assert result.accuracy == approx(0.82, abs=0.03)


def test_supervised_discretisation_and_structure_do_not_leak_held_out_rows():
    rng = np.random.default_rng(0)
    data = {f"x{index}": rng.normal(size=120) for index in range(30)}
    data["y"] = rng.integers(2, size=120)
    supervised_bins = {"bins": {"method": "supervised", "against": "y"}}
    columns = {f"x{index}": supervised_bins for index in range(15)}

    result = bn.cross_validate(data, "y", method="tan", columns=columns)

    assert result.accuracy < 0.6


def test_row_with_a_frequency_weight_is_split_across_folds():
    data = {"A": list("xxyy"), "T": list("pqpq"), "NumCases": [90, 10, 10, 90]}
    result = bn.cross_validate(data, "T", folds=4)
    assert result.confusion.tolist() == [[90, 10], [10, 90]]


def test_folds_do_not_depend_on_row_order(asia):
    data = bn.sample(asia.network, 300)
    data["x"] = np.random.default_rng(0).normal(size=300)
    reversed_data = {name: cells[::-1] for name, cells in data.items()}

    result = bn.cross_validate(data, "Smoker", method="tan")
    reversed_result = bn.cross_validate(reversed_data, "Smoker", method="tan")

    assert reversed_result.log_loss == approx(result.log_loss)


def test_impossible_held_out_row_counts_as_misclassified():
    network = build_binary_network(A=("", [0.5]), B=("", [1]))
    network = bn.lock(network, "B")
    data = {"A": list("0000"), "B": list("0011")}

    result = bn.cross_validate(data, "A", network, folds=2)

    assert result.accuracy == 0.5
    assert "probability zero to 2 held-out rows" in result.warnings[-1]


def test_unconverged_em_is_reported_once(asia):
    data = bn.sample(asia.network, 100, missing=0.3)
    result = bn.cross_validate(data, "Bronchitis", asia.network, folds=2, max_iterations=1)
    assert sum("converge" in warning for warning in result.warnings) == 1
