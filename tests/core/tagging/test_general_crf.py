import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

import bnstudio as bn
from bnstudio.core.inference.temporal.forward_backward import LinearChain
from bnstudio.core.tagging.general_crf import GeneralCRF


def build_indicator_matrices(crf, state_counts, links, joint_states):
    """Return 0/1 matrices that select the unary scores and the pair scores of each joint state."""
    unary_indicators = np.zeros((len(joint_states), crf.state_offsets[-1]))
    pair_indicators = np.zeros((len(joint_states), crf.pair_offsets[-1]))
    for row, states in enumerate(joint_states):
        unary_indicators[row, crf.state_offsets[:-1] + states] = 1
        for (i, j), offset in zip(links, crf.pair_offsets[:-1], strict=True):
            pair_indicators[row, offset + states[i] * state_counts[j] + states[j]] = 1
    return unary_indicators, pair_indicators


@pytest.mark.parametrize("score_sd", [1, 100])
@pytest.mark.parametrize("seed", range(10))
def test_inference_matches_enumeration(seed, score_sd):
    rng = np.random.default_rng(seed)
    state_counts = rng.integers(1, 5, 5).tolist()
    link_probability = seed / 10
    pairs = itertools.combinations(range(len(state_counts)), 2)
    links = [pair for pair in pairs if rng.random() < link_probability]
    crf = GeneralCRF(state_counts, links)
    case_weights = rng.random(3)
    unary_scores = rng.normal(0, score_sd, (len(case_weights), sum(state_counts)))
    pair_scores = rng.normal(0, score_sd, crf.pair_offsets[-1])

    joint_states = np.array(list(np.ndindex(*state_counts)))
    unary_indicators, pair_indicators = build_indicator_matrices(
        crf, state_counts, links, joint_states
    )
    joint_scores = unary_scores @ unary_indicators.T + pair_indicators @ pair_scores
    log_partitions = np.logaddexp.reduce(joint_scores, axis=1)
    masses = np.exp(joint_scores - log_partitions[:, None]) * case_weights[:, None]

    expectations = crf.compute_expectations(unary_scores, pair_scores, case_weights)
    assert_allclose(expectations.log_partitions, log_partitions)
    assert_allclose(expectations.marginals, masses @ unary_indicators, atol=1e-10)
    assert_allclose(expectations.pair_marginals, masses.sum(axis=0) @ pair_indicators, atol=1e-10)
    map_states = crf.find_map_states(unary_scores, pair_scores)
    assert_array_equal(map_states, joint_states[joint_scores.argmax(axis=1)])


def test_chain_structure_matches_linear_chain_inference():
    length = 40
    state_count = 8
    rng = np.random.default_rng(0)
    emission_scores = rng.normal(size=(length, state_count))
    transition_scores = rng.normal(size=(state_count, state_count))
    offsets = np.array([0, length])
    chain = LinearChain(transition_scores)
    expected = chain.compute_marginals(emission_scores, offsets)

    crf = GeneralCRF([state_count] * length, list(itertools.pairwise(range(length))))
    unary_scores = emission_scores.reshape(1, -1)
    pair_scores = np.tile(transition_scores.ravel(), length - 1)
    expectations = crf.compute_expectations(unary_scores, pair_scores, np.ones(1))
    pair_marginals = expectations.pair_marginals.reshape(length - 1, state_count, state_count)
    [map_states] = crf.find_map_states(unary_scores, pair_scores)

    assert expectations.log_partitions == approx(expected.log_normalisers)
    assert_allclose(expectations.marginals.reshape(length, state_count), expected.marginals)
    assert_allclose(pair_marginals.sum(axis=0), expected.transition_counts)
    assert_array_equal(map_states, chain.find_viterbi_paths(emission_scores, offsets))


def test_graph_that_exceeds_the_memory_limit_is_rejected():
    complete_graph = list(itertools.combinations(range(14), 2))
    with pytest.raises(bn.LimitError):
        GeneralCRF([10] * 14, complete_graph)
