"""The Analyse menu: the entries of the analysis registry, then queries and engine commands."""

from functools import partial

from bnstudio.core.inference.methods import METHODS
from bnstudio.core.operations.analyses.base import MenuGroup
from bnstudio.core.operations.analyses.registry import get_analyses
from bnstudio.gui.analyses.convergence import ConvergencePanel
from bnstudio.gui.analyses.engine_comparison import EngineComparisonPanel
from bnstudio.gui.analyses.highlighting import HighlightingPanel
from bnstudio.gui.analyses.joint_posterior import JointPosteriorPanel
from bnstudio.gui.analyses.junction_tree import JunctionTreePanel
from bnstudio.gui.analyses.most_probable_explanation import MostProbableExplanationPanel
from bnstudio.gui.analyses.panel_registry import get_panel_type
from bnstudio.gui.analyses.scenarios import ScenarioComparisonPanel
from bnstudio.gui.analyses.target import TargetPreviewPanel
from bnstudio.gui.analyses.timeline import TimelinePanel
from bnstudio.gui.analyses.value_of_information import ValueOfInformationPanel
from bnstudio.gui.commands.actions import SEPARATOR, Command, Menu, MenuEntry
from bnstudio.gui.commands.navigator import Navigator
from bnstudio.gui.commands.role_menu import build_role_menu
from bnstudio.gui.editors.engine_settings import EngineSettingsDialog
from bnstudio.gui.state.session import Session


def build_analyse_menu(session: Session, navigator: Navigator) -> list[MenuEntry]:
    """Return the entries of the Analyse menu."""
    return [
        *_build_registry_commands(navigator, "evidence"),
        Menu("role", "R&ole", build_role_menu(session), lambda: session.selection.node_ids),
        SEPARATOR,
        *_build_registry_commands(navigator, "model"),
        SEPARATOR,
        *_build_query_commands(session, navigator),
        SEPARATOR,
        *_build_engine_entries(session, navigator),
    ]


def _build_registry_commands(navigator: Navigator, group: MenuGroup) -> list[Command]:
    commands = []
    for analysis in get_analyses():
        for item in analysis.get_menu_items():
            if item.group == group:
                show = partial(
                    _show_panel,
                    navigator,
                    get_panel_type(analysis),
                    previews_selection=item.previews_selection,
                )
                commands.append(Command(item.command_id, item.text, show, item.shortcut))
    return commands


def _show_panel(
    navigator: Navigator, panel_type: type[HighlightingPanel], *, previews_selection: bool
) -> None:
    panel = navigator.show_analysis(panel_type)
    if previews_selection and isinstance(panel, TargetPreviewPanel):
        panel.preview_selected_node()


def _build_query_commands(session: Session, navigator: Navigator) -> list[Command]:
    show = navigator.show_analysis
    return [
        Command(
            "explain",
            "Most probable &explanation",
            partial(show, MostProbableExplanationPanel),
            "F6",
        ),
        Command(
            "timeline",
            "Time&line",
            partial(show, TimelinePanel),
            "Ctrl+Shift+T",
            is_enabled=lambda: session.document.network.is_temporal,
        ),
        Command("joint", "&Joint posterior", partial(show, JointPosteriorPanel), "Ctrl+J"),
        Command(
            "compare_scenarios", "Compare &scenarios", partial(show, ScenarioComparisonPanel), "F7"
        ),
        Command(
            "information",
            "&Value of information",
            partial(show, ValueOfInformationPanel),
            is_enabled=lambda: session.document.network.is_influence_diagram,
        ),
    ]


def _build_engine_entries(session: Session, navigator: Navigator) -> list[MenuEntry]:
    inference = session.inference
    show = navigator.show_analysis

    def build_method_command(name: str) -> Command:
        return Command(
            f"use_{name}",
            METHODS[name].title,
            partial(inference.set_method, name),
            is_checked=lambda: inference.settings.method == name,
        )

    return [
        Command("update", "&Update beliefs", inference.start_query, "F5"),
        Menu("engine", "E&ngine", [build_method_command(name) for name in METHODS]),
        Command(
            "engine_settings",
            "Engine se&ttings…",
            lambda: EngineSettingsDialog(inference, session.central_widget).open(),
            icon_name="sliders-horizontal",
        ),
        Command("compare_engines", "Compare en&gines", partial(show, EngineComparisonPanel)),
        Command("convergence", "&Convergence", partial(show, ConvergencePanel)),
        Command("cliques", "Junction t&ree", partial(show, JunctionTreePanel)),
    ]
