"""The Label page, on which the user tags one sentence at a time."""

from collections.abc import Sequence
from itertools import chain
from typing import override

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLayout

from bnstudio.core.tagging.corpus import Corpus
from bnstudio.core.tagging.schemes import MISSING_TAG, OUTSIDE_TAG, Span, TagScheme
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders
from bnstudio.gui.workspaces.tagging.base_page import TaggingPage
from bnstudio.gui.workspaces.tagging.label_palette import LabelPalette
from bnstudio.gui.workspaces.tagging.sentence_list import SentenceList
from bnstudio.gui.workspaces.tagging.token_view import TokenView, build_chips, collect_labels
lazy from bnstudio.core.tagging.tagger import Tagger, TaggingResult

_HELP_TEXT = (
    "Choose tokens by dragging or with Shift and the arrows. A digit or a name labels them, "
    "and Delete clears them. Enter accepts the sentence, and Page Down skips it."
)
_PALETTE_WIDTH = 190
_BIO_PREFIXES = "BIIB"


class LabelPage(TaggingPage):
    """An editor of one sentence's tags, with the list of sentences and the palette of labels.

    If the project has a compatible tagger, it suggests tags for the untagged tokens, and the
    sentences are ranked by its confidence.
    """

    def __init__(self, session: Session) -> None:
        self.sentence_list = SentenceList(self._get_sentence_tags)
        self.token_view = TokenView("Sentence")
        self.label_palette = LabelPalette()
        self.label_palette.setFixedWidth(_PALETTE_WIDTH)
        super().__init__(session, self._create_layout())
        self.setFocusProxy(self.token_view)

        self._corpus = Corpus([])
        self._scheme = TagScheme()
        self._user_tags: dict[int, tuple[str, ...]] = {}  # By sentence index.
        self._labels: list[str] = []
        self._tagger: Tagger | None = None
        self._is_tagger_compatible = False

        self.sentence_list.sentence_selected.connect(self._on_sentence_selected)
        self.sentence_list.sentence_table.clicked.connect(lambda: self.token_view.setFocus())
        self.label_palette.label_chosen.connect(self.apply_label)
        self.label_palette.spans_checkbox.clicked.connect(self.refresh)
        self.token_view.key_pressed.connect(self._handle_key_press)

    @override
    def update_content(self) -> str | None:
        corpus = self.tagging_state.corpus_link.content
        tagger = self.tagging_state.tagger_link.content
        if not corpus:
            return self.tagging_state.describe_missing_corpus()

        user_tags = self.tagging_state.setup.get_sentence_labels(corpus)
        changed_indices = {index for index, _ in user_tags.items() ^ self._user_tags.items()}
        is_new_corpus = corpus is not self._corpus
        is_new_tagger = tagger is not self._tagger
        self._corpus = corpus
        self._user_tags = user_tags
        self._tagger = tagger
        self._update_scheme_and_labels()

        if is_new_corpus or is_new_tagger:
            self._rank_sentences(keep_selection=not is_new_corpus)
        elif changed_indices and self.sentence_list.current_sentence_index not in changed_indices:
            # After undo or redo, show the sentence that it affected.
            self.sentence_list.select_sentence(min(changed_indices))

        self.sentence_list.progress_label.setText(self._format_progress())
        self.sentence_list.sentence_table.viewport().update()
        self._show_sentence()
        return None

    def apply_label(self, label: str) -> None:
        """Tag the selected tokens with `label`, and select the token after them.

        `MISSING_TAG` clears their tags and selects the first of them. An empty `label` only
        returns the focus to the sentence.
        """
        self.token_view.setFocus()
        if not label:
            return

        # Accept a prefixed tag, such as "B-PART", in place of an existing label.
        unprefixed_label = self._scheme.get_label(label)
        is_prefixed = label not in self._labels and unprefixed_label in self._labels
        selection = self.token_view.selected_range
        span = Span(unprefixed_label if is_prefixed else label, selection.start, selection.stop)

        sentence_index = self.sentence_list.current_sentence_index
        tags = self._scheme.apply_span(self._get_sentence_tags(sentence_index), span)
        self.tagging_state.set_sentence_tags("Label", sentence_index, tags)
        self.refresh()
        self.token_view.select_tokens(selection.start if label == MISSING_TAG else selection.stop)

    def accept_sentence(self) -> None:
        """Store the displayed tags, including suggestions, and select the next untagged sentence.

        In a span scheme, untagged tokens get the outside tag. In a token-level scheme, a sentence
        with an untagged token is rejected.
        """
        tags = [chip.tag for chip in self.token_view.chips]
        self.token_view.setFocus()
        if MISSING_TAG in tags and not self._scheme.prefixes:
            self.token_view.select_tokens(tags.index(MISSING_TAG))
            self.session.messages.show_notice("Give every token a tag first.")
            return

        filled_tags = [OUTSIDE_TAG if tag == MISSING_TAG else tag for tag in tags]
        valid_tags = self._scheme.repair_tags(filled_tags)
        sentence_index = self.sentence_list.current_sentence_index
        self.tagging_state.set_sentence_tags("Accept a sentence", sentence_index, valid_tags)
        self.refresh()
        self.sentence_list.select_next_untagged()

    def _create_layout(self) -> QLayout:
        accept_button = builders.create_push_button("Accept and go on", self.accept_sentence)
        accept_button.setProperty("primary", True)
        help_label = builders.create_label(_HELP_TEXT, "muted", word_wrap=True)
        help_row = builders.create_hbox(help_label, accept_button, spacing=16)
        help_row.setStretch(0, 1)

        left_column = builders.create_vbox(
            self.token_view, help_row, self.sentence_list, spacing=10
        )
        left_column.setStretch(0, 1)
        left_column.setStretch(2, 1)
        return builders.create_hbox(left_column, self.label_palette, spacing=10)

    def _handle_key_press(self, event: QKeyEvent) -> None:
        match event.key():
            case Qt.Key.Key_Return | Qt.Key.Key_Enter:
                self.accept_sentence()
            case Qt.Key.Key_Delete | Qt.Key.Key_Backspace:
                self.apply_label(MISSING_TAG)
            case Qt.Key.Key_PageUp:
                self.sentence_list.move_selection(-1)
            case Qt.Key.Key_PageDown:
                self.sentence_list.move_selection(1)
            case _ if event.text().isalnum():
                self.label_palette.handle_key_text(event.text())

    def _get_sentence_tags(self, sentence_index: int) -> tuple[str, ...]:
        return self._user_tags.get(sentence_index) or self._corpus.tags[sentence_index]

    def _format_progress(self) -> str:
        corpus = self._corpus
        tagged_count = len(corpus.fully_tagged_indices)
        for sentence_index, tags in self._user_tags.items():
            if MISSING_TAG not in corpus.tags[sentence_index]:
                tagged_count -= 1  # The user's tags replace those in the file.
            if MISSING_TAG not in tags:
                tagged_count += 1

        text = f"{tagged_count:,} of {len(corpus):,} sentences tagged"
        unmatched_count = self.tagging_state.setup.count_unmatched_sentences(corpus)
        if unmatched_count:
            text += f". {unmatched_count:,} that you labelled are not in this file, but are kept"
        return text

    def _collect_tags_in_use(self) -> set[str]:
        """Return the corpus's and the user's tags, and the tagger's unless they are unrelated."""
        tags = {*self._corpus.tag_counts, *chain.from_iterable(self._user_tags.values())}
        tags -= {OUTSIDE_TAG, MISSING_TAG}
        if self._tagger and (not tags or not tags.isdisjoint(self._tagger.tags)):
            tags.update(self._tagger.tags)
        return tags

    def _update_scheme_and_labels(self) -> None:
        """Infer the scheme from the tags in use. If there are none, the check box selects it."""
        tags = self._collect_tags_in_use()
        self._is_tagger_compatible = self._tagger is not None and tags.issuperset(self._tagger.tags)

        spans_checkbox = self.label_palette.spans_checkbox
        if tags:
            self._scheme = TagScheme.from_tags(tags)
        else:
            self._scheme = TagScheme(_BIO_PREFIXES if spans_checkbox.isChecked() else "")
        spans_checkbox.setEnabled(not tags)
        spans_checkbox.setChecked(bool(self._scheme.prefixes))

        # New labels are appended, so that existing labels keep their shortcut keys.
        labels = collect_labels(tags, self._scheme)
        retained_labels = [label for label in self._labels if label in labels]
        new_labels = [label for label in labels if label not in self._labels]
        self._labels = retained_labels + new_labels
        self.label_palette.set_labels(self._labels)

    def _rank_sentences(self, *, keep_selection: bool) -> None:
        """List the sentences, then rank them on a worker by their least confident token."""
        corpus = self._corpus
        initial_user_tags = self._user_tags
        self.job_runner.discard()
        self.sentence_list.set_corpus(corpus, keep_selection=keep_selection)

        def show_ranking(result: TaggingResult) -> None:
            confidences = [min(marginals.tolist()) for marginals in result.confidence]
            has_new_edits = self._user_tags != initial_user_tags
            self.sentence_list.set_corpus(corpus, confidences, keep_selection=has_new_edits)

        if self._tagger and self._is_tagger_compatible:
            task = self._tagger.tag_corpus_task(corpus)
            self.start_job("Finding the least certain sentences", task, show_ranking)

    def _on_sentence_selected(self) -> None:
        self._show_sentence()
        self.token_view.select_tokens(0)

    def _show_sentence(self) -> None:
        sentence_index = self.sentence_list.current_sentence_index
        words = self._corpus.words[sentence_index]
        tags, confidences = self._suggest_tags(sentence_index)
        chips = build_chips(
            words, tags, confidences, self._scheme, self._labels, as_suggestions=True
        )
        self.token_view.set_chips(chips)

    def _suggest_tags(self, sentence_index: int) -> tuple[Sequence[str], list[float | None]]:
        """Return a sentence's tags, with the missing ones predicted, and their confidences.

        The confidence is None for a tag that was not predicted.
        """
        known_tags = self._get_sentence_tags(sentence_index)
        confidences: list[float | None] = [None] * len(known_tags)
        if not (self._tagger and self._is_tagger_compatible and MISSING_TAG in known_tags):
            return known_tags, confidences

        tokens = self._tagger.get_sentence_cells(self._corpus, sentence_index)
        predicted_tags, marginals = self._tagger.complete_tags(tokens, known_tags)
        tags = list(known_tags)
        for token_index, tag in enumerate(known_tags):
            if tag == MISSING_TAG:
                tags[token_index] = predicted_tags[token_index]
                confidences[token_index] = marginals[token_index]
        return tags, confidences
