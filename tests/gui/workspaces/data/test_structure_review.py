"""The page on which a learned structure is previewed and accepted."""

from PySide6.QtCore import Qt

from bnstudio.gui.workspaces.data.learning_dialogs import LearningConfigDialog


def test_only_the_checked_changes_are_applied(clinic, cases_path):
    clinic.open_file(cases_path)
    clinic.run_command("learn_structure")
    fields = clinic.window.findChild(LearningConfigDialog).fields
    fields["parent"].setCurrentText("Smoker")
    fields["child"].setCurrentText("Dyspnoea")
    fields["require"].click()
    fields["from_present"].setChecked(True)
    clinic.window.findChild(LearningConfigDialog).accept()
    clinic.wait_until_idle()
    review_page = clinic.window.learning_commands.review_page
    original_project = clinic.project
    items = [review_page.change_list.item(row) for row in range(review_page.change_list.count())]
    assert len(items) > 1

    for item in items:
        is_required = "Smoker → Dyspnoea" in item.text()
        item.setCheckState(Qt.CheckState.Checked if is_required else Qt.CheckState.Unchecked)
    review_page.accept_button.click()
    clinic.wait_until_idle()
    assert set(clinic.network.arcs) == {*original_project.network.arcs, ("Smoker", "Dyspnoea")}
    assert clinic.project.diagram.placements == original_project.diagram.placements
    assert clinic.window.docks["Palette"].isVisible()


def test_running_search_is_previewed_and_can_be_cancelled(clinic, cases_path):
    clinic.open_file(cases_path)
    clinic.session.data_link.edit_learning_config(
        "Long", lambda config: config.with_values(bootstrap=10_000)
    )
    original_project = clinic.project
    review_page = clinic.window.learning_commands.review_page
    clinic.run_command("learn_structure")
    clinic.window.findChild(LearningConfigDialog).accept()
    clinic.qtbot.waitUntil(
        lambda: (
            bool(review_page.graph_view.diagram_scene.arc_items)
            and clinic.window.status_bar.cancel_button.isVisible()
        ),
        timeout=60_000,
    )
    clinic.window.status_bar.cancel_button.click()
    assert not review_page.isVisible()
    assert clinic.project == original_project
