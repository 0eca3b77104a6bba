"""Marginals, Viterbi paths and k-best paths of a linear chain."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

from bnstudio.core.inference.temporal.forward_backward import LinearChain


def pad_scores(chain, scores):
    """Return `scores` with columns of -inf up to the chain's padded state count."""
    rows = np.full((len(scores), chain.padded_state_count), -np.inf)
    rows[:, : chain.state_count] = scores
    return rows


def enumerate_paths(scores, transition_scores):
    """Return every state sequence, and the score of each."""
    paths = list(itertools.product(range(len(transition_scores)), repeat=len(scores)))
    path_scores = [
        scores[range(len(path)), path].sum() + transition_scores[path[:-1], path[1:]].sum()
        for path in paths
    ]
    return np.array(paths), np.array(path_scores)


@pytest.mark.parametrize("score_sd", [1, 30, 2000])
@pytest.mark.parametrize("seed", range(12))
def test_chain_inference_matches_enumeration(seed, score_sd):
    rng = np.random.default_rng(seed)
    state_count = [1, 2, 3, 8, 9, 17][seed % 6]
    forbidden_fraction = 0.3 if seed > 5 else 0
    transition_scores = rng.normal(0, score_sd, (state_count, state_count))
    is_forbidden = rng.random(transition_scores.shape) < forbidden_fraction
    np.fill_diagonal(is_forbidden, False)
    transition_scores[is_forbidden] = -np.inf
    lengths = (3, 1, 2, 6 if state_count < 4 else 3)
    sequences = [rng.normal(0, score_sd, (length, state_count)) for length in lengths]

    chain = LinearChain(transition_scores)
    starts = np.cumsum([0, *lengths])
    scores = pad_scores(chain, np.concatenate(sequences))
    posterior = chain.compute_marginals(scores, starts)
    viterbi_states = chain.find_viterbi_paths(scores, starts)

    expected_counts = np.zeros_like(transition_scores)
    for index, sequence in enumerate(sequences):
        rows = slice(starts[index], starts[index + 1])
        paths, path_scores = enumerate_paths(sequence, transition_scores)
        log_normaliser = np.logaddexp.reduce(path_scores)
        probabilities = np.exp(path_scores - log_normaliser)
        marginals = [np.bincount(states, probabilities, state_count) for states in paths.T]
        np.add.at(expected_counts, (paths[:, :-1], paths[:, 1:]), probabilities[:, None])

        assert posterior.log_normalisers[index] == approx(log_normaliser, rel=1e-12)
        assert_allclose(posterior.marginals[rows, :state_count], marginals, atol=1e-10)
        assert list(viterbi_states[rows]) == list(paths[path_scores.argmax()])

        best_paths = list(chain.iter_k_best_paths(scores[rows], 30))
        finite_scores = sorted(path_scores[path_scores > -np.inf], reverse=True)
        assert [score for score, _ in best_paths] == approx(finite_scores[:30])
        assert len({tuple(path) for _, path in best_paths}) == len(best_paths)
    assert_allclose(posterior.transition_counts, expected_counts, atol=1e-10)


@pytest.mark.parametrize(
    ("is_constrained", "expected_path", "log_normaliser", "probability"),
    [(False, [0, 2], 4.713962, 0.489700), (True, [0, 1], 3.824011, 0.438669)],
)
def test_forbidden_transition_is_excluded(
    is_constrained, expected_path, log_normaliser, probability
):
    scores = np.array([[2, 0.5, 0], [0, 1, 2]])
    transition_scores = np.zeros((3, 3))
    if is_constrained:
        scores[0, 2] = transition_scores[0, 2] = -np.inf
    chain = LinearChain(transition_scores)
    starts = np.array([0, 2])
    rows = pad_scores(chain, scores)
    score, best_path = next(chain.iter_k_best_paths(rows, 1))
    assert best_path == list(chain.find_viterbi_paths(rows, starts)) == expected_path
    assert chain.compute_marginals(rows, starts).log_normalisers[0] == approx(
        log_normaliser, abs=1e-6
    )
    assert np.exp(score - log_normaliser) == approx(probability, abs=1e-6)


def test_large_scores_do_not_overflow():
    chain = LinearChain(np.zeros((2, 2)))
    posterior = chain.compute_marginals(pad_scores(chain, [[1000, 999]]), np.array([0, 1]))
    assert posterior.marginals[0, :2] == approx([0.731059, 0.268941], abs=1e-6)
    assert posterior.log_normalisers[0] == approx(1000.313262, abs=1e-6)


def test_state_recovers_after_its_probability_underflows():
    chain = LinearChain(np.array([[0, -np.inf], [-np.inf, 0]]))
    scores = np.repeat([[0, -2.0], [-2.0, 0], [0, -2.0]], [500, 1001, 500], axis=0)
    posterior = chain.compute_marginals(pad_scores(chain, scores), np.array([0, len(scores)]))
    assert_allclose(posterior.marginals[:, 1], 1 / (1 + np.exp(-2)), rtol=1e-9)
