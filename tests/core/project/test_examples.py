"""The example projects in the package."""

import pytest

import bnstudio as bn
from bnstudio import package_data


@pytest.fixture(scope="module", params=package_data.list_examples(), ids=lambda path: path.stem)
def project(request):
    return bn.load(request.param)


def test_example_has_notes(project):
    assert project.diagram.notes
    assert project.network.notes


def test_example_loads_without_warnings(project):
    assert not project.warnings


def test_example_scenarios_are_solved_exactly(project):
    for evidence in project.scenarios.values():
        assert bn.Engine(project.network).query(evidence).exact
