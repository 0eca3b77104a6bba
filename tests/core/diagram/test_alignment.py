"""Aligning and distributing nodes."""

import numpy as np
import pytest
from pytest import approx

from bnstudio.core.diagram import alignment
from bnstudio.core.project import layout


def get_node_ids(project, *names):
    return [project.network[name].id for name in names]


@pytest.fixture
def node_ids(asia):
    return get_node_ids(asia, "Visit to Asia", "Either", "Bronchitis")


def test_aligned_nodes_share_their_right_edge(asia, node_ids):
    diagram = layout.align_nodes(asia, node_ids, alignment.X_AXIS, alignment.ALIGN_END).diagram
    centres, sizes = alignment.compute_centres_and_sizes(asia.network, diagram, node_ids)
    assert np.ptp(centres[:, 0] + sizes[:, 0] / 2) == 0


def test_distributed_nodes_have_equal_gaps_between_fixed_ends(asia, node_ids):
    diagram = layout.distribute_nodes(asia, node_ids, alignment.X_AXIS).diagram
    centres, sizes = alignment.compute_centres_and_sizes(asia.network, diagram, node_ids)
    gaps = np.diff(centres[:, 0]) - (sizes[1:, 0] + sizes[:-1, 0]) / 2
    assert gaps[0] == approx(gaps[1])
    assert centres[[0, 2], 0].tolist() == [0, 530]
