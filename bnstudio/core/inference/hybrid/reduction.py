"""Reduction of a query on a hybrid network to a query on its discrete nodes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.hybrid.densities import Density
from bnstudio.core.inference.hybrid.gaussian_components import (
    ComponentPosterior,
    GaussianComponent,
    find_gaussian_components,
    stack_columns,
)
from bnstudio.core.inference.results import InferenceResult
from bnstudio.core.model.definitions.cpt import LogCPT
from bnstudio.core.model.evidence import Do, Evidence, Finding, Observed
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils.array_types import FloatArray


class _EliminatedComponent(NamedTuple):
    """A Gaussian component's members and posterior, with the factor node that replaces it."""

    factor_node: Node
    members: list[str]
    posterior: ComponentPosterior


class GaussianReduction:
    """A discrete query that is equivalent to a hybrid one.

    Each Gaussian component is replaced by a *factor node*: a binary child of its discrete parents,
    for which P(yes | parents) is proportional to the density of the component's observations. The
    node is observed as "yes" if the component has any.

    Attributes
    ----------
    network, evidence
        The discrete query.
    log_scale
        The log evidence of the hybrid query minus that of the discrete one.
    """

    def __init__(self, network: Network, evidence: Evidence) -> None:
        self._hybrid_network = network
        self._known_values = {
            name: float(finding.state)
            for name, finding in evidence.items()
            if network[name].is_continuous and isinstance(finding, Observed | Do)
        }
        intervened = {name for name in self._known_values if isinstance(evidence[name], Do)}
        values = {
            node.name: np.array([self._known_values.get(node.name, np.nan)])
            for node in network.nodes
            if node.is_continuous
        }
        unobserved = values.keys() - self._known_values.keys()

        self.evidence: dict[str, Finding] = {
            name: finding for name, finding in evidence.items() if name not in values
        }
        self.log_scale = 0.0
        self._components: list[_EliminatedComponent] = []
        for component in find_gaussian_components(network, unobserved, intervened):
            self._eliminate_component(component, values)

        discrete_nodes = [
            replace(node, transition=None) for node in network.nodes if not node.is_continuous
        ]
        factor_nodes = [component.factor_node for component in self._components]
        self.network = Network([*discrete_nodes, *factor_nodes])

    def compute_densities(self, family_marginals: Mapping[str, FloatArray]) -> dict[str, Density]:
        """Return each continuous node's posterior, given that of each factor node's CPT cells."""
        densities = {
            name: Density.from_normal(value, 0) for name, value in self._known_values.items()
        }
        for factor_node, members, posterior in self._components:
            cell_marginals = family_marginals[factor_node.name]
            weights = cell_marginals.reshape(-1, len(factor_node.states)).sum(axis=1)
            for member, name in enumerate(members):
                if name not in densities:
                    means = posterior.means[0, :, member]
                    variances = np.maximum(posterior.covariances[:, member, member], 0)
                    densities[name] = Density.from_components(weights, means, variances)
        return densities

    def restore_beliefs(self, beliefs: Beliefs, densities: Mapping[str, Density]) -> Beliefs:
        """Convert the beliefs of the discrete network to those of the hybrid network."""
        withheld = set(beliefs.withheld_nodes)
        for factor_node, members, _ in self._components:
            if not beliefs.withheld_nodes.isdisjoint([factor_node.name, *factor_node.parents]):
                withheld.update(members)

        log_evidence = beliefs.log_evidence
        if log_evidence is not None:
            log_evidence += self.log_scale
        result = InferenceResult(
            beliefs.method, beliefs.marginals, log_evidence, warnings=beliefs.method_warnings
        )
        state_slices = {
            name: state_slice
            for name, state_slice in beliefs.state_slices.items()
            if name not in densities
        }
        return Beliefs(
            self._hybrid_network,
            state_slices,
            result,
            decisions=beliefs.decisions,
            withheld_nodes=withheld - self._known_values.keys(),
            definition_warnings=beliefs.warnings[len(beliefs.method_warnings) :],
            definition_errors=beliefs.definition_errors,
            densities=densities,
        )

    def _eliminate_component(
        self, component: GaussianComponent, values: Mapping[str, FloatArray]
    ) -> None:
        """Condition a component on `values`, a single case, and add its factor node."""
        parent_values = stack_columns(values, component.observed_parents, 1)
        member_values = stack_columns(values, component.members, 1)
        is_observed = ~np.isnan(member_values[0])
        posterior = component.compute_posterior(parent_values, member_values, is_observed)

        # Dividing by the largest density makes the densities valid probabilities.
        max_log_density = float(posterior.log_densities.max())
        log_probabilities = posterior.log_densities - max_log_density
        cpt = LogCPT(log_probabilities.reshape(component.parent_cardinalities))
        self.log_scale += max_log_density

        # The node is named after an observed member, so that an error can name that finding.
        name = component.members[is_observed.argmax()]
        if is_observed.any():
            self.evidence[name] = Observed("yes")
        factor_node = Node(name, ("no", "yes"), tuple(component.discrete_parents), cpt)
        self._components.append(_EliminatedComponent(factor_node, component.members, posterior))
