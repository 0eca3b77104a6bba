"""The dialog that edits a project's `LearningConfig` before a learning job starts."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, override

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QDialog, QListWidget, QWidget

from bnstudio.core.errors import BnError
from bnstudio.core.learning.options import LearningConfig, SearchOptions
from bnstudio.gui.state.session import Session
from bnstudio.gui.state.staleness import reject_when_stale
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.options_form import OptionsForm, create_choice_combo

_MAX_NODE_COMBO_WIDTH = 150


class LearningConfigDialog(QDialog):
    """A dialog whose fields edit the project's `LearningConfig`.

    The caller adds fields and then opens it. Accepting it writes only the changed fields to the
    project, and then calls `on_accept`. It stays open while the data are reloaded, and closes if
    the table's columns or the network's nodes change.

    Attributes
    ----------
    fields
        The input widgets, by name.
    value_getters
        A function that returns each edited option's value. The key is "section.option", or a bare
        name that `LearningConfig.with_values` accepts.
    """

    def __init__(
        self,
        session: Session,
        title: str,
        description: str,
        on_accept: Callable[[LearningConfigDialog], object],
    ) -> None:
        super().__init__(session.central_widget)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self._session = session
        self._on_accept = on_accept
        self._initial_config = session.data_link.learning_config
        self._has_been_shown = False

        self.form_layout = OptionsForm()
        self.fields = self.form_layout.widgets
        self.value_getters = self.form_layout.value_getters
        self.body_layout = builders.create_hbox(self.form_layout, spacing=24)
        self.error_label = builders.create_label(role="danger", word_wrap=True)
        self.error_label.hide()
        description_label = builders.create_label(description, "muted", word_wrap=True)
        buttons, self._accept_button = builders.create_dialog_buttons(self, title)
        layout = builders.create_vbox(
            description_label, self.body_layout, self.error_label, buttons, margin=14, spacing=12
        )
        self.setLayout(layout)

        table = session.data_link.table
        self._initial_column_names = list(table.columns) if table else []
        reject_when_stale(self, session, self._get_offered_names)
        session.data_link.changed.connect(self._show_data_status)

    def add_option_fields(self, *names: str) -> None:
        """Add fields for options of the sections "fit", "search" and "together"."""
        for name in names:
            section = self._initial_config.find_section(name)
            assert section is not None, name
            self.form_layout.add_field(getattr(self._initial_config, section), name)

    def add_choice_field(
        self, name: str, label: str, values: Sequence[object], texts: Sequence[str]
    ) -> QComboBox:
        """Add a combo box that is not saved. `on_accept` can read it as ``fields[name]``."""
        combo = create_choice_combo(label, dict(zip(values, texts, strict=True)))
        self.fields[name] = combo
        self.form_layout.addRow(label, combo)
        return combo

    def add_section_option_field(
        self, name: str, label: str, choices: Mapping[Any, str], section: str, option: str
    ) -> QComboBox:
        """Add a combo box, ``fields[name]``, for `option` of a `section` such as "validate"."""
        options = getattr(self._initial_config, section)
        combo: QComboBox = self.form_layout.add_field(
            options, option, key=f"{section}.{option}", title=label, choices=choices
        )
        self.fields[name] = combo
        return combo

    def add_structure_search_fields(self, node_names: Sequence[str]) -> None:
        """Add the fields for structure learning. `node_names` are the nodes that can be chosen."""
        search = self._initial_config.search
        target_choices = {"": "None"} | {name: name for name in node_names}
        # A saved target stays selectable even if the data no longer have it.
        target_choices.setdefault(search.target, search.target)

        form = self.form_layout
        form.add_fields(search, "method", "score")
        form.add_field(search, "target", choices=target_choices)
        form.add_fields(search, "from_present", "continuous", "max_parents", "favour")
        form.add_fields(search, "arc_penalty", "equivalent_sample_size", "alpha", "bootstrap")
        form.add_fields(self._initial_config.fit, "smoothing", "seed")

        constraint_editor = ArcConstraintEditor(search, node_names)
        self.body_layout.addWidget(constraint_editor)
        self.fields.update(constraint_editor.controls)
        for kind in ("required", "forbidden"):
            self.value_getters[kind] = partial(constraint_editor.get_arcs, kind)

    @override
    def showEvent(self, event: QShowEvent) -> None:
        # What the caller preselected before opening the dialog is not a change by the user.
        if not self._has_been_shown:
            self._has_been_shown = True
            self.form_layout.mark_unchanged()
        super().showEvent(event)

    @override
    def accept(self) -> None:
        data_link = self._session.data_link
        if data_link.table is None:
            return

        try:
            config = self._apply_changes(data_link.learning_config)
        except BnError as error:
            self._show_error(str(error))
            return

        data_link.edit_learning_config("Set up learning", lambda _: config)
        self._on_accept(self)
        super().accept()

    def _apply_changes(self, config: LearningConfig) -> LearningConfig:
        for key, value in self.form_layout.get_changed_values().items():
            section, _, name = key.rpartition(".")
            if section:
                config = config.with_options(section, **{name: value})
            else:
                config = config.with_values(**{name: value})
        return config

    def _get_offered_names(self) -> tuple[object, ...]:
        """Return the column and node names. They do not change while the data are reloaded."""
        table = self._session.data_link.table
        column_names = self._initial_column_names if table is None else list(table.columns)
        return column_names, list(self._session.document.network)

    def _show_data_status(self) -> None:
        data_link = self._session.data_link
        self._accept_button.setEnabled(data_link.table is not None)
        self._show_error(str(data_link.error or ""))

    def _show_error(self, message: str) -> None:
        self.error_label.setText(message)
        self.error_label.setVisible(bool(message))


class ArcConstraintEditor(QWidget):
    """An editor for the arcs that structure learning must include or exclude.

    Attributes
    ----------
    controls
        The combo boxes "parent" and "child", and the buttons "require", "forbid" and "remove".
    """

    def __init__(self, options: SearchOptions, node_names: Sequence[str]) -> None:
        super().__init__()
        self._kind_by_arc = dict.fromkeys(options.required, "required")
        self._kind_by_arc.update(dict.fromkeys(options.forbidden, "forbidden"))

        self._parent_combo = _create_node_combo("Parent", node_names)
        self._child_combo = _create_node_combo("Child", node_names)
        self._child_combo.setCurrentIndex(min(1, len(node_names) - 1))
        self._arc_list = builders.configure_widget(QListWidget(), "Required and forbidden arcs")
        buttons = {
            "require": builders.create_push_button("Require", partial(self._add_arc, "required")),
            "forbid": builders.create_push_button("Forbid", partial(self._add_arc, "forbidden")),
            "remove": builders.create_push_button("Remove", self._remove_selected_arc),
        }
        self.controls = {"parent": self._parent_combo, "child": self._child_combo, **buttons}

        layout = builders.create_vbox(
            builders.create_label("Constraints", "strong"),
            builders.create_hbox(self._parent_combo, builders.create_label("→"), self._child_combo),
            builders.create_hbox(*buttons.values()),
            self._arc_list,
            builders.create_label("Tiers are among each column's settings.", "muted"),
        )
        self.setLayout(layout)
        self._update_arc_list()

    def get_arcs(self, kind: str) -> list[tuple[str, str]]:
        """Return the arcs of one `kind`, "required" or "forbidden"."""
        return [arc for arc, arc_kind in self._kind_by_arc.items() if arc_kind == kind]

    def _add_arc(self, kind: str) -> None:
        arc = (self._parent_combo.currentText(), self._child_combo.currentText())
        self._kind_by_arc[arc] = kind
        self._update_arc_list()

    def _remove_selected_arc(self) -> None:
        row = self._arc_list.currentRow()
        if row >= 0:
            arc = list(self._kind_by_arc)[row]
            del self._kind_by_arc[arc]
            self._update_arc_list()

    def _update_arc_list(self) -> None:
        self._arc_list.clear()
        for (parent, child), kind in self._kind_by_arc.items():
            self._arc_list.addItem(f"{parent} → {child}: {kind}")


def _create_node_combo(title: str, node_names: Sequence[str]) -> QComboBox:
    combo = builders.configure_widget(QComboBox(), title, maximumWidth=_MAX_NODE_COMBO_WIDTH)
    combo.addItems(list(node_names))
    return combo
