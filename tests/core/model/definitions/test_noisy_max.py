import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnstudio as bn
from bnstudio.core.model.definitions.conversion import convert_definition
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.definitions.noisy_max import NoisyMax
from tests.core.model.support import build_uniform_network, save_and_load
from tests.support import assert_matches_enumeration, build_random_network, sample_evidence

# For 40 causes: the leak fails, and each cause fails with probability 1 - 0.05 * 0.4.
NO_ALARM_PROBABILITY = 0.99 * 0.98**40
CAUSE_POSTERIOR = 0.05 * (1 - NO_ALARM_PROBABILITY / 0.98 * 0.6) / (1 - NO_ALARM_PROBABILITY)


def build_random_noisy_max(seed):
    rng = np.random.default_rng(seed)
    network = build_random_network(seed, node_count=6, zero_fraction=0)
    states = "wxyz"[: 2 + seed % 3]
    concentration = np.ones(len(states))
    causes = {
        node.name: {state: rng.dirichlet(concentration) for state in node.states}
        for node in network.nodes
    }
    leak = rng.dirichlet(concentration)
    network = bn.add_node(network, "Y", states)
    return bn.set_noisy_max(network, "Y", causes, leak, off=states[seed % len(states)])


def build_alarm_network(cause_count):
    prior = CPT([0.95, 0.05])
    causes = [bn.Node(f"C{index}", ("no", "yes"), (), prior) for index in range(cause_count)]
    network = bn.add_node(bn.Network(causes), "Alarm")
    return bn.set_noisy_max(network, "Alarm", {cause.name: 0.4 for cause in causes}, leak=0.01)


@pytest.fixture(scope="module")
def wide_network():
    return build_alarm_network(40)


@pytest.mark.parametrize("seed", range(18))
def test_inference_on_chain_matches_full_cpt(seed):
    network = build_random_noisy_max(seed)
    tabulated = bn.to_table(network, "Y")
    evidence = sample_evidence(tabulated, seed, ("observed", "do", "likelihood"))
    evidence |= {"Y": bn.Observed("x")}
    assert_matches_enumeration(bn.Engine(network).query(evidence), tabulated, evidence)

    explanation = bn.Engine(network).explanations(evidence)[0]
    expected = bn.Engine(tabulated).explanations(evidence)[0]
    assert explanation.states == expected.states
    assert explanation.log_probability == approx(expected.log_probability)


def test_cpt_row_is_distribution_of_strongest_effect():
    network = build_random_noisy_max(2)
    definition = network["Y"].definition
    effects = [*(cause[-1] for cause in definition.cause_tables), definition.leak]

    expected = np.zeros(4)
    for states in itertools.product(range(4), repeat=len(effects)):
        strongest_state = max(states, key=definition.strength_order.index)
        expected[strongest_state] += math.prod(
            effect[state] for effect, state in zip(effects, states, strict=True)
        )
    assert_allclose(network.table("Y").rows[-1], expected)


def test_project_file_keeps_many_causes(wide_network, tmp_path):
    assert save_and_load(wide_network, tmp_path / "alarm.bnproj") == wide_network


def test_posterior_with_many_causes_matches_closed_form(wide_network):
    beliefs = bn.Engine(wide_network).query({"Alarm": "yes"})
    assert math.exp(beliefs.log_evidence) == approx(1 - NO_ALARM_PROBABILITY)
    assert beliefs["C7"]["yes"] == approx(CAUSE_POSTERIOR)


def test_prediction_with_many_causes_matches_closed_form(wide_network):
    prediction = bn.predict(wide_network, {"Alarm": ["yes"]}, "C7")
    assert prediction.probabilities[0, 1] == approx(CAUSE_POSTERIOR)


def test_results_exclude_chain_links(wide_network):
    assert len(bn.Engine(wide_network).query({"Alarm": "yes"})) == 41
    assert len(bn.sample(wide_network, 3)) == 41


def test_junction_tree_size_is_linear_in_cause_count():
    networks = map(build_alarm_network, (10, 20, 30, 40))
    cell_counts = [bn.Engine(network).junction_tree.cell_count for network in networks]
    assert len(set(np.diff(cell_counts))) == 1


def test_removing_cause_preserves_prior(wide_network):
    network = bn.remove_nodes(wide_network, ["C3"])
    assert bn.Engine(network).query()["Alarm"]["no"] == approx(NO_ALARM_PROBABILITY)


def test_fitting_keeps_noisy_max(wide_network):
    fitted = bn.fit(wide_network, bn.sample(wide_network, 200)).network
    assert list(fitted) == list(wide_network)
    assert fitted["Alarm"] == wide_network["Alarm"]


def test_tabulating_many_causes_raises(wide_network):
    with pytest.raises(bn.LimitError):
        bn.to_table(wide_network, "Alarm")


def test_conversion_from_noisy_max_cpt_is_exact():
    tabulated = bn.to_table(build_alarm_network(4), "Alarm")
    converted = convert_definition(tabulated, "Alarm", NoisyMax)
    assert_allclose(converted.table("Alarm").values, tabulated.table("Alarm").values)


def test_editing_state_names_preserves_strength_order():
    network = build_uniform_network(A=["yes", "no"], B=["yes", "no"], Y=["yes", "no"])
    project = bn.Project(bn.set_noisy_max(network, "Y", {"A": 0.9}, leak=0.01))
    project = project.with_named_states("Y", ["none", "severe"])
    network = project.with_named_states("Y", ["none", "mild", "severe"]).network
    assert network.table("Y").rows[1] == approx([0.99, 0, 0.01])
    assert network["Y"].definition.strength_order == (0, 1, 2)
