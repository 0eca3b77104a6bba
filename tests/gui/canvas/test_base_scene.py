"""The typed keywords of `update_overlay`."""

from typing import get_type_hints

from bnstudio.gui.canvas.base_scene import OverlayChanges
from bnstudio.gui.canvas.overlay import CanvasOverlay


def test_overlay_changes_declares_every_field_of_the_overlay():
    assert get_type_hints(OverlayChanges).keys() == CanvasOverlay.__dataclass_fields__.keys()
