"""Fitting, predicting, imputing and validating with the linked data."""

from pytest import approx

import bnstudio as bn
from tests.gui.driver import get_current_panel
from tests.gui.figures import get_axis_labels, get_displayed_figure


def test_fit_plots_em_shows_row_counts_and_is_one_undo_step(clinic, cases_path):
    clinic.select_nodes("Either")
    clinic.window.inspector_panel.node_page.locked_checkbox.click()
    clinic.open_file(cases_path)
    original_network = clinic.network
    clinic.submit_dialog("fit")
    assert "EM converged" in clinic.message_text
    figure = get_displayed_figure(get_current_panel(clinic).figure_view)
    assert get_axis_labels(figure) == [("Iteration", "Log-likelihood")]
    log_likelihoods = figure.axes[0].lines[0].get_ydata()
    assert log_likelihoods[-1] > log_likelihoods[0]

    locked_cpt = clinic.network["Either"].definition.values
    assert locked_cpt.tolist() == original_network["Either"].definition.values.tolist()
    fitted_cpt = clinic.network["Bronchitis"].definition.values
    assert fitted_cpt == approx(original_network["Bronchitis"].definition.values, abs=0.04)

    clinic.run_command("edit_table")
    table_model = clinic.window.table_editor.table_model
    assert table_model.index(0, 3).data().startswith("few: ")
    assert table_model.index(3, 3).data().startswith("2,")

    clinic.run_command("undo")
    assert clinic.network is original_network


def test_prediction_and_imputation_write_augmented_tables(clinic, cases_path, tmp_path):
    output_path = tmp_path / "output.csv"
    clinic.open_file(cases_path)
    clinic.stub_file_dialogs(output_path)
    clinic.submit_dialog("predict", node="Bronchitis")
    assert "P(Bronchitis=yes)" in bn.read_table(output_path).columns

    clinic.run_command("fill")
    assert all(bn.read_table(output_path)["Smoker"].to_strings())


def test_network_is_scored_by_cross_validation_and_bayes_factor(clinic, cases_path, asia, tmp_path):
    clinic.open_file(cases_path)
    clinic.submit_dialog("validate", target="Bronchitis", model=True)
    assert "Accuracy 8" in get_current_panel(clinic).summary_label.text()
    bn.save(bn.remove_arc(asia.network, "Smoker", "Bronchitis"), tmp_path / "other.bnproj")
    clinic.stub_file_dialogs(tmp_path / "other.bnproj")
    clinic.run_command("bayes_factor")
    assert "favour this network" in clinic.message_text
    assert "approximate" in clinic.message_text
