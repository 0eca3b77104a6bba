"""The analyses that use a generated panel: arc strength, conflict and sensitivity to findings."""

from tests.gui.analyses.helpers import get_node_tags
from tests.gui.driver import get_current_panel


def export_result(driver, action_prefix, path):
    """Trigger the export action that starts with `action_prefix`, and return the file's bytes."""
    menu = get_current_panel(driver).result_panel.export_button.menu()
    menu.aboutToShow.emit()
    driver.stub_file_dialogs(path)
    next(action for action in menu.actions() if action.text().startswith(action_prefix)).trigger()
    driver.wait_until_idle()
    return path.read_bytes()


def get_arc_width(driver, parent, child):
    key = (driver.network[parent].id, driver.network[child].id, 0)
    return driver.canvas.diagram_scene.arc_items[key].pen().widthF()


def test_arc_width_shows_strength_until_the_panel_is_closed(clinic):
    clinic.run_command("strengths")
    strong_arc = ("Lung cancer", "Either")
    weak_arc = ("Smoker", "Lung cancer")
    assert get_arc_width(clinic, *strong_arc) > 3 * get_arc_width(clinic, *weak_arc)

    clinic.window.analysis_tabs.dispose_panel(get_current_panel(clinic))
    assert get_arc_width(clinic, *strong_arc) == get_arc_width(clinic, *weak_arc)


def test_arc_strengths_are_exported_as_table_figure_and_diagram(clinic, tmp_path):
    clinic.run_command("strengths")
    table_bytes = export_result(clinic, "Save the table", tmp_path / "arcs.csv")
    assert b"Smoker,Bronchitis,0.300" in table_bytes

    figure_bytes = export_result(clinic, "Save the figure", tmp_path / "arcs.svg")
    assert b"<svg" in figure_bytes
    assert "Smoker → Bronchitis" in figure_bytes.decode()

    diagram_bytes = export_result(clinic, "Save the marked", tmp_path / "arcs.png")
    assert diagram_bytes.startswith(b"\x89PNG")


def test_conflict_analysis_tags_the_outlying_finding(clinic):
    evidence = {"Smoker": "yes", "Bronchitis": "yes", "Positive X-ray": "yes", "Dyspnoea": "no"}
    for name, state in evidence.items():
        clinic.click(clinic.get_node_point(name, state))
    clinic.run_command("conflict")
    assert get_node_tags(clinic) == {"Dyspnoea": "odd one out"}


def test_ranking_findings_does_not_modify_the_project(clinic):
    clinic.run_command("drivers")
    assert not clinic.window.isWindowModified()
