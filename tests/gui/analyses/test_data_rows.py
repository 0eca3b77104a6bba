"""The panel that lists the rows of the linked data."""

import bnstudio as bn
from tests.gui.driver import get_current_panel


def test_clicking_a_row_sets_its_values_as_evidence(clinic, tmp_path):
    bn.save_sample(clinic.network, 3000, tmp_path / "cases.csv", missing=0.05)
    clinic.open_file(tmp_path / "cases.csv")
    clinic.run_command("cases")
    rows_view = get_current_panel(clinic).rows_view
    cell_rect = rows_view.visualRect(rows_view.model().index(1, 0))
    clinic.click(cell_rect.center(), widget=rows_view.viewport())

    columns = clinic.session.data_link.table.columns
    cells = {name: column.get_cell_text(1) for name, column in columns.items()}
    expected = {name: state for name, state in cells.items() if state}
    assert {name: finding.state for name, finding in clinic.project.evidence.items()} == expected
