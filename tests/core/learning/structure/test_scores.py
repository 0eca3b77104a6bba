"""Structure scores, and the validation of constraints."""

import math

import pytest
from pytest import approx

import bnstudio as bn
from tests.core.learning.support import build_correlated_pair

PAIR = build_correlated_pair()
FORWARD_ARC = ("A", "B")
BACKWARD_ARC = ("B", "A")


@pytest.mark.parametrize(
    ("score", "expected"),
    [
        ("bic", [-18.440843, -15.864211, -15.864211]),
        ("bdeu", [-18.935761, -16.392349, -16.392349]),
        ("k2", [-18.163169, -15.908374, -15.993532]),
    ],
)
def test_scores_of_two_node_graphs_match_closed_form(score, expected):
    forbidden_lists = [[FORWARD_ARC, BACKWARD_ARC], [BACKWARD_ARC], [FORWARD_ARC]]
    scores = [bn.learn(PAIR, score=score, forbidden=arcs).score for arcs in forbidden_lists]
    assert scores == approx(expected, abs=1e-6)


@pytest.mark.parametrize("score", ["bic", "bdeu", "k2"])
def test_empty_graph_gives_warning(score):
    result = bn.learn(PAIR, score=score, forbidden=[FORWARD_ARC, BACKWARD_ARC])
    assert "no arcs at all" in result.warnings[0]


@pytest.mark.parametrize("score", ["bic", "bdeu", "k2"])
def test_reversible_arc_follows_column_order_and_is_reported_as_undirected(score):
    result = bn.learn(PAIR, score=score)
    assert result.arcs == (FORWARD_ARC,)
    assert result.undirected == {FORWARD_ARC}


def test_light_bic_penalises_parameters_and_arcs():
    bic = bn.learn(PAIR, score="bic", required=[FORWARD_ARC]).score
    light_bic = bn.learn(PAIR, score="light-bic", required=[FORWARD_ARC]).score
    # The graph has three free parameters and one arc.
    assert light_bic - bic == approx((3 / 2 - 3 / 6 - 3 / 4) * math.log(len(PAIR["A"])))


def test_arc_that_is_required_and_forbidden_is_rejected():
    with pytest.raises(bn.ModelError, match="is required, but"):
        bn.learn(PAIR, required=[FORWARD_ARC], forbidden=[FORWARD_ARC])


def test_cycle_of_required_arcs_is_rejected():
    with pytest.raises(bn.CycleError):
        bn.learn(PAIR, required=[FORWARD_ARC, BACKWARD_ARC])


@pytest.mark.parametrize("tier", [1, 2])
def test_single_tier_precedes_or_follows_all_other_nodes(asia, tier):
    data = bn.sample(asia.network, 3000)
    network = bn.learn(data, columns={"Either": {"tier": tier}}).network
    excluded_neighbours = network["Either"].parents if tier == 1 else network.children["Either"]
    assert not excluded_neighbours
