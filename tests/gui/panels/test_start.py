"""The buttons of the start page, whose signals the window connects to its commands."""

from PySide6.QtWidgets import QPushButton

from bnstudio import package_data
from bnstudio.gui.workspaces.data.template_dialog import TemplateDialog


def click_start_button(user, text):
    buttons = user.window.start_page.findChildren(QPushButton)
    next(button for button in buttons if button.text() == text).click()
    user.wait_until_idle()


def test_new_network_button_shows_an_empty_canvas(launch):
    user = launch()
    click_start_button(user, "New network")
    assert user.window.is_current_page("network_page")
    assert not user.network


def test_open_button_opens_the_chosen_project(launch):
    user = launch()
    user.stub_file_dialogs(package_data.example("asia"))
    click_start_button(user, "Open…")
    assert len(user.network) == 8


def test_data_button_links_the_chosen_file(launch, tmp_path):
    data_path = tmp_path / "cases.csv"
    data_path.write_text("Rain,Wet\nyes,yes\nno,no\n")
    user = launch()
    user.stub_file_dialogs(data_path)
    click_start_button(user, "Learn from data…")
    assert user.window.is_current_page("data_page")
    assert list(user.session.data_link.table.columns) == ["Rain", "Wet"]


def test_template_button_opens_the_template_dialog(launch):
    user = launch()
    click_start_button(user, "From a template…")
    assert isinstance(user.get_open_dialog(), TemplateDialog)
