"""The table of a corpus's sentences, in labelling order."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QWidget

from bnstudio.core.tagging.corpus import Corpus
from bnstudio.core.tagging.schemes import MISSING_TAG
from bnstudio.core.utils.formatting import format_percent
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.result_table import ResultTableView

_HEADINGS = ("No.", "Tagged", "Certainty", "Sentence")
_CONFIDENCE_COLUMN = _HEADINGS.index("Certainty")
_CONFIDENCE_ORDER_INDEX = 0
_MAX_DISPLAYED_TOKENS = 40


class SentenceList(QWidget):
    """A table of sentences, sorted by the tagger's confidence or in file order.

    Parameters
    ----------
    get_tags
        Returns the current tags of a sentence, given its index in the corpus.

    Attributes
    ----------
    current_sentence_index
        The selected sentence's index in the corpus, which may differ from its row.
    """

    sentence_selected = Signal()

    def __init__(self, get_tags: Callable[[int], Sequence[str]]) -> None:
        super().__init__()
        self._get_tags = get_tags
        self._corpus = Corpus([])
        self._sentence_order: list[int] = []
        self._confidences: Sequence[float] = ()
        self.current_sentence_index = 0

        self.order_combo = builders.configure_widget(QComboBox(), "Order")
        self.order_combo.addItems(["Least certain first", "In the file's order"])
        self.sentence_table = ResultTableView("Sentences")
        self.progress_label = builders.create_label(role="muted")
        header_row = builders.create_hbox(self.order_combo, builders.STRETCH, self.progress_label)
        self.setLayout(builders.create_vbox(header_row, self.sentence_table))

        self.order_combo.activated.connect(lambda: self._sort_sentences(keep_selection=False))
        self.sentence_table.selectionModel().currentRowChanged.connect(self._on_row_changed)

    def set_corpus(
        self, corpus: Corpus, confidences: Sequence[float] = (), *, keep_selection: bool = False
    ) -> None:
        """List the sentences of `corpus`, and select the first row unless `keep_selection`.

        `confidences` has the tagger's confidence in each sentence. If it is empty, the sentences
        are listed in file order.
        """
        self._corpus = corpus
        self._confidences = confidences
        self.order_combo.setEnabled(bool(confidences))
        self._sort_sentences(keep_selection=keep_selection)

    def select_sentence(self, sentence_index: int) -> None:
        """Select the sentence at `sentence_index` in the corpus."""
        self.sentence_table.selectRow(self._sentence_order.index(sentence_index))

    def move_selection(self, row_offset: int) -> None:
        """Move the selection by `row_offset` rows, stopping at the first or last row."""
        row = self.sentence_table.currentIndex().row() + row_offset
        last_row = len(self._sentence_order) - 1
        self.sentence_table.selectRow(min(max(row, 0), last_row))

    def select_next_untagged(self) -> None:
        """Select the next sentence with an untagged token (cyclically), or else the next row."""
        next_row = self.sentence_table.currentIndex().row() + 1
        for sentence_index in self._sentence_order[next_row:] + self._sentence_order[:next_row]:
            if MISSING_TAG in self._get_tags(sentence_index):
                self.select_sentence(sentence_index)
                return
        self.move_selection(1)

    def _sort_sentences(self, *, keep_selection: bool) -> None:
        order = list(range(len(self._corpus)))
        if self._confidences and self.order_combo.currentIndex() == _CONFIDENCE_ORDER_INDEX:
            order.sort(key=self._get_sort_key)
        self._sentence_order = order

        self.sentence_table.setColumnHidden(_CONFIDENCE_COLUMN, not self._confidences)
        self.sentence_table.show_rows(_HEADINGS, len(order), self._format_row)
        self.select_sentence(self.current_sentence_index if keep_selection else order[0])

    def _get_sort_key(self, sentence_index: int) -> tuple[bool, float]:
        """Return a key that sorts fully tagged sentences last, then by ascending confidence."""
        is_fully_tagged = MISSING_TAG not in self._get_tags(sentence_index)
        return is_fully_tagged, self._confidences[sentence_index]

    def _format_row(self, row: int) -> list[str]:
        sentence_index = self._sentence_order[row]
        status = _format_tagging_status(self._get_tags(sentence_index))
        confidence = format_percent(self._confidences[sentence_index]) if self._confidences else ""
        words = self._corpus.words[sentence_index][:_MAX_DISPLAYED_TOKENS]
        return [str(sentence_index + 1), status, confidence, " ".join(words)]

    def _on_row_changed(self) -> None:
        row = self.sentence_table.currentIndex().row()
        if row >= 0:
            self.current_sentence_index = self._sentence_order[row]
            self.sentence_selected.emit()


def _format_tagging_status(tags: Sequence[str]) -> str:
    missing_count = tags.count(MISSING_TAG)
    if missing_count == len(tags):
        return "no"
    return "in part" if missing_count else "yes"
