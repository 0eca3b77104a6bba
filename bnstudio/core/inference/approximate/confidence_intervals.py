"""Effective sample sizes and confidence intervals for probabilities estimated by sampling."""

import numpy as np

from bnstudio.core.utils.array_types import FloatArray

NORMAL_QUANTILE_95 = 1.96
"""The half-width of a two-sided 95% normal interval, in standard deviations."""

MIN_EFFECTIVE_SAMPLE_SIZE = 100
"""A smaller effective sample size causes a warning."""

_MIN_BERNOULLI_VARIANCE = 1e-12  # Below this, a probability is 0 or 1 up to rounding.
_MIN_RELIABLE_COUNT = 10  # Of n * p * (1 - p), which is about the count of a rare state.


def compute_effective_sample_sizes(
    probabilities: FloatArray, variances: FloatArray, fallback_size: float
) -> FloatArray:
    """Return n = p * (1 - p) / variance for each estimated probability p.

    This is the number of independent samples that would estimate p with the same variance. It is
    `fallback_size` where the variance is 0, or p is 0 or 1. The variance of a rarely sampled
    state is unreliable, so its n is at most `fallback_size`.
    """
    bernoulli_variances = probabilities * (1 - probabilities)
    sizes = np.full_like(probabilities, fallback_size)
    is_defined = (variances > 0) & (bernoulli_variances > _MIN_BERNOULLI_VARIANCE)
    np.divide(bernoulli_variances, variances, out=sizes, where=is_defined)

    is_rare = bernoulli_variances * sizes < _MIN_RELIABLE_COUNT
    return np.where(is_rare, np.minimum(sizes, fallback_size), sizes)


def compute_wilson_interval(
    probabilities: FloatArray, sample_sizes: FloatArray, quantile: float
) -> tuple[FloatArray, FloatArray]:
    """Return the lower and upper bounds of the Wilson score interval of each probability.

    `quantile` is the normal quantile of the confidence level. Unlike the Wald interval, this one
    keeps its coverage near 0 and 1.
    """
    correction = quantile**2 / sample_sizes
    bernoulli_variances = np.maximum(probabilities * (1 - probabilities), 0)
    centres = (probabilities + correction / 2) / (1 + correction)
    half_widths = np.sqrt(correction * bernoulli_variances + correction**2 / 4) / (1 + correction)

    lower_bounds = np.clip(centres - half_widths, 0, probabilities)
    upper_bounds = np.clip(centres + half_widths, probabilities, 1)
    return lower_bounds, upper_bounds


def build_sample_size_warnings(effective_sample_size: float) -> tuple[str, ...]:
    """Return a warning if the size is below `MIN_EFFECTIVE_SAMPLE_SIZE`, and otherwise none."""
    if effective_sample_size < MIN_EFFECTIVE_SAMPLE_SIZE:
        return (
            f"The effective sample size is only {effective_sample_size:.0f}, so the posteriors and "
            "their intervals may be inaccurate. Draw more samples, or use another method.",
        )
    return ()
