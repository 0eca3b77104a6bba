"""Markov equivalence classes."""

import itertools

import numpy as np
import pytest

from bnstudio.core.learning.structure.cpdag import find_compelled_arcs
from bnstudio.core.learning.structure.scores import build_adjacency_matrix
from tests.support import build_random_network


def find_v_structures(arcs):
    return {
        (first, second, collider)
        for first, second, collider in itertools.permutations(range(len(arcs)), 3)
        if arcs[first, collider]
        and arcs[second, collider]
        and not (arcs[first, second] or arcs[second, first])
    }


@pytest.mark.parametrize("seed", range(10))
def test_compelled_arcs_match_enumeration_of_equivalent_graphs(seed):
    network = build_random_network(seed, node_count=6, max_parents=2)
    arcs = build_adjacency_matrix(network, network.arcs)
    v_structures = find_v_structures(arcs)

    expected = arcs.copy()
    for permutation in itertools.permutations(range(len(arcs))):
        ranks = np.array(permutation)
        oriented_arcs = (arcs | arcs.T) & (ranks[:, None] < ranks)
        if find_v_structures(oriented_arcs) == v_structures:
            expected &= oriented_arcs

    assert np.array_equal(find_compelled_arcs(arcs), expected)
