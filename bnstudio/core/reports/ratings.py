"""Result views of recommendations, and of the Rasch and Bradley-Terry models."""

from functools import partial

import numpy as np
lazy from matplotlib.figure import Figure

from bnstudio.core.ratings.bradley_terry import BradleyTerryResult
from bnstudio.core.ratings.collaborative_filtering import RatingPrediction, Recommender
from bnstudio.core.ratings.options import RECOMMENDER_TITLES
from bnstudio.core.ratings.rasch import RaschResult
from bnstudio.core.reports import charts, scatter
from bnstudio.core.reports.figures import LINE_STYLES, FigureStyle, elide_middle
from bnstudio.core.reports.result_view import ResultView, build_table_view
from bnstudio.core.utils.formatting import format_count


def build_recommendations_view(
    model: Recommender, user: str, predictions: list[RatingPrediction]
) -> ResultView:
    """Show the predicted ratings for `user`, with the neighbours that each is based on."""
    ratings = model.ratings
    summary = (
        f"{RECOMMENDER_TITLES[model.method]}, from {format_count(len(ratings), 'rating')} of "
        f"{format_count(len(ratings.item_index_by_name), 'item')} by "
        f"{format_count(len(ratings.user_index_by_name), 'user')}."
    )
    if model.rmse_by_method:
        errors = ", ".join(f"{name} {rmse:.4g}" for name, rmse in model.rmse_by_method.items())
        summary += f" Held-out RMSE: {errors}."
    if not predictions:
        summary += f" {user} has rated every item."

    rows = [
        [prediction.item, f"{prediction.rating:.4g}", _describe_basis(prediction)]
        for prediction in predictions
    ]
    basis_heading = "Items behind it" if model.method == "items" else "Neighbours behind it"
    reasons = dict.fromkeys(prediction.fallback_reason for prediction in predictions)
    warnings = [f"Some predictions are baselines: {reason}." for reason in reasons if reason]
    return build_table_view(
        "Recommendations",
        summary,
        ["Item", "Rating", basis_heading],
        rows,
        figure_builder=partial(
            charts.build_bar_chart,
            [prediction.item for prediction in predictions],
            [prediction.rating for prediction in predictions],
            f"Predicted for {user}",
        ),
        warnings=[*ratings.warnings, *warnings],
    )


def _describe_basis(prediction: RatingPrediction) -> str:
    if prediction.fallback_reason:
        return f"A baseline: {prediction.fallback_reason}"
    return "; ".join(
        f"{name} rated {rating:g} (weight {weight:.2f})"
        for name, weight, rating in prediction.neighbours
    )


def build_item_difficulty_view(result: RaschResult) -> ResultView:
    """Show the Rasch difficulties, and characteristic curves from easiest to hardest item."""
    items = sorted(result.difficulty, key=result.difficulty.__getitem__)

    def build_curves(style: FigureStyle) -> Figure:
        figure = style.create_figure()
        axes = figure.subplots()
        abilities = np.linspace(-4, 4, 161)
        positions = np.linspace(0, len(items) - 1, len(scatter.CATEGORY_COLOURS))
        plotted_items = [items[index] for index in np.unique(positions.round().astype(int))]
        lines = []
        for index, item in enumerate(plotted_items):
            probabilities = result.compute_characteristic_curve(item, abilities)
            line_style = LINE_STYLES[index % len(LINE_STYLES)]
            lines += axes.plot(
                abilities, probabilities, line_style, color=scatter.CATEGORY_COLOURS[index]
            )
        style.add_side_legend(axes, lines, [elide_middle(item, 18) for item in plotted_items])
        style.style_axes(axes, "Ability", "Probability of a correct answer")
        return figure

    return build_table_view(
        "Items",
        f"The Rasch model has slope {result.slope:.4f} ± {result.slope_se:.2g}, and log-likelihood "
        f"{result.log_likelihood:,.3f}.",
        ["Item", "Difficulty", "Standard error"],
        [
            [item, f"{result.difficulty[item]:.4f}", f"{result.difficulty_se[item]:.4f}"]
            for item in items
        ],
        figure_builder=build_curves,
        warnings=result.warnings,
    )


def build_abilities_view(result: RaschResult) -> ResultView:
    """Show each person's estimated ability, and their histogram."""

    def build_histogram(style: FigureStyle) -> Figure:
        figure = style.create_figure()
        axes = figure.subplots()
        axes.hist(result.ability, 30, color=scatter.CATEGORY_COLOURS[0])
        style.style_axes(axes, "Ability", "Rows")
        return figure

    def get_row(row: int) -> list[str]:
        return [
            result.person_names[row],
            f"{result.ability[row]:.4f}",
            f"{result.ability_se[row]:.4f}",
        ]

    return ResultView(
        "Abilities",
        "",
        ["Person", "Ability", "Standard error"],
        len(result.person_names),
        get_row,
        build_histogram,
    )


def build_standings_view(result: BradleyTerryResult) -> ResultView:
    """Show the Bradley-Terry abilities in descending order."""
    names = list(result.ability)
    errors = list(result.ability_se.values())
    return build_table_view(
        "Standings",
        f"By Bradley-Terry, {names[0]} is the ablest, and beats {names[1]} with probability "
        f"{result.chance(*names[:2]):.0%}. The log-likelihood is {result.log_likelihood:,.3f}.",
        ["Player", "Ability", "Standard error", "Won", "Lost"],
        [
            [
                name,
                f"{result.ability[name]:.4f}",
                f"{result.ability_se[name]:.4f}",
                *(f"{count:g}" for count in result.wins_and_losses[name]),
            ]
            for name in names
        ],
        figure_builder=partial(
            charts.build_error_bar_chart,
            names,
            list(result.ability.values()),
            errors,
            "Ability in log odds, ± its standard error",
            reference_value=0,
        ),
        warnings=result.warnings,
    )
