"""The Evaluate page, which scores a tagger on held-out sentences or on a file."""

from collections.abc import Callable
from typing import override

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QLayout

from bnstudio.core.tagging.corpus_files import read_corpus
from bnstudio.core.tagging.templates import TemplateSet
from bnstudio.core.utils.formatting import format_count
from bnstudio.core.utils.tasks import Task
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.result_table import ResultTableView
from bnstudio.gui.workspaces.tagging.base_page import TaggingPage
from bnstudio.gui.workspaces.tagging.heat_map import HeatMapView
from bnstudio.gui.workspaces.tagging.tag_explanation import TagExplanationPanel
lazy from bnstudio.core.tagging.scoring import (
    MistaggedToken,
    TaggerScore,
    score_tagger_task,
    validate_tagger_task,
)

_SUMMARY_PLACEHOLDER = "Score the tagger on sentences that it has not seen."
_CONFUSION_CAPTION = "True tags down, predicted across. Choose a cell for its errors."
_SCORE_COLUMN_WIDTH = 60


class EvaluatePage(TaggingPage):
    """The scores by label, the confusion matrix and the mistagged tokens.

    Parameters
    ----------
    get_templates
        Returns the feature templates for holdout validation, or None if they are invalid.
    """

    reports_cancelled_jobs = True

    def __init__(self, session: Session, get_templates: Callable[[], TemplateSet | None]) -> None:
        self.hold_out_button = builders.create_push_button(
            "Hold out a fifth", self._start_holdout_validation
        )
        self.score_file_button = builders.create_push_button("Score on a file…", self._score_file)
        self.summary_label = builders.create_label(_SUMMARY_PLACEHOLDER, "strong", word_wrap=True)
        self._error_count_label = builders.create_label(role="muted")
        self.label_score_table = ResultTableView("Scores by label")
        self.label_score_table.horizontalHeader().setDefaultSectionSize(_SCORE_COLUMN_WIDTH)
        self.error_table = ResultTableView("Errors")
        self.confusion_view = HeatMapView("Confusion matrix")
        self.explanation_panel = TagExplanationPanel()
        self._results_container = builders.create_container(self._create_results_layout())

        controls_row = builders.create_hbox(
            self.hold_out_button, self.score_file_button, self.summary_label, spacing=10
        )
        controls_row.setStretch(2, 1)
        body = builders.create_vbox(controls_row, self._results_container)
        body.setStretch(1, 1)
        body.addStretch()
        super().__init__(session, body)

        self._get_templates = get_templates
        self._listed_errors: list[MistaggedToken] = []
        self._score: TaggerScore | None = None
        self._uses_holdout = False
        self.clear_result()
        self.confusion_view.selectionModel().currentChanged.connect(self._list_errors)
        self.error_table.selectionModel().currentRowChanged.connect(self._explain_error)

    @override
    def get_inputs(self) -> tuple[object, ...]:
        if self._uses_holdout:
            config = self.tagging_state.setup
            return *super().get_inputs(), config.labels, config.templates, config.training
        return super().get_inputs()

    @override
    def update_content(self) -> str | None:
        corpus = self.tagging_state.corpus_link.content
        tagger = self.tagging_state.tagger_link.content
        self.hold_out_button.setEnabled(corpus is not None)
        self.score_file_button.setEnabled(tagger is not None)
        return None if corpus or tagger else self.tagging_state.describe_missing_corpus()

    @override
    def clear_result(self) -> None:
        self._score = None
        self._results_container.hide()
        self.summary_label.setText(_SUMMARY_PLACEHOLDER)

    def _create_results_layout(self) -> QLayout:
        caption_label = builders.create_label(_CONFUSION_CAPTION, "muted")
        scores_header = builders.create_hbox(
            builders.create_label("Spans", "muted"),
            builders.STRETCH,
            self.label_score_table.create_copy_button(),
        )
        errors_header = builders.create_hbox(
            self._error_count_label, builders.STRETCH, self.error_table.create_copy_button()
        )
        upper_row = builders.create_two_column_layout(
            builders.create_vbox(scores_header, self.label_score_table),
            builders.create_vbox(caption_label, self.confusion_view),
        )
        lower_row = builders.create_two_column_layout(
            self.explanation_panel, builders.create_vbox(errors_header, self.error_table)
        )
        return builders.create_vbox(upper_row, lower_row)

    def _start_holdout_validation(self) -> None:
        corpus = self.tagging_state.corpus_link.content
        config = self.tagging_state.setup
        templates = None if corpus is None else self._get_templates()
        if corpus is None or templates is None:
            self.session.messages.show_notice("Fix the templates on the Train page.", "warning")
            return

        def validate_task() -> Task[TaggerScore]:
            labelled_corpus = config.apply_labels(corpus)
            return (yield from validate_tagger_task(labelled_corpus, templates, config.training))

        self.clear_result()
        self._uses_holdout = True
        self.start_job("Training on four fifths", validate_task(), self._show_score)

    def _score_file(self) -> None:
        path = self.session.file_dialogs.ask_open_path(
            "Score on", initial_path=self.tagging_state.setup.corpus
        )
        tagger = self.tagging_state.tagger_link.content
        if not path or not tagger:
            return

        def score_file_task() -> Task[TaggerScore]:
            test_corpus = read_corpus(path, layout="columns")
            return (yield from score_tagger_task(tagger, test_corpus))

        self.clear_result()
        self._uses_holdout = False
        self.start_job("Scoring", score_file_task(), self._show_score)

    def _show_score(self, score: TaggerScore) -> None:
        self._score = score
        self.session.messages.show_warnings(self.message_topic, score.warnings)
        self.summary_label.setText(score.describe())

        header, *rows = score.format_label_table()
        self.label_score_table.show_rows(header, len(rows), rows.__getitem__)
        self._show_confusion_matrix(score)
        self._results_container.show()
        self._list_errors(QModelIndex())

    def _show_confusion_matrix(self, score: TaggerScore) -> None:
        """Colour each cell by the square root of its fraction of the row, negated for errors."""
        counts = score.confusion
        row_totals = np.maximum(counts.sum(axis=1, keepdims=True), 1)
        magnitudes = np.sqrt(counts / row_totals)
        is_diagonal = np.eye(len(counts), dtype=np.bool_)
        intensities = np.where(is_diagonal, magnitudes, -magnitudes)

        def format_cell(row: int, column: int) -> str:
            count = counts[row, column]
            return f"{count:,}" if count else ""

        self.confusion_view.set_matrix(score.tags, score.tags, intensities, format_cell)

    def _list_errors(self, cell: QModelIndex) -> None:
        """List the errors in a confusion matrix `cell`, or all if it is diagonal or invalid."""
        score = self._score
        if score is None:
            return

        errors = score.mistakes
        filter_text = ""
        if cell.row() != cell.column():
            true_tag = score.tags[cell.row()]
            predicted_tag = score.tags[cell.column()]
            errors = [
                error
                for error in errors
                if error.true == true_tag and error.predicted == predicted_tag
            ]
            filter_text = f" of {true_tag} predicted as {predicted_tag}"

        self._listed_errors = errors
        self._error_count_label.setText(format_count(len(errors), "error") + filter_text)
        self.error_table.show_rows(
            score.MISTAKE_HEADINGS, len(errors), lambda row: score.format_mistake_row(errors[row])
        )
        self.explanation_panel.show_feature_weights("Choose an error to see its reasons", [])

    def _explain_error(self, index: QModelIndex) -> None:
        score = self._score
        if score is None or not index.isValid():
            return
        error = self._listed_errors[index.row()]
        tokens = score.tagger.get_sentence_cells(score.gold_corpus, error.sentence)
        self.explanation_panel.explain_token(score.tagger, tokens, error.token)
