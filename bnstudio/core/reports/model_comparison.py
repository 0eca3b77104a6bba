"""Result views of a model comparison: the ranking, win probabilities and decision surfaces."""

from functools import lru_cache, partial

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from bnstudio.core.evaluation.decision_surface import DecisionSurface, compute_decision_surface_task
from bnstudio.core.evaluation.model_comparison import Z_95, MetricResult, ModelComparison
from bnstudio.core.evaluation.model_registry import MODEL_SPECS
from bnstudio.core.evaluation.prediction_problem import PredictionProblem
from bnstudio.core.reports import charts, scatter
from bnstudio.core.reports.cross_validation import build_validation_figure
from bnstudio.core.reports.figures import SERIES_COLOURS, FigureBuilder, FigureStyle
from bnstudio.core.reports.result_view import ResultView, build_table_view
from bnstudio.core.utils.formatting import format_duration
from bnstudio.core.utils.tasks import run_task

_METRIC_TITLES = {"accuracy": "Accuracy", "log_loss": "Log loss", "rmse": "RMSE"}


def build_comparison_view(comparison: ModelComparison) -> ResultView:
    """Show the models from best to worst, then the baseline and the models that were skipped."""
    best = comparison.scores[0]
    rows = []
    for score in comparison.scores:
        win_probability = ""
        if score is not best:
            win_probability = f"{min(comparison.beats(best.name, score.name), 0.99):.0%}"
        remarks = [f"{name} {value:g}." for name, value in score.tuned_hyperparameters.items()]
        row = [
            score.title,
            *map(_format_metric, score.measures, score.measures.values(), strict=True),
            win_probability.replace("99%", "≥99%"),
            format_duration(score.seconds),
            " ".join([*remarks, *score.warnings]),
        ]
        rows.append(row)

    baseline = comparison.baseline_measures
    baseline_cells = map(_format_metric, baseline, baseline.values(), strict=True)
    rows.append(["(Always the average)", *baseline_cells, "", "", ""])
    for name, reason in comparison.skip_reasons.items():
        rows.append([MODEL_SPECS[name].title, *["–"] * len(baseline), "", "", f"Not run. {reason}"])

    metric_titles = [_METRIC_TITLES[metric] for metric in best.measures]
    return build_table_view(
        "Comparison",
        _build_summary(comparison),
        ["Model", *metric_titles, "Best is better", "Time", "Tuned to, and remarks"],
        rows,
        figure_builder=prepare_ranking_figure(comparison),
        warnings=comparison.prediction_problem.warnings,
    )


def _format_metric(metric: str, measure: MetricResult) -> str:
    if metric == "accuracy":
        return f"{measure.value:.1%} ± {100 * measure.sd:.1f}"
    is_rounding_error = measure.sd <= 1e-12 * abs(measure.value)
    return f"{measure.value:,.4g} ± {0 if is_rounding_error else measure.sd:,.2g}"


def _build_summary(comparison: ModelComparison) -> str:
    best, *others = comparison.scores
    problem = comparison.prediction_problem
    metric = comparison.ranking_metric
    title = _METRIC_TITLES[metric]
    summary = (
        f"{best.title} predicts {problem.target_node} best, by "
        f"{title if title.isupper() else title.lower()} over "
        f"{len(best.measures[metric].fold_values)} folds of {problem.weights.sum():,.0f} cases."
    )
    if tie_count := sum(comparison.beats(best.name, score.name) < 0.95 for score in others):
        summary += f" The data cannot tell {tie_count} of the others from it."
    return summary


def prepare_ranking_figure(comparison: ModelComparison) -> FigureBuilder:
    """Plot each model's ranking metric, with its standard deviation over the folds."""
    titles, measures = zip(
        *((score.title, score.measures[comparison.ranking_metric]) for score in comparison.scores),
        strict=True,
    )
    x_label = f"{_METRIC_TITLES[comparison.ranking_metric]}, ± its sd over the folds"
    return partial(
        charts.build_error_bar_chart,
        titles,
        [measure.value for measure in measures],
        [measure.sd for measure in measures],
        x_label,
        reference_value=comparison.baseline_measures[comparison.ranking_metric].value,
    )


def prepare_win_probability_figure(comparison: ModelComparison, name: str) -> FigureBuilder:
    """Plot the probability that the model `name` is better than each other model."""
    others = [score for score in comparison.scores if score.name != name]
    probabilities = [comparison.beats(name, score.name) for score in others]
    return partial(
        charts.build_bar_chart,
        [score.title for score in others],
        probabilities,
        f"Probability that {comparison[name].title} is really the better",
    )


def prepare_prediction_error_figure(comparison: ModelComparison, name: str) -> FigureBuilder:
    """Plot ROC and calibration or, for regression, held-out predictions against the truth."""
    problem = comparison.prediction_problem
    if problem.target_states:
        return partial(build_validation_figure, comparison.validation(name))

    def build_figure(style: FigureStyle) -> Figure:
        figure = style.create_figure()
        axes = figure.subplots()
        targets = problem.target_values
        points = np.column_stack([targets, comparison[name].held_out_predictions[:, 0]])
        rows = scatter.sample_point_indices(len(targets))
        mean = targets.mean()
        axes.axline((mean, mean), slope=1, color=style.colours["text"], linewidth=0.8)
        scatter.draw_points(axes, points[rows], None, (), "", style)
        style.style_axes(axes, problem.target_node, "Predicted, when held out")
        return figure

    return build_figure


def prepare_decision_surface_figure(
    comparison: ModelComparison, name: str, columns: tuple[str, ...]
) -> FigureBuilder:
    """Plot the model's predictions over one or two `columns`."""

    def build_figure(style: FigureStyle) -> Figure:
        figure = style.create_figure()
        problem = comparison.prediction_problem
        surface = _compute_surface(comparison, name, columns)
        is_2d = len(surface.feature_names) > 1
        if is_2d and problem.target_states:
            _draw_2d_surface(figure.subplots(), problem, surface, style)
        elif is_2d:
            left, right = figure.subplots(1, 2)
            _draw_1d_surface(left, problem, _compute_surface(comparison, name, columns[:1]), style)
            _draw_2d_surface(right, problem, surface, style)
        else:
            _draw_1d_surface(figure.subplots(), problem, surface, style)
        return figure

    return build_figure


@lru_cache(maxsize=4)
def _compute_surface(
    comparison: ModelComparison, name: str, columns: tuple[str, ...]
) -> DecisionSurface:
    return run_task(compute_decision_surface_task(comparison, name, columns))


def _draw_1d_surface(
    axes: Axes, problem: PredictionProblem, surface: DecisionSurface, style: FigureStyle
) -> None:
    [x] = surface.grid_axes
    states = problem.features.schema[surface.feature_names[0]].states
    rows = scatter.sample_point_indices(len(problem.target_values))
    if problem.target_states:
        lines = [
            axes.plot(x, probabilities, color=colour)[0]
            for probabilities, colour in zip(
                surface.grid_predictions.T, scatter.CATEGORY_COLOURS, strict=False
            )
        ]
        style.add_side_legend(axes, lines, problem.target_states[: len(lines)], problem.target_node)
    else:
        means, sds = surface.grid_predictions.T
        band = axes.fill_between(
            x,
            means - Z_95 * sds,
            means + Z_95 * sds,
            color=SERIES_COLOURS[1],
            alpha=0.25,
            linewidth=0,
        )
        points = np.column_stack([surface.data_points[:, 0], problem.target_values])[rows]
        scatter.draw_points(
            axes, scatter.add_jitter(points, [bool(states), False]), None, (), "", style
        )
        [line] = axes.plot(x, means, color=SERIES_COLOURS[1], linewidth=2)
        style.add_top_legend(axes, [line, band], ["Fit", "95% predictive band"])
    scatter.set_state_ticks(axes, states)
    style.style_axes(
        axes,
        surface.feature_names[0],
        "Probability" if problem.target_states else problem.target_node,
    )


def _draw_2d_surface(
    axes: Axes, problem: PredictionProblem, surface: DecisionSurface, style: FigureStyle
) -> None:
    states = [problem.features.schema[name].states for name in surface.feature_names]
    text_colour = style.colours["text"]
    points = scatter.add_jitter(surface.data_points, list(map(bool, states)))
    rows = scatter.sample_point_indices(len(problem.target_values))
    if problem.target_states:
        probabilities = surface.grid_predictions.T
        for index, colour in enumerate(scatter.CATEGORY_COLOURS[: len(probabilities)]):
            margin = probabilities[index] - np.delete(probabilities, index, axis=0).max(axis=0)
            if margin.max() > 0:
                axes.contourf(*surface.grid_axes, margin, [0, 2], colors=[colour], alpha=0.18)
    else:
        axes.contourf(
            *surface.grid_axes,
            surface.grid_predictions.T[0],
            14,
            cmap="viridis",
            alpha=0.4,
            vmin=problem.target_values.min(),
            vmax=problem.target_values.max(),
        )
    if surface.decision_values is not None:
        axes.contour(
            *surface.grid_axes,
            surface.decision_values.T,
            [-1, 0, 1],
            colors=text_colour,
            linewidths=[0.7, 1.3, 0.7],
            linestyles=["--", "-", "--"],
        )
    if surface.support_indices is not None:
        rings = axes.scatter(
            points[surface.support_indices, 0],
            points[surface.support_indices, 1],
            s=42,
            facecolors="none",
            edgecolors=text_colour,
            linewidths=0.5,
        )
        if problem.target_states:
            label = "Support vectors"
            if surface.decision_values is not None:
                label += "; dashes mark the margin"
            style.add_top_legend(axes, [rings], [label])
    scatter.draw_points(
        axes,
        points[rows],
        problem.target_values[rows],
        problem.target_states,
        problem.target_node,
        style,
    )
    scatter.set_state_ticks(axes, *states)
    style.style_axes(axes, *surface.feature_names, show_grid=False)
