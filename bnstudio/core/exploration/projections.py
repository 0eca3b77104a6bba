"""Projection and clustering methods for a numeric matrix.

To add a method, write a function that fits it, and add an entry to `EXPLORATION_METHODS`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
lazy from scipy.stats import multivariate_normal
lazy from sklearn.cluster import KMeans
lazy from sklearn.decomposition import PCA, FactorAnalysis, FastICA
lazy from sklearn.metrics import silhouette_score
lazy from sklearn.mixture import GaussianMixture

from bnstudio.core.errors import DataError
from bnstudio.core.utils.array_types import FloatArray, IntArray
lazy from bnstudio.core.evaluation.estimators import LinearDiscriminantClassifier

MAX_COMPONENTS = 50
BIC_CRITERION = "BIC"
SILHOUETTE_CRITERION = "Silhouette"

_MAX_SILHOUETTE_ROWS = 2000
_WORST_SILHOUETTE = -1.0
_MAX_FULL_COVARIANCE_FEATURES = 20
_MIN_CLASS_MEAN_RANGE = 1e-12

# Variance floors, as fractions of the features' mean variance and least positive variance.
_NOISE_VARIANCE_FLOOR = 1e-6
_MIXTURE_VARIANCE_FLOOR = 1e-3


class ProjectionInput(NamedTuple):
    """The data to which a method is fitted.

    Attributes
    ----------
    feature_matrix
        Encoded rows in random order, with shape (rows, features) and no missing values.
    class_labels
        The class code of each row, or NaN if it is missing. Only supervised methods read it.
    """

    feature_matrix: FloatArray
    class_labels: FloatArray
    seed: int


class FittedProjection(NamedTuple):
    """A fitted projection or clustering.

    Attributes
    ----------
    transform
        Maps a feature matrix to scores, with shape (rows, components). For a clustering, these are
        the first two principal components.
    loadings
        The components or the cluster centres, with shape (count, features).
    fractions
        The fraction of the variance that each component explains, or of the rows in each cluster.
    selection_cost
        The BIC or the negated silhouette, so that a lower cost means a better count.
    assign_clusters
        Maps a feature matrix to cluster indices. None for a projection.
    """

    transform: Callable[[FloatArray], FloatArray]
    loadings: FloatArray
    fractions: FloatArray
    selection_cost: float = 0.0
    assign_clusters: Callable[[FloatArray], IntArray] | None = None


class ExplorationMethod(NamedTuple):
    """An entry of `EXPLORATION_METHODS`.

    Attributes
    ----------
    fit
        Fits the method with a given number of components or clusters.
    component_prefix
        The name of a component without its number, such as "PC".
    criterion
        The criterion that selects the count if the user gives none, or "" to use `default_count`.
    is_supervised
        Whether the method needs class labels.
    """

    title: str
    fit: Callable[[ProjectionInput, int], FittedProjection]
    component_prefix: str
    criterion: str = ""
    default_count: int = 2
    is_supervised: bool = False
    is_clustering: bool = False


def fit_pca(data: ProjectionInput, component_count: int) -> FittedProjection:
    """Fit `component_count` principal components, or as many as the matrix's shape allows."""
    component_count = min(component_count, *data.feature_matrix.shape)
    pca = PCA(component_count, random_state=data.seed).fit(data.feature_matrix)
    return FittedProjection(pca.transform, pca.components_, pca.explained_variance_ratio_)


def _fit_probabilistic_pca(data: ProjectionInput, component_count: int) -> FittedProjection:
    """Fit probabilistic PCA by Tipping and Bishop's closed-form maximum likelihood solution."""
    row_count, feature_count = data.feature_matrix.shape
    pca = PCA(component_count, random_state=data.seed).fit(data.feature_matrix)

    # scikit-learn divides variances by n − 1, and maximum likelihood divides them by n.
    variance_scale = 1 - 1 / row_count
    signal_variances = np.maximum(pca.explained_variance_ - pca.noise_variance_, 0)
    loadings = pca.components_ * np.sqrt(variance_scale * signal_variances)[:, None]
    noise_variances = np.full(feature_count, variance_scale * pca.noise_variance_)
    return _build_latent_projection(data, loadings, noise_variances, noise_parameter_count=1)


def _fit_factor_analysis(data: ProjectionInput, factor_count: int) -> FittedProjection:
    model = FactorAnalysis(factor_count, max_iter=200, rotation="varimax", random_state=data.seed)
    model.fit(data.feature_matrix)
    loadings = _canonicalise_loadings(model.components_)
    feature_count = data.feature_matrix.shape[1]
    return _build_latent_projection(
        data, loadings, model.noise_variance_, noise_parameter_count=feature_count
    )


def _build_latent_projection(
    data: ProjectionInput,
    loadings: FloatArray,
    noise_variances: FloatArray,
    noise_parameter_count: int,
) -> FittedProjection:
    """Return the projection of the model x = mean + loadingsᵀ z + noise, z ~ Normal(0, I).

    The scores are the posterior means of z, and the selection cost is the BIC.
    """
    matrix = data.feature_matrix
    mean = matrix.mean(axis=0)
    min_noise_variance = _NOISE_VARIANCE_FLOOR * matrix.var(axis=0).mean()
    covariance = loadings.T @ loadings + np.diag(np.maximum(noise_variances, min_noise_variance))
    score_weights = np.linalg.solve(covariance, loadings.T)

    distribution = multivariate_normal(mean, covariance, allow_singular=True)
    log_likelihood = distribution.logpdf(matrix).sum()
    # A rotation of z leaves the likelihood unchanged, so its parameters do not count.
    factor_count = len(loadings)
    rotation_parameter_count = factor_count * (factor_count - 1) / 2
    parameter_count = loadings.size - rotation_parameter_count + noise_parameter_count
    bic = parameter_count * np.log(len(matrix)) - 2 * log_likelihood

    return FittedProjection(
        transform=lambda rows: (rows - mean) @ score_weights,
        loadings=loadings,
        fractions=_compute_variance_fractions(loadings, matrix),
        selection_cost=bic,
    )


def _fit_ica(data: ProjectionInput, component_count: int) -> FittedProjection:
    ica = FastICA(component_count, max_iter=500, random_state=data.seed).fit(data.feature_matrix)
    loadings = _canonicalise_loadings(ica.mixing_.T)
    unmixing_matrix = np.linalg.pinv(loadings)
    return FittedProjection(
        transform=lambda rows: (rows - ica.mean_) @ unmixing_matrix,
        loadings=loadings,
        fractions=_compute_variance_fractions(loadings, data.feature_matrix),
    )


def _fit_discriminants(data: ProjectionInput, component_count: int) -> FittedProjection:
    """Fit linear discriminants to the labelled rows. Fractions are of between-class variance."""
    is_labelled = ~np.isnan(data.class_labels)
    labels = data.class_labels[is_labelled].astype(np.int64)
    if not 1 < len(np.unique(labels)) < len(labels):
        raise DataError(
            "Discriminant analysis needs a column with two or more class labels, and more labelled "
            "rows than classes."
        )

    lda = LinearDiscriminantClassifier().fit(data.feature_matrix[is_labelled], labels)
    if np.ptp(lda.means_, axis=0).max() < _MIN_CLASS_MEAN_RANGE:
        raise DataError("The classes have the same means, so no direction separates them.")
    return FittedProjection(
        transform=lambda rows: lda.transform(rows)[:, :component_count],
        loadings=lda.scalings_.T[:component_count],
        fractions=lda.explained_variance_ratio_[:component_count],
    )


def _fit_k_means(data: ProjectionInput, cluster_count: int) -> FittedProjection:
    model = KMeans(cluster_count, n_init=5, random_state=data.seed).fit(data.feature_matrix)

    # The silhouette takes quadratic time, so it is estimated from the first rows.
    sample_rows = data.feature_matrix[:_MAX_SILHOUETTE_ROWS]
    sample_labels = model.labels_[:_MAX_SILHOUETTE_ROWS]
    if 1 < len(set(sample_labels)) < len(sample_labels):
        silhouette = silhouette_score(sample_rows, sample_labels)
    else:
        silhouette = _WORST_SILHOUETTE  # It is undefined.
    return _build_clustering(data, model.predict, model.cluster_centers_, -silhouette)


def _fit_gaussian_mixture(data: ProjectionInput, cluster_count: int) -> FittedProjection:
    matrix = data.feature_matrix
    covariance_type = "full" if matrix.shape[1] <= _MAX_FULL_COVARIANCE_FEATURES else "diag"
    # The floor keeps a cluster from collapsing onto identical rows.
    variances = matrix.var(axis=0)
    variance_floor = _MIXTURE_VARIANCE_FLOOR * variances[variances > 0].min()

    model = GaussianMixture(
        cluster_count,
        covariance_type=covariance_type,
        reg_covar=variance_floor,
        n_init=2,
        random_state=data.seed,
    )
    model.fit(matrix)
    return _build_clustering(data, model.predict, model.means_, model.bic(matrix))


def _build_clustering(
    data: ProjectionInput,
    predict_labels: Callable[[FloatArray], IntArray],
    centres: FloatArray,
    selection_cost: float,
) -> FittedProjection:
    """Return a clustering whose clusters are renumbered in descending order of size."""
    sizes = np.bincount(predict_labels(data.feature_matrix), minlength=len(centres))
    order = np.argsort(-sizes, kind="stable")
    ranks = order.argsort()
    return FittedProjection(
        transform=fit_pca(data, 2).transform,
        loadings=centres[order],
        fractions=sizes[order] / sizes.sum(),
        selection_cost=selection_cost,
        assign_clusters=lambda rows: ranks[predict_labels(rows)],
    )


def _compute_variance_fractions(loadings: FloatArray, matrix: FloatArray) -> FloatArray:
    """Return the fraction of the total variance that each unit-variance component explains."""
    fractions: FloatArray = (loadings**2).sum(axis=1) / matrix.var(axis=0).sum()
    return fractions


def _canonicalise_loadings(loadings: FloatArray) -> FloatArray:
    """Sort the components by descending norm, and make the largest entry of each positive."""
    largest_columns = np.abs(loadings).argmax(axis=1)
    signs = np.sign(loadings[np.arange(len(loadings)), largest_columns])
    signed_loadings: FloatArray = loadings * signs[:, None]
    order = np.argsort(-(loadings**2).sum(axis=1))
    return signed_loadings[order]


EXPLORATION_METHODS = {
    "pca": ExplorationMethod("Principal components", fit_pca, "PC"),
    "ppca": ExplorationMethod(
        "Probabilistic PCA", _fit_probabilistic_pca, "PPC", criterion=BIC_CRITERION
    ),
    "factor-analysis": ExplorationMethod(
        "Factor analysis", _fit_factor_analysis, "Factor ", criterion=BIC_CRITERION
    ),
    "ica": ExplorationMethod("Independent components", _fit_ica, "IC"),
    "fisher": ExplorationMethod(
        "Fisher's discriminant",
        _fit_discriminants,
        "Discriminant ",
        default_count=1,
        is_supervised=True,
    ),
    "canonical-variates": ExplorationMethod(
        "Canonical variates", _fit_discriminants, "CV", is_supervised=True
    ),
    "k-means": ExplorationMethod(
        "k-means", _fit_k_means, "Cluster ", criterion=SILHOUETTE_CRITERION, is_clustering=True
    ),
    "mixture": ExplorationMethod(
        "Gaussian mixture",
        _fit_gaussian_mixture,
        "Cluster ",
        criterion=BIC_CRITERION,
        is_clustering=True,
    ),
}
