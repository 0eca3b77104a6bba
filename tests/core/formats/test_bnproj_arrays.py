"""Tables that are too large for text are packed, and load exactly."""

import base64
import json
from compression import zstd
from dataclasses import replace

import numpy as np
import pytest

import bnstudio as bn
from bnstudio import package_data
from bnstudio.core.formats import bnproj, bnproj_arrays, bnproj_nodes
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.definitions.deterministic import Deterministic
from bnstudio.core.utils import limits
from tests.compat.test_format_1 import FIXTURE_DIRECTORY, PROJECT_NAMES
from tests.support import build_random_network


@pytest.fixture
def pack_everything(monkeypatch):
    monkeypatch.setattr(bnproj_nodes, "_MAX_TEXT_BYTES", 0)
    monkeypatch.setattr(bnproj_arrays, "_CHUNK_BYTES", 24)


@pytest.fixture
def packed_path(asia, tmp_path, pack_everything):
    path = tmp_path / "packed.bnproj"
    bn.save(asia, path)
    return path


def test_table_of_14_million_cells_is_saved_and_loaded(tmp_path):
    network = bn.add_node(bn.Network(), "T", ["a", "b", "c"])
    for index in range(14):
        network = bn.add_node(network, f"P{index}", ["a", "b", "c"])
        network = bn.add_arc(network, f"P{index}", "T")
    path = tmp_path / "large.bnproj.gz"
    bn.save(network, path)
    assert bn.load(path).network == network


def test_large_table_is_packed_outside_the_text_limit(tmp_path, monkeypatch):
    states = [str(index) for index in range(100)]
    network = bn.add_node(bn.Network(), "T", states)
    network = bn.add_node(network, "P", states)
    network = bn.add_arc(network, "P", "T")
    rows = np.random.default_rng(0).dirichlet(np.ones(100), 100)
    network = bn.set_table(network, "T", rows)
    monkeypatch.setattr(bnproj_nodes, "_MAX_TEXT_BYTES", 10_000)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 20_000)
    path = tmp_path / "a.bnproj"
    bn.save(network, path)
    assert path.stat().st_size > limits.MAX_FILE_BYTES
    assert bn.load(path).network == network

    document = json.loads(path.read_bytes())
    assert [node["definition"]["rows"] for node in document["nodes"]] == [
        {"array": 0},
        [[0.01] * 100],
    ]
    frame = b"".join(base64.b64decode(block["data"]) for block in document["blocks"])
    assert zstd.decompress(frame) == rows.astype("<f8").tobytes()


@pytest.mark.parametrize("name", PROJECT_NAMES)
def test_every_kind_of_definition_survives_packing(tmp_path, name, pack_everything):
    project = bn.load(FIXTURE_DIRECTORY / name)
    path = tmp_path / name
    bn.save(project, path)
    assert json.loads(path.read_bytes())["blocks"]
    assert bn.load(path) == project
    # The clipboard uses the same format without a file.
    assert bnproj.parse_project(bnproj.serialise_project(project)) == project


@pytest.mark.parametrize("seed", range(5))
def test_counts_outcomes_and_unreviewed_rows_survive_packing(tmp_path, seed, pack_everything):
    rng = np.random.default_rng(seed)
    network = build_random_network(seed)
    multi_row_nodes = [node for node in network.nodes if len(node.cpt.rows) > 1]
    for index, node in enumerate(multi_row_nodes):
        row_count = len(node.cpt.rows)
        if index % 2:
            definition = Deterministic(node.cpt.values.argmax(axis=-1))
        else:
            counts, experience = rng.random((2, row_count))
            definition = CPT(node.cpt.values, counts, experience)
        unreviewed_mask = (np.arange(row_count) % 2).astype(np.uint8).tobytes()
        network = network.with_nodes(
            replace(node, definition=definition, unreviewed_mask=unreviewed_mask)
        )
    path = tmp_path / "a.bnproj"
    bn.save(network, path)
    assert bn.load(path).network == network


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: json.dumps(json.loads(text)),
        lambda text: json.dumps(json.loads(text), indent=4, sort_keys=True),
    ],
)
def test_reformatted_packed_project_loads(asia, packed_path, rewrite):
    packed_path.write_bytes(rewrite(packed_path.read_text()).encode())
    assert bn.load(packed_path) == asia


def flip_character(line):
    index = len(line) - 8
    return line[:index] + ("A" if line[index] != "A" else "B") + line[index + 1 :]


@pytest.mark.parametrize(
    "damage",
    [lambda line: "", lambda line: line[:-9] + "\n", lambda line: 2 * line, flip_character],
)
def test_damaged_block_is_rejected(packed_path, damage):
    lines = packed_path.read_text().splitlines(keepends=True)
    block_indices = [index for index, line in enumerate(lines) if '"data":' in line]
    assert len(block_indices) > 10
    for index in block_indices[:-1]:
        packed_path.write_text("".join([*lines[:index], damage(lines[index]), *lines[index + 1 :]]))
        with pytest.raises(bn.FileError, match=r"packed\.bnproj.*damaged"):
            bn.load(packed_path)


def test_too_many_packed_cells_are_rejected_before_decompression(asia, packed_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_NETWORK_CELLS", 35)  # Asia has 36.
    monkeypatch.delattr(bnproj_arrays.ArrayReader, "pop_array")
    with pytest.raises(bn.FileError, match="36 cells in all"):
        bn.load(packed_path)
    with pytest.raises(bn.BnError, match="36 cells in all"):
        bn.Network(asia.network.nodes)


@pytest.mark.parametrize("path", package_data.list_examples(), ids=lambda path: path.stem)
def test_examples_are_in_the_current_format_and_not_packed(path):
    document = json.loads(path.read_bytes())
    saved = json.loads(bnproj.serialise_project(bn.load(path)))
    assert document["format"] == saved["format"]
    assert "blocks" not in saved
