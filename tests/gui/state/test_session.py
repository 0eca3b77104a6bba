"""Output files never overwrite the session's input files."""

import pytest

import bnstudio as bn


def save_with_changed_prior(project, path):
    network = bn.set_table(project.network, "Smoker", [0.1, 0.9])
    bn.save(project.with_network(network), path)


@pytest.mark.parametrize(
    ("file_name", "command"), [("old.bif", "export_network"), ("old.bnproj", "save_as")]
)
def test_output_cannot_overwrite_the_compared_file(saved, tmp_path, file_name, command):
    path = tmp_path / file_name
    save_with_changed_prior(saved.project, path)
    expected = path.read_bytes()
    saved.run_command("differences")
    saved.stub_file_dialogs(path)
    saved.click_button("Compare with…")
    saved.run_command(command)
    assert "is an input" in saved.message_text
    assert path.read_bytes() == expected
