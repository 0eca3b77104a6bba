"""The panel that lists feature weights, such as those that explain a token's tag."""

from PySide6.QtWidgets import QWidget

from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.result_table import ResultTableView
lazy from bnstudio.core.tagging.inspection import FeatureWeight, why_tagged
lazy from bnstudio.core.tagging.tagger import SentenceLike, Tagger


class TagExplanationPanel(QWidget):
    """A heading above a table of features and their weights."""

    def __init__(self) -> None:
        super().__init__()
        self.heading_label = builders.create_label(role="strong", word_wrap=True)
        self.feature_table = ResultTableView("Features")
        self.setLayout(builders.create_vbox(self.heading_label, self.feature_table))

    def show_feature_weights(self, heading: str, feature_weights: list[FeatureWeight]) -> None:
        """List `feature_weights` under `heading`, in the given order."""
        self.heading_label.setText(heading)
        rows = [(f"{weight:+.2f}", feature) for feature, weight in feature_weights]
        self.feature_table.show_rows(["Weight", "Feature"], len(rows), rows.__getitem__)

    def explain_token(self, tagger: Tagger, tokens: SentenceLike, token_index: int) -> None:
        """List the features that explain the predicted tag of the token at `token_index`."""
        explanation = why_tagged(tagger, tokens, token_index)
        self.show_feature_weights(f"Why {explanation.describe()}", explanation.reasons)
