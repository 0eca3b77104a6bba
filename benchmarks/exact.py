"""Exact inference against pyAgrum: the time from new evidence to every node's posterior.

Usage: python -m benchmarks.exact [NETWORK]...
"""

import statistics
import subprocess
import sys
from functools import partial
from typing import Any, NamedTuple

import numpy as np
lazy import pyagrum  # Not loaded in the processes whose peak memory is measured.

import bnstudio as bn
from benchmarks.common import (
    compute_median,
    get_peak_memory_mb,
    load_in_pyagrum,
    load_network,
    print_header,
    print_row,
    sample_evidence_sets,
    time_call,
)

NETWORKS = [
    "alarm",
    "insurance",
    "hailfinder",
    "hepar2",
    "win95pts",
    "andes",
    "pathfinder",
    "pigs",
    "water",
    "mildew",
    "barley",
    "diabetes",
    "munin",
]
LARGE_NETWORKS = ["link", "munin1"]
EDITED_NETWORKS = ["alarm", "hepar2", "andes", "mildew", "munin"]
QUERY_COUNT = 31
LARGE_QUERY_COUNT = 11
BATCH_SIZE = 1000


class QueryComparison(NamedTuple):
    """Median query times, and the largest absolute difference between the libraries' marginals."""

    peer_ms: float
    bnstudio_ms: float
    max_difference: float


def get_finding_counts(network: bn.Network) -> tuple[int, int]:
    """Return the sizes of the two evidence workloads: 3 findings, and 20% of the nodes."""
    return 3, len(network) // 5


def query_pyagrum(engine: Any, names: list[str], evidence: dict[str, str]) -> list[Any]:
    """Return pyAgrum's posterior tensor for each node in `names`."""
    engine.setEvidence(evidence)
    engine.makeInference()
    return [engine.posterior(name) for name in names]


def compare_queries(network: bn.Network, peer_network: Any, finding_count: int) -> QueryComparison:
    """Time the same queries in bnstudio and in the faster of pyAgrum's two engines."""
    cases = sample_evidence_sets(network, finding_count, QUERY_COUNT)
    engine = bn.Engine(network, "exact")
    runs = [time_call(engine.query, case) for case in cases]

    peer_medians = []
    max_difference = 0.0
    for engine_class in (pyagrum.LazyPropagation, pyagrum.ShaferShenoyInference):
        query_peer = partial(query_pyagrum, engine_class(peer_network), list(network))
        durations = []
        for case, (beliefs, _) in zip(cases, runs, strict=True):
            tensors, seconds = time_call(query_peer, case)
            durations.append(seconds)
            peer_marginals = np.concatenate([tensor.toarray() for tensor in tensors])
            max_difference = max(max_difference, np.abs(peer_marginals - beliefs.marginals).max())
        peer_medians.append(compute_median(durations))

    median_seconds = compute_median(seconds for _, seconds in runs)
    return QueryComparison(1000 * min(peer_medians), 1000 * median_seconds, float(max_difference))


def benchmark_queries(names: list[str]) -> None:
    """Print both libraries' query times for each network, and a summary of the ratios."""
    print_header(
        "Network",
        "3 findings: pyAgrum, ms",
        "bnstudio, ms",
        "Ratio",
        "20% observed: pyAgrum, ms",
        "bnstudio, ms",
        "Ratio",
        "Largest gap",
    )
    ratios = []
    for name in names:
        network = load_network(name)
        peer_network, _ = load_in_pyagrum(name)
        cells = []
        differences = []
        for finding_count in get_finding_counts(network):
            comparison = compare_queries(network, peer_network, finding_count)
            ratio = comparison.peer_ms / comparison.bnstudio_ms
            ratios.append(ratio)
            cells += [comparison.peer_ms, comparison.bnstudio_ms, ratio]
            differences.append(comparison.max_difference)
        print_row(name, *cells, f"{max(differences):.0e}")
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}, least {min(ratios):.1f}")


def print_large_network_row(name: str) -> None:
    """Print the query times for one network, and the peak memory of this process."""
    network = load_network(name)
    engine = bn.Engine(network, "exact")
    first_query_seconds = time_call(engine.query)[1]

    workloads = [
        sample_evidence_sets(network, finding_count, LARGE_QUERY_COUNT)
        for finding_count in get_finding_counts(network)
    ]
    query_ms = []
    for cases in workloads:
        query_ms.append(1000 * compute_median(time_call(engine.query, case)[1] for case in cases))
    print_row(name, 1000 * first_query_seconds, *query_ms, get_peak_memory_mb())


def benchmark_large_networks() -> None:
    """Run each large network in a separate process, to measure its peak memory."""
    script = "import sys; from benchmarks import exact; exact.print_large_network_row(sys.argv[1])"
    print_header(
        "Network", "First query, ms", "3 findings, ms", "20% observed, ms", "Peak memory, MB"
    )
    for name in LARGE_NETWORKS:
        subprocess.run([sys.executable, "-c", script, name], check=True)


def query_edited_network(engine: bn.Engine, edited_network: bn.Network) -> object:
    """Update `engine` after a CPT edit, and run a query."""
    return engine.updated(edited_network).query()


def benchmark_edits_and_batches() -> None:
    """Print the times of a first query, of a query after a CPT edit, and of a case in a batch."""
    print_header(
        "Network", "Compile and query, ms", "Edit a table and query, ms", "Batch, ms a case"
    )
    for name in EDITED_NETWORKS:
        network = load_network(name)
        engine = bn.Engine(network)
        compile_seconds = time_call(engine.query)[1]

        node = network.nodes[0]
        edited_network = bn.set_table(network, node.name, node.definition.probabilities[..., ::-1])
        edit_seconds = time_call(query_edited_network, engine, edited_network)[1]

        cases = sample_evidence_sets(network, len(network) // 5, BATCH_SIZE)
        seconds_per_case = time_call(engine.query_many, cases)[1] / len(cases)
        print_row(name, 1000 * compile_seconds, 1000 * edit_seconds, 1000 * seconds_per_case)


def main() -> None:
    """Compare the networks named on the command line or, with no arguments, print every table."""
    requested_names = sys.argv[1:]
    if not requested_names:
        benchmark_large_networks()  # First, since a child's peak memory starts from its parent's.

    bn.Engine(bn.load(bn.example("asia")).network).explanations()  # Loads the kernels.
    benchmark_queries(requested_names or NETWORKS)
    if not requested_names:
        benchmark_edits_and_batches()


if __name__ == "__main__":
    main()
