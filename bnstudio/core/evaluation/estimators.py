"""Estimators that scikit-learn lacks, with its interface.

Throughout, `features` has shape (rows, features), and `labels` and `targets` have shape (rows,).
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor, kernels
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from bnstudio.core.errors import LimitError
from bnstudio.core.utils.array_types import FloatArray, IntArray

_JITTER_SCALE = 1e-2

_MAX_LAPLACE_WEIGHTS = 1500
_CANDIDATE_PRIOR_VARIANCES = (0.01, 0.1, 1, 10)
_INTERCEPT_PRIOR_VARIANCE = 100
_POSTERIOR_SAMPLE_COUNT = 400
_PREDICTION_BATCH_ROWS = 2000
_MIN_PROBABILITY = 1e-300

_MAX_GP_CLASSES = 12
_GP_CLASSIFIER_TUNING_ROWS = 250
_GP_REGRESSOR_TUNING_ROWS = 500


class LinearDiscriminantClassifier(LinearDiscriminantAnalysis):  # type: ignore[misc]
    """Linear discriminant analysis that can use a feature with no within-class variance.

    Such a feature separates the classes perfectly, but the base class would ignore it.
    """

    def fit(self, features: FloatArray, labels: IntArray) -> Any:
        """Fit the model, after adding slight noise to each feature that separates perfectly."""
        is_separating = features.std(axis=0) > 0
        for label in np.unique(labels):
            is_separating &= np.ptp(features[labels == label], axis=0) == 0

        noise_shape = (len(features), int(is_separating.sum()))
        noise = np.random.default_rng(0).normal(size=noise_shape)
        jittered = np.array(features, np.float64)
        feature_sds = jittered[:, is_separating].std(axis=0)
        jittered[:, is_separating] += _JITTER_SCALE * noise * feature_sds
        return super().fit(jittered, labels)


class SmoothedNeighboursClassifier(KNeighborsClassifier):  # type: ignore[misc]
    """A k-nearest-neighbours classifier that gives no class a probability of zero."""

    def fit(self, features: FloatArray, labels: IntArray) -> Any:
        """Store the training rows and the class prior."""
        _, class_counts = np.unique(labels, return_counts=True)
        self.class_prior_ = class_counts / len(labels)
        return super().fit(features, labels)

    def predict_proba(self, features: FloatArray) -> Any:
        """Return the vote fractions, with one extra vote split according to the class prior."""
        votes = super().predict_proba(features) * self.n_neighbors
        return (votes + self.class_prior_) / (self.n_neighbors + 1)


class _LaplaceApproximation(NamedTuple):
    """A Gaussian approximation to the posterior of the weights of a logistic regression.

    `mode` has a row of feature weights, then an intercept, for each class; with two classes, for
    the second only. `hessian` is that of the negative log posterior, over `mode.ravel()`.
    """

    log_marginal_likelihood: float
    mode: FloatArray
    hessian: FloatArray


class LaplaceLogisticRegression(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Bayesian logistic regression by the Laplace approximation.

    Parameters
    ----------
    prior_variance
        The variance of the Gaussian prior on each weight. If None, it is chosen from a grid by
        marginal likelihood.
    """

    def __init__(self, prior_variance: float | None = None) -> None:
        self.prior_variance = prior_variance

    def fit(self, features: FloatArray, labels: IntArray) -> Self:
        """Approximate the posterior of the weights, and draw the samples that predictions use."""
        self.classes_, class_codes = np.unique(labels, return_inverse=True)
        weight_count = (features.shape[1] + 1) * len(self.classes_)
        if weight_count > _MAX_LAPLACE_WEIGHTS:
            raise LimitError(
                f"It would have {weight_count:,} weights, and the limit is "
                f"{_MAX_LAPLACE_WEIGHTS:,}."
            )

        variances = [self.prior_variance] if self.prior_variance else _CANDIDATE_PRIOR_VARIANCES
        candidates = (_fit_laplace(features, class_codes, variance) for variance in variances)
        posterior = max(candidates, key=lambda candidate: candidate.log_marginal_likelihood)
        self.weights_ = posterior.mode
        self.covariance_ = np.linalg.inv(posterior.hessian)
        self.weight_samples_ = _sample_antithetic_normal(self.weights_, self.covariance_)
        return self

    def predict_proba(self, features: FloatArray) -> FloatArray:
        """Return the posterior predictive probabilities, of shape (rows, classes)."""
        return self._summarise_samples(features, lambda samples: samples.mean(axis=0))

    def predict_interval(self, features: FloatArray) -> FloatArray:
        """Return a 95% credible interval for each probability, of shape (2, rows, classes)."""
        return self._summarise_samples(
            features, lambda samples: np.quantile(samples, [0.025, 0.975], axis=0)
        )

    def _summarise_samples(
        self, features: FloatArray, summarise: Callable[[FloatArray], FloatArray]
    ) -> FloatArray:
        """Apply `summarise` to probabilities of shape (samples, rows, classes), in row batches."""
        batch_count = math.ceil(len(features) / _PREDICTION_BATCH_ROWS)
        summaries = []
        for batch in np.array_split(features, batch_count):
            probabilities = _compute_class_probabilities(batch, self.weight_samples_)
            summaries.append(summarise(probabilities))
        return np.concatenate(summaries, axis=-2)


def _fit_laplace(
    features: FloatArray, class_codes: IntArray, prior_variance: float
) -> _LaplaceApproximation:
    """Find the posterior mode w, the Hessian H there, and the log marginal likelihood.

    With the diagonal prior precision matrix A, that is

        ln p(labels | w) + (ln det A - w'Aw - ln det H) / 2.
    """
    row_count, feature_count = features.shape
    map_model = LogisticRegression(alpha=1 / prior_variance, max_iter=300)
    map_model.fit(features, class_codes)
    mode = np.column_stack([map_model.coef_, map_model.intercept_])
    probabilities = _compute_class_probabilities(features, mode)

    class_precisions = np.full(feature_count + 1, 1 / prior_variance)
    class_precisions[-1] = 1 / _INTERCEPT_PRIOR_VARIANCE
    precisions = np.tile(class_precisions, len(mode))
    likelihood_hessian = _compute_likelihood_hessian(features, probabilities[:, -len(mode) :])
    hessian = likelihood_hessian + np.diag(precisions)

    true_class_probabilities = probabilities[np.arange(row_count), class_codes]
    log_likelihood = np.log(np.maximum(true_class_probabilities, _MIN_PROBABILITY)).sum()
    _, log_determinant = np.linalg.slogdet(hessian)
    weight_penalty = precisions @ mode.ravel() ** 2
    log_occam_factor = (np.log(precisions).sum() - weight_penalty - log_determinant) / 2
    return _LaplaceApproximation(log_likelihood + log_occam_factor, mode, hessian)


def _compute_likelihood_hessian(features: FloatArray, probabilities: FloatArray) -> FloatArray:
    """Return the Hessian of the negative log likelihood of a softmax regression.

    `probabilities` has a column p_i for each class that has weights. With X as `features` and a
    column of ones, block (i, j) is X' diag(p_i * (δ_ij - p_j)) X.
    """
    design_matrix = np.hstack([features, np.ones((len(features), 1))])
    class_count = probabilities.shape[1]

    def compute_block(i: int, j: int) -> FloatArray:
        row_weights = probabilities[:, i] * (float(i == j) - probabilities[:, j])
        block: FloatArray = (design_matrix.T * row_weights) @ design_matrix
        return block

    return np.block([[compute_block(i, j) for j in range(class_count)] for i in range(class_count)])


def _sample_antithetic_normal(mean: FloatArray, covariance: FloatArray) -> FloatArray:
    """Draw Gaussian samples in pairs that mirror about `mean`, of shape (samples, *mean.shape)."""
    pair_count = _POSTERIOR_SAMPLE_COUNT // 2
    noise = np.random.default_rng(0).standard_normal((pair_count, mean.size))
    deviations = np.vstack([noise, -noise]) @ np.linalg.cholesky(covariance).T
    return mean + deviations.reshape(_POSTERIOR_SAMPLE_COUNT, *mean.shape)


def _compute_class_probabilities(features: FloatArray, weights: FloatArray) -> FloatArray:
    """Return softmax probabilities of shape (..., rows, classes).

    `weights` has shape (..., classes, features + 1), with the intercepts last. With two classes
    it has one row, for the second, and the logit of the first is 0.
    """
    coefficients = weights[..., :-1].swapaxes(-1, -2)
    intercepts = weights[..., None, :, -1]
    logits = features @ coefficients + intercepts
    if logits.shape[-1] == 1:
        logits = np.concatenate([np.zeros_like(logits), logits], axis=-1)
    return np.array(softmax(logits, axis=-1))


class _SubsampledGP(BaseEstimator):  # type: ignore[misc]
    """A Gaussian process whose kernel is optimised on the first few rows, then fitted to all.

    Each step of that optimisation takes time cubic in the row count.

    Parameters
    ----------
    kernel_name
        "rbf", or "matern" for the Matérn 3/2 kernel.
    length_scale
        The kernel's length scale. If None, it is optimised.
    """

    def __init__(self, kernel_name: str = "rbf", length_scale: float | None = None) -> None:
        self.kernel_name = kernel_name
        self.length_scale = length_scale

    def _build_initial_kernel(self, feature_count: int) -> Any:
        length_scale = self.length_scale or np.sqrt(feature_count)
        bounds = "fixed" if self.length_scale else (0.03, 1e3)
        if self.kernel_name == "rbf":
            correlation = kernels.RBF(length_scale, bounds)
        else:
            correlation = kernels.Matern(length_scale, bounds, nu=1.5)

        amplitude = kernels.ConstantKernel(2, constant_value_bounds=(1e-3, 1e3))
        return amplitude * correlation


class SubsampledGPRegressor(RegressorMixin, _SubsampledGP):  # type: ignore[misc]
    """Gaussian process regression, with the kernel and the noise level fitted on a subsample."""

    def fit(self, features: FloatArray, targets: FloatArray) -> Self:
        """Optimise the kernel on the first rows, then condition on all of them."""
        noise_kernel = kernels.WhiteKernel(0.1, noise_level_bounds=(1e-6, 10))
        initial_kernel = self._build_initial_kernel(features.shape[1]) + noise_kernel
        tuning_rows = slice(_GP_REGRESSOR_TUNING_ROWS)
        tuning_model = GaussianProcessRegressor(initial_kernel)
        tuning_model.fit(features[tuning_rows], targets[tuning_rows])

        self.process_ = GaussianProcessRegressor(tuning_model.kernel_, optimizer=None)
        self.process_.fit(features, targets)
        return self

    def predict(self, features: FloatArray, return_std: bool = False) -> Any:
        """Return the predictive means and, if `return_std`, the standard deviations."""
        return self.process_.predict(features, return_std)


class SubsampledGPClassifier(ClassifierMixin, _SubsampledGP):  # type: ignore[misc]
    """One-versus-rest Gaussian process classification, with one kernel for all classes."""

    def fit(self, features: FloatArray, labels: IntArray) -> Self:
        """Optimise the kernel for the majority class against the rest, then fit every class."""
        self.classes_, class_counts = np.unique(labels, return_counts=True)
        if len(self.classes_) > _MAX_GP_CLASSES:
            raise LimitError(
                f"The target has {len(self.classes_):,} classes, and the limit is "
                f"{_MAX_GP_CLASSES}, since each needs its own Gaussian process."
            )

        # The subsample is the first rows, and always has a row of each side.
        is_majority = labels == self.classes_[class_counts.argmax()]
        first_rows = np.arange(min(len(labels), _GP_CLASSIFIER_TUNING_ROWS))
        tuning_rows = np.union1d(first_rows, [is_majority.argmin(), is_majority.argmax()])
        tuning_model = GaussianProcessClassifier(self._build_initial_kernel(features.shape[1]))
        tuning_model.fit(features[tuning_rows], is_majority[tuning_rows])

        self.process_ = GaussianProcessClassifier(tuning_model.kernel_, optimizer=None)
        self.process_.fit(features, labels)
        return self

    def predict_proba(self, features: FloatArray) -> Any:
        """Return the class probabilities, of shape (rows, classes)."""
        return self.process_.predict_proba(features)
