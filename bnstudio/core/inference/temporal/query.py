"""Queries on a dynamic Bayesian network: the posterior by slice, and stationary distributions."""

from contextlib import suppress

from bnstudio.core.data.encoding import EncodedDataset
from bnstudio.core.errors import EvidenceError, LimitError, ModelError
from bnstudio.core.inference.settings import InferenceSettings
from bnstudio.core.inference.temporal.posterior import TemporalPosterior
from bnstudio.core.inference.temporal.smoother import (
    DEFAULT_COMPONENT_COUNT,
    count_result_values_per_slice,
)
from bnstudio.core.inference.temporal.state_space import StateSpace
from bnstudio.core.inference.temporal.state_space_query import query_state_space
from bnstudio.core.inference.temporal.timeline_evidence import TimelineEvidence
from bnstudio.core.inference.temporal.unrolled_query import query_unrolled_network_task
from bnstudio.core.model.edits.cpt_rows import build_definition_warnings
from bnstudio.core.model.evidence import Do, Evidence, Soft, count_required_slices
from bnstudio.core.model.lowering import tabulate_definitions
from bnstudio.core.model.network import Network
from bnstudio.core.utils import limits
from bnstudio.core.utils.tasks import Progress, Task

_MAX_COMPONENT_COUNT = 1024


def query_timeline_task(
    network: Network,
    evidence: Evidence,
    slices: int,
    data: EncodedDataset | None = None,
    settings: InferenceSettings | None = None,
    component_count: int = DEFAULT_COMPONENT_COUNT,
) -> Task[TemporalPosterior]:
    """Compute the filtered and smoothed posterior of every node in every slice.

    The network is solved as a state-space model, in time linear in `slices`. It is unrolled instead
    if it has decisions, interventions or soft evidence, or if its state space is too large.

    Parameters
    ----------
    network
        A dynamic Bayesian network.
    evidence
        Findings, keyed by names such as 'Rain[3]'. A finding overrides a value in `data`.
    slices
        The number of slices, including the forecast.
    data
        One sequence, with a case for each of the first slices.
    settings
        The inference settings for an unrolled network.
    component_count
        The number of Gaussian components that a switching model keeps for each discrete state.
    """
    _validate_query(network, evidence, slices, data, component_count)
    timeline_evidence = TimelineEvidence.encode(network, evidence, slices, data)
    yield Progress(0)

    state_space = _build_state_space(timeline_evidence)
    if state_space is not None:
        return query_state_space(state_space, timeline_evidence, component_count)
    task = query_unrolled_network_task(timeline_evidence, settings or InferenceSettings())
    return (yield from task)


def stationary(network: Network, name: str) -> dict[str, float]:
    """Compute the stationary distribution of a discrete node, with no evidence.

    If the Markov chain has several, the result is the one that the initial distribution leads to.

    Parameters
    ----------
    network
        A dynamic Bayesian network.
    name
        The name of a discrete node.

    Returns
    -------
    dict
        For each state, the expected long-run fraction of slices in which the node has it.

    Raises
    ------
    ModelError
        If the network has no temporal arcs, or the node is not discrete.
    LimitError
        If the network's state space is too large.
    """
    if not network.is_temporal or not network[name].states:
        raise ModelError(f"{name!r} is not a discrete node of a dynamic Bayesian network.")
    state_space = StateSpace(tabulate_definitions(network))
    distribution = state_space.compute_stationary_distributions()[name]
    return dict(zip(network[name].states, distribution.tolist(), strict=True))


def _validate_query(
    network: Network,
    evidence: Evidence,
    slice_count: int,
    data: EncodedDataset | None,
    component_count: int,
) -> None:
    if not network.is_temporal:
        raise ModelError("The network has no temporal arcs, so it has no timeline.")
    if not 1 <= component_count <= _MAX_COMPONENT_COUNT:
        raise ModelError(
            f"The number of components must be from 1 to {_MAX_COMPONENT_COUNT:,}, "
            f"not {component_count:,}."
        )
    if definition_warnings := build_definition_warnings(network):
        raise ModelError(definition_warnings[0])

    data_length = 0 if data is None else len(data)
    if slice_count < max(count_required_slices(evidence), data_length, 1):
        raise EvidenceError(
            f"There are findings beyond the {slice_count:,} slices. Add slices, or retract them."
        )
    sequence_count = 0 if data is None else len(data.sequence_bounds) - 1
    if sequence_count > 1:
        raise EvidenceError(
            f"The data hold {sequence_count:,} sequences, but a timeline takes only one."
        )
    limits.check_timeline_memory(slice_count * count_result_values_per_slice(network))


def _build_state_space(evidence: TimelineEvidence) -> StateSpace | None:
    """Return the network's state-space model, or None if the query needs the unrolled network."""
    if evidence.network.is_influence_diagram:
        return None
    if any(isinstance(finding, Do | Soft) for finding in evidence.other_findings.values()):
        return None
    with suppress(LimitError):  # The junction tree of the unrolled network may still fit.
        return StateSpace(tabulate_definitions(evidence.network))
    return None
