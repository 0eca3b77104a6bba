from pytest import approx

import bnstudio as bn
from tests.core.formats.sample_files import load_edited_sample, query_beliefs
from tests.support import get_corpus_path


def test_network_with_node_outside_time_is_unrolled(tmp_path):
    old_text = 'id="Season" dynamic="plate"'

    project = load_edited_sample("slices.xdsl", old_text, 'id="Season"', tmp_path)

    assert list(project.network) == ["Season", "Rain[0]", "Rain[1]", "Rain[2]", "Rain[3]"]
    beliefs = query_beliefs(project, Season="wet")
    assert beliefs["Rain[1]"]["yes"] == approx(0.8 * 0.9 + 0.2 * 0.5)


def test_unrolled_influence_diagram_matches_genie_unrolling():
    actual = query_beliefs(bn.load(get_corpus_path("xdsl/upo_Veicolo.xdsl")))
    expected = query_beliefs(bn.load(get_corpus_path("xdsl/upo_Veicolo_unrolled.xdsl")))

    assert actual.decisions.expected_utility == approx(expected.decisions.expected_utility)
