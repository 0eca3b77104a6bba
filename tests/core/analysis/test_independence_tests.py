"""Statistical tests of the implied independences."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bnstudio as bn
from tests.support import build_binary_network, build_random_hybrid_network


@pytest.fixture(scope="module", params=["discrete", "hybrid"])
def sampled_network(request):
    """Return a network, a sample from it with missing values, and one of its arcs."""
    if request.param == "discrete":
        network = bn.load(bn.example("asia")).network
        arc = ("Smoker", "Bronchitis")
    else:
        network = build_random_hybrid_network(1)
        arc = network.arcs[-1]
    return network, bn.sample(network, 4000, seed=1, missing=0.1), arc


def test_true_graph_is_not_rejected(sampled_network):
    network, data, _ = sampled_network
    assert not bn.independences(network, data).rejected


def test_missing_arc_is_rejected(sampled_network):
    network, data, arc = sampled_network
    result = bn.independences(bn.remove_arc(network, *arc), data)
    rejected_pairs = [{test.statement.first, test.statement.second} for test in result.rejected]
    assert set(arc) in rejected_pairs


def test_p_value_is_the_larger_of_the_g_test_and_pearsons():
    counts = np.array([[30, 12], [18, 25]])
    data = {"A": [], "B": []}
    for (a, b), count in np.ndenumerate(counts):
        data["A"] += [str(a)] * count
        data["B"] += [str(b)] * count
    network = build_binary_network(A=("", [0.5]), B=("", [0.5]))

    [test] = bn.independences(network, data).tests
    g_test = stats.chi2_contingency(counts, correction=False, lambda_="log-likelihood")
    pearson_test = stats.chi2_contingency(counts, correction=False, lambda_="pearson")
    assert test.p_value == approx(max(g_test.pvalue, pearson_test.pvalue))
