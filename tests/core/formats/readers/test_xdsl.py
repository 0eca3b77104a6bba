import pytest
from pytest import approx

import bnstudio as bn
from tests.core.formats.sample_files import load_sample, query_beliefs


@pytest.fixture(scope="module")
def project():
    return load_sample("abc.xdsl")


def test_title_comment_and_properties_are_read(project):
    assert project.network["A"].title == "Café open"
    assert project.network["A"].notes == "Two\nlines\nsource = a survey"


def test_colours_submodels_and_text_boxes_are_read(project):
    diagram = project.diagram

    assert diagram.placements["A"].colour == "#ff0000"
    assert diagram.placements["C"].submodel == "Effects"
    assert diagram.notes[0].text == "A note"


def test_cases_become_scenarios(project):
    assert project.scenarios == {"Seen": {"C": bn.Observed("yes")}}


def test_noisy_max_rows_follow_strengths(project):
    assert project.network.table("Noisy").rows[:, 0] == approx([0.19, 0.1, 0.55])


def test_mau_weights_scale_utilities(project):
    assert query_beliefs(project).decisions.expected_utility == approx(2 * 10 * 0.414 - 1)


def test_unsupported_node_and_its_descendants_are_withheld(project):
    beliefs = query_beliefs(project)

    assert beliefs.withheld_nodes == {"Odd", "Below"}
    assert "'noisyadder'" in beliefs.definition_errors["Odd"]


def test_unsupported_node_stays_withheld_after_saving_until_defined(project, tmp_path):
    bn.save(project, tmp_path / "saved.bnproj")
    saved = bn.load(tmp_path / "saved.bnproj")
    assert "Below" not in query_beliefs(saved)

    defined_network = bn.set_table(saved.network, "Odd", [0.5, 0.5])
    assert "Below" in bn.Engine(defined_network).query()


def test_dynamic_section_gives_temporal_arcs_and_slice_count():
    project = load_sample("slices.xdsl")

    assert project.network.temporal_arcs == (("Rain", "Rain", 1),)
    assert project.timeline.slices == 4
