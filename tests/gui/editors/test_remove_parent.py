"""The dialog that removes a parent."""

import pytest
from pytest import approx

from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.definitions.formula.definition import Formula
from bnstudio.gui.editors.remove_parent import RemoveParentDialog


@pytest.mark.parametrize(
    ("option_index", "expected"), [(0, 0.45), (2, 0.3)], ids=["average", "keep-state"]
)
def test_removing_a_parent_applies_the_previewed_cpt(clinic, option_index, expected):
    page = clinic.window.inspector_panel.node_page
    clinic.select_nodes("Bronchitis")
    parent_list = page.parents_panel.name_list
    smoker_rect = parent_list.visualItemRect(parent_list.item(0))
    clinic.click(smoker_rect.center(), widget=parent_list.viewport())
    page.remove_parent_button.click()
    dialog = clinic.window.findChild(RemoveParentDialog)
    dialog.kept_state_combo.setCurrentIndex(option_index)
    clinic.wait_until_idle()
    assert dialog.preview_panel.table_model.rows[0, 0] == approx(expected)

    dialog.accept()
    clinic.wait_until_idle()
    cpt = clinic.network["Bronchitis"].definition
    assert cpt.rows.tolist() == [approx([expected, 1 - expected])]


def test_removing_a_parent_updates_the_cpt_stored_behind_a_formula(saved):
    expected = saved.project.without_arc("Bronchitis", "Dyspnoea", "yes").network
    saved.select_nodes("Dyspnoea")
    saved.window.table_editor.change_definition_type(Formula)
    saved.wait_until_idle()
    dialog = RemoveParentDialog(saved.session, "Bronchitis", "Dyspnoea", saved.window)
    dialog.kept_state_combo.setCurrentIndex(1)
    dialog.accept()
    saved.wait_until_idle()
    saved.window.table_editor.change_definition_type(CPT)
    saved.wait_until_idle()
    assert saved.network == expected
