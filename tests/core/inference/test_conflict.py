"""The minimal set of findings that makes evidence impossible."""

import numpy as np
import pytest

import bnstudio as bn
from tests.support import (
    assert_matches_enumeration,
    build_binary_network,
    build_random_network,
    enumerate_joint,
)


@pytest.mark.parametrize("seed", range(40))
def test_conflict_is_impossible_and_minimal(seed):
    network = build_random_network(seed, node_count=9, zero_fraction=0.7)
    rng = np.random.default_rng(seed)
    evidence = {node.name: str(rng.choice(node.states)) for node in network.nodes}
    if enumerate_joint(network, evidence).sum() > 0:
        assert_matches_enumeration(bn.Engine(network).query(evidence), network, evidence)
        return
    for method in ("exact", "gibbs"):
        with pytest.raises(bn.ImpossibleEvidenceError) as error_info:
            bn.Engine(network, method).query(evidence)
        conflict = {name: evidence[name] for name in error_info.value.conflict}
        assert enumerate_joint(network, conflict).sum() == 0
        for dropped in conflict:
            subset = {name: state for name, state in conflict.items() if name != dropped}
            assert enumerate_joint(network, subset).sum() > 0


def test_conflict_names_only_the_interventions_that_cause_it():
    network = build_binary_network(A=("", [0.5]), B=("A", [0, 1]), Z=("", [0.5]))
    with pytest.raises(bn.ImpossibleEvidenceError, match=r"hold: do\(A = 0\) and B = 1\."):
        bn.Engine(network).query({"Z": bn.Do("1"), "A": bn.Do("0"), "B": "1"})


def test_conflict_is_minimal_after_interventions_are_dropped():
    engine = bn.Engine(build_binary_network(A=("", [0]), B=("A", [0, 0.5]), C=("B", [0, 1])))
    with pytest.raises(bn.ImpossibleEvidenceError) as error_info:
        engine.query({"A": bn.Do("1"), "B": "1", "C": "0"})
    assert error_info.value.conflict == ("B",)
