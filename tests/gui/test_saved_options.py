"""The options of analyses, engines and data views are undoable and saved with the project."""

import os
import sys

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt

import bnstudio as bn
from bnstudio.core.inference.settings import EngineOptions, InferenceSettings
from bnstudio.core.learning.options import ExploreOptions, MultiOutputOptions, RatingsOptions
from bnstudio.gui.analyses.diagnosis import DiagnosisPanel
from bnstudio.gui.analyses.sensitivity import SensitivityPanel
from bnstudio.gui.state import autosave, preferences
from bnstudio.gui.workspaces.data.explore_view import ExplorationView
from tests.gui.driver import select_combo_item, type_into_field


def save_as(driver, path):
    driver.stub_file_dialogs(path)
    driver.run_command("save_as")
    assert not driver.session.document.is_modified
    return path


def create_project_from_frame(driver, path, frame):
    """Write `frame` to `path`, open it, save a project beside it and return the project's path."""
    frame.to_csv(path, index=False)
    driver.open_file(path)
    return save_as(driver, path.with_suffix(".bnproj"))


@pytest.fixture
def reopen(launch, tmp_path):
    """Return a function that saves a driver's project and opens it in a new window."""

    def save_and_reopen(driver):
        driver.stub_file_dialogs(tmp_path / "saved.bnproj")
        driver.run_command("save_as")
        new_driver = launch()
        new_driver.open_file(tmp_path / "saved.bnproj")
        return new_driver

    return save_and_reopen


def open_panel(driver, panel_type):
    panel = driver.window.show_analysis(panel_type)
    driver.wait_until_idle()
    return panel


def open_sampled_cases(driver, directory):
    bn.save_sample(driver.network, 100, directory / "cases.csv")
    driver.open_file(directory / "cases.csv")


def test_sensitivity_options_are_restored_and_undone(clinic, reopen):
    panel = open_panel(clinic, SensitivityPanel)
    assert not clinic.window.isWindowModified()
    default_spread = panel.spread_spin_box.value()
    panel.spread_spin_box.setValue(35)
    assert open_panel(reopen(clinic), SensitivityPanel).spread_spin_box.value() == 35
    clinic.run_command("undo")
    assert panel.spread_spin_box.value() == default_spread


def test_diagnosis_options_are_restored(launch, reopen):
    driver = launch()
    driver.run_command("example_pump")
    open_panel(driver, DiagnosisPanel).per_cost_checkbox.click()
    assert open_panel(reopen(driver), DiagnosisPanel).per_cost_checkbox.isChecked()


def test_cross_validation_options_are_restored(clinic, reopen, tmp_path):
    open_sampled_cases(clinic, tmp_path)
    clinic.submit_dialog("validate", target="Bronchitis", model=True, folds=3)
    driver = reopen(clinic)
    driver.run_command("validate")
    fields = driver.get_open_dialog().fields
    values = [fields[name].currentData() for name in ("target", "model", "folds")]
    assert values == ["Bronchitis", True, 3]


def test_save_commits_the_pending_text_of_a_spin_box(clinic, tmp_path):
    spin_box = open_panel(clinic, SensitivityPanel).spread_spin_box
    spin_box.setFocus()
    spin_box.selectAll()
    clinic.type_text("25")
    clinic.stub_file_dialogs(tmp_path / "saved.bnproj")
    clinic.run_command("save")
    assert bn.load(tmp_path / "saved.bnproj").analysis.sensitivity.spread == 0.25


def test_comparison_options_are_stored_before_the_comparison_runs(clinic, tmp_path):
    open_sampled_cases(clinic, tmp_path)
    clinic.run_command("compare_models")
    clinic.window.data_workspace.comparison_view.folds_spin_box.setValue(3)
    assert clinic.project.learning_config.compare.folds == 3


def test_engine_settings_belong_to_the_project_except_the_memory_limit(clinic, tmp_path):
    inference = clinic.session.inference
    inference.set_method("likelihood-weighting")
    assert clinic.session.document.is_modified
    clinic.submit_dialog("engine_settings", samples=500, seed=7, memory=64)
    expected_posterior = dict(inference.beliefs["Dyspnoea"])
    clinic.run_command("undo")
    assert inference.settings == InferenceSettings(method="likelihood-weighting", memory=64 * 2**20)
    clinic.run_command("undo")
    assert inference.beliefs.exact
    assert not clinic.session.document.is_modified
    clinic.run_command("redo")
    clinic.run_command("redo")
    path = save_as(clinic, tmp_path / "sampled.bnproj")
    assert "memory" not in path.read_text()

    clinic.run_command("new")
    assert inference.settings == InferenceSettings(memory=64 * 2**20)
    assert clinic.window.toolbar.method_combo.currentData() == "auto"
    clinic.open_file(path)
    assert clinic.project.engine == EngineOptions(
        method="likelihood-weighting", samples=500, seed=7
    )
    assert clinic.window.toolbar.method_combo.currentData() == "likelihood-weighting"
    assert dict(inference.beliefs["Dyspnoea"]) == expected_posterior
    clinic.submit_dialog("engine_settings", memory=128)
    assert inference.settings.memory == 128 * 2**20
    assert not clinic.session.document.is_modified


def test_exploration_options_are_undone_saved_and_reset(launch, tmp_path, monkeypatch):
    # Rendering the figures would take most of the test's time.
    monkeypatch.setattr(ExplorationView, "show_views", lambda *_: None)
    driver = launch()
    frame = pd.DataFrame(np.random.default_rng(0).random((40, 5)), columns=list("abcde"))
    path = create_project_from_frame(
        driver, tmp_path / "points.csv", frame.assign(side=["in", "out"] * 20)
    )
    driver.run_command("explore")
    assert not driver.session.document.is_modified
    view = driver.window.data_workspace.exploration_view
    for action in view.columns_button.menu().actions():
        action.setChecked(action.data() in "abcd")
    view.columns_button.menu().aboutToHide.emit()
    view.count_spin_box.setValue(3)
    view.standardise_checkbox.click()
    select_combo_item(driver, view.method_combo, "ppca")
    exploration = view.exploration
    select_combo_item(driver, view.colour_by_combo, "side")
    select_combo_item(driver, view.y_axis_combo, 2)
    driver.run_command("undo")
    assert view.y_axis_combo.currentIndex() == 1
    driver.run_command("redo")
    assert view.exploration is exploration  # Colours and axes need no new fit.
    driver.run_command("save")
    assert bn.load(path).learning_config.explore == ExploreOptions(
        method="ppca",
        columns=("a", "b", "c", "d"),
        count=3,
        standardise=False,
        colour_by="side",
        axes=(0, 2),
    )

    driver.run_command("new")
    driver.open_file(tmp_path / "points.csv")
    driver.run_command("explore")
    view = driver.window.data_workspace.exploration_view
    assert view.method_combo.currentData() == "pca"
    assert view.columns_button.checked_keys == []
    assert view.count_spin_box.value() == 0
    save_as(driver, tmp_path / "other.bnproj")
    driver.open_file(path)
    driver.run_command("explore")
    view = driver.window.data_workspace.exploration_view
    assert view.colour_by_combo.currentData() == "side"
    assert view.y_axis_combo.currentIndex() == 2
    np.testing.assert_allclose(view.exploration.scores, exploration.scores)
    assert not driver.session.document.is_modified


def test_ratings_options_are_undone_saved_and_restored(launch, tmp_path):
    driver = launch()
    frame = pd.DataFrame(
        [["Alice", 2, None, 4, 4], ["Bob", 1, 5, 4, None], ["Chris", 5, 2, None, 2]],
        columns=["Name", *"ABCD"],
    )
    path = create_project_from_frame(driver, tmp_path / "films.csv", frame)
    driver.run_command("ratings")
    assert not driver.session.document.is_modified
    view = driver.window.data_workspace.ratings_view
    select_combo_item(driver, view.method_combo, "products")
    select_combo_item(driver, view.kind_combo, "grid")
    type_into_field(driver, view.user_field, "Bob")
    driver.run_command("undo")
    assert view.user_field.text() == ""
    driver.run_command("redo")
    expected_rows = list(view.result_panel.views[0].iter_rows())
    assert [row[0] for row in expected_rows] == ["D"]
    driver.run_command("save")
    assert bn.load(path).learning_config.ratings == RatingsOptions(
        kind="grid", method="products", user="Bob"
    )

    driver.run_command("new")
    driver.open_file(path)
    driver.run_command("ratings")
    view = driver.window.data_workspace.ratings_view
    assert view.kind_combo.currentData() == "grid"
    assert view.user_field.text() == "Bob"
    assert list(view.result_panel.views[0].iter_rows()) == expected_rows


@pytest.mark.parametrize("learns_links", [True, False])
def test_multi_output_options_are_saved_and_restored(launch, tmp_path, learns_links):
    driver = launch()
    frame = pd.DataFrame({name: ["yes", "no"] * 10 for name in "abc"})
    path = create_project_from_frame(driver, tmp_path / "cases.csv", frame)
    driver.run_command("together")
    dialog = driver.get_open_dialog()
    for index in (0, 2):
        dialog.target_list.item(index).setCheckState(Qt.CheckState.Checked)
    dialog.learn_links_checkbox.setChecked(learns_links)
    dialog.fields["penalty"].setValue(2.5)
    driver.stub_file_dialogs("")  # The file dialog for the predictions is cancelled.
    dialog.accept()
    assert driver.session.document.is_modified

    driver.run_command("save")
    driver.run_command("new")
    driver.open_file(path)
    assert driver.project.learning_config.together == MultiOutputOptions(
        targets=("a", "c"), links=None if learns_links else (), penalty=2.5
    )

    driver.run_command("together")
    dialog = driver.get_open_dialog()
    assert dialog.target_list.item(2).checkState() == Qt.CheckState.Checked
    assert dialog.learn_links_checkbox.isChecked() == learns_links

    dialog.reject()


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems require Unicode file names.")
def test_data_path_that_is_not_utf_8_survives_autosave_and_save(launch, tmp_path, monkeypatch):
    monkeypatch.setattr(autosave, "DELAY_MS", 0)
    driver = launch()
    data_path = tmp_path / os.fsdecode(b"caf\xe9.csv")
    data_path.write_text("A\nyes\nno\n")
    driver.open_file(data_path)
    [recovery_path] = preferences.get_recovery_directory().glob("*.bnproj")
    assert bn.load(recovery_path).learning_config.path == str(data_path)

    path = save_as(driver, tmp_path / "a.bnproj")
    driver.run_command("new")
    driver.open_file(path)
    assert list(driver.session.data_link.table.columns) == ["A"]
