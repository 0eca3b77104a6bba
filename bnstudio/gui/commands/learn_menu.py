"""The Learn menu, as data."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from bnstudio.gui.analyses.data_rows import DataRowsPanel
from bnstudio.gui.commands.actions import SEPARATOR, Command, MenuEntry
from bnstudio.gui.commands.learning import LearningCommands
from bnstudio.gui.commands.navigator import Navigator
from bnstudio.gui.state.session import Session
lazy from bnstudio.gui.workspaces.data.workspace import DataWorkspace


def build_learn_menu(
    session: Session, navigator: Navigator, learning: LearningCommands
) -> list[MenuEntry]:
    """Return the entries of the Learn menu."""
    data_link = session.data_link

    def has_data() -> bool:
        return data_link.table is not None

    def has_data_and_network() -> bool:
        return has_data() and bool(session.document.network)

    data_command = partial(Command, is_enabled=has_data)
    network_command = partial(Command, is_enabled=has_data_and_network)
    show_rows = partial(navigator.show_analysis, DataRowsPanel)
    return [
        Command("open_data", "&Open data…", learning.choose_data_file, "Ctrl+Shift+O", "table"),
        Command(
            "reload_data",
            "&Reload data",
            data_link.reload,
            is_enabled=lambda: data_link.learning_config.path,
        ),
        network_command("cases", "Step through &cases", show_rows),
        SEPARATOR,
        data_command(
            "learn_structure",
            "Learn &structure…",
            learning.open_structure_dialog,
            icon_name="magic-wand",
        ),
        network_command("fit", "&Fit parameters…", learning.open_fit_dialog, icon_name="sliders"),
        SEPARATOR,
        network_command("predict", "&Predict every row…", learning.open_prediction_dialog),
        data_command("together", "Predict columns &together…", learning.open_multi_output_dialog),
        network_command("fill", "&Impute missing values…", learning.impute_missing_values),
        data_command(
            "validate",
            "Cross-&validate…",
            learning.open_validation_dialog,
            icon_name="check-circle",
        ),
        network_command(
            "bayes_factor", "Co&mpare with another network…", learning.compare_with_network
        ),
        SEPARATOR,
        *_build_tab_commands(navigator, has_data),
    ]


def _build_tab_commands(navigator: Navigator, is_enabled: Callable[[], bool]) -> list[Command]:
    """Return the commands that show tabs of the Data page, which is built only when one runs."""

    def build_command(name: str, text: str, get_tab: Callable[[DataWorkspace], QWidget]) -> Command:
        def show_tab() -> None:
            workspace = navigator.data_workspace
            navigator.show_page(workspace)
            workspace.tab_widget.setCurrentWidget(get_tab(workspace))

        return Command(name, text, show_tab, is_enabled=is_enabled)

    return [
        build_command(
            "compare_models", "Compare with ot&her models", lambda page: page.comparison_view
        ),
        build_command("explore", "&Explore the data", lambda page: page.exploration_view),
        build_command("ratings", "R&atings and abilities", lambda page: page.ratings_view),
    ]
