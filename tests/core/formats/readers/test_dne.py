import numpy as np
import pytest
from pytest import approx

import bnstudio as bn
from tests.core.formats.sample_files import load_edited_sample, load_sample, query_beliefs


@pytest.fixture(scope="module")
def project():
    return load_sample("abc.dne")


def test_escape_sequences_in_strings_are_decoded(project):
    assert project.network["A"].title == "A – first"
    assert project.network["A"].notes == "One long line; really"


def test_levels_and_units_give_scale(project):
    scale = project.network["B"].scale

    assert scale.bounds[-1] == (20, np.inf)
    assert scale.unit == "kg"


def test_evidence_is_read(project):
    assert project.evidence == {"A": bn.Observed("no")}


def test_equations_become_formulas(project):
    network = project.network

    assert network["Both"].definition.TITLE == "Formula"
    assert network["Gain"].definition.TITLE == "Formula"
    assert network.compute_utilities("Gain").tolist() == [5, 0]


def test_undefined_row_is_uniform_and_impossible_row_is_zero(project):
    assert project.network.table("Gaps").rows.tolist() == [[0.5, 0.5], [0, 0]]
    assert list(project.network["Gaps"].unreviewed_mask) == [1, 0]


def test_node_set_gives_colour(project):
    assert project.diagram.placements["A"].colour == "#00ff00"


def test_delay_gives_temporal_arc_and_unreviewed_first_slice(tmp_path):
    old_text = "parents = (A); probs = ((@undef"
    new_text = "parents = (Gaps); delays = ((1)); probs = ((@undef"

    network = load_edited_sample("abc.dne", old_text, new_text, tmp_path).network

    assert network.temporal_arcs == (("Gaps", "Gaps", 1),)
    assert network["Gaps"].unreviewed_mask


@pytest.mark.parametrize(("argument", "is_supported"), [("B", True), ("B - 1", False)])
def test_density_is_supported_only_of_node_itself(tmp_path, argument, is_supported):
    old_text = "parents = ();\n\tprobs = (0.5, 0.3, 0.2);"
    new_text = f'equation = "p (B | ) = UniformDist({argument}, 0, 20)";'

    project = load_edited_sample("abc.dne", old_text, new_text, tmp_path)

    assert ("B" in query_beliefs(project)) == is_supported


def test_empty_list_entry_keeps_its_index(tmp_path):
    old_text = 'functable = (yes, no, #1, no);\n\tequation = "Both (A, C) = A && C";'
    new_text = 'inputs = (, x); equation = "Both (A, x) = x";'

    project = load_edited_sample("abc.dne", old_text, new_text, tmp_path)

    assert query_beliefs(project)["Both"]["yes"] == approx(0.414)
