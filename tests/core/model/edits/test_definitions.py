import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.core.model.definitions.noisy_max import NoisyMax
from tests.core.model.support import build_family, build_uniform_network


def test_off_state_is_inferred_from_state_names():
    network = build_uniform_network(A=["yes", "no"], Y=["failed", "working"])
    network = bn.set_noisy_max(network, "Y", {"A": 0.9})
    assert network.table("Y").rows[:, 0] == approx([0.9, 0])


def test_ambiguous_off_state_raises():
    network = build_uniform_network(A=["yes", "no"], Y=["red", "green"])
    with pytest.raises(bn.ModelError, match="off="):
        bn.set_noisy_max(network, "Y", {"A": 0.9})


def test_deterministic_outcomes_can_be_a_function():
    network = build_family(NoisyMax)
    network = bn.set_deterministic(network, "Y", lambda a, b: a if b == "yes" else "low")
    assert bn.Engine(network).query()["Y"] == approx({"low": 0.68, "medium": 0.12, "high": 0.2})
