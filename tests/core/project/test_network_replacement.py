import re

import bnstudio as bn


def test_reimported_network_keeps_valid_findings_and_placements(asia, tmp_path):
    path = tmp_path / "asia.bif"
    bn.save(asia.network, path)
    path.write_text(re.sub(r"\bno\b", "nope", path.read_text()))

    project = asia.with_evidence({"Smoker": "no"}).with_network(bn.load(path).network)
    assert project.scenarios == asia.scenarios
    assert project.evidence == {}
    assert project.diagram.placements.keys() == project.network.nodes_by_id.keys()
