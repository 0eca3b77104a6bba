import numpy as np
import pytest

import bnstudio as bn
from bnstudio.core.elicitation.parameter_tables import build_parameter_table
from bnstudio.core.model.definitions.cpt import CPT
from tests.core.model.support import build_family, save_and_load


@pytest.fixture(scope="module")
def extended_network():
    """Return a network in which the CPT of Y has just gained the parent C."""
    network = bn.add_node(bn.to_table(build_family(CPT), "Y"), "C")
    return bn.add_arc(network, "C", "Y")


@pytest.fixture(scope="module")
def reordered_network(extended_network):
    """Return the network after row 1 is reviewed and the parents are reordered."""
    table = build_parameter_table(extended_network, "Y")
    network = table.with_rows(table.rows, np.arange(12) == 1)
    return bn.reorder_parents(network, "Y", "CAB")


def test_adding_arc_flags_every_row(extended_network):
    assert build_parameter_table(extended_network, "Y").unreviewed_flags.all()


def test_reviewed_row_is_tracked_through_reordering_and_saving(reordered_network, tmp_path):
    loaded = save_and_load(reordered_network, tmp_path / "network.bnproj")
    is_unreviewed = build_parameter_table(loaded, "Y").unreviewed_flags
    assert np.flatnonzero(~is_unreviewed).tolist() == [6]


def test_fitting_clears_flags(reordered_network):
    fitted = bn.fit(reordered_network, bn.sample(reordered_network, 2000)).network
    assert not fitted["Y"].unreviewed_mask
