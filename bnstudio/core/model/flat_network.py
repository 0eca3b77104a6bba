"""A network as flat arrays, which is the input of the inference kernels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray, IntArray, compute_offsets


class FlatGraph(NamedTuple):
    """A network's structure, with the variables indexed in the network's order.

    Attributes
    ----------
    cardinalities
        The state count of each variable.
    family_members
        The concatenated families. A family is the parents, then the child.
    family_offsets
        Variable v has the family ``family_members[family_offsets[v]:family_offsets[v + 1]]``.
    cpt_offsets
        The corresponding offsets into the concatenated CPTs.
    state_offsets
        The corresponding offsets into any array that has an entry for every state.
    topological_order
        The variables, with every parent before its children.
    """

    cardinalities: IntArray
    family_members: IntArray
    family_offsets: IntArray
    cpt_offsets: IntArray
    state_offsets: IntArray
    topological_order: IntArray

    def has_same_structure(self, other: FlatGraph) -> bool:
        """Return whether all the arrays equal those of `other`."""
        return all(map(np.array_equal, self, other, strict=True))

    def get_family(self, variable: int) -> IntArray:
        """Return the parents of `variable`, followed by `variable`."""
        return self.family_members[
            self.family_offsets[variable] : self.family_offsets[variable + 1]
        ]

    def get_state_slice(self, variable: int) -> slice:
        """Return the range of `variable` in an array that has an entry for every state."""
        return slice(self.state_offsets[variable], self.state_offsets[variable + 1])

    def get_cpt_slice(self, variable: int) -> slice:
        """Return the range of `variable` in the concatenated CPTs."""
        return slice(self.cpt_offsets[variable], self.cpt_offsets[variable + 1])


@dataclass(frozen=True, eq=False)
class FlatNetwork:
    """A `graph` with its flattened, concatenated `cpts`.

    `exact_log_cpts` has a (variable, log CPT) pair for each CPT whose entries may underflow.
    """

    graph: FlatGraph
    cpts: FloatArray
    exact_log_cpts: tuple[tuple[int, FloatArray], ...] = ()

    @cached_property
    def log_cpts(self) -> FloatArray:
        """The natural logarithms of `cpts`, taken from `exact_log_cpts` where available."""
        with np.errstate(divide="ignore"):
            log_cpts = np.log(self.cpts)
        for variable, exact_log_cpt in self.exact_log_cpts:
            log_cpts[self.graph.get_cpt_slice(variable)] = exact_log_cpt
        return log_cpts

    @cached_property
    def min_positive_entries(self) -> FloatArray:
        """The smallest positive entry of each CPT."""
        positive = np.where(self.cpts > 0, self.cpts, 1.0)
        return np.minimum.reduceat(positive, self.graph.cpt_offsets[:-1])

    def get_cpt(self, variable: int) -> FloatArray:
        """Return a view of the CPT of `variable`, with the axes (*parents, variable)."""
        shape = self.graph.cardinalities[self.graph.get_family(variable)]
        return self.cpts[self.graph.get_cpt_slice(variable)].reshape(shape)

    def with_interventions(self, states: dict[int, int]) -> FlatNetwork:
        """Return a copy in which each variable in `states` has that state with probability 1."""
        intervened = replace(self, cpts=self.cpts.copy())
        for variable, state in states.items():
            one_hot_row = np.arange(self.graph.cardinalities[variable]) == state
            intervened.get_cpt(variable)[...] = one_hot_row
        return intervened


def flatten_network(network: Network) -> FlatNetwork:
    """Convert a network of CPTs, as returned by `lower_network`, to flat arrays."""
    nodes = network.nodes
    indices = {name: index for index, name in enumerate(network)}
    cardinalities = np.array([len(node.states) for node in nodes], np.int64)
    family_members = [indices[name] for node in nodes for name in (*node.parents, node.name)]
    cpts = [node.cpt.probabilities.ravel() for node in nodes]
    graph = FlatGraph(
        cardinalities=cardinalities,
        family_members=np.array(family_members, np.int64),
        family_offsets=compute_offsets([len(node.parents) + 1 for node in nodes]),
        cpt_offsets=compute_offsets([len(cpt) for cpt in cpts]),
        state_offsets=compute_offsets(cardinalities),
        topological_order=np.array([indices[name] for name in network.topological_order], np.int64),
    )
    exact_log_cpts = tuple(
        (index, node.cpt.log_probabilities)
        for index, node in enumerate(nodes)
        if node.cpt.log_probabilities is not None
    )
    return FlatNetwork(graph, np.concatenate([np.empty(0), *cpts]), exact_log_cpts)
