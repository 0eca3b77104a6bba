import math

import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.core.elicitation.parameter_tables import build_parameter_table


@pytest.fixture(scope="module")
def temperature_project():
    network = bn.add_node(bn.Network(), "T", table=[0.5, 0.5])
    network = bn.add_node(network, "Y", parents=["T"], table=[[0.9, 0.1], [0.2, 0.8]])
    return bn.Project(network).with_scale("T", bn.Scale.of_edges([0, 10, 30], "°C"))


@pytest.fixture(scope="module")
def refined_network(temperature_project):
    return temperature_project.with_scale("T", bn.Scale.of_edges([0, 10, 15, 30])).network


@pytest.fixture(scope="module")
def observed_project():
    project = bn.Project(bn.add_node(bn.Network(), "X", "abc", table=[0.1, 0.1, 0.8]))
    project = project.with_scale("X", bn.Scale.of_edges([0, 10, 20, 30]), "abc")
    return project.with_evidence({"X": 25})


def test_moments_assume_uniform_density_in_each_interval(temperature_project):
    moments = bn.Engine(temperature_project.network).query().moments("T")
    assert moments == approx((12.5, math.sqrt(7.5**2 + (100 + 400) / 24)))


@pytest.mark.parametrize(
    ("finding", "expected"),
    [(9.9, 0.9), (10, 0.2), ("30 °C", 0.2), ("2,5", 0.9), (bn.Do("12"), 0.2)],
)
def test_numeric_finding_selects_its_interval(temperature_project, finding, expected):
    beliefs = bn.Engine(temperature_project.network).query({"T": finding})
    assert beliefs["Y"]["yes"] == approx(expected)


def test_finding_outside_scale_raises(temperature_project):
    with pytest.raises(bn.EvidenceError, match="holds 31"):
        bn.Engine(temperature_project.network).query({"T": 31})


def test_prediction_maps_numbers_to_intervals(temperature_project):
    prediction = bn.predict(temperature_project.network, {"T": [3, 25.5]}, "Y")
    assert prediction.predicted == ["yes", "no"]


def test_rebinning_divides_probability_by_overlap(refined_network):
    assert refined_network.table("T").values == approx([0.5, 0.125, 0.375])


def test_rebinning_preserves_prior_of_child(refined_network):
    assert bn.Engine(refined_network).query()["Y"]["yes"] == approx(0.55)


def test_rebinning_flags_rows_of_split_state(refined_network):
    assert list(build_parameter_table(refined_network, "Y").unreviewed_flags) == [False, True, True]


def test_splitting_state_divides_its_interval(temperature_project):
    change = bn.StateChange.from_split(temperature_project.network["T"].states, "10 to 30", "ab")
    network = temperature_project.with_states("T", change).network
    assert network["T"].scale.bounds == ((0, 10), (10, 20), (20, 30))


def test_probability_outside_new_scale_goes_to_nearest_state(observed_project):
    project = observed_project.with_scale("X", bn.Scale.of_edges([0, 10, 20]))
    assert list(project.network.table("X").values) == approx([0.1, 0.9])


def test_finding_outside_new_scale_is_retracted(observed_project):
    assert observed_project.with_scale("X", bn.Scale.of_edges([0, 10, 20])).evidence == {}


def test_moving_edges_flags_node_as_unreviewed(observed_project):
    project = observed_project.with_scale("X", bn.Scale.of_edges([0, 20, 25, 30]), "abc")
    assert project.network["X"].unreviewed_mask
