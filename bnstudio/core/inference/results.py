"""The array-level result of an inference method, and its convergence diagnostics."""

from dataclasses import dataclass
from typing import NamedTuple

from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_count


@dataclass(frozen=True, eq=False)
class SamplingReport:
    """The diagnostics of a sampler.

    Attributes
    ----------
    effective_samples, r_hat
        The least effective sample size, and the greatest split R-hat if there are chains.
    lower_bounds, upper_bounds
        The 95% confidence interval of each state's probability.
    checkpoints
        The number of samples that each chain had drawn at each checkpoint.
    trace
        The running estimate, of shape (chain, checkpoint, state).
    """

    samples: int
    effective_samples: float
    r_hat: float | None
    lower_bounds: FloatArray
    upper_bounds: FloatArray
    checkpoints: FloatArray
    trace: FloatArray

    def describe(self) -> str:
        """Summarise the sample size and R-hat in a phrase."""
        summary = f"{self.samples:,} samples, effective size {self.effective_samples:,.0f}"
        if self.r_hat is not None:
            summary += f", R-hat {self.r_hat:.3f}"
        return summary


@dataclass(frozen=True, eq=False)
class IterationReport:
    """The diagnostics of a fixed-point method. `residuals` has each iteration's largest change."""

    converged: bool
    residuals: tuple[float, ...]

    @property
    def iterations(self) -> int:
        """The number of iterations that were run."""
        return len(self.residuals)

    def describe(self) -> str:
        """Summarise the convergence in a phrase."""
        outcome = "converged" if self.converged else "had not converged"
        return f"{outcome} after {format_count(self.iterations, 'iteration')}"


class InferenceResult(NamedTuple):
    """One method's result for one query. `marginals` concatenates all variables' posteriors."""

    method: str
    marginals: FloatArray
    log_evidence: float | None
    report: SamplingReport | IterationReport | None = None
    warnings: tuple[str, ...] = ()
