"""Models that are small enough to solve on paper."""

import pytest

import bnstudio as bn


@pytest.fixture(scope="session")
def network():
    """Return Alarm <- Fire -> Smoke, in which P(Alarm) = 0.26 and P(Smoke) = 0.36."""
    network = bn.add_node(bn.Network(), "Fire", table=[0.2, 0.8])
    network = bn.add_node(network, "Alarm", parents=["Fire"], table=[[0.9, 0.1], [0.1, 0.9]])
    return bn.add_node(network, "Smoke", parents=["Fire"], table=[[0.6, 0.4], [0.3, 0.7]])


@pytest.fixture(scope="session")
def engine(network):
    return bn.Engine(network)
