"""Drawing arcs with the mouse."""

from bnstudio.gui.canvas.arc_item import ArcStyle


def test_arc_that_closes_a_cycle_is_rejected_and_the_cycle_is_shown(clinic):
    original_project = clinic.project
    clinic.drag(clinic.get_node_border_point("Dyspnoea"), clinic.get_node_point("Smoker"))
    assert clinic.project is original_project
    assert "Dyspnoea → Smoker → Bronchitis → Dyspnoea" in clinic.message_text

    arc_styles = [arc.style_name for arc in clinic.canvas.diagram_scene.arc_items.values()]
    assert arc_styles.count(ArcStyle.ERROR) == 2
