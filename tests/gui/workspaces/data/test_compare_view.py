"""The view that compares classifiers."""

import pandas as pd

from bnstudio.gui.workspaces.data.compare_view import HyperparameterDialog
from tests.gui.driver import select_combo_item
from tests.gui.figures import get_axis_labels, get_displayed_figure


def test_comparison_follows_its_settings_and_predicts_new_rows(disc, tmp_path, monkeypatch):
    disc.run_command("compare_models")
    view = disc.window.data_workspace.comparison_view
    for action in view.models_button.menu().actions():
        action.setChecked(action.data() in ("svm-rbf", "logistic", "tan"))
    view.compare_button.click()
    disc.wait_until_idle()
    model_names = [row[0] for row in view.result_panel.views[0].iter_rows()]
    assert model_names[::2] == ["SVM, RBF", "Logistic regression"]

    figure_view = view.result_panel.figure_view
    axis_labels = get_axis_labels(get_displayed_figure(figure_view))[0]
    assert axis_labels == (view.x_axis_combo.currentText(), view.y_axis_combo.currentText())
    assert set(axis_labels) == {"x", "y"}
    original_image = figure_view.pixmap().toImage()
    select_combo_item(disc, view.figure_combo, "errors")
    assert figure_view.pixmap().toImage() != original_image

    view.settings_button.click()
    dialog = view.findChild(HyperparameterDialog)
    dialog.fields["cost"].setText("soft")
    dialog.accept()
    assert "or hard" in dialog.error_label.text()
    dialog.fields["cost"].setText("hard")
    dialog.accept()
    disc.wait_until_idle()
    assert disc.project.learning_config.compare.fixed == {"svm-rbf": {"cost": "hard"}}
    assert "cost" not in view.comparison["svm-rbf"].tuned_hyperparameters

    (tmp_path / "new.csv").write_text("x,y\n0.5,0.5\n0.02,0.03\n")
    disc.stub_file_dialogs(tmp_path / "predicted.csv")
    monkeypatch.setattr(disc.session.file_dialogs, "ask_open_path", lambda *_: tmp_path / "new.csv")
    view.predict_button.click()
    disc.wait_until_idle()
    assert pd.read_csv(tmp_path / "predicted.csv")["Predicted side"].tolist() == ["in", "out"]

    disc.session.data_link.edit_learning_config(
        "Leave out", lambda config: config.with_column("y", role="ignore")
    )
    disc.wait_until_idle()
    assert view.comparison is None
    assert view.result_panel.views == []
