"""Commands on dynamic Bayesian networks."""

from pathlib import Path

import pytest
from pytest import approx

from tests.cli.support import UMBRELLA
from tests.support import NILE_FLOW, read_svg_texts

# The example of Russell and Norvig, with the umbrella seen on both days.
UMBRELLA_EVIDENCE = ("-e", "Umbrella[0]=yes", "-e", "Umbrella[1]=yes")
SMOOTHED_RAIN = 0.883357


@pytest.fixture
def nile_fit(run_json):
    """Fit a local level model to the Nile data, save it as nile.bnproj, and return the result."""
    lines = ["Flow,Other", *(f"{flow:g},1" for flow in NILE_FLOW)]
    Path("nile.csv").write_text("\n".join(lines))
    return run_json("template", "kalman", "nile.csv", "--columns", "Flow", "-o", "nile.bnproj")


def test_query_gives_a_posterior_for_each_slice(run_json):
    result = run_json("query", UMBRELLA, *UMBRELLA_EVIDENCE, "--slices", 2, "--target", "Rain")
    probabilities = {name: belief["yes"] for name, belief in result["beliefs"].items()}
    assert probabilities == approx({"Rain[0]": SMOOTHED_RAIN, "Rain[1]": SMOOTHED_RAIN})


def test_evidence_beyond_the_last_slice_is_refused(run_error):
    assert "slice" in run_error("query", UMBRELLA, *UMBRELLA_EVIDENCE, "--slices", 1)


def test_timeline_gives_filtered_posteriors(run_json):
    result = run_json("timeline", UMBRELLA, *UMBRELLA_EVIDENCE)
    assert result["filtered"]["Rain"]["yes"][0] == approx(0.818182)


def test_unrolled_network_gives_the_smoothed_posterior(run_json):
    run_json("unroll", UMBRELLA, "--slices", 2, "-o", "unrolled.bif")
    beliefs = run_json("query", "unrolled.bif", *UMBRELLA_EVIDENCE)["beliefs"]
    assert beliefs["Rain[0]"]["yes"] == approx(SMOOTHED_RAIN)


def test_kalman_template_reproduces_the_published_nile_fit(run_json, nile_fit):
    assert nile_fit["log_likelihood"] == approx(-632.545625)
    smoothed = run_json("timeline", "nile.bnproj", "nile.csv")["smoothed"]
    assert smoothed["Level"]["mean"][99] == approx(798.37, abs=0.05)


@pytest.mark.usefixtures("nile_fit", "qapp")
def test_rendered_template_shows_its_nodes(run_json):
    run_json("render", "nile.bnproj", "-o", "nile.svg")
    assert {"Level", "Flow"} <= set(read_svg_texts("nile.svg"))
