"""Sensitivity analysis relative to one query, and the ranking of observations against pyAgrum.

Usage: python -m benchmarks.analysis
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyagrum
from scipy.special import rel_entr

import bnstudio as bn
from benchmarks.common import (
    compute_median,
    load_in_pyagrum,
    load_network,
    print_header,
    print_row,
    sample_evidence_sets,
    time_call,
)

TARGET_BY_NETWORK = {
    "hepar2": "PBC",
    "alarm": "HYPOVOLEMIA",
    "win95pts": "PrtOn",
    "andes": "GOAL_2",
    "pathfinder": "Fault",
}
FINDING_COUNT = 3
MAX_PEER_CASES = 30
TOLERANCE_BITS = 1e-5


def measure_median_ms(query: Callable[[Any], object], cases: list[dict[str, str]]) -> float:
    """Return the median milliseconds that `query` takes for a case, after one warm-up call."""
    query(cases[0])
    return 1000 * compute_median(time_call(query, case)[1] for case in cases)


def rank_in_pyagrum(
    network: Any, engine: Any, target: str, evidence: dict[str, str]
) -> dict[str, float]:
    """Return the mutual information in bits between `target` and each unobserved node.

    This uses bnstudio's method, one propagation for each state of the target, which is much faster
    in pyAgrum than calling its InformationTheory for each node.
    """
    candidates = [name for name in network.names() if name != target and name not in evidence]
    engine.setEvidence(evidence)
    target_posterior = engine.posterior(target).toarray()

    posteriors_by_state = []
    for state in np.flatnonzero(target_posterior).tolist():
        engine.setEvidence({**evidence, target: state})
        engine.makeInference()
        posteriors_by_state.append([engine.posterior(name).toarray() for name in candidates])

    weights = target_posterior[target_posterior > 0]
    bits_by_node = {}
    for name, posteriors in zip(candidates, zip(*posteriors_by_state, strict=True), strict=True):
        conditionals = np.array(posteriors)
        divergences = rel_entr(conditionals, weights @ conditionals).sum(axis=1)
        bits_by_node[name] = weights @ divergences / np.log(2)
    return bits_by_node


def benchmark_network(name: str, target: str) -> None:
    """Check that both libraries agree on one network, and print its row of timings."""
    network = load_network(name)
    engine = bn.Engine(network)
    case_count = 200 if len(network) < 100 else 8
    cases = sample_evidence_sets(network, FINDING_COUNT, case_count)
    cases = [case for case in cases if target not in case]

    peer_network, _ = load_in_pyagrum(name)
    peer_engines = [
        pyagrum.LazyPropagation(peer_network),
        pyagrum.ShaferShenoyInference(peer_network),
    ]
    peer_rankers = [
        partial(rank_in_pyagrum, peer_network, peer_engine, target) for peer_engine in peer_engines
    ]
    expected_bits = peer_rankers[0](cases[0])
    for observation in bn.what_to_observe(engine, target, cases[0]).observations:
        assert abs(expected_bits[observation.node] - observation.bits) < TOLERANCE_BITS

    engine.query_many(cases * 20)  # Warm-up.
    query_ms = measure_median_ms(engine.query, cases)
    sensitivity_ms = measure_median_ms(
        lambda case: bn.sensitivity(engine, target, evidence=case).ranked_indices, cases
    )
    ranking_ms = measure_median_ms(partial(bn.what_to_observe, engine, target), cases)
    peer_ms = min(measure_median_ms(ranker, cases[:MAX_PEER_CASES]) for ranker in peer_rankers)

    parameter_count = len(bn.sensitivity(engine, target).derivatives)
    print_row(
        name,
        f"{parameter_count:,}",
        query_ms,
        sensitivity_ms,
        sensitivity_ms / query_ms,
        ranking_ms,
        peer_ms,
        peer_ms / ranking_ms,
    )


def main() -> None:
    """Print a row for each network."""
    print_header(
        "Network",
        "Numbers",
        "Query, ms",
        "Sensitivity, ms",
        "In queries",
        "Findings, ms",
        "pyAgrum, ms",
        "Ratio",
    )
    for name, target in TARGET_BY_NETWORK.items():
        benchmark_network(name, target)


if __name__ == "__main__":
    main()
