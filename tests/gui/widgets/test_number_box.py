"""The text field for numbers."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from bnstudio.core.errors import ParseError
from bnstudio.gui.widgets.number_box import NumberBox


@pytest.mark.parametrize("value", [None, 0, 2**62 - 1, 5e-324, 0.1 + 0.2, -7.5, 1e300])
def test_unedited_value_is_preserved_exactly(qtbot, value):
    box = NumberBox("Rate", 0, 1, none_text="default")
    qtbot.addWidget(box)
    box.setValue(value)
    with qtbot.assertNotEmitted(box.valueChanged):
        QTest.keyClick(box, Qt.Key.Key_Return)
    assert box.value() == value


@pytest.mark.parametrize("text", ["", "x", "1.5", "0", "11"])
def test_invalid_text_is_rejected(qtbot, text):
    box = NumberBox("Count", 1, 10, integer=True)
    qtbot.addWidget(box)
    box.setValue(3)
    box.setText(text)
    with qtbot.assertNotEmitted(box.valueChanged):
        QTest.keyClick(box, Qt.Key.Key_Return)
    assert box.property("invalid")

    with pytest.raises(ParseError, match="Count"):
        box.value()
