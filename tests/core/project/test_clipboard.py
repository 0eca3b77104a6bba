"""Copying and pasting nodes."""

from pytest import approx

import bnstudio as bn
from bnstudio.core.project import clipboard


def get_node_ids(project, *names):
    return [project.network[name].id for name in names]


def test_pasted_nodes_keep_their_cpts_and_external_parents(asia):
    fragment = clipboard.copy_fragment(asia, get_node_ids(asia, "Either", "Positive X-ray"))
    network = clipboard.paste_fragment(asia, fragment, 30, 30).network
    assert network["Positive X-ray 2"].parents == ("Either 2",)
    assert network["Either 2"].parents == ("Tuberculosis", "Lung cancer")
    assert network["Either 2"].definition == network["Either"].definition


def test_parent_missing_from_the_destination_is_marginalised_out(asia):
    fragment = clipboard.copy_fragment(
        asia, get_node_ids(asia, "Either", "Positive X-ray"), note_indices=[0]
    )
    project = clipboard.paste_fragment(bn.Project(), fragment, 0, 0)
    assert list(project.network) == ["Either", "Positive X-ray"]
    assert bn.Engine(project.network).query()["Positive X-ray"]["yes"] == approx(0.11029, abs=1e-6)
    assert project.diagram.notes == asia.diagram.notes
