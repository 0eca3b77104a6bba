"""Behaviour that all panels derived from `HighlightingPanel` share."""

from PySide6.QtWidgets import QApplication, QLabel

import bnstudio as bn
from tests.gui.analyses.helpers import get_summary_text


def test_markup_in_a_node_name_is_shown_as_plain_text(pump):
    name = "<img src=x><b>bold</b>"
    network = bn.rename_node(pump.network, "Blocked strainer", name)
    pump.session.document.apply_edit("Rename", lambda project: project.with_network(network))
    pump.session.selection.set_keys([pump.network[name].id])
    for command in ("why", "diagnosis", "independence", "sensitivity", "uncertainty"):
        pump.run_command(command)
        assert name in get_summary_text(pump)
    for widget in QApplication.allWidgets():
        assert "<img" not in widget.toolTip()
        if isinstance(widget, QLabel) and "<img" in widget.text():
            assert widget.textFormat().name == "PlainText"
