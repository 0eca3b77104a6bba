"""The dialog for the inference settings."""

from typing import override

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from bnstudio.core.errors import BnError
from bnstudio.core.inference.settings import MAX_MEMORY_BYTES
from bnstudio.gui.state.inference_controller import InferenceController
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.number_box import NumberBox
from bnstudio.gui.widgets.options_form import OptionsForm

_MEGABYTE = 2**20
_OPTIONS_BY_SECTION = {
    "Samplers": ("samples", "seed"),
    "Gibbs sampling": ("chains", "burn_in", "thinning"),
    "Loopy propagation and mean field": ("max_iterations", "damping"),
}


class EngineSettingsDialog(QDialog):
    """Edits the project's engine options, and this computer's memory limit in megabytes."""

    def __init__(self, inference: InferenceController, parent: QWidget) -> None:
        super().__init__(parent)
        self._inference = inference
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Engine settings")

        memory_title = "Memory limit (MB)"
        self._memory_box = NumberBox(memory_title, 1, MAX_MEMORY_BYTES // _MEGABYTE, integer=True)
        self._memory_box.setValue(inference.settings.memory // _MEGABYTE)
        self._form = OptionsForm()
        self._form.addRow(builders.create_label("Exact", "strong"))
        self._form.addRow(memory_title, self._memory_box)
        for section, option_names in _OPTIONS_BY_SECTION.items():
            self._form.addRow(builders.create_label(section, "strong"))
            self._form.add_fields(inference.settings, *option_names)
        self.fields = {"memory": self._memory_box, **self._form.widgets}

        note_label = builders.create_label(
            "The memory limit is for this computer. The rest is saved with the project.",
            "muted",
            word_wrap=True,
        )
        self.error_label = builders.create_label(role="danger", word_wrap=True)
        self.error_label.hide()
        buttons, _ = builders.create_dialog_buttons(self, "Apply")
        layout = builders.create_vbox(
            self._form, note_label, self.error_label, buttons, margin=14, spacing=14
        )
        self.setLayout(layout)

    @override
    def accept(self) -> None:
        try:
            memory = (self._memory_box.value() or 0) * _MEGABYTE
            values = self._form.get_changed_values()
            settings = self._inference.settings.with_values(memory=memory, **values)
        except BnError as error:
            self.error_label.setText(str(error))
            self.error_label.show()
            return
        self._inference.apply_settings(settings)
        super().accept()
