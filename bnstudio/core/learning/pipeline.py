"""Learning from a data table under a `LearningConfig`: the entry points for every front end.

Each task lowers the network, encodes the table for it, learns, and restores the definitions that
lowering replaced.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from bnstudio.core.data.encoding import (
    EncodedDataset,
    encode_table,
    match_columns,
    with_column_nodes,
)
from bnstudio.core.data.table import DataTable, normalise_name
from bnstudio.core.errors import DataError, LimitError
from bnstudio.core.learning.marginal_likelihood import BayesFactor, compute_marginal_likelihood_task
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.learning.parameters.discrete_em import FitResult
from bnstudio.core.learning.structure.hybrid_search import HybridStructureLearner
from bnstudio.core.learning.structure.learner import (
    Arc,
    StructureLearner,
    StructureResult,
    fit_learned_structure_task,
    fit_network_task,
    with_arcs,
)
from bnstudio.core.model.lowering import lower_for_learning, restore_definitions
from bnstudio.core.model.network import Network
from bnstudio.core.utils.formatting import format_list
from bnstudio.core.utils.options import replace_options
from bnstudio.core.utils.tasks import Task, scale_progress


def fit_parameters_task(
    network: Network, table: DataTable, config: LearningConfig
) -> Task[FitResult]:
    """Estimate the parameters of `network` from `table`, keeping its graph."""
    lowered_network = lower_for_learning(network)
    dataset = encode_table(table, lowered_network, config.columns)
    result = yield from fit_network_task(lowered_network, dataset, config.fit)
    return _with_definitions_restored(result, network)


def fit_accepted_arcs_task(
    original_network: Network,
    learned_network: Network,
    arcs: Iterable[Arc],
    table: DataTable,
    config: LearningConfig,
) -> Task[FitResult]:
    """Fit the graph `arcs`, which the user chose in reviewing a learned structure.

    The nodes are those of `original_network`, and those that `learned_network` added to it.
    """
    arcs_into_original_nodes = (
        (parent, child) for parent, child in learned_network.arcs if child in original_network
    )
    new_root_nodes = (
        node
        for node in with_arcs(learned_network, arcs_into_original_nodes).nodes
        if node.name not in original_network
    )
    network = with_arcs(original_network.with_nodes(*new_root_nodes), arcs)

    lowered_network = lower_for_learning(network)
    dataset = encode_table(table, lowered_network, config.columns)
    result = yield from fit_learned_structure_task(
        lowered_network, original_network, dataset, config.fit
    )
    return _with_definitions_restored(result, network)


def learn_network_task(
    original_network: Network, table: DataTable, config: LearningConfig
) -> Task[StructureResult]:
    """Learn a graph and its parameters from `table`.

    A column without a node in `original_network` gets one. A node without a column is hidden.
    """
    if original_network.is_temporal:
        raise DataError(
            "The structure of a dynamic Bayesian network cannot be learned. Draw its arcs or start "
            "from a template, and fit the parameters."
        )

    search_options = config.search
    continuous = search_options.continuous
    network = with_column_nodes(table, original_network, config.columns, continuous=continuous)
    if search_options.target:
        config = with_target_included(config, table, network, search_options.target)
        network = with_column_nodes(table, network, config.columns, continuous=continuous)
        target = resolve_node_name(search_options.target, table, network, config)
        search_options = replace_options(search_options, target=target)

    lowered_network = lower_for_learning(network)
    if auxiliary_names := lowered_network.keys() - network.keys():
        raise LimitError(
            f"A structure cannot be learned beside so large a noisy-MAX: {min(auxiliary_names)}."
        )

    tiers = {
        match.node_name: match.parsed_column.settings.tier
        for match in match_columns(table, lowered_network, config.columns)
    }
    dataset = encode_table(table, lowered_network, config.columns)
    is_hybrid = lowered_network.has_continuous_nodes
    learner_type = HybridStructureLearner if is_hybrid else StructureLearner
    learner = learner_type(
        lowered_network,
        lower_for_learning(original_network),
        dataset,
        search_options,
        config.fit,
        tiers,
    )
    result = yield from learner.learn_structure_task()
    result = _with_definitions_restored(result, network)

    # The row count is recorded for `is_structure_learned_from_table`.
    learned_nodes = (
        replace(node, search_row_count=len(table))
        for node in result.network.nodes
        if node.parents and not node.is_locked
    )
    return replace(result, network=result.network.with_nodes(*learned_nodes))


def compute_bayes_factor_task(
    first: Network, second: Network, table: DataTable, config: LearningConfig
) -> Task[BayesFactor]:
    """Compute the ratio of the marginal likelihood of `first` to that of `second`."""
    first = lower_for_learning(first)
    second = lower_for_learning(second)
    first_dataset = encode_table(table, first, config.columns)
    second_dataset = encode_table(table, second, config.columns)

    first_counts = _count_states_by_column(table, first, config, first_dataset)
    second_counts = _count_states_by_column(table, second, config, second_dataset)
    differing_columns = [
        repr(name)
        for name in first_counts | second_counts
        if first_counts.get(name) != second_counts.get(name)
    ]
    if differing_columns:
        raise DataError(
            "The two networks must encode the data in the same way, but their nodes or states "
            f"differ in {format_list(differing_columns)}."
        )

    first_task = compute_marginal_likelihood_task(first, first_dataset, config.fit)
    first_likelihood = yield from scale_progress(first_task, 0, 2)
    second_task = compute_marginal_likelihood_task(second, second_dataset, config.fit)
    second_likelihood = yield from scale_progress(second_task, 1, 2)
    if first_likelihood.log == second_likelihood.log == -np.inf:
        raise DataError("The data are impossible under both networks' priors. Add some smoothing.")

    unique_warnings = tuple(dict.fromkeys(first_dataset.warnings + second_dataset.warnings))
    return BayesFactor(first_likelihood, second_likelihood, unique_warnings)


def is_structure_learned_from_table(network: Network, table: DataTable) -> bool:
    """Return whether some arcs were learned from a table with as many rows as `table`.

    If so, rows held out from `table` cannot test those arcs, since they helped to select them.
    """
    return any(node.search_row_count == len(table) for node in network.nodes)


def with_target_included(
    config: LearningConfig, table: DataTable, network: Network, target: str
) -> LearningConfig:
    """Return `config` with the column `target` in use, even if it looks like free text."""
    if target in network:
        return config

    for parsed_column, _, node in match_columns(table, network, config.columns):
        if node is None and parsed_column.column is table[target]:
            _, exclusion_reason = parsed_column.role_and_reason
            if exclusion_reason:
                return config.with_column(parsed_column.column.name, role="labels")
    return config


def resolve_node_name(name: str, table: DataTable, network: Network, config: LearningConfig) -> str:
    """Return the name of the node that `name` refers to, as a node's name or a column's."""
    if name in network:
        return name

    similar_names = [
        node_name for node_name in network if normalise_name(node_name) == normalise_name(name)
    ]
    if len(similar_names) == 1 and name not in table.columns:
        return similar_names[0]

    matches = match_columns(table, network, config.columns)
    match = next(match for match in matches if match.parsed_column.column is table[name])
    return network[match.node_name].name


def _with_definitions_restored[ResultT: (FitResult, StructureResult)](
    result: ResultT, network: Network
) -> ResultT:
    """Undo the lowering of `network` in `result`, and warn of nodes that were not learned."""
    unlearned_names: list[str] = [
        repr(node.name)
        for node in network.nodes
        if node.kind == "chance"
        and node.states
        and not (node.is_locked or node.definition.is_learnable)
    ]
    warnings: tuple[str, ...] = result.warnings
    if unlearned_names:
        warnings += (
            f"Only CPTs are learned, so these nodes are unchanged: {format_list(unlearned_names)}.",
        )
    return replace(result, network=restore_definitions(network, result.network), warnings=warnings)


def _count_states_by_column(
    table: DataTable, network: Network, config: LearningConfig, dataset: EncodedDataset
) -> dict[str, list[int]]:
    """Return each used column's state counts, sorted so that names and order have no effect."""
    codes_by_node = dict(zip(network, dataset.codes, strict=True))
    counts_by_column = {}
    for parsed_column, node_name, node in match_columns(table, network, config.columns):
        if node is not None:
            codes = codes_by_node[node_name]
            counts = np.bincount(codes[codes >= 0], minlength=len(node.states))
            counts_by_column[parsed_column.column.name] = sorted(counts.tolist())
    return counts_by_column
