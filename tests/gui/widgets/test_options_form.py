"""Form fields are derived from option fields."""

import pytest

from bnstudio.core.data.settings import SamplingOptions
from bnstudio.core.errors import ParseError
from bnstudio.core.learning.options import FitOptions, RatingsOptions, SearchOptions
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.options_form import OptionsForm, set_widget_value

SEARCH = SearchOptions(method="tabu", alpha=1e-6, target="A")
FIT = FitOptions(seed=2**62 - 1, smoothing=1e-4)


@pytest.fixture
def form(qtbot):
    form = OptionsForm()
    form.add_fields(SEARCH, "method", "continuous", "max_parents", "alpha", "target")
    form.add_fields(FIT, "seed", "smoothing")
    container = builders.create_container(form)
    qtbot.addWidget(container)
    yield form
    container.close()


def test_values_round_trip_exactly(form):
    assert form.get_values() == {
        "method": "tabu",
        "continuous": False,
        "max_parents": None,
        "alpha": 1e-6,
        "target": "A",
        "seed": 2**62 - 1,
        "smoothing": 1e-4,
    }


def test_only_edited_fields_are_changed(form):
    form.widgets["max_parents"].setText("3")
    form.widgets["smoothing"].clear()
    form.widgets["continuous"].setChecked(True)
    assert form.get_changed_values() == {"continuous": True, "max_parents": 3, "smoothing": None}


def test_mark_unchanged_resets_the_baseline(form):
    set_widget_value(form.widgets["method"], "pc")
    form.mark_unchanged()
    assert form.get_changed_values() == {}


def test_labels_come_from_the_declaration(form):
    assert form.labelForField(form.widgets["max_parents"]).text() == "Maximum parents"
    assert form.widgets["max_parents"].placeholderText() == "no limit"
    assert form.widgets["method"].currentText() == "Tabu search"


def test_declared_range_is_enforced(form):
    form.widgets["max_parents"].setText("0")
    with pytest.raises(ParseError, match="Maximum parents: 0 is below the minimum of 1"):
        form.get_values()


def test_tooltip_returns_to_the_description_after_an_error(form):
    widget = form.widgets["max_parents"]
    widget.setText("0")
    assert "below the minimum" in widget.toolTip()
    widget.setText("2")
    assert "Maximum number of parents" in widget.toolTip()


def test_run_time_maximum_is_enforced(form):
    form.add_field(SamplingOptions(count=5), "count", maximum=10).setText("11")
    with pytest.raises(ParseError, match="above the maximum of 10"):
        form.get_values()


def test_nullable_choice_offers_none(form):
    combo = form.add_field(RatingsOptions(), "kind", key="ratings.kind")
    assert combo.currentText() == "Detected"
    assert form.get_values()["ratings.kind"] is None
