"""The Ratings view: collaborative filtering, Rasch models and Bradley-Terry models."""

from typing import NamedTuple, override

from PySide6.QtWidgets import QComboBox, QLineEdit

from bnstudio.core.data.table import DataTable
from bnstudio.core.learning.options import LearningConfig, RatingsKind, RatingsOptions
from bnstudio.core.operations.ratings import build_recommender_task, resolve_ratings_kind
from bnstudio.core.ratings.bradley_terry import fit_bradley_terry_task
from bnstudio.core.ratings.rasch import fit_rasch_task
from bnstudio.core.reports.result_view import ResultView
from bnstudio.core.utils.options import get_option_fields
from bnstudio.core.utils.tasks import Task, scale_progress
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.options_form import set_widget_value
from bnstudio.gui.workspaces.data.base_view import DataView
lazy from bnstudio.core.ratings.collaborative_filtering import Recommender
lazy from bnstudio.core.reports import ratings

_FIELDS = get_option_fields(RatingsOptions)
_RECOMMENDATION_COUNT = 20


class _RatingsResult(NamedTuple):
    """A result view, with the recommender and the user that it was computed for, if any."""

    view: ResultView
    recommender: Recommender | None = None
    user: str = ""


class RatingsView(DataView):
    """A view whose controls edit the project's `RatingsOptions`, and whose result reflects them."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "Modelling the ratings")
        self._recommender: Recommender | None = None
        self._shown_options = self.options

        self.kind_combo = self._create_combo("kind", character_count=20)
        self.method_combo = self._create_combo("method", character_count=20)
        self.user_field = self._create_text_field("user", "User")
        self.item_field = self._create_text_field("item", "Item, or the best")
        self.listing_combo = self._create_combo("listing", character_count=10)
        self.add_controls(
            "The table holds",
            self.kind_combo,
            self.method_combo,
            self.user_field,
            self.item_field,
            self.listing_combo,
        )

    @property
    def options(self) -> RatingsOptions:
        """The project's ratings options."""
        return self.session.data_link.learning_config.ratings

    @override
    def get_inputs(self) -> tuple[object, ...]:
        seed = self.session.data_link.learning_config.fit.seed
        return (*super().get_inputs(), self.options.kind, self.options.method, seed)

    @override
    def reset_controls(self, table: DataTable) -> None:
        set_widget_value(self.kind_combo, resolve_ratings_kind(table, self.options))
        self._recommender = None
        self._update_result()

    @override
    def update_content(self) -> str | None:
        # A change of user or item queries the fitted recommender without refitting it.
        notice = super().update_content()
        if notice is None and self._shown_options != self.options:
            self._update_result()
        return notice

    def _create_combo(self, option_name: str, character_count: int) -> QComboBox:
        field = _FIELDS[option_name]
        combo = builders.create_compact_combo(field.title, character_count, field.choices)
        combo.activated.connect(lambda: self._set_option(option_name, combo.currentData()))
        return combo

    def _create_text_field(self, option_name: str, placeholder: str) -> QLineEdit:
        line_edit = builders.configure_widget(
            QLineEdit(), _FIELDS[option_name].title, placeholderText=placeholder, maximumWidth=150
        )
        line_edit.editingFinished.connect(lambda: self._commit_text(line_edit, option_name))
        return line_edit

    def _commit_text(self, line_edit: QLineEdit, option_name: str) -> None:
        # Losing focus also emits `editingFinished`, so text that was not typed is ignored.
        if line_edit.isModified():
            line_edit.setModified(False)
            self._set_option(option_name, line_edit.text().strip())

    def _set_option(self, name: str, value: object) -> None:
        self.session.data_link.edit_learning_config(
            "Set up Ratings", lambda config: config.with_options("ratings", **{name: value})
        )

    def _show_options(self, kind: RatingsKind) -> None:
        options = self.options
        self._shown_options = options
        set_widget_value(self.method_combo, options.method)
        set_widget_value(self.user_field, options.user)
        set_widget_value(self.item_field, options.item)
        set_widget_value(self.listing_combo, options.listing)
        for control in (self.method_combo, self.user_field, self.item_field):
            control.setVisible(kind not in ("answers", "pairs"))
        self.listing_combo.setVisible(kind == "answers")

    def _update_result(self) -> None:
        table = self.session.data_link.table
        assert table is not None
        config = self.session.data_link.learning_config
        kind = self.kind_combo.currentData()
        self._show_options(kind)

        if kind == "pairs":
            task = _compute_standings_task(table, config)
        elif kind == "answers":
            task = _compute_rasch_result_task(table, config)
        else:
            task = _compute_recommendations_task(table, config, self._recommender)
        self.compute_result(task, self._show_result)

    def _show_result(self, result: _RatingsResult) -> None:
        self._recommender = result.recommender
        self.user_field.setPlaceholderText(
            f"User, such as {result.user}" if result.user else "User"
        )
        self.show_views(result.view)


def _compute_standings_task(table: DataTable, config: LearningConfig) -> Task[_RatingsResult]:
    model = yield from fit_bradley_terry_task(table, config.columns)
    return _RatingsResult(ratings.build_standings_view(model))


def _compute_rasch_result_task(table: DataTable, config: LearningConfig) -> Task[_RatingsResult]:
    model = yield from fit_rasch_task(table, config.columns)
    if config.ratings.listing == "people":
        return _RatingsResult(ratings.build_abilities_view(model))
    return _RatingsResult(ratings.build_item_difficulty_view(model))


def _compute_recommendations_task(
    table: DataTable, config: LearningConfig, recommender: Recommender | None
) -> Task[_RatingsResult]:
    """Predict ratings for the configured user, or the first. Fit `recommender` if it is None."""
    if recommender is None:
        recommender = yield from scale_progress(build_recommender_task(table, config), 0, 2)

    options = config.ratings
    user = options.user or next(iter(recommender.ratings.user_index_by_name))
    items = [options.item] if options.item else []
    prediction_task = recommender.predict_items_task(user, items, _RECOMMENDATION_COUNT)
    predictions = yield from scale_progress(prediction_task, 1, 2)
    view = ratings.build_recommendations_view(recommender, user, predictions)
    return _RatingsResult(view, recommender, user)
