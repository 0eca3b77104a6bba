"""Nested submodels under edits, copying and saving."""

import pytest

import bnstudio as bn
from bnstudio.core.project import clipboard
from tests.support import build_random_network


def build_nested_project(seed=0):
    project = bn.laid_out(bn.Project(build_random_network(seed, node_count=12)))
    project = bn.group(project, "inner", ["N0", "N5"])
    project = bn.group(project, "outer", ["N0", "N5", "N7", "N9"])
    return bn.group(project, "other", ["N2", "N3", "N11"])


@pytest.fixture(scope="module")
def project():
    return build_nested_project()


def test_grouping_a_submodels_nodes_nests_it(project):
    assert project.diagram.get_enclosing_submodels("inner") == ["inner", "outer"]


def test_submodels_survive_a_round_trip(project, tmp_path):
    path = tmp_path / "nested.bnproj"
    bn.save(project, path)
    assert bn.load(path).diagram == project.diagram


def test_pasted_submodels_keep_their_nesting(project):
    fragment = clipboard.copy_fragment(project, project.diagram.submodel_members["outer"])
    diagram = clipboard.paste_fragment(project, fragment, 9, 9).diagram
    assert diagram.get_enclosing_submodels("inner 2") == ["inner 2", "outer 2"]


def test_ungrouping_keeps_the_inner_submodel(project):
    assert bn.ungroup(project, "outer").diagram.get_enclosing_submodels("inner") == ["inner"]


def test_submodel_is_removed_with_its_last_node(project):
    edited = project.with_network(bn.remove_nodes(project.network, ["N0", "N5"]))
    assert set(edited.diagram.submodels) == {"outer", "other"}
