"""Convergence plots of approximate inference and of EM."""

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

import bnstudio as bn
from bnstudio.core.reports.convergence import build_convergence_figure, build_likelihood_figure
from tests.core.reports.support import get_legend_labels


def test_exact_result_has_no_convergence_plot(engine):
    with pytest.raises(bn.BnError, match="exact"):
        build_convergence_figure(engine.query(), None)


def test_binary_node_has_one_trace_that_ends_at_the_estimate(network):
    beliefs = bn.Engine(network, "likelihood-weighting", samples=2000).query()
    [axes] = build_convergence_figure(beliefs, "Alarm").axes
    [trace] = axes.lines
    assert trace.get_xydata()[-1] == approx([beliefs.report.samples, beliefs["Alarm"]["yes"]])
    assert axes.get_ylabel() == "Alarm"
    assert get_legend_labels(axes) == ["yes"]


def test_only_the_four_most_probable_states_are_traced():
    network = bn.add_node(bn.Network(), "X", "abcde", table=[0.2, 0.01, 0.3, 0.25, 0.24])
    beliefs = bn.Engine(network, "likelihood-weighting", samples=500).query()
    [axes] = build_convergence_figure(beliefs, None).axes
    assert get_legend_labels(axes) == list("acde")


def test_residuals_are_plotted_on_a_log_scale(network):
    beliefs = bn.Engine(network, "loopy").query({"Alarm": "yes"})
    [axes] = build_convergence_figure(beliefs, None).axes
    iterations, residuals = axes.lines[0].get_data()
    assert axes.get_yscale() == "log"
    assert_array_equal(iterations, range(1, beliefs.report.iterations + 1))
    assert_allclose(residuals, beliefs.report.residuals, atol=1e-15)
    assert min(residuals) > 0


def test_likelihood_plot_omits_the_initial_value_of_a_long_trace():
    [axes] = build_likelihood_figure([[-900, -30, -20, -10], [-50, -40]]).axes
    long_trace, short_trace = axes.lines
    assert_array_equal(long_trace.get_xydata(), [[1, -30], [2, -20], [3, -10]])
    assert_array_equal(short_trace.get_xydata(), [[0, -50], [1, -40]])
