"""Likelihood weighting against bnlearn, and Gibbs sampling against pyAgrum.

Usage: python -m benchmarks.sampling
RSCRIPT names an Rscript that has bnlearn, if the one on the PATH does not.
"""

import math
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pyagrum

import bnstudio as bn
from benchmarks.common import (
    compute_median,
    get_network_path,
    load_in_pyagrum,
    load_network,
    print_header,
    print_row,
    sample_evidence_sets,
    time_call,
)

WEIGHTING_SAMPLE_COUNT = 1_000_000
PEER_TIME_LIMIT_SECONDS = 3.0
GIBBS_CASE_COUNT = 5
GIBBS_SEED_COUNT = 5
INITIAL_SWEEP_COUNT = 25
MAX_DOUBLINGS = 20
AMPLE_MEMORY_BYTES = 2**31
# With this limit a network is split into blocks, as a much larger one would be.
MINIMAL_MEMORY_BYTES = 1


def time_bnlearn_weighting(
    rscript: str, name: str, network: bn.Network, evidence: dict[str, str]
) -> list[float]:
    """Return the seconds that bnlearn takes to estimate one event, and to sample all nodes."""
    target = next(node for node in reversed(network.topological_order) if node not in evidence)
    command = [
        rscript,
        str(Path(__file__).with_name("weighting.R")),
        str(get_network_path(name)),
        str(WEIGHTING_SAMPLE_COUNT),
        target,
        network[target].states[0],
    ]
    for node, state in evidence.items():
        command += [node, state]
    process = subprocess.run(command, check=True, capture_output=True)
    return [float(field) for field in process.stdout.split()]


def benchmark_likelihood_weighting(rscript: str) -> None:
    """Print each library's median sampling rate, in millions of samples a second."""
    print_header(
        "Network",
        "bnlearn, one event, million samples/s",
        "bnlearn, all nodes",
        "bnstudio, all nodes",
        "Ratio to the faster",
    )
    for name in ("alarm", "insurance", "hailfinder", "hepar2", "win95pts", "andes"):
        network = load_network(name)
        engine = bn.Engine(network, "likelihood-weighting", samples=WEIGHTING_SAMPLE_COUNT)
        rates = []
        for evidence in sample_evidence_sets(network, finding_count=3, set_count=3):
            durations = time_bnlearn_weighting(rscript, name, network, evidence)
            durations.append(time_call(engine.query, evidence)[1])
            rates.append([WEIGHTING_SAMPLE_COUNT / 1e6 / seconds for seconds in durations])

        one_event_rate, all_nodes_rate, bnstudio_rate = np.median(rates, axis=0).tolist()
        ratio = bnstudio_rate / max(one_event_rate, all_nodes_rate)
        print_row(name, one_event_rate, all_nodes_rate, bnstudio_rate, ratio)


def run_pyagrum_gibbs(network: Any, names: list[str], evidence: dict[str, str]) -> np.ndarray:
    """Return pyAgrum's concatenated marginals, with the time limit as its only stopping rule."""
    engine = pyagrum.GibbsSampling(network)
    engine.setEvidence(evidence)
    engine.setMaxTime(PEER_TIME_LIMIT_SECONDS)
    engine.setMaxIter(10**9)
    engine.setEpsilon(1e-300)
    engine.setMinEpsilonRate(1e-300)
    engine.makeInference()
    return np.concatenate([engine.posterior(name).toarray() for name in names])


def compute_rmse(estimated: np.ndarray, exact: np.ndarray) -> float:
    """Return the root mean squared error of the estimated marginals."""
    return float(np.sqrt(np.mean((estimated - exact) ** 2)))


def measure_seconds_to_rmse(
    network: bn.Network,
    evidence: dict[str, str],
    exact: np.ndarray,
    target_rmse: float,
    memory_bytes: int,
) -> float:
    """Double the sweeps until the median RMSE over seeds is at most `target_rmse`.

    Return the median seconds at that sweep count, or infinity if the target is never reached.
    """
    for doubling_count in range(MAX_DOUBLINGS):
        sweep_count = INITIAL_SWEEP_COUNT * 2**doubling_count
        rmses = []
        durations = []
        for seed in range(GIBBS_SEED_COUNT):
            engine = bn.Engine(
                network, "gibbs", samples=sweep_count, seed=seed, memory=memory_bytes
            )
            beliefs, seconds = time_call(engine.query, evidence)
            rmses.append(compute_rmse(beliefs.marginals, exact))
            durations.append(seconds)
        if compute_median(rmses) <= target_rmse:
            return compute_median(durations)
    return math.inf


def benchmark_gibbs() -> None:
    """Print the time that bnstudio needs to match the error of pyAgrum's Gibbs sampler."""
    print_header(
        "Network",
        "pyAgrum, s",
        "Its error",
        "bnstudio to that error, ms",
        "Ratio",
        "Split, ms",
        "Ratio",
    )
    pyagrum.initRandom(1)
    for name in ("alarm", "insurance", "hepar2", "win95pts"):
        network = load_network(name)
        peer_network, _ = load_in_pyagrum(name)
        rows = []
        for evidence in sample_evidence_sets(network, len(network) // 5, GIBBS_CASE_COUNT):
            exact = bn.Engine(network).query(evidence).marginals
            estimated, peer_seconds = time_call(
                run_pyagrum_gibbs, peer_network, list(network), evidence
            )
            peer_rmse = compute_rmse(estimated, exact)

            row = [peer_seconds, peer_rmse]
            for memory_bytes in (AMPLE_MEMORY_BYTES, MINIMAL_MEMORY_BYTES):
                seconds = measure_seconds_to_rmse(network, evidence, exact, peer_rmse, memory_bytes)
                row += [1000 * seconds, peer_seconds / seconds]
            rows.append(row)
        print_row(name, *np.median(rows, axis=0).tolist())


def main() -> None:
    """Print both tables, or only that of Gibbs sampling if R is not installed."""
    bn.compare_engines(bn.Engine(bn.load(bn.example("asia")).network))  # Loads the kernels.
    rscript = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    if rscript:
        benchmark_likelihood_weighting(rscript)
    else:
        print("Rscript was not found, so the comparison with bnlearn is skipped.")
    benchmark_gibbs()


if __name__ == "__main__":
    main()
