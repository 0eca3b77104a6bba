"""The flag `--lock` of the fit command."""

from pathlib import Path

from numpy.testing import assert_allclose

import bnstudio as bn
from bnstudio.cli.main import main


def test_lock_option_applies_to_one_run_and_is_not_saved(asia, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network = bn.lock(asia.network, "Either")
    bn.save(network, "in.bnproj")
    Path("data.csv").write_text("Smoker,Bronchitis\nyes,yes\nyes,no\nyes,no\nno,no\n")

    assert main(["fit", "in.bnproj", "data.csv", "--lock", "Smoker", "-o", "out.bnproj"]) == 0

    fitted_network = bn.load("out.bnproj").network
    assert [node.name for node in fitted_network.nodes if node.is_locked] == ["Either"]
    assert_allclose(fitted_network["Smoker"].cpt.values, network["Smoker"].cpt.values)
