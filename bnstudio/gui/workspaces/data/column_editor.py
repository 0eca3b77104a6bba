"""The panel that edits a column's settings, and lists its states with their counts."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QScrollArea

from bnstudio.core.data.column_summary import ColumnSummary
from bnstudio.core.data.settings import (
    DEFAULT_COLUMN_SETTINGS,
    DEFAULT_NA_VALUES,
    ColumnSettings,
    DiscretisationOptions,
)
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.utils.formatting import format_count
from bnstudio.core.utils.number_parsing import format_exact_number, parse_number_list
from bnstudio.core.utils.options import OptionField, get_option_fields, replace_options
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.fields import CommitLineEdit
from bnstudio.gui.workspaces.data.recode_dialog import RecodeDialog

_COLUMN_FIELDS = get_option_fields(ColumnSettings)
_BIN_FIELDS = get_option_fields(DiscretisationOptions)
# The usual values. A saved value outside them is added to its combo box when it is shown.
_BIN_COUNT_CHOICES = frozendict({count: str(count) for count in range(2, 21)})
_TIER_CHOICES = frozendict({tier: str(tier) if tier else "None" for tier in range(10)})
_MAX_LISTED_STATES = 12
_MAX_STATE_LENGTH = 30


class ColumnEditor(QScrollArea):
    """A form that shows one column's `ColumnSettings`, and edits those of all selected columns."""

    def __init__(self, session: Session) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("Settings of the column")
        self._session = session
        self._column_name = ""
        self._selected_names: list[str] = []

        self.heading_label = builders.create_label(role="strong", word_wrap=True)
        self.remarks_label = builders.create_label(role="approximate", word_wrap=True)
        self._states_label = builders.create_label(role="muted", word_wrap=True)
        self.keep_case_checkbox = QCheckBox(_COLUMN_FIELDS["keep_case"].title)
        self.keep_case_checkbox.clicked.connect(
            lambda checked: self._update_settings(keep_case=checked)
        )
        self.recode_button = builders.create_push_button("Recode values…", self._open_recode_dialog)
        self._form = QFormLayout()
        self._add_form_rows()

        layout = builders.create_vbox(
            self.heading_label,
            self._form,
            self.keep_case_checkbox,
            self.recode_button,
            self.remarks_label,
            self._states_label,
            builders.STRETCH,
            margin=8,
        )
        self.setWidget(builders.create_container(layout))

    def show_column(self, summary: ColumnSummary, selected_names: list[str]) -> None:
        """Show the column of `summary`. Edits then apply to all the columns `selected_names`."""
        self._column_name = summary.name
        self._selected_names = selected_names
        settings = self._get_settings()
        self._show_summary(summary)
        self._populate_name_combos(settings)
        self._show_settings(settings)

        is_numeric = summary.uses_number_settings
        bin_method = settings.bins.method if is_numeric else None
        self._form.setRowVisible(self.node_combo, len(selected_names) == 1)
        self._form.setRowVisible(self.decimal_mark_combo, is_numeric)
        self._form.setRowVisible(self.discretisation_combo, is_numeric)
        self._form.setRowVisible(self.bin_count_combo, bin_method in ("quantile", "width"))
        self._form.setRowVisible(self.target_column_combo, bin_method == "supervised")
        self._form.setRowVisible(self.bin_edges_field, bin_method == "edges")

    def _add_form_rows(self) -> None:
        self.role_combo = self._add_combo(_COLUMN_FIELDS["role"], self._update_settings)
        self.node_combo = self._add_combo(_COLUMN_FIELDS["node"], self._update_settings)
        self.missing_codes_field = self._add_line_edit(
            _COLUMN_FIELDS["missing"], self._set_missing_codes
        )
        self.decimal_mark_combo = self._add_combo(_COLUMN_FIELDS["decimal"], self._update_settings)
        self.discretisation_combo = self._add_combo(
            _BIN_FIELDS["method"], self._update_discretisation
        )
        self.bin_count_combo = self._add_combo(
            _BIN_FIELDS["count"], self._update_discretisation, _BIN_COUNT_CHOICES
        )
        self.target_column_combo = self._add_combo(
            _BIN_FIELDS["against"], self._update_discretisation
        )
        self.bin_edges_field = self._add_line_edit(_BIN_FIELDS["edges"], self._set_bin_edges)
        self.bin_edges_field.setPlaceholderText("such as 18; 40; 65")
        self.tier_combo = self._add_combo(
            _COLUMN_FIELDS["tier"], self._update_settings, _TIER_CHOICES
        )

    def _add_combo(
        self,
        field: OptionField,
        set_options: Callable[..., None],
        choices: Mapping[Any, str] | None = None,
    ) -> QComboBox:
        """Add a combo box that passes its value to `set_options`, as the keyword `field.name`."""
        combo = builders.create_compact_combo(field.title, 10, choices or field.choices)
        combo.setToolTip(field.description)
        combo.activated.connect(lambda: set_options(**{field.name: combo.currentData()}))
        self._form.addRow(field.title, combo)
        return combo

    def _add_line_edit(
        self, field: OptionField, on_commit: Callable[[str], None]
    ) -> CommitLineEdit:
        line_edit = CommitLineEdit(field.title, on_commit)
        self._form.addRow(field.title, line_edit)
        return line_edit

    def _show_summary(self, summary: ColumnSummary) -> None:
        heading = summary.name
        other_count = len(self._selected_names) - 1
        if other_count:
            heading += f" and {format_count(other_count, 'other')}"
        self.heading_label.setText(heading)
        self.remarks_label.setText("\n".join(summary.warnings))

        state_counts = list(zip(summary.states, summary.state_counts, strict=True))
        lines = [
            f"{state[:_MAX_STATE_LENGTH]}: {count:,}"
            for state, count in state_counts[:_MAX_LISTED_STATES]
        ]
        self._states_label.setText("\n".join(lines))

    def _populate_name_combos(self, settings: ColumnSettings) -> None:
        node_names = [settings.node, *self._session.document.network]
        node_choices = {name: name for name in node_names if name}
        builders.populate_combo(self.node_combo, {"": "By its name", **node_choices})

        table = self._session.data_link.table
        column_names = table.columns if table else ()
        column_choices = {name: name for name in column_names if name != self._column_name}
        builders.populate_combo(self.target_column_combo, {"": "Choose…", **column_choices})

    def _show_settings(self, settings: ColumnSettings) -> None:
        bins = settings.bins
        for combo, value in (
            (self.role_combo, settings.role),
            (self.node_combo, settings.node),
            (self.decimal_mark_combo, settings.decimal),
            (self.tier_combo, settings.tier),
            (self.discretisation_combo, bins.method),
            (self.bin_count_combo, bins.count),
            (self.target_column_combo, bins.against),
        ):
            if combo.findData(value) < 0:
                combo.addItem(str(value), value)
            combo.setCurrentIndex(combo.findData(value))

        missing_codes = DEFAULT_NA_VALUES if settings.missing is None else settings.missing
        self.missing_codes_field.set_committed_text(", ".join(missing_codes))
        self.bin_edges_field.set_committed_text("; ".join(map(format_exact_number, bins.edges)))
        self.keep_case_checkbox.setChecked(settings.keep_case)

    def _get_settings(self) -> ColumnSettings:
        config = self._session.data_link.learning_config
        return config.columns.get(self._column_name, DEFAULT_COLUMN_SETTINGS)

    def _edit_columns(
        self, names: Sequence[str], get_changes: Callable[[ColumnSettings], Mapping[str, object]]
    ) -> None:
        """Apply ``get_changes(settings)`` to each of the columns `names`, as one undo step."""

        def edit_config(config: LearningConfig) -> LearningConfig:
            for name in names:
                settings = config.columns.get(name, DEFAULT_COLUMN_SETTINGS)
                config = config.with_column(name, **get_changes(settings))
            return config

        self._session.data_link.edit_learning_config("Set up column", edit_config)

    def _update_settings(self, **values: object) -> None:
        self._edit_columns(self._selected_names, lambda _: values)

    def _set_missing_codes(self, text: str) -> None:
        self._update_settings(missing=[code.strip() for code in text.split(",") if code.strip()])

    def _update_discretisation(self, **values: object) -> None:
        self._edit_columns(
            self._selected_names,
            lambda settings: {"bins": replace_options(settings.bins, **values)},
        )

    def _set_bin_edges(self, text: str) -> None:
        def get_changes(settings: ColumnSettings) -> dict[str, object]:
            # Parsing inside the edit reports invalid text as the edit's error.
            return {"bins": replace_options(settings.bins, edges=parse_number_list(text))}

        self._edit_columns(self._selected_names, get_changes)

    def _open_recode_dialog(self) -> None:
        if self._session.data_link.table is None:
            return
        initial_recode = self._get_settings().recode
        selected_names = self._selected_names

        def apply_recode(recode: Mapping[str, str]) -> None:
            def get_changes(settings: ColumnSettings) -> dict[str, object]:
                # Each column keeps the entries that the dialog was not given.
                other_entries = {
                    value: replacement
                    for value, replacement in settings.recode.items()
                    if value not in initial_recode
                }
                return {"recode": {**other_entries, **recode}}

            self._edit_columns(selected_names, get_changes)

        RecodeDialog(self._session, self._column_name, initial_recode, apply_recode).open()
