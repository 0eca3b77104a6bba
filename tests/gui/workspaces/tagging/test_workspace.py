"""Labelling, training, previewing and evaluating in the tagging workspace."""

import shutil

import pytest
from PySide6.QtTest import QTest

import bnstudio as bn
from bnstudio.gui.state import autosave
from tests.gui.driver import LEFT_BUTTON, NO_MODIFIER

CORPUS_TEXT = "Pumps in York leak\nSeals in New York leak\nValves in Hull stick\n"


@pytest.fixture
def driver(launch, tmp_path):
    """Return a window with an unlabelled corpus of three sentences."""
    (tmp_path / "notes.txt").write_text(CORPUS_TEXT)
    driver = launch()
    driver.stub_file_dialogs(tmp_path / "notes.txt")
    driver.run_command("open_corpus")
    return driver


@pytest.fixture
def pump(launch):
    driver = launch()
    driver.run_command("example_pump")
    return driver


def get_chip_captions(driver):
    """Return the captions of the current sentence's tokens, with "_" for an empty one."""
    chips = driver.window.tagging_workspace.label_page.token_view.chips
    return " ".join(chip.caption or "_" for chip in chips)


def show_page(driver, page):
    driver.run_command("tagging_page")
    driver.window.tagging_workspace.tab_widget.setCurrentWidget(page)
    driver.wait_until_idle()
    return page


def label_two_sentences(driver):
    """Label "York" with the keyboard, then "New York" with the mouse."""
    driver.press_keys("Right", "Right")
    driver.type_text("PLACE\n\n")
    view = driver.window.tagging_workspace.label_page.token_view
    start = view.get_token_centre(2).toPoint()
    end = view.get_token_centre(3).toPoint()
    QTest.mousePress(view.viewport(), LEFT_BUTTON, NO_MODIFIER, start)
    QTest.mouseMove(view.viewport(), end)
    QTest.mouseRelease(view.viewport(), LEFT_BUTTON, NO_MODIFIER, end)
    driver.type_text("1")


def test_export_contains_entered_labels_and_accepted_suggestions(driver, tmp_path):
    label_two_sentences(driver)
    assert get_chip_captions(driver) == "_ _ B-PLACE I-PLACE _"

    driver.press_keys("Ctrl+Z", "Ctrl+Z")
    assert get_chip_captions(driver) == "_ _ B-PLACE _"

    driver.press_keys("Ctrl+Y", "Ctrl+Y", "Return")
    driver.run_command("train")
    assert get_chip_captions(driver) == "O? O? B-PLACE? O?"

    driver.press_keys("Return")
    driver.stub_file_dialogs(tmp_path / "out.conll")
    driver.run_command("export_corpus")
    assert bn.read_corpus(tmp_path / "out.conll").tags[1:] == [
        ("O", "O", "B-PLACE", "I-PLACE", "O"),
        ("O", "O", "B-PLACE", "O"),
    ]
    assert (tmp_path / "notes.txt").read_text() == CORPUS_TEXT


def test_labels_and_tagger_survive_autosave_save_and_a_moved_corpus(driver, tmp_path, home):
    label_two_sentences(driver)
    driver.qtbot.waitUntil(
        lambda: bool(list(home.glob("recovery/*.bnproj"))), timeout=5 * autosave.DELAY_MS
    )
    assert bn.load(next(home.glob("recovery/*.bnproj"))).tagging.labels["column2"]

    driver.run_command("train")
    driver.stub_file_dialogs(tmp_path / "work.bnproj")
    driver.run_command("save")
    shutil.rmtree(home / "taggers")
    (tmp_path / "notes.txt").rename(tmp_path / "moved.txt")
    driver.open_file(tmp_path / "work.bnproj")
    assert driver.session.tagging.tagger_link.content.tags == ("B-PLACE", "O")
    label_page = show_page(driver, driver.window.tagging_workspace.label_page)
    assert "Your labels are kept" in label_page.notice_label.text()

    driver.open_file(tmp_path / "moved.txt")
    assert "1 of 3" in label_page.sentence_list.progress_label.text()


def test_least_certain_sentence_is_shown_first(pump, tmp_path):
    (tmp_path / "new.txt").write_text("No leaks.\nZebra quartz flux gland\nOil is dark.\n")
    pump.run_command("tagging_page")
    pump.open_file(tmp_path / "new.txt")
    assert pump.window.tagging_workspace.label_page.token_view.chips[0].word == "Zebra"


def get_template_count(driver):
    tagger = driver.session.tagging.tagger_link.content
    return len(tagger.model.feature_index.encoder.templates)


def test_tagger_is_replaced_only_by_a_completed_training_run(pump):
    page = show_page(pump, pump.window.tagging_workspace.train_page)
    original_project = pump.project
    page.train_button.click()
    assert page.train_button.text() == "Cancel"

    page.train_button.click()
    pump.wait_until_idle()
    assert pump.project == original_project

    page.templates_edit.setPlainText("word[0]\nword[")
    pump.wait_until_idle()
    assert page.error_label.text().startswith("Line 2")

    page.templates_edit.setPlainText("word[0]")
    pump.run_command("train")
    assert page.loss_curve_view.losses[-1] < page.loss_curve_view.losses[0] / 2
    assert not page.grab().isNull()
    assert get_template_count(pump) == 1

    pump.run_command("undo")
    assert get_template_count(pump) > 1


def test_preview_page_tags_and_explains_typed_text(pump):
    page = show_page(pump, pump.window.tagging_workspace.preview_page)
    page.text_edit.setFocus()
    pump.type_text("No leaks")
    assert [chip.tag for chip in page.token_view.chips] == ["B-NORMAL", "I-NORMAL"]
    assert page.explanation_panel.heading_label.text().startswith("Why B-NORMAL")


def test_confusion_matrix_cell_filters_the_evaluation_errors(pump):
    page = show_page(pump, pump.window.tagging_workspace.evaluate_page)
    page.hold_out_button.click()
    pump.wait_until_idle()
    assert "Token accuracy 9" in page.summary_label.text()

    error_count = page.error_table.table_model.row_count
    page.confusion_view.setCurrentIndex(page.confusion_view.model().index(6, 4))
    assert 0 < page.error_table.table_model.row_count < error_count
    page.error_table.selectRow(0)
    assert page.explanation_panel.heading_label.text().startswith("Why I-PROBLEM")


def test_inspect_page_shows_transitions_and_features(pump):
    page = show_page(pump, pump.window.tagging_workspace.inspect_page)
    assert page.transitions_view.model().index(6, 3).data() == "×"
    assert page.features_panel.feature_table.table_model.row_count == 100
