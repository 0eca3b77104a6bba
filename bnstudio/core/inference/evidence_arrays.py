"""Evidence encoded as the arrays that kernels take."""

from typing import NamedTuple

import numpy as np

from bnstudio.core.model.flat_network import FlatGraph
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray

UNOBSERVED = -1
VIRTUAL_EVIDENCE = -2


class EvidenceArrays(NamedTuple):
    """Hard and virtual evidence on the variables of a `FlatGraph`.

    Attributes
    ----------
    states
        For each variable, its observed state's index, `UNOBSERVED` or `VIRTUAL_EVIDENCE`.
    likelihoods
        One entry for each state of each variable. It is read only for virtual evidence.
    """

    states: IntArray
    likelihoods: FloatArray

    @classmethod
    def create_empty(cls, graph: FlatGraph) -> EvidenceArrays:
        """Create the arrays for no evidence."""
        states = np.full(len(graph.cardinalities), UNOBSERVED, np.int64)
        return cls(states, np.ones(graph.state_offsets[-1]))

    def with_likelihood(
        self, graph: FlatGraph, variable: int, likelihood: FloatArray
    ) -> EvidenceArrays:
        """Return a copy in which `variable` has the virtual evidence `likelihood`."""
        states = self.states.copy()
        states[variable] = VIRTUAL_EVIDENCE
        likelihoods = self.likelihoods.copy()
        likelihoods[graph.get_state_slice(variable)] = likelihood
        return EvidenceArrays(states, likelihoods)

    def to_dense_likelihoods(self, graph: FlatGraph) -> FloatArray:
        """Return a likelihood for every state: all ones if unobserved, and one-hot if observed."""
        codes = np.repeat(self.states, graph.cardinalities)
        likelihoods = np.where(codes == VIRTUAL_EVIDENCE, self.likelihoods, codes == UNOBSERVED)
        observed = np.flatnonzero(self.states >= 0)
        likelihoods[graph.state_offsets[observed] + self.states[observed]] = 1
        return likelihoods

    def compute_ancestral_mask(self, graph: FlatGraph) -> BoolArray:
        """Mark the variables that have evidence, and their ancestors. The others are barren."""
        is_ancestral: BoolArray = self.states != UNOBSERVED
        for variable in graph.topological_order[::-1].tolist():
            if is_ancestral[variable]:
                is_ancestral[graph.get_family(variable)] = True
        return is_ancestral
