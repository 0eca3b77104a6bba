"""Converting a Markov network to a Bayesian network, by variable elimination.

Eliminating a variable gives its distribution conditional on its remaining neighbours. The product
of those conditionals is the normalised product of the factors.
"""

import heapq
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bnstudio.core.errors import ModelError
from bnstudio.core.model.definitions.cpt import normalise_rows
from bnstudio.core.transforms.axes import align_axes
from bnstudio.core.utils.array_types import FloatArray

_MAX_TOTAL_CELLS = 2**23
_MIN_LOG_NORMALISER = -1e300  # Finite, so that a row of zeros does not become NaN.


class Factor(NamedTuple):
    """An array with one axis for each variable of `scope`."""

    scope: tuple[str, ...]
    values: FloatArray


def convert_factors_to_cpts(
    cardinalities: Mapping[str, int], factors: Sequence[Factor]
) -> list[Factor] | None:
    """Return a CPT for each variable, with the variable last in its scope.

    Return None if the CPTs would be too large.

    Raises
    ------
    ModelError
        If the product of the factors is 0 everywhere.
    """
    cliques = _find_elimination_cliques(cardinalities, factors)
    if cliques is None:
        return None

    elimination_indices = {clique[-1]: index for index, clique in enumerate(cliques)}
    buckets: list[list[Factor]] = [[] for _ in cliques]

    def add_to_bucket(scope: tuple[str, ...], log_values: FloatArray) -> None:
        """Assign a log factor to its first eliminated variable. A constant is only checked."""
        if log_values.max() == -np.inf:
            raise ModelError("The factors give every combination of states the probability 0.")
        if scope:
            bucket_index = min(elimination_indices[name] for name in scope)
            buckets[bucket_index].append(Factor(scope, log_values))

    with np.errstate(divide="ignore"):
        for scope, values in factors:
            add_to_bucket(scope, np.log(values))

    cpts = []
    for clique, bucket in zip(cliques, buckets, strict=True):
        log_product = np.zeros([cardinalities[name] for name in clique])
        for log_factor in bucket:
            log_product += align_axes(log_factor.values, log_factor.scope, clique)

        log_normalisers = np.logaddexp.reduce(log_product, axis=-1, keepdims=True)
        probabilities = np.exp(log_product - np.maximum(log_normalisers, _MIN_LOG_NORMALISER))
        cpts.append(Factor(clique, normalise_rows(probabilities)))
        add_to_bucket(clique[:-1], log_normalisers[..., 0])
    return cpts


def _find_elimination_cliques(
    cardinalities: Mapping[str, int], factors: Sequence[Factor]
) -> list[tuple[str, ...]] | None:
    """Return (*neighbours, variable) for each variable, eliminating the smallest clique first.

    Return None if the cliques have too many cells in total.
    """
    # A variable's neighbourhood includes the variable itself.
    neighbourhoods = {name: {name} for name in cardinalities}
    for factor in factors:
        for name in factor.scope:
            neighbourhoods[name].update(factor.scope)

    def count_cells(name: str) -> int:
        return math.prod(max(cardinalities[member], 2) for member in neighbourhoods[name])

    heap = sorted((count_cells(name), name) for name in cardinalities)
    cliques = []
    total_cell_count = 0
    while heap:
        cell_count, name = heapq.heappop(heap)
        is_stale = name not in neighbourhoods or count_cells(name) != cell_count
        if is_stale:
            continue
        total_cell_count += cell_count
        if total_cell_count > _MAX_TOTAL_CELLS:
            return None

        neighbours = neighbourhoods.pop(name) - {name}
        cliques.append((*sorted(neighbours), name))
        for neighbour in neighbours:
            neighbourhoods[neighbour] = (neighbourhoods[neighbour] | neighbours) - {name}
            heapq.heappush(heap, (count_cells(neighbour), neighbour))
    return cliques
