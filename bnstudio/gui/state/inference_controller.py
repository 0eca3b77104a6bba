"""Keeps the displayed posteriors up to date, by querying on a worker after each change."""

import threading
import time

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from bnstudio.core.data.table import DataTable
from bnstudio.core.errors import BnError
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.settings import MAX_MEMORY_BYTES, EngineOptions, InferenceSettings
from bnstudio.core.inference.temporal.posterior import PosteriorKind, TemporalPosterior
from bnstudio.core.model.evidence import Evidence
from bnstudio.core.model.network import Network
from bnstudio.core.project.project import Project
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.tasks import Progress, Task
from bnstudio.gui.state import preferences
from bnstudio.gui.state.data_link import DataLink
from bnstudio.gui.state.document import Document
from bnstudio.gui.state.job_runner import LatestJobRunner
from bnstudio.gui.state.jobs import JobManager, SerialExecutor
lazy from bnstudio.core.inference.engine import Engine
lazy from bnstudio.core.operations.query import query_project_timeline_task

# The main thread waits this long for a result, so that a quick query is painted only once.
_BLOCKING_WAIT_SECONDS = 0.004
_STALE_DELAY_MS = 50
_MEGABYTE = 2**20


class InferenceController(QObject):
    """Runs the project's query whenever its model, evidence or engine options change.

    Attributes
    ----------
    beliefs
        The latest result, or None after an `error`. While `is_busy` and not `is_stale`, it is a
        sampler's partial estimate.
    previous_beliefs, previous_evidence
        The result before the posteriors last changed, and the evidence before it last changed.
    is_stale
        True if `beliefs` belong to an earlier query.
    temporal_posterior, slice_index, posterior_kind
        For a dynamic Bayesian network, the whole result, and the part of it that `beliefs` holds.
    """

    query_started = Signal()
    changed = Signal()

    def __init__(self, document: Document, jobs: JobManager, data_link: DataLink) -> None:
        super().__init__(document)
        self._data_link = data_link
        self.slice_index = 0
        self.posterior_kind: PosteriorKind = "smoothed"
        self.temporal_posterior: TemporalPosterior | None = None
        self._document = document
        self._runner = LatestJobRunner(jobs, SerialExecutor())
        self._engine: Engine | None = None
        self._engine_lock = threading.Lock()
        self._queried_project: Project | None = None
        self._final_beliefs: Beliefs | None = None
        self._stale_timer = QTimer(self, singleShot=True, interval=_STALE_DELAY_MS)
        self._stale_timer.timeout.connect(self._mark_stale)
        self._memory_limit = _load_memory_limit()
        self.beliefs: Beliefs | None = None
        self.previous_beliefs: Beliefs | None = None
        self.previous_evidence: Evidence = {}
        self._previous_network = document.network
        self.error: BnError | None = None
        self.elapsed_seconds = 0.0
        self.is_stale = False
        self.is_cancelled = False
        document.replaced.connect(self._reset_results)
        document.changed.connect(self._on_project_changed)
        data_link.changed.connect(self._on_data_changed)

    @property
    def is_busy(self) -> bool:
        """Whether a query is running."""
        return self._runner.is_running

    @property
    def settings(self) -> InferenceSettings:
        """The project's engine options, with this machine's memory limit."""
        return self._document.project.engine.to_settings(memory=self._memory_limit)

    def apply_settings(self, settings: InferenceSettings) -> None:
        """Save `settings.memory` as a preference, and the rest as an undoable project edit."""
        is_memory_changed = settings.memory != self._memory_limit
        if is_memory_changed:
            self._memory_limit = settings.memory
            preferences.set_value("memory_mb", settings.memory // _MEGABYTE)
        options = {name: getattr(settings, name) for name in EngineOptions.__struct_fields__}
        previous_options = self._document.project.engine
        self._document.apply_edit("Change engine settings", lambda p: p.with_engine(**options))
        if is_memory_changed and self._document.project.engine == previous_options:
            self.start_query()

    def set_method(self, method: str) -> None:
        """Select the inference method, as an undoable edit."""
        self._document.apply_edit(
            "Change engine", lambda project: project.with_engine(method=method)
        )

    def select_slice(
        self, slice_index: int | None = None, posterior_kind: PosteriorKind | None = None
    ) -> None:
        """Display another time slice or kind of posterior. None keeps the current one."""
        posterior = self.temporal_posterior
        if not posterior:
            return
        if slice_index is None:
            slice_index = self.slice_index
        self.slice_index = min(max(slice_index, 0), posterior.slices - 1)
        self.posterior_kind = posterior_kind or self.posterior_kind
        self.beliefs = posterior.build_slice_beliefs(self.slice_index, self.posterior_kind)
        self._final_beliefs = self.beliefs
        self.previous_beliefs = None
        self.changed.emit()

    def start_query(self) -> None:
        """Start the project's query, discarding any that is running."""
        self._runner.discard()
        self._queried_project = self._document.project
        self.is_cancelled = False
        self.error = None
        self._stale_timer.start()
        if not self._queried_project.has_timeline_data or self._data_link.table is not None:
            self._runner.start(
                self._query_task(self._queried_project, self.settings, self._data_link.table),
                label="Updating beliefs",
                on_done=self._on_query_done,
                on_error=self._on_query_error,
                on_progress=self._on_query_progress,
                on_cancel=self._on_query_cancelled,
            )
            self._runner.wait_for_result(_BLOCKING_WAIT_SECONDS)
        elif self._data_link.error:
            self._on_query_error(self._data_link.error)
        self.query_started.emit()

    def get_engine(self, network: Network, settings: InferenceSettings) -> Engine:
        """Return the shared engine, updated for `network` and `settings`. It is thread-safe."""
        with self._engine_lock:
            self._engine = (self._engine or Engine(Network())).updated(network, settings)
            return self._engine

    def close(self) -> None:
        """Stop the worker thread."""
        self._runner.shutdown()

    def _query_task(
        self, project: Project, settings: InferenceSettings, table: DataTable | None
    ) -> Task[tuple[Beliefs | TemporalPosterior, float]]:
        """Return the result, and the elapsed time in seconds."""
        start_time = time.perf_counter()
        result: Beliefs | TemporalPosterior
        if project.network.is_temporal:
            result = yield from query_project_timeline_task(project, settings, table)
        else:
            engine = self.get_engine(project.network, settings)
            result = yield from engine.query_task(project.evidence)
        return result, time.perf_counter() - start_time

    def _on_data_changed(self) -> None:
        if self._document.project.has_timeline_data:
            self.start_query()

    def _on_project_changed(self) -> None:
        old_project = self._queried_project
        project = self._document.project
        if old_project is None:
            self.previous_evidence = {}
        elif self._previous_network is not project.network:
            # `with_network` makes the findings follow renamed and removed nodes and states.
            previous = Project(self._previous_network, evidence=self.previous_evidence)
            self.previous_evidence = previous.with_network(project.network).evidence
        elif old_project.evidence != project.evidence:
            self.previous_evidence = old_project.evidence
        self._previous_network = project.network
        if old_project is None or not _have_same_query(old_project, project):
            self.start_query()

    def _reset_results(self) -> None:
        self._queried_project = None
        self._final_beliefs = None
        self.previous_beliefs = None
        self.temporal_posterior = None
        self.slice_index = 0
        self._set_beliefs(None)

    def _mark_stale(self) -> None:
        self.is_stale = True
        self.changed.emit()

    def _on_query_progress(self, progress: Progress) -> None:
        if isinstance(progress.partial_result, Beliefs):
            self.previous_beliefs = self._final_beliefs
            self._set_beliefs(progress.partial_result)

    def _on_query_done(self, outcome: tuple[Beliefs | TemporalPosterior, float]) -> None:
        result, self.elapsed_seconds = outcome
        if isinstance(result, TemporalPosterior):
            self.temporal_posterior = result
            self.slice_index = min(self.slice_index, result.slices - 1)
            beliefs = result.build_slice_beliefs(self.slice_index, self.posterior_kind)
        else:
            self.temporal_posterior = None
            self.slice_index = 0
            beliefs = result

        last_beliefs = self._final_beliefs
        if last_beliefs is not None and not _have_equal_posteriors(beliefs, last_beliefs):
            self.previous_beliefs = last_beliefs
        self._final_beliefs = beliefs
        self._set_beliefs(beliefs)

    def _on_query_error(self, error: BnError) -> None:
        self.temporal_posterior = None
        self._set_beliefs(None, error)

    def _on_query_cancelled(self) -> None:
        """Keep a sampler's partial estimate, and mark any older result as stale."""
        self.is_cancelled = True
        self.is_stale = self.is_stale or self._stale_timer.isActive()
        self._stale_timer.stop()
        self.changed.emit()

    def _set_beliefs(self, beliefs: Beliefs | None, error: BnError | None = None) -> None:
        self._stale_timer.stop()
        self.beliefs = beliefs
        self.error = error
        self.is_stale = False
        self.changed.emit()


def _have_same_query(first: Project, second: Project) -> bool:
    """Return whether the two projects differ in nothing that affects the posteriors."""
    if first.evidence != second.evidence or first.engine != second.engine:
        return False
    if second.network.is_temporal and (
        first.timeline != second.timeline
        or first.learning_config != second.learning_config
        or first.scenarios != second.scenarios
    ):
        return False
    return first.network.has_same_model(second.network)


def _have_equal_posteriors(first: Beliefs, second: Beliefs) -> bool:
    first_values = _flatten_posteriors(first)
    second_values = _flatten_posteriors(second)
    if first_values.shape != second_values.shape:
        return False
    return bool(np.abs(first_values - second_values).max(initial=0) < 1e-12)


def _flatten_posteriors(beliefs: Beliefs) -> FloatArray:
    moments = [(density.mean, density.sd) for density in beliefs.densities.values()]
    return np.append(beliefs.marginals, moments)


def _load_memory_limit() -> int:
    """Return the preferred memory limit in bytes, or the default if it is unset or out of range."""
    limit = preferences.get_value("memory_mb", 0) * _MEGABYTE
    return limit if 0 < limit <= MAX_MEMORY_BYTES else InferenceSettings().memory
