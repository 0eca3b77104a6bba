"""The commands that learn a network from data, or apply one to data."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from dataclasses import replace

from bnstudio.cli import arguments, output
from bnstudio.cli.data_arguments import ALL_FIT_OPTIONS, add_data_arguments, read_table_and_config
from bnstudio.cli.option_flags import add_option_flag, add_option_flags, get_flag_values
from bnstudio.core import formats
from bnstudio.core.learning.options import (
    MultiOutputOptions,
    PredictOptions,
    SearchOptions,
    ValidateOptions,
)
from bnstudio.core.model.edits.structure import lock
from bnstudio.core.model.network import Network
from bnstudio.core.project.project import Project
lazy from bnstudio.core.data.readers import read_table
lazy from bnstudio.core.evaluation.prediction import impute_missing_values_task, predict_target_task
lazy from bnstudio.core.learning.pipeline import (
    compute_bayes_factor_task,
    fit_parameters_task,
    learn_network_task,
)
lazy from bnstudio.core.operations.learning import apply_learned_structure
lazy from bnstudio.core.operations.validation import reject_search_overrides, run_validation_task
lazy from bnstudio.core.reports.cross_validation import save_validation_plot
lazy from bnstudio.core.tagging.multi_output import predict_multi_output_task

_MAX_TOP_K = 5
_COMMON_SEARCH_OPTIONS = (
    "method",
    "score",
    "continuous",
    "max_parents",
    "arc_penalty",
    "equivalent_sample_size",
    "alpha",
)


def register_commands(commands: arguments.Subparsers) -> None:
    """Add this module's commands to the parser."""
    parser = arguments.add_command(commands, "fit", run_fit)
    add_data_arguments(parser, ALL_FIT_OPTIONS)
    parser.add_argument("-o", "--out", required=True, help="a project or network file")
    parser.add_argument(
        "--lock", action="append", default=[], metavar="NODE", help="keep its CPT, in this run"
    )

    parser = arguments.add_command(commands, "learn", run_learn, reads_network=False)
    add_data_arguments(parser, ALL_FIT_OPTIONS)
    parser.add_argument("-o", "--out", required=True, help="a project or network file")
    parser.add_argument("--network", metavar="FILE", help="use this network's nodes")
    _add_search_arguments(parser, ("target", "from_present", "favour", "bootstrap"))

    parser = arguments.add_command(commands, "predict", run_predict)
    add_data_arguments(parser)
    add_option_flag(parser, PredictOptions, "target", metavar="NODE", required=True)
    parser.add_argument("-o", "--out", required=True, help="a .csv or .tsv file")

    parser = arguments.add_command(commands, "fill", run_fill)
    add_data_arguments(parser)
    parser.add_argument("-o", "--out", required=True, help="a .csv or .tsv file")

    parser = arguments.add_command(
        commands, "predict-together", run_predict_together, reads_network=False
    )
    add_data_arguments(parser, ["seed"])
    add_option_flag(parser, MultiOutputOptions, "targets", "--target", metavar="COLUMN")
    add_option_flag(parser, MultiOutputOptions, "links", "--link", metavar="COLUMN")
    add_option_flag(parser, MultiOutputOptions, "penalty")
    parser.add_argument("--new", metavar="DATA", help="predict these rows instead")
    parser.add_argument("-o", "--out", required=True, help="a .csv or .tsv file")

    parser = arguments.add_command(commands, "validate", run_validate, reads_network=False)
    add_data_arguments(parser, ALL_FIT_OPTIONS)
    add_option_flag(parser, ValidateOptions, "target", metavar="COLUMN", required=True)
    add_option_flag(parser, ValidateOptions, "folds", metavar="K")
    parser.add_argument("--network", metavar="FILE", help="keep this structure, and refit its CPTs")
    parser.add_argument(
        "--plot", metavar="OUT", help="draw the confusion matrix, ROC and calibration"
    )
    _add_search_arguments(parser)

    parser = arguments.add_command(commands, "bayes-factor", run_bayes_factor)
    parser.add_argument("other", metavar="FILE", help="the network to compare it with")
    add_data_arguments(parser, ALL_FIT_OPTIONS)


def _add_search_arguments(parser: ArgumentParser, extra_options: Iterable[str] = ()) -> None:
    """Add the structure learning flags of both `learn` and `validate`, and `extra_options`."""
    group = parser.add_argument_group("structure learning")
    add_option_flags(group, SearchOptions, [*_COMMON_SEARCH_OPTIONS, *extra_options])
    add_option_flag(group, SearchOptions, "required", "--require", metavar=("PARENT", "CHILD"))
    add_option_flag(group, SearchOptions, "forbidden", "--forbid", metavar=("PARENT", "CHILD"))
    group.add_argument(
        "--tier",
        action="append",
        default=[],
        metavar="A,B",
        help="the columns of the next tier; no arc enters an earlier tier",
    )


def run_fit(args: Namespace) -> None:
    """Fit the network's parameters to data, by EM if there are missing values or hidden nodes."""
    project = formats.load(args.file)
    table, config = read_table_and_config(args, project)
    network = lock(project.network, *args.lock)
    fit_result = output.run_with_progress(fit_parameters_task(network, table, config))

    # --lock applies to this run only.
    fitted_network = _restore_locks(fit_result.network, project.network)
    fitted_project = replace(project.with_network(fitted_network), learning_config=config)
    save_warnings = formats.save(fitted_project, args.out)

    result = {
        "log_likelihood": fit_result.log_likelihood,
        "iterations": fit_result.iterations,
        "converged": fit_result.converged,
    }
    warnings = [*fit_result.warnings, *save_warnings]
    output.print_result(args, result, [fit_result.describe()], warnings)


def _restore_locks(network: Network, original: Network) -> Network:
    nodes = [replace(node, is_locked=original[node.name].is_locked) for node in network.nodes]
    return network.with_nodes(*nodes)


def run_learn(args: Namespace) -> None:
    """Learn a network's structure and parameters from data."""
    project = formats.load(args.network) if args.network else Project()
    table, config = read_table_and_config(args, project)
    structure = output.run_with_progress(learn_network_task(project.network, table, config))

    learned_project = apply_learned_structure(project, structure, structure.network, config)
    save_warnings = formats.save(learned_project, args.out)

    result = {
        "arcs": structure.arcs,
        "score": structure.score,
        "undirected": sorted(structure.undirected),
        "confidence": [[*arc, confidence] for arc, confidence in structure.confidence.items()],
    }
    lines = [
        f"{parent} → {child}  {structure.describe_arc((parent, child))}".rstrip()
        for parent, child in structure.arcs
    ]
    score_name = config.search.score.upper()
    lines.append(f"{structure.network.summary}. {score_name} {structure.score:,.8g}")
    output.print_result(args, result, lines, [*structure.warnings, *save_warnings])


def run_predict(args: Namespace) -> None:
    """Predict a target for every row, with probabilities."""
    project = formats.load(args.file)
    table, config = read_table_and_config(args, project)
    task = predict_target_task(project.network, table, config, config.predict.target)
    predictions = output.run_with_progress(task)
    predictions.save(args.out)

    result: dict[str, object] = {"out": args.out, "rows": len(predictions.table)}
    lines = []
    if predictions.checked:
        result["accuracy"] = predictions.checked.accuracy
        result["log_loss"] = predictions.checked.log_loss
        lines.append(predictions.describe())
    output.print_result(args, result, lines, predictions.warnings)


def run_predict_together(args: Namespace) -> None:
    """Predict several related columns jointly from the others, with no network."""
    new_table = read_table(args.new) if args.new else None
    table, config = read_table_and_config(args, Project())
    predictions = output.run_with_progress(predict_multi_output_task(table, config, new_table))
    predictions.save(args.out)

    result = {
        "links": predictions.links,
        "together": predictions.together,
        "separately": predictions.separately,
    }
    output.print_result(args, result, [predictions.describe()], predictions.warnings)


def run_fill(args: Namespace) -> None:
    """Impute each row's missing values with their jointly most probable states."""
    project = formats.load(args.file)
    table, config = read_table_and_config(args, project)
    imputed = output.run_with_progress(impute_missing_values_task(project.network, table, config))
    imputed.save(args.out)
    output.print_result(args, {"out": args.out, "rows": len(imputed.table)}, [], imputed.warnings)


def run_validate(args: Namespace) -> None:
    """Cross-validate the prediction of a target, learning or refitting a network in each fold."""
    project = Project()
    if args.network:
        search_overrides = list(get_flag_values(args, SearchOptions))
        if args.tier:
            search_overrides.append("tier")
        reject_search_overrides(search_overrides)
        project = formats.load(args.network)

    table, config = read_table_and_config(args, project)
    task = run_validation_task(table, config, project.network or None)
    validation = output.run_with_progress(task)
    if args.plot:
        save_validation_plot(validation, args.plot)

    states = validation.states
    confusion = validation.confusion.tolist()
    max_k = min(len(states), _MAX_TOP_K)
    result = {
        "accuracy": validation.accuracy,
        "log_loss": validation.log_loss,
        "top_k": {k: validation.top_k(k) for k in range(1, max_k + 1)},
        "states": states,
        "confusion": confusion,
        "auc": {state: validation.auc(index) for index, state in enumerate(states)},
    }

    confusion_rows = []
    for state, counts in zip(states, confusion, strict=True):
        confusion_rows.append([state, *(f"{count:,.6g}" for count in counts)])
    confusion_lines = output.format_table(["True \\ predicted", *states], confusion_rows)
    lines = [validation.describe(), *confusion_lines]
    output.print_result(args, result, lines, validation.warnings)


def run_bayes_factor(args: Namespace) -> None:
    """Compare two networks by the marginal likelihood of data."""
    first_project = formats.load(args.file)
    second_project = formats.load(args.other)
    table, config = read_table_and_config(args, first_project)
    task = compute_bayes_factor_task(first_project.network, second_project.network, table, config)
    factor = output.run_with_progress(task)

    result = {
        "log_bayes_factor": output.to_json_number(factor.log),
        "log_marginal_likelihoods": [
            output.to_json_number(factor.first.log),
            output.to_json_number(factor.second.log),
        ],
        "exact": factor.exact,
    }
    output.print_result(args, result, [factor.describe(args.file, args.other)], factor.warnings)
