"""Network generators, and reference inference by enumeration of the joint distribution."""

import itertools
import os
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import bnstudio as bn
from bnstudio.core.model.definitions.cpt import CPT

# Node and state names that a file format or a widget could misread as syntax.
EDGE_CASE_NAMES = [
    "plain",
    "two words",
    ">=7.5",
    "a=b",
    'say "hi"',
    "back\\slash\\n",
    "x;y",
    "(a, b)",
    "a//b",
    "/* c */",
    "{|}",
    "<b>bold</b>",
    "année 地名",
    "line\nbreak",
    "2",
    "table",
    "=SUM(A1)",
    " padded ",
]

# Annual flow of the Nile at Aswan from 1871 to 1970 (Cobb 1978).
NILE_FLOW = np.array(
    """1120 1160 963 1210 1160 1160 813 1230 1370 1140 995 935 1110 994 1020 960 1180 799 958 1140
    1100 1210 1150 1250 1260 1220 1030 1100 774 840 874 694 940 833 701 916 692 1020 1050 969
    831 726 456 824 702 1120 1100 832 764 821 768 845 864 862 698 845 744 796 1040 759
    781 865 845 944 984 897 822 1010 771 676 649 846 812 742 801 1040 860 874 848 890
    744 749 838 1050 918 986 797 923 975 815 1020 906 901 1170 912 746 919 718 714 740""".split(),  # noqa: SIM905
    float,
)

BINARY_STATES = ("0", "1")
_STATE_LETTERS = "abcdefghijkl"
_SINGLE_STATE_PROBABILITY = 0.05
_NO_TEMPORAL_ARC_PROBABILITY = 0.7


def get_corpus_path(relative, subdirectory="networks"):
    """Return the path of a public test file, or skip the test if there is no corpus."""
    if "BNSTUDIO_CORPUS" not in os.environ:
        pytest.skip("BNSTUDIO_CORPUS does not name a directory of public test files")
    return Path(os.environ["BNSTUDIO_CORPUS"]) / subdirectory / relative


def read_svg_texts(path):
    """Return the strings that an SVG file displays.

    Qt writes text elements. Matplotlib writes glyph outlines, with each string in a comment.
    """
    parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
    texts = []
    for element in ElementTree.parse(path, parser).iter():
        if element.tag is ElementTree.Comment or element.tag.endswith("}text"):
            texts.append(element.text.strip())
    return texts


def build_binary_network(**nodes):
    """Build a network of nodes with states "0" and "1".

    Each keyword is a node name, and its value is ``(parents, probabilities)``: P(node = 1) for each
    CPT row, with the last parent varying fastest.
    """
    network = bn.Network()
    for name, (parents, probabilities) in nodes.items():
        cpt_rows = [[1 - probability, probability] for probability in probabilities]
        network = bn.add_node(network, name, BINARY_STATES, list(parents), cpt_rows)
    return network


def build_star_network(prior, rows):
    """Build a binary root C with a child Xi for each ``(P(1 | C=0), P(1 | C=1))`` in `rows`."""
    nodes = [bn.Node("C", BINARY_STATES, (), CPT(prior))]
    for index, probabilities in enumerate(rows):
        cpt = CPT([[1 - probability, probability] for probability in probabilities])
        nodes.append(bn.Node(f"X{index}", BINARY_STATES, ("C",), cpt))
    return bn.Network(nodes)


def build_grid_network(side, seed=0):
    """Build a square grid of binary nodes with random CPTs, and arcs downwards and rightwards."""
    rng = np.random.default_rng(seed)
    nodes = []
    for row, column in np.ndindex(side, side):
        parents = []
        if row > 0:
            parents.append(f"n{row - 1}_{column}")
        if column > 0:
            parents.append(f"n{row}_{column - 1}")
        cpt = CPT(rng.dirichlet([1, 1], [2] * len(parents)))
        nodes.append(bn.Node(f"n{row}_{column}", BINARY_STATES, tuple(parents), cpt))
    return bn.Network(nodes)


def build_random_network(
    seed, node_count=7, max_parents=3, zero_fraction=0.25, max_states=4, names=None
):
    """Build a random discrete network.

    State counts are unequal, and parents and nodes are shuffled, to expose swapped axes. If `names`
    is given, node and state names are taken from it.
    """
    rng = np.random.default_rng(seed)
    nodes = []
    for index in range(node_count):
        candidate_indices = rng.permutation(index)
        parent_count = rng.integers(max_parents + 1)
        parents = [nodes[i] for i in candidate_indices[:parent_count]]

        has_single_state = rng.random() < _SINGLE_STATE_PROBABILITY
        state_count = 1 if has_single_state else rng.integers(2, max_states + 1)
        parent_shape = [len(parent.states) for parent in parents]
        cpt = _sample_sparse_cpt(rng, parent_shape, state_count, zero_fraction)

        if names:
            name = names[index]
            states = rng.permutation(names)[:state_count].tolist()
        else:
            name = f"N{index}"
            states = _STATE_LETTERS[:state_count]
        parent_names = tuple(parent.name for parent in parents)
        nodes.append(bn.Node(name, tuple(states), parent_names, cpt))
    return bn.Network(nodes[i] for i in rng.permutation(node_count))


def _sample_sparse_cpt(rng, parent_shape, state_count, zero_fraction):
    """Draw a CPT, and zero each entry but a row's largest with probability `zero_fraction`."""
    probabilities = rng.dirichlet(np.ones(state_count), parent_shape)
    is_selected = rng.random(probabilities.shape) < zero_fraction
    is_below_row_maximum = probabilities < probabilities.max(axis=-1, keepdims=True)
    probabilities[is_selected & is_below_row_maximum] = 0
    return CPT(probabilities / probabilities.sum(axis=-1, keepdims=True))


def build_random_hybrid_network(
    seed, discrete_count=3, continuous_count=4, max_lag=0, sparsity=0.5
):
    """Build a random conditional linear Gaussian network, with nodes D0, D1, ... and then Ci.

    `sparsity` is the probability that an arc within a slice is absent. If `max_lag` is positive,
    the network is dynamic, with lags from 1 to `max_lag`.
    """
    rng = np.random.default_rng(seed)
    network = bn.Network()
    for index in range(discrete_count + continuous_count):
        parents = [name for name in network if rng.random() > sparsity]
        if index < discrete_count:
            states = _STATE_LETTERS[: rng.integers(2, 4)]
            network = bn.add_node(network, f"D{index}", states, parents)
        else:
            network = bn.add_continuous(network, f"C{index}", parents)

    if max_lag:
        network = _add_random_temporal_arcs(rng, network, max_lag)
    return _randomise_parameters(rng, network)


def _add_random_temporal_arcs(rng, network, max_lag):
    """Add random lagged arcs. One from the first node to itself ensures that there is one."""
    for parent, child in itertools.product(network.nodes, repeat=2):
        if child.states and not parent.states:
            continue  # A discrete node cannot have a continuous parent.
        is_selected = rng.random() > _NO_TEMPORAL_ARC_PROBABILITY
        if is_selected or parent is child is network.nodes[0]:
            lag = rng.integers(1, max_lag + 1)
            network = bn.add_arc(network, parent.name, child.name, lag)
    return network


def _randomise_parameters(rng, network):
    for node in network.node_variants:
        *parent_shape, state_count = network.get_cpt_shape(node)
        if state_count:
            probabilities = rng.dirichlet(np.ones(state_count), parent_shape)
            network = bn.set_table(network, node.name, probabilities)
            continue

        row_count = np.prod(parent_shape, dtype=int)
        continuous_parents = [parent for parent in node.parents if not network[parent].states]
        weights = {parent: rng.uniform(-1, 1, row_count) for parent in continuous_parents}
        means = rng.normal(size=row_count)
        standard_deviations = rng.uniform(0.3, 2, row_count)
        network = bn.set_gaussian(network, node.name, means, standard_deviations, weights)
    return network


def build_hmm(initial_distribution, transition_matrix, emission_matrix):
    """Build a hidden Markov model with a hidden node H of up to 3 states and a binary child V."""
    hidden_states = "012"[: len(initial_distribution)]
    network = bn.add_node(bn.Network(), "H", hidden_states, table=initial_distribution)
    network = bn.add_arc(network, "H", "H", lag=1)
    network = bn.set_table(network, "H(t)", transition_matrix)
    return bn.add_node(network, "V", BINARY_STATES, ["H"], emission_matrix)


def sample_evidence(network, seed, kinds=("observed",), observed_fraction=0.35):
    """Draw findings that agree with one sampled case, so that the evidence is usually possible.

    The type of each finding is drawn from `kinds`: "observed", "do", "not" or "likelihood".
    """
    rng = np.random.default_rng(seed)
    evidence = {}
    for name, [state] in bn.sample(network, 1, seed=seed).items():
        if rng.random() >= observed_fraction:
            continue
        states = network[name].states
        other_states = [other for other in states if other != state]
        finding_by_kind = {
            "observed": bn.Observed(state),
            "do": bn.Do(state),
            "not": bn.RuledOut(other_states[0]) if other_states else bn.Observed(state),
            "likelihood": bn.Likelihood(rng.random(len(states)) * 3),
        }
        evidence[name] = finding_by_kind[rng.choice(kinds)]
    return evidence


def enumerate_joint(network, evidence=None):
    """Return P(all nodes, evidence), with an axis for each node in the network's order."""
    evidence = evidence or {}
    axis_by_name = {name: axis for axis, name in enumerate(network)}
    operands = []
    for node in network.nodes:
        finding = evidence.get(node.name)
        if isinstance(finding, str):
            finding = bn.Observed(finding)

        if not isinstance(finding, bn.Do):  # An intervention replaces the node's CPT.
            family_axes = [axis_by_name[name] for name in (*node.parents, node.name)]
            operands += [node.definition.probabilities, family_axes]
        if finding:
            operands += [finding.to_state_weights(node), [axis_by_name[node.name]]]
    return np.einsum(*operands, list(axis_by_name.values()))


def marginalise_joint(network, joint, *names):
    """Return the normalised marginal of `joint` over `names`, with axes in that order."""
    kept_axes = [list(network).index(name) for name in names]
    marginal = np.einsum(joint, range(joint.ndim), kept_axes)
    return marginal / marginal.sum()


def assert_matches_enumeration(beliefs, network, evidence=None, tolerance=1e-10):
    """Assert that every marginal in `beliefs`, and its log P(evidence), match enumeration."""
    joint = enumerate_joint(network, evidence)
    for name in network:
        expected = marginalise_joint(network, joint, name)
        np.testing.assert_allclose(beliefs.get_marginal(name), expected, atol=tolerance)
    assert beliefs.log_evidence == pytest.approx(np.log(joint.sum()), abs=tolerance)
