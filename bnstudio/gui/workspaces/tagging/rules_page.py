"""The "Map to states" page, which edits the rules that map tagged spans to findings."""

from collections.abc import Sequence
from typing import override

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QComboBox, QLayout, QLineEdit

from bnstudio.core.tagging.options import Rule
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.result_table import ResultTableView
from bnstudio.gui.workspaces.tagging.base_page import TaggingPage
from bnstudio.gui.workspaces.tagging.token_view import collect_labels

_ANY_TAG_TEXT = "(any tag)"
_HELP_TEXT = (
    "A span with the tag, and with all the words in any order, is a finding. Commas separate "
    "alternatives, and * stands for any letters. For each node, the rule with most words wins."
)


class RulesPage(TaggingPage):
    """A form that adds, changes or removes a rule, above the table of the project's rules."""

    def __init__(self, session: Session) -> None:
        self.rule_table = ResultTableView("Rules")
        self.tag_combo = _create_combo("Tag")
        self.node_combo = _create_combo("Node")
        self.state_combo = _create_combo("State")
        self.phrase_field = builders.configure_widget(
            QLineEdit(), "Words", placeholderText="Words, such as: leak*, oil dark"
        )
        self.add_button = builders.create_push_button("Add", self._add_rule)
        self.change_button = builders.create_push_button("Change", self._change_rule)
        self.remove_button = builders.create_push_button("Remove", self._remove_rule)
        super().__init__(session, self._create_layout())

        self._rules: tuple[Rule, ...] = ()
        self._update_rule_table()
        self.node_combo.currentIndexChanged.connect(self._update_state_combo)
        self.phrase_field.returnPressed.connect(self.add_button.click)
        self.rule_table.selectionModel().currentRowChanged.connect(self._fill_form)

    @override
    def update_content(self) -> str | None:
        network = self.session.document.network
        rules = self.tagging_state.setup.rules

        rule_tags = [rule.tag or _ANY_TAG_TEXT for rule in rules]
        unique_tags = dict.fromkeys([*self._get_labels(), *rule_tags, _ANY_TAG_TEXT])
        _set_combo_items(self.tag_combo, list(unique_tags))
        _set_combo_items(self.node_combo, list(network))
        self._update_state_combo()

        if rules != self._rules:
            self._rules = rules
            self._update_rule_table()
        return None if network else "Rules map text to nodes, so add some nodes first."

    def _create_layout(self) -> QLayout:
        form_row = builders.create_hbox(
            self.tag_combo,
            self.phrase_field,
            builders.create_label("→"),
            self.node_combo,
            builders.create_label("="),
            self.state_combo,
            self.add_button,
            self.change_button,
            self.remove_button,
        )
        help_label = builders.create_label(_HELP_TEXT, "muted", word_wrap=True)
        return builders.create_vbox(help_label, form_row, self.rule_table, spacing=10)

    def _get_labels(self) -> list[str]:
        """Return the tagger's labels or, without a tagger, those of the corpus."""
        tagger = self.tagging_state.tagger_link.content
        corpus = self.tagging_state.corpus_link.content
        if tagger:
            return collect_labels(tagger.tags, tagger.scheme)
        if corpus:
            return collect_labels(corpus.tag_counts, corpus.scheme)
        return []

    def _add_rule(self) -> None:
        self._replace_rule("Add a rule", len(self._rules), self._read_form())

    def _change_rule(self) -> None:
        self._replace_rule("Change a rule", self.rule_table.currentIndex().row(), self._read_form())

    def _remove_rule(self) -> None:
        self._replace_rule("Remove a rule", self.rule_table.currentIndex().row(), None)

    def _replace_rule(self, undo_text: str, row: int, rule: Rule | None) -> None:
        """Replace the rule at `row` with `rule`. None removes it; a `row` past the end appends."""
        if rule is not None and not (rule.tag or rule.phrase):
            self.session.messages.show_notice("A rule needs a tag, some words, or both.", "warning")
            return

        replacement = [] if rule is None else [rule]
        rules = [*self._rules[:row], *replacement, *self._rules[row + 1 :]]
        if self.tagging_state.edit_setup(undo_text, rules=rules):
            self.refresh()
            self.rule_table.selectRow(min(row, len(self._rules) - 1))

    def _read_form(self) -> Rule:
        tag = self.tag_combo.currentText()
        return Rule(
            tag="" if tag == _ANY_TAG_TEXT else tag,
            phrase=self.phrase_field.text().strip(),
            node=self.node_combo.currentText(),
            state=self.state_combo.currentText(),
        )

    def _fill_form(self, index: QModelIndex) -> None:
        self.change_button.setEnabled(index.isValid())
        self.remove_button.setEnabled(index.isValid())
        if index.isValid():
            rule = self._rules[index.row()]
            self.tag_combo.setCurrentText(rule.tag or _ANY_TAG_TEXT)
            self.phrase_field.setText(rule.phrase)
            self.node_combo.setCurrentText(rule.node)
            self.state_combo.setCurrentText(rule.state)

    def _update_rule_table(self) -> None:
        rows = [
            (rule.tag or _ANY_TAG_TEXT, rule.phrase, rule.node, rule.state) for rule in self._rules
        ]
        self.rule_table.show_rows(["Tag", "Words", "Node", "State"], len(rows), rows.__getitem__)
        self._fill_form(QModelIndex())

    def _update_state_combo(self) -> None:
        network = self.session.document.network
        node_name = self.node_combo.currentText()
        states = network[node_name].states if node_name in network else ()
        _set_combo_items(self.state_combo, states)


def _create_combo(accessible_name: str) -> QComboBox:
    return builders.configure_widget(
        QComboBox(), accessible_name, minimumWidth=150, maximumWidth=220
    )


def _set_combo_items(combo: QComboBox, texts: Sequence[str]) -> None:
    """Replace the items if they differ from `texts`, keeping the selection if possible."""
    current_texts = [combo.itemText(index) for index in range(combo.count())]
    if list(texts) == current_texts:
        return
    selected_text = combo.currentText()
    combo.clear()
    combo.addItems(list(texts))
    combo.setCurrentText(selected_text)
