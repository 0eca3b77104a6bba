"""Elimination of the continuous nodes, which a strong junction tree does before the discrete ones.

A *component* is a maximal set of continuous nodes that are connected by arcs out of unobserved
continuous nodes. Given a *configuration* of their discrete parents' states its members are jointly
normal, so the whole component is eliminated at once, leaving a factor over those parents.
"""

import math
from collections.abc import Mapping, Set
from typing import NamedTuple

import numpy as np

from bnstudio.core.errors import EvidenceError
from bnstudio.core.model.definitions.linear_gaussian import (
    FIRST_WEIGHT_COLUMN,
    INTERCEPT_COLUMN,
    VARIANCE_COLUMN,
)
from bnstudio.core.model.network import Network, run_breadth_first_search
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray

# A covariance is singular if a conditional variance is at most this fraction of the marginal one.
_SINGULARITY_TOLERANCE = 1e-15


class ComponentPosterior(NamedTuple):
    """A component's normal posterior for each case and each configuration.

    Attributes
    ----------
    log_densities
        The log density of the observed members, of shape (cases, configurations).
    means
        Shape (cases, configurations, members).
    covariances
        Shape (configurations, members, members), since they do not depend on the observed values.
    """

    log_densities: FloatArray
    means: FloatArray
    covariances: FloatArray


class GaussianComponent:
    """The joint normal distribution of a component's members, given their other parents.

    Parameters
    ----------
    network
        A network of CPTs and linear Gaussian nodes.
    members
        The component's nodes, in topological order.
    unobserved
        The continuous nodes that are missing in at least one case.

    Attributes
    ----------
    discrete_parents, parent_cardinalities
        The members' discrete parents, and their state counts.
    observed_parents
        The members' continuous parents that are observed in every case.
    row_indices
        For each member, the row of its parameters in each configuration.
    column_indices
        For each member, the indices of (1, *its continuous parents, itself) in the vector
        z = (1, *observed_parents, *members).
    """

    def __init__(self, network: Network, members: list[str], unobserved: Set[str]) -> None:
        self.members = members
        parents = dict.fromkeys([*network[name].parents for name in members])
        self.discrete_parents = [name for name in parents if network[name].states]
        self.observed_parents = [
            name for name in parents if not network[name].states and name not in unobserved
        ]
        self.parent_cardinalities = [len(network[name].states) for name in self.discrete_parents]
        self.configuration_count = math.prod(self.parent_cardinalities)
        member_count = len(members)
        limits.check_gaussian_group_size(
            members[0], self.configuration_count, member_count + len(self.observed_parents)
        )

        self.row_indices = self._compute_row_indices(network)
        self.column_indices = self._compute_column_indices(network, unobserved)

        # With members = U (1, *observed_parents) + W members + noise, solving for the members
        # multiplies the other terms by (I - W)⁻¹.
        weights, noise_variances = self._gather_parameters(network)
        total_effects = np.linalg.inv(np.eye(member_count) - weights[..., -member_count:])
        self._mean_coefficients = total_effects @ weights[..., :-member_count]
        self._covariances = (total_effects * noise_variances[:, None]) @ total_effects.mT

    def compute_posterior(
        self, parent_values: FloatArray, member_values: FloatArray, is_observed: BoolArray
    ) -> ComponentPosterior:
        """Condition the members on cases that share one pattern of missing values.

        Parameters
        ----------
        parent_values
            Shape (cases, observed parents).
        member_values
            Shape (cases, members).
        is_observed
            Which members the cases observe, of shape (members,).

        Raises
        ------
        EvidenceError
            If the covariance of the observed members is singular.
        """
        intercepts = self._mean_coefficients[..., 0]
        slopes = self._mean_coefficients[..., 1:]
        means = intercepts + np.tensordot(parent_values, slopes, (1, 2))
        if not is_observed.any():
            return ComponentPosterior(np.zeros(means.shape[:2]), means, self._covariances)

        cross_covariances = self._covariances[:, is_observed]
        cholesky = _factorise_covariances(cross_covariances[..., is_observed])
        if cholesky is None:
            name = self.members[np.flatnonzero(is_observed)[-1]]
            raise EvidenceError(
                f"{name!r} cannot be observed, since the other nodes determine its value exactly. "
                "Give it a positive variance."
            )

        # Whiten the residuals, to shape (configurations, observed members, cases).
        whitening = np.linalg.inv(cholesky)
        observed_values = member_values[:, None, is_observed]
        residuals = whitening @ (observed_values - means[..., is_observed]).transpose(1, 2, 0)
        gains = whitening @ cross_covariances

        scales = _get_diagonals(cholesky) * math.sqrt(2 * math.pi)
        log_densities = -0.5 * (residuals**2).sum(axis=1).T - np.log(scales).sum(axis=1)

        # The observed members are set exactly, so that they keep no rounding error.
        means += (gains.mT @ residuals).transpose(2, 0, 1)
        means[..., is_observed] = observed_values
        covariances = (self._covariances - gains.mT @ gains) * np.outer(~is_observed, ~is_observed)
        return ComponentPosterior(log_densities, means, covariances)

    def _compute_row_indices(self, network: Network) -> list[IntArray]:
        grid = np.indices(self.parent_cardinalities)
        grid = grid.reshape(len(self.discrete_parents), self.configuration_count)
        parent_codes = dict(zip(self.discrete_parents, grid, strict=True))

        row_indices = []
        for name in self.members:
            rows = np.zeros(self.configuration_count, np.int64)
            for parent in network[name].parents:
                if parent in parent_codes:
                    rows = rows * len(network[parent].states) + parent_codes[parent]
            row_indices.append(rows)
        return row_indices

    def _compute_column_indices(self, network: Network, unobserved: Set[str]) -> list[list[int]]:
        # A member that is always observed acts on its children as one of the observed parents.
        first_member_column = 1 + len(self.observed_parents)
        columns = {name: column for column, name in enumerate(self.observed_parents, 1)}
        for column, name in enumerate(self.members, first_member_column):
            if name in unobserved:
                columns[name] = column

        column_indices = []
        for column, name in enumerate(self.members, first_member_column):
            parent_columns = [
                columns[parent] for parent in network[name].parents if parent in columns
            ]
            column_indices.append([0, *parent_columns, column])
        return column_indices

    def _gather_parameters(self, network: Network) -> tuple[FloatArray, FloatArray]:
        """Return the weights on z and the noise variances, by configuration and member."""
        shape = (self.configuration_count, len(self.members))
        weights = np.zeros((*shape, 1 + len(self.observed_parents) + len(self.members)))
        noise_variances = np.empty(shape)
        for member, name in enumerate(self.members):
            parameters = network[name].gaussian.rows[self.row_indices[member]]
            parent_columns = self.column_indices[member][1:-1]
            weights[:, member, 0] = parameters[:, INTERCEPT_COLUMN]
            weights[:, member, parent_columns] = parameters[:, FIRST_WEIGHT_COLUMN:]
            noise_variances[:, member] = parameters[:, VARIANCE_COLUMN]
        return weights, noise_variances


def find_gaussian_components(
    network: Network, unobserved: Set[str], intervened: Set[str] = frozenset()
) -> list[GaussianComponent]:
    """Partition the continuous nodes into components.

    `unobserved` has the continuous nodes that are missing in at least one case. The `intervened`
    nodes belong to no component, since an intervention replaces their distributions.
    """
    candidates = [
        name
        for name in network.topological_order
        if network[name].is_continuous and name not in intervened
    ]
    ranks = {name: rank for rank, name in enumerate(candidates)}

    def list_neighbours(name: str) -> list[str]:
        neighbours = [parent for parent in network[name].parents if parent in unobserved]
        if name in unobserved:
            neighbours += network.children[name]
        return [neighbour for neighbour in neighbours if neighbour in ranks]

    components = []
    assigned: set[str] = set()
    for name in candidates:
        if name not in assigned:
            reachable = run_breadth_first_search([name], list_neighbours)
            members = sorted(reachable, key=ranks.__getitem__)
            assigned.update(members)
            components.append(GaussianComponent(network, members, unobserved))
    return components


def stack_columns(
    values: Mapping[str, FloatArray], names: list[str], case_count: int
) -> FloatArray:
    """Return the named values with shape (case_count, len(names)), even if `names` is empty."""
    return np.array([values[name] for name in names]).reshape(len(names), case_count).T


def _factorise_covariances(covariances: FloatArray) -> FloatArray | None:
    """Return the Cholesky factors of a stack of covariances, or None if any is singular."""
    try:
        cholesky = np.linalg.cholesky(covariances)
    except np.linalg.LinAlgError:
        return None
    conditional_variances = _get_diagonals(cholesky) ** 2
    if (conditional_variances > _SINGULARITY_TOLERANCE * _get_diagonals(covariances)).all():
        return cholesky
    return None


def _get_diagonals(matrices: FloatArray) -> FloatArray:
    return matrices.diagonal(axis1=1, axis2=2)
