"""pyAgrum and pgmpy compute our marginals from the files that we write."""

import pytest
from pytest import approx
lazy import pyagrum
lazy from pgmpy.inference import VariableElimination
lazy from pgmpy.readwrite import BIFReader, NETReader, XMLBIFReader

import bnstudio as bn
from bnstudio import package_data
from tests.support import EDGE_CASE_NAMES, build_random_network


def query_pyagrum(path):
    network = pyagrum.loadBN(str(path))
    inference = pyagrum.LazyPropagation(network)
    return {name: inference.posterior(name).tolist() for name in network.names()}


def query_pgmpy(path):
    reader = {".bif": BIFReader, ".bifxml": XMLBIFReader, ".net": NETReader}[path.suffix]
    network = reader(str(path)).get_model()
    return {
        name: VariableElimination(network).query([name], show_progress=False).values
        for name in network
    }


def find_network_without_single_state_nodes():
    """Return a random network with edge-case names. pyAgrum rejects a node with one state."""
    networks = (
        build_random_network(seed, node_count=len(EDGE_CASE_NAMES), names=EDGE_CASE_NAMES)
        for seed in range(50)
    )
    return next(
        network for network in networks if all(len(node.states) > 1 for node in network.nodes)
    )


@pytest.fixture(scope="module")
def discrete_projects():
    projects = [bn.Project(find_network_without_single_state_nodes())]
    for path in package_data.list_examples():
        project = bn.load(path)
        if not (project.network.is_influence_diagram or project.network.has_continuous_nodes):
            projects.append(project)
    return projects


@pytest.mark.filterwarnings("ignore:::pgmpy")
@pytest.mark.parametrize("query_peer", [query_pyagrum, query_pgmpy])
@pytest.mark.parametrize("suffix", [".bif", ".bifxml", ".net"])
def test_peer_computes_the_same_marginals(discrete_projects, tmp_path, query_peer, suffix):
    path = tmp_path / f"network{suffix}"
    for project in discrete_projects:
        bn.save(project, path)
        network = bn.load(path).network
        beliefs = bn.Engine(network).query()
        peer_marginals = query_peer(path)
        for node in network.nodes:
            assert peer_marginals[node.id] == approx(beliefs.get_marginal(node.name), abs=1e-6)
