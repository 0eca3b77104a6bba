"""Exporting the HTML report from the window."""


def test_report_credits_the_source_of_the_network(clinic, tmp_path):
    clinic.stub_file_dialogs(tmp_path / "clinic.html")
    clinic.run_command("export_report")
    assert "Lauritzen" in (tmp_path / "clinic.html").read_text(encoding="utf-8")
