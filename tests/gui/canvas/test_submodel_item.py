"""Collapsing, moving and expanding submodels."""

from PySide6.QtCore import QPoint


def test_collapsed_submodel_acts_as_one_node_until_expanded(open_star_network):
    user = open_star_network(parents="ABC")
    user.select_nodes("A", "B")
    user.press_keys("Ctrl+G")
    user.type_text("Causes\n")
    scene = user.canvas.diagram_scene
    submodel_item = scene.submodel_items["Causes"]
    user.click(user.canvas.mapFromScene(submodel_item.collapse_button_rect.center()))
    assert [item.isVisible() for item in map(user.get_node_item, "ABC")] == [False, False, True]

    visible_arc_keys = [key for key, arc in scene.arc_items.items() if arc.isVisible()]
    bundle_sizes = [len(scene.get_bundled_arcs(key)) for key in visible_arc_keys]
    assert sorted(bundle_sizes) == [1, 2]

    original_position = user.get_node_item("B").pos()
    centre = user.canvas.mapFromScene(submodel_item.scene_rect.center())
    user.drag(centre, centre + QPoint(0, -60))
    assert user.get_node_item("B").y() < original_position.y() - 40

    user.double_click(user.canvas.mapFromScene(submodel_item.scene_rect.center()))
    assert user.get_node_item("A").isVisible()

    user.run_command("ungroup")
    assert not scene.submodel_items
