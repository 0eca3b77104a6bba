"""Expanding a project's dynamic Bayesian network into a static one."""

from dataclasses import replace

from bnstudio.core.diagram.diagram import Diagram
from bnstudio.core.model.evidence import Evidence
from bnstudio.core.model.network import Network
from bnstudio.core.model.unrolling import unroll
from bnstudio.core.model.variable_ref import format_slice_name
from bnstudio.core.project.layout import laid_out
from bnstudio.core.project.project import Project

_SLICE_MARGIN = 250


def build_unrolled_project(project: Project, slice_count: int) -> Project:
    """Return a project with `slice_count` slices side by side, and the findings within them.

    Linked data are not read: see `operations.temporal.unroll_project`.
    """
    network = unroll(project.network, slice_count)
    scenarios = {
        name: _truncate_evidence(project.network, evidence, slice_count)
        for name, evidence in project.scenarios.items()
    }
    unrolled_project = Project(
        network,
        _unroll_diagram(project, slice_count),
        _truncate_evidence(project.network, project.evidence, slice_count),
        scenarios,
        analysis=project.analysis,
        engine=project.engine,
        sampling=project.sampling,
    )
    # This drops a target or a watched node that is not in the unrolled network.
    return unrolled_project.with_network(network)


def _truncate_evidence(network: Network, evidence: Evidence, slice_count: int) -> Evidence:
    return {
        key: finding
        for key, finding in evidence.items()
        if (network.resolve_key(key).slice_index or 0) < slice_count
    }


def _unroll_diagram(project: Project, slice_count: int) -> Diagram:
    """Return one copy of the placements for each slice, left to right, with the notes above."""
    if not project.diagram.placements.keys() >= project.network.nodes_by_id.keys():
        project = laid_out(project)
    placements = project.diagram.placements

    x_coordinates = [placement.x for placement in placements.values()]
    slice_width = max(x_coordinates) - min(x_coordinates) + _SLICE_MARGIN
    unrolled_placements = {}
    for slice_index in range(slice_count):
        for node_id, placement in placements.items():
            x = placement.x + slice_index * slice_width
            unrolled_id = format_slice_name(node_id, slice_index)
            unrolled_placements[unrolled_id] = replace(placement, x=x, submodel="")

    top = min(placement.y for placement in placements.values())
    notes = tuple(replace(note, y=top - _SLICE_MARGIN) for note in project.diagram.notes)
    return Diagram(unrolled_placements, notes)
