"""The joint prior of a few nodes, for the edits that marginalise over them."""

from collections.abc import Sequence

import numpy as np

from bnstudio.core.errors import LimitError
from bnstudio.core.inference.approximate.forward_sampling import ProposalDistribution
from bnstudio.core.inference.evidence_arrays import EvidenceArrays
from bnstudio.core.inference.exact.junction_tree import JunctionTree
from bnstudio.core.inference.exact.k_best import find_k_best_assignments
from bnstudio.core.inference.exact.solver import ExactSolver
from bnstudio.core.model.flat_network import flatten_network
from bnstudio.core.model.network import Network
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray

_BATCH_COUNT = 50
_SAMPLES_PER_BATCH = 4000


def infer_joint_prior(network: Network, names: Sequence[str]) -> FloatArray:
    """Compute P(`names`) in a lowered network, as an array with an axis for each name.

    It is exact if that fits in memory, and is otherwise estimated from 200,000 forward samples.
    """
    flat_network = flatten_network(network)
    graph = flat_network.graph
    variables = [list(network).index(name) for name in names]
    no_evidence = EvidenceArrays.create_empty(graph)
    joint = np.zeros(graph.cardinalities[variables])
    solver = ExactSolver(flat_network, JunctionTree(graph, limits.MAX_INFERENCE_BYTES))
    try:
        assignments, log_probabilities = find_k_best_assignments(
            solver, no_evidence, variables, joint.size
        )
        joint[tuple(assignments.T)] = np.exp(log_probabilities)
    except LimitError:
        proposal = ProposalDistribution(flat_network, no_evidence)
        for seed in range(_BATCH_COUNT):
            samples = proposal.draw_samples(_SAMPLES_PER_BATCH, seed)[0]
            np.add.at(joint, tuple(samples[variables]), 1)
    return joint / float(joint.sum())
