"""The workbook, pool, reverse and absorb commands."""

from pytest import approx

import bnstudio as bn
from tests.cli.support import OIL


def test_pooling_identical_workbooks_preserves_the_model(run_json):
    run_json("workbook", OIL, "-o", "expert.xlsx")
    result = run_json("pool", OIL, "expert.xlsx", "expert.xlsx", "-o", "pooled.bnproj")
    assert result["disagreements"] == []
    assert run_json("query", "pooled.bnproj")["expected_utility"] == approx(22.5)


def test_reversal_and_absorption_preserve_the_expected_utility(run_json):
    arcs = run_json("reverse", OIL, "Oil", "Result", "-o", "reversed.bnproj")["arcs"]
    assert ["Result", "Oil"] in arcs

    run_json("absorb", "reversed.bnproj", "Oil", "-o", "absorbed.bnproj")
    assert "Oil" not in bn.load("absorbed.bnproj").network
    assert run_json("query", "absorbed.bnproj")["expected_utility"] == approx(22.5)
