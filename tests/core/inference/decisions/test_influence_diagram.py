"""Optimal policies and expected utilities, against textbook figures and enumeration."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnstudio as bn
from tests.core.inference.support import load_example_network

YES_NO = ("yes", "no")


def add_yes_no_node(network, name, parents, yes_probabilities):
    return bn.add_node(network, name, YES_NO, parents, [[p, 1 - p] for p in yes_probabilities])


def solve_decisions(network, evidence=None):
    return bn.Engine(network).query(evidence).decisions


@pytest.fixture(scope="module")
def oil():
    return load_example_network("oil-wildcatter")


def build_random_diagram(seed):
    """Build an influence diagram with 4 chance nodes, 2 binary decisions and 2 utilities."""
    rng = np.random.default_rng(seed)
    network = bn.Network()
    for index, kind in enumerate(rng.permutation(["chance"] * 4 + ["decision"] * 2)):
        candidates = rng.permutation(list(network))
        parent_count = rng.integers(3 if kind == "chance" else 2)
        parents = candidates[:parent_count].tolist()
        if kind == "decision":
            network = bn.add_decision(network, f"D{index}", "ab", parents)
            continue

        parent_shape = [len(network[parent].states) for parent in parents]
        states = "abc" if index == 5 else "ab"
        cpt = rng.dirichlet(np.ones(len(states)) / 2, parent_shape)
        if len(states) == 2 and is_deterministic_seed(seed):
            cpt = cpt.round()
        network = bn.add_node(network, f"C{index}", states, parents, cpt)

    names = list(network)
    for index in range(2):
        parents = rng.permutation(names)[:3].tolist()
        values = rng.normal(0, 10, [len(network[parent].states) for parent in parents])
        network = bn.add_utility(network, f"U{index}", parents, values, weight=rng.normal())
    return network


def is_deterministic_seed(seed):
    return seed % 5 == 0


def sample_diagram_evidence(network, seed):
    """Draw findings on decisions, and on chance nodes that no open decision influences."""
    rng = np.random.default_rng(seed)
    decisions = bn.decision_order(network)
    evidence = {}
    if seed % 4 == 1:
        evidence[decisions[seed % 8 // 4]] = bn.Observed("b")
    if is_deterministic_seed(seed):
        return evidence  # A finding on a deterministic node could be impossible.

    open_decisions = set(decisions) - set(evidence)
    for node in network.nodes:
        if node.kind != "chance":
            continue
        if (
            network.find_ancestral_set([node.name]).isdisjoint(open_decisions)
            and rng.random() < 0.3
        ):
            findings = [bn.Observed("a"), bn.Do("b"), bn.Likelihood(rng.random(len(node.states)))]
            evidence[node.name] = findings[seed % 3]
    return evidence


def enumerate_max_expected_utility(network, evidence):
    """Return the maximum expected utility over all policies, under the no-forgetting assumption."""
    names = [node.name for node in network.nodes if node.states]
    shape = [len(network[name].states) for name in names]
    # For each node, its state code in every joint configuration.
    codes = dict(zip(names, np.indices(shape).reshape(len(names), -1), strict=True))

    probabilities = 1.0
    utilities = 0.0
    for node in network.nodes:
        parent_codes = tuple(codes[parent] for parent in node.parents)
        finding = evidence.get(node.name)
        if node.kind == "utility":
            utilities += node.utility_weight * network.compute_utilities(node.name)[parent_codes]
        elif node.kind == "chance" and not isinstance(finding, bn.Do):
            probabilities *= network.table(node.name).values[(*parent_codes, codes[node.name])]
        if finding:
            probabilities *= finding.to_state_weights(node)[codes[node.name]]

    # For each open decision and each of its policies, the configurations that follow the policy.
    policy_masks = []
    known_names = []
    for name in bn.decision_order(network):
        known_names = list(dict.fromkeys([*known_names, *network[name].parents]))
        if name not in evidence:
            rows = sum(codes[known] * 2**index for index, known in enumerate(known_names))
            policies = map(np.array, itertools.product((0, 1), repeat=2 ** len(known_names)))
            policy_masks.append([policy[rows] == codes[name] for policy in policies])
        known_names.append(name)

    expected_utilities = []
    for masks in itertools.product(*policy_masks):
        weights = probabilities * math.prod(masks)
        expected_utilities.append((weights * utilities).sum() / weights.sum())
    return max(expected_utilities)


@pytest.fixture
def party():
    network = add_yes_no_node(bn.Network(), "Rain", [], [0.6])
    network = bn.add_decision(network, "Party")
    return bn.add_utility(network, "Fun", ["Party", "Rain"], [-100, 500, 0, 50])


def test_party_utilities_match_the_reference(party):
    assert solve_decisions(party).options["Party"] == approx({"yes": 140, "no": 20})


def test_later_decision_uses_its_observed_parent(party):
    network = bn.add_decision(party, "Visit", parents=["Rain"])
    network = add_yes_no_node(network, "In", ["Rain"], [0.8, 0.1])
    utilities = [0, 0, 0, 0, 200, -100, 0, 0]
    network = bn.add_utility(network, "Friend", ["Party", "Visit", "In"], utilities)

    solution = solve_decisions(network)

    assert solution.options["Party"] == approx({"yes": 140, "no": 104})
    rows = [row for row in solution.policies["Visit"].rows() if row.given["Party"] == "no"]
    assert {row.given["Rain"]: row.choice for row in rows} == {"yes": "yes", "no": "no"}


@pytest.fixture
def doctorate():
    network = bn.add_decision(bn.Network(), "PhD")
    network = add_yes_no_node(network, "Prize", ["PhD"], [0.001, 1e-7])
    return bn.add_utility(network, "Fees", ["PhD"], [-50_000, 0])


def add_income(network, decision, rows):
    network = bn.add_node(network, "Income", "123", [decision, "Prize"], rows)
    return bn.add_utility(network, "Pay", ["Income"], [1e5, 2e5, 5e5])


def test_doctorate_utilities_match_the_reference(doctorate):
    rows = [[0.01, 0.04, 0.95], [0.1, 0.5, 0.4], [0.01, 0.04, 0.95], [0.2, 0.6, 0.2]]
    solution = solve_decisions(add_income(doctorate, "PhD", rows))
    assert solution.options["PhD"] == approx({"yes": 260_174, "no": 240_000.0244}, abs=1e-4)


def test_doctorate_with_a_start_up_matches_the_reference(doctorate):
    network = bn.add_decision(doctorate, "Start", parents=["Prize"])
    network = bn.add_utility(network, "Stake", ["Start"], [-200_000, 0])
    rows = [[0.005, 0.005, 0.99], [0.1, 0.5, 0.4], [0.05, 0.15, 0.8], [0.2, 0.6, 0.2]]
    solution = solve_decisions(add_income(network, "Start", rows))
    assert solution.options["PhD"] == approx({"yes": 190_195, "no": 240_000.0195}, abs=1e-4)
    assert {row.choice for row in solution.policies["Start"].rows()} == {"no"}


def test_oil_wildcatter_solution_matches_the_reference(oil):
    beliefs = bn.Engine(oil).query()
    solution = beliefs.decisions
    assert solution.expected_utility == approx(22.5)
    assert solution.options["Test"] == approx({"yes": 22.5, "no": 20})
    assert list(beliefs["Result"].values()) == approx([0.41, 0.35, 0.24, 0])

    rows = list(solution.policies["Drill"].rows())
    assert [row.choice for row in rows] == ["no", "yes", "yes", "yes"]
    assert [row.utilities["yes"] for row in rows] == approx([-30.487805, 32.857143, 87.5, 20])


def test_chest_clinic_solution_matches_the_reference():
    network = bn.Network()
    for name, parents, yes_probabilities in [
        ("A", "", [0.01]),
        ("S", "", [0.5]),
        ("T", "A", [0.05, 0.01]),
        ("L", "S", [0.1, 0.01]),
        ("B", "S", [0.6, 0.3]),
        ("E", "TL", [1, 1, 1, 0]),
        ("D", "EB", [0.9, 0.7, 0.8, 0.1]),
    ]:
        network = add_yes_no_node(network, name, list(parents), yes_probabilities)
    network = bn.add_decision(network, "Take", parents=["A"])
    network = add_yes_no_node(network, "X", ["Take", "E"], [0.98, 0.05, 0.5, 0.5])
    network = bn.add_decision(network, "Admit", parents=["D", "X"])
    network = bn.add_utility(network, "U1", ["Admit", "T", "L"], [180, 120, 160, 15, 2, 4, 0, 40])
    solution = solve_decisions(bn.add_utility(network, "U2", ["Take", "T"], [0, 1, 10, 10]))
    assert solution.expected_utility == approx(47.486053, abs=1e-6)
    assert_allclose(
        solution.policies["Take"].expected_utilities,
        [[49.976202, 48.433043], [46.989440, 47.460900]],
        atol=1e-6,
    )


@pytest.mark.parametrize("seed", range(60))
def test_expected_utilities_match_enumeration_of_policies(seed):
    network = build_random_diagram(seed)
    evidence = sample_diagram_evidence(network, seed)
    max_utility = enumerate_max_expected_utility(network, evidence)

    solution = solve_decisions(network, evidence)
    assert solution.expected_utility == approx(max_utility)
    for decision, utility_by_option in solution.options.items():
        for option, utility in utility_by_option.items():
            option_evidence = evidence | {decision: bn.Observed(option)}
            assert utility == approx(enumerate_max_expected_utility(network, option_evidence))

    # The value of information is a difference of two such expected utilities.
    last_decision = bn.decision_order(network)[-1]
    for name, decision, value in bn.value_of_information(bn.Engine(network), evidence)[:1]:
        informed = network
        if name not in network[decision].parents:
            informed = bn.add_arc(network, name, decision)
        if len(network[name].states) == 2 and decision == last_decision:
            expected = enumerate_max_expected_utility(informed, evidence) - max_utility
            assert value == approx(expected, abs=1e-9)


def test_evidence_downstream_of_an_open_decision_is_rejected(oil):
    message = "'Result' depends on the decision 'Test', which is still open"
    with pytest.raises(bn.EvidenceError, match=message):
        solve_decisions(oil, {"Result": "open"})


def test_evidence_downstream_of_a_fixed_decision_is_used(oil):
    beliefs = bn.Engine(oil).query({"Test": "yes", "Result": "closed"})
    assert beliefs.decisions.options == {
        "Test": approx({"yes": 77.5}),
        "Drill": approx({"yes": 77.5, "no": -10}),
    }
    assert math.exp(beliefs.log_evidence) == approx(0.24)


def test_evidence_that_a_fixed_decision_excludes_is_impossible(oil):
    with pytest.raises(bn.ImpossibleEvidenceError):
        solve_decisions(oil, {"Test": "no", "Result": "open"})


@pytest.fixture
def coin_guess():
    network = bn.add_node(bn.Network(), "Coin")
    network = bn.add_decision(network, "Guess")
    network = bn.add_decision(network, "Look", parents=["Coin"])
    return bn.add_utility(network, "Right", ["Coin", "Guess"], [1, 0, 0, 1])


def test_saved_decision_order_determines_what_is_observed(coin_guess, tmp_path):
    path = tmp_path / "reordered.bnproj"
    bn.save(bn.order_decisions(coin_guess, ["Look", "Guess"]), path)
    assert solve_decisions(coin_guess).expected_utility == approx(0.5)
    assert solve_decisions(bn.load(path).network).expected_utility == approx(1)


def test_decision_order_that_contradicts_an_arc_is_rejected(coin_guess):
    network = bn.add_arc(coin_guess, "Look", "Guess")
    with pytest.raises(bn.ModelError, match="leads to it"):
        bn.order_decisions(network, ["Guess", "Look"])


def test_invalid_row_withholds_the_decisions(oil):
    beliefs = bn.Engine(bn.set_table(oil, "Oil", [0.5, 0.3, 0.1])).query()
    assert (beliefs.decisions, list(beliefs)) == (None, [])
    assert "'Oil' sums to 0.9" in beliefs.warnings[0]
