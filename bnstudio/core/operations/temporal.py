"""Building projects from fitted templates, and unrolling dynamic Bayesian networks."""

from dataclasses import replace

import numpy as np

from bnstudio.core.data.encoding import EncodedDataset, encode_table
from bnstudio.core.data.table import DataTable
from bnstudio.core.errors import ModelError
from bnstudio.core.model.evidence import Evidence, Finding, Observed
from bnstudio.core.model.network import Network
from bnstudio.core.model.variable_ref import format_slice_name
from bnstudio.core.project.layout import laid_out
from bnstudio.core.project.project import Project, TimelineOptions
from bnstudio.core.project.unrolling import build_unrolled_project
from bnstudio.core.utils.number_parsing import format_exact_number
lazy from bnstudio.core.data.readers import read_table
lazy from bnstudio.core.learning.templates.model_selection import TemplateFitResult


def build_template_project(fitted: TemplateFitResult) -> Project:
    """Return a laid-out project for a fitted template. A dynamic one follows its linked data."""
    config = fitted.learning_config
    notes = f"As first fitted: {fitted.describe()}"
    network = Network(fitted.network.nodes, fitted.network.name, notes)
    timeline = TimelineOptions(from_data=network.is_temporal and bool(config.path))
    return laid_out(Project(network, learning_config=config, timeline=timeline))


def load_timeline_dataset(
    project: Project, table: DataTable | None = None
) -> EncodedDataset | None:
    """Return the first sequence of the timeline's data, or None if it follows no data.

    The linked file is read unless it is given as `table`.
    """
    if not project.has_timeline_data:
        return None

    config = project.learning_config
    if table is None:
        table = read_table(config.path, config.sheet, config.header_row)
    return encode_table(table, project.network, config.columns).select_first_sequence()


def unroll_project(project: Project, slices: int | None = None) -> Project:
    """Return the project with its slices side by side, and its timeline's data as findings.

    `slices` defaults to the length of the timeline. Findings in later slices are dropped.
    """
    if not project.network.is_temporal:
        raise ModelError("The network has no temporal arcs, so there is nothing to unroll.")
    dataset = load_timeline_dataset(project)
    if slices is None:
        slices = project.get_slice_count(len(dataset or ()))

    unrolled_project = build_unrolled_project(project, slices)
    if not dataset:
        return unrolled_project
    observations = _build_observations(project.network, dataset, slices)
    return replace(unrolled_project, evidence={**observations, **unrolled_project.evidence})


def _build_observations(network: Network, dataset: EncodedDataset, slice_count: int) -> Evidence:
    """Return a finding for each value in the first `slice_count` rows of `dataset`."""
    observations: dict[str, Finding] = {}
    for node_index, node in enumerate(network.nodes):
        codes = dataset.codes[node_index, :slice_count]
        for slice_index in np.flatnonzero(codes >= 0).tolist():
            if node.is_continuous and dataset.continuous_values is not None:
                state = format_exact_number(dataset.continuous_values[node_index, slice_index])
            else:
                state = node.states[codes[slice_index]]
            observations[format_slice_name(node.name, slice_index)] = Observed(state)
    return observations
