import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnstudio as bn
from tests.support import get_corpus_path


def build_frame(values):
    return pd.DataFrame(values, columns=[f"x{index}" for index in range(values.shape[1])])


@pytest.fixture(scope="module")
def iris():
    return bn.read_table(get_corpus_path("iris.csv", "tables"))


def test_pca_matches_eigendecomposition_of_the_correlation_matrix(clustered_table):
    eigenvalues, eigenvectors = np.linalg.eigh(clustered_table[["x0", "x1", "x2"]].corr())
    variances = eigenvalues[::-1]
    components = eigenvectors.T[::-1]

    result = bn.explore(clustered_table)

    assert result.scree_variance_ratios == approx(variances / 3)
    assert np.abs(result.loadings) == approx(np.abs(components[:2]))
    assert result.scores.var(axis=0) == approx(variances[:2])


def test_iris_principal_components_match_published_values(iris):
    assert bn.explore(iris, standardise=False).shares == approx([0.9246, 0.0531], abs=1e-4)


def test_iris_canonical_variates_match_published_values(iris):
    result = bn.explore(iris, "canonical-variates", by="Species")
    assert result.shares == approx([0.9912, 0.0088], abs=1e-4)


@pytest.mark.parametrize("method", ["ppca", "factor-analysis"])
def test_latent_model_recovers_the_generating_factors(method):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(800, 2))
    loadings = np.kron(np.eye(2), np.ones(4))
    values = factors @ loadings + 0.6 * rng.normal(size=(800, 8))

    result = bn.explore(build_frame(values), method, standardise=False)

    assert len(result.component_names) == 2
    # The loadings are identified only up to rotation, so compare the implied covariances.
    assert result.loadings.T @ result.loadings == approx(loadings.T @ loadings, abs=0.15)


def test_ica_recovers_mixed_sources():
    sources = np.random.default_rng(0).uniform(-1, 1, (1000, 2))
    mixtures = sources @ [[1, 0.7], [0.4, 1]]
    scores = bn.explore(build_frame(mixtures), "ica").scores
    correlations = np.corrcoef(scores.T, sources.T)[:2, 2:]
    assert np.abs(correlations).max(axis=1) == approx([1, 1], abs=0.01)


def test_fisher_direction_matches_closed_form():
    classes = np.arange(400) % 2
    values = np.random.default_rng(0).normal(size=(400, 2)) @ [[1, 0.9], [0, 0.4]]
    values[:, 0] += classes
    first_class = values[classes == 0]
    second_class = values[classes == 1]
    within_class_scatter = np.cov(first_class.T) + np.cov(second_class.T)
    mean_difference = second_class.mean(axis=0) - first_class.mean(axis=0)
    expected = np.linalg.solve(within_class_scatter, mean_difference)

    table = build_frame(values).assign(side=classes)
    [direction] = bn.explore(table, "fisher", by="side", standardise=False).loadings

    assert direction[0] / direction[1] == approx(expected[0] / expected[1])


@pytest.mark.parametrize("method", ["k-means", "mixture"])
def test_clustering_recovers_the_count_sizes_and_centres(clustered_table, method):
    result = bn.explore(clustered_table, method)
    assert result.shares == approx([1 / 2, 1 / 3, 1 / 6])
    assert result.loadings[2] == approx([0, 8, 100], abs=2)
