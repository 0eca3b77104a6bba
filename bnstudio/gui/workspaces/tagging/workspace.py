"""The Tagging workspace, which assembles the pages."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QTabWidget, QWidget

from bnstudio.core.tagging.corpus import WORD_COLUMN, Corpus
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders
from bnstudio.gui.workspaces.tagging.evaluate_page import EvaluatePage
from bnstudio.gui.workspaces.tagging.inspect_page import InspectPage
from bnstudio.gui.workspaces.tagging.label_page import LabelPage
from bnstudio.gui.workspaces.tagging.preview_page import PreviewPage
from bnstudio.gui.workspaces.tagging.rules_page import RulesPage
from bnstudio.gui.workspaces.tagging.train_page import TrainPage

_LAYOUT_TITLES = frozendict(auto="Layout: automatic", columns="Columns", text="Plain text")
_NON_TAG_COLUMNS = (WORD_COLUMN, "id")
_MAX_FILE_NAME_LENGTH = 30


class TaggingWorkspace(QWidget):
    """A toolbar for the corpus and the tagger, above a tab for each step of tagging."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._state = session.tagging
        self.label_page = LabelPage(session)
        self.train_page = TrainPage(session)
        self.preview_page = PreviewPage(session)
        self.evaluate_page = EvaluatePage(session, self.train_page.validate_templates)
        self.inspect_page = InspectPage(session)
        self.rules_page = RulesPage(session)

        self.tab_widget = builders.configure_widget(QTabWidget(), "Steps of tagging")
        self.tab_widget.addTab(self.label_page, "Label")
        self.tab_widget.addTab(self.train_page, "Train")
        self.tab_widget.addTab(self.preview_page, "Try")
        self.tab_widget.addTab(self.evaluate_page, "Evaluate")
        self.tab_widget.addTab(self.inspect_page, "Inspect")
        self.tab_widget.addTab(self.rules_page, "Map to states")

        self.summary_label = builders.create_label(role="strong")
        self._tagger_label = builders.create_label(role="muted")
        self.tag_column_combo = builders.configure_widget(QComboBox(), "Column of tags")
        self.tag_column_combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.layout_combo = builders.configure_widget(QComboBox(), "Layout")
        self.layout_combo.addItems(list(_LAYOUT_TITLES.values()))
        self._toolbar_layout = builders.create_hbox(
            self.summary_label,
            self.tag_column_combo,
            self.layout_combo,
            self._tagger_label,
            builders.STRETCH,
            margin=8,
            spacing=10,
        )
        self.setLayout(builders.create_vbox(self._toolbar_layout, self.tab_widget, spacing=0))
        self.setFocusProxy(self.label_page)

        self.tag_column_combo.activated.connect(self._commit_tag_column)
        self.layout_combo.activated.connect(self._commit_corpus_layout)
        self.tab_widget.currentChanged.connect(self._update_focus_proxy)
        self._state.corpus_link.changed.connect(self._update_toolbar)
        self._state.tagger_link.changed.connect(self._update_toolbar)
        self._update_toolbar()

    def add_command_buttons(self, commands: Mapping[str, QAction]) -> None:
        """Append a toolbar button for each of the workspace's commands."""
        for name in ("open_corpus", "export_corpus", "train", "report"):
            button = builders.create_action_button(commands[name], show_text=name != "report")
            self._toolbar_layout.addWidget(button)

    def _commit_tag_column(self) -> None:
        tag_column = self.tag_column_combo.currentData()
        self._state.edit_setup("Choose the column of tags", tag_column=tag_column)

    def _commit_corpus_layout(self, index: int) -> None:
        layout = list(_LAYOUT_TITLES)[index]
        self._state.edit_setup("Choose the layout", layout=layout, tag_column="")

    def _update_focus_proxy(self) -> None:
        self.setFocusProxy(self.tab_widget.currentWidget())

    def _update_toolbar(self) -> None:
        config = self._state.setup
        corpus = self._state.corpus_link.content
        tagger = self._state.tagger_link.content

        if corpus:
            file_name = Path(config.corpus).name[:_MAX_FILE_NAME_LENGTH]
            self.summary_label.setText(f"{file_name}: {corpus.summary}")
        else:
            self.summary_label.setText("No corpus")
        self._tagger_label.setText(f"Tagger: {tagger.summary}" if tagger else "No tagger")
        self._update_tag_column_combo(corpus)
        self.layout_combo.setCurrentText(_LAYOUT_TITLES[config.layout])
        self.layout_combo.setVisible(bool(config.corpus))

    def _update_tag_column_combo(self, corpus: Corpus | None) -> None:
        combo = self.tag_column_combo
        combo.clear()
        if corpus:
            for name in corpus.column_names:
                if name not in _NON_TAG_COLUMNS:
                    combo.addItem(f"Tags in {name}", name)
            combo.setCurrentIndex(combo.findData(corpus.tag_column))
        combo.setVisible(combo.count() > 1)
