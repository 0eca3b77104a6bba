"""The Compare view: networks and classical models, ranked on the same cross-validation folds."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import override

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit

from bnstudio.core.data.table import DataTable
from bnstudio.core.errors import BnError
from bnstudio.core.evaluation.model_registry import MODEL_SPECS
from bnstudio.core.learning.options import CompareOptions
from bnstudio.core.reports.figures import FigureBuilder
from bnstudio.core.utils.options import get_option_fields
from bnstudio.core.utils.tasks import Task, scale_progress
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders, file_dialogs
from bnstudio.gui.widgets.multi_select_button import MultiSelectButton
from bnstudio.gui.widgets.options_form import set_widget_value
from bnstudio.gui.workspaces.data.base_view import DataView
lazy from bnstudio.core.data.csv_writer import write_table_task
lazy from bnstudio.core.data.readers import read_table
lazy from bnstudio.core.evaluation.model_comparison import ModelComparison, compare_models_task
lazy from bnstudio.core.reports import model_comparison

_FIELDS = get_option_fields(CompareOptions)
_FIGURE_TITLES = frozendict(
    {
        "picture": "Decision surface",
        "errors": "ROC and calibration, or errors",
        "odds": "Pairwise win probabilities",
        "ranking": "All the models",
    }
)


class ModelComparisonView(DataView):
    """A view that runs the comparison in the project's `CompareOptions`, on the user's request.

    The ranking is updated as each model finishes. The figure shows the selected model.
    """

    reports_cancelled_jobs = True

    def __init__(self, session: Session) -> None:
        super().__init__(session, "Comparing models")
        self.comparison: ModelComparison | None = None
        self._create_controls()
        self._create_footer()

    def _create_controls(self) -> None:
        self.target_combo = builders.create_compact_combo(_FIELDS["target"].title, 16)
        self.models_button = MultiSelectButton("model")
        folds = _FIELDS["folds"]
        assert folds.range.minimum is not None
        assert folds.range.maximum is not None
        self.folds_spin_box = builders.create_spin_box(
            folds.title,
            int(folds.range.minimum),
            int(folds.range.maximum),
            lambda _: self._store_options(),
            suffix=" folds",
        )
        metric = _FIELDS["by"]
        metric_titles = {name: f"By {title.lower()}" for name, title in metric.choices.items()}
        self.metric_combo = builders.create_compact_combo(metric.title, 11, metric_titles)
        self.compare_button = builders.create_push_button("Compare", self.run_comparison)
        self.compare_button.setProperty("primary", True)
        self.add_controls(
            "Predict",
            self.target_combo,
            self.models_button,
            self.folds_spin_box,
            self.metric_combo,
            self.compare_button,
        )

        for signal in (
            self.target_combo.activated,
            self.metric_combo.activated,
            self.models_button.selection_changed,
        ):
            signal.connect(lambda *_: self._store_options())

    def _create_footer(self) -> None:
        self.figure_combo = builders.create_compact_combo("Figure", 23, _FIGURE_TITLES)
        self.x_axis_combo = builders.create_compact_combo("X axis", 10)
        self.y_axis_combo = builders.create_compact_combo("Y axis", 10)
        self.settings_button = builders.create_push_button(
            "Settings…", lambda: HyperparameterDialog(self, self._get_selected_model()).open()
        )
        self.predict_button = builders.create_push_button(
            "Predict new rows…", self._predict_new_rows
        )

        self.footer_layout.addWidget(self.settings_button)
        self.footer_layout.addWidget(self.predict_button)
        self.footer_layout.addStretch(1)
        for combo in (self.figure_combo, self.x_axis_combo, self.y_axis_combo):
            self.footer_layout.addWidget(combo)
            combo.activated.connect(self._update_figure)
        self.result_panel.row_selected.connect(self._update_figure)

    @override
    def get_inputs(self) -> tuple[object, ...]:
        config = self.session.data_link.learning_config
        return (
            *super().get_inputs(),
            self.session.document.network,
            config.compare,
            config.fit,
            config.search,
        )

    @override
    def reset_controls(self, table: DataTable) -> None:
        options = self.session.data_link.learning_config.compare
        self.comparison = None
        builders.populate_combo(self.target_combo, self.get_usable_columns(table))
        target_index = self.target_combo.findData(options.target)
        if target_index < 0:
            target_index = self.target_combo.count() - 1
        self.target_combo.setCurrentIndex(target_index)

        model_titles = {name: spec.title for name, spec in MODEL_SPECS.items()}
        self.models_button.set_choices(model_titles, options.models)
        with QSignalBlocker(self.folds_spin_box):
            self.folds_spin_box.setValue(options.folds)
        set_widget_value(self.metric_combo, options.by)
        self.show_placeholder(
            "Choose the column to predict, and press Compare.\nEvery model is tuned and tested "
            "on the same folds."
        )

    @override
    def clear_result(self) -> None:
        super().clear_result()
        self.comparison = None

    def _store_options(self) -> None:
        saved_models = self.session.data_link.learning_config.compare.models
        models = self.models_button.checked_keys
        values = {
            "target": self.target_combo.currentData() or "",
            "models": saved_models if set(saved_models) == set(models) else models,
            "folds": self.folds_spin_box.value(),
            "by": self.metric_combo.currentData(),
        }
        self.session.data_link.edit_learning_config(
            "Set up the comparison", lambda config: config.with_compare_options(**values)
        )

    def run_comparison(self) -> None:
        """Store the controls' values in the project, and start the comparison."""
        table = self.session.data_link.table
        if table is None:
            return
        self._store_options()
        config = self.session.data_link.learning_config
        network = self.session.document.network

        def compare_task() -> Task[ModelComparison]:
            # Load the slow reporting module on the worker, before the main thread needs it.
            import_module("bnstudio.core.reports.model_comparison")
            return (yield from compare_models_task(table, config, network))

        self.comparison = None
        self.compute_result(
            compare_task(),
            on_done=self._show_comparison,
            on_progress=lambda progress: self._show_comparison(progress.partial_result),
        )

    def _show_comparison(self, comparison: object) -> None:
        """Show a partial or final result. Other progress values are ignored."""
        if not isinstance(comparison, ModelComparison) or comparison is self.comparison:
            return
        selected_model = self._get_selected_model() if self.comparison else ""
        self.comparison = comparison
        self._populate_axis_combos(comparison)
        view = model_comparison.build_comparison_view(comparison)
        self.show_views(replace(view, get_row_figure_builder=self._prepare_figure))

        table_view = self.result_panel.table_views[0]
        if table_view.hasFocus():
            model_names = [score.name for score in comparison.scores]
            table_view.selectRow(model_names.index(selected_model) if selected_model else 0)
        elif not self.job_runner.is_running:
            table_view.selectRow(0)

    def _populate_axis_combos(self, comparison: ModelComparison) -> None:
        """List the features, keeping each selection if possible. The default is the top two."""
        names = comparison.prediction_problem.ranked_feature_names
        for default_index, combo in enumerate((self.x_axis_combo, self.y_axis_combo)):
            previous_name = combo.currentData()
            builders.populate_combo(combo, {name: name for name in names})
            if previous_name not in names:
                combo.setCurrentIndex(min(default_index, len(names) - 1))

    def _get_selected_model(self) -> str:
        """Return the name of the model in the selected row, or else of the best model."""
        assert self.comparison is not None
        ranked_names = [score.name for score in self.comparison.scores]
        # One row without a model separates the ranked models from the skipped ones.
        names_by_row = [*ranked_names, "", *self.comparison.skip_reasons]
        row = self.result_panel.table_views[0].currentIndex().row()
        if 0 <= row < len(names_by_row) and names_by_row[row]:
            return names_by_row[row]
        return names_by_row[0]

    def _prepare_figure(self, row: int) -> FigureBuilder:
        comparison = self.comparison
        assert comparison is not None
        model_name = self._get_selected_model()
        kind = self.figure_combo.currentData()

        if kind == "ranking" or row >= len(comparison.scores):
            return model_comparison.prepare_ranking_figure(comparison)
        if kind == "picture":
            features = (self.x_axis_combo.currentData(), self.y_axis_combo.currentData())
            return model_comparison.prepare_decision_surface_figure(
                comparison, model_name, features
            )
        if kind == "errors":
            return model_comparison.prepare_prediction_error_figure(comparison, model_name)
        return model_comparison.prepare_win_probability_figure(comparison, model_name)

    def _update_figure(self) -> None:
        for combo in (self.x_axis_combo, self.y_axis_combo):
            combo.setEnabled(self.figure_combo.currentData() == "picture")
        self.result_panel.update_figure()

    def _predict_new_rows(self) -> None:
        """Ask for an input and an output file, and write the selected model's predictions."""
        comparison = self.comparison
        model_name = self._get_selected_model()
        dialogs = self.session.file_dialogs
        input_path = dialogs.ask_open_path("The new rows", file_dialogs.DATA_FILTER)
        if not comparison or not input_path:
            return
        destination = dialogs.ask_save_path("Save the predictions", file_dialogs.TABLE_FORMATS)
        if not destination:
            return
        if comparison is not self.comparison:
            self.show_error(BnError("The data changed, so nothing was predicted. Compare again."))
            return

        output_path, _ = destination
        self.session.start_write_job(
            output_path,
            _write_predictions_task(comparison, model_name, input_path, output_path),
            lambda warnings: self.session.messages.show_warnings(self.message_topic, warnings),
        )


def _write_predictions_task(
    comparison: ModelComparison, model_name: str, input_path: Path, output_path: Path
) -> Task[tuple[str, ...]]:
    """Write predictions for the rows in `input_path`, and return the warnings."""
    prediction_task = comparison.predict_task(model_name, read_table(input_path))
    predictions = yield from scale_progress(prediction_task, 0, 2)
    yield from scale_progress(write_table_task(output_path, predictions.table), 1, 2)
    return predictions.warnings


class HyperparameterDialog(QDialog):
    """A dialog that fixes some of a model's hyperparameters, and then repeats the comparison."""

    def __init__(self, view: ModelComparisonView, model_name: str) -> None:
        super().__init__(view)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._view = view
        self._data_link = view.session.data_link
        self._model_name = model_name
        spec = MODEL_SPECS[model_name]
        self.setWindowTitle(spec.title)

        form = QFormLayout(horizontalSpacing=14)
        saved_values = self._data_link.learning_config.compare.fixed.get(model_name, {})
        self.fields: dict[str, QLineEdit] = {}
        for name, hyperparameter in spec.hyperparameters.items():
            alternatives = list(hyperparameter.named_values)
            if hyperparameter.max_value:
                alternatives.insert(0, "automatic")
            self.fields[name] = builders.configure_widget(
                QLineEdit(str(saved_values.get(name, ""))),
                hyperparameter.label,
                placeholderText=" or ".join(alternatives),
                minimumWidth=300,
            )
            form.addRow(hyperparameter.label, self.fields[name])

        help_label = builders.create_label(
            "A hyperparameter that is left blank is tuned on the training rows of each fold.",
            "muted",
            word_wrap=True,
        )
        self.error_label = builders.create_label(role="danger", word_wrap=True)
        buttons, _ = builders.create_dialog_buttons(self, "Compare again")
        self.setLayout(builders.create_vbox(help_label, form, self.error_label, buttons, margin=14))

    @override
    def accept(self) -> None:
        values = self._read_values()
        try:
            MODEL_SPECS[self._model_name].parse_hyperparameters(values)
        except BnError as error:
            self.error_label.setText(str(error))
            return

        values_by_model = self._data_link.learning_config.compare.fixed | {self._model_name: values}
        fixed = {name: entries for name, entries in values_by_model.items() if entries}
        self._data_link.edit_learning_config(
            "Set up a model", lambda config: config.with_compare_options(fixed=fixed)
        )
        super().accept()
        self._view.run_comparison()

    def _read_values(self) -> dict[str, float | str]:
        """Return the non-empty fields as text. An unedited value keeps its saved type."""
        saved_values = self._data_link.learning_config.compare.fixed.get(self._model_name, {})
        values: dict[str, float | str] = {}
        for name, field in self.fields.items():
            text = field.text().strip()
            if text:
                is_unchanged = text == str(saved_values.get(name, ""))
                values[name] = saved_values[name] if is_unchanged else text
        return values
