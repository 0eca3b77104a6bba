"""Milliseconds to read each file format, against pyAgrum reading BIF.

Usage: python -m benchmarks.formats
"""

import tempfile
from pathlib import Path

import bnstudio as bn
from benchmarks.common import (
    compute_median,
    decompress_network,
    load_in_pyagrum,
    measure_median_seconds,
    print_header,
    print_row,
)
from bnstudio.core.project.layout import laid_out

NETWORKS = ("alarm", "hepar2", "pathfinder", "mildew", "munin")
SUFFIXES = (".xdsl", ".dne", ".net", ".xml", ".uai")
REPEATS = 5


def benchmark_network(name: str, directory: Path) -> None:
    """Convert a network to every format in `directory`, and print the time to read each file."""
    bif_path = decompress_network(name, directory)
    project = laid_out(bn.load(bif_path))
    converted_paths = [bif_path.with_suffix(suffix) for suffix in SUFFIXES]
    for path in converted_paths:
        bn.save(project, path)

    peer_seconds = compute_median(load_in_pyagrum(name)[1] for _ in range(REPEATS))
    read_ms = [
        1000 * measure_median_seconds(bn.load, path, repeats=REPEATS)
        for path in (bif_path, *converted_paths)
    ]
    print_row(name, 1000 * peer_seconds, *read_ms)


def main() -> None:
    """Print a row for each network."""
    print_header("Network", "pyAgrum, BIF", "BIF", *SUFFIXES)
    with tempfile.TemporaryDirectory() as directory:
        for name in NETWORKS:
            benchmark_network(name, Path(directory))


if __name__ == "__main__":
    main()
