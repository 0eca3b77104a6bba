"""L-BFGS and conjugate gradients, against minima that are known in closed form."""

from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bnstudio.core.utils.optimisers import minimise_objective_task
from bnstudio.core.utils.tasks import run_task

DIMENSION = 8


class Options(NamedTuple):
    optimiser: str
    max_iterations: int = 500
    tolerance: float = 1e-14


class Quadratic:
    """The function w'Aw / 2 - b'w, with a random positive definite A."""

    def __init__(self):
        rng = np.random.default_rng(0)
        factor = rng.normal(size=(DIMENSION, DIMENSION))
        self.matrix = factor @ factor.T + np.eye(DIMENSION)
        self.vector = rng.normal(size=DIMENSION)

    def __call__(self, weights):
        product = self.matrix @ weights
        return weights @ product / 2 - self.vector @ weights, product - self.vector


@pytest.fixture(params=["lbfgs", "cg"])
def options(request):
    return Options(request.param)


def minimise(objective, options, preconditioner=None, on_progress=None):
    """Minimise `objective` from the origin."""
    if preconditioner is None:
        preconditioner = np.ones(DIMENSION)
    task = minimise_objective_task(objective, np.zeros(DIMENSION), options, preconditioner)
    return run_task(task, on_progress)


@pytest.mark.parametrize("is_preconditioned", [False, True])
def test_minimum_of_a_quadratic_solves_the_linear_system(options, is_preconditioned):
    quadratic = Quadratic()
    preconditioner = 1 / quadratic.matrix.diagonal() if is_preconditioned else None

    result = minimise(quadratic, options, preconditioner)

    assert result.has_converged
    assert_allclose(result.weights, np.linalg.solve(quadratic.matrix, quadratic.vector), atol=1e-6)


def test_minimum_of_a_poisson_loss_is_the_log_of_the_counts(options):
    counts = np.arange(1.0, DIMENSION + 1) ** 2

    def compute_loss_and_gradient(log_rates):
        rates = np.exp(log_rates)
        return rates.sum() - counts @ log_rates, rates - counts

    result = minimise(compute_loss_and_gradient, options)

    assert_allclose(result.weights, np.log(counts), atol=1e-5)


def test_objective_decreases_while_progress_increases(options):
    reports = []
    result = minimise(Quadratic(), options, on_progress=reports.append)

    fractions = [progress.fraction for progress in reports]
    assert (np.diff(result.objective_history) < 0).all()
    assert fractions == sorted(fractions)
    assert 0 < fractions[0] < fractions[-1] <= 1


def test_iteration_limit_stops_the_search_unconverged(options):
    result = minimise(Quadratic(), options._replace(max_iterations=2))
    assert not result.has_converged
    assert len(result.objective_history) == 3


def test_search_that_starts_at_the_minimum_converges_at_once(options):
    result = minimise(lambda weights: (weights @ weights, 2 * weights), options)
    assert result.has_converged
    assert result.objective_history == (0,)
