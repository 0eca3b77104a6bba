"""The registry of inference methods for discrete networks.

To add a method, implement it in `exact` or `approximate`, and add an entry to
`_REGISTERED_METHODS`. The command line, the window and `compare_engines` list the methods from it.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto
from functools import cached_property
from typing import Protocol, override

from bnstudio.core.errors import BnError, LimitError
from bnstudio.core.inference.evidence_arrays import EvidenceArrays
from bnstudio.core.inference.results import InferenceResult
from bnstudio.core.inference.settings import InferenceSettings
from bnstudio.core.model.flat_network import FlatNetwork
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_list
from bnstudio.core.utils.tasks import Progress, Task
lazy from bnstudio.core.inference.approximate.constraint_search import is_evidence_possible
lazy from bnstudio.core.inference.approximate.loopy_bp import run_loopy_bp_task
lazy from bnstudio.core.inference.approximate.mean_field import run_mean_field_task
lazy from bnstudio.core.inference.approximate.sampler_selection import run_sampler_task
lazy from bnstudio.core.inference.exact.solver import ExactSolver

_LOG_EVIDENCE_ROUNDING = 1e-12
_GAUSSIAN_SUM_TITLE = "Gaussian sum and expectation correction"


class ZeroProbabilityError(Exception):
    """The evidence has probability zero. The caller identifies the conflicting findings."""


class Capability(Flag):
    """What an inference method can do."""

    EXACT = auto()
    """It uses the junction tree, and so can integrate out continuous nodes."""
    APPROXIMATE = auto()
    """It gives an estimate when the junction tree exceeds the memory limit."""
    CONTINUOUS_SAMPLING = auto()
    """It may use likelihood weighting on a network with continuous nodes."""


@dataclass(frozen=True)
class DiscreteProblem:
    """The CPTs of one query, with its interventions applied, and the settings for solving it."""

    flat_network: FlatNetwork
    settings: InferenceSettings
    get_exact_solver: Callable[[FlatNetwork], ExactSolver]

    @cached_property
    def exact_solver(self) -> ExactSolver:
        """The solver for `flat_network`. Its first use triangulates the graph."""
        return self.get_exact_solver(self.flat_network)


class InferenceMethod(Protocol):
    """An algorithm that computes the posterior marginals of a discrete network."""

    name: str
    title: str
    capabilities: Capability

    def solve_task(
        self, problem: DiscreteProblem, evidence: EvidenceArrays
    ) -> Task[InferenceResult]:
        """Compute all marginals, or raise `ZeroProbabilityError` if `evidence` is impossible."""


class ExactMethod:
    """Junction-tree propagation. It raises `LimitError` if the tree exceeds the memory limit."""

    name = "exact"
    title = "Exact"
    capabilities = Capability.EXACT

    def solve_task(
        self, problem: DiscreteProblem, evidence: EvidenceArrays
    ) -> Task[InferenceResult]:
        """Compute all marginals in one step."""
        yield from ()  # A progress report would make the window show a job for every click.
        marginals, log_evidence = problem.exact_solver.compute_marginals(evidence)
        if log_evidence == -math.inf:
            raise ZeroProbabilityError
        return build_exact_result(marginals, log_evidence)


class ApproximateMethod(ABC):
    """The base of methods that cannot themselves prove that evidence is impossible."""

    capabilities = Capability.APPROXIMATE

    def solve_task(
        self, problem: DiscreteProblem, evidence: EvidenceArrays
    ) -> Task[InferenceResult]:
        """Check by constraint search that `evidence` is possible, then estimate all marginals."""
        yield Progress(0)
        if not is_evidence_possible(problem.flat_network, evidence):
            raise ZeroProbabilityError
        return (yield from self.estimate_task(problem.flat_network, evidence, problem.settings))

    @abstractmethod
    def estimate_task(
        self, flat_network: FlatNetwork, evidence: EvidenceArrays, settings: InferenceSettings
    ) -> Task[InferenceResult]:
        """Estimate all marginals, given evidence that has a positive probability."""


@dataclass
class SamplingMethod(ApproximateMethod):
    """Likelihood weighting, Gibbs sampling or, with the name "auto", the more efficient of them."""

    name: str
    title: str
    capabilities: Capability = Capability.APPROXIMATE

    @override
    def estimate_task(
        self, flat_network: FlatNetwork, evidence: EvidenceArrays, settings: InferenceSettings
    ) -> Task[InferenceResult]:
        return run_sampler_task(flat_network, evidence, settings)


class AutomaticMethod(SamplingMethod):
    """Exact inference if it fits in the memory limit, and otherwise sampling."""

    @override
    def solve_task(
        self, problem: DiscreteProblem, evidence: EvidenceArrays
    ) -> Task[InferenceResult]:
        try:
            return (yield from ExactMethod().solve_task(problem, evidence))
        except LimitError:
            pass
        return (yield from super().solve_task(problem, evidence))


class LoopyMethod(ApproximateMethod):
    """Loopy belief propagation."""

    name = "loopy"
    title = "Loopy propagation"

    @override
    def estimate_task(
        self, flat_network: FlatNetwork, evidence: EvidenceArrays, settings: InferenceSettings
    ) -> Task[InferenceResult]:
        return run_loopy_bp_task(flat_network, evidence, settings)


class MeanFieldMethod(ApproximateMethod):
    """The fully factorised variational approximation."""

    name = "mean-field"
    title = "Mean field"

    @override
    def estimate_task(
        self, flat_network: FlatNetwork, evidence: EvidenceArrays, settings: InferenceSettings
    ) -> Task[InferenceResult]:
        return run_mean_field_task(flat_network, evidence, settings)


_WEIGHTING_CAPABILITIES = Capability.APPROXIMATE | Capability.CONTINUOUS_SAMPLING
_REGISTERED_METHODS: tuple[InferenceMethod, ...] = (
    AutomaticMethod("auto", "Automatic", Capability.EXACT | _WEIGHTING_CAPABILITIES),
    ExactMethod(),
    SamplingMethod("likelihood-weighting", "Likelihood weighting", _WEIGHTING_CAPABILITIES),
    SamplingMethod("gibbs", "Gibbs sampling"),
    LoopyMethod(),
    MeanFieldMethod(),
)
METHODS = {method.name: method for method in _REGISTERED_METHODS}


def get_method(name: str) -> InferenceMethod:
    """Return the registered method called `name`, or raise `BnError`."""
    if name not in METHODS:
        raise BnError(f"There is no method {name!r}. The methods are {format_list(METHODS)}.")
    return METHODS[name]


def get_method_title(name: str) -> str:
    """Return the title for `Beliefs.method`, which may also be the switching-model smoother."""
    return METHODS[name].title if name in METHODS else _GAUSSIAN_SUM_TITLE


def build_exact_result(marginals: FloatArray, log_evidence: float) -> InferenceResult:
    """Return the result of exact inference, with log P(evidence) = 0 if only rounding differs."""
    if -_LOG_EVIDENCE_ROUNDING < log_evidence < _LOG_EVIDENCE_ROUNDING:
        log_evidence = 0.0
    return InferenceResult("exact", marginals, log_evidence)
