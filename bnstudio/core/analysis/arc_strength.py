"""Strength of influence of each arc.

An arc's strength, from 0 to 1, is the largest total variation distance between the child's
distributions for two values of the parent. It is averaged over the other parents, weighted by the
product of their posterior marginals.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.engine import Engine
from bnstudio.core.model.definitions.linear_gaussian import (
    FIRST_WEIGHT_COLUMN,
    INTERCEPT_COLUMN,
    VARIANCE_COLUMN,
)
from bnstudio.core.model.evidence import Do, EvidenceLike, as_evidence
from bnstudio.core.model.node import Node
from bnstudio.core.utils.array_types import FloatArray, compute_normal_mass
from bnstudio.core.utils.tasks import Progress, Task, run_task, scale_progress

# Where a Gaussian is discretised, in standard deviations from its mean.
_STANDARD_BIN_EDGES = np.linspace(-3, 3, 13)

# Added to each standard deviation, so that a variance of 0 does not cause a division by 0.
_RELATIVE_SD_JITTER = 1e-12
_ABSOLUTE_SD_JITTER = 1e-150


class ArcStrength(NamedTuple):
    """The strength of influence, from 0 to 1, of the arc from `parent` to `child`."""

    parent: str
    child: str
    strength: float


def arc_strengths(engine: Engine, evidence: EvidenceLike | None = None) -> list[ArcStrength]:
    """Compute the strength of influence of each arc.

    The strength is the largest total variation distance that a change of the parent can cause in
    the child's distribution, averaged over the posteriors of the other parents. A continuous parent
    is moved by one prior standard deviation in each direction. For a utility node, the distance is
    the change in utility as a fraction of the node's range.

    Parameters
    ----------
    engine : Engine
        The engine of the network to analyse.
    evidence : mapping, optional
        The findings, by node name. An arc into a node with an intervention has strength 0.

    Returns
    -------
    list of ArcStrength
        The arcs, strongest first. Those into a decision, into a node with an invalid definition,
        or into a node with a parent whose posterior is withheld are omitted.

    Raises
    ------
    EvidenceError
        If the evidence is invalid or impossible.
    """
    return run_task(compute_arc_strengths_task(engine, evidence or {}))


def compute_arc_strengths_task(engine: Engine, evidence: EvidenceLike) -> Task[list[ArcStrength]]:
    """Compute the strength of each arc. See `arc_strengths`."""
    network = engine.network
    findings = as_evidence(network, evidence)
    posterior = yield from scale_progress(engine.query_task(findings), 0, 2)
    prior = posterior  # Only a continuous parent needs the true prior.
    if network.has_continuous_nodes:
        prior = yield from scale_progress(engine.query_task({}), 0, 2)

    arcs = []
    for node_index, node in enumerate(network.nodes):
        yield Progress((1 + node_index / len(network)) / 2)
        if node.kind == "decision" or node.name in posterior.definition_errors:
            continue
        if not all(parent in posterior and parent in prior for parent in node.parents):
            continue

        has_intervention = isinstance(findings.get(node.name), Do)
        for axis, parent in enumerate(node.parents):
            strength = 0.0 if has_intervention else _compute_strength(node, axis, posterior, prior)
            arcs.append(ArcStrength(parent, node.name, min(strength, 1.0)))
    return sorted(arcs, key=lambda arc: -arc.strength)


def _compute_strength(node: Node, axis: int, posterior: Beliefs, prior: Beliefs) -> float:
    """Return the strength of the arc from ``node.parents[axis]``."""
    network = posterior.network
    other_marginals = [
        posterior.get_marginal(parent) if network[parent].states else np.ones(1)
        for parent in node.parents
    ]
    del other_marginals[axis]

    if node.definition.is_decomposable:  # The full CPT may be too large to compute.
        rows = node.definition.compute_parent_effect(axis, other_marginals)
        return float(_compute_max_total_variation(rows))

    if node.kind == "utility":
        utilities = network.compute_utilities(node.name)
        distances = np.ptp(utilities, axis=axis) / (np.ptp(utilities) or 1)
    elif node.is_linear_gaussian:
        distances = _compute_max_total_variation(_discretise_gaussian(node, axis, posterior, prior))
    else:
        cpt = network.table(node.name).probabilities
        distances = _compute_max_total_variation(np.moveaxis(cpt, axis, -2))
    return float(reduce(np.matmul, reversed(other_marginals), distances))


def _compute_max_total_variation(rows: FloatArray) -> FloatArray:
    """Return the largest total variation distance between two `rows`, of shape (..., rows, k)."""
    l1_distances = (
        np.abs(rows[..., i:, :] - rows[..., i, None, :]).sum(axis=-1).max(axis=-1)
        for i in range(rows.shape[-2])
    )
    return np.array(reduce(np.maximum, l1_distances) / 2)


def _discretise_gaussian(node: Node, axis: int, posterior: Beliefs, prior: Beliefs) -> FloatArray:
    """Return a linear Gaussian as a CPT of shape (*other parents, values of parent `axis`, bins).

    Continuous parents are held at their posterior means. If parent `axis` is one of them, it takes
    two values, one prior standard deviation to each side.
    """
    coefficients = np.moveaxis(node.gaussian.values, axis, -2)
    continuous_flags = node.gaussian.is_parent_continuous
    parent_means = [
        posterior.moments(parent)[0]
        for parent, is_continuous in zip(node.parents, continuous_flags, strict=True)
        if is_continuous
    ]
    intercepts = coefficients[..., INTERCEPT_COLUMN]
    means = intercepts + coefficients[..., FIRST_WEIGHT_COLUMN:] @ parent_means
    if continuous_flags[axis]:
        weights = np.moveaxis(node.gaussian.get_parent_weights(axis), axis, -1)
        _, parent_sd = prior.moments(node.parents[axis])
        means = means + weights * parent_sd * np.array([-1, 1])

    sds = np.sqrt(coefficients[..., VARIANCE_COLUMN])
    sds = sds + _RELATIVE_SD_JITTER * np.abs(means) + _ABSOLUTE_SD_JITTER

    # The rows that are compared share their bins: the edges of every row, and their midpoint.
    row_edges = means[..., None] + sds[..., None] * _STANDARD_BIN_EDGES
    inner_edges = row_edges.reshape(*means.shape[:-1], 1, -1)
    midpoints = means.mean(axis=-1)[..., None, None]
    outer_edges = np.broadcast_to([-np.inf, np.inf], (*midpoints.shape[:-1], 2))
    edges = np.sort(np.concatenate([inner_edges, midpoints, outer_edges], axis=-1))

    z_scores = (edges - means[..., None]) / sds[..., None]
    return compute_normal_mass(z_scores[..., :-1], z_scores[..., 1:])
