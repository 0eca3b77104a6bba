"""Panels that are generated for the analyses that have no panel of their own."""

from collections.abc import Callable
from functools import cache, partial
from typing import override

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QWidget,
)

from bnstudio.core.errors import BnError
from bnstudio.core.operations.analyses.registry import AnyAnalysis
from bnstudio.core.project.project import Project
from bnstudio.core.utils.options import BaseOptions, get_option_fields, replace_options
from bnstudio.core.utils.tasks import Task
from bnstudio.gui.analyses.highlighting import AnalysisOutput, HighlightingPanel
from bnstudio.gui.analyses.target import TargetAnalysisPanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.number_box import NumberBox
from bnstudio.gui.widgets.options_form import (
    OptionWidget,
    create_option_widget,
    get_widget_value,
    set_widget_value,
)


class _GenericPanel(HighlightingPanel):
    """A panel with a control for each scalar option, in `option_widgets` by field name.

    A control shows the saved option until the user changes it. Changes are not saved.
    """

    def __init__(self, canvas: CanvasView) -> None:
        self.option_widgets: dict[str, OptionWidget] = {}
        self._edited_names: set[str] = set()
        options = self.analysis.get_saved_options(canvas.session.document.project)

        controls: list[QWidget] = []
        for name, field in get_option_fields(type(options)).items():
            if field.item_type is not None:
                continue
            widget = create_option_widget(options, name)
            self.option_widgets[name] = widget
            if not isinstance(widget, QCheckBox):
                controls.append(builders.create_label(f"{field.title}:", "muted"))
            controls.append(widget)
        super().__init__(canvas, *controls)

        for name, widget in self.option_widgets.items():
            _connect_edited(widget, partial(self._on_option_edited, name))
        if self.analysis.uses_data:
            self.session.data_link.changed.connect(self.refresh)

    @override
    def update_controls(self, project: Project) -> None:
        super().update_controls(project)
        saved_options = self.analysis.get_saved_options(project)
        for name, widget in self.option_widgets.items():
            if name not in self._edited_names:
                set_widget_value(widget, getattr(saved_options, name))

    @override
    def get_options(self, project: Project) -> BaseOptions:
        values = {name: get_widget_value(self.option_widgets[name]) for name in self._edited_names}
        return replace_options(super().get_options(project), **values)

    @override
    def create_task(self) -> Task[AnalysisOutput] | str:
        try:
            return super().create_task()
        except BnError as error:  # A control holds an invalid value.
            return str(error)

    def _on_option_edited(self, name: str, *_: object) -> None:
        self._edited_names.add(name)
        self.refresh()


class _GenericTargetPanel(_GenericPanel, TargetAnalysisPanel):
    """A generic panel with a target selector."""


@cache
def create_generic_panel_type(analysis: AnyAnalysis) -> type[HighlightingPanel]:
    """Return a panel class for `analysis`. It is cached, because tabs are identified by class."""
    base = _GenericTargetPanel if analysis.uses_target else _GenericPanel
    class_name = type(analysis).__name__.removesuffix("Analysis") + "Panel"
    return type(class_name, (base,), {"analysis": analysis, "title": analysis.title})


def _connect_edited(widget: OptionWidget, slot: Callable[..., None]) -> None:
    if isinstance(widget, QComboBox):
        widget.currentIndexChanged.connect(slot)
    elif isinstance(widget, QCheckBox):
        widget.toggled.connect(slot)
    elif isinstance(widget, NumberBox):
        widget.valueChanged.connect(slot)
    else:
        widget.editingFinished.connect(slot)
