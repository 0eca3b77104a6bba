"""The Inspect page, which shows a tagger's weights."""

from typing import override

import numpy as np
from PySide6.QtWidgets import QComboBox

from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders
from bnstudio.gui.workspaces.tagging.base_page import TaggingPage
from bnstudio.gui.workspaces.tagging.heat_map import HeatMapView
from bnstudio.gui.workspaces.tagging.tag_explanation import TagExplanationPanel
lazy from bnstudio.core.tagging.inspection import strongest_features
lazy from bnstudio.core.tagging.tagger import Tagger

_MAX_LISTED_FEATURES = 100
_FEATURES_PANEL_WIDTH = 380
_TRANSITIONS_CAPTION = "Transitions, from the row's tag to the column's. × cannot occur."


class InspectPage(TaggingPage):
    """A heat map of the transition weights, beside the strongest features of a selected tag."""

    def __init__(self, session: Session) -> None:
        self.transitions_view = HeatMapView("Transitions")
        self.features_panel = TagExplanationPanel()
        self.features_panel.setFixedWidth(_FEATURES_PANEL_WIDTH)
        self.tag_combo = builders.configure_widget(QComboBox(), "Tag")

        caption_label = builders.create_label(_TRANSITIONS_CAPTION, "strong")
        left_column = builders.create_vbox(caption_label, self.transitions_view)
        right_column = builders.create_vbox(self.tag_combo, self.features_panel)
        super().__init__(session, builders.create_hbox(left_column, right_column, spacing=10))

        self._tagger: Tagger | None = None
        self.tag_combo.currentIndexChanged.connect(self._show_strongest_features)

    @override
    def update_content(self) -> str | None:
        tagger = self.tagging_state.tagger_link.content
        if tagger is None:
            return self.tagging_state.describe_missing_tagger()

        if tagger is not self._tagger:
            self._tagger = tagger
            self._show_transitions(tagger)
            self.tag_combo.clear()
            self.tag_combo.addItems(tagger.tags)
        return None

    def _show_transitions(self, tagger: Tagger) -> None:
        weights = tagger.transitions  # A forbidden transition has a weight of -inf.
        finite_weights = np.nan_to_num(weights, neginf=0)
        intensities = finite_weights / (np.abs(finite_weights).max() or 1)

        def format_weight(row: int, column: int) -> str:
            weight = weights[row, column]
            return "×" if np.isinf(weight) else f"{weight:+.1f}"

        self.transitions_view.set_matrix(
            [*tagger.tags, "(start)"], [*tagger.tags, "(end)"], intensities, format_weight
        )

    def _show_strongest_features(self) -> None:
        tag = self.tag_combo.currentText()
        if self._tagger and tag:
            features = strongest_features(self._tagger, tag, _MAX_LISTED_FEATURES)
            self.features_panel.show_feature_weights(f"The strongest features of {tag}", features)
