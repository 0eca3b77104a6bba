"""The junction tree panel."""

from tests.gui.driver import get_current_panel


def test_clicking_a_clique_selects_its_nodes(clinic):
    clinic.run_command("cliques")
    panel = get_current_panel(clinic)
    assert panel.summary_label.text().startswith("6 cliques, the largest of 8 cells")
    tree = panel.clique_tree
    clinic.click(tree.visualItemRect(tree.topLevelItem(0)).center(), widget=tree.viewport())
    assert len(clinic.get_selected_names()) > 1
