"""Uncertain evidence, engine settings, sampling and cancellation in the window."""

import csv

import pytest
from PySide6.QtWidgets import QDialog

import bnstudio as bn
from bnstudio.gui.editors.sampling_dialog import SamplingDialog
from bnstudio.gui.editors.uncertain_finding import UncertainFindingDialog
from tests.support import build_grid_network


@pytest.mark.parametrize(("command", "expected"), [("soft", "69.3%"), ("likelihood", "2.3%")])
def test_soft_and_likelihood_evidence_give_their_own_posteriors(launch, command, expected):
    driver = launch()
    driver.run_command("example_burglar")
    driver.select_nodes("Alarm")
    driver.run_command(command)
    dialog = driver.window.findChild(UncertainFindingDialog)
    for field, text in zip(dialog.weight_edits, ("0,7", "30%"), strict=True):
        field.setText(text)
    dialog.accept()
    driver.wait_until_idle()
    assert driver.get_bar_percentages("Burglar")[0] == expected


def test_intractable_network_is_sampled_incrementally_until_cancelled(launch, tmp_path):
    bn.save(build_grid_network(30), tmp_path / "grid.bnproj")
    driver = launch()
    driver.open_file(tmp_path / "grid.bnproj")
    inference = driver.session.inference
    status_bar = driver.window.status_bar
    assert driver.status_text.startswith("Approximate")
    driver.run_command("use_exact")
    assert "would need" in driver.message_text

    inference.apply_settings(inference.settings.with_values(method="auto", samples=10**10))
    driver.qtbot.waitUntil(lambda: inference.beliefs is not None, timeout=60_000)
    sample_count = inference.beliefs.report.samples
    driver.qtbot.waitUntil(
        lambda: (
            inference.beliefs.report.samples > sample_count and status_bar.cancel_button.isVisible()
        )
    )
    status_bar.cancel_button.click()
    assert driver.status_text.startswith("Stopped")
    driver.run_command("use_loopy")  # The worker is free again.
    assert "Loopy" in driver.status_text


def test_sampled_cases_are_written_to_a_file(clinic, tmp_path, monkeypatch):
    def accept_dialog(dialog):
        dialog.case_count_box.setValue(50)
        dialog.accept()
        return QDialog.DialogCode.Accepted

    monkeypatch.setattr(SamplingDialog, "exec", accept_dialog)
    clinic.stub_file_dialogs(tmp_path / "cases.csv")
    clinic.run_command("export_cases")
    header, *cases = csv.reader((tmp_path / "cases.csv").read_text().splitlines())
    assert header == list(clinic.network)
    assert len(cases) == 50
    assert clinic.project.sampling.count == 50


def test_engine_dialog_changes_only_the_edited_fields(clinic):
    inference = clinic.session.inference
    original = inference.settings.with_values(seed=2**60 + 1, damping=0.995, tolerance=1e-3)
    inference.apply_settings(original)
    clinic.submit_dialog("engine_settings", chains=2)
    assert inference.settings == original.with_values(chains=2)
    clinic.submit_dialog("engine_settings", damping=1)
    assert "less than 1" in clinic.get_open_dialog().error_label.text()
    assert inference.settings.damping == original.damping
    clinic.get_open_dialog().reject()
