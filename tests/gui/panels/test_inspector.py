"""Editing a node's name, states and parents in the inspector."""

from PySide6.QtCore import QPoint

import bnstudio as bn
from tests.gui.driver import CTRL_MODIFIER, NO_MODIFIER


def select_names(user, panel, *names):
    """Click the first of `names` in an inspector list, and Ctrl-click the others."""
    name_list = panel.name_list
    for index, name in enumerate(names):
        item = name_list.item(panel.names.index(name))
        modifier = CTRL_MODIFIER if index > 0 else NO_MODIFIER
        user.click(name_list.visualItemRect(item).center(), modifier, name_list.viewport())


def test_state_and_parent_edits_keep_evidence_and_posteriors_consistent(clinic):
    page = clinic.window.inspector_panel.node_page
    clinic.click(clinic.get_node_point("Dyspnoea", "yes"))
    clinic.select_nodes("Dyspnoea")
    expected_percentages = clinic.get_bar_percentages("Lung cancer")
    page.add_state_button.click()
    clinic.type_text("mild\n")
    select_names(clinic, page.states_panel, "mild")
    page.states_panel.move_up_button.click()
    page.states_panel.edit_name("yes")
    clinic.type_text("severe\n")
    assert clinic.network["Dyspnoea"].states == ("severe", "mild", "no")
    assert clinic.project.evidence == {"Dyspnoea": bn.Observed("severe")}
    assert clinic.project.scenarios["Short of breath"] == clinic.project.evidence

    select_names(clinic, page.parents_panel, "Bronchitis")
    page.parents_panel.move_up_button.click()
    clinic.wait_until_idle()
    assert clinic.network["Dyspnoea"].parents == ("Bronchitis", "Either")
    assert clinic.get_bar_percentages("Lung cancer") == expected_percentages

    select_names(clinic, page.states_panel, "severe", "mild")
    page.merge_states_button.click()
    clinic.wait_until_idle()
    clinic.type_text("any\n")
    assert clinic.project.evidence == {"Dyspnoea": bn.Observed("any")}
    assert clinic.get_bar_percentages("Lung cancer") == expected_percentages

    select_names(clinic, page.states_panel, "any")
    page.remove_states_button.click()
    clinic.wait_until_idle()
    assert clinic.network["Dyspnoea"].states == ("no",)
    assert clinic.project.evidence == {}


def test_uncommitted_name_applies_to_the_previously_selected_node(clinic):
    clinic.select_nodes("Smoker")
    clinic.click(QPoint(150, 10), widget=clinic.window.inspector_panel.node_page.name_edit)
    clinic.type_text("s")
    clinic.select_nodes("Bronchitis")
    assert clinic.network["Bronchitis"].parents == ("Smokers",)
