"""Row operations, the clipboard and keys in the table view."""

import pytest
from PySide6.QtCore import QItemSelection, QItemSelectionModel, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import bnstudio as bn


def get_cpt_rows(user, name):
    return user.network[name].definition.rows.tolist()


def get_cell_texts(user):
    model = user.window.table_editor.table_model
    return [
        [model.index(row, column).data() for column in range(model.columnCount())]
        for row in range(model.rowCount())
    ]


def select_cells(user, first_cell, last_cell):
    view = user.window.table_editor.table_view
    view.focus_cell(*first_cell)
    cells = QItemSelection(
        view.table_model.to_model_index(*first_cell), view.table_model.to_model_index(*last_cell)
    )
    view.selectionModel().select(cells, QItemSelectionModel.SelectionFlag.ClearAndSelect)


def test_row_operations_apply_to_the_selected_cells(clinic):
    clinic.fill_cpt("Dyspnoea", 3, 1)
    select_cells(clinic, (0, 0), (0, 0))
    clinic.type_text("n")
    select_cells(clinic, (0, 0), (1, 1))
    clinic.press_keys("Ctrl+D")
    select_cells(clinic, (2, 1), (2, 1))
    clinic.type_text("u")
    select_cells(clinic, (3, 2), (3, 2))
    clinic.type_text("x")
    assert get_cell_texts(clinic) == [
        ["0.75", "0.25", "1"],
        ["0.75", "0.25", "1"],
        ["0.5", "0.5", "1"],
        ["0", "0", "cannot occur"],
    ]
    assert len(clinic.network) == 8


@pytest.mark.parametrize(
    "text", ["0,1\t0,9\r\n20%\t80%\r\n0.3\t0.7\r\n", "0.1\t0.2\t0.3\n0.9\t0.8\t0.7"]
)
def test_block_is_pasted_in_either_orientation(clinic, text):
    clinic.select_nodes("Dyspnoea")
    select_cells(clinic, (1, 0), (1, 0))
    QApplication.clipboard().setText(text)
    clinic.press_keys("Ctrl+V")
    assert get_cpt_rows(clinic, "Dyspnoea") == [[0.9, 0.1], [0.1, 0.9], [0.2, 0.8], [0.3, 0.7]]

    select_cells(clinic, (0, 0), (1, 1))
    clinic.press_keys("Ctrl+C")
    assert QApplication.clipboard().text() == "0.9\t0.1\n0.1\t0.9\n"


def test_oversized_block_is_not_pasted(clinic):
    clinic.select_nodes("Bronchitis")
    select_cells(clinic, (0, 0), (0, 0))
    QApplication.clipboard().setText("0.1\t0.1\t0.8\n" * 3)
    clinic.press_keys("Ctrl+V")
    assert "room for 2 rows of 2 states" in clinic.message_text
    assert not clinic.window.isWindowModified()


@pytest.mark.parametrize("transposed", [False, True])
def test_cpt_with_100_000_rows_is_editable_near_its_end(launch, tmp_path, transposed):
    network = bn.Network()
    for name in "ABCDE":
        network = bn.add_node(network, name, "0123456789")
    bn.save(bn.add_node(network, "Z", parents="ABCDE"), tmp_path / "big.bnproj")
    user = launch()
    user.open_file(tmp_path / "big.bnproj")
    user.canvas.reveal_node(user.network["Z"])
    user.window.table_editor.set_display_option("transposed", transposed)
    user.window.table_editor.table_view.focus_cell(99_998)
    user.type_text("0.2\n=")
    assert not user.window.table_editor.table_view.grab().isNull()
    assert user.network["Z"].definition.values[9, 9, 9, 9, 8].tolist() == [0.2, 0.8]


def test_table_shortcuts_are_inactive_while_a_menu_is_open(clinic):
    clinic.select_nodes("Dyspnoea")
    menu = clinic.window.commands["file_menu"].menu()
    menu.popup(clinic.window.pos())
    for key in ("u", "=", Qt.Key.Key_Delete):
        QTest.keyClick(menu, key)
    menu.close()
    assert not clinic.window.isWindowModified()


def test_command_commits_the_open_cell_editor(clinic):
    clinic.fill_cpt("Smoker")
    clinic.type_text("0.25")
    clinic.run_command("in_percent")
    assert get_cell_texts(clinic) == [["25%", "50%", "! 75%"]]
