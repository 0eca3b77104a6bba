"""Textbook examples, against their published or enumerated figures."""

import math

import pytest
from pytest import approx

import bnstudio as bn
from tests.core.inference.support import load_example_network
from tests.support import build_binary_network

YES = "yes"
NO = "no"
CONSISTENT_METHODS = ["exact", "likelihood-weighting", "gibbs"]
ASIA_QUERY_NODES = [
    "Tuberculosis",
    "Lung cancer",
    "Bronchitis",
    "Either",
    "Positive X-ray",
    "Dyspnoea",
]
ASIA_SYMPTOMS = {"Positive X-ray": YES, "Dyspnoea": YES}


def build_example_engine(name, method="auto"):
    return bn.Engine(load_example_network(name), method)


@pytest.mark.parametrize(
    ("extra_evidence", "expected_sprinkler", "expected_rain", "evidence_probability"),
    [
        ({}, 0.33823529, 0.73529412, 0.272),
        ({"Jack's lawn wet": YES}, 0.16044776, 0.93283582, 0.2144),
        ({"Jack's lawn wet": NO}, 1, 0, 0.0576),
        ({"Rain": YES}, 0.1, 1, 0.2),
    ],
)
def test_wet_grass_posteriors_match_the_reference(
    extra_evidence, expected_sprinkler, expected_rain, evidence_probability
):
    beliefs = build_example_engine("wet-grass").query({"Tracey's lawn wet": YES, **extra_evidence})
    assert beliefs["Sprinkler"][YES] == approx(expected_sprinkler, abs=5e-9)
    assert beliefs["Rain"][YES] == approx(expected_rain, abs=5e-9)
    assert math.exp(beliefs.log_evidence) == approx(evidence_probability)


def test_rain_on_a_dry_lawn_is_impossible():
    with pytest.raises(bn.ImpossibleEvidenceError, match="Rain = yes and Tracey's lawn wet = no"):
        build_example_engine("wet-grass").query(
            {"Rain": YES, "Sprinkler": NO, "Tracey's lawn wet": NO}
        )


@pytest.mark.parametrize(
    ("evidence", "expected_burglar", "expected_alarm"),
    [
        ({}, 0.01, 0.0099999801),
        ({"Alarm": YES}, 0.99000198, 1),
        ({"Alarm": NO}, 0.00010101, 0),
        ({"Alarm": YES, "Radio": YES}, 0.01009899, 1),
        ({"Alarm": bn.Soft([0.7, 0.3])}, 0.69303169, 0.7),
        ({"Alarm": bn.Likelihood([0.7, 0.3])}, 0.02289474, 0.02302627),
        ({"Alarm": bn.Likelihood([0.8, 0.2])}, 0.03854369, None),
        ({"Alarm": bn.Likelihood([231.00046, 1])}, 0.69303169, 0.7),
    ],
)
def test_burglar_posteriors_match_the_reference(evidence, expected_burglar, expected_alarm):
    beliefs = build_example_engine("burglar").query(evidence)
    assert beliefs["Burglar"][YES] == approx(expected_burglar, abs=1e-8)
    if expected_alarm is not None:
        assert beliefs["Alarm"][YES] == approx(expected_alarm, abs=1e-8)


@pytest.mark.parametrize(
    ("exposure_if_healthy", "expected"), [(0.49999599996, 1.8e-5), (0.000991009910099, 0.009)]
)
def test_hamburger_posterior_matches_the_reference(exposure_if_healthy, expected):
    network = build_binary_network(D=("", [0.00001]), E=("D", [exposure_if_healthy, 0.9]))
    assert bn.Engine(network).query({"E": "1"})["D"]["1"] == approx(expected, rel=1e-9)


def test_clouseau_posteriors_match_the_reference():
    network = build_binary_network(B=("", [0.6]), M=("", [0.2]), K=("BM", [0.3, 0.2, 0.6, 0.1]))
    beliefs = bn.Engine(network).query({"K": "1"})
    assert math.exp(beliefs.log_evidence) == approx(0.412)
    assert (beliefs["B"]["1"], beliefs["M"]["1"]) == approx((75 / 103, 7 / 103))


@pytest.mark.parametrize("method", CONSISTENT_METHODS)
@pytest.mark.parametrize(
    ("evidence", "expected", "evidence_probability"),
    [
        ({}, [0.0104, 0.055, 0.45, 0.064828, 0.1102900, 0.4359706], 1),
        ({"Smoker": YES}, [0.0104, 0.1, 0.6, 0.10936, 0.1517048, 0.552808], 0.5),
        ({"Smoker": NO}, [0.0104, 0.01, 0.3, 0.020296, 0.0688753, 0.3191332], 0.5),
        (
            {"Visit to Asia": YES, "Dyspnoea": YES},
            [0.0877510, 0.0995251, 0.8114021, 0.1822999, 0.2195389, 1],
            0.004501375,
        ),
        (ASIA_SYMPTOMS, [0.1139333, 0.6212528, 0.6818685, 0.7287251, 1, 1], 0.0706701044),
        (
            {"Visit to Asia": YES, **ASIA_SYMPTOMS},
            [0.3917117, 0.4442705, 0.6288218, 0.8137687, 1, 1],
            0.00098822675,
        ),
    ],
)
def test_asia_posteriors_match_the_reference(evidence, expected, evidence_probability, method):
    beliefs = build_example_engine("asia", method).query(evidence)
    assert (beliefs.method, beliefs.exact) == (method, method == "exact")
    assert [beliefs[name][YES] for name in ASIA_QUERY_NODES] == approx(
        expected, abs=6e-8 if beliefs.exact else 0.015
    )
    if method != "gibbs":
        assert math.exp(beliefs.log_evidence) == approx(
            evidence_probability, rel=1e-9 if beliefs.exact else 0.02
        )


def test_asia_mpe_matches_the_reference():
    [best] = build_example_engine("asia").explanations(ASIA_SYMPTOMS)
    absent_nodes = [name for name, state in best.states.items() if state == NO]
    assert absent_nodes == ["Visit to Asia", "Tuberculosis"]
    assert math.exp(best.log_probability) == approx(0.025933446)
    assert best.posterior == approx(0.025933446 / 0.0706701044)


@pytest.mark.parametrize("method", CONSISTENT_METHODS)
def test_intervention_reverses_the_association_in_simpsons_paradox(method):
    network = build_binary_network(
        M=("", [0.5]), D=("M", [0.25, 0.75]), R=("MD", [0.3, 0.2, 0.7, 0.6])
    )
    engine = bn.Engine(network, method)
    recovery = [
        engine.query({"D": finding})["R"]["1"] for finding in ("1", "0", bn.Do("1"), bn.Do("0"))
    ]
    assert recovery == approx([0.5, 0.4, 0.4, 0.5], abs=1e-12 if method == "exact" else 0.01)


def test_rain_and_lightning_posteriors_match_the_reference():
    engine = bn.Engine(build_binary_network(R=("", [0.3]), L=("R", [0.1, 0.5])))
    assert engine.query()["L"]["1"] == approx(0.22)
    assert engine.query({"R": "0"})["L"]["1"] == approx(0.1)
    assert engine.query({"L": "1"})["R"]["1"] == approx(15 / 22)


@pytest.mark.parametrize("method", CONSISTENT_METHODS)
def test_forest_fire_posteriors_match_the_reference(method):
    engine = build_example_engine("forest-fire", method)
    tolerance = 1e-6 if method == "exact" else 0.012
    assert engine.query()["ForestFire"][YES] == approx(0.203425, abs=tolerance)
    beliefs = engine.query({"ForestFire": YES, "Thunder": NO})
    posteriors = [beliefs[name][YES] for name in ("Rain", "TourGroup", "Lightning", "Campfire")]
    assert posteriors == approx([0.067143, 0.749434, 0.046424, 0.906997], abs=tolerance)
    if beliefs.exact:
        assert math.exp(beliefs.log_evidence) == approx(0.10527875)
