"""Editing noisy-MAX parameters cell by cell."""

import numpy as np
import pytest

from bnstudio.core.elicitation.parameter_tables import build_parameter_table
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.edits import definitions
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node


@pytest.mark.parametrize("off_index", range(4))
def test_row_entered_from_left_to_right_keeps_the_entered_values(off_index):
    rng = np.random.default_rng(off_index)
    network = Network([Node("Y", tuple("abcd"), (), CPT.create_uniform([4]))])
    network = definitions.set_noisy_max(network, "Y", {}, leak=0.01, off="abcd"[off_index])
    expected_rows = rng.multinomial(20, rng.dirichlet([0.7] * 4, size=25)) / 20
    for expected in expected_rows:
        for column, value in enumerate(expected):
            parameter_table = build_parameter_table(network, "Y")
            rows = parameter_table.rows.copy()
            rows[0, column] = value
            network = parameter_table.with_rows(rows, np.ones(1, np.bool_))
        assert network["Y"].definition.rows[0] == pytest.approx(expected, abs=1e-12)
