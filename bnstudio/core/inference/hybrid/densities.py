"""The posterior of a continuous node, as a univariate Gaussian mixture."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnstudio.core.utils.array_types import FloatArray, compute_normal_mass

_SQRT_TWO_PI = math.sqrt(2 * math.pi)
# The normal density underflows to 0 before this many standard deviations.
_MAX_Z_SCORE = 40
# Floors that keep a point mass and an empty bin from causing a division by zero.
_MIN_SD = 1e-150
_MIN_BIN_PROBABILITY = 1e-300
# The effective range spans this many standard deviations around each component of this weight.
_RANGE_SD_COUNT = 3.2
_RANGE_MIN_WEIGHT = 0.002


@dataclass(frozen=True, eq=False)
class Density:
    """A mixture of univariate normal distributions.

    Attributes
    ----------
    weights, means, variances
        The components' parameters, each of shape (components,). The weights sum to 1, and a
        variance of 0 is a point mass.
    """

    weights: FloatArray
    means: FloatArray
    variances: FloatArray

    @classmethod
    def from_normal(cls, mean: float, sd: float) -> Density:
        """Create a mixture with one component."""
        return cls(np.ones(1), np.array([mean]), np.array([sd**2]))

    @classmethod
    def from_components(
        cls, weights: FloatArray, means: FloatArray, variances: FloatArray
    ) -> Density:
        """Create a normalised mixture, dropping zero-weight components and merging equal ones."""
        has_weight = weights > 0
        parameters = np.stack([means, variances], axis=1)[has_weight]
        unique_parameters, inverse = np.unique(parameters, axis=0, return_inverse=True)
        merged_weights = np.bincount(inverse, weights[has_weight]) / weights.sum()
        return cls(merged_weights, *unique_parameters.T)

    @cached_property
    def mean(self) -> float:
        """The mean of the mixture."""
        return float(self.weights @ self.means)

    @cached_property
    def sd(self) -> float:
        """The standard deviation of the mixture."""
        return math.sqrt(self.weights @ (self.variances + (self.means - self.mean) ** 2))

    def at(self, points: FloatArray, min_sd: float = 0.0) -> FloatArray:
        """Evaluate the probability density function.

        Parameters
        ----------
        points
            The values at which to evaluate it, of any shape.
        min_sd
            A floor on each component's standard deviation, which makes a narrow one visible in a
            plot.

        Returns
        -------
        numpy.ndarray
            The densities, with the shape of `points`.
        """
        sds = np.maximum(self._sds, min_sd)
        distances = np.abs(np.asarray(points)[..., None] - self.means)
        z_scores = np.minimum(distances / sds, _MAX_Z_SCORE)
        exponentials: FloatArray = np.exp(-0.5 * z_scores**2)
        return exponentials @ (self.weights / sds / _SQRT_TWO_PI)

    def compute_effective_range(self) -> tuple[float, float]:
        """Return an interval that covers nearly all of each component of non-negligible weight."""
        is_included = self.weights >= min(_RANGE_MIN_WEIGHT, self.weights.max())
        means = self.means[is_included]
        half_widths = _RANGE_SD_COUNT * self._sds[is_included]
        return float((means - half_widths).min()), float((means + half_widths).max())

    def compute_bin_probabilities(self, cuts: FloatArray) -> FloatArray:
        """Return P(bin | component), of shape (components, len(cuts) + 1).

        `cuts` are the ascending inner bin edges. Each bin includes its lower edge.
        """
        return compute_normal_mass(*self._standardise_bin_edges(cuts))

    def compute_bin_moments(self, cuts: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the conditional mean and variance within each of the len(cuts) + 1 bins."""
        # The partial moments of a standard normal z in each bin: E[1], E[z] and E[z²].
        lower, upper = self._standardise_bin_edges(cuts)
        lower_pdf = np.exp(-0.5 * lower**2) / _SQRT_TWO_PI
        upper_pdf = np.exp(-0.5 * upper**2) / _SQRT_TWO_PI
        mass = compute_normal_mass(lower, upper)
        z_first = lower_pdf - upper_pdf
        z_second = mass + lower * lower_pdf - upper * upper_pdf

        # Those of offset + sd * z, which is centred on the mixture's mean to limit cancellation.
        sds = self._sds[:, None]
        offsets = (self.means - self.mean)[:, None]
        first_moments = offsets * mass + sds * z_first
        second_moments = offsets**2 * mass + 2 * offsets * sds * z_first + sds**2 * z_second

        bin_probabilities = np.maximum(self.weights @ mass, _MIN_BIN_PROBABILITY)
        centred_means = self.weights @ first_moments / bin_probabilities
        mean_squares = self.weights @ second_moments / bin_probabilities
        lower_edges = np.append(-np.inf, cuts)
        upper_edges = np.append(cuts, np.inf)
        means = np.clip(centred_means + self.mean, lower_edges, upper_edges)
        return means, np.maximum(mean_squares - centred_means**2, 0)

    @cached_property
    def _sds(self) -> FloatArray:
        return np.maximum(np.sqrt(self.variances), _MIN_SD)

    def _standardise_bin_edges(self, cuts: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the z-scores of the lower and upper edges, each of shape (components, bins)."""
        # Each cut is lowered by one ulp, so that a point mass on it falls in the upper bin.
        edges = np.concatenate([[-np.inf], np.nextafter(cuts, -np.inf), [np.inf]])
        z_scores = (edges - self.means[:, None]) / self._sds[:, None]
        z_scores = np.clip(z_scores, -_MAX_Z_SCORE, _MAX_Z_SCORE)
        return z_scores[:, :-1], z_scores[:, 1:]
