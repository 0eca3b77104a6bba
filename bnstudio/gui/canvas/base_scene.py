"""The part of the scene that its items paint from, so that they need not import the scene."""

from collections.abc import Mapping, Set
from typing import TypedDict, cast

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QGraphicsItem, QGraphicsScene

from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.temporal.posterior import PosteriorKind, TemporalPosterior
from bnstudio.core.model.evidence import Evidence
from bnstudio.core.reports.result_view import CanvasHighlights
from bnstudio.gui.canvas.overlay import CanvasOverlay
from bnstudio.gui.state.selection import SelectionKey
from bnstudio.gui.widgets.theme import ThemeColours


class OverlayChanges(TypedDict, total=False):
    """The fields of `CanvasOverlay`, as the keywords of `DiagramScene.update_overlay`."""

    evidence: Evidence
    beliefs: Beliefs | None
    previous_beliefs: Beliefs | None
    has_stale_beliefs: bool
    scenario_beliefs: Mapping[str, Beliefs]
    explanation_states: Mapping[str, str]
    explanation_caption: str
    selected_keys: Set[SelectionKey]
    error_keys: Set[SelectionKey]
    conflicting_nodes: Set[str]
    temporal_posterior: TemporalPosterior | None
    slice_index: int
    posterior_kind: PosteriorKind
    highlights: CanvasHighlights


class BaseScene(QGraphicsScene):
    """A scene with the `colours` and the `overlay` that all of its items share."""

    def __init__(self, colours: ThemeColours, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.colours = colours
        self.overlay = CanvasOverlay()


def get_item_scene(item: QGraphicsItem) -> BaseScene:
    """Return the scene of `item`, which must have been added to a `BaseScene`."""
    return cast(BaseScene, item.scene())
