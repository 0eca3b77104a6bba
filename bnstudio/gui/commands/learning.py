"""The commands that open data and learn from it. The learning modules are imported lazily."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bnstudio.core import formats
from bnstudio.core.data.csv_writer import write_table_task
from bnstudio.core.data.encoding import match_columns
from bnstudio.core.data.table import DataTable
from bnstudio.core.errors import BnError
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.model.network import Network
from bnstudio.core.operations.learning import apply_learned_structure
from bnstudio.core.project.project import Project
from bnstudio.core.reports.convergence import build_likelihood_figure
from bnstudio.core.reports.cross_validation import build_validation_figure
from bnstudio.core.utils.tasks import Progress, Task, scale_progress
from bnstudio.gui.analyses.learning import LikelihoodTracePanel, ValidationPanel
from bnstudio.gui.analyses.tabs import AnalysisTabWidget
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.commands.navigator import Navigator
from bnstudio.gui.state.job_runner import LatestJobRunner
from bnstudio.gui.state.staleness import IsCurrent, StalenessWatcher, capture_inputs
from bnstudio.gui.widgets import file_dialogs
from bnstudio.gui.workspaces.data.learning_dialogs import LearningConfigDialog
from bnstudio.gui.workspaces.data.multi_output_dialog import MultiOutputDialog
from bnstudio.gui.workspaces.data.structure_review import StructureReviewPage
lazy from bnstudio.core.evaluation.cross_validation import cross_validate_task
lazy from bnstudio.core.evaluation.metrics import ValidationResult
lazy from bnstudio.core.evaluation.prediction import (
    AugmentedTable,
    PredictionResult,
    impute_missing_values_task,
    predict_target_task,
)
lazy from bnstudio.core.learning.parameters.discrete_em import FitResult
lazy from bnstudio.core.learning.pipeline import (
    compute_bayes_factor_task,
    fit_accepted_arcs_task,
    fit_parameters_task,
    learn_network_task,
)
lazy from bnstudio.core.learning.structure.learner import Arc, StructureResult
lazy from bnstudio.core.tagging.multi_output import predict_multi_output_task

type _ExtendTable = Callable[[Network, DataTable, LearningConfig], Task[AugmentedTable]]

_FOLD_COUNTS = (5, 10, 2, 3, 20)
_MAX_COMPARISON_WARNINGS = 3


class _PendingReview(NamedTuple):
    """A learned structure that awaits the user's review, and the inputs of its search."""

    network: Network
    table: DataTable
    config: LearningConfig
    result: StructureResult


class LearningCommands:
    """The commands of the Learn menu. Starting a fit or a search discards the one in progress."""

    def __init__(
        self, canvas: CanvasView, navigator: Navigator, analysis_tabs: AnalysisTabWidget
    ) -> None:
        self._canvas = canvas
        self._navigator = navigator
        self._analysis_tabs = analysis_tabs
        self._session = canvas.session
        self._document = canvas.session.document
        self.review_page = StructureReviewPage(self._apply_reviewed_arcs, self._leave_review)
        self._runner = LatestJobRunner(self._session.jobs)
        self._export_watcher = StalenessWatcher(
            self._session, canvas, lambda: self._session.messages.dismiss("written")
        )
        self._pending_review: _PendingReview | None = None
        self._run_watcher = StalenessWatcher(self._session, canvas, self._invalidate_run)
        self._document.replaced.connect(lambda: self._session.messages.dismiss("learning"))

    def choose_data_file(self) -> None:
        """Ask for a data file, and open it."""
        path = self._session.file_dialogs.ask_open_path(
            "Open data", file_dialogs.DATA_FILTER, record_as_input=False
        )
        if path:
            self.open_data_file(path)

    def open_data_file(self, path: Path) -> None:
        """Link the data file at `path` to the project, and show the Data page."""
        if not self._navigator.has_project():
            self._document.reset(Project())
        for topic in ("learning", "written"):
            self._session.messages.dismiss(topic)
        self._session.data_link.open_file(path, self._show_error)
        self._navigator.show_page(self._navigator.data_workspace)

    def open_fit_dialog(self) -> None:
        """Open the dialog that starts parameter learning."""
        description = (
            "Fit the CPTs of the unlocked nodes, by EM if there are missing values or hidden nodes."
        )
        dialog = LearningConfigDialog(
            self._session, "Fit parameters", description, lambda _: self._start_fit()
        )
        option_names = ["smoothing", "prior_weight", "max_iterations", "restarts", "seed"]
        if self._document.network.has_continuous_nodes:
            option_names.append("variance_floor")
        dialog.add_option_fields(*option_names)
        dialog.open()

    def open_structure_dialog(self) -> None:
        """Open the dialog that starts structure learning."""
        description = "Search for arcs. You will see each change before it is made."
        dialog = LearningConfigDialog(
            self._session, "Learn structure", description, lambda _: self._start_search()
        )
        dialog.add_structure_search_fields(self._list_variable_names())
        dialog.open()

    def open_validation_dialog(self) -> None:
        """Open the dialog that starts cross-validation."""
        description = "Predict each fold of the rows from a model trained on the other folds."
        dialog = LearningConfigDialog(
            self._session, "Cross-validate", description, self._start_validation
        )

        targets = {name: name for name in self._list_variable_names()}
        dialog.add_section_option_field("target", "Target", targets, "validate", "target")

        models = {False: "Learned afresh, with its bins"}
        if self._document.network:
            models[True] = "These arcs, refitted"
        dialog.add_section_option_field("model", "Model", models, "validate", "refit")

        fold_counts = (*_FOLD_COUNTS, self._get_config().validate.folds)
        fold_labels = {count: str(count) for count in fold_counts}
        dialog.add_section_option_field("folds", "Folds", fold_labels, "validate", "folds")
        dialog.open()

    def open_prediction_dialog(self) -> None:
        """Open the dialog that predicts a target node for every row."""

        def start_prediction(dialog: LearningConfigDialog) -> None:
            target = dialog.fields["node"].currentData()
            self.export_extended_table(partial(predict_target_task, target=target))

        description = "Write the data with a prediction and its probabilities for each row."
        dialog = LearningConfigDialog(self._session, "Predict", description, start_prediction)
        targets = {name: name for name in self._document.network}
        target_combo = dialog.add_section_option_field(
            "node", "Target", targets, "predict", "target"
        )
        if node := self._session.selection.single_node:
            target_combo.setCurrentText(node.name)
        dialog.open()

    def open_multi_output_dialog(self) -> None:
        """Open the dialog that predicts several columns jointly."""

        def start_prediction(_: LearningConfigDialog) -> None:
            self.export_extended_table(
                lambda _, table, config: predict_multi_output_task(table, config)
            )

        MultiOutputDialog(self._session, list(self._get_table().columns), start_prediction).open()

    def impute_missing_values(self) -> None:
        """Ask for a path, and write the data with its missing values imputed."""
        self.export_extended_table(impute_missing_values_task)

    def compare_with_network(self) -> None:
        """Ask for another network, and show the Bayes factor between the two on the data."""
        path = self._session.file_dialogs.ask_open_path("Compare with", file_dialogs.NETWORK_FILTER)
        if path is None or not self._require_table():
            return

        network = self._document.network
        table = self._get_table()
        config = self._get_config()

        def compare_networks_task() -> Task[str]:
            other_network = formats.load(path).network
            result = yield from compute_bayes_factor_task(network, other_network, table, config)
            summary = result.describe("this network", path.name)
            return " ".join([summary, *result.warnings[:_MAX_COMPARISON_WARNINGS]])

        def show_summary(text: str) -> None:
            self._session.messages.show_message("learning", text, "info")

        is_current = self._capture_inputs(network)
        self._start_job("Comparing networks", compare_networks_task(), show_summary, is_current)

    def export_extended_table(self, extend_table_task: _ExtendTable) -> None:
        """Ask for a path, and write the table that `extend_table_task` derives from the data."""
        choice = self._session.file_dialogs.ask_save_path(
            "Save the rows", file_dialogs.TABLE_FORMATS
        )
        if choice is None or not self._require_table():
            return

        path, _ = choice
        network = self._document.network
        table = self._get_table()
        config = self._get_config()
        is_current = self._capture_inputs(network)

        def export_task() -> Task[AugmentedTable]:
            result = yield from scale_progress(extend_table_task(network, table, config), 0, 2)
            yield from scale_progress(write_table_task(path, result.table), 1, 2)
            return result

        show_result = partial(self._show_export_result, path, is_current)
        self._session.start_write_job(path, export_task(), show_result)

    def _show_export_result(
        self, path: Path, is_current: IsCurrent, result: AugmentedTable
    ) -> None:
        if not is_current():  # The accuracy and warnings would describe an earlier project.
            return

        self._export_watcher.watch(is_current)
        messages = self._session.messages
        action = ("Open it", partial(self.open_data_file, path))
        messages.dismiss("notice")
        messages.show_message("written", f"Wrote {path.name}. {result.describe()}", "info", action)
        if isinstance(result, PredictionResult) and result.checked:
            self._show_validation(result.checked, is_current)
        messages.show_warnings("learning", result.warnings)

    def _get_config(self) -> LearningConfig:
        return self._session.data_link.learning_config

    def _get_table(self) -> DataTable:
        assert self._session.data_link.table is not None
        return self._session.data_link.table

    def _require_table(self) -> bool:
        """Return whether the data is loaded, and show an error if not.

        A reload may have started while a file dialog was open.
        """
        data_link = self._session.data_link
        if data_link.table is not None:
            return True
        error = data_link.error or BnError("The data file is being reloaded. Try again.")
        self._session.messages.show_error(error)
        return False

    def _capture_inputs(self, network: Network | None) -> IsCurrent:
        """Return a predicate that holds while the data, its settings and `network` are current.

        `network` is None for a result that does not depend on it. Titles and notes are ignored.
        """

        def get_inputs() -> tuple[object, ...]:
            config = self._get_config()
            inputs = (self._session.data_link.table, config.columns, config.fit, config.search)
            if network is None:
                return inputs
            current_network = self._document.network
            lock_flags = [node.is_locked for node in current_network.nodes]
            return *inputs, current_network.has_same_model(network), lock_flags

        return capture_inputs(get_inputs)

    def _invalidate_run(self) -> None:
        """Stop the running job, or withdraw its review and messages, because its inputs changed."""
        self._session.messages.dismiss("learning")
        if self._runner.discard() or self.review_page.isVisible():
            self._session.messages.show_message(
                "learning", "The network or the data changed meanwhile, so nothing was applied."
            )
        self._pending_review = None
        self.review_page.clear_result()
        self._leave_review()

    def _list_variable_names(self) -> list[str]:
        """Return the names of the nodes, and then of the columns that could become nodes."""
        network = self._document.network
        matches = match_columns(self._get_table(), network, self._get_config().columns)
        column_names = [match.node_name for match in matches if match.parsed_column.can_be_node]
        return list(dict.fromkeys([*network, *column_names]))

    def _start_job[ResultT](
        self,
        label: str,
        task: Task[ResultT],
        on_done: Callable[[ResultT], object],
        is_current: IsCurrent,
        on_progress: Callable[[Progress], object] | None = None,
    ) -> None:
        """Replace the running job with `task`, which is discarded if `is_current` fails."""
        self._session.messages.dismiss("learning")
        self._runner.start(
            task,
            label=label,
            on_done=on_done,
            on_error=self._show_error,
            on_progress=on_progress,
            on_cancel=self._leave_review,
        )
        self._run_watcher.watch(is_current)

    def _show_error(self, error: BnError) -> None:
        self._session.messages.show_message("learning", str(error), "error")
        if not self.review_page.accept_button.isEnabled():
            self._leave_review()

    def _apply_result(
        self, undo_text: str, input_network: Network, edit: Callable[[Project], Project]
    ) -> bool:
        """Apply `edit` unless the network differs from `input_network`. Return whether it was."""
        if self._document.network != input_network:
            self._show_error(BnError("The network was edited meanwhile, so nothing was applied."))
            return False
        self._run_watcher.watch(None)
        is_applied = self._document.apply_edit(undo_text, edit)
        self._run_watcher.watch(self._capture_inputs(None))
        return is_applied

    def _start_validation(self, dialog: LearningConfigDialog) -> None:
        should_refit = dialog.fields["model"].currentData()
        network = self._document.network if should_refit else None
        target = dialog.fields["target"].currentData()
        fold_count = dialog.fields["folds"].currentData()

        is_current = self._capture_inputs(network)
        task = cross_validate_task(
            network, self._get_table(), self._get_config(), target, fold_count
        )
        show_result = partial(self._show_validation, is_current=is_current)
        self._start_job("Cross-validating", task, show_result, is_current)

    def _start_fit(self) -> None:
        network = self._document.network
        is_current = self._capture_inputs(network)

        def show_progress(progress: Progress) -> None:
            if isinstance(progress.partial_result, tuple):
                build_figure = partial(build_likelihood_figure, progress.partial_result)
                panel = self._analysis_tabs.open_panel(LikelihoodTracePanel)
                panel.set_result("EM is running…", build_figure, is_current)

        def apply_fit(result: FitResult) -> None:
            if self._apply_result(
                "Fit parameters", network, lambda project: project.with_network(result.network)
            ):
                self._session.messages.show_notice(f"The tables are fitted. {result.describe()}")
                self._session.messages.show_warnings("learning", result.warnings)
            if result.objective_traces:
                build_figure = partial(build_likelihood_figure, result.objective_traces)
                panel = self._navigator.show_analysis(LikelihoodTracePanel)
                panel.set_result(
                    result.describe(), build_figure, self._capture_inputs(result.network)
                )

        self._navigator.show_page(self._canvas)
        task = fit_parameters_task(network, self._get_table(), self._get_config())
        self._start_job("Fitting parameters", task, apply_fit, is_current, show_progress)

    def _start_search(self) -> None:
        network = self._document.network
        table = self._get_table()
        config = self._get_config()

        def show_progress(progress: Progress) -> None:
            if isinstance(progress.partial_result, tuple):
                self.review_page.show_progress(progress.partial_result)

        def show_review(result: StructureResult) -> None:
            self._pending_review = _PendingReview(network, table, config, result)
            self._navigator.show_page(self.review_page)
            self.review_page.show_result(network, result, config.search.score)

        self.review_page.clear_result()
        self._navigator.show_page(self.review_page)
        task = learn_network_task(network, table, config)
        is_current = self._capture_inputs(network)
        self._start_job("Learning structure", task, show_review, is_current, show_progress)

    def _apply_reviewed_arcs(self, arcs: list[Arc]) -> None:
        """Apply the accepted `arcs`, refitting the parameters if they differ from those learned."""
        assert self._pending_review is not None
        input_network, table, config, result = self._pending_review

        def apply_network(network: Network) -> None:
            def edit_project(project: Project) -> Project:
                return apply_learned_structure(project, result, network, project.learning_config)

            if self._apply_result("Learn structure", input_network, edit_project):
                self._navigator.show_page(self._canvas, reset_viewport=True)

        if set(arcs) == set(result.arcs):
            apply_network(result.network)
            return

        task = fit_accepted_arcs_task(input_network, result.network, arcs, table, config)
        is_current = self._capture_inputs(input_network)
        self._start_job(
            "Fitting parameters",
            task,
            lambda fit_result: apply_network(fit_result.network),
            is_current,
        )

    def _leave_review(self) -> None:
        if self.review_page.isVisible():
            self._runner.discard()
            self._navigator.show_page(self._navigator.data_workspace)

    def _show_validation(self, validation: ValidationResult, is_current: IsCurrent) -> None:
        self._session.messages.show_warnings("learning", validation.warnings)
        panel = self._navigator.show_analysis(ValidationPanel)
        summary = f"{validation.target}. {validation.describe()}."
        panel.set_result(summary, partial(build_validation_figure, validation), is_current)
