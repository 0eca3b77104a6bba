"""The dialog that elicits a CPT row by row."""

from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from pytest import approx

from bnstudio.gui.editors.elicitation import ElicitationDialog
from tests.gui.driver import (
    LEFT_BUTTON,
    NO_MODIFIER,
)

ORDINAL_STATES = ("low", "medium", "high")


def test_confirmed_slider_values_are_stored_and_skipped_rows_stay_unreviewed(open_star_network):
    user = open_star_network(ORDINAL_STATES, "A")
    user.run_command("elicit")
    dialog = user.window.findChild(ElicitationDialog)
    assert dialog.question_label.text() == "Suppose that A is low. How likely is each state of Y?"

    for slider, probability in zip(dialog.probability_sliders, (0.7, 0.2), strict=False):
        point = QPoint(round(probability * slider.width()), 5)
        QTest.mouseClick(slider, LEFT_BUTTON, NO_MODIFIER, point)
    dialog.confirm_button.click()
    dialog.skip_button.click()
    dialog.confirm_button.click()
    assert user.network.table("Y").rows[0] == approx([0.7, 0.2, 0.1])
    assert list(user.network["Y"].unreviewed_mask) == [0, 1, 0]
