"""The modifier keys of mouse gestures.

No gesture uses Alt, because many Linux window managers intercept Alt-click and Alt-drag. On macOS,
Qt reports the Command key as `ControlModifier`.
"""

import sys

from PySide6.QtCore import Qt

RULE_OUT_MODIFIER = Qt.KeyboardModifier.ShiftModifier
INTERVENTION_MODIFIER = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
DISABLE_SNAPPING_MODIFIER = Qt.KeyboardModifier.ControlModifier

CONTROL_KEY_NAME = "Command" if sys.platform == "darwin" else "Ctrl"
"""The name of `ControlModifier` in tooltips and hints."""
