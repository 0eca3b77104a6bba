"""Parameter uncertainty: credible intervals, and each row's contribution to a target's variance.

Each row of parameters has a Dirichlet distribution centred on its current values. The intervals
come from sampling whole networks. The variance contributions come from the target's gradient, by
the delta method.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnstudio.core.analysis.options import DEFAULT_EXPERIENCE
from bnstudio.core.analysis.parameters import ParameterRow, ParameterVector
from bnstudio.core.analysis.target_function import (
    TargetFunction,
    estimate_query_budget,
    resolve_target_and_evidence,
)
from bnstudio.core.analysis.targets import Target
from bnstudio.core.errors import BnError
from bnstudio.core.inference.engine import Engine
from bnstudio.core.inference.exact.solver import ExactSolver
from bnstudio.core.model.edits.annotations import get_experience
from bnstudio.core.model.evidence import EvidenceLike, Soft
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.tasks import Progress, Task, run_task, scale_progress

CREDIBLE_LEVEL = 0.95
_INTERVAL_QUANTILES = ((1 - CREDIBLE_LEVEL) / 2, (1 + CREDIBLE_LEVEL) / 2)
_MAX_EXPERIENCE = 1e12

_DRAWS_PER_BUDGETED_QUERY = 10
_MIN_DRAW_COUNT = 200
_MAX_DRAW_COUNT = 2000
_MAX_BATCH_CELLS = 2_000_000
_MAX_BATCH_SIZE = 250

_MIN_CONCENTRATION = 1e-300
_MIN_RELATIVE_PROBABILITY = 1e-15
_VARIANCE_TOLERANCE = 1e-22  # Relative to the squared gradients. Anything less is rounding error.


class VarianceContribution(NamedTuple):
    """One row's contribution to the variance of the target.

    Attributes
    ----------
    row : ParameterRow
        The row.
    share : float
        Its fraction of the variance, from 0 to 1.
    cases : float
        Its equivalent sample size.
    source : {"assumed", "expert", "data", "data and expert"}
        Where `cases` comes from.
    """

    row: ParameterRow
    share: float
    cases: float
    source: str


class _DirichletRows:
    """The Dirichlet distribution of every row of a `ParameterVector`.

    Attributes
    ----------
    sample_sizes
        Each row's equivalent sample size: its data count plus its stated experience or, if it has
        neither, `default_experience`.
    concentrations
        Each parameter's concentration. It is 0 for a utility, and for a 0 in a row without data.
    """

    def __init__(self, parameters: ParameterVector, default_experience: float) -> None:
        self._parameters = parameters
        row_widths = parameters.row_widths
        experience = np.zeros(len(row_widths))
        data_counts = np.full(len(row_widths), np.nan)
        for block, first_row in zip(parameters.blocks, parameters.block_row_offsets, strict=False):
            node = block.node
            rows = slice(first_row, first_row + len(block.rows))
            if node.states:
                experience[rows] = get_experience(node)
            if node.definition.counts is not None and not node.is_locked:
                data_counts[rows] = node.definition.counts

        self._has_data = ~np.isnan(data_counts)
        self._has_experience = experience > 0
        prior_sizes = np.where(self._has_experience, experience, default_experience)
        self.sample_sizes = np.where(self._has_data, data_counts + experience, prior_sizes)

        # A fitted row gets Jeffreys's half count per state, so an unseen state stays possible.
        row_totals = self.sample_sizes + self._has_data * row_widths / 2
        is_unseen = np.repeat(self._has_data, row_widths) & (parameters.values == 0)
        concentrations = np.repeat(row_totals, row_widths) * parameters.values + is_unseen / 2
        self.concentrations = np.where(parameters.is_utility, 0, concentrations)

    def describe_source(self, row_index: int) -> str:
        """Return where a row's sample size comes from."""
        if self._has_data[row_index]:
            return "data and expert" if self._has_experience[row_index] else "data"
        return "expert" if self._has_experience[row_index] else "assumed"

    def sample_values(self, rng: np.random.Generator, draw_count: int) -> FloatArray:
        """Return random parameter vectors, of shape (draws, parameters). Utilities stay fixed."""
        parameters = self._parameters
        concentrations = self.concentrations
        shape = (draw_count, len(concentrations))
        if not len(concentrations):
            return np.empty(shape)

        # log Gamma(a) is distributed as log Gamma(a + 1) - Exponential(1) / a. A direct draw with a
        # tiny concentration a would underflow to 0, which could make the evidence impossible.
        log_weights = np.log(rng.gamma(concentrations + 1, size=shape))
        log_weights -= rng.exponential(size=shape) / np.maximum(concentrations, _MIN_CONCENTRATION)

        row_starts = parameters.row_offsets[:-1]
        row_maxima = np.maximum.reduceat(log_weights, row_starts, axis=1)
        log_weights -= row_maxima.repeat(parameters.row_widths, axis=1)
        weights = np.maximum(np.exp(log_weights), _MIN_RELATIVE_PROBABILITY) * (concentrations > 0)
        totals = np.add.reduceat(weights, row_starts, axis=1).repeat(parameters.row_widths, axis=1)
        probabilities = weights / np.where(totals > 0, totals, 1)
        return np.where(parameters.is_utility, parameters.values, probabilities)

    def compute_variances(self, positive_part: FloatArray, negative_part: FloatArray) -> FloatArray:
        """Return each row's contribution to the variance of a function, to first order.

        The function's gradient g is `positive_part` - `negative_part`; the parts are separate so
        that rounding error can be recognised. A row with mean p and total concentration A
        contributes Σ_i p[i] (g[i] - p · g)² / (A + 1).
        """
        row_widths = self._parameters.row_widths
        totals = self._sum_rows(self.concentrations)
        means = self.concentrations / np.repeat(np.where(totals > 0, totals, 1), row_widths)
        gradient = positive_part - negative_part
        deviations = gradient - np.repeat(self._sum_rows(means * gradient), row_widths)
        gradient_variances = self._sum_rows(means * deviations**2)

        squared_sizes = self._sum_rows(means * (positive_part**2 + negative_part**2))
        is_significant = gradient_variances > _VARIANCE_TOLERANCE * squared_sizes
        return np.where(is_significant, gradient_variances / (totals + 1), 0.0)

    def _sum_rows(self, values: FloatArray) -> FloatArray:
        if not len(values):
            return values
        return np.add.reduceat(values, self._parameters.row_offsets[:-1])


@dataclass(frozen=True, eq=False)
class UncertaintyResult:
    """The result of `uncertainty`.

    Attributes
    ----------
    target : Target
        The quantity that is analysed.
    value : float
        Its value under the current parameters.
    interval : tuple of float
        Its 95% credible interval.
    node_intervals : dict of str to tuple of ndarray
        For each discrete node, the lower and the upper bounds of its states' probabilities. Nodes
        with soft evidence or a withheld posterior are omitted.
    draw_count : int
        The number of networks that were sampled.
    assumptions : list of str
        Sentences that say what was held fixed.
    ranked_row_indices : ndarray of int
        The rows that contribute to the target's variance, largest contribution first.
    """

    target: Target
    value: float
    interval: tuple[float, float]
    node_intervals: dict[str, tuple[FloatArray, FloatArray]]
    draw_count: int
    assumptions: list[str]
    ranked_row_indices: IntArray
    _variance_fractions: FloatArray
    _parameters: ParameterVector
    _distributions: _DirichletRows

    def get_contribution(self, rank: int) -> VarianceContribution:
        """Return the contribution at position `rank`, where 0 is the largest."""
        row_index = int(self.ranked_row_indices[rank])
        return VarianceContribution(
            row=self._parameters.get_row(row_index),
            share=float(self._variance_fractions[row_index]),
            cases=float(self._distributions.sample_sizes[row_index]),
            source=self._distributions.describe_source(row_index),
        )

    def get_top_contributions(self, count: int | None = None) -> list[VarianceContribution]:
        """Return the `count` largest contributions to the target's variance, or by default all."""
        return [self.get_contribution(rank) for rank in range(len(self.ranked_row_indices[:count]))]


def uncertainty(
    engine: Engine,
    target: str,
    state: str | None = None,
    evidence: EvidenceLike | None = None,
    experience: float = DEFAULT_EXPERIENCE,
    seed: int = 0,
) -> UncertaintyResult:
    """Estimate 95% credible intervals for the posteriors, given the uncertainty of the parameters.

    Each row of every CPT and noisy-MAX is drawn from a Dirichlet distribution. From 200 to 2,000
    networks are sampled, depending on the cost of a query.

    Parameters
    ----------
    engine : Engine
        The engine of the network to analyse. Exact inference is used whatever its method.
    target : str
        The name of the target node. A decision or a utility node stands for the expected utility.
    state : str, optional
        The state whose probability is analysed. By default, the target is the mean of a numeric
        node, or else the probability of its most severe state. Ignored for a decision.
    evidence : mapping, optional
        The findings, by node name.
    experience : float, default 100
        The equivalent sample size of a row that was not fitted to data and has no experience of
        its own. See `set_experience`.
    seed : int, default 0
        The seed of the random draws.

    Returns
    -------
    UncertaintyResult
        The intervals, and the rows ranked by their contribution to the target's variance.

    Raises
    ------
    BnError
        If `experience` is not in (0, 1e12], or `seed` is negative.
    ModelError
        If the target is unknown or continuous, or depends on an invalid definition.
    EvidenceError
        If the evidence is invalid or impossible.
    """
    return run_task(estimate_uncertainty_task(engine, target, state, evidence, experience, seed))


def estimate_uncertainty_task(
    engine: Engine,
    target: str,
    state: str | None,
    evidence: EvidenceLike | None,
    experience: float,
    seed: int = 0,
) -> Task[UncertaintyResult]:
    """Estimate the credible intervals and the variance contributions. See `uncertainty`."""
    if not 0 < experience <= _MAX_EXPERIENCE:
        raise BnError(
            f"The experience must be above 0 and at most {_MAX_EXPERIENCE:g}, not {experience:g}."
        )
    if seed < 0:
        raise BnError(f"The seed must be 0 or more, not {seed}.")
    if engine.network[target].kind == "decision":
        state = None
    resolved_target, findings = resolve_target_and_evidence(engine, target, state, evidence)
    target_function = TargetFunction.from_engine(engine, resolved_target, findings)
    network_function = TargetFunction.from_engine(engine, None, findings)
    draw_budget = estimate_query_budget(engine) * _DRAWS_PER_BUDGETED_QUERY
    draw_count = int(np.clip(draw_budget, _MIN_DRAW_COUNT, _MAX_DRAW_COUNT))

    # The expected utility has its own compiled network, so it needs a second pass.
    step_count = 2 if target_function.influence_diagram else 1
    sampling_task = _sample_marginals_task(network_function, experience, draw_count, seed)
    marginal_draws = yield from scale_progress(sampling_task, 0, step_count)
    if target_function.influence_diagram:
        sampling_task = _sample_marginals_task(target_function, experience, draw_count, seed)
        utility_marginal_draws = yield from scale_progress(sampling_task, 1, step_count)
        target_draws = target_function.evaluate_marginals(utility_marginal_draws)
    else:
        state_slice = network_function.compiled.state_slices[resolved_target.node]
        state_weights = resolved_target.compute_state_weights(engine.network)
        target_draws = marginal_draws[:, state_slice] @ state_weights
    lower, upper = np.quantile(target_draws, _INTERVAL_QUANTILES).tolist()

    value, numerator_gradient, evidence_gradient = target_function.compute_value_and_gradients()
    distributions = _DirichletRows(target_function.parameters, experience)
    variances = distributions.compute_variances(numerator_gradient, value * evidence_gradient)
    return UncertaintyResult(
        target=resolved_target,
        value=value,
        interval=(lower, upper),
        node_intervals=_compute_node_intervals(network_function, marginal_draws),
        draw_count=draw_count,
        assumptions=target_function.assumptions,
        ranked_row_indices=np.argsort(-variances, kind="stable")[: np.count_nonzero(variances)],
        _variance_fractions=variances / (variances.sum() or 1),
        _parameters=target_function.parameters,
        _distributions=distributions,
    )


def _sample_marginals_task(
    function: TargetFunction, experience: float, draw_count: int, seed: int
) -> Task[FloatArray]:
    """Return the posteriors of random networks, of shape (draws, states of all variables)."""
    rng = np.random.default_rng(seed)
    distributions = _DirichletRows(function.parameters, experience)
    cells_per_draw = len(function.solver.flat_network.cpts) + len(function.parameters.values)
    batch_size = int(np.clip(_MAX_BATCH_CELLS / cells_per_draw, 1, _MAX_BATCH_SIZE))

    marginal_draws = []
    for batch_start in range(0, draw_count, batch_size):
        values = distributions.sample_values(rng, min(batch_size, draw_count - batch_start))
        for flat_network in function.build_flat_networks(values):
            solver = ExactSolver(flat_network, function.solver.junction_tree)
            marginals, _ = solver.compute_marginals(function.evidence_arrays)
            marginal_draws.append(marginals)
            yield Progress(len(marginal_draws) / draw_count)
    return np.array(marginal_draws)


def _compute_node_intervals(
    function: TargetFunction, marginal_draws: FloatArray
) -> dict[str, tuple[FloatArray, FloatArray]]:
    """Return `UncertaintyResult.node_intervals`."""
    network = function.network
    evidence = function.evidence
    lower_bounds, upper_bounds = np.quantile(marginal_draws, _INTERVAL_QUANTILES, axis=0)
    discrete_evidence = {name: evidence[name] for name in evidence if network[name].states}
    withheld_names, _ = function.compiled.find_unreliable_results(discrete_evidence)

    intervals = {}
    for name, state_slice in function.compiled.state_slices.items():
        has_soft_evidence = isinstance(evidence.get(name), Soft)
        if network[name].states and name not in withheld_names and not has_soft_evidence:
            intervals[name] = (lower_bounds[state_slice], upper_bounds[state_slice])
    return intervals
