"""Interpreted kernels give the same results as compiled ones."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bnstudio as bn
from bnstudio import package_data
from bnstudio.core.inference.temporal.chain_kernels import add_rows_by_code, sum_rows_by_code
from bnstudio.core.utils.jit.kernel import Kernel, kernel
from tests.support import (
    assert_matches_enumeration,
    build_grid_network,
    build_hmm,
    build_random_hybrid_network,
    build_random_network,
    build_star_network,
    sample_evidence,
)


def run_in_both_tiers(compute):
    """Return the result of `compute()` with compiled kernels, and with interpreted ones."""
    compiled = compute()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Kernel, "__call__", Kernel.interpret)
        interpreted = compute()
    return compiled, interpreted


@kernel
def evaluate_out_of_domain(zero, large):
    return math.log(zero), math.exp(large), 1 / math.exp(-large), math.log(-large)


def test_domain_errors_give_ieee_values():
    for values in run_in_both_tiers(lambda: evaluate_out_of_domain(0.0, 1e4)):
        np.testing.assert_equal(values, (-math.inf, math.inf, math.inf, math.nan))
        assert {type(value) for value in values} == {float}


@pytest.mark.parametrize("seed", range(20))
def test_exact_posteriors_match_enumeration(seed):
    network = build_random_network(seed)
    evidence = sample_evidence(network, seed, ("observed", "not", "likelihood"))
    for beliefs in run_in_both_tiers(lambda: bn.Engine(network).query(evidence)):
        assert_matches_enumeration(beliefs, network, evidence)


def test_evidence_that_underflows_matches_the_closed_form():
    network = build_star_network([0.5, 0.5], [(1e-100, 2e-100)] * 5)
    evidence = {f"X{index}": "1" for index in range(5)}
    for beliefs in run_in_both_tiers(lambda: bn.Engine(network).query(evidence)):
        assert beliefs["C"]["1"] == pytest.approx(32 / 33)
        assert beliefs.log_evidence == pytest.approx(math.log(16.5) - 500 * math.log(10))


def test_impossible_evidence_names_the_conflict(asia):
    def find_conflict():
        with pytest.raises(bn.ImpossibleEvidenceError) as error_info:
            bn.Engine(asia.network).query({"Tuberculosis": "yes", "Either": "no"})
        return set(error_info.value.conflict)

    compiled, interpreted = run_in_both_tiers(find_conflict)
    assert interpreted == compiled == {"Tuberculosis", "Either"}


@pytest.mark.parametrize("side_length", [3, 8])
def test_junction_trees_are_identical(side_length):
    def find_cliques():
        return bn.Engine(build_grid_network(side_length)).cliques()

    compiled, interpreted = run_in_both_tiers(find_cliques)
    assert interpreted == compiled


def test_tied_explanations_are_ranked_identically():
    network = build_star_network([0.5, 0.5], [(0.5, 0.5), (0.3, 0.7), (0.7, 0.3)])

    def rank_explanations():
        explanations = bn.Engine(network).explanations(count=16)
        return [explanation.states for explanation in explanations]

    compiled, interpreted = run_in_both_tiers(rank_explanations)
    assert interpreted == compiled


@pytest.mark.parametrize("method", ["likelihood-weighting", "gibbs", "loopy", "mean-field"])
def test_approximate_posteriors_agree(method):
    network = build_random_network(3)
    evidence = sample_evidence(network, 3)

    def compute_marginals():
        engine = bn.Engine(network, method, samples=200, burn_in=5)
        return engine.query(evidence).marginals

    compiled, interpreted = run_in_both_tiers(compute_marginals)
    assert_allclose(interpreted, compiled, atol=1e-9)


@pytest.mark.parametrize("path", package_data.list_examples(), ids=lambda path: path.stem)
def test_posteriors_of_each_example_agree(path):
    network = bn.load(path).network
    compiled, interpreted = run_in_both_tiers(lambda: bn.Engine(network, slices=3).query())
    for name in compiled:
        assert interpreted[name] == pytest.approx(compiled[name], rel=1e-9, abs=1e-12)


def test_seeded_samples_are_identical():
    network = build_random_network(1)
    compiled, interpreted = run_in_both_tiers(lambda: bn.sample(network, 50, seed=7))
    assert interpreted == compiled


@pytest.mark.parametrize(
    "network",
    [
        build_hmm([0.6, 0.4], [[0.7, 0.3], [0.2, 0.8]], [[0.9, 0.1], [0.3, 0.7]]),
        build_random_hybrid_network(0, discrete_count=0, continuous_count=3, max_lag=1),
        build_random_hybrid_network(1, discrete_count=1, continuous_count=2, max_lag=1),
    ],
    ids=["hidden-markov", "kalman", "switching"],
)
def test_em_log_likelihoods_on_a_time_series_agree(network):
    data = bn.sample(network, 12, missing=0.3)
    compiled, interpreted = run_in_both_tiers(lambda: bn.fit(network, data, max_iterations=2))
    assert interpreted.log_likelihood == pytest.approx(compiled.log_likelihood, rel=1e-9)


def test_large_state_codes_do_not_overflow():
    # The offset of this code's row does not fit in the codes' 16 bits.
    codes = np.array([9_999], np.int16)
    rows = np.arange(10_001 * 8.0).reshape(-1, 8)

    def gather_and_scatter():
        scores = np.zeros((1, 8))
        add_rows_by_code(scores, codes, rows)
        sums = sum_rows_by_code(scores, codes, len(rows))
        return sums[-1].tolist()

    compiled, interpreted = run_in_both_tiers(gather_and_scatter)
    assert interpreted == compiled == rows[-1].tolist()


def test_structure_scores_agree():
    data = bn.sample(build_random_network(2, node_count=5), 200)
    compiled, interpreted = run_in_both_tiers(lambda: bn.learn(data, method="hill-climbing"))
    assert interpreted.score == pytest.approx(compiled.score, rel=1e-9)


def test_trained_taggers_predict_the_same_tags():
    sentences = [[("pump", "PART"), ("leaks", "FAULT")], [("seal", "PART"), ("worn", "FAULT")]]

    def train_and_tag():
        tagger = bn.train_tagger(sentences, max_iterations=5).tagger
        return tagger.tag(["pump", "worn"])

    compiled, interpreted = run_in_both_tiers(train_and_tag)
    assert interpreted == compiled == ["PART", "FAULT"]
