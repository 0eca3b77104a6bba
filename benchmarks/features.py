"""Time each feature in the API, the command line and the window, at two input sizes.

Usage: python -m benchmarks.features [WORD]...

A display is needed. Only the features whose names contain every WORD are run.
"""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PySide6.QtWidgets import QApplication

import bnstudio as bn
from benchmarks.common import format_measurement, print_header, print_row, time_call
from benchmarks.driving import ActionTiming, open_benchmark_window, stub_file_dialogs, time_action
from bnstudio.gui.main_window import MainWindow
from bnstudio.gui.workspaces.data.learning_dialogs import LearningConfigDialog

NODE_COUNT = 50
ROW_COUNT = 5000
SLICE_COUNT = 1000
TARGET = "n25"
MODEL_NAMES = ["tan", "logistic", "neighbours"]
SCALES = (1, 10)


def build_random_network(node_count: int) -> bn.Network:
    """Return a network of nodes with 2-4 states and up to 3 parents among the previous 10."""
    rng = np.random.default_rng(node_count)
    network = bn.Network()
    for index in range(node_count):
        candidates = list(network)[-10:]
        parents = rng.permutation(candidates)[: rng.integers(1, 4)].tolist()
        states = "abcd"[: rng.integers(2, 5)]
        row_count = int(np.prod([len(network[parent].states) for parent in parents]))
        cpt = rng.dirichlet(np.full(len(states), 0.7), row_count)
        network = bn.add_node(network, f"n{index}", states, parents, cpt)
    return network


@dataclass(frozen=True)
class InputFiles:
    """The inputs at one scale, and the path without a suffix for outputs.

    `network`, `rows`, `corpus` and `series` grow with the scale. `base_network` does not, and
    `rows` is sampled from it.
    """

    network: Path
    base_network: Path
    rows: Path
    corpus: Path
    series: Path
    output: Path


def write_input_files(directory: Path, scale: int) -> InputFiles:
    """Write inputs of `scale` times the base size to `directory`."""
    files = InputFiles(
        network=directory / f"{scale}-network.bnproj",
        base_network=directory / f"{scale}-base.bnproj",
        rows=directory / f"{scale}-rows.csv",
        corpus=directory / f"{scale}-corpus.conll",
        series=directory / f"{scale}-series.bnproj",
        output=directory / f"{scale}-output",
    )
    for path, node_count in ((files.network, NODE_COUNT * scale), (files.base_network, NODE_COUNT)):
        findings = {f"n{node_count * decile // 10}": "a" for decile in (1, 4, 9)}
        project = bn.Project(build_random_network(node_count)).with_evidence(findings)
        bn.save(bn.laid_out(project).with_target(TARGET), path)

    bn.save_sample(build_random_network(NODE_COUNT), ROW_COUNT * scale, files.rows, missing=0.1)

    corpus_text = bn.example("pump").with_name("work-orders.conll").read_text(encoding="utf-8")
    files.corpus.write_text("\n".join([corpus_text] * scale), encoding="utf-8")

    temporal_project = bn.load(bn.example("leaking-tank"))
    bn.save(temporal_project.with_timeline(slices=SLICE_COUNT * scale), files.series)
    return files


class Feature(NamedTuple):
    """One feature as each front end runs it.

    `command` has placeholders for the fields of `InputFiles`. `preloaded_fields` names the files,
    separated by spaces, that the window opens before `window_action` is timed.
    """

    api_call: Callable[[InputFiles], object]
    command: str
    preloaded_fields: str
    window_action: Callable[[MainWindow, InputFiles], object]


def make_query_call(
    query: Callable[..., object], *arguments: object
) -> Callable[[InputFiles], object]:
    """Return a function that loads the network and calls `query` with its engine and evidence."""

    def run_query(files: InputFiles) -> object:
        project = bn.load(files.network)
        return query(bn.Engine(project.network), *arguments, evidence=project.evidence)

    return run_query


def make_data_call(function: Callable[..., object]) -> Callable[[InputFiles], object]:
    """Return a function that calls `function` with the base network and the data."""
    return lambda files: function(bn.load(files.base_network).network, bn.read_table(files.rows))


def make_menu_action(
    command_id: str, output_suffix: str = "", **field_values: object
) -> Callable[[MainWindow, InputFiles], None]:
    """Return a function that runs a command, and accepts any dialog with `field_values`."""

    def run_command(window: MainWindow, files: InputFiles) -> None:
        stub_file_dialogs(files.output.with_suffix(output_suffix))
        window.commands[command_id].trigger()
        for dialog in window.findChildren(LearningConfigDialog):
            if not dialog.isVisible():
                continue
            for name, value in field_values.items():
                combo = dialog.fields[name]
                combo.setCurrentIndex(combo.findData(value))
            dialog.accept()

    return run_command


def compute_timeline(files: InputFiles) -> object:
    """Load the dynamic Bayesian network, and compute its posterior in every slice."""
    project = bn.load(files.series)
    return bn.timeline(project.network, project.evidence, forecast=project.get_slice_count())


def compare_models_in_window(window: MainWindow, _: InputFiles) -> None:
    """Start a comparison of `MODEL_NAMES` on the Data page."""
    window.session.data_link.edit_learning_config(
        "", lambda config: config.with_compare_options(target=TARGET, models=MODEL_NAMES)
    )
    window.commands["compare_models"].trigger()
    QApplication.processEvents()
    window.data_workspace.comparison_view.compare_button.click()


FEATURES = {
    "Open and query": Feature(
        make_query_call(bn.Engine.query),
        "query {network}",
        "",
        lambda window, files: window.file_commands.open_path(files.network),
    ),
    "Best explanations": Feature(
        make_query_call(partial(bn.Engine.explanations, count=10)),
        "mpe {network} --top 10",
        "network",
        make_menu_action("explain"),
    ),
    "Why it moved": Feature(
        make_query_call(bn.explain, TARGET), "explain {network}", "network", make_menu_action("why")
    ),
    "Sensitivity": Feature(
        make_query_call(bn.sensitivity, TARGET),
        "sensitivity {network}",
        "network",
        make_menu_action("sensitivity"),
    ),
    "Uncertainty": Feature(
        make_query_call(bn.uncertainty, TARGET),
        "uncertainty {network}",
        "network",
        make_menu_action("uncertainty"),
    ),
    "Report": Feature(
        lambda files: bn.report(bn.load(files.network), files.output.with_suffix(".html")),
        "report {network} -o {output}.html",
        "network",
        make_menu_action("export_report", ".html"),
    ),
    "Export for Netica": Feature(
        lambda files: bn.save(bn.load(files.network), files.output.with_suffix(".dne")),
        "convert {network} {output}.dne",
        "network",
        make_menu_action("export_network", ".dne"),
    ),
    "Fit by EM": Feature(
        make_data_call(bn.fit),
        "fit {base_network} {rows} -o {output}.bnproj",
        "base_network rows",
        make_menu_action("fit"),
    ),
    "Learn, with blanks": Feature(
        lambda files: bn.learn(bn.read_table(files.rows)),
        "learn {rows} -o {output}.bnproj",
        "rows",
        make_menu_action("learn_structure"),
    ),
    "Predict": Feature(
        make_data_call(partial(bn.predict, target=TARGET)),
        f"predict {{base_network}} {{rows}} --target {TARGET} -o {{output}}.csv",
        "base_network rows",
        make_menu_action("predict", ".csv", node=TARGET),
    ),
    "Impute missing values": Feature(
        make_data_call(bn.fill),
        "fill {base_network} {rows} -o {output}.csv",
        "base_network rows",
        make_menu_action("fill", ".csv"),
    ),
    "Cross-validate": Feature(
        make_data_call(lambda network, rows: bn.cross_validate(rows, TARGET, network)),
        f"validate {{rows}} --target {TARGET} --network {{base_network}}",
        "base_network rows",
        make_menu_action("validate", target=TARGET, model=True),
    ),
    "Compare three models": Feature(
        lambda files: bn.compare(bn.read_table(files.rows), TARGET, models=MODEL_NAMES),
        f"compare {{rows}} --target {TARGET} --model {' --model '.join(MODEL_NAMES)}",
        "rows",
        compare_models_in_window,
    ),
    "Principal components": Feature(
        lambda files: bn.explore(bn.read_table(files.rows)),
        "explore {rows}",
        "rows",
        make_menu_action("explore"),
    ),
    "Train a tagger": Feature(
        lambda files: bn.train_tagger(bn.read_corpus(files.corpus)),
        "tag train {corpus} -o {output}.bntag",
        "corpus",
        make_menu_action("train"),
    ),
    "Timeline": Feature(
        compute_timeline,
        "timeline {series} -o {output}.csv",
        "",
        lambda window, files: window.file_commands.open_path(files.series),
    ),
}


def time_command(command: str, files: InputFiles) -> tuple[float, float]:
    """Return the seconds from the launch of `command` to its exit, and its peak memory in MB."""
    arguments = [argument.format(**vars(files)) for argument in shlex.split(command)]
    # Run from a small parent, since a child's peak starts at its parent's size.
    script = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command_line = [sys.executable, "-c", script, sys.executable, "-m", "bnstudio", *arguments]
    peak_kb, seconds = time_call(subprocess.check_output, command_line)
    return seconds, int(peak_kb) / 1024


def time_in_window(window: MainWindow, feature: Feature, files: InputFiles) -> ActionTiming:
    """Reset the window, open the feature's files, and time its action."""
    for panel in window.analysis_tabs.panels:
        window.analysis_tabs.dispose_panel(panel)
    window.data_workspace.tab_widget.setCurrentIndex(0)
    time_action(window, window.session.document.reset, bn.Project())
    for name in feature.preloaded_fields.split():
        time_action(window, window.file_commands.open_path, getattr(files, name))
    return time_action(window, feature.window_action, window, files)


def measure_feature(window: MainWindow, feature: Feature, files: InputFiles) -> list[float]:
    """Return the feature's value in each column of the results."""
    command_seconds, peak_mb = time_command(feature.command, files)
    total_ms, max_stall_ms = time_in_window(window, feature, files)
    _, api_seconds = time_call(feature.api_call, files)
    return [api_seconds, command_seconds, total_ms / 1000, max_stall_ms, peak_mb]


def main() -> None:
    """Print a row for each selected feature, with both scales in each cell."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with open_benchmark_window() as (window, directory):
        file_sets = [write_input_files(directory, scale) for scale in SCALES]
        headings = (
            "Python, s",
            "Command, s",
            "Window, s",
            "Longest stall, ms",
            "Command's peak, MB",
        )
        print_header("Usual / ten times", *headings)
        for name, feature in FEATURES.items():
            if not all(word in name for word in sys.argv[1:]):
                continue
            feature.api_call(file_sets[0])  # Loads its libraries and kernels.
            measurements = [measure_feature(window, feature, files) for files in file_sets]
            columns = zip(*measurements, strict=True)
            cells = [" / ".join(map(format_measurement, values)) for values in columns]
            print_row(name, *cells)


if __name__ == "__main__":
    main()
