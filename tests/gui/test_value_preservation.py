"""No gesture discards values: the wheel, combo boxes, keys in grids and unchanged dialogs."""

from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QInputDialog,
    QLineEdit,
    QSlider,
    QTabBar,
    QWidget,
)

import bnstudio as bn
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.definitions.deterministic import Deterministic
from bnstudio.core.model.definitions.ranked import Ranked
from bnstudio.core.model.edits import definitions
from bnstudio.core.model.evidence import Likelihood, Soft
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.model.scale import Scale
from bnstudio.core.project.layout import laid_out
from bnstudio.core.project.project import Project
from bnstudio.gui.commands.learning import LearningCommands
from bnstudio.gui.editors.check_dialog import CheckDialog
from bnstudio.gui.editors.elicitation import ElicitationDialog
from bnstudio.gui.workspaces.data.compare_view import HyperparameterDialog, ModelComparisonView
from tests.gui.driver import select_columns, set_definition_type, turn_wheel

EVERY_KEY_PATH = Path(__file__).parent.parent / "compat" / "format-1" / "every-key.bnproj"
CONTROL_TYPES = (QComboBox, QAbstractSpinBox, QSlider, QTabBar)


def get_control_value(control):
    if isinstance(control, QComboBox | QTabBar):
        return control.currentIndex()
    return control.value()


def assert_wheel_changes_nothing(parent):
    """Assert that the wheel changes no visible control's value or focus; return their count."""
    controls = [
        widget
        for widget in parent.findChildren(QWidget)
        if isinstance(widget, CONTROL_TYPES) and widget.isVisible()
    ]
    for control in controls:
        expected_state = get_control_value(control), QApplication.focusWidget()
        for notch_count in (-1, 2):
            turn_wheel(control, notch_count)
            actual_state = get_control_value(control), QApplication.focusWidget()
            assert actual_state == expected_state, control.accessibleName()
    return len(controls)


def select_node(user, name):
    user.session.selection.set_keys([user.network[name].id])
    user.wait_until_idle()


def visit_fields(parent):
    """Give every text field the focus, and take it away again."""
    for field in parent.findChildren(QLineEdit):
        if field.isVisible():
            field.setFocus()
            field.clearFocus()


@pytest.fixture
def launch(launch):
    """Open windows with painting disabled, since it would dominate these tests' run time."""

    def launch_unpainted():
        user = launch()
        user.window.setUpdatesEnabled(False)
        return user

    return launch_unpainted


@pytest.fixture
def every_key_user(launch, tmp_path):
    """Return a driver for a project with every file key, and values that rounding would alter."""
    data_path = tmp_path / "cases.csv"
    data_path.write_text("A,B,C\n" + "low,yes,u\nmid,no,v\nhigh,no,u\n" * 4)
    project = bn.load(EVERY_KEY_PATH)
    network = project.network
    descending_scale = Scale(((5.0, 20.0), (1.0, 5.0), (0.0, 1.0)), "kg")
    network = network.with_nodes(
        replace(network["A"], definition=CPT([0.333, 0.333, 0.333], experience=[0.0123])),
        replace(network["B"], observation_cost=0.00001234),
        replace(network["Rank"], definition=Ranked((2.0, 1.0), "mean", 0.00012345)),
        replace(network["Size"], states=("large", "medium", "small"), scale=descending_scale),
    )
    config = project.learning_config.with_values(
        path=str(data_path),
        sheet="",
        header_row=None,
        seed=2**62 - 1,
        prior_weight=1e-7,
        equivalent_sample_size=1e9,
        max_parents=1000,
        penalty=0.0,
    )
    config = config.with_column("C", recode={"u": " padded ", "v": "v"}, tier=12)
    config = config.with_compare_options(fixed={"svm-rbf": {"cost": 0.125}})
    evidence = {"Rank": Likelihood([1e-12, 0.1 + 0.2, 7]), "Noisy": Soft([1 / 3, 2 / 3])}
    project = replace(project, network=network, learning_config=config, tagging=Project().tagging)
    user = launch()
    user.session.document.reset(project.with_evidence(evidence))
    user.wait_until_idle()
    return user


def test_wheel_and_focus_loss_do_not_modify_the_project(every_key_user):
    user = every_key_user
    window = user.window
    original_project = user.project
    control_count = 0
    for name in user.network:
        select_node(user, name)
        control_count += assert_wheel_changes_nothing(window)
        visit_fields(window)
    for workspace in (window.data_workspace, window.tagging_workspace):
        window.show_page(workspace)
        user.wait_until_idle()
        control_count += assert_wheel_changes_nothing(window)
        visit_fields(window)
    user.wait_until_idle()
    assert control_count > 30
    assert user.project == original_project
    assert not user.session.document.is_modified


def test_accepting_a_dialog_changes_only_the_edited_fields(every_key_user, monkeypatch):
    user = every_key_user
    for name in ("_start_job", "export_extended_table"):
        monkeypatch.setattr(LearningCommands, name, lambda *_: None)
    monkeypatch.setattr(ModelComparisonView, "compute_result", lambda *_args, **_kwargs: None)
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, text: (text, True))
    original_project = user.project

    def accept_dialog():
        user.wait_until_idle()
        dialog = user.get_open_dialog()
        title = dialog.windowTitle()
        assert_wheel_changes_nothing(dialog)
        visit_fields(dialog)
        if isinstance(dialog, ElicitationDialog):
            dialog.confirm_button.click()
        else:
            dialog.accept()
        assert not dialog.isVisible(), title
        user.wait_until_idle()
        assert user.project == original_project, title

    learning_commands = ("fit", "learn_structure", "validate", "predict", "together")
    dialog_cases = [
        *(("A", command) for command in learning_commands),
        *((name, "states") for name in ("A", "B", "Size")),
        ("A", "engine_settings"),
        ("A", "elicit"),
        ("Rank", "likelihood"),
        ("Noisy", "soft"),
    ]
    for name, command in dialog_cases:
        user.window.show_page(user.canvas)
        select_node(user, name)
        user.run_command(command)
        accept_dialog()

    # These commands prompt through QInputDialog, whose stub returns the initial text.
    for name, command in [("A", "cost"), ("B", "cost"), ("A", "experience"), ("B", "experience")]:
        select_node(user, name)
        user.run_command(command)
    for index in range(len(original_project.analysis.checks)):
        CheckDialog(user.session, index).open()
        accept_dialog()
    user.run_command("compare_models")
    workspace = user.window.data_workspace
    HyperparameterDialog(workspace.comparison_view, "svm-rbf").open()
    accept_dialog()

    workspace.tab_widget.setCurrentIndex(0)
    select_columns(user, "C")
    assert workspace.column_editor.tier_combo.currentText() == "12"

    workspace.column_editor.recode_button.click()
    accept_dialog()
    assert not user.session.document.is_modified

    user.run_command("learn_structure")
    dialog = user.get_open_dialog()
    assert dialog.fields["seed"].text() == str(2**62 - 1)

    dialog.fields["alpha"].setText("2")
    dialog.accept()
    assert "alpha" in dialog.error_label.text()

    dialog.fields["alpha"].setText("1e-9")
    dialog.accept()
    expected_config = original_project.learning_config.with_values(alpha=1e-9)
    assert user.project == replace(original_project, learning_config=expected_config)


def test_reselecting_a_combo_item_restores_the_definition(clinic):
    select_node(clinic, "Dyspnoea")
    original_project = clinic.project
    set_definition_type(clinic, "Formula")
    assert clinic.project != original_project

    set_definition_type(clinic, "Table")
    assert clinic.project == original_project

    definition_combo = clinic.window.table_editor.definition_type_combo
    kind_combo = clinic.window.inspector_panel.node_page.kind_combo
    for combo, forward_keys, backward_keys in [
        (definition_combo, ["Down"] * 4, ["Up"] * 4),
        (definition_combo, ["F"], ["Home"]),
        (kind_combo, ["Down"] * 3, ["Up"] * 3),
        (kind_combo, ["U"], ["Home"]),
    ]:
        combo.setFocus()
        clinic.press_keys(*forward_keys)
        assert combo.currentIndex() == combo.count() - 1
        assert clinic.project != original_project
        clinic.press_keys(*backward_keys)
        assert clinic.project == original_project


def test_selecting_a_preset_keeps_custom_templates(blank):
    blank.session.tagging.edit_setup("Edit templates", "templates", templates="word[0]\n")
    blank.window.show_page(blank.window.tagging_workspace)
    page = blank.window.tagging_workspace.train_page
    blank.window.tagging_workspace.tab_widget.setCurrentWidget(page)
    QTest.keyClick(page.preset_combo, Qt.Key.Key_Up)
    assert blank.project.tagging.templates != "word[0]\n"

    QTest.keyClick(page.preset_combo, Qt.Key.Key_Down)
    assert blank.project.tagging.templates == "word[0]\n"


def test_same_keys_fill_the_grid_of_every_definition_type(blank):
    def build_node(name, states, definition):
        return Node(name, states, ("A",), definition)

    binary_states = ("yes", "no")
    network = Network(
        [
            *(Node(name, binary_states, (), CPT([0.5, 0.5])) for name in "AB"),
            *(
                build_node(name, binary_states, CPT.create_uniform([2, 2]))
                for name in ("CPT", "Noisy")
            ),
            build_node("Off first", binary_states[::-1], CPT.create_uniform([2, 2])),
            build_node("Outcome", binary_states, Deterministic([0, 1])),
            Node("Ranked", binary_states, ("A", "B"), Ranked((1.0, 1.0))),
        ]
    )
    for name in ("Noisy", "Off first"):
        network = definitions.set_noisy_max(network, name, {"A": 0.5}, leak=0.1)
    network = definitions.add_utility(network, "Utility", ["A"])
    network = definitions.add_continuous(network, "Gaussian", ["A"])
    editor = blank.window.table_editor
    for transposed in (False, True):
        editor.set_display_option("transposed", transposed)
        blank.session.document.reset(laid_out(Project(network)))
        for name in list(network)[2:]:
            select_node(blank, name)
            values = [1, 0] if name == "Outcome" else [0.02, 0.98]
            rows = editor.table_model.rows
            editor.table_view.focus_cell(*divmod(rows.size - 2, rows.shape[1]))
            for value in values:
                text = str(value)
                QTest.keyClick(editor.table_view, text[0])  # The first key opens the cell editor.
                QTest.keyClicks(QApplication.focusWidget(), text[1:])
                blank.press_keys("Return")
            expected_values = [*rows.ravel()[:-2], *values]
            assert editor.table_model.rows.ravel().tolist() == expected_values, name
    select_node(blank, "Outcome")
    original_project = blank.project
    editor.table_view.focus_cell(0, 1)
    blank.type_text("0.02\n")
    assert blank.project == original_project
    assert "0 or 100%" in blank.message_text
