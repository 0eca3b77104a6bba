"""The commands that run inference on a network."""

from argparse import Namespace

from bnstudio.cli import arguments, output
from bnstudio.core import formats
from bnstudio.core.errors import BnError
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.decisions.policies import DecisionResult
from bnstudio.core.inference.results import IterationReport, SamplingReport
from bnstudio.core.model.evidence import Finding
from bnstudio.core.model.variable_ref import parse_suffix
from bnstudio.core.utils.formatting import format_probability_from_log
lazy from bnstudio.core.inference import comparison
lazy from bnstudio.core.inference.decisions.value_of_information import (
    compute_value_of_information_task,
)
lazy from bnstudio.core.inference.engine import Engine
lazy from bnstudio.core.reports.convergence import save_convergence_plot


def register_commands(commands: arguments.Subparsers) -> None:
    """Add the subcommands that run inference."""
    parser = arguments.add_command(commands, "query", run_query)
    parser.add_argument("--target", action="append", metavar="NODE", help="show only these nodes")
    parser.add_argument("--plot", metavar="OUT", help="draw how an approximate answer converged")
    arguments.add_evidence_arguments(parser)
    arguments.add_engine_arguments(parser)

    parser = arguments.add_command(commands, "mpe", run_mpe)
    parser.add_argument("--over", action="append", metavar="NODE", help="sum out all other nodes")
    parser.add_argument("--top", type=int, default=1, metavar="N", help="list the N best")
    arguments.add_evidence_arguments(parser)
    arguments.add_size_arguments(parser)

    parser = arguments.add_command(commands, "joint", run_joint)
    parser.add_argument("--over", action="append", metavar="NODE", required=True)
    arguments.add_evidence_arguments(parser)
    arguments.add_size_arguments(parser)

    parser = arguments.add_command(commands, "scenarios", run_scenarios)
    parser.add_argument("--target", action="append", metavar="NODE", help="show only these nodes")
    arguments.add_engine_arguments(parser)

    parser = arguments.add_command(commands, "engines", run_engines)
    arguments.add_evidence_arguments(parser)
    arguments.add_engine_arguments(parser, include_method=False)

    arguments.add_command(commands, "tree", run_tree)

    parser = arguments.add_command(commands, "information", run_information)
    parser.add_argument("--node", action="append", metavar="NODE", help="value only these")
    parser.add_argument("--before", metavar="DECISION", help="when it is learned")
    arguments.add_evidence_arguments(parser)
    arguments.add_size_arguments(parser)


def run_query(args: Namespace) -> None:
    """Give each node's posterior under some evidence."""
    engine, evidence, load_warnings = _load_query(args)
    targets = _resolve_targets(args, engine)
    beliefs = output.run_with_progress(engine.query_task(evidence))
    warnings = list(dict.fromkeys([*load_warnings, *beliefs.warnings]))
    output.print_warnings(warnings)
    if args.plot:
        save_convergence_plot(beliefs, args.plot, targets[0] if args.target else None)
    if args.json:
        output.print_json({**_encode_beliefs(beliefs, targets), "warnings": warnings})
        return

    _print_beliefs(engine, beliefs, targets)
    output.print_line(beliefs.describe())
    if evidence:
        evidence_probability = beliefs.format_evidence_probability()
        if evidence_probability:
            output.print_line(evidence_probability)
    if beliefs.decisions:
        _print_decisions(beliefs.decisions)


def run_information(args: Namespace) -> None:
    """Give the value of perfect information about each chance node that could be known in time."""
    engine, evidence, load_warnings = _load_query(args)
    task = compute_value_of_information_task(engine, evidence, args.node, args.before)
    values = output.run_with_progress(task)

    rows = [[node, decision, f"{value:.6g}"] for node, decision, value in values]
    lines = output.format_table(["Node", "Known before", "Worth"], rows)
    document = {"information": [value._asdict() for value in values]}
    output.print_result(args, document, lines, load_warnings)


def run_mpe(args: Namespace) -> None:
    """Find the most probable explanation, or the most probable states of some nodes."""
    engine, evidence, load_warnings = _load_query(args)
    explanations = engine.explanations(evidence, args.over, args.top)
    output.print_warnings(load_warnings)
    if args.json:
        entries = [
            {
                "states": explanation.states,
                "log_probability": explanation.log_probability,
                "posterior": explanation.posterior,
            }
            for explanation in explanations
        ]
        output.print_json({**entries[0], "next_best": entries[1:]})
        return

    header = ["Node", "Best", *(f"No. {rank}" for rank in range(2, len(explanations) + 1))]
    rows = [
        [name, *(explanation.states[name] for explanation in explanations)]
        for name in explanations[0].states
    ]
    joint_row = ["P(states, evidence)"]
    posterior_row = ["P(states | evidence)"]
    for explanation in explanations:
        joint_row.append(format_probability_from_log(explanation.log_probability))
        posterior_row.append(format_probability_from_log(explanation.log_posterior))
    output.print_table(header, [*rows, joint_row, posterior_row])


def run_joint(args: Namespace) -> None:
    """Give the joint posterior of some nodes."""
    engine, evidence, load_warnings = _load_query(args)
    joint = engine.joint(args.over, evidence)
    output.print_warnings(load_warnings)
    if args.json:
        entries = [
            {"states": states, "probability": probability}
            for states, probability in joint.iter_rows()
        ]
        output.print_json({"nodes": joint.nodes, "joint": entries})
        return

    rows = ([*states, f"{probability:.6g}"] for states, probability in joint.iter_rows())
    output.print_table([*joint.nodes, "Belief"], rows)


def run_scenarios(args: Namespace) -> None:
    """Compare the posteriors in the project's scenarios."""
    project = formats.load(args.file)
    if not project.scenarios:
        raise BnError(f"{args.file} has no scenarios. Save some in the window's Evidence menu.")
    engine = arguments.build_engine_from_arguments(args, project.with_evidence({}))
    targets = _resolve_targets(args, engine)
    outcomes = output.run_with_progress(
        comparison.compare_scenarios_task(engine, project.scenarios)
    )
    output.print_warnings([*project.warnings, *comparison.iter_scenario_warnings(outcomes)])
    if args.json:
        entries = {}
        for name, outcome in outcomes.items():
            if isinstance(outcome, Beliefs):
                entries[name] = _encode_beliefs(outcome, targets)
            else:
                entries[name] = {"error": str(outcome)}
        output.print_json({"scenarios": entries})
        return

    rows = []
    for name, state, values in comparison.iter_scenario_rows(engine.network, outcomes, targets):
        cells = ["-" if value is None else f"{value:.6g}" for value in values]
        rows.append([name, state, *cells])
    output.print_table(["Node", "State", *outcomes], rows)


def run_engines(args: Namespace) -> None:
    """Run one query with every inference method, and compare their times and errors."""
    engine, evidence, load_warnings = _load_query(args)
    trials = output.run_with_progress(comparison.compare_engines_task(engine, evidence))
    output.print_warnings(load_warnings)
    if args.json:
        entries = [
            {
                "method": trial.method,
                "seconds": trial.seconds,
                "largest_error": trial.largest_error,
                "remarks": trial.format_remarks(),
            }
            for trial in trials
        ]
        output.print_json({"engines": entries})
        return

    output.print_table(comparison.TRIAL_COLUMNS, (trial.format_row() for trial in trials))


def run_tree(args: Namespace) -> None:
    """List the junction tree's cliques and their sizes."""
    engine = arguments.build_engine_from_arguments(args, formats.load(args.file))
    cliques = engine.cliques()
    if args.json:
        output.print_json({"cliques": [clique._asdict() for clique in cliques]})
        return

    rows = []
    for index, clique in enumerate(cliques):
        parent = "" if clique.parent is None else str(clique.parent)
        rows.append([str(index), parent, f"{clique.cells:,}", ", ".join(clique.nodes)])
    output.print_table(("Clique", "Joined to", "Cells", "Nodes"), rows)
    output.print_line(engine.junction_tree.describe())


def _print_beliefs(engine: Engine, beliefs: Beliefs, targets: list[str]) -> None:
    """Print a row for each state of each target, and one for the moments of a numeric node."""
    rows = []
    for name in targets:
        if name not in beliefs:
            continue
        interval = beliefs.interval(name)
        for index, (state, probability) in enumerate(beliefs[name].items()):
            interval_text = " to ".join(f"{bounds[index]:.4f}" for bounds in interval or ())
            rows.append([name if index == 0 else "", state, f"{probability:.6g}", interval_text])
        if scale := engine.network[name].scale:
            mean, sd = beliefs.moments(name)
            rows.append(["", "mean ± sd", f"{mean:.6g} ± {sd:.6g} {scale.unit}", ""])

    header = ["Node", "State", "Belief"]
    if isinstance(beliefs.report, SamplingReport):
        header.append("95% interval")
    output.print_table(header, (row[: len(header)] for row in rows))


def _print_decisions(decisions: DecisionResult) -> None:
    for name, policy in decisions.policies.items():
        header = [*policy.parent_states, f"Best {name}"]
        header += [f"Worth of {option}" for option in policy.options]
        rows = []
        for parent_states, best_option, utilities in policy.rows():
            cells = [f"{utility:.6g}" for utility in utilities.values()]
            rows.append([*parent_states.values(), best_option, *cells])
        print()
        output.print_table(header, rows)
    output.print_line(f"Expected utility {decisions.expected_utility:.10g}")


def _load_query(args: Namespace) -> tuple[Engine, dict[str, Finding], tuple[str, ...]]:
    """Return the engine, the evidence, and the warnings from loading the file."""
    project = formats.load(args.file)
    evidence = arguments.parse_evidence_arguments(args, project)
    engine = arguments.build_engine_from_arguments(args, project.with_evidence(evidence))
    return engine, evidence, project.warnings


def _resolve_targets(args: Namespace, engine: Engine) -> list[str]:
    """Return the nodes of ``--target``, or all. A temporal node expands to all its slices."""
    network = engine.network
    targets = []
    for name in args.target or network:
        slice_names = []
        if name not in network:
            slice_names = [key for key in network if parse_suffix(key).name == name]
        # Indexing raises the error for an unknown name.
        targets += slice_names or [network[name].name]
    return list(dict.fromkeys(targets))


def _encode_beliefs(beliefs: Beliefs, targets: list[str]) -> dict[str, object]:
    """Return the JSON object of a query's result, restricted to `targets`."""
    names = [name for name in targets if name in beliefs]
    document: dict[str, object] = {
        "method": beliefs.method,
        "exact": beliefs.exact,
        "log_evidence": beliefs.log_evidence,
        "beliefs": {name: beliefs[name] for name in names},
    }

    moments = {}
    for name in names:
        if beliefs.network[name].scale:
            mean, sd = beliefs.moments(name)
            moments[name] = {"mean": mean, "sd": sd}
    if moments:
        document["moments"] = moments

    if decisions := beliefs.decisions:
        document["expected_utility"] = decisions.expected_utility
        document["utilities"] = decisions.utilities
        document["options"] = decisions.options
        document["policies"] = {
            name: [row._asdict() for row in policy.rows()]
            for name, policy in decisions.policies.items()
        }

    report = beliefs.report
    if isinstance(report, IterationReport):
        document["converged"] = report.converged
        document["iterations"] = report.iterations
    if isinstance(report, SamplingReport):
        document["samples"] = report.samples
        document["effective_samples"] = report.effective_samples
        document["r_hat"] = report.r_hat
        document["intervals"] = _encode_intervals(beliefs, names)
    return document


def _encode_intervals(beliefs: Beliefs, names: list[str]) -> dict[str, object]:
    intervals: dict[str, object] = {}
    for name in names:
        if interval := beliefs.interval(name):
            bounds_by_state = zip(*interval, strict=True)
            intervals[name] = dict(zip(beliefs[name], bounds_by_state, strict=True))
    return intervals
