"""Queries for many sets of evidence at once."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from bnstudio.core.errors import BnError, EvidenceError, ImpossibleEvidenceError
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.compiled_network import CompiledNetwork
from bnstudio.core.inference.evidence_arrays import VIRTUAL_EVIDENCE
from bnstudio.core.inference.exact.solver import ExactSolver
from bnstudio.core.model.evidence import EvidenceLike
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray


class BatchBeliefs(Mapping[str, FloatArray]):
    """The posteriors of many cases: `batch[node]` has a row for each case.

    The columns are a discrete node's states, or a continuous node's mean and standard deviation.
    The posteriors of an impossible case, and withheld posteriors, are NaN.

    Attributes
    ----------
    log_evidence : ndarray of shape (cases,)
        log P(evidence). It is -inf for an impossible case, and NaN where it is undefined.
    exact : ndarray of shape (cases,)
        Whether each case was solved by exact inference.
    """

    def __init__(self, compiled: CompiledNetwork, case_count: int) -> None:
        state_count = int(compiled.flat_network.graph.state_offsets[-1])
        limits.check_predicted_cells(case_count, state_count)
        self._compiled = compiled
        self.marginals = np.full((case_count, state_count), np.nan)
        self.log_evidence = np.full(case_count, np.nan)
        self.exact = np.ones(case_count, np.bool_)
        self._moments = {
            node.name: np.full((case_count, 2), np.nan)
            for node in compiled.network.nodes
            if node.is_continuous
        }

    def __getitem__(self, name: str) -> FloatArray:
        if name in self._moments:
            return self._moments[name]
        node = self._compiled.network[name]  # Raises an error that suggests a similar name.
        return self.marginals[:, self._compiled.state_slices[node.name]]

    def __iter__(self) -> Iterator[str]:
        return iter([*self._compiled.state_slices, *self._moments])

    def __len__(self) -> int:
        return len(self._compiled.state_slices) + len(self._moments)


def query_batch(
    compiled: CompiledNetwork,
    solver: ExactSolver | None,
    query: Callable[[EvidenceLike], Beliefs],
    cases: Sequence[EvidenceLike],
) -> BatchBeliefs:
    """Solve the cases with only hard evidence together by `solver`, and the rest by `query`."""
    batch = BatchBeliefs(compiled, len(cases))
    states = np.empty((len(cases), len(compiled.lowered_network)), np.int64)
    is_batched = np.full(len(cases), solver is not None and not compiled.invalid_node_names)
    if not compiled.network.has_continuous_nodes:
        for index, evidence in enumerate(cases):
            try:
                evidence_arrays, interventions, target_marginals = compiled.encode_query(evidence)
            except BnError as error:
                raise EvidenceError(f"Case {index + 1}: {error}") from error
            states[index] = evidence_arrays.states
            if interventions or target_marginals:
                is_batched[index] = False

    if solver:
        is_batched &= (states != VIRTUAL_EVIDENCE).all(axis=1)
        marginals, log_evidence = solver.compute_batch_marginals(states[is_batched])
        batch.marginals[is_batched] = marginals
        batch.log_evidence[is_batched] = log_evidence

    for index in np.flatnonzero(~is_batched).tolist():
        try:
            beliefs = query(cases[index])
        except ImpossibleEvidenceError:
            batch.log_evidence[index] = -np.inf
            continue
        for name, posterior in beliefs.items():
            batch[name][index] = list(posterior.values())
        batch.exact[index] = beliefs.exact
        if beliefs.log_evidence is not None:
            batch.log_evidence[index] = beliefs.log_evidence
    return batch
