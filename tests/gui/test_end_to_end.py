"""The tutorial and three analysts' workflows, each run in full in a 1366 × 768 window."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QDialog, QFileDialog, QInputDialog
from pytest import approx

import bnstudio as bn
from bnstudio import package_data
from bnstudio.core.model.definitions.noisy_max import NoisyMax
from bnstudio.gui.editors.sampling_dialog import SamplingDialog
from bnstudio.gui.editors.states_dialog import KIND_INTERVALS
from tests.gui.driver import (
    get_current_panel,
    get_result_rows,
    select_columns,
    select_combo_item,
    set_definition_type,
    type_into_field,
    type_required_cells,
)
from tests.gui.figures import get_displayed_figure

LEVELS = ("low", "medium", "high")
WINDOW_SIZE = (1366, 768)
FAULT_COUNT = 12


@pytest.fixture
def driver(launch):
    """Return a window of `WINDOW_SIZE`, which no panel may force to grow."""
    driver = launch()
    driver.window.resize(*WINDOW_SIZE)
    yield driver
    assert driver.window.size().toTuple() == WINDOW_SIZE


def run_palette_command(driver, query):
    """Run the first match of `query` in the command palette."""
    driver.activate_window()
    driver.pick_first_match("Ctrl+K", query)


def go_to_nodes(driver, *names):
    """Navigate to the first of the named nodes, and select all of them."""
    driver.activate_window()
    driver.pick_first_match("Ctrl+P", names[0])
    driver.session.selection.set_keys([driver.network[name].id for name in names])


def add_parents(driver, child, *parents):
    for parent in parents:
        go_to_nodes(driver, child)
        driver.pick_first_match("Ctrl+Shift+P", parent)


def add_node(driver, name, tool="node"):
    driver.activate_window()
    driver.canvas.pan_view(QPoint(-220, 0))
    driver.canvas.set_tool(tool)
    driver.canvas.setFocus()
    driver.type_text(f"\n{name}\n")


def set_states(driver, node_names, *, names=(), edges="", unit=""):
    go_to_nodes(driver, *node_names)
    run_palette_command(driver, "States")
    dialog = driver.get_open_dialog()
    if edges:
        dialog.kind_combo.setCurrentIndex(KIND_INTERVALS)
        dialog.kind_combo.activated.emit(KIND_INTERVALS)
        dialog.numbers_edit.setText(edges)
        dialog.unit_edit.setText(unit)
    dialog.names_edit.setPlainText("\n".join(names))
    dialog.accept()
    driver.wait_until_idle()


def fill_cpt(driver, name, *entries):
    go_to_nodes(driver, name)
    driver.press_keys("Ctrl+T")
    driver.type_text("".join(f"{entry}\n" for entry in entries))


def save_scenario(driver, monkeypatch, name):
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: (name, True))
    run_palette_command(driver, "Save as scenario")


def get_posterior(driver, name, state):
    return driver.session.inference.beliefs[name][state]


def get_checks_text(driver):
    return driver.window.status_bar.checks_button.text()


def test_tutorial_steps_give_the_documented_results(driver, monkeypatch, tmp_path):
    tutorial_text = (package_data.get_directory("docs") / "tutorial.md").read_text(encoding="utf-8")
    driver.run_command("new")
    for name, x, y in (("Rain", 200, 80), ("Sprinkler", 500, 80), ("Wet lawn", 350, 260)):
        driver.add_node(name, x, y)
    for cause in ("Rain", "Sprinkler"):
        driver.drag(driver.get_node_border_point(cause), driver.get_node_point("Wet lawn"))

    driver.fill_cpt("Rain", 0.2, 0.8)
    driver.fill_cpt("Sprinkler", 0.3, 0.7)
    driver.fill_cpt("Wet lawn", 0.99, 0.01, 0.9, 0.1, 0.8, 0.2, 0, 1)
    assert f"wet on {driver.get_bar_percentages('Wet lawn')[0]}" in tutorial_text
    for name, verb in (("Wet lawn", "rises"), ("Sprinkler", "falls back")):
        driver.click(driver.get_node_point(name, "yes"))
        assert f"Rain {verb} to {driver.get_bar_percentages('Rain')[0]}" in tutorial_text

    driver.press_keys("Ctrl+F8")
    original_network = driver.network
    driver.stub_file_dialogs(tmp_path / "lawn")
    driver.press_keys("Ctrl+S")
    driver.stub_file_dialogs(tmp_path / "mornings.csv")
    monkeypatch.setattr(SamplingDialog, "exec", lambda _: QDialog.DialogCode.Accepted)
    run_palette_command(driver, "Sample cases")

    driver.press_keys("Ctrl+N")
    driver.open_file(tmp_path / "mornings.csv")
    driver.submit_dialog("learn_structure")
    driver.window.learning_commands.review_page.accept_button.click()
    driver.wait_until_idle()
    assert driver.network.arcs == original_network.arcs
    assert get_posterior(driver, "Wet lawn", "yes") == approx(0.377, abs=0.03)


def test_elicitation_workflow_for_a_river_fish_risk_model(driver, answers, monkeypatch, tmp_path):
    # 1. Draw the network. Posteriors are shown before any CPT is filled.
    run_palette_command(driver, "New")
    habitat_factors = ["Shade", "Gravel", "Cover", "Food", "Oxygen"]
    for name in (
        *habitat_factors,
        "Climate",
        "Temperature",
        "Pollution",
        "Habitat",
        "Kill",
        "Fish",
    ):
        add_node(driver, name)
    add_node(driver, "Action", "decision")
    add_node(driver, "Value", "utility")
    add_node(driver, "Mistake")
    driver.press_keys("Ctrl+Z")
    set_states(driver, [*habitat_factors, "Habitat"], names=LEVELS)
    set_states(driver, ["Climate"], names=["today", "warmer"])
    set_states(driver, ["Action"], names=["nothing", "plant trees", "treat waste"])
    set_states(driver, ["Fish"], names=["few", "many"])
    add_parents(driver, "Habitat", *habitat_factors)
    add_parents(driver, "Temperature", "Climate")
    add_parents(driver, "Shade", "Action")
    add_parents(driver, "Pollution", "Action")
    add_parents(driver, "Fish", "Habitat", "Kill")
    add_parents(driver, "Value", "Fish")
    run_palette_command(driver, "Lay out")
    assert len(driver.network) == 13
    assert driver.get_bar_percentages("Fish") == ["50.0%", "50.0%"]

    # 2. Create a submodel, and annotate an arc.
    go_to_nodes(driver, "Gravel", "Cover", "Food", "Oxygen")
    driver.press_keys("Ctrl+G")
    driver.type_text("River bed\n")
    driver.pick_first_match("Ctrl+P", "Climate → Temperature")
    driver.press_keys("F2")
    driver.type_text("Air warms water\n")
    assert driver.network["Temperature"].arc_notes == {"Climate": "Air warms water"}

    # 3. Define interval states with units.
    set_states(driver, ["Temperature"], edges="5; 15; 20; 30", unit="°C")
    set_states(driver, ["Pollution"], edges="0; 2; 6; 10", unit="mg/l")
    fill_cpt(driver, "Temperature", 0.6, 0.3, 0.1, 0.2, 0.4, 0.4)
    fill_cpt(driver, "Pollution", 0.2, 0.4, 0.4, 0.2, 0.4, 0.4, 0.7, 0.2, 0.1)
    fill_cpt(driver, "Shade", 0.6, 0.3, 0.1, 0.1, 0.2, 0.7, 0.6, 0.3, 0.1)

    # 4. Generate the 243 CPT rows of Habitat from five weights.
    go_to_nodes(driver, "Habitat")
    editor = set_definition_type(driver, "Ranked")
    driver.type_text("3\n1\n1\n1\n1\n")
    assert len(editor.preview_panel.table_model.rows) == 243

    # 5. Define a dose-response curve by a formula.
    go_to_nodes(driver, "Kill")
    set_definition_type(driver, "Formula")
    driver.press_keys("Ctrl+A")
    driver.type_text("logistic(0.6 * Pollution + 0.2 * Temperature - 7)\n")
    assert driver.network["Kill"].parents == ("Pollution", "Temperature")

    # 6. Pool the probabilities of four experts.
    workbook_paths = [tmp_path / f"expert {index}.xlsx" for index in range(4)]
    for path, offset in zip(workbook_paths, (0.0, 0.02, 0.04, 0.1), strict=True):
        driver.stub_file_dialogs(path)
        run_palette_command(driver, "Export a workbook")
        workbook = openpyxl.load_workbook(path)
        for row, probability in enumerate((0.05, 0.2, 0.1, 0.5, 0.2, 0.85), 6):
            workbook["Fish"].cell(row, 3).value = None
            workbook["Fish"].cell(row, 4).value = probability + offset
        workbook.save(path)
    monkeypatch.setattr(
        QFileDialog, "getOpenFileNames", lambda *_: (list(map(str, workbook_paths)), "")
    )
    run_palette_command(driver, "Read experts")
    assert driver.network.table("Fish").rows[-1] == approx([0.11, 0.89])
    assert get_current_panel(driver).result_table.table_model.get_row(0)[0] == "Fish"
    fill_cpt(driver, "Value", 0, 100)

    # 7. Split a state, which changes no descendant's posterior.
    original_posterior = get_posterior(driver, "Fish", "many")
    go_to_nodes(driver, "Climate")
    node_page = driver.window.inspector_panel.node_page
    node_page.states_panel.name_list.setCurrentRow(1)
    node_page.split_state_button.click()
    driver.wait_until_idle()
    driver.type_text("hot\n")
    assert len(driver.network["Climate"].states) == 3
    assert get_posterior(driver, "Fish", "many") == approx(original_posterior)

    # 8. Update the CPTs from 60 records. The CPT of a locked node does not change.
    go_to_nodes(driver, "Gravel")
    driver.window.inspector_panel.node_page.locked_checkbox.click()
    records = pd.DataFrame({"Gravel": ["high"] * 60, "Cover": ["high"] * 60})
    records.to_csv(tmp_path / "monitoring.csv", index=False)
    driver.open_file(tmp_path / "monitoring.csv")
    driver.submit_dialog("fit", prior_weight=30)
    assert driver.network.table("Cover").rows[0] == approx([1 / 9, 1 / 9, 7 / 9])
    assert driver.network.table("Gravel").rows[0] == approx([1 / 3] * 3)

    # 9. Add a monotonicity check.
    go_to_nodes(driver, "Fish")
    run_palette_command(driver, "Checks")
    get_current_panel(driver).add_button.click()
    dialog = driver.get_open_dialog()
    dialog.target_selector.set_selection(driver.network, "Fish", "many")
    select_combo_item(driver, dialog.kind_combo, "rises")
    select_combo_item(driver, dialog.cause_combo, "Pollution")
    dialog.accept()
    driver.wait_until_idle()
    assert get_checks_text(driver).startswith("✓ 1 check passed")

    # 10. Compare the expected utilities of three actions in two scenarios.
    for climate in ("today", "hot"):
        go_to_nodes(driver, "Climate")
        run_palette_command(driver, f"intervene {climate}")
        save_scenario(driver, monkeypatch, climate)
    go_to_nodes(driver, "Action")
    run_palette_command(driver, "Compare scenarios")
    table_model = get_current_panel(driver).result_table.table_model
    utilities = [table_model.get_row(row)[2:4] for row in range(3, table_model.row_count)]
    best, nothing, trees, treatment = np.array(utilities, dtype=float)
    assert np.all([best == trees, trees > treatment, treatment > nothing])
    assert best[0] > best[1]

    # 11. Find the parameters that change the decision, and a credible interval.
    run_palette_command(driver, "Sensitivity")
    select_combo_item(driver, get_current_panel(driver).target_selector.node_combo, "Action")
    select_combo_item(driver, get_current_panel(driver).mode_combo, "flips")
    assert get_result_rows(driver)[0][-1].startswith("Action: ")
    go_to_nodes(driver, "Fish")
    driver.run_command("uncertainty")
    lower, upper = driver.canvas.diagram_scene.overlay.get_credible_intervals(
        driver.network["Fish"]
    )[1]
    assert lower < get_posterior(driver, "Fish", "many") < upper

    # 12. Export the report, the diagram and the network.
    for query, file_name in (
        ("a report", "fish.html"),
        ("picture", "fish.svg"),
        ("network", "fish.dne"),
    ):
        driver.stub_file_dialogs(tmp_path / file_name)
        answers[:] = ["Export"]
        run_palette_command(driver, f"Export {query}")
    assert "Air warms water" in (tmp_path / "fish.html").read_text(encoding="utf-8")
    assert "Habitat" in (tmp_path / "fish.svg").read_text(encoding="utf-8")
    assert not answers  # The prompt about what Netica's format loses was shown.
    exported_beliefs = bn.Engine(bn.load(tmp_path / "fish.dne").network).query()
    expected_beliefs = bn.Engine(driver.network).query()
    assert exported_beliefs["Fish"]["many"] == approx(expected_beliefs["Fish"]["many"])


def build_station_project():
    """Return a project and its fault names: 12 faults, 137 noisy-OR sensors and a pressure."""
    network = bn.Network()
    faults = [f"Fault_{index}" for index in range(FAULT_COUNT)]
    for index, name in enumerate(faults):
        network = bn.add_node(network, name, table=[0.05 + index / 100, 0.95 - index / 100])
    for index in range(137):
        name = f"Sensor_{index}"
        causes = {faults[index % FAULT_COUNT]: 0.9, faults[(index + 1) % FAULT_COUNT]: 0.3}
        leak = 0.01 if index > 0 else 0.0  # Sensor_0 can then make evidence impossible.
        network = bn.add_node(network, name)
        network = bn.set_noisy_max(network, name, causes, leak=leak)
    project = bn.Project(bn.add_node(network, "Pressure", "ab"))
    project = project.with_scale("Pressure", bn.Scale.of_edges([0, 2, 5], "bar"))
    network = bn.set_formula(project.network, "Pressure", "Normal(3 - 2 * Fault_3, 0.5)")
    return bn.laid_out(bn.Project(network)), faults


def test_diagnosis_workflow_for_a_pump_station(driver, monkeypatch, tmp_path):
    # 1. Open the GeNIe model.
    project, faults = build_station_project()
    bn.save(project, tmp_path / "station.xdsl")
    driver.open_file(tmp_path / "station.xdsl")
    assert len(driver.network) == 150
    assert type(driver.network["Sensor_5"].definition) is NoisyMax

    # 2. Mark the faults and the tests.
    run_palette_command(driver, "Table of nodes")
    assert get_current_panel(driver).result_table.table_model.row_count == 150
    go_to_nodes(driver, *faults)
    run_palette_command(driver, "Fault")
    go_to_nodes(driver, "Sensor_3", "Sensor_15", "Sensor_40")
    run_palette_command(driver, "Test")
    go_to_nodes(driver, "Sensor_3")
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("200", True))
    run_palette_command(driver, "Cost of the test")

    # 3. Define a noisy-MAX node with 12 parents by 13 parameters.
    add_node(driver, "Alarm")
    set_definition_type(driver, "Noisy-MAX")
    add_parents(driver, "Alarm", *faults)
    fill_cpt(driver, "Alarm")
    type_required_cells(driver, *[0.5] * FAULT_COUNT, 0.01)
    fault_priors = 0.05 + np.arange(FAULT_COUNT) / 100
    expected_no_alarm = 0.99 * np.prod(1 - 0.5 * fault_priors)
    assert get_posterior(driver, "Alarm", "no") == approx(expected_no_alarm)

    # 4. Copy and paste two nodes.
    go_to_nodes(driver, "Fault_11", "Sensor_11")
    driver.press_keys("Ctrl+C", "Ctrl+V")
    pasted_sensor = max(driver.session.selection.nodes, key=lambda node: len(node.parents))
    assert get_posterior(driver, pasted_sensor.name, "yes") == approx(
        get_posterior(driver, "Sensor_11", "yes")
    )

    # 5. Enter a numeric value, likelihood evidence and a ruled-out state.
    go_to_nodes(driver, "Pressure")
    driver.type_text("#1.4\n")
    go_to_nodes(driver, "Sensor_27")
    run_palette_command(driver, "Likelihood…")
    dialog = driver.get_open_dialog()
    for field, text in zip(dialog.weight_edits, ("0.8", "0.3"), strict=True):
        field.setText(text)
    dialog.accept()
    go_to_nodes(driver, "Alarm")
    run_palette_command(driver, "rule out no")
    assert len(driver.project.evidence) == 3

    # 6. Rank the faults, and the tests by information per cost.
    run_palette_command(driver, "Diagnosis")
    assert get_result_rows(driver)[0][1] == "Fault_3 = yes"
    get_current_panel(driver).per_cost_checkbox.click()
    driver.wait_until_idle()
    assert [row[0] for row in get_result_rows(driver, 1)][::2] == ["Sensor_15", "Sensor_3"]
    save_scenario(driver, monkeypatch, "Low pressure")

    # 7. Enter impossible evidence. The error names the conflicting findings.
    for name, state in (("Sensor_0", "yes"), ("Fault_0", "no"), ("Fault_1", "no")):
        go_to_nodes(driver, name)
        run_palette_command(driver, f"observe {state}")
    assert set(driver.session.inference.error.conflict) == {"Sensor_0", "Fault_0", "Fault_1"}
    driver.press_keys("F8")

    # 8. Find the most probable explanation.
    go_to_nodes(driver, *faults)
    run_palette_command(driver, "Most probable")
    explanation = driver.canvas.diagram_scene.overlay.explanation_states
    assert [name for name in faults if explanation[name] == "yes"] == ["Fault_3"]

    # 9. Intervene on the fault.
    run_palette_command(driver, "Clear evidence")
    go_to_nodes(driver, "Fault_3")
    run_palette_command(driver, "intervene no")
    assert get_posterior(driver, "Sensor_3", "yes") == approx(1 - 0.99 * (1 - 0.3 * 0.09))

    # 10. Predict the fault in 500 sampled cases.
    bn.save_sample(driver.network, 500, tmp_path / "orders.csv", missing=0.3)
    driver.open_file(tmp_path / "orders.csv")
    driver.stub_file_dialogs(tmp_path / "replayed.csv")
    driver.submit_dialog("predict", node="Fault_3")
    assert "P(Fault_3=yes)" in bn.read_table(tmp_path / "replayed.csv").columns
    assert "Accuracy 100.0%" in driver.message_text
    figure = get_displayed_figure(get_current_panel(driver).figure_view)
    [legend] = (axes.get_legend() for axes in figure.axes if axes.get_legend())
    assert [text.get_text() for text in legend.get_texts()] == ["yes, AUC 1.000"]

    # 11. Add a check, which is rerun after an edit and saved with the project.
    run_palette_command(driver, "Network")
    driver.press_keys("F8")
    go_to_nodes(driver, "Fault_3")
    run_palette_command(driver, "Checks")
    get_current_panel(driver).add_button.click()
    driver.get_open_dialog().lower_bound_edit.setText("0.5")
    driver.get_open_dialog().accept()
    driver.wait_until_idle()
    assert get_checks_text(driver).startswith("✓ 1 check passed")
    fill_cpt(driver, "Fault_3", 0.0001, 0.9999)
    assert get_checks_text(driver).startswith("✗ 1 of 1")
    driver.stub_file_dialogs(tmp_path / "station.bnproj")
    driver.press_keys("Ctrl+S")
    assert bn.load(tmp_path / "station.bnproj") == driver.project


def write_survey(path, row_count, seed):
    """Write a survey and return its 42 question names. Q1 to Q9 depend on a latent variable."""
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 80, row_count)
    is_satisfied = rng.random(row_count) < np.where(age < 45, 0.3, 0.7)
    responses = {}
    for index in range(1, 43):
        if index == 1:
            agree_probability = np.where(is_satisfied, 0.92, 0.1)
        elif index <= 9:
            agree_probability = np.where(is_satisfied, 0.92, 0.4)
        else:
            agree_probability = 0.5
        agrees = rng.random(row_count) < agree_probability
        cells = np.where(agrees, "agree", "disagree").astype(object)
        cells[rng.random(row_count) < 0.05] = "not applicable"
        cells[rng.random(row_count) < 0.18] = "99"
        responses[f"Q{index}"] = cells
    region = rng.choice(["north", "south", "isles", "abroad"], row_count, p=[0.5, 0.48, 0.01, 0.01])
    recommend_probability = np.where(is_satisfied, 0.9, 0.15)
    recommends = np.where(rng.random(row_count) < recommend_probability, "yes", "no")
    weight = rng.uniform(0.5, 1.5, row_count).round(2)
    columns = {"Age": age, "Region": region, "Recommends": recommends, "Weight": weight}
    pd.DataFrame(columns | responses).to_csv(path, index=False)
    return list(responses)


def test_learning_workflow_for_a_customer_survey(driver, monkeypatch, tmp_path):
    # 1. Declare 99 as the missing value code. "not applicable" remains a state.
    questions = write_survey(tmp_path / "spring.csv", 5000, seed=0)
    driver.open_file(tmp_path / "spring.csv")
    editor = driver.window.data_workspace.column_editor
    select_columns(driver, *questions)
    type_into_field(driver, editor.missing_codes_field, "99")
    assert select_columns(driver, "Q42").states == ("agree", "disagree", "not applicable")

    # 2. Merge rare states, and discretise Age.
    select_columns(driver, "Region")
    editor.recode_button.click()
    dialog = driver.get_open_dialog()
    for rare_label in ("isles", "abroad"):
        dialog.replacement_items[dialog.source_labels.index(rare_label)].setText("other")
    dialog.accept()
    driver.wait_until_idle()
    select_columns(driver, "Age")
    select_combo_item(driver, editor.discretisation_combo, "edges")
    type_into_field(driver, editor.bin_edges_field, "45")

    # 3. Set the weight column, and put the demographics in the first tier.
    select_columns(driver, "Weight")
    select_combo_item(driver, editor.role_combo, "weight")
    select_columns(driver, "Age", "Region")
    select_combo_item(driver, editor.tier_combo, 1)

    # 4. Learn a structure, accept the arcs of every resample, then delete them.
    driver.submit_dialog("learn_structure", method="hill-climbing", bootstrap=5)
    review_page = driver.window.learning_commands.review_page
    review_page.threshold_spin_box.setValue(100)
    review_page.accept_button.click()
    driver.wait_until_idle()
    assert len(driver.network) == 45
    assert not driver.network["Age"].parents
    assert 0 < len(driver.network.arcs) < review_page.change_list.count()
    annotations = driver.project.diagram.arc_annotations.values()
    assert min(annotation.confidence for annotation in annotations) == 1
    bn.save(driver.project, tmp_path / "learned.bnproj")
    driver.session.selection.set_keys(driver.canvas.diagram_scene.arc_items)
    run_palette_command(driver, "Delete")

    # 5. Add a latent variable, and fit it by EM.
    add_node(driver, "Satisfied")
    add_parents(driver, "Satisfied", "Age")
    for name in ("Recommends", *questions[:9]):
        add_parents(driver, name, "Satisfied")
    driver.submit_dialog("fit", restarts=3)
    assert "EM converged" in driver.message_text
    assert sorted(driver.network.table("Recommends").rows[:, 1]) == approx([0.15, 0.9], abs=0.03)

    # 6. Read the case count of a CPT row.
    go_to_nodes(driver, "Recommends")
    driver.press_keys("Ctrl+T")
    assert driver.window.table_editor.table_model.index(0, 3).data().startswith("2,")

    # 7. Compare the two models.
    driver.submit_dialog("validate", target="Recommends", model=True, folds=3)
    assert "Accuracy 8" in get_current_panel(driver).summary_label.text()
    driver.stub_file_dialogs(tmp_path / "learned.bnproj")
    run_palette_command(driver, "Compare with another network")
    assert "favour this network" in driver.message_text

    # 8. Rank the findings by influence, and compare two segments.
    go_to_nodes(driver, "Recommends")
    run_palette_command(driver, "Sensitivity to findings")
    assert [row[0] for row in get_result_rows(driver, -1)][:2] == ["Satisfied", "Q1"]
    for key, name in (("1", "Younger"), ("2", "Older")):
        go_to_nodes(driver, "Age")
        driver.type_text(key)
        save_scenario(driver, monkeypatch, name)
    go_to_nodes(driver, "Recommends")
    run_palette_command(driver, "Compare scenarios")
    table_model = get_current_panel(driver).result_table.table_model
    percentages = [float(cell.removesuffix("%")) for cell in table_model.get_row(1)[2:4]]
    assert percentages == approx([37.5, 67.5], abs=3)

    # 9. Open a second file with the same column settings, then predict and impute.
    write_survey(tmp_path / "summer.csv", 500, seed=1)
    driver.open_file(tmp_path / "summer.csv")
    driver.stub_file_dialogs(tmp_path / "scores.csv")
    driver.submit_dialog("predict", node="Satisfied")
    assert "P(Satisfied=yes)" in bn.read_table(tmp_path / "scores.csv").columns
    driver.stub_file_dialogs(tmp_path / "filled.csv")
    run_palette_command(driver, "Impute missing values")
    imputed_frame = pd.read_csv(tmp_path / "filled.csv")
    assert set(imputed_frame["Q1"]) == {"agree", "disagree", "not applicable"}
