import pytest

import bnstudio as bn


@pytest.fixture(autouse=True)
def use_tmp_path(tmp_path, monkeypatch):
    """Run each test in its own directory, so that it can use relative paths."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def asia_network():
    return bn.load(bn.example("asia")).network


@pytest.fixture(scope="module")
def two_node_network():
    network = bn.add_node(bn.Network(), "A", ["yes", "no"])
    return bn.add_node(network, "B", ["on", "off"])
