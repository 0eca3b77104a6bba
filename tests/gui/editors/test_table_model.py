"""Validation and display of entries in the table model."""


def get_cpt_rows(user, name):
    return user.network[name].definition.rows.tolist()


def get_cell_texts(user):
    model = user.window.table_editor.table_model
    return [
        [model.index(row, column).data() for column in range(model.columnCount())]
        for row in range(model.rowCount())
    ]


def test_model_passes_the_qt_model_tester(clinic, qtmodeltester):
    table_model = clinic.window.table_editor.table_model
    for name, expected_row_count in [("Smoker", 3), ("Dyspnoea", 4)]:
        clinic.select_nodes(name)
        clinic.run_command("transposed")
        qtmodeltester.check(table_model, force_py=True)
        assert table_model.rowCount() == expected_row_count


def test_unnormalised_row_is_flagged_and_excluded_from_inference(clinic):
    clinic.select_nodes("Bronchitis")
    clinic.press_keys("Ctrl+T")
    clinic.type_text("0.9")
    assert get_cell_texts(clinic)[0] == ["0.6", "0.4", "! 1.3"]

    clinic.type_text("\n")
    assert get_cpt_rows(clinic, "Bronchitis")[0] == [0.9, 0.4]
    assert clinic.get_bar_percentages("Bronchitis") == ["–", "–"]
    assert clinic.get_bar_percentages("Dyspnoea") == ["–", "–"]
    assert clinic.get_bar_percentages("Lung cancer")[0] == "5.5%"
    assert "No bars on 2 nodes" in clinic.status_text

    clinic.type_text("=")
    assert get_cpt_rows(clinic, "Bronchitis")[0] == [0.9, 0.1]
    assert clinic.get_bar_percentages("Bronchitis")[0] == "60.0%"


def test_invalid_entry_is_rejected_with_a_message(clinic):
    clinic.fill_cpt("Smoker", "0.3.1")
    assert "'0.3.1' is not a probability" in clinic.message_text

    clinic.type_text("0.1")
    clinic.press_keys("Esc")
    assert get_cell_texts(clinic) == [["0.5", "0.5", "1"]]
    assert not clinic.window.isWindowModified()


def test_transposed_table_accepts_percentages_and_its_orientation_persists(clinic, launch):
    clinic.select_nodes("Bronchitis")
    clinic.run_command("transposed")
    clinic.run_command("in_percent")
    clinic.fill_cpt("Bronchitis", 70, 30, "1/4", 75)
    assert get_cell_texts(clinic) == [["70%", "25%"], ["30%", "75%"], ["100%", "100%"]]
    assert get_cpt_rows(clinic, "Bronchitis") == [[0.7, 0.3], [0.25, 0.75]]
    assert launch().window.table_editor.table_model.is_transposed
