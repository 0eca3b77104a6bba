"""The panel that compares inference methods."""

from bnstudio.gui.editors.engine_settings import EngineSettingsDialog
from tests.gui.analyses.helpers import get_table_rows


def test_comparison_uses_the_engine_settings(clinic):
    clinic.run_command("engine_settings")
    dialog = clinic.window.findChild(EngineSettingsDialog)
    dialog.fields["samples"].setValue(1234)
    dialog.accept()
    clinic.run_command("compare_engines")
    rows = get_table_rows(clinic)
    assert [row[0] for row in rows[1:3]] == ["Exact", "Likelihood weighting"]
    assert rows[2][3].startswith("1,234 samples")
