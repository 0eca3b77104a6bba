"""The Train page, which edits the feature templates and trains a tagger."""

from typing import override

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QComboBox, QLayout, QPlainTextEdit

from bnstudio.core.errors import ParseError
from bnstudio.core.operations.tagging import load_feature_templates
from bnstudio.core.tagging.options import TrainingOptions
from bnstudio.core.tagging.templates import TEMPLATE_PRESETS, TemplateSet, read_template_text
from bnstudio.core.utils.options import get_option_fields, replace_options
from bnstudio.core.utils.tasks import Progress, Task
from bnstudio.gui.state.session import Session
from bnstudio.gui.state.tagger_cache import cache_tagger
from bnstudio.gui.state.tagging_state import warm_up_tagger
from bnstudio.gui.widgets import builders
from bnstudio.gui.workspaces.tagging.base_page import TaggingPage
from bnstudio.gui.workspaces.tagging.loss_curve import LossCurveView
lazy from bnstudio.core.tagging.tagger_files import serialise_tagger
lazy from bnstudio.core.tagging.training import TrainingResult, train_tagger_task


class TrainPage(TaggingPage):
    """An editor of feature templates, beside the training controls and the loss curve."""

    reports_cancelled_jobs = True

    def __init__(self, session: Session) -> None:
        self.preset_combo = builders.configure_widget(QComboBox(), "Preset")
        self.preset_combo.addItems([*TEMPLATE_PRESETS, "Custom templates"])
        optimiser_field = get_option_fields(TrainingOptions)["optimiser"]
        self.optimiser_combo = builders.configure_widget(QComboBox(), optimiser_field.title)
        for optimiser, title in optimiser_field.choices.items():
            self.optimiser_combo.addItem(title, optimiser)
        self.templates_edit = builders.configure_widget(
            QPlainTextEdit(), "Templates", tabChangesFocus=True, undoRedoEnabled=False
        )
        self.templates_edit.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.error_label = builders.create_label(role="danger", word_wrap=True)
        self.result_label = builders.create_label(word_wrap=True)
        self.train_button = builders.create_push_button("Train", self._toggle_training)
        self.train_button.setProperty("primary", True)
        self.loss_curve_view = LossCurveView()
        super().__init__(session, self._create_layout())

        self._preset_texts = [read_template_text(name) for name in TEMPLATE_PRESETS]
        self._default_text = self._preset_texts[0]
        self._custom_text = ""
        self._has_result = False
        self.preset_combo.activated.connect(self._apply_preset)
        self.templates_edit.textChanged.connect(self._commit_templates)
        self.optimiser_combo.activated.connect(self._commit_optimiser)
        session.jobs.changed.connect(self._update_train_button)
        session.document.replaced.connect(self._clear_custom_text)

    @override
    def get_inputs(self) -> tuple[object, ...]:
        # Training does not read the project's tagger, but a displayed result describes it.
        tagger = self.tagging_state.tagger_link.content if self._has_result else None
        return self.tagging_state.corpus_link.content, tagger

    @override
    def update_content(self) -> str | None:
        text = self._get_template_text()
        if self.templates_edit.toPlainText() != text:
            self.templates_edit.setPlainText(text)
        # Text that matches no preset selects the last item, which is for custom templates.
        self.preset_combo.setCurrentIndex([*self._preset_texts, text].index(text))
        optimiser = self.tagging_state.setup.training.optimiser
        self.optimiser_combo.setCurrentIndex(self.optimiser_combo.findData(optimiser))
        self.validate_templates()

        if not self.tagging_state.corpus_link.content:
            return self.tagging_state.describe_missing_corpus()
        return None

    @override
    def clear_result(self) -> None:
        self._has_result = False
        self.loss_curve_view.set_losses(())
        self.result_label.clear()

    def validate_templates(self) -> TemplateSet | None:
        """Return the project's feature templates, or show their parse error and return None."""
        self.error_label.hide()
        try:
            return load_feature_templates(self.tagging_state.setup)
        except ParseError as error:
            location = f"Line {error.line}: " if error.line else ""
            self.error_label.setText(f"{location}{error}")
            self.error_label.show()
            return None

    def start_training(self) -> None:
        """Train on a worker thread, and make the result the project's tagger."""
        corpus = self.tagging_state.corpus_link.content
        config = self.tagging_state.setup
        templates = None if corpus is None else self.validate_templates()
        if corpus is None or templates is None:
            message = f"Fix the templates. {self.error_label.text()}"
            self.session.messages.show_notice(message, "warning")
            return

        def train_and_cache_task() -> Task[tuple[TrainingResult, str]]:
            labelled_corpus = config.apply_labels(corpus)
            result = yield from train_tagger_task(labelled_corpus, templates, config.training)
            tagger = warm_up_tagger(result.tagger)
            tagger_path = cache_tagger(serialise_tagger(tagger))
            return result, str(tagger_path)

        self.session.messages.dismiss(self.message_topic)
        self.clear_result()
        self.start_job(
            "Training",
            train_and_cache_task(),
            on_done=lambda output: self._apply_result(*output),
            on_progress=self._show_progress,
        )

    def _create_layout(self) -> QLayout:
        preset_row = builders.create_hbox(
            builders.create_label("Templates", "strong"), self.preset_combo, builders.STRETCH
        )
        left_column = builders.create_vbox(preset_row, self.templates_edit, self.error_label)

        controls_row = builders.create_hbox(
            self.train_button, self.optimiser_combo, self.result_label, spacing=10
        )
        controls_row.setStretch(2, 1)
        right_column = builders.create_vbox(controls_row, self.loss_curve_view)
        right_column.setStretch(1, 1)
        return builders.create_two_column_layout(left_column, right_column)

    def _show_progress(self, progress: Progress) -> None:
        if isinstance(progress.partial_result, tuple):
            self.loss_curve_view.set_losses(progress.partial_result)

    def _apply_result(self, result: TrainingResult, tagger_path: str) -> None:
        """Link the project to the tagger cached at `tagger_path`, and show `result`."""
        self.tagging_state.tagger_link.link_loaded_content(
            "Train", lambda project: project.with_tagging(tagger=tagger_path), result.tagger
        )
        self._has_result = True
        self.watch_inputs()

        self.loss_curve_view.set_losses(result.loss_history)
        self.result_label.setText(" ".join([result.describe(), *result.warnings]))
        if not self.isVisible():
            self.session.messages.show_notice(self.result_label.text())

    def _toggle_training(self) -> None:
        if self.job_runner.discard():
            self.result_label.setText("Cancelled. The tagger is unchanged.")
        else:
            self.start_training()

    def _update_train_button(self) -> None:
        self.train_button.setText("Cancel" if self.job_runner.is_running else "Train")

    def _get_template_text(self) -> str:
        return self.tagging_state.setup.templates or self._default_text

    def _encode_template_text(self, text: str) -> str:
        """Return `text` as the project stores it: the default preset is an empty string."""
        return "" if text == self._default_text else text

    def _apply_preset(self, index: int) -> None:
        """Replace the templates, as a separate undo step. The last item restores custom ones."""
        current_text = self.templates_edit.toPlainText()
        if current_text not in self._preset_texts:
            self._custom_text = current_text

        if index < len(self._preset_texts):
            text = self._preset_texts[index]
        else:
            text = self._custom_text or current_text
        self.tagging_state.edit_setup("Choose a preset", templates=self._encode_template_text(text))
        self.refresh()

    def _clear_custom_text(self) -> None:
        self._custom_text = ""

    def _commit_templates(self) -> None:
        # An empty editor is stored as a newline, since an empty string means the default preset.
        text = self.templates_edit.toPlainText() or "\n"
        if text != self._get_template_text():
            self.tagging_state.edit_setup(
                "Edit templates", "templates", templates=self._encode_template_text(text)
            )

    def _commit_optimiser(self) -> None:
        options = replace_options(
            self.tagging_state.setup.training, optimiser=self.optimiser_combo.currentData()
        )
        self.tagging_state.edit_setup("Choose an optimiser", training=options)
