"""Writing GeNIe's XDSL format."""

import bnstudio as bn


def test_annotations_and_scenarios_survive_a_round_trip(tmp_path):
    project = bn.load(bn.example("pump"))
    bn.save(project, tmp_path / "pump.xdsl")
    loaded = bn.load(tmp_path / "pump.xdsl")

    for node in project.network.nodes:
        loaded_node = loaded.network[node.name]
        placement = project.diagram.placements[node.id]
        loaded_placement = loaded.diagram.placements[loaded_node.id]
        assert loaded_node.notes == node.notes
        assert loaded_placement.colour == placement.colour
        assert loaded_placement.submodel == placement.submodel
    assert loaded.diagram.notes[0].text == project.diagram.notes[0].text
    assert loaded.scenarios.keys() == project.scenarios.keys()


def test_tagging_is_reported_as_a_loss(tmp_path):
    losses = bn.save(bn.load(bn.example("pump")), tmp_path / "pump.xdsl")
    assert any("tagging" in loss for loss in losses)


def test_noisy_max_survives_a_round_trip(tmp_path):
    network = bn.add_node(bn.add_node(bn.Network(), "A", "xyz"), "B")
    network = bn.set_noisy_max(network, "B", {"A": {"x": 0.2, "z": 0.7}}, leak=0.1)
    bn.save(network, tmp_path / "network.xdsl")
    assert bn.load(tmp_path / "network.xdsl").network["B"].definition == network["B"].definition
