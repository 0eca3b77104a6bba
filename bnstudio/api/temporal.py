"""The public functions for model templates and dynamic Bayesian networks."""

from collections.abc import Mapping, Sequence

from bnstudio.api.keywords import (
    ColumnSettingsLike,
    resolve_learning_inputs,
    resolve_optional_dataset,
)
from bnstudio.core.data.table_builder import TableLike
from bnstudio.core.errors import BnError
from bnstudio.core.inference.temporal.posterior import TemporalPosterior
from bnstudio.core.inference.temporal.query import query_timeline_task
from bnstudio.core.inference.temporal.smoother import DEFAULT_COMPONENT_COUNT
from bnstudio.core.model.evidence import EvidenceLike, as_evidence, count_required_slices
from bnstudio.core.model.network import Network
from bnstudio.core.project.project import Project
from bnstudio.core.utils.tasks import run_task
lazy from bnstudio.core.learning.templates.model_selection import (
    TemplateFitResult,
    fit_template_task,
)


def template(
    kind: str,
    data: TableLike,
    columns: str | Sequence[str] | ColumnSettingsLike = (),
    states: int | None = None,
    *,
    settings: Project | None = None,
    sequence: str | None = None,
    smoothing: float | None = None,
    prior_weight: float | None = None,
    max_iterations: int | None = None,
    tolerance: float | None = None,
    restarts: int | None = None,
    variance_floor: float | None = None,
    seed: int | None = None,
) -> TemplateFitResult:
    """Build a standard model, such as a hidden Markov model, over some columns and fit it.

    Parameters
    ----------
    kind : str
        The template: "latent-class", "mixture", "factor-analysis", "markov-chain", "hmm",
        "kalman", "kalman-trend", "kalman-ar" or "switching".
    data : DataTable, DataFrame or mapping of lists
        One row for each case, or for each time slice.
    columns : str, sequence of str or mapping, optional
        The columns to model. A mapping also gives their settings, as in `fit`. By default, all
        that suit the template.
    states : int, optional
        Number of hidden states, factors or lags. By default BIC selects it.
    settings, sequence : optional
        Saved options, and the column that identifies sequences. See `fit`.
    smoothing, prior_weight, restarts, variance_floor, seed : optional
        Options for estimating the parameters. See `fit`.
    max_iterations, tolerance : optional
        When EM stops. By default it runs longer than in `fit`, depending on the size of the data.

    Returns
    -------
    TemplateFitResult
        The attributes of `fit`'s result, and `bic`, the score of each number that was tried.

    Raises
    ------
    DataError
        If the columns do not suit the template.
    BnError
        If `kind`, `states` or an option is not valid.
    """
    arguments = locals()
    if not isinstance(columns, Mapping):
        arguments["columns"] = None
    table, config = resolve_learning_inputs(data, arguments, "fit")

    column_names = [columns] if isinstance(columns, str) else list(columns)
    return run_task(fit_template_task(kind, table, config, column_names, states))


def timeline(
    network: Network,
    evidence: EvidenceLike | None = None,
    *,
    data: TableLike | None = None,
    forecast: int = 0,
    component_count: int = DEFAULT_COMPONENT_COUNT,
    settings: Project | None = None,
    columns: ColumnSettingsLike | None = None,
    sequence: str | None = None,
) -> TemporalPosterior:
    """Compute the filtered and smoothed posteriors in each slice of a dynamic Bayesian network.

    The slices run to the last finding or row of data, and then `forecast` further.

    Parameters
    ----------
    network : Network
        A dynamic Bayesian network.
    evidence : mapping, optional
        Findings by node and slice, such as ``{"Rain[0]": "yes"}``. They override `data`.
    data : DataTable, DataFrame or mapping of lists, optional
        One sequence, with a row for each of the first slices.
    forecast : int, default 0
        Number of slices to add after the last observation.
    component_count : int, default 4
        Number of Gaussian components that a switching model keeps for each discrete state.
    settings, columns, sequence : optional
        How to interpret the columns of `data`. See `fit`.

    Returns
    -------
    TemporalPosterior
        `filtered`, `smoothed` and `forecast`, each with an array by node that has a row for each
        slice: the probabilities of its states, or (mean, sd). `path` has the most probable states.

    Raises
    ------
    ModelError
        If the network is not dynamic.
    EvidenceError
        If the evidence is not valid or is impossible, or `data` has several sequences.
    BnError
        If `forecast` is negative, or an option for `data` is given without it.
    """
    if forecast < 0:
        raise BnError(f"forecast must be at least 0 slices, not {forecast}.")

    dataset = resolve_optional_dataset(network, data, locals())
    findings = as_evidence(network, evidence or {})
    row_count = 0 if dataset is None else len(dataset)
    observed_slice_count = max(count_required_slices(findings), row_count)
    slice_count = max(observed_slice_count + forecast, 1)

    task = query_timeline_task(
        network, findings, slice_count, dataset, component_count=component_count
    )
    return run_task(task)
