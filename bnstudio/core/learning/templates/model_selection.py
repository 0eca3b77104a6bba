"""Fitting a template to a table, with its number of states, factors or lags selected by BIC."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, override

import numpy as np

from bnstudio.core.data.column_parser import ParsedColumn
from bnstudio.core.data.encoding import (
    EncodedDataset,
    encode_table,
    match_columns,
    with_column_nodes,
)
from bnstudio.core.data.table import DataTable
from bnstudio.core.errors import BnError, DataError
from bnstudio.core.inference.temporal.query import stationary
from bnstudio.core.inference.temporal.smoother import SequenceSmoother
from bnstudio.core.inference.temporal.state_space import StateSpace
from bnstudio.core.learning.options import FitOptions, LearningConfig
from bnstudio.core.learning.parameters.discrete_em import (
    CONVERGENCE_WARNING_PREFIX,
    HIDDEN_NODES_WARNING_PREFIX,
    FitResult,
)
from bnstudio.core.learning.parameters.hybrid_em import TOO_FEW_CASES_MESSAGE
from bnstudio.core.learning.parameters.initialisation import get_continuous_columns
from bnstudio.core.learning.structure.learner import count_free_parameters, fit_network_task
from bnstudio.core.learning.templates.builders import (
    NETWORK_TEMPLATES,
    NetworkTemplate,
    find_compatible_columns,
    find_time_columns,
)
from bnstudio.core.model.network import Network
from bnstudio.core.utils.formatting import format_list
from bnstudio.core.utils.options import replace_options
from bnstudio.core.utils.tasks import Task, scale_progress

_MAX_COUNT = 100
_MAX_NON_IMPROVING_COUNTS = 2
_MIN_NUMERIC_FRACTION = 0.9
_MAX_TIME_STEP_RATIO = 1.5

# EM's limits. A trial is a fit that serves only to compare counts.
_MIN_ITERATIONS = 100
_MAX_ITERATIONS = 3000
_MAX_TRIAL_ITERATIONS = 200
_ITERATION_BUDGET = 2e7  # The number of iterations times the number of values in the dataset.
_TRIAL_TOLERANCE = 1e-7
_TOLERANCE_PER_CASE = 1e-14


@dataclass(frozen=True)
class TemplateFitResult(FitResult):
    """The result of fitting a template. It also has the attributes of `FitResult`.

    Attributes
    ----------
    selected_count
        The number of states, components, factors or lags in `network`.
    bic
        The BIC of each count that was tried. Higher is better.
    stationary_distributions
        For each discrete node with a temporal arc into it, its states' long-run probabilities.
    learning_config
        The configuration that the table was read with, including each column's role.
    count_label
        The plural noun for what `selected_count` counts, or "" if the template has no count.
    """

    selected_count: int
    bic: dict[int, float]
    stationary_distributions: dict[str, dict[str, float]]
    learning_config: LearningConfig
    count_label: str

    @override
    def describe(self) -> str:
        sentences = []
        if len(self.bic) > 1:
            sentences.append(
                f"BIC chose {self.selected_count} as the number of {self.count_label}."
            )
        sentences.append(super().describe())
        for name, distribution in self.stationary_distributions.items():
            states = [f"{state} {probability:.1%}" for state, probability in distribution.items()]
            sentences.append(f"In the long run, {name} is {format_list(states)}.")
        return " ".join(sentences)


class _CountSelection(NamedTuple):
    best_count: int
    fit: FitResult
    bic_by_count: dict[int, float]


def fit_template_task(
    kind: str,
    table: DataTable,
    config: LearningConfig,
    columns: Sequence[str] = (),
    count: int | None = None,
) -> Task[TemplateFitResult]:
    """Build a network from a template, and fit it to `table`.

    Parameters
    ----------
    kind
        A key of `NETWORK_TEMPLATES`.
    columns
        The columns to model. If empty, all those that are compatible with the template.
    count
        The number of states, components, factors or lags. If None, BIC selects it.
    """
    _check_kind_and_count(kind, count)
    template = NETWORK_TEMPLATES[kind]
    warnings = _build_time_column_warnings(table, config) if template.is_temporal else []
    config = _with_column_roles(config, template, table, columns)

    selection = yield from _select_count_task(kind, table, config, count)
    fit = selection.fit
    bic_by_count = selection.bic_by_count
    top_count = max(bic_by_count, key=bic_by_count.__getitem__)
    if top_count != selection.best_count:
        warnings.append(
            f"With {top_count} {template.count_label} the BIC is higher, but one of them "
            f"{TOO_FEW_CASES_MESSAGE}."
        )

    # EM ran with a stricter tolerance than the user's, but theirs decides whether it converged.
    converged = fit.converged or _is_within_tolerance(fit, config.fit.tolerance)
    omitted_prefixes = [HIDDEN_NODES_WARNING_PREFIX]
    if converged:
        omitted_prefixes.append(CONVERGENCE_WARNING_PREFIX)
    warnings += [text for text in fit.warnings if not text.startswith(tuple(omitted_prefixes))]

    network = Network(fit.network.nodes, template.title)
    log_likelihood = fit.log_likelihood
    if template.diffuse_observation_count:
        dataset = encode_table(table, network, config.columns)
        log_likelihood -= _compute_initial_log_likelihood(
            network, dataset, template.diffuse_observation_count
        )
    stationary_distributions = {
        node.name: stationary(network, node.name)
        for node in network.nodes
        if node.transition and node.states
    }
    return TemplateFitResult(
        network=network,
        log_likelihood=log_likelihood,
        iterations=fit.iterations,
        converged=converged,
        objective_traces=fit.objective_traces,
        warnings=tuple(warnings),
        selected_count=selection.best_count,
        bic=bic_by_count,
        stationary_distributions=stationary_distributions,
        learning_config=config,
        count_label=template.count_label,
    )


def _check_kind_and_count(kind: str, count: int | None) -> None:
    if kind not in NETWORK_TEMPLATES:
        raise BnError(
            f"There is no template {kind!r}. The templates are {format_list(NETWORK_TEMPLATES)}."
        )
    if count is None:
        return

    count_label = NETWORK_TEMPLATES[kind].count_label
    if not count_label:
        raise BnError(f"The template {kind} has no number of states to choose.")
    if not 1 <= count <= _MAX_COUNT:
        raise BnError(f"The number of {count_label} must be from 1 to {_MAX_COUNT}, not {count}.")


def _select_count_task(
    kind: str, table: DataTable, config: LearningConfig, fixed_count: int | None
) -> Task[_CountSelection]:
    """Fit increasing counts until BIC stops improving, then run the best fit to convergence."""
    template = NETWORK_TEMPLATES[kind]
    is_factor_analysis = kind == "factor-analysis"
    column_nodes = with_column_nodes(
        table, Network(), config.columns, continuous=template.column_kind != "labels"
    )
    observed_data = encode_table(table, column_nodes, config.columns)
    column_values = get_continuous_columns(column_nodes, observed_data)

    if fixed_count:
        counts = range(fixed_count, fixed_count + 1)
    elif is_factor_analysis:
        counts = template.candidate_counts[: _compute_ledermann_bound(len(column_nodes))]
    else:
        counts = template.candidate_counts[: len(table)]
    is_trial = len(counts) > 1
    step_count = len(counts) + 1

    fits: dict[int, FitResult] = {}
    bic_by_count: dict[int, float] = {}
    for step_index, count in enumerate(counts):
        network = template.build_network(column_nodes, column_values, count)
        dataset = encode_table(table, network, config.columns)
        options = _with_template_em_limits(config.fit, dataset, is_trial=is_trial)
        task = fit_network_task(network, dataset, options)
        fit = yield from scale_progress(task, step_index, step_count)

        parameter_count = count_free_parameters(fit.network)
        if is_factor_analysis:
            # The likelihood is invariant to a rotation of the factors.
            parameter_count -= count * (count - 1) // 2
        penalty = parameter_count * math.log(observed_data.total_weight) / 2
        fits[count] = fit
        bic_by_count[count] = fit.log_likelihood - penalty

        best_count = _find_best_count(fits, bic_by_count)
        if count >= best_count + _MAX_NON_IMPROVING_COUNTS:
            break

    fit = fits[best_count]
    if is_trial and fit.iterations:
        dataset = encode_table(table, fit.network, config.columns)
        options = _with_template_em_limits(config.fit, dataset, is_trial=False)
        task = fit_network_task(fit.network, dataset, replace_options(options, restarts=1))
        final_fit = yield from scale_progress(task, step_count - 1, step_count)
        fit = replace(final_fit, iterations=fit.iterations + final_fit.iterations)
    return _CountSelection(best_count, fit, bic_by_count)


def _find_best_count(fits: dict[int, FitResult], bic_by_count: dict[int, float]) -> int:
    """Return the count with the highest BIC, excluding degenerate fits unless all are."""
    reliable_counts = [
        count
        for count, fit in fits.items()
        if not any(TOO_FEW_CASES_MESSAGE in warning for warning in fit.warnings)
    ]
    return max(reliable_counts or fits, key=bic_by_count.__getitem__)


def _compute_ledermann_bound(column_count: int) -> int:
    """Return the largest number of factors that the covariances identify, but at least 1."""
    identifiable_counts = (
        factor_count
        for factor_count in range(1, column_count)
        if (column_count - factor_count) ** 2 >= column_count + factor_count
    )
    return max(identifiable_counts, default=1)


def _is_within_tolerance(fit: FitResult, tolerance: float) -> bool:
    """Return whether the selected run's last relative change is within `tolerance`."""
    previous_objective, objective = fit.objective_traces[-1][-2:]
    return abs(objective - previous_objective) <= tolerance * abs(objective)


def _build_time_column_warnings(table: DataTable, config: LearningConfig) -> list[str]:
    warnings = []
    for name, steps in find_time_columns(table, config).items():
        if steps[0] < 0:
            warnings.append(
                f"{name!r} decreases from row to row, but the rows are treated as being in time "
                "order. Put the earliest first."
            )
        elif steps.max() > _MAX_TIME_STEP_RATIO * steps.min():
            warnings.append(
                f"{name!r} increases in unequal steps, but each row is treated as one time slice. "
                "Add a row of missing values for each slice that has no row."
            )
    return warnings


def _with_column_roles(
    config: LearningConfig, template: NetworkTemplate, table: DataTable, columns: Sequence[str]
) -> LearningConfig:
    """Return `config` with a role for every column, so that only `columns` get nodes.

    If `columns` is empty, all compatible columns do. Weight and sequence columns keep their roles.
    """
    selected_names = [table[name].name for name in columns]
    if not selected_names:
        selected_names = find_compatible_columns(template, table, config)
    if not selected_names:
        column_kind = template.column_kind.replace("both", "labels or numbers")
        raise DataError(
            f"No column is compatible with this template, which takes {column_kind}. Specify the "
            "columns to use."
        )

    for match in match_columns(table, Network(), config.columns):
        parsed_column = match.parsed_column
        name = parsed_column.column.name
        role = _choose_role(parsed_column, template, len(table), is_selected=name in selected_names)
        config = config.with_column(name, role=role)
    return config


def _choose_role(
    parsed_column: ParsedColumn, template: NetworkTemplate, row_count: int, *, is_selected: bool
) -> str:
    role, _ = parsed_column.role_and_reason
    auxiliary_roles = ("weight", "sequence")
    if not is_selected or parsed_column.settings.role in auxiliary_roles:
        return role if role in auxiliary_roles else "ignore"

    numeric_count = np.count_nonzero(~np.isnan(parsed_column.numeric_values))
    observed_count = row_count - len(parsed_column.missing_indices)
    is_numeric = role == "number" or numeric_count > _MIN_NUMERIC_FRACTION * observed_count
    if template.column_kind != "numbers":
        return "number" if is_numeric and role != "labels" else "labels"
    if not is_numeric:
        raise DataError(
            f"The column {parsed_column.column.name!r} does not hold numbers, which this template "
            "needs."
        )
    return "number"


def _with_template_em_limits(
    options: FitOptions, dataset: EncodedDataset, *, is_trial: bool
) -> FitOptions:
    """Return `options` with more iterations and a lower tolerance, where it has the defaults.

    The templates' likelihoods are flat near their maxima, so EM converges slowly.
    """
    defaults = FitOptions()
    max_iterations = options.max_iterations
    if max_iterations == defaults.max_iterations:
        upper_limit = _MAX_TRIAL_ITERATIONS if is_trial else _MAX_ITERATIONS
        budgeted_iterations = _ITERATION_BUDGET / dataset.codes.size
        max_iterations = int(np.clip(budgeted_iterations, _MIN_ITERATIONS, upper_limit))

    tolerance = options.tolerance
    if tolerance == defaults.tolerance:
        final_tolerance = min(_TOLERANCE_PER_CASE * len(dataset), _TRIAL_TOLERANCE)
        tolerance = _TRIAL_TOLERANCE if is_trial else final_tolerance
    return replace_options(options, max_iterations=max_iterations, tolerance=tolerance)


def _compute_initial_log_likelihood(
    network: Network, dataset: EncodedDataset, observation_count: int
) -> float:
    """Return the log-likelihood of each sequence's first `observation_count` values by column."""
    values = dataset.continuous_values
    assert values is not None
    cumulative_counts = (~np.isnan(values)).cumsum(axis=1)
    bounds = dataset.sequence_bounds
    counts_before_sequence = np.insert(cumulative_counts, 0, 0, axis=1)[:, bounds[:-1]]
    counts_in_sequence = cumulative_counts - counts_before_sequence.repeat(np.diff(bounds), axis=1)

    initial_values = np.where(counts_in_sequence <= observation_count, values, np.nan)
    initial_dataset = replace(dataset, continuous_values=initial_values)
    return float(SequenceSmoother(StateSpace(network), initial_dataset).log_likelihoods.sum())
