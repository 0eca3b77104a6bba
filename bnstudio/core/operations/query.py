"""Inference on a whole project, static or dynamic."""

from bnstudio.core.data.table import DataTable
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.engine import Engine
from bnstudio.core.inference.settings import InferenceSettings
from bnstudio.core.inference.temporal.posterior import TemporalPosterior
from bnstudio.core.inference.temporal.query import query_timeline_task
from bnstudio.core.operations.temporal import load_timeline_dataset
from bnstudio.core.project.project import Project
from bnstudio.core.utils.tasks import Task


def query_project_task(
    project: Project, settings: InferenceSettings | None = None
) -> Task[Beliefs | TemporalPosterior]:
    """Compute the posteriors under the project's evidence, in every slice if it is dynamic.

    `settings` defaults to the project's saved engine options.
    """
    settings = settings or project.engine.to_settings()
    if project.network.is_temporal:
        return (yield from query_project_timeline_task(project, settings))
    engine = Engine.from_settings(project.network, settings)
    return (yield from engine.query_task(project.evidence))


def query_project_timeline_task(
    project: Project, settings: InferenceSettings | None = None, table: DataTable | None = None
) -> Task[TemporalPosterior]:
    """Compute the posteriors of a dynamic Bayesian network over the project's timeline.

    `settings` defaults to the project's saved engine options. `table` is the linked data, if they
    are already loaded.
    """
    settings = settings or project.engine.to_settings()
    dataset = load_timeline_dataset(project, table)
    slice_count = project.get_slice_count(len(dataset or ()))
    task = query_timeline_task(project.network, project.evidence, slice_count, dataset, settings)
    return (yield from task)
