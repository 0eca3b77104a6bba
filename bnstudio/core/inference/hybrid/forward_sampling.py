"""Forward sampling of a hybrid network's cases, or of a dynamic Bayesian network's slices."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bnstudio.core.model.definitions.linear_gaussian import (
    FIRST_WEIGHT_COLUMN,
    INTERCEPT_COLUMN,
    VARIANCE_COLUMN,
)
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray, compute_offsets
from bnstudio.core.utils.jit.kernel import kernel

# The end of a range of slices that has no upper bound.
_UNBOUNDED = 2**62


class _FlatModel(NamedTuple):
    """A network as flat arrays, with one *family* for each node variant, in topological order.

    A continuous node has a state count of 0.

    Attributes
    ----------
    families
        Rows of (node index, state count, start, stop). A family applies in slices [start, stop).
    parents, parent_offsets
        Rows of (node index, lag, state count), and the offset of each family's first row.
    parameters, parameter_offsets
        The flattened CPTs and linear Gaussian rows, and the offset of each family's.
    """

    families: IntArray
    parents: IntArray
    parent_offsets: IntArray
    parameters: FloatArray
    parameter_offsets: IntArray


class HybridForwardSampler:
    """A sampler for a network of CPTs and linear Gaussian nodes.

    For a dynamic Bayesian network, the samples are consecutive slices of one sequence, and each
    call continues from the previous one.
    """

    def __init__(self, network: Network, seed: int | np.random.Generator) -> None:
        self._rng = np.random.default_rng(seed)
        self._node_indices = {name: index for index, name in enumerate(network)}
        self._model = _flatten_model(network, self._node_indices)
        self._max_lag = max(node.max_lag for node in network.nodes)
        self._history = np.empty((0, len(network)))

    def draw_samples(
        self,
        count: int,
        fixed_values: Mapping[str, float] = frozendict(),
        intervened: tuple[str, ...] = (),
    ) -> tuple[FloatArray, FloatArray]:
        """Draw `count` samples, in which a discrete node's value is the index of its state.

        Parameters
        ----------
        count
            The number of samples.
        fixed_values
            The values of the nodes that are not sampled.
        intervened
            The nodes in `fixed_values` that are interventions rather than observations.

        Returns
        -------
        values
            Shape (count, nodes).
        log_weights
            The log-likelihood of the observations in each sample, of shape (count,).
        """
        node_count = len(self._node_indices)
        values = np.full((len(self._history) + count, node_count), np.nan)
        fixed_indices = [self._node_indices[name] for name in fixed_values]
        values[:, fixed_indices] = list(fixed_values.values())
        values[: len(self._history)] = self._history

        uniforms = self._rng.random((count, node_count))
        normals = self._rng.standard_normal((count, node_count))
        is_intervened = np.isin(list(self._node_indices), intervened)
        log_weights = np.zeros(count)
        _sample_rows(*self._model, uniforms, normals, is_intervened, values, log_weights)

        self._history = values[max(len(values) - self._max_lag, 0) :]
        return values[-count:], log_weights


def _flatten_model(network: Network, node_indices: Mapping[str, int]) -> _FlatModel:
    families = []
    parents = []
    parameters = []
    for name in network.topological_order:
        node = network[name]
        if node.max_lag:
            transition = network.get_variant_for_slice(node, node.max_lag)
            variants = [(node, 0, node.max_lag), (transition, node.max_lag, _UNBOUNDED)]
        else:
            variants = [(node, 0, _UNBOUNDED)]

        for variant, start, stop in variants:
            families.append((node_indices[name], len(node.states), start, stop))
            parent_rows = [
                (node_indices[parent.name], parent.lag, len(network[parent.name].states))
                for parent in variant.parent_refs
            ]
            parents.append(parent_rows)
            table = variant.gaussian.rows if variant.is_continuous else variant.cpt.probabilities
            parameters.append(table.ravel())

    return _FlatModel(
        families=np.array(families, np.int64),
        parents=np.array([*rows for rows in parents], np.int64).reshape(-1, 3),
        parent_offsets=compute_offsets([len(rows) for rows in parents]),
        parameters=np.concatenate(parameters),
        parameter_offsets=compute_offsets([len(table) for table in parameters]),
    )


@kernel
def _sample_rows(
    families: IntArray,
    parents: IntArray,
    parent_offsets: IntArray,
    parameters: FloatArray,
    parameter_offsets: IntArray,
    uniforms: FloatArray,
    normals: FloatArray,
    is_intervened: BoolArray,
    values: FloatArray,
    log_weights: FloatArray,
) -> None:
    """Replace each NaN in the last len(log_weights) rows of `values` with a draw given the parents.

    A discrete node is drawn by inverting its CDF at a uniform variate, and a continuous one as
    intercept + Σ weight * parent + sqrt(variance) * normal variate. A value that is already set
    adds log p(value | parents) to its sample's log weight, unless it is an intervention.

    The first five arrays are a `_FlatModel`. `uniforms` and `normals` have shape (samples, nodes).
    `values` has shape (history + samples, nodes), where the history holds the earlier slices that
    lagged parents refer to.
    """
    history_length = len(values) - len(log_weights)
    for sample in range(len(log_weights)):
        t = history_length + sample
        for family in range(len(families)):
            node = families[family, 0]
            state_count = families[family, 1]
            start = families[family, 2]
            stop = families[family, 3]
            if is_intervened[node] or not start <= t < stop:
                continue

            # The discrete parents select a row, in which each continuous parent has a weight.
            row = 0
            row_width = state_count if state_count else FIRST_WEIGHT_COLUMN
            for i in range(parent_offsets[family], parent_offsets[family + 1]):
                parent_state_count = parents[i, 2]
                if parent_state_count:
                    parent_value = values[t - parents[i, 1], parents[i, 0]]
                    row = row * parent_state_count + int(parent_value)
                else:
                    row_width += 1
            offset = parameter_offsets[family] + row * row_width

            value = values[t, node]
            if state_count and math.isnan(value):
                state = 0
                remainder = uniforms[sample, node] - parameters[offset]
                while remainder >= 0 and state < state_count - 1:
                    state += 1
                    remainder -= parameters[offset + state]
                values[t, node] = state
            elif state_count:
                log_weights[sample] += math.log(parameters[offset + int(value)])
            else:
                mean = parameters[offset + INTERCEPT_COLUMN]
                variance = parameters[offset + VARIANCE_COLUMN]
                weight_index = offset + FIRST_WEIGHT_COLUMN
                for i in range(parent_offsets[family], parent_offsets[family + 1]):
                    parent_state_count = parents[i, 2]
                    if not parent_state_count:
                        parent_value = values[t - parents[i, 1], parents[i, 0]]
                        mean += parameters[weight_index] * parent_value
                        weight_index += 1
                if math.isnan(value):
                    values[t, node] = mean + math.sqrt(variance) * normals[sample, node]
                else:
                    deviance = (value - mean) ** 2 / variance + math.log(2 * math.pi * variance)
                    log_weights[sample] -= deviance / 2
