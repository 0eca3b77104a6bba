import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnstudio as bn
from tests.core.model.support import LEVELS, build_uniform_network, change_states, save_and_load

AGGREGATIONS = ["mean", "minimum", "maximum"]


def compute_ranked_cpt(weights, aggregation, spread):
    network = build_uniform_network(A=LEVELS, B=LEVELS, Y=LEVELS)
    return bn.set_ranked(network, "Y", weights, aggregation, spread).table("Y").values


@pytest.mark.parametrize(
    ("aggregation", "state_index"), [("mean", 1), ("minimum", 0), ("maximum", 2)]
)
def test_zero_spread_selects_aggregate_state(aggregation, state_index):
    cpt = compute_ranked_cpt({"A": 1, "B": 1}, aggregation, spread=0)
    assert cpt[0, 2, state_index] == 1


@pytest.mark.parametrize("aggregation", AGGREGATIONS)
def test_mean_state_is_monotonic_by_sign_of_weight(aggregation):
    means = compute_ranked_cpt({"A": 3, "B": -1}, aggregation, spread=0.2) @ np.arange(3)
    assert (np.diff(means, axis=0) >= -1e-12).all()
    assert (np.diff(means, axis=1) <= 1e-12).all()


@pytest.mark.parametrize("aggregation", AGGREGATIONS)
def test_row_matches_truncated_normal(aggregation):
    cpt = compute_ranked_cpt({"A": 3, "B": -1}, aggregation, spread=0.2)
    z_scores = (np.linspace(0, 1, 4) - 1 / 6) / 0.2
    masses = np.diff([math.erf(z_score / math.sqrt(2)) for z_score in z_scores])
    assert_allclose(cpt[0, 2], masses / masses.sum())


def test_yes_ranks_above_no():
    network = bn.set_ranked(build_uniform_network(A=["yes", "no"], Y=LEVELS), "Y", {"A": 1})
    assert network.table("Y").rows.argmax(axis=1).tolist() == [2, 0]


@pytest.mark.parametrize("name", ["A", "Y"])
@pytest.mark.parametrize(
    "change",
    [
        bn.StateChange.from_split(LEVELS, "high", ["high", "extreme"]),
        bn.StateChange.arranging(LEVELS, [*LEVELS, "extreme"]),
    ],
    ids=["split", "add"],
)
class TestNewState:
    @pytest.fixture
    def network(self):
        network = build_uniform_network(A=LEVELS, Y=LEVELS, Z=LEVELS)
        network = bn.set_table(network, "A", [0.2, 0.3, 0.5])
        network = bn.set_ranked(network, "Y", {"A": 1})
        return bn.set_ranked(network, "Z", {"Y": 2, "A": -1})

    def test_prior_of_descendant_is_unchanged(self, network, name, change):
        edited = change_states(network, name, change)
        assert bn.Engine(edited).query()["Z"] == approx(bn.Engine(network).query()["Z"])

    def test_project_file_keeps_spacing(self, network, name, change, tmp_path):
        edited = change_states(network, name, change)
        assert save_and_load(edited, tmp_path / "ranked.bnproj") == edited
