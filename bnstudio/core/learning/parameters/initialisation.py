"""Starting points for EM on networks that have continuous nodes or temporal arcs."""

from dataclasses import replace

import numpy as np

from bnstudio.core.data.encoding import EncodedDataset
from bnstudio.core.model import unreviewed_rows
from bnstudio.core.model.definitions.cpt import CPT, normalise_rows
from bnstudio.core.model.definitions.linear_gaussian import (
    FIRST_WEIGHT_COLUMN,
    INTERCEPT_COLUMN,
    VARIANCE_COLUMN,
)
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils.array_types import FloatArray

_KMEANS_SAMPLE_SIZE = 2000
_KMEANS_ITERATIONS = 4
_MAX_CLUSTERS = 64
_MAX_VARIANCE_DIVISOR = 4

_SELF_TRANSITION_WEIGHT = 4.0
_CPT_JITTER = 1e-3
_MIN_RANDOM_WEIGHT = 0.1


def initialise_parameters(
    network: Network, dataset: EncodedDataset, rng: np.random.Generator, *, randomise_all: bool
) -> Network:
    """Return `network` with initial parameters for its unlocked nodes.

    New parameters are sampled for the nodes of which every row is unreviewed or, with
    `randomise_all`, for all nodes. The others start from their current parameters.
    """
    initialiser = _NodeInitialiser(network, dataset, rng)
    nodes = []
    for node in network.node_variants:
        if node.is_locked:
            continue

        should_randomise = randomise_all or node.unreviewed_mask == unreviewed_rows.ALL
        if node.states and should_randomise:
            nodes.append(initialiser.randomise_cpt(node))
        elif node.states:
            nodes.append(initialiser.perturb_cpt(node))
        elif node.gaussian.learnable_parameters == "all":
            has_zero_variance = not node.gaussian.rows[:, VARIANCE_COLUMN].all()
            if should_randomise or has_zero_variance:
                nodes.append(initialiser.randomise_gaussian(node))
    return network.with_nodes(*nodes)


def get_continuous_columns(network: Network, dataset: EncodedDataset) -> dict[str, FloatArray]:
    """Return the values of each continuous node, with NaN for a missing value."""
    if dataset.continuous_values is None:
        return {}
    return {
        node.name: values
        for node, values in zip(network.nodes, dataset.continuous_values, strict=True)
        if node.is_continuous
    }


class _NodeInitialiser:
    """A sampler of nodes' initial parameters. No CPT entry is 0, since EM would keep it at 0."""

    def __init__(self, network: Network, dataset: EncodedDataset, rng: np.random.Generator) -> None:
        self._network = network
        self._rng = rng
        self._hidden_names = {network.nodes[index].name for index in dataset.hidden_node_indices}
        self._observed_columns = {
            name: values
            for name, values in get_continuous_columns(network, dataset).items()
            if name not in self._hidden_names
        }
        self._centres_by_cluster_count: dict[int, dict[str, FloatArray]] = {}

    def perturb_cpt(self, node: Node) -> Node:
        """Return `node` with a small amount added to its CPT, random if any node is hidden."""
        jitter = self._rng.random(node.cpt.values.shape) if self._hidden_names else 1
        weights = node.cpt.probabilities + _CPT_JITTER * jitter
        return replace(node, definition=CPT(normalise_rows(weights)))

    def randomise_cpt(self, node: Node) -> Node:
        """Return `node` with a random CPT if it has a hidden parent, and else a uniform one."""
        shape = node.cpt.values.shape
        name = node.ref.name
        parent_names = [parent.name for parent in node.parent_refs]

        if name in self._hidden_names and name in parent_names:
            # The transitions of a hidden Markov chain favour staying in the same state.
            previous_states = np.indices(shape)[parent_names.index(name)]
            is_self_transition = previous_states == np.arange(shape[-1])
            weights = 1 + self._rng.random(shape)
            bonus = _SELF_TRANSITION_WEIGHT * self._rng.random() * shape[-1]
            weights[is_self_transition] += bonus
        elif self._hidden_names.isdisjoint(parent_names):
            weights = np.ones(shape)
        else:
            weights = self._rng.exponential(size=shape) + _MIN_RANDOM_WEIGHT
        return replace(node, definition=CPT(normalise_rows(weights)))

    def randomise_gaussian(self, node: Node) -> Node:
        """Return `node` with each row at a cluster centre, and random weights for hidden parents.

        A hidden node takes its location and scale from its first observed child.
        """
        name = node.ref.name
        rows = node.gaussian.rows.copy()
        is_hidden_factor = (
            name in self._hidden_names and not self._network[name].transition and len(rows) == 1
        )
        column_names = [
            candidate
            for candidate in (name, *self._network.children[name])
            if candidate in self._observed_columns
        ]
        if is_hidden_factor or not column_names:
            return node  # The data do not determine a hidden factor's scale.

        column_name = column_names[0]
        variance = float(np.nanvar(self._observed_columns[column_name])) or 1.0
        rows[:, INTERCEPT_COLUMN] = self._get_cluster_centres(len(rows))[column_name]
        rows[:, VARIANCE_COLUMN] = variance / min(len(rows), _MAX_VARIANCE_DIVISOR)

        continuous_parents = [
            parent for parent in node.parents if self._network[parent].is_continuous
        ]
        for column, parent in enumerate(continuous_parents, FIRST_WEIGHT_COLUMN):
            weight = self._rng.normal() * variance**0.5 / 2
            rows[:, column] = weight if parent in self._hidden_names else 0
        return replace(node, definition=node.gaussian.with_rows(rows))

    def _get_cluster_centres(self, cluster_count: int) -> dict[str, FloatArray]:
        """Return the centres by column. They are cached, so that all nodes' rows correspond."""
        if cluster_count not in self._centres_by_cluster_count:
            values = np.array(list(self._observed_columns.values())).T
            centres = _run_kmeans(values, cluster_count, self._rng)
            centres_by_name = dict(zip(self._observed_columns, centres.T, strict=True))
            self._centres_by_cluster_count[cluster_count] = centres_by_name
        return self._centres_by_cluster_count[cluster_count]


def _run_kmeans(values: FloatArray, cluster_count: int, rng: np.random.Generator) -> FloatArray:
    """Return centres of shape (clusters, columns), from a few k-means iterations on a sample.

    `values` has the shape (cases, columns). The columns are standardised, and a missing value is
    replaced by the mean. The seeds are those of k-means++. With too many clusters, every centre is
    the mean.
    """
    means = np.nanmean(values, axis=0)
    scales = np.nanstd(values, axis=0) + 1e-300
    sample_indices = rng.permutation(len(values))[:_KMEANS_SAMPLE_SIZE]
    points = np.nan_to_num((values[sample_indices] - means) / scales)
    if cluster_count > _MAX_CLUSTERS:
        return np.tile(means, (cluster_count, 1))

    centres = points[:1]
    while len(centres) < cluster_count:
        distances = _compute_squared_distances(points, centres).min(axis=1)
        seed_index = rng.choice(len(points), p=normalise_rows(distances))
        centres = np.vstack([centres, points[seed_index]])

    centres = centres.copy()
    for _ in range(_KMEANS_ITERATIONS):
        labels = _compute_squared_distances(points, centres).argmin(axis=1)
        for cluster in np.unique(labels):
            centres[cluster] = points[labels == cluster].mean(axis=0)
    return np.array(centres * scales + means)


def _compute_squared_distances(points: FloatArray, centres: FloatArray) -> FloatArray:
    distances: FloatArray = ((points[:, None] - centres) ** 2).sum(axis=2)
    return distances
