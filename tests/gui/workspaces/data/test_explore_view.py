"""The view that projects and clusters the data."""

from tests.gui.driver import select_combo_item


def test_exploration_follows_the_method_and_adds_clusters_as_a_column(disc, tmp_path):
    disc.run_command("explore")
    view = disc.window.data_workspace.exploration_view
    assert view.result_panel.summary_label.text().startswith("2 components of 2 columns")

    select_combo_item(disc, view.method_combo, "fisher")
    assert "Colour by" in view.placeholder_label.text()

    select_combo_item(disc, view.colour_by_combo, "side")
    assert view.exploration.component_names == ["Discriminant 1"]

    select_combo_item(disc, view.method_combo, "k-means")
    disc.stub_file_dialogs(tmp_path / "clustered.csv")
    view.add_columns_button.click()
    disc.wait_until_idle()
    assert list(disc.session.data_link.table.columns) == ["x", "y", "side", "Cluster"]
