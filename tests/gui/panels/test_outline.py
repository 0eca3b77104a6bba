"""Searching for nodes in the outline panel."""


def test_return_selects_each_search_match_in_turn(clinic):
    clinic.press_keys("Ctrl+F")
    clinic.type_text("TUBER\n")
    assert clinic.get_selected_names() == {"Tuberculosis"}

    clinic.type_text("\n")
    assert clinic.get_selected_names() == {"Either"}
    assert clinic.window.outline_panel.node_list.count() == 2
