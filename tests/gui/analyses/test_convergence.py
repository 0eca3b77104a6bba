"""The convergence panel, and the other indications that beliefs are approximate."""

import pytest

from tests.gui.analyses.helpers import get_overlay
from tests.gui.driver import get_current_panel
from tests.gui.figures import get_displayed_figure


@pytest.mark.parametrize(
    ("method", "x_label"),
    [
        ("likelihood-weighting", "Samples"),
        ("gibbs", "Samples in each chain"),
        ("loopy", "Iteration"),
        ("mean-field", "Iteration"),
    ],
)
def test_approximate_beliefs_are_labelled_and_their_convergence_is_plotted(clinic, method, x_label):
    clinic.click(clinic.get_node_point("Dyspnoea", "yes"))
    clinic.run_command(f"use_{method}")
    assert clinic.status_text.startswith("Approximate")
    assert clinic.get_bar_percentages("Smoker")[0].startswith("≈")
    assert "Approximate" in get_overlay(clinic).build_legend_entries()[0][1]
    assert clinic.window.toolbar.method_combo.currentData() == method

    clinic.run_command("convergence")
    [axes] = get_displayed_figure(get_current_panel(clinic).figure_view).axes
    assert axes.get_xlabel() == x_label
    assert len(axes.lines[0].get_ydata()) > 1
    assert not clinic.window.grab().isNull()
