"""The size of a node's box."""

import bnstudio as bn
from bnstudio.core.diagram.node_geometry import compute_node_geometry


def test_node_with_many_states_is_roughly_square():
    network = bn.add_node(bn.Network(), "A", [f"state {i}" for i in range(100)])
    geometry = compute_node_geometry(network["A"])
    assert geometry.column_count * geometry.row_count >= 100
    assert 0.5 < geometry.width / geometry.height < 2
