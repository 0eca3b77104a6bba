"""Capture the screenshots in docs/images from the real window. No display is needed."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from PySide6.QtCore import QByteArray
from PySide6.QtWidgets import QApplication

import bnstudio as bn
from bnstudio.core.operations.temporal import build_template_project
from bnstudio.gui import application
from bnstudio.gui.main_window import MainWindow
from bnstudio.gui.state import preferences
from bnstudio.gui.state.theme_preference import set_theme_preference

IMAGE_DIRECTORY = Path(__file__).parent.parent / "docs" / "images"
_REQUIRED_IDLE_ITERATIONS = 10


def wait_until_idle(window: MainWindow) -> None:
    """Process events until no job has been running for several iterations."""
    idle_iterations = 0
    while idle_iterations < _REQUIRED_IDLE_ITERATIONS:
        QApplication.processEvents()
        time.sleep(0.01)
        idle_iterations = 0 if window.session.jobs.running_jobs else idle_iterations + 1


@contextmanager
def capture_window(
    name: str, source: Path | bn.Project, size: tuple[int, int]
) -> Iterator[MainWindow]:
    """Yield a window that shows `source`, and save its image as `name` when the block ends."""
    window = MainWindow.open_new_window()
    window.resize(*size)
    if isinstance(source, Path):
        window.file_commands.open_path(source)
    else:
        window.session.document.reset(source)
    wait_until_idle(window)
    yield window
    wait_until_idle(window)
    window.grab().save(str(IMAGE_DIRECTORY / name))
    window.session.document.undo_stack.setClean()
    window.close()
    preferences.set_value("panels", QByteArray())


def enter_findings(window: MainWindow, findings: dict[str, str], selected_name: str) -> None:
    """Enter `findings`, and select the node `selected_name`."""
    for name, state in findings.items():
        wait_until_idle(window)
        window.session.set_finding(name, bn.Observed(state))
    window.session.selection.set_keys([window.session.document.network[selected_name].id])


def run_commands(window: MainWindow, *command_ids: str) -> None:
    """Trigger each command in turn, and wait for its jobs."""
    for command_id in command_ids:
        window.commands[command_id].trigger()
        wait_until_idle(window)


def capture_examples() -> None:
    """Capture the main window and the analyses on the example networks."""
    clinic_path = bn.example("asia")
    symptoms = {"Dyspnoea": "yes", "Positive X-ray": "yes"}
    with capture_window("window.png", clinic_path, (1400, 900)) as window:
        enter_findings(window, symptoms, "Dyspnoea")
    with capture_window("why.png", clinic_path, (1400, 900)) as window:
        enter_findings(window, symptoms | {"Smoker": "no"}, "Lung cancer")
        run_commands(window, "why", "fit_view")
    with capture_window("decisions.png", bn.example("oil-wildcatter"), (1400, 900)) as window:
        enter_findings(window, {}, "Drill")
    with capture_window("scenarios.png", clinic_path, (1400, 900)) as window:
        window.session.set_finding("Smoker", bn.Do("no"))
        run_commands(window, "theme_dark", "compare_scenarios")
    set_theme_preference("light")


def capture_tutorial() -> None:
    """Capture the network that the tutorial builds."""
    network = bn.add_node(bn.Network(), "Rain", table=[0.2, 0.8])
    network = bn.add_node(network, "Sprinkler", table=[0.3, 0.7])
    rows = [[0.99, 0.01], [0.9, 0.1], [0.8, 0.2], [0, 1]]
    network = bn.add_node(network, "Wet lawn", parents=["Rain", "Sprinkler"], table=rows)
    with capture_window(
        "tutorial-table.png", bn.laid_out(bn.Project(network)), (1200, 720)
    ) as window:
        enter_findings(window, {}, "Wet lawn")
    with capture_window(
        "tutorial-why.png", bn.laid_out(bn.Project(network)), (1200, 720)
    ) as window:
        enter_findings(window, {"Wet lawn": "yes", "Sprinkler": "yes"}, "Rain")
        run_commands(window, "why", "fit_view")


def capture_data_page(directory: Path) -> None:
    """Capture the Data page on synthetic data, which is written to `directory`."""
    row_count = 2000
    rng = np.random.default_rng(0)
    cases = bn.sample(bn.load(bn.example("asia")).network, row_count, missing=0.03)
    ages = rng.normal(52, 13, row_count).round().clip(18, 95).astype(int)
    survey = pd.DataFrame({"Patient ID": range(1, row_count + 1), "Age": ages, **cases})
    survey.to_csv(directory / "clinic.csv", index=False)
    with capture_window("data.png", directory / "clinic.csv", (1400, 760)) as window:
        column_list = window.data_workspace.column_list
        column_list.setCurrentItem(column_list.topLevelItem(1))

    x, y = rng.random((2, 400))
    side = np.where(np.hypot(x - 0.5, y - 0.5) < 0.39, "inside", "outside")
    pd.DataFrame({"x": x, "y": y, "side": side}).to_csv(directory / "disc.csv", index=False)
    with capture_window("compare.png", directory / "disc.csv", (1400, 640)) as window:
        run_commands(window, "compare_models")
        window.data_workspace.comparison_view.compare_button.click()


def capture_tagging_page() -> None:
    """Capture the tagger's preview in the pump example."""
    with capture_window("tagging.png", bn.example("pump"), (1400, 720)) as window:
        run_commands(window, "tagging_page")
        page = window.tagging_workspace.preview_page
        window.tagging_workspace.tab_widget.setCurrentWidget(page)
        page.text_edit.setPlainText(
            "Pump 7 is rattling and the suction gauge is low. No leaks. Please check the strainer."
        )
        wait_until_idle(window)
        page.token_view.select_tokens(3)


def capture_regimes(corpus_directory: Path) -> None:
    """Capture a two-state hidden Markov model fitted to the GNP growth series."""
    growth = bn.read_table(corpus_directory / "series" / "gnp-growth.csv")
    project = build_template_project(bn.template("hmm", growth, states=2))
    with capture_window("regimes.png", project, (1400, 800)) as window:
        window.session.inference.select_slice(94)


def main() -> None:
    """Capture every screenshot, with temporary preferences."""
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"BNSTUDIO_HOME": home, "QT_QPA_PLATFORM": "offscreen"}
        application.create_application()
        set_theme_preference("light")
        capture_examples()
        capture_tutorial()
        capture_data_page(Path(home))
        capture_tagging_page()
        if "BNSTUDIO_CORPUS" in os.environ:
            capture_regimes(Path(os.environ["BNSTUDIO_CORPUS"]))


if __name__ == "__main__":
    main()
