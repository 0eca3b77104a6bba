"""Large results are computed in chunks, shared instead of copied, or rejected."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bnstudio as bn
from bnstudio.cli.main import main
from bnstudio.core.evaluation import prediction
from bnstudio.core.model.definitions import ranked
from bnstudio.core.model.node import Node
from bnstudio.core.utils import limits


def measure_peak_bytes(function):
    """Call `function`, and return the peak memory that it allocated."""
    tracemalloc.start()
    try:
        function()
        _, peak_bytes = tracemalloc.get_traced_memory()
        return peak_bytes
    finally:
        tracemalloc.stop()


def test_sample_too_large_for_memory_is_rejected(asia):
    row_count = limits.MAX_SAMPLED_CELLS // len(asia.network) + 1
    with pytest.raises(bn.BnError, match="save_sample"):
        bn.sample(asia.network, row_count)


def test_barren_nodes_do_not_count_towards_the_prediction_limit(asia, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNOBSERVED_CELLS", 2)
    predictions = bn.predict(asia.network, {"Smoker": ["yes", "no"]}, "Bronchitis")
    assert_allclose(predictions.probabilities, asia.network["Bronchitis"].cpt.values)


def test_continuous_predictions_do_not_depend_on_chunk_size(monkeypatch):
    monkeypatch.setattr(prediction, "_BELIEFS_PER_CHUNK", 12)
    network = bn.add_continuous(bn.Network(), "X")
    network = bn.add_continuous(network, "Y")
    network = bn.set_gaussian(network, "Y", weights={"X": 2})
    data = {"X": np.arange(11) / 4}
    expected = 2 * data["X"]

    assert_allclose(bn.predict(network, data, "Y").probabilities[:, 0], expected)
    assert_allclose(bn.fill(network, data).table["Y"].numbers, expected)


def test_ranked_cpt_is_computed_in_chunks(monkeypatch):
    monkeypatch.setattr(ranked, "_CELLS_PER_CHUNK", 5000)
    states = tuple("vwxyz")
    network = bn.Network()
    for name in "ABCDEFG":
        network = bn.add_node(network, name, states)
    definition = ranked.Ranked((1, 2, 3, 4, 5, 6, 7))
    child = Node("R", states, tuple(network), definition)
    domains = network.with_nodes(child).get_family_domains(child)

    probabilities = definition.compute_probabilities(domains)
    peak_bytes = measure_peak_bytes(lambda: definition.compute_probabilities(domains))

    assert peak_bytes < 2 * probabilities.nbytes
    # Reversing every state reverses the CPT, whichever chunk a row is in.
    assert_allclose(probabilities, np.flip(probabilities), atol=1e-11)


def test_timeline_table_shares_memory_with_the_posterior():
    network = bn.load(bn.example("umbrella")).network
    posterior = bn.timeline(network, forecast=5)
    table = posterior.to_table()
    assert np.shares_memory(table["P(Rain=yes)"].numbers, posterior.smoothed["Rain"])
    assert list(table.columns) == list(posterior.to_columns())


def test_timeline_too_large_to_print_can_be_written_to_a_file(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(limits, "MAX_PRINTED_CELLS", 10)
    command = ["timeline", str(bn.example("umbrella")), "--slices", "5"]
    assert main(command) == 2
    assert "with -o" in capsys.readouterr().err

    output_path = tmp_path / "out.csv"
    assert main([*command, "-o", str(output_path)]) == 0
    assert bn.read_table(output_path)["Slice"].to_strings() == ["0", "1", "2", "3", "4"]
