import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy.optimize import minimize

from bnstudio.core.tagging.corpus import Corpus
from bnstudio.core.tagging.options import TrainingOptions
from bnstudio.core.tagging.templates import parse_templates
from bnstudio.core.tagging.training import build_objective
from bnstudio.core.utils.optimisers import minimise_objective_task
from bnstudio.core.utils.tasks import run_task
from tests.core.tagging.synthetic_corpus import build_random_sentences

TEMPLATE_TEXT = "penalty = 0.3\nbias\nword[0]\n[near]\npenalty = 2\nword[-1]|word.shape[1]"


def build_test_objective(sentences, template_text=TEMPLATE_TEXT):
    return build_objective(Corpus.from_sentences(sentences), parse_templates(template_text))


@pytest.fixture(scope="module")
def objective():
    return build_test_objective(build_random_sentences(2))


@pytest.fixture(scope="module")
def scipy_optimum(objective):
    initial_parameters = np.zeros(len(objective.observed_counts))
    return minimize(objective, initial_parameters, jac=True, method="L-BFGS-B", tol=1e-14).x


@pytest.mark.parametrize("prefixes", ["BIIB", "BIES", ""])
def test_gradient_matches_finite_differences(prefixes):
    objective = build_test_objective(build_random_sentences(1, prefixes))
    parameters = np.random.default_rng(0).normal(size=len(objective.observed_counts))

    step_size = 1e-5
    expected_gradient = []
    for step in step_size * np.eye(len(parameters)):
        upper_loss, _ = objective(parameters + step)
        lower_loss, _ = objective(parameters - step)
        expected_gradient.append((upper_loss - lower_loss) / (2 * step_size))

    _, gradient = objective(parameters)
    assert_allclose(gradient, expected_gradient, atol=1e-6)


def test_weights_have_the_penalties_of_their_groups(objective):
    assert set(objective.penalties) == {0.3, 2}


def test_loss_matches_enumeration():
    sentences = [[("a", "X"), ("b", "Y"), ("a", "Y")], [("b", "X")]]
    encoded_sentences = [((0, 1, 0), (0, 1, 1)), ((1,), (0,))]
    boundary_code = 2
    objective = build_test_objective(sentences, "penalty = 0.5\nword[0]")
    parameters = np.random.default_rng(0).normal(size=len(objective.observed_counts))
    emission_scores = parameters[:4].reshape(2, 2)
    transition_scores = parameters[4:].reshape(3, 3)

    def compute_score(words, tags):
        transitions = transition_scores[(boundary_code, *tags), (*tags, boundary_code)]
        return emission_scores[words, tags].sum() + transitions.sum()

    expected_loss = 0.5 * parameters @ parameters
    for words, true_tags in encoded_sentences:
        paths = itertools.product((0, 1), repeat=len(words))
        log_partition = np.logaddexp.reduce([compute_score(words, path) for path in paths])
        expected_loss += log_partition - compute_score(words, true_tags)

    loss, _ = objective(parameters)
    assert loss == approx(expected_loss)


@pytest.mark.parametrize("optimiser", ["lbfgs", "cg"])
@pytest.mark.parametrize("initial_sd", [0, 1, 50])
def test_optimiser_descends_to_the_unique_optimum(objective, scipy_optimum, optimiser, initial_sd):
    parameter_count = len(objective.observed_counts)
    initial_parameters = np.random.default_rng(initial_sd).normal(0, initial_sd, parameter_count)
    options = TrainingOptions(optimiser=optimiser, tolerance=1e-13)

    task = minimise_objective_task(objective, initial_parameters, options, np.ones(parameter_count))
    result = run_task(task)

    assert result.has_converged
    assert (np.diff(result.objective_history) < 0).all()
    assert_allclose(result.weights, scipy_optimum, atol=1e-4)
