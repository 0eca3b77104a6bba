"""Writing Graphviz's DOT format."""

import bnstudio as bn


def test_loss_of_everything_but_the_diagram_is_reported(asia, tmp_path):
    assert "only the diagram" in bn.save(asia, tmp_path / "asia.dot")[0]


def test_temporal_arc_is_dashed_and_labelled_with_its_lag(tmp_path):
    path = tmp_path / "umbrella.dot"
    bn.save(bn.load(bn.example("umbrella")), path)
    assert '"Rain" -> "Rain" [style=dashed, label="t-1"];' in path.read_text()
