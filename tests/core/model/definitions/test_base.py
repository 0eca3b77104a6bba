"""The behaviour that every discrete chance definition must have."""

from operator import attrgetter

import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnstudio as bn
from bnstudio.core.model.definitions.conversion import get_definition_types
from tests.core.model.support import LEVELS, build_family, change_states, save_and_load

DISCRETE_CHANCE_TYPES = get_definition_types(bn.add_node(bn.Network(), "Y")["Y"])


@pytest.fixture(scope="module", params=DISCRETE_CHANCE_TYPES, ids=attrgetter("TITLE"))
def definition_type(request):
    return request.param


@pytest.fixture(scope="module")
def network(definition_type):
    return build_family(definition_type)


def assert_is_valid_and_unreviewed(network, definition_type):
    assert isinstance(network["Y"].definition, definition_type)
    assert any(network["Y"].unreviewed_mask)
    assert sum(bn.Engine(network).query()["Y"].values()) == approx(1)


def test_project_file_keeps_definition(network, tmp_path):
    assert save_and_load(network, tmp_path / "network.bnproj") == network


def test_bif_file_keeps_cpt(network, tmp_path):
    loaded = save_and_load(network, tmp_path / "network.bif")
    assert_allclose(loaded.table("Y").values, network.table("Y").values)


def test_renaming_reordering_and_adding_parent_preserve_cpt(network):
    edited = bn.rename_node(network, "A", "A or [B]")
    edited = bn.reorder_parents(edited, "Y", ["B", "A or [B]"])
    for name in ("A or [B]", "Y"):
        edited = change_states(edited, name, bn.StateChange.renaming(LEVELS, "high", 'very "high"'))
    edited = bn.add_arc(bn.add_node(edited, "C"), "C", "Y")
    assert_allclose(edited.table("Y").values[:, :, 1], network.table("Y").values.swapaxes(0, 1))


@pytest.mark.parametrize("name", ["A", "Y"])
@pytest.mark.parametrize(
    "change",
    [
        bn.StateChange.arranging(LEVELS, [*LEVELS, "new"]),
        bn.StateChange.merging(LEVELS, LEVELS[:2], "medium"),
    ],
    ids=["add", "merge"],
)
def test_state_change_keeps_definition_type(network, definition_type, name, change):
    assert_is_valid_and_unreviewed(change_states(network, name, change), definition_type)


def test_removing_parent_keeps_definition_type(network, definition_type):
    assert_is_valid_and_unreviewed(bn.remove_nodes(network, ["A"]), definition_type)


def test_conditioning_on_parent_keeps_definition_type(network, definition_type):
    assert_is_valid_and_unreviewed(bn.remove_arc(network, "B", "Y", keep="no"), definition_type)
