"""Form fields that are derived from the fields of option structs.

A dialog adds rows to an `OptionsForm`, and applies what the user changed when it is accepted::

    form = OptionsForm()
    form.add_fields(options, "max_iterations", "seed")
    ...
    options = replace_options(options, **form.get_changed_values())

A panel that arranges its own controls uses `create_option_widget`, `get_widget_value` and
`set_widget_value` directly. The field's type selects the widget:

====================  ===========
`Literal`, `StrEnum`  `QComboBox`
`bool`                `QCheckBox`
`int`, `float`        `NumberBox`
`str`                 `QLineEdit`
====================  ===========

`bnstudio.core.utils.options` describes how to declare a field.
"""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, override

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit

from bnstudio.core.utils.options import BaseOptions, OptionField, get_option_fields
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.number_box import NumberBox

type OptionWidget = QComboBox | QCheckBox | QLineEdit

_MAX_COMBO_WIDTH = 260


class OptionsForm(QFormLayout):
    """A form layout whose rows edit options.

    Attributes
    ----------
    widgets
        The widget of each field, by key. A field's key is its name, unless another was given.
    value_getters
        A function that returns the current value of each field, by key. Add an entry for an
        option that a custom widget edits.
    """

    def __init__(self) -> None:
        super().__init__(horizontalSpacing=16, verticalSpacing=6)
        self.widgets: dict[str, Any] = {}
        self.value_getters: dict[str, Callable[[], object]] = {}
        self._initial_values: dict[str, object] = {}

    def add_fields(self, options: BaseOptions, *names: str) -> None:
        """Add a row for each of the fields `names`, showing its value in `options`."""
        for name in names:
            self.add_field(options, name)

    def add_field(
        self,
        options: BaseOptions,
        name: str,
        *,
        key: str | None = None,
        title: str | None = None,
        choices: Mapping[Any, str] | None = None,
        maximum: float | None = None,
    ) -> Any:
        """Add a row for the field `name`, showing its value in `options`, and return its widget.

        `key` distinguishes fields of different structs that have the same name. The other keywords
        are those of `create_option_widget`.
        """
        widget = create_option_widget(options, name, title=title, choices=choices, maximum=maximum)
        if isinstance(widget, QCheckBox):
            self.addRow(widget)
        else:
            label = builders.create_label(widget.accessibleName())
            label.setToolTip(widget.toolTip())
            self.addRow(label, widget)

        key = key or name
        self.widgets[key] = widget
        self.value_getters[key] = partial(get_widget_value, widget)
        self._initial_values[key] = get_widget_value(widget)
        return widget

    def get_values(self) -> dict[str, object]:
        """Return the value of every field, by key. Raise `ParseError` for an invalid number."""
        return {key: get_value() for key, get_value in self.value_getters.items()}

    def get_changed_values(self) -> dict[str, object]:
        """Return the values that changed since their field was added, or since `mark_unchanged`.

        Applying only these preserves options that were changed elsewhere while the form was open.
        """
        return {
            key: value
            for key, value in self.get_values().items()
            if key not in self._initial_values or value != self._initial_values[key]
        }

    def mark_unchanged(self) -> None:
        """Make the current values the baseline of `get_changed_values`."""
        self._initial_values = self.get_values()


def create_option_widget(
    options: BaseOptions,
    name: str,
    *,
    title: str | None = None,
    choices: Mapping[Any, str] | None = None,
    maximum: float | None = None,
) -> OptionWidget:
    """Return a widget for the field `name`, showing its value in `options`.

    The field's title is the widget's accessible name, and its description is the tooltip.

    Parameters
    ----------
    title
        A title in place of the declared one.
    choices
        Labels by value, for choices that are known only at run time, such as column names.
    maximum
        An upper bound that is known only at run time, in place of the declared one.
    """
    field = get_option_fields(type(options))[name]
    if title is not None:
        field = field._replace(title=title)
    if maximum is not None:
        field = field._replace(range=field.range._replace(maximum=maximum))

    widget: OptionWidget
    if choices is not None:
        widget = create_choice_combo(field.title, choices)
    elif field.choices:
        none_choice = {None: field.none_text.capitalize()} if field.is_nullable else {}
        widget = create_choice_combo(field.title, {**none_choice, **field.choices})
    elif field.value_type is bool:
        widget = QCheckBox(field.title)
    elif field.value_type in (int, float):
        widget = _OptionNumberBox(field)
    elif field.value_type is str:
        widget = QLineEdit()
    else:
        raise TypeError(f"No widget can be derived from the type of the field {name!r}.")

    widget.setAccessibleName(field.title)
    widget.setAccessibleDescription(field.description)
    widget.setToolTip(builders.format_tooltip(field.description))
    set_widget_value(widget, getattr(options, name))
    return widget


def create_choice_combo(title: str, choices: Mapping[Any, str]) -> QComboBox:
    """Return a form's combo box, with the labels of `choices` as text and their keys as data."""
    combo = builders.configure_widget(QComboBox(), title, maximumWidth=_MAX_COMBO_WIDTH)
    for value, label in choices.items():
        combo.addItem(label, value)
    return combo


def get_widget_value(widget: OptionWidget) -> object:
    """Return the option value that `widget` shows. Raise `ParseError` for an invalid number."""
    match widget:
        case QComboBox():
            return widget.currentData()
        case QCheckBox():
            return widget.isChecked()
        case NumberBox():
            return widget.value()
        case QLineEdit():
            return widget.text()


def set_widget_value(widget: OptionWidget, value: Any) -> None:
    """Show `value` without emitting signals. A combo box that lacks it shows its first choice."""
    with QSignalBlocker(widget):
        match widget:
            case QComboBox():
                values = [widget.itemData(index) for index in range(widget.count())]
                widget.setCurrentIndex(values.index(value) if value in values else 0)
            case QCheckBox():
                widget.setChecked(value)
            case NumberBox():
                widget.setValue(value)
            case QLineEdit():
                widget.setText(value)


class _OptionNumberBox(NumberBox):
    """A `NumberBox` with a field's range, whose tooltip is the description unless it is invalid.

    It treats exclusive bounds as inclusive; `replace_options` rejects the bound itself.
    """

    def __init__(self, field: OptionField) -> None:
        super().__init__(
            field.title,
            -math.inf if field.range.minimum is None else field.range.minimum,
            math.inf if field.range.maximum is None else field.range.maximum,
            integer=field.value_type is int,
            none_text=(field.none_text or "none") if field.is_nullable else "",
            step=field.step,
        )

    @override
    def setToolTip(self, text: str, /) -> None:
        super().setToolTip(text or builders.format_tooltip(self.accessibleDescription()))
