"""The commands that compare models, explore data and model ratings."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from dataclasses import replace

from bnstudio.cli import arguments, output
from bnstudio.cli.data_arguments import add_data_arguments, read_table_and_config
from bnstudio.cli.option_flags import add_option_flag
from bnstudio.core import formats
from bnstudio.core.errors import BnError
from bnstudio.core.evaluation.model_registry import MODEL_SPECS
from bnstudio.core.learning.options import (
    RATINGS_LAYOUTS,
    CompareOptions,
    ExploreOptions,
    LearningConfig,
    RatingsOptions,
)
from bnstudio.core.project.project import Project
lazy from bnstudio.core.data.readers import read_table
lazy from bnstudio.core.evaluation.model_comparison import ModelComparison, compare_models_task
lazy from bnstudio.core.operations.exploration import run_exploration_task
lazy from bnstudio.core.operations.ratings import build_recommender_task, resolve_ratings_kind
lazy from bnstudio.core.ratings.bradley_terry import fit_bradley_terry_task
lazy from bnstudio.core.ratings.rasch import fit_rasch_task
lazy from bnstudio.core.reports.exploration import build_exploration_view
lazy from bnstudio.core.reports.model_comparison import (
    build_comparison_view,
    prepare_decision_surface_figure,
    prepare_prediction_error_figure,
)
lazy from bnstudio.core.reports.ratings import (
    build_abilities_view,
    build_item_difficulty_view,
    build_recommendations_view,
    build_standings_view,
)

_MAX_SURFACE_COLUMNS = 2


def register_commands(commands: arguments.Subparsers) -> None:
    """Add this module's commands to the parser."""
    parser = arguments.add_command(commands, "compare", run_compare, reads_network=False)
    _add_compare_arguments(parser)

    parser = arguments.add_command(commands, "explore", run_explore, reads_network=False)
    _add_explore_arguments(parser)

    parser = arguments.add_command(commands, "recommend", run_recommend, reads_network=False)
    _add_recommend_arguments(parser)

    parser = arguments.add_command(commands, "ability", run_ability, reads_network=False)
    _add_ability_arguments(parser)


def _add_compare_arguments(parser: ArgumentParser) -> None:
    add_data_arguments(parser, ["seed"])
    arguments.add_result_arguments(parser, default_top=0)
    add_option_flag(parser, CompareOptions, "target", metavar="COLUMN", required=True)
    parser.add_argument(
        "--numeric", action="store_true", help="the target is numeric, even if it has few values"
    )
    parser.add_argument("--network", metavar="FILE", help="include it, with its CPTs refitted")
    add_option_flag(
        parser, CompareOptions, "models", "--model", metavar="NAME", choices=MODEL_SPECS
    )
    parser.add_argument(
        "--set",
        dest="assignments",
        action="append",
        default=[],
        metavar="MODEL.SETTING=VALUE",
        help="fix a hyperparameter, such as svm-rbf.cost=hard",
    )
    add_option_flag(parser, CompareOptions, "folds", metavar="K")
    add_option_flag(parser, CompareOptions, "by")
    parser.add_argument("--show", metavar="NAME", help="--plot draws this model's errors")
    parser.add_argument(
        "--over",
        action="append",
        default=[],
        metavar="COLUMN",
        help="--plot draws the decision surface over one or two columns",
    )
    parser.add_argument(
        "--predict",
        nargs=2,
        metavar=("DATA", "OUT"),
        help="predict new rows, with the best model or that of --show",
    )


def run_compare(args: Namespace) -> None:
    """Rank networks and classical models by how well they predict a column."""
    _check_compare_flags(args)
    project = formats.load(args.network) if args.network else Project()
    table, config = read_table_and_config(args, project)
    config = _fix_hyperparameters(config, args.assignments)
    if args.numeric:
        config = config.with_column(table[config.compare.target].name, role="number")
    # The new rows are read first, so that a bad file is reported before the long comparison.
    new_table = read_table(args.predict[0]) if args.predict else None

    comparison = output.run_with_progress(compare_models_task(table, config, project.network))
    model_name = args.show or comparison.scores[0].name

    view = build_comparison_view(comparison)
    if args.over:
        figure_builder = prepare_decision_surface_figure(comparison, model_name, tuple(args.over))
        view = replace(view, figure_builder=figure_builder)
    elif args.show:
        figure_builder = prepare_prediction_error_figure(comparison, model_name)
        view = replace(view, figure_builder=figure_builder)

    warnings = list(project.warnings)
    if new_table is not None:
        predictions = output.run_with_progress(comparison.predict_task(model_name, new_table))
        predictions.save(args.predict[1])
        warnings += predictions.warnings
    output.emit_views(args, _build_comparison_json(comparison), [view], warnings)


def _check_compare_flags(args: Namespace) -> None:
    if len(args.over) > _MAX_SURFACE_COLUMNS:
        raise BnError(f"--over takes one or two columns, not {len(args.over)}.")
    if args.over and not args.plot:
        raise BnError("--over chooses the columns of a figure, so it needs --plot.")
    if args.show and not (args.plot or args.predict):
        raise BnError("--show chooses the model for --plot or --predict, so it needs one of them.")


def _fix_hyperparameters(config: LearningConfig, assignments: Iterable[str]) -> LearningConfig:
    """Return `config` with `assignments`, each MODEL.SETTING=VALUE, added to `compare.fixed`."""
    fixed = {model: dict(values) for model, values in config.compare.fixed.items()}
    for assignment in assignments:
        qualified_name, _, value = assignment.partition("=")
        model, _, hyperparameter = qualified_name.partition(".")
        fixed.setdefault(model, {})[hyperparameter] = value
    return config.with_options("compare", fixed=fixed)


def _build_comparison_json(comparison: ModelComparison) -> dict[str, object]:
    models = []
    for score in comparison.scores:
        other_names = [other.name for other in comparison.scores if other is not score]
        entry = {
            "name": score.name,
            **{metric: measure.value for metric, measure in score.measures.items()},
            "sd": {metric: measure.sd for metric, measure in score.measures.items()},
            "seconds": score.seconds,
            "beats": {name: comparison.beats(score.name, name) for name in other_names},
            "tuned": score.tuned_hyperparameters,
            "remarks": score.warnings,
        }
        models.append(entry)

    baseline = {metric: measure.value for metric, measure in comparison.baseline_measures.items()}
    return {"models": models, "chance": baseline, "skipped": comparison.skip_reasons}


def _add_explore_arguments(parser: ArgumentParser) -> None:
    add_data_arguments(parser, ["seed"])
    arguments.add_result_arguments(parser, default_top=30)
    add_option_flag(parser, ExploreOptions, "method")
    add_option_flag(parser, ExploreOptions, "columns", "--column", metavar="COLUMN")
    add_option_flag(parser, ExploreOptions, "count", metavar="K")
    add_option_flag(parser, ExploreOptions, "colour_by", "--by", "--target", metavar="COLUMN")
    add_option_flag(parser, ExploreOptions, "standardise", "--raw")
    parser.add_argument(
        "--add", metavar="OUT", help="write the rows with their components or clusters"
    )


def run_explore(args: Namespace) -> None:
    """Project the rows onto a few components, or cluster them."""
    table, config = read_table_and_config(args, Project())
    exploration = output.run_with_progress(run_exploration_task(table, config))
    if args.add:
        exploration.extended().save(args.add)

    loadings_key = "loadings" if exploration.cluster_labels is None else "centres"
    loadings = dict(zip(exploration.component_names, exploration.loadings.tolist(), strict=True))
    result = {
        "columns": exploration.feature_names,
        "shares": exploration.shares.tolist(),
        loadings_key: loadings,
        "scree": exploration.scree_variance_ratios.tolist(),
        "criteria": exploration.criterion_by_count,
    }
    view = build_exploration_view(exploration, config.explore.colour_by)
    output.emit_views(args, result, [view])


def _add_recommend_arguments(parser: ArgumentParser) -> None:
    add_data_arguments(parser, ["seed"], uses_weights=False, uses_sequences=False)
    arguments.add_result_arguments(parser, default_top=10)
    add_option_flag(parser, RatingsOptions, "user", required=True)
    parser.add_argument(
        "--item",
        dest="items",
        action="append",
        default=[],
        metavar="NAME",
        help="items to predict (default: the best that the user has not rated)",
    )
    add_option_flag(parser, RatingsOptions, "method")
    parser.add_argument(
        "--layout",
        choices=RATINGS_LAYOUTS,
        help="a row for each rating, or for each user (default: detected)",
    )


def run_recommend(args: Namespace) -> None:
    """Predict a user's ratings, and recommend the best items."""
    table, config = read_table_and_config(args, Project())
    recommender = output.run_with_progress(build_recommender_task(table, config, args.layout))

    user = config.ratings.user
    max_item_count = args.top or len(recommender.ratings.item_index_by_name)
    task = recommender.predict_items_task(user, args.items, max_item_count)
    predictions = output.run_with_progress(task)

    ratings = {}
    neighbours = {}
    fallback_reasons = {}
    for prediction in predictions:
        ratings[prediction.item] = prediction.rating
        neighbours[prediction.item] = [neighbour._asdict() for neighbour in prediction.neighbours]
        if prediction.fallback_reason:
            fallback_reasons[prediction.item] = prediction.fallback_reason

    result = {
        "method": recommender.method,
        "errors": recommender.rmse_by_method,
        "predictions": ratings,
        "neighbours": neighbours,
        "fallbacks": fallback_reasons,
    }
    output.emit_views(args, result, [build_recommendations_view(recommender, user, predictions)])


def _add_ability_arguments(parser: ArgumentParser) -> None:
    add_data_arguments(parser, ["seed"], uses_sequences=False)
    arguments.add_result_arguments(parser, default_top=20)
    parser.add_argument("--pairs", action="store_true", help="each row has a winner and a loser")
    parser.add_argument(
        "--people", metavar="OUT", help="write each row's ability to a .csv or .tsv file"
    )


def run_ability(args: Namespace) -> None:
    """Fit the Rasch model to right and wrong answers, or Bradley-Terry to wins and losses."""
    table, config = read_table_and_config(args, Project())
    result: dict[str, object]
    if args.pairs or resolve_ratings_kind(table, config.ratings) == "pairs":
        standings = output.run_with_progress(fit_bradley_terry_task(table, config.columns))
        result = {
            "log_likelihood": standings.log_likelihood,
            "ability": standings.ability,
            "ability_se": standings.ability_se,
        }
        abilities_view = build_standings_view(standings)
        views = [abilities_view]
    else:
        rasch = output.run_with_progress(fit_rasch_task(table, config.columns))
        result = {
            "log_likelihood": rasch.log_likelihood,
            "slope": rasch.slope,
            "slope_se": rasch.slope_se,
            "difficulty": rasch.difficulty,
            "difficulty_se": rasch.difficulty_se,
            "ability": rasch.ability.tolist(),
            "ability_se": rasch.ability_se.tolist(),
        }
        abilities_view = build_abilities_view(rasch)
        views = [build_item_difficulty_view(rasch), abilities_view]

    if args.people:
        abilities_view.save_table(args.people)
    output.emit_views(args, result, views)
