"""Reversing and flipping arcs."""

import numpy as np
import pytest

import bnstudio as bn
from tests.support import build_random_network, enumerate_joint


def has_indirect_path(network, parent, child):
    other_parents = set(network[child].parents) - {parent}
    return any(network.find_directed_path(parent, other) for other in other_parents)


@pytest.mark.parametrize("seed", range(20))
def test_reverse_arc_keeps_joint_distribution(seed):
    network = build_random_network(seed)
    expected = enumerate_joint(network)
    for parent, child in network.arcs:
        if not has_indirect_path(network, parent, child):
            edited = bn.reverse_arc(network, parent, child)
            assert (child, parent) in edited.arcs
            assert np.allclose(enumerate_joint(edited), expected)


def test_reversal_that_creates_cycle_is_rejected_with_path():
    cycle_count = 0
    for network in map(build_random_network, range(20)):
        for parent, child in network.arcs:
            if has_indirect_path(network, parent, child):
                with pytest.raises(bn.CycleError) as error_info:
                    bn.reverse_arc(network, parent, child)
                path = error_info.value.path
                assert path[0] == path[-1] == parent
                assert len(path) > 3
                cycle_count += 1
    assert cycle_count > 0


def test_flip_arc_adds_no_other_arc(asia):
    edited = bn.flip_arc(asia.network, "Either", "Positive X-ray")
    changed_arcs = set(edited.arcs) ^ set(asia.network.arcs)
    assert changed_arcs == {("Either", "Positive X-ray"), ("Positive X-ray", "Either")}


def test_flip_arc_keeps_arc_note(asia):
    edited = bn.flip_arc(asia.network, "Either", "Positive X-ray")
    assert edited["Either"].arc_notes == {"Positive X-ray": "The X-ray misses 2% of cases."}
