import numpy as np
import pytest
from pytest import approx

import bnstudio as bn
from tests.core.formats.sample_files import load_sample


@pytest.mark.parametrize(("max_cells", "has_factor_nodes"), [(2**23, False), (1, True)])
def test_markov_network_keeps_its_joint_distribution(monkeypatch, max_cells, has_factor_nodes):
    monkeypatch.setattr("bnstudio.core.transforms.markov_to_bayesian._MAX_TOTAL_CELLS", max_cells)
    factors = [[[1, 2], [3, 4]], [[5, 0, 1], [2, 2, 9]], [[1, 3], [2, 1], [4, 4]]]
    factor_product = np.einsum("ab,bc,ca->abc", *factors)

    project = load_sample("loop.uai")
    joint = bn.Engine(project.network).joint(["0", "1", "2"], project.evidence)

    assert joint.probabilities == approx(factor_product / factor_product.sum())
    assert "Markov network" in project.warnings[0]
    assert bool(project.evidence) == has_factor_nodes
