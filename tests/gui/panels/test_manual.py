"""The manual window."""

from PySide6.QtCore import QUrl

from bnstudio import package_data
from bnstudio.gui.panels.manual import ManualWindow, read_table_of_contents


def test_manual_navigates_by_link_and_by_search(clinic):
    clinic.run_command("tutorial")
    manual = clinic.window.findChild(ManualWindow)
    assert manual.page_browser.toPlainText().startswith("Tutorial")

    manual.page_browser.anchorClicked.emit(QUrl("inference.md#row-sums"))
    assert manual.page_list.currentItem().text() == "Inference"
    assert manual.page_browser.verticalScrollBar().value() > 0

    manual.search_edit.setText("Fayyad")
    manual.search_edit.returnPressed.emit()
    assert manual.page_list.currentItem().text() == "Learning from data"


def test_table_of_contents_lists_every_page():
    page_names = {path.name for path in package_data.get_directory("docs").glob("*.md")}
    assert {*read_table_of_contents(), "README.md"} == page_names
