"""A temporal query that is solved by static inference on the unrolled network."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import pairwise

import numpy as np

from bnstudio.core.errors import LimitError
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.compiled_network import CompiledNetwork
from bnstudio.core.inference.context import InferenceContext
from bnstudio.core.inference.settings import InferenceSettings
from bnstudio.core.inference.static_query import compute_beliefs_task, find_explanations
from bnstudio.core.inference.temporal.posterior import TemporalPosterior
from bnstudio.core.inference.temporal.timeline_evidence import TimelineEvidence
from bnstudio.core.model.evidence import Evidence, Finding, Observed
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.model.unrolling import unroll
from bnstudio.core.model.variable_ref import format_slice_name
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.tasks import Task, scale_progress

type SliceFindings = dict[tuple[str, int], Finding]


def query_unrolled_network_task(
    evidence: TimelineEvidence, settings: InferenceSettings
) -> Task[TemporalPosterior]:
    """Compute the posterior. Filtering costs one more query for each slice that has findings."""
    network = evidence.network
    slice_count = evidence.slice_count
    context = InferenceContext(CompiledNetwork(unroll(network, slice_count)), settings)
    observations = evidence.build_observations()
    findings = evidence.other_findings | _convert_to_findings(network, observations)
    full_evidence = _select_evidence(findings, slice_count)
    names = [node.name for node in network.nodes if node.kind != "utility"]

    beliefs = yield from scale_progress(compute_beliefs_task(context, full_evidence))
    smoothed = _stack_marginals(beliefs, names, slice_count)

    # From the last slice with findings onwards, the filtered posterior is the smoothed one.
    filtered = {name: marginals.copy() for name, marginals in smoothed.items()}
    boundaries = sorted({0, *(t for _, t in findings)})
    for index, (start, stop) in enumerate(pairwise(boundaries)):
        task = compute_beliefs_task(context, _select_evidence(findings, start))
        prefix_beliefs = yield from scale_progress(task, index, len(boundaries))
        for name, marginals in _stack_marginals(prefix_beliefs, names, slice_count).items():
            filtered[name][start:stop] = marginals[start:stop]

    # If the joint MAP query exceeds the limits, each slice is maximised separately.
    path_codes: dict[str, IntArray] = {
        name: smoothed[name].argmax(axis=1) for name in names if network[name].states
    }
    log_path = None
    with suppress(LimitError):
        [explanation] = find_explanations(context, full_evidence)
        path_codes = {
            name: _encode_path(network[name], explanation.states, slice_count)
            for name in path_codes
        }
        log_path = explanation.log_probability

    return TemporalPosterior(
        network=network,
        slices=slice_count,
        known=evidence.count_known_slices(),
        method=beliefs.method,
        log_evidence=beliefs.log_evidence,
        filtered=filtered,
        smoothed=smoothed,
        path_codes=path_codes,
        log_path=log_path,
        decisions=beliefs.decisions,
        observations=observations,
        warnings=(*evidence.dataset.warnings, *beliefs.warnings),
    )


def _convert_to_findings(network: Network, observations: Mapping[str, FloatArray]) -> SliceFindings:
    """Return an `Observed` finding for each state code or continuous value that is not NaN."""
    findings: SliceFindings = {}
    for name, values in observations.items():
        states = network[name].states
        for t in np.flatnonzero(~np.isnan(values)).tolist():
            state = states[int(values[t])] if states else str(values[t])
            findings[name, t] = Observed(state)
    return findings


def _select_evidence(findings: SliceFindings, last_slice: int) -> Evidence:
    """Return the findings up to and including `last_slice`, keyed by their unrolled names."""
    return {
        format_slice_name(name, t): finding
        for (name, t), finding in findings.items()
        if t <= last_slice
    }


def _stack_marginals(
    beliefs: Beliefs, names: Iterable[str], slice_count: int
) -> dict[str, FloatArray]:
    """Return each node's posterior in the unrolled network, with one row for each slice."""
    marginals = {}
    for name in names:
        posteriors = (beliefs[format_slice_name(name, t)] for t in range(slice_count))
        marginals[name] = np.array([list(posterior.values()) for posterior in posteriors])
    return marginals


def _encode_path(node: Node, assignment: Mapping[str, str], slice_count: int) -> IntArray:
    """Return a node's state code in each slice, from an assignment to the unrolled network."""
    states = (assignment[format_slice_name(node.name, t)] for t in range(slice_count))
    return np.array([node.get_state_index(state) for state in states])
