"""The main window as a whole: end-to-end workflows, pages and saved layout."""

import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.gui.state.theme_preference import get_theme_preference
from bnstudio.gui.widgets import theme
from bnstudio.gui.workspaces.data.workspace import DataWorkspace
from bnstudio.gui.workspaces.tagging.workspace import TaggingWorkspace
from tests.gui.driver import get_current_panel, get_result_rows
from tests.support import get_corpus_path


def test_network_built_with_the_mouse_gives_the_same_posteriors_after_reopening(
    blank, launch, tmp_path
):
    user = blank
    for name, x, y in [
        ("Rain", 330, 80),
        ("Sprinkler", 640, 80),
        ("Jack", 180, 260),
        ("Tracey", 480, 260),
    ]:
        user.add_node(name, x, y)
    for parent, child in [("Rain", "Jack"), ("Rain", "Tracey"), ("Sprinkler", "Tracey")]:
        user.drag(user.get_node_border_point(parent), user.get_node_point(child))
    user.fill_cpt("Rain", "0.2", "0,8")
    user.fill_cpt("Sprinkler", "10%", "9/10")
    user.fill_cpt("Jack", 1, 0, 0.2, 0.8)
    user.fill_cpt("Tracey", 1, 0, 1, 0, 0.9, 0.1, 0, 1)
    assert user.get_bar_percentages("Tracey") == ["27.2%", "72.8%"]

    user.click(user.get_node_point("Tracey", "yes"))
    assert user.get_bar_percentages("Sprinkler") == ["33.8%", "66.2%"]

    user.click(user.get_node_point("Jack", "yes"))
    assert user.get_bar_percentages("Sprinkler") == ["16.0%", "84.0%"]
    assert user.measure_bar_fraction("Rain", "yes") == approx(0.93, abs=0.06)
    assert user.measure_bar_fraction("Sprinkler", "yes") == approx(0.16, abs=0.04)
    assert "P(evidence) = 0.2144" in user.status_text

    user.stub_file_dialogs(tmp_path / "grass")
    user.press_keys("Ctrl+S")
    assert not user.window.isWindowModified()

    second_user = launch()
    second_user.stub_file_dialogs(tmp_path / "grass.bnproj")
    second_user.run_command("open")
    assert second_user.project == user.project
    assert second_user.get_bar_percentages("Sprinkler") == ["16.0%", "84.0%"]


@pytest.mark.parametrize("name", ["alarm", "hepar2", "andes", "munin"])
def test_click_on_a_benchmark_network_gives_exact_posteriors(launch, name):
    path = get_corpus_path(f"bnlearn/{name}.bif.gz")
    user = launch()
    user.open_file(path)
    node = user.network.nodes[-1]
    user.canvas.reveal_node(node)
    user.click(user.get_node_point(node.name, node.states[0]))
    expected = bn.Engine(user.network).query({node.name: node.states[0]})
    assert user.session.inference.beliefs.marginals == approx(expected.marginals)
    assert user.status_text.startswith("Exact")


@pytest.mark.parametrize(
    ("command", "page_type"), [("data_page", DataWorkspace), ("tagging_page", TaggingWorkspace)]
)
def test_page_is_built_when_first_shown(clinic, command, page_type):
    assert clinic.window.findChild(page_type) is None
    clinic.run_command(command)
    assert clinic.window.findChild(page_type).isVisible()


def test_preferences_are_restored_in_a_new_window(modified, answers, launch):
    modified.run_command("theme_dark")
    modified.window.docks["Palette"].close()
    answers.append("Discard")
    modified.window.close()
    user = launch()
    recent_list = user.window.start_page.recent_file_list
    user.click(
        recent_list.visualItemRect(recent_list.item(0)).center(), widget=recent_list.viewport()
    )
    assert user.window.windowTitle().startswith("clinic.bnproj")
    assert not user.window.docks["Palette"].isVisible()
    assert user.window.docks["Outline"].isVisible()
    assert get_theme_preference() == "dark"

    canvas_image = user.canvas.viewport().grab().toImage()
    assert canvas_image.pixelColor(2, 2) == theme.load_colours("dark").canvas


def test_opening_an_analysis_for_a_node_does_not_modify_the_project(saved):
    saved.select_nodes("Bronchitis")
    saved.run_command("drivers")
    assert get_result_rows(saved)

    for command in ("why", "uncertainty", "sensitivity"):
        saved.run_command(command)
        assert get_current_panel(saved).target_selector.selection == ("Bronchitis", "yes")
    assert not saved.window.isWindowModified()

    get_current_panel(saved).spread_spin_box.setValue(35)
    assert saved.project.analysis.target == "Bronchitis"
