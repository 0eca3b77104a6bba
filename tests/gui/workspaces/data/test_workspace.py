"""Preparing a data file in the data workspace, and keeping it linked to the project."""

import pytest

import bnstudio as bn
from bnstudio.gui.workspaces.data.recode_dialog import RecodeDialog
from tests.gui.driver import select_columns, select_combo_item, type_into_field


@pytest.fixture
def driver(launch, tmp_path):
    """Return a window with a semicolon-separated file that has a title line and decimal commas."""
    colours = ["red", "RED", "blue", "navy", "99"]
    lines = ["Our survey", "", "id;age;colour;buys"]
    for index in range(500):
        age = 20 + index % 50
        buys = "yes" if age >= 45 else "no"
        lines.append(f"{index};{age},5;{colours[index % 5]};{buys}")
    (tmp_path / "survey.csv").write_text("\n".join(lines) + "\n")
    driver = launch()
    driver.open_file(tmp_path / "survey.csv")
    return driver


def test_prepared_columns_are_learned_and_saved_with_the_project(driver, launch, tmp_path):
    editor = driver.window.data_workspace.column_editor
    assert select_columns(driver, "id").type_description == "left out: an identifier"
    assert select_columns(driver, "colour").states == ("99", "blue", "navy", "RED")
    type_into_field(driver, editor.missing_codes_field, "99")
    editor.recode_button.click()
    dialog = driver.window.findChild(RecodeDialog)
    dialog.replacement_items[dialog.source_labels.index("navy")].setText("blue")
    dialog.accept()
    driver.wait_until_idle()
    colour_summary = select_columns(driver, "colour")
    assert colour_summary.state_counts == (200, 200)
    assert colour_summary.missing_count == 100
    select_columns(driver, "age")
    select_combo_item(driver, editor.discretisation_combo, "edges")
    type_into_field(driver, editor.bin_edges_field, "30; 45")
    assert select_columns(driver, "age").states == ("< 30", "30 to 45", "≥ 45")
    select_combo_item(driver, editor.discretisation_combo, "supervised")
    assert "need a column" in select_columns(driver, "age").warnings[0]
    select_combo_item(driver, editor.target_column_combo, "buys")
    assert select_columns(driver, "age").states == ("< 45", "≥ 45")

    driver.submit_dialog("learn_structure", bootstrap=5)
    review_page = driver.window.learning_commands.review_page
    assert (
        review_page.change_list.item(0).text()
        == "Add age → buys (in 100% of resamples, direction not settled)"
    )
    assert not driver.network
    review_page.accept_button.click()
    driver.wait_until_idle()
    driver.click(driver.get_node_point("buys", "yes"))
    assert driver.get_bar_percentages("age")[1] == "99.8%"

    driver.stub_file_dialogs(tmp_path / "survey.bnproj")
    driver.run_command("save")
    new_driver = launch()
    new_driver.open_file(tmp_path / "survey.bnproj")
    assert new_driver.project == driver.project
    assert len(new_driver.session.data_link.table) == 500

    driver.run_command("undo")
    driver.run_command("undo")
    assert not driver.network


def test_project_with_a_missing_data_file_opens_and_can_be_relinked(driver, launch, tmp_path):
    driver.session.data_link.edit_learning_config(
        "Set", lambda config: config.with_column("colour", role="ignore")
    )
    driver.stub_file_dialogs(tmp_path / "a.bnproj")
    driver.run_command("save")
    (tmp_path / "survey.csv").rename(tmp_path / "moved.csv")
    new_driver = launch()
    new_driver.open_file(tmp_path / "a.bnproj")
    new_driver.run_command("data_page")
    assert "survey.csv: No such file" in new_driver.window.data_workspace.notice_label.text()

    new_driver.stub_file_dialogs(tmp_path / "moved.csv")
    new_driver.run_command("open_data")
    assert select_columns(new_driver, "colour").type_description == "left out: your choice"


def test_renamed_node_and_state_still_match_the_data(asia, cases_path):
    config = asia.learning_config.with_values(
        path=str(cases_path), required=[("Smoker", "Dyspnoea")]
    )
    project = bn.Project(asia.network, learning_config=config)
    project = project.with_network(bn.rename_node(project.network, "Smoker", "Smokes"))
    project = project.with_states("Smokes", bn.StateChange.renaming(("yes", "no"), "yes", "daily"))
    assert project.learning_config.search.required == (("Smokes", "Dyspnoea"),)
    result = bn.fit(project.network, bn.read_table(cases_path), settings=project, smoothing=1)
    assert not result.warnings
