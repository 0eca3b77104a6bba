"""The network templates: standard models over a table's columns, with unfitted parameters."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from bnstudio.core.data.encoding import match_columns
from bnstudio.core.data.table import DataTable
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.model.edits.definitions import add_continuous, set_gaussian
from bnstudio.core.model.edits.structure import add_arc, add_node
from bnstudio.core.model.network import Network
from bnstudio.core.model.variable_ref import VariableRef
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import make_unique_name

type ColumnValues = Mapping[str, FloatArray]
"""The values of each continuous column, with NaN for a missing value."""

_DIFFUSE_VARIANCE_FACTOR = 1e8  # A diffuse prior's variance, relative to the column's.
_MIN_TIME_STEP_COUNT = 3
_TIME_COLUMN_PATTERN = re.compile(
    r"(?i)(?<![a-z])(t|time|timestamp|date|year|quarter|month|week|day|hour|step|period)(?![a-z])"
)


class NetworkTemplate(NamedTuple):
    """A family of models, of which `build_network` builds one member.

    Attributes
    ----------
    column_kind
        The kind of columns that the template models.
    build_network
        A function of a network with an unconnected node for each column, the columns' values, and
        a count of states, factors or lags.
    candidate_counts
        The counts among which BIC selects.
    count_label
        The plural noun for what is counted, or "" if the template has no count.
    diffuse_observation_count
        The number of initial observations that only determine a diffuse initial state. They are
        excluded from the reported log-likelihood.
    is_temporal
        Whether the rows are consecutive time slices.
    """

    title: str
    description: str
    column_kind: Literal["labels", "numbers", "both"]
    build_network: Callable[[Network, ColumnValues, int], Network]
    candidate_counts: range = range(1, 2)
    count_label: str = ""
    diffuse_observation_count: int = 0
    is_temporal: bool = True


def find_time_columns(table: DataTable, config: LearningConfig) -> dict[str, FloatArray]:
    """Return the columns that are time indices, each with its differences from row to row.

    Such a column has no role set, is strictly monotonic, and has equal steps or a name like "year".
    """
    steps_by_column = {}
    for match in match_columns(table, Network(), config.columns):
        parsed_column = match.parsed_column
        if parsed_column.settings.role != "auto":
            continue

        name = parsed_column.column.name
        steps = np.diff(parsed_column.numeric_values)
        is_monotonic = (steps > 0).all() or (steps < 0).all()
        if len(steps) < _MIN_TIME_STEP_COUNT or not is_monotonic:
            continue
        if _TIME_COLUMN_PATTERN.search(name) or np.allclose(steps, steps[0]):
            steps_by_column[name] = steps
    return steps_by_column


def find_compatible_columns(
    template: NetworkTemplate, table: DataTable, config: LearningConfig
) -> list[str]:
    """Return the columns that `template` uses by default.

    A Markov chain uses numeric columns, discretised, only if there are no categorical ones.
    """
    time_columns = find_time_columns(table, config) if template.is_temporal else {}
    roles = {}
    for match in match_columns(table, Network(), config.columns):
        name = match.parsed_column.column.name
        if name not in time_columns:
            roles[name], _ = match.parsed_column.role_and_reason

    if template.column_kind == "numbers":
        accepted_roles = {"number"}
    elif template.build_network is _build_markov_chain and "labels" in roles.values():
        accepted_roles = {"labels"}
    else:
        accepted_roles = {"labels", "number"}
    return [name for name, role in roles.items() if role in accepted_roles]


def _build_latent_class(columns: Network, values: ColumnValues, class_count: int) -> Network:
    network, _ = _add_hidden_parent(columns, "Class", class_count)
    return network


def _build_mixture(columns: Network, values: ColumnValues, component_count: int) -> Network:
    """Make each column a child of all earlier ones, so each component has a full covariance."""
    network, _ = _add_hidden_parent(columns, "Component", component_count)
    names = list(columns)
    for index, child in enumerate(names):
        for parent in names[:index]:
            network = add_arc(network, parent, child)
    return network


def _build_factor_analysis(columns: Network, values: ColumnValues, factor_count: int) -> Network:
    network = columns
    for factor_number in range(1, factor_count + 1):
        factor = make_unique_name(f"Factor {factor_number}", network)
        network = add_continuous(network, factor)
        network = set_gaussian(network, factor, learnable_parameters="nothing")
        for name in columns:
            network = add_arc(network, factor, name)
    return network


def _build_markov_chain(columns: Network, values: ColumnValues, count: int) -> Network:
    network = columns
    for name in columns:
        network = add_arc(network, name, name, lag=1)
    return network


def _build_hmm(columns: Network, values: ColumnValues, state_count: int) -> Network:
    network, state = _add_hidden_parent(columns, "State", state_count)
    return add_arc(network, state, state, lag=1)


def _build_local_level(
    columns: Network, values: ColumnValues, count: int, *, has_trend: bool = False
) -> Network:
    """Model each column as a random walk plus noise. With `has_trend`, the drift is one too."""
    network = columns
    for name, series in values.items():
        level = make_unique_name(_format_hidden_name("Level", name, values), network)
        step_variance = _estimate_variance(np.diff(series))

        slope = None
        if has_trend:
            slope = make_unique_name(_format_hidden_name("Slope", name, values), network)
            shifted_series = series - _get_first_observation(series)
            network = _add_random_walk(network, slope, shifted_series, step_variance / 100)
        network = _add_random_walk(network, level, series, step_variance / 4, drift=slope)
        network = _set_noisy_observation(network, name, level, step_variance / 4)
    return network


def _build_autoregression(columns: Network, values: ColumnValues, order: int) -> Network:
    lagged_parents = [VariableRef(name, lag) for lag in range(1, order + 1) for name in columns]
    network = columns
    for name, series in values.items():
        mean = np.nanmean(series)
        variance = _estimate_variance(series)
        network = set_gaussian(
            network, name, mean, variance=variance, learnable_parameters="nothing"
        )
        network = set_gaussian(
            network,
            _format_transition_name(network, name),
            mean,
            variance=variance,
            weights={parent.format_name(network): 0.0 for parent in lagged_parents},
            learnable_parameters="all",
        )
    return network


def _build_switching_system(columns: Network, values: ColumnValues, regime_count: int) -> Network:
    """Model each column as an AR(1) signal plus noise, with AR parameters for each regime."""
    network, regime = _add_hidden_node(columns, "Regime", regime_count)
    network = add_arc(network, regime, regime, lag=1)
    for name, series in values.items():
        signal = make_unique_name(_format_hidden_name("Signal", name, values), network)
        network = add_continuous(network, signal)
        network = set_gaussian(
            network,
            signal,
            np.nanmean(series),
            variance=_estimate_variance(series),
            learnable_parameters="nothing",
        )
        network = add_arc(network, regime, signal)
        network = add_arc(network, signal, signal, lag=1)

        transition = network.get_transition_variant(network[signal])
        gaussian = transition.gaussian.with_learnable_parameters("all")
        network = network.with_nodes(replace(transition, definition=gaussian))

        noise_variance = _estimate_variance(np.diff(series)) / 8
        network = _set_noisy_observation(network, name, signal, noise_variance)
    return network


def _add_hidden_node(network: Network, base_name: str, state_count: int) -> tuple[Network, str]:
    """Add a discrete node with numbered states, and return the network and the node's name."""
    name = make_unique_name(base_name, network)
    states = [f"{base_name.lower()} {index + 1}" for index in range(state_count)]
    return add_node(network, name, states), name


def _add_hidden_parent(columns: Network, base_name: str, state_count: int) -> tuple[Network, str]:
    """Add a discrete parent of every node, and return the network and the parent's name."""
    network, parent = _add_hidden_node(columns, base_name, state_count)
    for name in columns:
        network = add_arc(network, parent, name)
    return network, parent


def _add_random_walk(
    network: Network, name: str, series: FloatArray, step_variance: float, drift: str | None = None
) -> Network:
    """Add a random walk with a diffuse prior, centred on the first observation of `series`.

    Each step adds the previous value of the node `drift`, if there is one.
    """
    network = add_continuous(network, name)
    network = set_gaussian(
        network,
        name,
        _get_first_observation(series),
        variance=_DIFFUSE_VARIANCE_FACTOR * _estimate_variance(series),
        learnable_parameters="nothing",
    )

    parents = [name] if drift is None else [name, drift]
    return set_gaussian(
        network,
        _format_transition_name(network, name),
        0,
        variance=step_variance,
        weights={VariableRef(parent, lag=1).format_name(network): 1.0 for parent in parents},
        learnable_parameters="variance",
    )


def _set_noisy_observation(network: Network, name: str, parent: str, variance: float) -> Network:
    """Define the node `name` as `parent` plus noise, of which only the variance is learned."""
    return set_gaussian(
        network, name, 0, variance=variance, weights={parent: 1}, learnable_parameters="variance"
    )


def _format_hidden_name(base_name: str, column_name: str, values: ColumnValues) -> str:
    return f"{base_name} of {column_name}" if len(values) > 1 else base_name


def _format_transition_name(network: Network, name: str) -> str:
    return VariableRef(name, is_transition=True).format_name(network)


def _get_first_observation(series: FloatArray) -> float:
    return float(series[~np.isnan(series)][0])


def _estimate_variance(series: FloatArray) -> float:
    """Return the variance of the observed values, or 1 if they are constant or there are none."""
    observed_values = series[~np.isnan(series)]
    if not len(observed_values):
        return 1.0
    return float(observed_values.var()) or 1.0


NETWORK_TEMPLATES = {
    "latent-class": NetworkTemplate(
        title="Latent class",
        description="One hidden class explains all the columns.",
        column_kind="labels",
        build_network=_build_latent_class,
        candidate_counts=range(1, 11),
        count_label="classes",
        is_temporal=False,
    ),
    "mixture": NetworkTemplate(
        title="Gaussian mixture",
        description="Clusters, each with its own means and covariances.",
        column_kind="numbers",
        build_network=_build_mixture,
        candidate_counts=range(1, 11),
        count_label="components",
        is_temporal=False,
    ),
    "factor-analysis": NetworkTemplate(
        title="Factor analysis",
        description="A few hidden factors explain the correlations between the columns.",
        column_kind="numbers",
        build_network=_build_factor_analysis,
        candidate_counts=range(1, 11),
        count_label="factors",
        is_temporal=False,
    ),
    "markov-chain": NetworkTemplate(
        title="Markov chain",
        description="Each row's state depends on the row before.",
        column_kind="labels",
        build_network=_build_markov_chain,
    ),
    "hmm": NetworkTemplate(
        title="Hidden Markov model",
        description="A hidden state changes from row to row, and the columns depend on it.",
        column_kind="both",
        build_network=_build_hmm,
        candidate_counts=range(1, 9),
        count_label="states",
    ),
    "kalman": NetworkTemplate(
        title="Kalman: local level",
        description="A level that follows a random walk, observed with noise.",
        column_kind="numbers",
        build_network=_build_local_level,
        diffuse_observation_count=1,
    ),
    "kalman-trend": NetworkTemplate(
        title="Kalman: local trend",
        description="A level and a slope that follow random walks, observed with noise.",
        column_kind="numbers",
        build_network=partial(_build_local_level, has_trend=True),
        diffuse_observation_count=2,
    ),
    "kalman-ar": NetworkTemplate(
        title="Kalman: autoregression",
        description="Each value depends linearly on the last few rows of all the columns.",
        column_kind="numbers",
        build_network=_build_autoregression,
        candidate_counts=range(1, 9),
        count_label="lags",
    ),
    "switching": NetworkTemplate(
        title="Switching linear dynamical system",
        description="A signal, observed with noise, whose dynamics depend on a hidden regime.",
        column_kind="numbers",
        build_network=_build_switching_system,
        candidate_counts=range(2, 5),
        count_label="regimes",
    ),
}
