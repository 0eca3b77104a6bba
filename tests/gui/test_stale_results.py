"""No panel or dialog shows a result of another project, or of an earlier state of this one."""

import threading
from dataclasses import replace

import pytest
from PySide6.QtWidgets import QDialog, QLabel

import bnstudio as bn
from bnstudio.core.learning import pipeline
from bnstudio.core.model.edits import structure
from bnstudio.core.project.layout import laid_out
from bnstudio.core.project.project import Project
from bnstudio.core.utils.tasks import as_task
from bnstudio.gui.analyses.base import AnalysisPanel
from bnstudio.gui.analyses.highlighting import HighlightingPanel
from bnstudio.gui.analyses.learning import LikelihoodTracePanel, ValidationPanel
from bnstudio.gui.analyses.plot import PlotPanel
from bnstudio.gui.analyses.target import TargetAnalysisPanel, TargetPreviewPanel
from bnstudio.gui.panels.figure_view import FigureView
from bnstudio.gui.state.document import as_project_edit
from bnstudio.gui.widgets.result_table import ResultTableView
from bnstudio.gui.workspaces.page import WorkspacePage
from tests.gui.driver import get_current_panel, select_columns

CSV_TEXT = "Cause,Effect\n" + "yes,yes\n" * 9 + "no,no\n" * 9 + "yes,no\nno,yes\n,no\n"
ABSTRACT_PANEL_TYPES = (HighlightingPanel, TargetPreviewPanel, TargetAnalysisPanel, PlotPanel)
TIMEOUT_SECONDS = 30


def iter_panel_types(base=AnalysisPanel):
    """Yield the concrete, public subclasses of `base`, recursively."""
    for subclass in base.__subclasses__():
        if subclass not in ABSTRACT_PANEL_TYPES and not subclass.__name__.startswith("_"):
            yield subclass
        yield from iter_panel_types(subclass)


def get_shown_text(widget):
    """Return the text of the visible labels and of all tables, which can be copied if hidden."""
    texts = [label.text() for label in widget.findChildren(QLabel) if label.isVisible()]
    for table in widget.findChildren(ResultTableView):
        for row_index in range(table.table_model.row_count):
            texts.extend(table.table_model.get_row(row_index))
    return " ".join(texts)


@pytest.fixture(autouse=True)
def skip_rendering(monkeypatch):
    """Record each figure without rendering it, which is slow and is tested elsewhere."""

    def record_figure(view, figure_builder):
        view.figure_builder = figure_builder

    monkeypatch.setattr(FigureView, "show_figure", record_figure)


@pytest.fixture
def data_path(tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text(CSV_TEXT)
    return path


@pytest.fixture
def driver(launch, data_path):
    network = bn.add_node(bn.Network(), "Cause", ["yes", "no"])
    network = bn.add_node(network, "Effect", ["yes", "no"], ["Cause"])
    network = bn.set_table(network, "Effect", [[0.8, 0.2], [0.3, 0.7]])
    project = laid_out(Project(network)).with_evidence({"Effect": "yes"}).with_target("Cause")
    config = project.learning_config.with_values(path=str(data_path), restarts=1, method="chow-liu")
    driver = launch()
    driver.window.setUpdatesEnabled(False)
    driver.session.document.reset(
        replace(project, learning_config=config, scenarios={"Case": project.evidence})
    )
    driver.wait_until_idle()
    return driver


def reload_data(driver, data_path, text=CSV_TEXT + "no,no\n"):
    data_path.write_text(text)
    driver.session.data_link.reload()
    driver.wait_until_idle()


def rename_node(driver, old_name, new_name):
    edit = as_project_edit(structure.rename_node, old_name, new_name)
    driver.session.document.apply_edit("Rename", edit)


def open_corpus(driver, directory):
    """Write a labelled corpus of ten sentences to `directory`, and open it."""
    path = directory / "corpus.conll"
    path.write_text("".join(f"Oil B-X\nw{index} O\n\n" for index in range(10)))
    driver.open_file(path)


def test_no_panel_shows_a_node_after_its_rename_or_a_project_reset(driver):
    tabs = driver.window.analysis_tabs
    driver.session.selection.set_keys([driver.network["Cause"].id])
    panel_types = list(iter_panel_types())
    assert len(panel_types) > 20

    def find_panels_showing(text):
        titles = []
        for panel in tabs.panels:
            driver.window.show_analysis(type(panel))
            driver.wait_until_idle()
            if text in get_shown_text(panel):
                titles.append(panel.title)
        return titles

    for panel_type in panel_types:
        driver.window.show_analysis(panel_type)
    assert len(find_panels_showing("Cause")) >= 8
    rename_node(driver, "Cause", "Renamed")
    assert find_panels_showing("Cause") == []
    old_panels = tabs.panels
    driver.session.document.reset(Project())
    assert not set(old_panels) & set(tabs.panels)
    assert len(tabs.panels) >= len(old_panels) - 4
    assert find_panels_showing("Renamed") == []


def test_validation_and_em_results_are_cleared_when_their_inputs_change(driver, data_path):
    def run_validation():
        driver.submit_dialog("validate", target="Effect", model=True, folds=2)
        panel = get_current_panel(driver)
        assert isinstance(panel, ValidationPanel)
        assert "%" in get_shown_text(panel)
        return panel

    run_validation()  # Its options are now saved, so the fit stays the last edit to undo.
    driver.submit_dialog("fit")
    trace_panel = get_current_panel(driver)
    assert isinstance(trace_panel, LikelihoodTracePanel)
    assert trace_panel.figure_view.figure_builder
    for change_inputs in (
        lambda: driver.run_command("undo"),
        lambda: reload_data(driver, data_path),
        lambda: driver.session.data_link.edit_learning_config(
            "Edit", lambda config: config.with_values(smoothing=3)
        ),
    ):
        panel = run_validation()
        driver.session.set_findings("Retract evidence", {"Effect": None})
        driver.run_command("undo")
        assert "%" in get_shown_text(panel)
        change_inputs()
        driver.wait_until_idle()
        assert "%" not in get_shown_text(panel)
        assert panel.figure_view.figure_builder is None
        assert trace_panel.figure_view.figure_builder is None
    run_validation()
    driver.session.document.reset(Project())
    assert driver.window.analysis_tabs.panels == []


def test_prediction_accuracy_is_cleared_after_an_edit(clinic, tmp_path):
    bn.save_sample(clinic.network, 100, tmp_path / "cases.csv")
    clinic.open_file(tmp_path / "cases.csv")
    clinic.stub_file_dialogs(tmp_path / "predicted.csv")
    clinic.submit_dialog("predict", node="Bronchitis")
    assert "Accuracy" in clinic.message_text
    network = bn.set_table(clinic.network, "Smoker", [0.1, 0.9])
    clinic.session.document.apply_edit("Edit", lambda project: project.with_network(network))
    assert "Accuracy" not in clinic.message_text


@pytest.mark.parametrize(
    ("command", "task_name"),
    [("fit", "fit_parameters_task"), ("learn_structure", "learn_network_task")],
)
def test_reloading_the_data_cancels_a_running_job(
    driver, data_path, monkeypatch, command, task_name
):
    release_event = threading.Event()
    original_task = getattr(pipeline, task_name)

    def run_blocked(*arguments):
        yield from as_task(lambda: release_event.wait(TIMEOUT_SECONDS))
        return (yield from original_task(*arguments))

    monkeypatch.setattr(pipeline, task_name, run_blocked)
    original_project = driver.project
    driver.run_command(command)
    driver.get_open_dialog().accept()
    driver.session.data_link.reload()
    release_event.set()
    driver.wait_until_idle()
    assert driver.project is original_project
    assert not driver.window.is_current_page("review_page")
    assert "nothing was applied" in driver.message_text


def test_review_page_closes_when_its_inputs_change(driver, data_path):
    review_page = driver.window.learning_commands.review_page
    for change_inputs in (
        lambda: reload_data(driver, data_path),
        lambda: rename_node(driver, "Cause", "C"),
        lambda: driver.run_command("undo"),
    ):
        driver.submit_dialog("learn_structure")
        assert review_page.isVisible()
        assert review_page.accept_button.isEnabled()
        change_inputs()
        driver.wait_until_idle()
        assert not review_page.isVisible()
        assert not review_page.accept_button.isEnabled()


def test_every_page_discards_its_job_when_its_linked_file_is_reloaded(driver, tmp_path):
    (tmp_path / "corpus.conll").write_text("Oil B-X\nleaks O\n\n")
    driver.open_file(tmp_path / "corpus.conll")
    links_by_workspace = {
        driver.window.data_workspace: driver.session.data_link,
        driver.window.tagging_workspace: driver.session.tagging.corpus_link,
    }
    driver.window.show_page(driver.canvas)
    release_event = threading.Event()
    results = []
    jobs = []
    for workspace, link in links_by_workspace.items():
        for page in workspace.findChildren(WorkspacePage):
            task = as_task(lambda: release_event.wait(TIMEOUT_SECONDS))
            jobs.append(page.start_job("", task, results.append))
        link.reload()
    release_event.set()
    driver.wait_until_idle()
    assert len(jobs) == 9
    assert results == []
    assert driver.window.data_workspace.column_summaries == []


def test_tagging_results_are_cleared_when_their_inputs_change(driver, tmp_path):
    open_corpus(driver, tmp_path)
    train_page = driver.window.tagging_workspace.train_page
    evaluate_page = driver.window.tagging_workspace.evaluate_page
    placeholder_text = evaluate_page.summary_label.text()
    driver.run_command("train")
    assert train_page.result_label.text()

    driver.run_command("undo")
    assert train_page.result_label.text() == ""
    assert train_page.loss_curve_view.losses == ()

    evaluate_page.hold_out_button.click()
    driver.wait_until_idle()
    assert evaluate_page.summary_label.text() != placeholder_text

    driver.session.tagging.set_sentence_tags("Label", 0, ["O", "O"])
    assert evaluate_page.summary_label.text() == placeholder_text


def test_validation_dialog_stays_open_until_a_reload_removes_its_column(driver, data_path):
    driver.run_command("validate")
    dialog = driver.get_open_dialog()
    driver.session.data_link.reload()
    dialog.accept()
    assert dialog.isVisible()

    reload_data(driver, data_path)
    assert dialog.isVisible()

    reload_data(driver, data_path, CSV_TEXT.replace("Cause", "Other"))
    assert "was closed" in driver.message_text


def test_recode_dialog_keeps_its_edits_and_lists_the_reloaded_values(driver, data_path):
    driver.window.show_page(driver.window.data_workspace)
    driver.wait_until_idle()
    select_columns(driver, "Effect")
    driver.window.data_workspace.column_editor.recode_button.click()
    dialog = driver.get_open_dialog()
    dialog.replacement_items[dialog.source_labels.index("no")].setText("absent")
    reload_data(driver, data_path, CSV_TEXT + "no,maybe\n")
    assert dialog.source_labels == ["maybe", "no", "yes"]
    dialog.accept()
    assert driver.project.learning_config.columns["Effect"].recode == {"no": "absent"}


def test_opening_a_project_cancels_every_dialog_and_inline_edit(driver):
    project = driver.project
    for command in ("states", "elicit", "likelihood", "engine_settings", "fit", "together"):
        driver.session.selection.set_keys([driver.network["Cause"].id])
        driver.run_command(command)
        if command == "elicit":
            driver.get_open_dialog().probability_sliders[0].setValue(90)
        driver.session.document.reset(project)
        driver.wait_until_idle()
        assert not any(dialog.isVisible() for dialog in driver.window.findChildren(QDialog)), (
            command
        )
        assert driver.project is project
    driver.activate_window()
    driver.canvas.inline_editor.edit_node_label(driver.network["Cause"])
    driver.type_text("X")
    driver.session.document.reset(project)
    driver.wait_until_idle()
    assert not driver.canvas.inline_editor.is_editing
    assert driver.project is project


def test_training_continues_when_the_previous_tagger_finishes_loading(driver, tmp_path):
    open_corpus(driver, tmp_path)
    train_page = driver.window.tagging_workspace.train_page
    train_page.start_training()
    previous_tagger = bn.load_tagger(bn.load(bn.example("pump")).tagging.tagger)
    driver.window.session.tagging.tagger_link._set_content(previous_tagger)
    driver.wait_until_idle()
    assert train_page.result_label.text()
