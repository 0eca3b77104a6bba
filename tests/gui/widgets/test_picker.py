"""Filtering and ranking of picker items."""

from bnstudio.gui.widgets.picker import PickerItem, filter_items


def test_prefix_matches_are_ranked_first_and_disabled_items_last():
    items = [PickerItem("Save as", None), PickerItem("Unsaved", print), PickerItem("Save", print)]
    matches = filter_items(items, "SAVE")
    assert [item.text for item in matches] == ["Save", "Unsaved", "Save as"]
