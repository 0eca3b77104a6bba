"""The views of d-separation and of Markov blankets."""

from bnstudio.core.analysis.independence import markov_blanket, separation
from bnstudio.core.reports.independence import build_markov_blanket_view, build_separation_view
from tests.core.reports.support import get_rows, get_tag_colours, parse_numbers


def test_connected_nodes_list_and_highlight_the_active_path(network):
    view = build_separation_view(network, separation(network, "Alarm", "Smoke"))
    assert get_rows(view) == [["Alarm ← Fire → Smoke"]]
    assert parse_numbers(view.summary) == [1]
    assert view.highlights.highlighted_arcs == {("Alarm", "Fire"), ("Fire", "Smoke")}
    assert get_tag_colours(view) == {"Alarm": "accent", "Smoke": "accent"}


def test_separated_nodes_name_the_blocking_node(network):
    view = build_separation_view(network, separation(network, "Alarm", "Smoke", {"Fire": "yes"}))
    assert view.row_count == 0
    assert "Fire" in view.summary
    assert not view.highlights.highlighted_arcs
    assert not view.highlights.caption
    assert get_tag_colours(view) == {"Fire": "evidence", "Alarm": "good", "Smoke": "good"}


def test_markov_blanket_has_parents_children_and_their_other_parents(asia):
    blanket = markov_blanket(asia.network, "Lung cancer")
    view = build_markov_blanket_view(asia.network, "Lung cancer", blanket)

    roles = dict(get_rows(view))
    assert (roles["Smoker"], roles["Tuberculosis or cancer"]) == ("parent", "child")
    assert "parent" in roles["Tuberculosis"]
    assert parse_numbers(view.summary) == [3]
    assert set(view.highlights.node_tags) == {"Smoker", "Either", "Tuberculosis"}
    assert view.highlights.highlighted_arcs == {
        ("Smoker", "Lung cancer"),
        ("Lung cancer", "Either"),
        ("Tuberculosis", "Either"),
    }
