"""A numeric field that never rounds or clamps the value that it was given."""

import math
import re
from typing import override

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit

from bnstudio.core.errors import ParseError
from bnstudio.core.utils.number_parsing import format_exact_number, parse_number
from bnstudio.gui.widgets import builders

_STEP_DIRECTIONS: dict[int, int] = {Qt.Key.Key_Up: 1, Qt.Key.Key_Down: -1}


class NumberBox(QLineEdit):
    """A replacement for `QDoubleSpinBox`, which rounds to fixed decimals and clamps its value.

    `minimum`, `maximum` and `integer` restrict only what is typed. If `none_text` is given, an
    empty field means None and shows that text. The arrow keys add or subtract `step`.
    """

    valueChanged = Signal(object)  # noqa: N815

    def __init__(
        self,
        name: str,
        minimum: float = -math.inf,
        maximum: float = math.inf,
        *,
        integer: bool = False,
        none_text: str = "",
        suffix: str = "",
        step: float = 1,
    ) -> None:
        super().__init__(placeholderText=none_text)
        self.setAccessibleName(name)
        self._minimum = minimum
        self._maximum = maximum
        self._integer = integer
        self._suffix = suffix
        self._step = step
        self._value: float | None = None
        self.textChanged.connect(self._show_validity)
        self.editingFinished.connect(self._commit_text)

    def value(self) -> float | None:
        """Return the value, including uncommitted text. Raise `ParseError` if that is invalid."""
        if self.text() == self._format_value(self._value):
            return self._value
        try:
            return self._parse_text(self.text().strip().removesuffix(self._suffix).strip())
        except ParseError as error:
            raise ParseError(f"{self.accessibleName()}: {error}") from None

    def setValue(self, value: float | None) -> None:
        """Show `value`, and emit `valueChanged` if it differs from the previous one."""
        previous = self._value
        self._value = value
        self.setText(self._format_value(value))
        self.setCursorPosition(0)
        self._show_validity()
        if value != previous:
            self.valueChanged.emit(value)

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        direction = _STEP_DIRECTIONS.get(event.key())
        if direction is None:
            super().keyPressEvent(event)
        elif not self.property("invalid"):
            stepped = round((self.value() or 0) + direction * self._step, 15)
            if self._minimum <= stepped <= self._maximum:
                self.setValue(stepped)

    def _format_value(self, value: float | None) -> str:
        if value is None:
            return ""
        return (str(value) if isinstance(value, int) else format_exact_number(value)) + self._suffix

    def _parse_text(self, text: str) -> float | None:
        if not text and self.placeholderText():
            return None
        # A float cannot hold every integer above 2**53, and a seed may be one.
        is_digits = self._integer and re.fullmatch(r"[0-9]{1,30}", text)
        number = int(text) if is_digits else parse_number(text)
        if self._integer and number != int(number):
            raise ParseError(f"{text} is not an integer.")
        if number < self._minimum:
            raise ParseError(f"{text} is below the minimum of {self._format_value(self._minimum)}.")
        if number > self._maximum:
            raise ParseError(f"{text} is above the maximum of {self._format_value(self._maximum)}.")
        return int(number) if self._integer else number

    def _show_validity(self) -> None:
        message = ""
        try:
            self.value()
        except ParseError as error:
            message = str(error)
        self.setToolTip(builders.format_tooltip(message))
        builders.set_style_property(self, "invalid", bool(message))

    def _commit_text(self) -> None:
        if not self.property("invalid"):
            self.setValue(self.value())
