"""Shared benchmark code: public networks, sampled evidence, timing and Markdown tables."""

import gzip
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
lazy import pyagrum

import bnstudio as bn

KIB_PER_MIB = 1024


def get_corpus_path(*parts: str) -> Path:
    """Return a path in the directory of public data, or exit if BNSTUDIO_CORPUS is not set."""
    if "BNSTUDIO_CORPUS" not in os.environ:
        sys.exit("Set BNSTUDIO_CORPUS to the directory of public data. See docs/benchmarks.md.")
    return Path(os.environ["BNSTUDIO_CORPUS"], *parts)


def get_network_path(name: str) -> Path:
    """Return the path of a gzipped BIF file from the bnlearn repository."""
    return get_corpus_path("networks", "bnlearn", f"{name}.bif.gz")


def load_network(name: str) -> bn.Network:
    """Load a network from the bnlearn repository."""
    return bn.load(get_network_path(name)).network


def decompress_network(name: str, directory: Path) -> Path:
    """Write a network of the bnlearn repository as an uncompressed file, and return its path."""
    path = directory / f"{name}.bif"
    path.write_bytes(gzip.decompress(get_network_path(name).read_bytes()))
    return path


def load_in_pyagrum(name: str) -> tuple[Any, float]:
    """Return pyAgrum's network, and the seconds taken to read it from an uncompressed file."""
    with tempfile.TemporaryDirectory() as directory:
        path = decompress_network(name, Path(directory))
        return time_call(pyagrum.loadBN, str(path))


def sample_evidence_sets(
    network: bn.Network, finding_count: int, set_count: int, seed: int = 0
) -> list[dict[str, str]]:
    """Draw evidence sets, each from a new sampled case observed at newly chosen nodes."""
    cases = bn.sample(network, set_count, seed=seed)
    names = list(network)
    rng = np.random.default_rng(seed)

    evidence_sets = []
    for row in range(set_count):
        observed_names = [names[i] for i in rng.choice(len(names), finding_count, replace=False)]
        evidence_sets.append({name: str(cases[name][row]) for name in observed_names})
    return evidence_sets


def tile_network(network: bn.Network, copies: int) -> bn.Network:
    """Return disconnected copies of `network` as one network. The first copy keeps its names."""
    nodes = []
    for index in range(copies):
        suffix = f"_copy{index}" if index else ""
        for node in network.nodes:
            parents = tuple(parent + suffix for parent in node.parents)
            nodes.append(bn.Node(node.name + suffix, node.states, parents, node.definition))
    return bn.Network(nodes)


def time_call(function: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    """Call `function`, and return its result and the elapsed seconds."""
    start_time = time.perf_counter()
    result = function(*arguments)
    return result, time.perf_counter() - start_time


def measure_median_seconds(function: Callable[..., Any], *arguments: object, repeats: int) -> float:
    """Return the median elapsed seconds of `repeats` calls of `function`."""
    return compute_median(time_call(function, *arguments)[1] for _ in range(repeats))


def compute_median(values: Iterable[float]) -> float:
    """Return the median of `values` as a Python float."""
    return float(np.median(list(values)))


def get_peak_memory_mb() -> float:
    """Return the peak resident set size of this process, which Linux reports in KiB."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / KIB_PER_MIB


def print_header(*cells: str) -> None:
    """Start a Markdown table."""
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def print_row(*cells: object) -> None:
    """Print a row of a Markdown table, with floats formatted by `format_measurement`."""
    texts = [format_measurement(cell) if isinstance(cell, float) else str(cell) for cell in cells]
    print("|", " | ".join(texts), "|", flush=True)


def format_measurement(value: float) -> str:
    """Format `value` to three significant digits, or as an integer from 100 upwards."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
