"""Exact queries about several nodes together: MAP assignments and joint posteriors."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bnstudio.core.errors import BnError, LimitError, ModelError
from bnstudio.core.inference.compiled_network import CompiledNetwork
from bnstudio.core.inference.evidence_arrays import EvidenceArrays
from bnstudio.core.inference.exact.k_best import find_k_best_assignments
from bnstudio.core.inference.exact.solver import ExactSolver
from bnstudio.core.model.edits.cpt_rows import build_definition_warnings
from bnstudio.core.model.evidence import EvidenceLike
from bnstudio.core.utils.array_types import FloatArray, IntArray

MAX_JOINT_CELLS = 1_000_000
MAX_EXPLANATIONS = 1000
_MAX_JOINT_NODES = 60  # A NumPy array has at most 64 axes.


@dataclass(frozen=True)
class MapExplanation:
    """One assignment of states to nodes.

    Attributes
    ----------
    states : dict of str to str
        The state of each node.
    log_probability, log_posterior : float
        log P(states, evidence) and log P(states | evidence).
    """

    states: dict[str, str]
    log_probability: float
    log_posterior: float

    @property
    def posterior(self) -> float:
        """P(states | evidence)."""
        return math.exp(self.log_posterior)


@dataclass(frozen=True, eq=False)
class JointDistribution:
    """A joint posterior. `probabilities` has an axis for each of `nodes`, labelled by `states`."""

    nodes: tuple[str, ...]
    states: tuple[tuple[str, ...], ...]
    probabilities: FloatArray

    def iter_rows(self) -> Iterator[tuple[tuple[str, ...], float]]:
        """Yield each assignment with its probability. The last node changes fastest."""
        assignments = itertools.product(*self.states)
        return zip(assignments, self.probabilities.ravel().tolist(), strict=True)


@dataclass(frozen=True)
class ConditionedNetwork:
    """A discrete network with evidence of positive probability, ready for exact queries.

    Attributes
    ----------
    evidence_arrays
        The evidence, with soft findings replaced by likelihoods of an arbitrary scale.
    log_normaliser
        The log partition function under `evidence_arrays`.
    log_evidence
        log P(evidence), without the soft findings.
    """

    compiled: CompiledNetwork
    evidence: EvidenceLike
    solver: ExactSolver
    evidence_arrays: EvidenceArrays
    log_normaliser: float
    log_evidence: float

    def find_best_assignments(
        self, names: Sequence[str], count: int
    ) -> tuple[IntArray, FloatArray]:
        """Return up to `count` rows of state indices, and their unnormalised log probabilities."""
        variables = [self.compiled.variable_indices[name] for name in names]
        return find_k_best_assignments(self.solver, self.evidence_arrays, variables, count)

    def check_reliable(self, names: Sequence[str], *, include_log_evidence: bool) -> None:
        """Raise `ModelError` if the requested results depend on an invalid definition."""
        affected_nodes, affects_log_evidence = self.compiled.find_unreliable_results(self.evidence)
        if affected_nodes.intersection(names) or (include_log_evidence and affects_log_evidence):
            raise ModelError(build_definition_warnings(self.compiled.network)[0])


def find_map_explanations(
    conditioned: ConditionedNetwork, names: Sequence[str], count: int
) -> list[MapExplanation]:
    """Find the `count` most probable assignments to `names`, with other nodes summed out."""
    if not 1 <= count <= MAX_EXPLANATIONS:
        raise BnError(f"Ask for 1 to {MAX_EXPLANATIONS:,} explanations, not {count}.")
    conditioned.check_reliable(names, include_log_evidence=True)
    assignments, log_scores = conditioned.find_best_assignments(names, count)

    nodes = [conditioned.compiled.network[name] for name in names]
    explanations = []
    for assignment, log_score in zip(assignments.tolist(), log_scores.tolist(), strict=True):
        states = {
            node.name: node.states[index] for node, index in zip(nodes, assignment, strict=True)
        }
        log_posterior = log_score - conditioned.log_normaliser
        log_probability = log_posterior + conditioned.log_evidence
        explanations.append(MapExplanation(states, log_probability, min(log_posterior, 0.0)))
    return explanations


def compute_joint_posterior(
    conditioned: ConditionedNetwork, names: Sequence[str]
) -> JointDistribution:
    """Compute P(`names` | evidence) by enumerating every possible assignment."""
    if not names or len(set(names)) < len(names):
        raise BnError("A joint posterior needs one or more nodes, each named once.")
    states = tuple(conditioned.compiled.network[name].states for name in names)
    shape = [len(node_states) for node_states in states]
    cell_count = math.prod(shape)
    if cell_count > MAX_JOINT_CELLS or len(names) > _MAX_JOINT_NODES:
        raise LimitError(
            f"The joint posterior of these {len(names)} nodes would have {cell_count:,} entries, "
            f"and the limit is {MAX_JOINT_CELLS:,}. Choose fewer nodes."
        )
    conditioned.check_reliable(names, include_log_evidence=False)

    assignments, log_scores = conditioned.find_best_assignments(names, cell_count)
    probabilities = np.zeros(shape)
    probabilities[tuple(assignments.T)] = np.exp(log_scores - log_scores.max())
    return JointDistribution(tuple(names), states, probabilities / probabilities.sum())
