"""Discretising a continuous node, so that it can have discrete children."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bnstudio.core.errors import ModelError
from bnstudio.core.inference.hybrid.densities import Density
from bnstudio.core.model import unreviewed_rows
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.definitions.linear_gaussian import INTERCEPT_COLUMN, VARIANCE_COLUMN
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.model.scale import Scale
from bnstudio.core.transforms.marginalisation import compute_prior_density
from bnstudio.core.utils.array_types import FloatArray

_DEFAULT_BIN_COUNT = 8
_GRID_SIZE = 2001


def bin_node(network: Network, name: str, edges: Sequence[float] | None = None) -> Network:
    """Replace a continuous node by a discrete one whose states are intervals.

    Its continuous ancestors are discretised too, with default cut points, since a discrete node
    cannot have a continuous parent. Its children keep their means and variances.

    Parameters
    ----------
    network
        The network to edit.
    name
        The name of a continuous node.
    edges
        The cut points between the intervals, in ascending order. The outer intervals are
        unbounded. If None, there are up to eight intervals, halfway between equal width and equal
        probability.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If the node is not continuous, or has temporal arcs.
    """
    if not network[name].is_continuous:
        raise ModelError(f"{name!r} is not continuous.")
    if network[name].transition or any(parent == name for parent, *_ in network.temporal_arcs):
        raise ModelError(
            f"{name!r} has temporal arcs, and cannot be discretised. Remove them first."
        )

    for parent in network[name].parents:
        if network[parent].is_continuous:
            network = bin_node(network, parent)

    prior = compute_prior_density(network, name)
    requested_edges = choose_cut_points(prior) if edges is None else edges
    scale = Scale.of_edges([-np.inf, *requested_edges, np.inf])
    cut_points = np.array(scale.bounds)[1:, 0]

    node = network[name]
    cpt = _compute_interval_cpt(network, node, cut_points)
    discrete_node = replace(node, states=scale.format_state_names(), scale=scale, definition=cpt)
    children = [
        _with_parent_discretised(child, name, prior, cut_points)
        for child in network.node_variants
        if name in child.parents
    ]
    return network.with_nodes(discrete_node, *children)


def choose_cut_points(prior: Density) -> FloatArray:
    """Return cut points that are halfway between equal width and equal probability.

    They are quantiles of an equal mixture of `prior` and a uniform distribution on its effective
    range, rounded at the second significant digit of its standard deviation.
    """
    grid = np.linspace(*prior.compute_effective_range(), _GRID_SIZE)
    prior_cdf = (prior.weights @ prior.compute_bin_probabilities(grid)).cumsum()[:-1]
    mixture_cdf = (prior_cdf + np.linspace(0, 1, _GRID_SIZE)) / 2
    levels = np.arange(1, _DEFAULT_BIN_COUNT) / _DEFAULT_BIN_COUNT
    quantiles = np.interp(levels, mixture_cdf, grid)

    decimal_count = 1 - int(np.floor(np.log10(prior.sd or 1)))
    return np.unique(np.round(quantiles, decimal_count))


def _compute_interval_cpt(network: Network, node: Node, cut_points: FloatArray) -> CPT:
    """Return each interval's probability, for a Gaussian node whose parents are all discrete."""
    rows = node.gaussian.rows
    components = Density(np.ones(len(rows)), rows[:, INTERCEPT_COLUMN], rows[:, VARIANCE_COLUMN])
    shape = (*network.get_cpt_shape(node)[:-1], len(cut_points) + 1)
    return CPT(components.compute_bin_probabilities(cut_points).reshape(shape))


def _with_parent_discretised(
    child: Node, parent: str, parent_prior: Density, cut_points: FloatArray
) -> Node:
    means, variances = parent_prior.compute_bin_moments(cut_points)
    gaussian = child.gaussian.with_parent_discretised(child.parents.index(parent), means, variances)
    unreviewed_mask = unreviewed_rows.ALL if child.unreviewed_mask else unreviewed_rows.NONE
    return replace(child, definition=gaussian, unreviewed_mask=unreviewed_mask)
