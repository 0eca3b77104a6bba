"""Exact inference in a hybrid network for each case of a dataset, for EM and for prediction."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bnstudio.core.data.encoding import EncodedDataset
from bnstudio.core.inference.exact import propagation_kernels
from bnstudio.core.inference.exact.junction_tree import JunctionTree
from bnstudio.core.inference.hybrid.gaussian_components import (
    ComponentPosterior,
    GaussianComponent,
    find_gaussian_components,
    stack_columns,
)
from bnstudio.core.inference.sufficient_statistics import GaussianMoments, SufficientStatistics
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.flat_network import FlatNetwork, flatten_network
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray
from bnstudio.core.utils.tasks import Progress, Task

_CELLS_PER_BATCH = 2_000_000


class _CaseGroup(NamedTuple):
    """The cases of a batch that observe the same members of one component.

    Attributes
    ----------
    factor_cells
        The cells of the component's factor in the flat CPT array, one for each configuration.
    case_indices
        The cases' indices within the batch.
    parent_values
        The values of the component's observed parents, of shape (cases, observed parents).
    """

    component: GaussianComponent
    factor_cells: slice
    case_indices: IntArray
    parent_values: FloatArray
    posterior: ComponentPosterior


class _BatchPosterior(NamedTuple):
    """The posterior of the consecutive cases `rows` of the dataset.

    Attributes
    ----------
    family_marginals
        For each discrete node, the posterior of its CPT's cells, of shape (cases, cells).
    groups
        Each group, with the posterior of its configurations, of shape (cases, configurations).
    """

    rows: slice
    log_likelihoods: FloatArray
    family_marginals: dict[str, FloatArray]
    groups: list[tuple[_CaseGroup, FloatArray]]


class HybridBatchSolver:
    """A solver for one dataset and one structure of CPTs and linear Gaussian nodes.

    The junction tree is built once, so the network that is passed to each method may differ from
    `network` only in its parameters.
    """

    def __init__(self, network: Network, dataset: EncodedDataset) -> None:
        assert dataset.continuous_values is not None
        self._dataset = dataset
        self._case_weights = np.ones(len(dataset)) if dataset.weights is None else dataset.weights
        self._discrete_indices = [index for index, node in enumerate(network.nodes) if node.states]
        self._tree: JunctionTree | None = None

        self._values: dict[str, FloatArray] = {}
        self._centres: dict[str, float] = {}
        self._unobserved: set[str] = set()
        for node, values in zip(network.nodes, dataset.continuous_values, strict=True):
            if node.is_continuous:
                is_missing = np.isnan(values)
                self._values[node.name] = values
                self._centres[node.name] = 0.0 if is_missing.all() else float(np.nanmean(values))
                if is_missing.any():
                    self._unobserved.add(node.name)

    def compute_statistics_task(self, network: Network) -> Task[SufficientStatistics]:
        """Compute the dataset's expected sufficient statistics under `network`."""
        statistics = SufficientStatistics(network)
        for batch in self._iter_batch_posteriors(network):
            case_weights = self._case_weights[batch.rows]
            statistics.add_log_likelihoods(batch.log_likelihoods, case_weights)
            for name, family_marginals in batch.family_marginals.items():
                counts = case_weights @ family_marginals
                statistics.counts[name] += counts.reshape(-1, len(network[name].states))
            for group, responsibilities in batch.groups:
                weights = responsibilities * case_weights[group.case_indices, None]
                self._add_moments(statistics, group, weights.T)
            yield Progress(batch.rows.stop / len(self._dataset))
        return statistics

    def compute_marginals_task(self, network: Network) -> Task[dict[str, FloatArray]]:
        """Compute each node's posterior in each case.

        Returns
        -------
        dict
            By node name, state probabilities of shape (cases, states) or, for a continuous node,
            the mean and standard deviation, of shape (cases, 2). An impossible case's row is NaN.
        """
        case_count = len(self._dataset)
        marginals = {
            node.name: np.empty((case_count, len(node.states) or 2)) for node in network.nodes
        }
        for batch in self._iter_batch_posteriors(network):
            for name, family_marginals in batch.family_marginals.items():
                shape = (len(family_marginals), -1, len(network[name].states))
                marginals[name][batch.rows] = family_marginals.reshape(shape).sum(axis=1)
            for group, responsibilities in batch.groups:
                moments = _compute_mixture_moments(group.posterior, responsibilities)
                rows = batch.rows.start + group.case_indices
                for member, name in enumerate(group.component.members):
                    marginals[name][rows] = moments[:, member]

            is_impossible = batch.log_likelihoods == -np.inf
            for node_marginals in marginals.values():
                node_marginals[batch.rows][is_impossible] = np.nan
            yield Progress(batch.rows.stop / case_count)
        return marginals

    def _add_moments(
        self, statistics: SufficientStatistics, group: _CaseGroup, weights: FloatArray
    ) -> None:
        """Accumulate a group's moments, given `weights` of shape (configurations, cases)."""
        component = group.component
        _, means, covariances = group.posterior
        names = [*component.observed_parents, *component.members]
        centre = np.array([0, *(self._centres[name] for name in names)])

        # E[z] for z = (1, *observed parents, *members), by configuration and case.
        constants = np.insert(group.parent_values, 0, 1, axis=1)
        constants = np.broadcast_to(constants[:, None], (*means.shape[:2], constants.shape[1]))
        expectations = (np.concatenate([constants, means], axis=2) - centre).swapaxes(0, 1)

        # E[z zᵀ] = E[z] E[z]ᵀ + Cov(z), where only the members have a covariance.
        sums = (expectations * weights[..., None]).mT @ expectations
        member_block = slice(-len(component.members), None)
        sums[:, member_block, member_block] += weights.sum(axis=1)[:, None, None] * covariances

        for member, name in enumerate(component.members):
            columns = component.column_indices[member]
            moments = GaussianMoments(sums[:, columns][..., columns], centre[columns])
            statistics.add_moments(name, component.row_indices[member], moments)

    def _iter_batch_posteriors(self, network: Network) -> Iterator[_BatchPosterior]:
        components = find_gaussian_components(network, self._unobserved)
        discrete_nodes = [network.nodes[index] for index in self._discrete_indices]
        factor_nodes = [_create_factor_node(component) for component in components]
        flat_network = flatten_network(Network([*discrete_nodes, *factor_nodes]))
        graph = flat_network.graph

        cells_per_case = len(flat_network.cpts)
        for component in components:
            variable_count = len(component.members) + len(component.observed_parents)
            cells_per_case += component.configuration_count * variable_count
        batch_size = _CELLS_PER_BATCH // cells_per_case + 1

        if self._tree is None:
            self._tree = JunctionTree(graph, limits.MAX_INFERENCE_BYTES)
        self._tree.require_plan()

        for start in range(0, len(self._dataset), batch_size):
            rows = slice(start, min(start + batch_size, len(self._dataset)))
            groups: list[_CaseGroup] = []
            for variable, component in enumerate(components, len(discrete_nodes)):
                groups += self._condition_component(component, graph.get_cpt_slice(variable), rows)

            log_likelihoods, cell_marginals = self._propagate_batch(flat_network, rows, groups)
            family_marginals = {
                node.name: cell_marginals[:, graph.get_cpt_slice(variable)]
                for variable, node in enumerate(discrete_nodes)
            }
            weighted_groups = [
                (group, cell_marginals[group.case_indices, group.factor_cells]) for group in groups
            ]
            yield _BatchPosterior(rows, log_likelihoods, family_marginals, weighted_groups)

    def _condition_component(
        self, component: GaussianComponent, factor_cells: slice, rows: slice
    ) -> Iterator[_CaseGroup]:
        """Yield a component's posterior for each pattern of missing values in the batch `rows`."""
        case_count = rows.stop - rows.start
        names = [*component.members, *component.observed_parents]
        values = {name: self._values[name][rows] for name in names}
        member_values = stack_columns(values, component.members, case_count)
        parent_values = stack_columns(values, component.observed_parents, case_count)
        is_observed = ~np.isnan(member_values)

        for indices in _group_equal_rows(is_observed):
            group_parent_values = parent_values[indices]
            posterior = component.compute_posterior(
                group_parent_values, member_values[indices], is_observed[indices[0]]
            )
            yield _CaseGroup(component, factor_cells, indices, group_parent_values, posterior)

    def _propagate_batch(
        self, flat_network: FlatNetwork, rows: slice, groups: list[_CaseGroup]
    ) -> tuple[FloatArray, FloatArray]:
        """Return each case's log-likelihood, and its posterior over the cells of the flat CPTs."""
        assert self._tree is not None
        plan = self._tree.require_plan()
        case_count = rows.stop - rows.start

        # Each case has its own copy of the CPTs, in which the factors hold its log densities.
        log_cpts = np.tile(flat_network.log_cpts, (case_count, 1))
        for group in groups:
            log_cpts[group.case_indices, group.factor_cells] = group.posterior.log_densities
        states = np.zeros((case_count, len(flat_network.graph.cardinalities)), np.int64)
        discrete_codes = self._dataset.codes[self._discrete_indices, rows]
        states[:, : len(discrete_codes)] = discrete_codes.T

        log_marginals = np.full(log_cpts.shape, -np.inf)
        log_likelihoods = np.empty(case_count)
        propagation_kernels.accumulate_expected_counts(
            *plan[:3],
            log_cpts,
            flat_network.min_positive_entries,
            flat_network.graph.state_offsets,
            states,
            np.empty((1, 0)),  # No likelihood evidence.
            np.ones(case_count),  # The callers apply the case weights.
            np.empty((2, plan.buffer_size)),
            log_marginals,
            log_likelihoods,
            len(plan.buckets),
        )
        return log_likelihoods, np.exp(log_marginals)


def _create_factor_node(component: GaussianComponent) -> Node:
    """Create a node with one state, whose CPT is a placeholder for the component's factor."""
    cpt = CPT.create_uniform([*component.parent_cardinalities, 1])
    return Node(component.members[0], ("observed",), tuple(component.discrete_parents), cpt)


def _group_equal_rows(mask: BoolArray) -> list[IntArray]:
    """Return the ascending indices of each set of equal rows in `mask`."""
    packed = np.ascontiguousarray(np.packbits(mask, axis=1))
    if (packed == packed[0]).all():
        return [np.arange(len(mask))]

    # One opaque value for each row sorts faster than np.unique(axis=0) does.
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, labels = np.unique(keys, return_inverse=True)
    group_ends = np.bincount(labels).cumsum()
    return np.split(np.argsort(labels, kind="stable"), group_ends[:-1])


def _compute_mixture_moments(posterior: ComponentPosterior, weights: FloatArray) -> FloatArray:
    """Return the mean and standard deviation over the configurations, as (cases, members, 2)."""
    means = np.einsum("nc,ncm->nm", weights, posterior.means)
    conditional_variances = posterior.covariances.diagonal(axis1=1, axis2=2)
    mean_squares = (posterior.means - means[:, None]) ** 2 + conditional_variances
    variances = np.einsum("nc,ncm->nm", weights, mean_squares)
    return np.stack([means, np.sqrt(np.maximum(variances, 0))], axis=-1)
