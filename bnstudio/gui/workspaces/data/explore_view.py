"""The Explore view: projections and clusters, as scatter plots."""

from typing import override

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox

from bnstudio.core.data.csv_writer import write_table_task
from bnstudio.core.data.table import DataTable
from bnstudio.core.errors import BnError
from bnstudio.core.exploration.projections import EXPLORATION_METHODS, MAX_COMPONENTS
from bnstudio.core.learning.options import ExploreOptions
from bnstudio.core.operations.exploration import run_exploration_task
from bnstudio.core.utils.options import get_option_fields
from bnstudio.core.utils.tasks import Task
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders, file_dialogs
from bnstudio.gui.widgets.multi_select_button import MultiSelectButton
from bnstudio.gui.widgets.options_form import set_widget_value
from bnstudio.gui.workspaces.data.base_view import DataView
lazy from bnstudio.core.exploration.pipeline import ExplorationResult
lazy from bnstudio.core.reports.exploration import build_exploration_view

_FIELDS = get_option_fields(ExploreOptions)


class ExplorationView(DataView):
    """A view whose controls edit the project's `ExploreOptions`, and whose plot reflects them."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "Exploring the data")
        self.exploration: ExplorationResult | None = None
        self._shown_options = self.options
        self._create_controls()
        self._connect_controls()

    def _create_controls(self) -> None:
        method_titles = {name: method.title for name, method in EXPLORATION_METHODS.items()}
        self.method_combo = builders.create_compact_combo(
            _FIELDS["method"].title, 18, method_titles
        )
        self.columns_button = MultiSelectButton("column")
        self.standardise_checkbox = QCheckBox(_FIELDS["standardise"].title)
        self.count_spin_box = builders.create_spin_box(
            _FIELDS["count"].title,
            0,
            MAX_COMPONENTS,
            lambda count: self._set_options(count=count or None),
            specialValueText=_FIELDS["count"].none_text,
        )
        self.colour_by_combo = builders.create_compact_combo(_FIELDS["colour_by"].title, 14)
        self.colour_by_combo.setToolTip(_FIELDS["colour_by"].description)
        self.add_controls(
            self.method_combo,
            self.columns_button,
            "Count",
            self.count_spin_box,
            self.standardise_checkbox,
            _FIELDS["colour_by"].title,
            self.colour_by_combo,
        )

        self.x_axis_combo = builders.create_compact_combo("X axis", 12)
        self.y_axis_combo = builders.create_compact_combo("Y axis", 12)
        self.add_columns_button = builders.create_push_button(
            "Add as columns…", self._save_extended_table
        )
        self.footer_layout.addLayout(
            builders.create_hbox(
                self.add_columns_button, builders.STRETCH, self.x_axis_combo, self.y_axis_combo
            )
        )

    def _connect_controls(self) -> None:
        self.method_combo.activated.connect(
            lambda: self._set_options(method=self.method_combo.currentData())
        )
        self.columns_button.selection_changed.connect(
            lambda: self._set_options(columns=self.columns_button.checked_keys)
        )
        self.standardise_checkbox.clicked.connect(
            lambda checked: self._set_options(standardise=checked)
        )
        self.colour_by_combo.activated.connect(
            lambda: self._set_options(colour_by=self.colour_by_combo.currentData())
        )
        for combo in (self.x_axis_combo, self.y_axis_combo):
            combo.activated.connect(lambda: self._set_options(axes=self._get_axes()))

    @property
    def options(self) -> ExploreOptions:
        """The project's exploration options."""
        return self.session.data_link.learning_config.explore

    @override
    def get_inputs(self) -> tuple[object, ...]:
        options = self.options
        is_supervised = EXPLORATION_METHODS[options.method].is_supervised
        class_column = options.colour_by if is_supervised else ""
        fit_options = options.method, options.columns, options.count, options.standardise
        return (*super().get_inputs(), *fit_options, class_column)

    @override
    def clear_result(self) -> None:
        super().clear_result()
        self.exploration = None

    @override
    def reset_controls(self, table: DataTable) -> None:
        usable_columns = self.get_usable_columns(table)
        self.columns_button.set_choices(usable_columns, self.options.columns)
        builders.populate_combo(
            self.colour_by_combo, {"": "(cluster, or nothing)", **usable_columns}
        )
        self._show_options()
        self.run_exploration()

    @override
    def update_content(self) -> str | None:
        # A change of colours or axes redraws the result without refitting it.
        notice = super().update_content()
        if notice is None and self._shown_options != self.options:
            self._show_options()
            if self.exploration:
                self._draw_result()
        return notice

    def run_exploration(self) -> None:
        """Start a job that fits the selected method, and plot its result."""
        table = self.session.data_link.table
        if table is None:
            return

        # The saved options may name columns that this table lacks; the controls never do.
        config = self.session.data_link.learning_config.with_options(
            "explore",
            columns=self.columns_button.checked_keys,
            count=self.count_spin_box.value() or None,
            colour_by=self.colour_by_combo.currentData(),
        )
        options = config.explore

        def explore_task() -> Task[ExplorationResult]:
            # The wrapper defers the operation's lazy imports to the worker thread.
            return (yield from run_exploration_task(table, config))

        self.exploration = None
        if EXPLORATION_METHODS[options.method].is_supervised and not options.colour_by:
            self.job_runner.discard()
            self.show_placeholder("Under Colour by, choose the column that has the class labels.")
        else:
            self.compute_result(explore_task(), self._show_result)

    def _set_options(self, **values: object) -> None:
        self.session.data_link.edit_learning_config(
            "Set up Explore", lambda config: config.with_options("explore", **values)
        )

    def _show_options(self) -> None:
        options = self.options
        self._shown_options = options
        set_widget_value(self.method_combo, options.method)
        set_widget_value(self.standardise_checkbox, options.standardise)
        set_widget_value(self.colour_by_combo, options.colour_by)
        with QSignalBlocker(self.count_spin_box):
            self.count_spin_box.setValue(options.count or 0)
        for combo, index in zip((self.x_axis_combo, self.y_axis_combo), options.axes, strict=True):
            combo.setCurrentIndex(min(index, combo.count() - 1))

    def _get_axes(self) -> tuple[int, int]:
        return self.x_axis_combo.currentIndex(), self.y_axis_combo.currentIndex()

    def _show_result(self, exploration: ExplorationResult) -> None:
        self.exploration = exploration
        for combo in (self.x_axis_combo, self.y_axis_combo):
            builders.populate_combo(combo, dict(enumerate(exploration.component_names)))
            combo.setVisible(exploration.cluster_labels is None and combo.count() > 2)
        self._show_options()
        self._draw_result()

    def _draw_result(self) -> None:
        assert self.exploration is not None
        axes = self._get_axes() if self.exploration.cluster_labels is None else (0, 1)
        colour_column = self.colour_by_combo.currentData()
        try:
            self.show_views(build_exploration_view(self.exploration, colour_column, axes))
        except BnError as error:
            self.show_placeholder(error)

    def _save_extended_table(self) -> None:
        """Write the table and the result's columns to a new file, and link the project to it."""
        exploration = self.exploration
        if exploration is None:
            return
        destination = self.session.file_dialogs.ask_save_path(
            "Save the data with the new columns", file_dialogs.TABLE_FORMATS
        )
        if not destination:
            return
        path, _ = destination

        def write_task() -> Task[None]:
            yield from write_table_task(path, exploration.extended().table)

        def link_written_file(_: object) -> None:
            if self.session.data_link.table is exploration.table:
                # Otherwise the next run would use the added columns as inputs.
                self._set_options(columns=exploration.used_columns)
                self.session.data_link.open_file(path, self.show_error, is_copy=True)

        self.session.start_write_job(path, write_task(), link_written_file)
