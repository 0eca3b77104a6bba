"""The info, convert, sample and render commands."""

from pathlib import Path

from tests.cli.support import ASIA, OIL, run_python_without_display
from tests.support import read_svg_texts


def test_info_describes_each_node(run_json):
    result = run_json("info", ASIA)
    assert result["nodes"][2] == {
        "name": "Tuberculosis",
        "kind": "chance",
        "states": ["yes", "no"],
        "parents": ["Visit to Asia"],
    }
    assert result["warnings"] == []


def test_info_identifies_utility_nodes(run_json):
    kinds = [node["kind"] for node in run_json("info", OIL)["nodes"]]
    assert kinds.count("utility") == 2


def test_info_prints_the_size_of_the_network(run_text):
    assert "8 nodes, 8 arcs" in run_text("info", ASIA)


def test_convert_warns_only_if_the_format_loses_content(run_json):
    warnings = run_json("convert", ASIA, "asia.bif.gz")["warnings"]
    assert any("BIF" in warning and "scenarios" in warning for warning in warnings)
    assert run_json("convert", "asia.bif.gz", "asia.bnproj")["warnings"] == []


def test_sample_is_reproducible_from_its_seed(run_json):
    for name in ("first.csv", "second.csv"):
        run_json("sample", ASIA, "-n", 100, "--missing", 0.1, "--seed", 3, "-o", name)
    text = Path("first.csv").read_text()
    assert text == Path("second.csv").read_text()
    assert len(text.splitlines()) == 101


def test_render_draws_posteriors_without_a_display():
    process = run_python_without_display(
        "-m", "bnstudio", "render", ASIA, "-e", "Smoker=yes", "-o", "asia.svg"
    )
    assert (process.returncode, process.stderr) == (0, "")
    assert {"Dyspnoea", "55.3%"} <= set(read_svg_texts("asia.svg"))
