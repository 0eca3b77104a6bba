"""Helpers that read and operate the current analysis panel and its highlights."""

from PySide6.QtCore import QPoint

from bnstudio.gui.canvas.arc_item import ArcStyle
from tests.gui.driver import get_current_panel


def get_overlay(driver):
    return driver.canvas.diagram_scene.overlay


def get_summary_text(driver):
    return get_current_panel(driver).result_panel.summary_label.text()


def get_table_rows(driver):
    """Return the header and then the rows of the current panel's `result_table`."""
    model = get_current_panel(driver).result_table.table_model
    rows = [list(model.get_row(index)) for index in range(model.row_count)]
    return [list(model.header), *rows]


def get_node_tags(driver):
    """Return the text of each node's tag on the canvas, by node name."""
    node_tags = get_overlay(driver).highlights.node_tags
    return {name: text for name, (text, _) in node_tags.items()}


def get_highlighted_arcs(driver):
    """Return the (parent, child) names of the highlighted arcs."""
    return {
        key.get_names(driver.network)
        for key, arc in driver.canvas.diagram_scene.arc_items.items()
        if arc.style_name == ArcStyle.HIGHLIGHTED
    }


def click_result_row(driver, row_index):
    table_view = get_current_panel(driver).result_panel.table_views[0]
    point = QPoint(20, table_view.rowViewportPosition(row_index) + 8)
    driver.click(point, widget=table_view.viewport())
