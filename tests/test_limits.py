"""Input that exceeds a documented limit is rejected before its memory is allocated.

The operations run in a child process whose memory is capped, in a temporary working directory.
"""

import gzip
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter

import bnstudio as bn
from bnstudio.core.model.definitions.ranked import Ranked
from bnstudio.core.model.node import Node
from tests.support import build_grid_network

MEGABYTE = 2**20
MAX_PROCESS_BYTES = 1500 * MEGABYTE


def make_names(prefix, count):
    return [f"{prefix}{index}" for index in range(count)]


def make_rows(row_count):
    return {"n0": ["a"] * row_count}


def build_root_network(node_count, states="ab"):
    """Return a network of the nodes n0, n1 and so on, with no arcs."""
    names = make_names("n", node_count)
    return bn.Network(bn.add_node(bn.Network(), name, states)[name] for name in names)


def build_markov_chain(lag=1):
    return bn.add_arc(build_root_network(1), "n0", "n0", lag)


def build_network_with_fan_in(parent_count, states="ab"):
    network = build_root_network(parent_count, states)
    return bn.add_node(network, "y", parents=list(network))


def build_ranked_network(ranked_node_count):
    """Return a network with ranked nodes that each expand to a CPT of 48.8 million cells."""
    states = tuple("abcde")
    network = build_root_network(10, states)
    parents = tuple(network)
    names = make_names("r", ranked_node_count)
    return network.with_nodes(*(Node(name, states, parents, Ranked((1,) * 10)) for name in names))


def add_child_with_states(network, state_count):
    return bn.add_node(network, "y", make_names("s", state_count), parents=["n0"])


def build_network_with_states(state_count):
    return add_child_with_states(build_root_network(1), state_count)


def write_text_file(file_name, text):
    Path(file_name).write_text(text)
    return file_name


def write_large_gzip_file(file_name, header, filler):
    """Write a file that decompresses to `header` and then 3,000 MB of repeated `filler`."""
    # Gzip members can be concatenated, so only one megabyte has to be compressed.
    member = gzip.compress(filler * (MEGABYTE // len(filler)))
    Path(file_name).write_bytes(gzip.compress(header) + member * 3000)
    return file_name


def write_large_workbook():
    """Write a workbook that decompresses to 520 MB."""
    with (
        zipfile.ZipFile("large.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet1.xml", "w") as sheet,
    ):
        for _ in range(520):
            sheet.write(bytes(MEGABYTE))
    return "large.xlsx"


def write_sparse_workbook():
    """Write a workbook whose 1,000 cells span nearly a whole worksheet."""
    with xlsxwriter.Workbook("sparse.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for index in range(1000):
            sheet.write(1000 * index, 16 * index, "x")
    return "sparse.xlsx"


def write_template_file(template_count):
    lines = [f"word[{offset}]\n" for offset in range(template_count)]
    return write_text_file("templates.txt", "".join(lines))


def build_corpus(tag_count):
    sentences = [f"w{index} T{index}\n\n" for index in range(tag_count)]
    return bn.read_corpus(write_text_file("tags.conll", "".join(sentences)))


def query_joint_of_roots(node_count):
    network = build_root_network(node_count)
    return bn.Engine(network).joint(list(network))


OVERSIZED_OPERATIONS = {
    # Files.
    "network file bytes": lambda: bn.load(
        write_large_gzip_file("large.bif.gz", b"network x {}", b" ")
    ),
    "declared CPT cells": lambda: bn.load(
        write_text_file("large.uai", "BAYES 1 9999999999 1 1 0 9999999999")
    ),
    "corpus bytes": lambda: bn.read_corpus(write_large_gzip_file("large.conll.gz", b"", b"a B\n")),
    "workbook bytes": lambda: bn.read_table(write_large_workbook()),
    "worksheet cells": lambda: bn.read_table(write_sparse_workbook()),
    # Networks.
    "nodes": lambda: build_root_network(20_001),
    "parents": lambda: build_network_with_fan_in(61, states="a"),
    "CPT cells": lambda: build_network_with_fan_in(40),
    "computed CPT cells": lambda: bn.Engine(build_ranked_network(12)).query(),
    "formula length": lambda: bn.set_formula(build_root_network(1), "n0", "1+" * 10_001 + "1"),
    "formula depth": lambda: bn.set_formula(
        build_root_network(1), "n0", "(" * 5000 + "1" + ")" * 5000
    ),
    # Dynamic Bayesian networks.
    "lag": lambda: build_markov_chain(lag=101),
    "slices": lambda: bn.timeline(build_markov_chain(), forecast=10**10),
    "padded slices": lambda: bn.timeline(build_markov_chain(), forecast=13_000_000),
    "posteriors over slices": lambda: bn.timeline(
        add_child_with_states(build_markov_chain(), 500), forecast=10**6
    ),
    "unrolled nodes": lambda: bn.unroll(build_markov_chain(), 10**9),
    # Inference.
    "junction tree": lambda: bn.Engine(build_grid_network(40), "exact").query({"n39_39": "1"}),
    "joint distribution": lambda: query_joint_of_roots(40),
    "explanations": lambda: bn.Engine(build_root_network(40)).explanations(count=10**6),
    "batch query": lambda: bn.Engine(build_network_with_states(4000)).query_many([{}] * 100_000),
    "predictions": lambda: bn.predict(build_network_with_states(4000), make_rows(100_000), "y"),
    "imputed nodes": lambda: bn.fill(build_root_network(2000), make_rows(500_000)),
    "samples": lambda: bn.sample(build_root_network(3), 10**9),
    "independences": lambda: bn.independences(build_root_network(300)),
    # Learning.
    "hidden nodes": lambda: bn.fit(build_root_network(2000), make_rows(500_000)),
    "states": lambda: bn.learn({"a": make_names("s", 10_001)}, columns={"a": {"role": "labels"}}),
    "learned nodes": lambda: bn.learn({name: list("abab") for name in make_names("c", 2001)}),
    "tags": lambda: bn.train_tagger(build_corpus(1001)),
    "templates": lambda: bn.train_tagger(build_corpus(2), templates=write_template_file(501)),
    "encoded columns": lambda: bn.explore(
        {name: np.arange(12) / 7 for name in make_names("c", 2001)}
    ),
    "players": lambda: bn.standings(
        {"winner": make_names("a", 2000), "loser": make_names("b", 2000)}
    ),
}


def print_rejected_operations():
    """Cap this process's memory, and print the name of each operation that raises `BnError`."""
    import resource  # Windows lacks it, and pytest resolves a module-level lazy import.

    resource.setrlimit(resource.RLIMIT_DATA, (MAX_PROCESS_BYTES, MAX_PROCESS_BYTES))
    for name, operation in OVERSIZED_OPERATIONS.items():
        try:
            operation()
        except bn.BnError:
            print(name)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux applies RLIMIT_DATA to mmap.")
def test_oversized_input_is_rejected_within_a_memory_cap(tmp_path):
    repository_root = str(Path(__file__).parent.parent)
    script = f"""
import sys
sys.path.append({repository_root!r})
from tests.test_limits import print_rejected_operations
print_rejected_operations()
"""
    process = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=300
    )
    assert process.stdout.splitlines() == list(OVERSIZED_OPERATIONS), process.stderr
