"""The Try page, which tags text as it is typed."""

from typing import NamedTuple, override

from PySide6.QtWidgets import QPlainTextEdit

from bnstudio.core.utils.formatting import format_percent
from bnstudio.core.utils.tasks import as_task
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.result_table import ResultTableView
from bnstudio.gui.workspaces.tagging.base_page import TaggingPage
from bnstudio.gui.workspaces.tagging.tag_explanation import TagExplanationPanel
from bnstudio.gui.workspaces.tagging.token_view import TokenView, build_chips, collect_labels
lazy from bnstudio.core.tagging.tagger import Tagger, TaggingResult

_MAX_TEXT_LENGTH = 20_000
_K_BEST_COUNT = 5
_MAX_K_BEST_TOKENS = 500  # For a longer sentence, only the best tagging is listed.
_BLOCKING_WAIT_SECONDS = 0.01
_K_BEST_HEADINGS = ("Probability", "The sentence's best taggings")
_K_BEST_TABLE_HEIGHT = 160
_EXPLANATION_PANEL_WIDTH = 380


class _TokenLocation(NamedTuple):
    sentence_words: tuple[str, ...]
    token_index: int


class PreviewPage(TaggingPage):
    """A text editor and its tagged tokens, with an explanation of the selected token's tag."""

    def __init__(self, session: Session) -> None:
        self.text_edit = builders.configure_widget(
            QPlainTextEdit(),
            "Text",
            placeholderText="Type or paste some text",
            tabChangesFocus=True,
            maximumHeight=90,
        )
        self.token_view = TokenView("Tagged text")
        self.explanation_panel = TagExplanationPanel()
        self.explanation_panel.setFixedWidth(_EXPLANATION_PANEL_WIDTH)
        self.k_best_table = ResultTableView("Best taggings")
        self.k_best_table.setFixedHeight(_K_BEST_TABLE_HEIGHT)
        self.warning_label = builders.create_label(role="muted", word_wrap=True)

        left_column = builders.create_vbox(
            self.text_edit, self.token_view, self.warning_label, self.k_best_table
        )
        body = builders.create_hbox(left_column, self.explanation_panel, spacing=10)
        super().__init__(session, body)
        self.setFocusProxy(self.text_edit)

        self._tagger: Tagger | None = None
        self._token_locations: list[_TokenLocation] = []  # One for each chip.
        self.text_edit.textChanged.connect(self.refresh)
        self.token_view.selection_changed.connect(self._explain_current_token)

    @override
    def update_content(self) -> str | None:
        tagger = self.tagging_state.tagger_link.content
        if tagger is None:
            return self.tagging_state.describe_missing_tagger()

        text = self.text_edit.toPlainText()
        input_warnings = []
        if len(text) > _MAX_TEXT_LENGTH:
            text = text[:_MAX_TEXT_LENGTH]
            input_warnings.append(f"Only the first {_MAX_TEXT_LENGTH:,} characters are shown.")

        task = as_task(lambda: tagger.apply(text))
        self.start_job("", task, lambda result: self._show_result(tagger, result, input_warnings))
        self.job_runner.wait_for_result(_BLOCKING_WAIT_SECONDS)
        return None

    @override
    def clear_result(self) -> None:
        self._tagger = None
        self._token_locations = []
        self.warning_label.hide()
        self.token_view.set_chips([])

    def _show_result(
        self, tagger: Tagger, result: TaggingResult, input_warnings: list[str]
    ) -> None:
        labels = collect_labels(tagger.tags, tagger.scheme)
        chips = []
        token_locations = []
        sentences = zip(result.corpus.words, result.tags, result.confidence, strict=True)
        for words, tags, confidences in sentences:
            chips += build_chips(words, tags, confidences.tolist(), tagger.scheme, labels)
            token_locations += [_TokenLocation(words, index) for index in range(len(words))]
        self._tagger = tagger
        self._token_locations = token_locations

        warning_text = " ".join([*input_warnings, *result.warnings])
        self.warning_label.setText(warning_text)
        self.warning_label.setVisible(bool(warning_text))
        self.token_view.set_chips(chips)

    def _explain_current_token(self) -> None:
        """Show the current token's feature weights, and the k best taggings of its sentence."""
        rows = []
        if self._tagger and self._token_locations:
            words, token_index = self._token_locations[self.token_view.current_index]
            self.explanation_panel.explain_token(self._tagger, words, token_index)
            tagging_count = _K_BEST_COUNT if len(words) <= _MAX_K_BEST_TOKENS else 1
            for tags, probability in self._tagger.best(words, tagging_count):
                rows.append((format_percent(probability), " ".join(tags)))
        else:
            self.explanation_panel.show_feature_weights(
                "Choose a token to see why it got its tag", []
            )
        self.k_best_table.show_rows(_K_BEST_HEADINGS, len(rows), rows.__getitem__)
