"""Automatic layout of nodes and submodels."""

import itertools
from collections import defaultdict

import numpy as np
import pytest

import bnstudio as bn
from bnstudio import package_data
from bnstudio.core.diagram import alignment
from bnstudio.core.diagram.boxes import compute_node_boxes, compute_submodel_boxes
from bnstudio.core.project import layout
from tests.support import EDGE_CASE_NAMES, build_grid_network, build_random_network, get_corpus_path


def count_overlaps(project):
    """Count the ordered pairs of visible nodes whose boxes overlap."""
    diagram = project.diagram
    visible_ids = [
        node_id
        for node_id, placement in diagram.placements.items()
        if not diagram.find_collapsed_submodel(placement.submodel)
    ]
    centres, sizes = alignment.compute_centres_and_sizes(project.network, diagram, visible_ids)
    distances = np.abs(centres[:, None] - centres)
    is_overlapping = (distances < (sizes[:, None] + sizes) / 2).all(axis=-1)
    np.fill_diagonal(is_overlapping, False)
    return int(is_overlapping.sum())


def build_nested_project(seed=0):
    project = bn.laid_out(bn.Project(build_random_network(seed, node_count=12)))
    project = bn.group(project, "inner", ["N0", "N5"])
    project = bn.group(project, "outer", ["N0", "N5", "N7", "N9"])
    return bn.group(project, "other", ["N2", "N3", "N11"])


def has_overlapping_siblings(project):
    """Return whether two nodes or submodels with the same parent submodel overlap."""
    diagram = project.diagram
    node_boxes = compute_node_boxes(project.network, diagram)
    boxes_by_parent = defaultdict(list)
    for node_id, box in node_boxes.items():
        boxes_by_parent[diagram.placements[node_id].submodel].append(box)
    for name, box in compute_submodel_boxes(diagram, node_boxes).items():
        boxes_by_parent[diagram.submodels[name].parent].append(box)
    return any(
        first.is_overlapping(second)
        for boxes in boxes_by_parent.values()
        for first, second in itertools.combinations(boxes, 2)
    )


@pytest.mark.parametrize("seed", range(12))
def test_layout_has_parents_above_children_and_no_overlaps(seed):
    names = [f"{name} {i}" for i in range(3) for name in EDGE_CASE_NAMES]
    network = build_random_network(
        seed, node_count=50, max_parents=1 + seed % 3, max_states=20, names=names
    )
    project = layout.position_unplaced_nodes(bn.Project(network))
    y_by_name = {node.name: project.diagram.placements[node.id].y for node in network.nodes}
    assert count_overlaps(project) == 0
    assert all(y_by_name[parent] < y_by_name[child] for parent, child in network.arcs)


def test_very_large_graph_is_laid_out_without_overlaps():
    assert count_overlaps(layout.laid_out(bn.Project(build_grid_network(42)))) == 0


@pytest.mark.parametrize(
    "name", ["bnlearn/munin.bif.gz", "bnlearn/mildew.bif.gz", "bif/javabayes_hailfinder25.bif"]
)
def test_public_networks_open_without_overlaps(name):
    assert count_overlaps(layout.position_unplaced_nodes(bn.load(get_corpus_path(name)))) == 0


@pytest.fixture(scope="module", params=package_data.list_examples(), ids=lambda path: path.stem)
def example_project(request):
    return bn.load(request.param)


def test_example_has_no_overlaps(example_project):
    assert count_overlaps(example_project) == 0


@pytest.mark.parametrize("seed", range(8))
def test_submodels_do_not_overlap_after_layout_or_expansion(seed):
    project = bn.collapse(build_nested_project(seed), "inner")
    project = bn.laid_out(bn.collapse(project, "outer"))
    for name in ("outer", "inner"):
        assert not has_overlapping_siblings(project)
        project = bn.collapse(project, name, collapsed=False)
    assert not has_overlapping_siblings(project)
