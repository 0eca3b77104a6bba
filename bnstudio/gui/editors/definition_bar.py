"""The base class of the rows of settings above a definition's parameter table."""

from collections.abc import Callable
from typing import Any, ClassVar

from PySide6.QtWidgets import QWidget

from bnstudio.core.model.definitions.base import Definition
from bnstudio.core.model.edits.definitions import set_definition
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.gui.editors.preview import TablePreviewPanel
from bnstudio.gui.state.document import as_project_edit
from bnstudio.gui.state.session import Session


class DefinitionSettingsBar[DefinitionT: Definition](QWidget):
    """The settings of one definition type. A subclass builds its widgets and loads them.

    Attributes
    ----------
    updates_preview
        Whether the bar fills `preview_panel` itself. Otherwise the table editor does.
    """

    updates_preview: ClassVar[bool] = False

    def __init__(self, session: Session, preview_panel: TablePreviewPanel) -> None:
        super().__init__()
        self.session = session
        self.preview_panel = preview_panel
        self._variant_id = ("", False)
        self.hide()

    def activate(self, node: Node, definition: DefinitionT) -> None:
        """Show the bar for `node`, whose definition is `definition`."""
        self._variant_id = node.variant_id
        self.load_settings(node, definition)
        self.show()

    def deactivate(self) -> None:
        """Hide the bar, because the selected node has no such settings."""
        self.hide()

    def load_settings(self, node: Node, definition: DefinitionT) -> None:
        """Copy the settings into the widgets."""
        raise NotImplementedError

    def apply_node_edit(self, text: str, edit: Callable[..., Network], *arguments: object) -> None:
        """Apply `edit(network, node_name, *arguments)`. Consecutive edits with one `text` merge."""
        document = self.session.document
        if node := document.network.find_variant_by_id(self._variant_id):
            merge_key = (text, self._variant_id)
            document.apply_edit(text, as_project_edit(edit, node.name, *arguments), merge_key)

    def update_definition(self, text: str, change: Callable[[Any], DefinitionT]) -> None:
        """Replace the node's definition with `change(definition)`, as the undo step `text`."""

        def apply_change(network: Network, name: str) -> Network:
            return set_definition(network, name, change(network[name].definition))

        self.apply_node_edit(text, apply_change)
