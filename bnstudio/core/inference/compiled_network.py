"""A network lowered to flat arrays, with the mapping between names and array indices."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.decisions.policies import DecisionResult
from bnstudio.core.inference.evidence_arrays import EvidenceArrays
from bnstudio.core.inference.results import InferenceResult
from bnstudio.core.model.d_separation import find_nodes_affected_by_cpts
from bnstudio.core.model.edits.cpt_rows import build_definition_warnings, find_definition_errors
from bnstudio.core.model.evidence import Do, EvidenceLike, Observed, Soft, as_evidence
from bnstudio.core.model.flat_network import FlatNetwork, flatten_network
from bnstudio.core.model.lowering import lower_network
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_list


class EncodedQuery(NamedTuple):
    """Evidence by variable index. `target_marginals` holds the soft evidence."""

    evidence_arrays: EvidenceArrays
    interventions: dict[int, int]
    target_marginals: dict[int, FloatArray]


class CompiledNetwork:
    """Encodes evidence for the kernels, and decodes their results.

    Parameters
    ----------
    lowered_network
        `network` as CPTs only. By default it is lowered here. For a solved influence diagram, pass
        the network in which each decision has its policy as a CPT, and `decisions`.

    Attributes
    ----------
    variable_indices
        The index of every lowered node, including the auxiliary nodes that lowering adds.
    state_slices
        The position in a marginals array of each discrete node of `network` itself.
    invalid_node_names, zero_row_nodes
        The lowered nodes with a CPT row that does not sum to 1, and those with a row of zeros.
    """

    def __init__(
        self,
        network: Network,
        lowered_network: Network | None = None,
        decisions: DecisionResult | None = None,
    ) -> None:
        self.has_unsolved_decisions = lowered_network is None and network.is_influence_diagram
        if lowered_network is None:
            lowered_network = lower_network(network)
        self.network = network
        self.lowered_network = lowered_network
        self.decisions = decisions
        self.flat_network = flatten_network(lowered_network)

        self.variable_indices = {name: index for index, name in enumerate(lowered_network)}
        state_ranges = pairwise(self.flat_network.graph.state_offsets.tolist())
        self.state_slices = {
            name: slice(start, stop)
            for name, (start, stop) in zip(lowered_network, state_ranges, strict=True)
            if name in network and network[name].states
        }

        lowered_nodes = lowered_network.nodes
        self.invalid_node_names = [
            node.name for node in lowered_nodes if node.cpt.invalid_row_indices
        ]
        self.zero_row_nodes = [node for node in lowered_nodes if not node.cpt.row_sums.all()]
        self._definition_errors: dict[str, str] = {}
        if self.invalid_node_names or lowered_network is not network:
            self._definition_errors = find_definition_errors(network)

        self._no_evidence = EvidenceArrays.create_empty(self.flat_network.graph)
        # Maps (node name, state name or `Observed`) to (variable index, state index).
        self._observation_cache: dict[tuple[str, object], tuple[int, int]] = {}

    def encode_query(self, evidence: EvidenceLike) -> EncodedQuery:
        """Validate `evidence`, and encode it by variable index."""
        states = self._no_evidence.states.copy()
        cache = self._observation_cache
        try:  # On a small network, validating again would be most of a query's cost.
            for observation in evidence.items():
                variable, state_index = cache[observation]
                states[variable] = state_index
        except KeyError, TypeError:
            return self._encode_uncached_query(evidence)
        return EncodedQuery(EvidenceArrays(states, self._no_evidence.likelihoods), {}, {})

    def build_beliefs(self, result: InferenceResult, evidence: EvidenceLike) -> Beliefs:
        """Label `result`, and withhold whatever depends on an invalid definition."""
        if not self._definition_errors:
            return Beliefs(self.network, self.state_slices, result, self.decisions)

        affected_nodes, affects_log_evidence = self.find_unreliable_results(evidence)
        withheld_nodes = affected_nodes & self.state_slices.keys()
        warnings = build_definition_warnings(self.network)
        if withheld_nodes:
            names = format_list(repr(name) for name in self.network if name in withheld_nodes)
            warnings.append(f"Withheld: {names}.")
        if affects_log_evidence:
            result = result._replace(log_evidence=None)
        return Beliefs(
            self.network,
            self.state_slices,
            result,
            self.decisions,
            withheld_nodes,
            tuple(warnings),
            self._definition_errors,
        )

    def find_unreliable_results(self, evidence: EvidenceLike) -> tuple[set[str], bool]:
        """Return the nodes whose posterior depends on an invalid CPT, and whether P(e) does."""
        if not self.invalid_node_names:
            return set(), False
        findings = as_evidence(self.network, evidence)
        return find_nodes_affected_by_cpts(self.lowered_network, self.invalid_node_names, findings)

    def flatten_with_zero_rows(self, interventions: dict[int, int]) -> FlatNetwork:
        """Return the flat network with its rows of zeros kept, instead of made uniform."""
        flat_network = replace(self.flat_network, cpts=self.flat_network.cpts.copy())
        for node in self.zero_row_nodes:
            cpt = flat_network.get_cpt(self.variable_indices[node.name])
            cpt.reshape(-1, len(node.states))[node.cpt.row_sums == 0] = 0
        return flat_network.with_interventions(interventions)

    def _encode_uncached_query(self, evidence: EvidenceLike) -> EncodedQuery:
        graph = self.flat_network.graph
        arrays = EvidenceArrays(self._no_evidence.states.copy(), self._no_evidence.likelihoods)
        interventions = {}
        target_marginals = {}
        for name, finding in as_evidence(self.network, evidence).items():
            variable = self.variable_indices[name]
            node = self.network[name]
            if isinstance(finding, Do):
                interventions[variable] = node.get_state_index(finding.state)
                arrays.states[variable] = interventions[variable]
            elif isinstance(finding, Observed):
                observed_index = node.get_state_index(finding.state)
                arrays.states[variable] = observed_index
                self._observation_cache[name, finding] = (variable, observed_index)
                for state_index, state in enumerate(node.states):
                    self._observation_cache[name, state] = (variable, state_index)
            elif isinstance(finding, Soft):
                target_marginals[variable] = finding.to_state_weights(node)
            else:
                arrays = arrays.with_likelihood(graph, variable, finding.to_state_weights(node))
        return EncodedQuery(arrays, interventions, target_marginals)
