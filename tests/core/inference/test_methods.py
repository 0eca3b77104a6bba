"""The method registry, and inputs on which inference in other packages has failed."""

import math

import numpy as np
import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.core.inference.methods import METHODS, ApproximateMethod
from bnstudio.core.inference.results import InferenceResult
from tests.support import (
    build_binary_network,
    build_grid_network,
    build_star_network,
)

COPY_PARENT = [0, 1]


def observe_all_children(network):
    """Return evidence that each child of a star network is in state "1"."""
    return {name: "1" for name in network if name != "C"}


class UniformMethod(ApproximateMethod):
    """A method that estimates each marginal of two binary nodes as uniform."""

    name = "uniform"
    title = "Uniform"

    def estimate_task(self, flat_network, evidence, settings):
        yield from ()
        return InferenceResult(self.name, np.full(4, 0.5), None)


@pytest.fixture
def registered_uniform_method(monkeypatch):
    monkeypatch.setitem(METHODS, UniformMethod.name, UniformMethod())


@pytest.mark.usefixtures("registered_uniform_method")
def test_registered_method_is_usable_through_engine():
    network = build_binary_network(A=("", [0.3]), B=("A", [0.4, 0.6]))
    beliefs = bn.Engine(network, "uniform").query()
    assert beliefs.method == "uniform"
    assert not beliefs.exact
    assert beliefs["A"] == {"0": 0.5, "1": 0.5}


@pytest.mark.usefixtures("registered_uniform_method")
def test_registered_method_is_listed_by_compare_engines():
    network = build_binary_network(A=("", [0.3]), B=("A", [0.4, 0.6]))
    *_, trial = bn.compare_engines(bn.Engine(network, samples=100))
    assert trial.method == "uniform"
    assert trial.largest_error == approx(0.5 - 0.3)
    assert trial.format_row()[0] == "Uniform"


def test_engine_rejects_an_unknown_method():
    with pytest.raises(bn.BnError, match=r"no method 'magic'.*gibbs"):
        bn.Engine(bn.Network(), "magic")


def test_project_rejects_an_unknown_method():
    with pytest.raises(bn.BnError, match=r"no method 'magic'.*gibbs"):
        bn.Project().with_engine(method="magic")


@pytest.mark.parametrize("method", METHODS)
def test_hundreds_of_findings_do_not_underflow(method):
    network = build_star_network([0.5, 0.5], [(0.1, 0.2)] * 201 + [(0.2, 0.1)] * 200)
    beliefs = bn.Engine(network, method).query(observe_all_children(network))
    is_sampled = method in ("gibbs", "likelihood-weighting")
    assert beliefs["C"]["0"] == approx(1 / 3, abs=0.01 if is_sampled else 1e-9)
    if method != "gibbs":  # Gibbs sampling does not estimate P(evidence).
        assert beliefs.log_evidence == approx(-784.301721, abs=0.01 if is_sampled else 1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_impossible_evidence_names_the_conflict(method):
    engine = bn.Engine(
        build_binary_network(A=("", [0.5]), B=("A", COPY_PARENT), Z=("", [0.5])), method
    )
    with pytest.raises(bn.ImpossibleEvidenceError, match="A = 0 and B = 1") as error_info:
        engine.query({"Z": "1", "A": "0", "B": "1"})
    assert error_info.value.conflict == ("A", "B")
    assert engine.query({"A": "0"})["B"]["0"] == 1


@pytest.mark.parametrize("method", METHODS)
def test_evidence_propagates_along_a_long_chain(method):
    copies = {f"X{i}": ([f"X{i - 1}"], COPY_PARENT) for i in range(2, 201)}
    chain = build_binary_network(X1=("", [0.3]), **copies)
    beliefs = bn.Engine(chain, method, samples=5000).query({"X200": "1"})
    assert beliefs["X1"]["1"] == 1
    if method != "gibbs":
        assert math.exp(beliefs.log_evidence) == approx(0.3, rel=0.1)


@pytest.mark.parametrize("method", METHODS)
def test_network_without_arcs_is_valid(method):
    network = build_binary_network(A=("", [0.3]), B=("", [0.6]))
    assert bn.Engine(network, method).query({"B": "0"})["A"]["1"] == approx(0.3, abs=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_empty_network_is_valid(method):
    assert dict(bn.Engine(bn.Network(), method).query()) == {}


@pytest.mark.parametrize("method", ["exact", "gibbs", "likelihood-weighting"])
def test_numeric_state_name_is_not_an_index(method):
    network = bn.add_node(bn.Network(), "X", "210", table=[0.5, 0.3, 0.2])
    network = bn.add_node(network, "Y", parents="X", table=[[0.9, 0.1], [0.5, 0.5], [0.1, 0.9]])
    engine = bn.Engine(network, method)
    posteriors = [engine.query(evidence)["Y"]["yes"] for evidence in ({"X": "2"}, {"X": 2}, {})]
    assert posteriors == approx([0.9, 0.9, 0.62], abs=0.01)


@pytest.fixture
def diamond_network():
    return build_binary_network(
        R=("", [0.3]), A=("R", [0.1, 0.9]), B=("R", [0.1, 0.9]), D=("AB", [0, 0, 0, 1])
    )


def test_default_method_is_exact_on_a_loop(diamond_network):
    assert bn.Engine(diamond_network).query()["D"]["1"] == approx(0.25)


def test_loopy_result_is_labelled_approximate(diamond_network):
    beliefs = bn.Engine(diamond_network, "loopy").query()
    assert beliefs["D"]["1"] == approx(0.1156)
    assert not beliefs.exact
    assert beliefs.describe().startswith("Approximate")


@pytest.fixture(scope="module")
def large_grid():
    return build_grid_network(30)


def test_exact_method_rejects_a_network_over_the_memory_limit(large_grid):
    message = r"would need [\d.]+ [TP]B of memory, and the limit is 2 GB"
    with pytest.raises(bn.LimitError, match=message):
        bn.Engine(large_grid, "exact").query({"n29_29": "1", "n15_15": "0"})


def test_auto_samples_a_network_over_the_memory_limit(large_grid):
    beliefs = bn.Engine(large_grid, samples=20_000).query({"n29_29": "1", "n15_15": "0"})
    assert not beliefs.exact
    assert beliefs["n0_0"]["1"] == approx(large_grid["n0_0"].definition.values[1], abs=0.03)


def test_auto_is_exact_if_evidence_separates_a_large_grid(large_grid):
    evidence = {f"n{row}_{column}": "0" for row, column in np.ndindex(30, 30) if row % 8 in (6, 7)}
    assert bn.Engine(large_grid).query(evidence).exact
