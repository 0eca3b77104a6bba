"""The dialog that fits a temporal template to a time series."""

import csv

from pytest import approx

import bnstudio as bn
from bnstudio.gui.analyses.timeline import TimelinePanel
from bnstudio.gui.workspaces.data.template_dialog import TemplateDialog
from tests.support import NILE_FLOW


def test_kalman_template_reproduces_the_published_nile_estimates(launch, tmp_path):
    driver = launch()
    path = tmp_path / "nile.csv"
    rows = [f"{year},{flow:g}\n" for year, flow in enumerate(NILE_FLOW, start=1871)]
    path.write_text("Year,Flow\n" + "".join(rows))
    driver.run_command("template")
    dialog = driver.window.findChild(TemplateDialog)
    driver.stub_file_dialogs(path)
    dialog.choose_file_button.click()
    driver.wait_until_idle()
    dialog.template_combo.setCurrentIndex(dialog.template_combo.findData("kalman"))
    dialog.accept()
    driver.wait_until_idle()
    assert "-632.546" in driver.message_text
    assert driver.session.inference.beliefs.moments("Level")[0] == approx(1111.67, abs=0.01)
    posterior = driver.session.inference.temporal_posterior
    assert (posterior.known, posterior.slices) == (100, 110)

    driver.stub_file_dialogs(tmp_path / "out.csv")
    driver.window.show_analysis(TimelinePanel).export_button.click()
    driver.wait_until_idle()
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert float(rows[-1]["Mean of Level"]) == approx(798.37, abs=0.05)

    driver.stub_file_dialogs(tmp_path / "nile.bnproj")
    driver.run_command("save")
    assert bn.load(tmp_path / "nile.bnproj") == driver.project
