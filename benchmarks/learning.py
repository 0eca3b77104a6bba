"""EM and structure learning against pyAgrum and bnlearn, and scaling to a million rows.

Usage: python -m benchmarks.learning [em|climbing|recovery|scale|public]...
RSCRIPT names an Rscript that has bnlearn, if the one on the PATH does not.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
lazy import pyagrum

import bnstudio as bn
from benchmarks.common import (
    compute_median,
    get_corpus_path,
    get_peak_memory_mb,
    load_in_pyagrum,
    load_network,
    measure_median_seconds,
    print_header,
    print_row,
    time_call,
)
from bnstudio.core.learning.structure.cpdag import compute_structural_hamming_distance
from bnstudio.core.learning.structure.scores import build_adjacency_matrix

type Arcs = tuple[tuple[str, str], ...]

REPEATS = 5
PEER_REPEATS = 3
RECOVERY_NETWORKS = (
    "alarm",
    "insurance",
    "hailfinder",
    "hepar2",
    "win95pts",
    "child",
    "water",
    "barley",
)
RECOVERY_SEEDS = (10, 11, 12)  # Not the seeds on which the light BIC's penalties were tuned.
SCALE_COLUMN_COUNT = 50
WALK_LENGTH = 5
ROWS_PER_CHUNK = 20_000


class BnlearnResult(NamedTuple):
    """The result of a structure search in bnlearn. `seconds` excludes reading the file."""

    seconds: float
    bic: float
    arcs: Arcs


def write_sample(
    name: str, row_count: int, directory: Path, missing_fraction: float = 0.0, seed: int = 0
) -> tuple[bn.Network, Path]:
    """Sample a public network to a CSV file, and return the network and the file's path."""
    network = load_network(name)
    path = directory / f"{name}.csv"
    bn.save_sample(network, row_count, path, missing=missing_fraction, seed=seed)
    return network, path


def run_bnlearn(method: str, data_path: Path) -> BnlearnResult:
    """Learn a structure with bnlearn's "hc" or "tabu" method."""
    rscript = os.environ.get("RSCRIPT", "Rscript")
    script_path = Path(__file__).with_name("structure.R")
    stdout = subprocess.check_output([rscript, script_path, method, data_path], text=True)
    seconds, bic, *endpoints = stdout.split()
    arcs = tuple(zip(endpoints[::2], endpoints[1::2], strict=True))
    return BnlearnResult(float(seconds), float(bic), arcs)


def benchmark_em(directory: Path) -> None:
    """Print the time of one EM iteration in pyAgrum and in bnstudio."""
    network, path = write_sample("alarm", 5000, directory, missing_fraction=0.2)

    peer_network, _ = load_in_pyagrum("alarm")
    learner = pyagrum.BNLearner(str(path), peer_network, [""])
    learner.useSmoothingPrior(1)
    learner.useEM(1e-300)
    learner.EMsetMaxIter(2)
    total_peer_seconds = time_call(learner.learnParameters, peer_network.dag())[1]
    peer_seconds = total_peer_seconds / learner.EMnbrIterations()

    fit = partial(bn.fit, network, bn.read_table(path), smoothing=1, max_iterations=10, tolerance=0)
    runs = (time_call(fit) for _ in range(REPEATS))
    seconds = compute_median(total_seconds / result.iterations for result, total_seconds in runs)

    print_header("EM step, alarm, 5,000 rows, 20% blank", "pyAgrum, s", "bnstudio, ms", "Ratio")
    print_row("", peer_seconds, 1000 * seconds, peer_seconds / seconds)


def time_pyagrum_hill_climbing(data_path: Path) -> float:
    """Return the seconds that pyAgrum's hill climbing takes, excluding reading the file."""
    learner = pyagrum.BNLearner(str(data_path))
    learner.useGreedyHillClimbing()
    learner.useScoreBIC()
    learner.useNoPrior()
    return time_call(learner.learnDAG)[1]


def benchmark_hill_climbing(directory: Path) -> None:
    """Print the time of hill climbing with BIC in each library."""
    print_header(
        "Hill climbing, BIC",
        "Rows",
        "pyAgrum, s",
        "bnlearn, s",
        "bnstudio, s",
        "Ratio to the faster",
    )
    for name, row_count in (("alarm", 20_000), ("hepar2", 20_000), ("andes", 5000)):
        _, path = write_sample(name, row_count, directory)
        pyagrum_seconds = compute_median(
            time_pyagrum_hill_climbing(path) for _ in range(PEER_REPEATS)
        )
        bnlearn_seconds = run_bnlearn("hc", path).seconds
        learn = partial(bn.learn, bn.read_table(path), method="hill-climbing")
        seconds = measure_median_seconds(learn, repeats=REPEATS)

        ratio = min(pyagrum_seconds, bnlearn_seconds) / seconds
        print_row(name, f"{row_count:,}", pyagrum_seconds, bnlearn_seconds, seconds, ratio)


def compute_distance(true_network: bn.Network, arcs: Arcs) -> int:
    """Return the structural Hamming distance between `arcs` and those of `true_network`."""
    true_adjacency = build_adjacency_matrix(true_network, true_network.arcs)
    learned_adjacency = build_adjacency_matrix(true_network, arcs)
    return compute_structural_hamming_distance(true_adjacency, learned_adjacency)


def benchmark_recovery(directory: Path) -> None:
    """Print the distance of learned graphs from the true one, summed over `RECOVERY_SEEDS`."""
    print_header(
        "10,000 rows",
        "Distance: bnlearn tabu",
        "auto",
        "auto, light BIC",
        "Least gain in BIC",
        "bnlearn, s",
        "auto, s",
    )
    for name in RECOVERY_NETWORKS:
        distances = []
        bic_gains = []
        durations = []
        for seed in RECOVERY_SEEDS:
            true_network, path = write_sample(name, 10_000, directory, seed=seed)
            peer_result = run_bnlearn("tabu", path)
            table = bn.read_table(path)
            result, seconds = time_call(bn.learn, table)
            light_result = bn.learn(table, score="light-bic")

            graphs = (peer_result.arcs, result.arcs, light_result.arcs)
            distances.append([compute_distance(true_network, arcs) for arcs in graphs])
            bic_gains.append(result.score - peer_result.bic)
            durations.append([peer_result.seconds, seconds])

        total_distances = np.sum(distances, axis=0).tolist()
        print_row(name, *total_distances, f"{min(bic_gains):,.1f}", *np.median(durations, axis=0))


def write_random_walks(path: Path, column_names: list[str], row_count: int) -> None:
    """Write a numeric CSV file in which each run of `WALK_LENGTH` columns is a random walk."""
    shape = (ROWS_PER_CHUNK, len(column_names) // WALK_LENGTH, WALK_LENGTH)
    with path.open("w") as file:
        print(*column_names, sep=",", file=file)
        for seed in range(row_count // ROWS_PER_CHUNK):
            walks = np.random.default_rng(seed).normal(size=shape).cumsum(axis=2)
            np.savetxt(file, walks.reshape(ROWS_PER_CHUNK, -1), fmt="%.5f", delimiter=",")


def print_scale_row(label: str, path: Path) -> None:
    """Print the times to read a file and learn from it, and the peak memory of this process."""
    bn.learn({"a": [0, 1], "b": [0, 1]})  # Loads the kernels.
    table, read_seconds = time_call(bn.read_table, path)
    climbing_seconds = time_call(partial(bn.learn, table, method="hill-climbing"))[1]
    auto_seconds = time_call(partial(bn.learn, table, method="auto"))[1]
    print_row(
        label, f"{len(table):,}", read_seconds, climbing_seconds, auto_seconds, get_peak_memory_mb()
    )


def benchmark_scale(directory: Path) -> None:
    """Learn from each large file in a separate process, to measure its peak memory."""
    print_header("50 columns", "Rows", "Read, s", "Hill climbing, s", "auto, s", "Peak memory, MB")
    hepar2 = load_network("hepar2")
    network = bn.Network(hepar2[name] for name in hepar2.topological_order[:SCALE_COLUMN_COUNT])
    path = directory / "large.csv"
    context = multiprocessing.get_context("spawn")

    for label in ("labels", "numbers"):
        for row_count in (100_000, 1_000_000):
            if label == "labels":
                bn.save_sample(network, row_count, path)
            else:
                write_random_walks(path, list(network), row_count)
            process = context.Process(target=print_scale_row, args=(label, path))
            process.start()
            process.join()


def benchmark_sachs() -> None:
    """Print how many of the 17 published arcs are learned from the Sachs data."""
    _, *arc_lines = get_corpus_path("tables", "sachs.arcs17.csv").read_text().split()
    published_arcs = {tuple(line.split(",")) for line in arc_lines}
    table = bn.read_table(get_corpus_path("tables", "sachs.interventional.txt"))
    arcs = set(bn.learn(table, columns={"INT": {"role": "ignore"}}).arcs)

    reversed_arcs = {(child, parent) for parent, child in arcs}
    matching_count = len(arcs & published_arcs)
    reversed_count = len(reversed_arcs & published_arcs)
    print_header("Sachs: arcs learned", "Of the 17, same way", "Reversed", "Others")
    print_row(
        len(arcs), matching_count, reversed_count, len(arcs) - matching_count - reversed_count
    )


def benchmark_house_votes() -> None:
    """Print the cross-validated accuracy of three structure learners on the House votes data."""
    print_header("House votes, 10 folds", "Accuracy", "Log loss", "Seconds")
    table = bn.read_table(get_corpus_path("tables", "house-votes-84.data"))
    for method in ("auto", "tan", "naive-bayes"):
        validate = partial(bn.cross_validate, table, "Class", folds=10, method=method)
        validation, seconds = time_call(validate)
        print_row(method, f"{validation.accuracy:.1%}", validation.log_loss, seconds)


def benchmark_public_data(_directory: Path) -> None:
    """Print the results on public data sets."""
    benchmark_sachs()
    benchmark_house_votes()


def main() -> None:
    """Run the benchmarks named on the command line, or all of them."""
    benchmarks = {
        "scale": benchmark_scale,  # First, since a child's peak memory starts from its parent's.
        "em": benchmark_em,
        "climbing": benchmark_hill_climbing,
        "recovery": benchmark_recovery,
        "public": benchmark_public_data,
    }
    requested_names = sys.argv[1:] or list(benchmarks)
    with tempfile.TemporaryDirectory() as directory:
        for name, run_benchmark in benchmarks.items():
            if name in requested_names:
                run_benchmark(Path(directory))


if __name__ == "__main__":
    main()
