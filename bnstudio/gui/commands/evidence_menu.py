"""The entries of the Evidence menu."""

from functools import partial

from bnstudio.core.model.evidence import Do, Likelihood, Observed, RuledOut, Soft
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.commands.actions import SEPARATOR, Command, Menu, MenuEntry
from bnstudio.gui.commands.evidence import EvidenceCommands
from bnstudio.gui.commands.navigator import Navigator
from bnstudio.gui.state.session import Session


def build_evidence_menu(
    canvas: CanvasView, navigator: Navigator, evidence: EvidenceCommands
) -> list[MenuEntry]:
    """Return the entries of the Evidence menu."""
    return [
        *_build_finding_entries(canvas, navigator, evidence),
        Command(
            "retract",
            "Retr&act",
            evidence.retract_selected_findings,
            is_enabled=evidence.get_retractable_names,
        ),
        Command(
            "clear",
            "&Clear evidence",
            evidence.clear_evidence,
            "Ctrl+F8",
            "eraser",
            is_enabled=lambda: canvas.session.document.project.evidence,
        ),
        SEPARATOR,
        *_build_scenario_commands(canvas.session, evidence),
    ]


def _build_finding_entries(
    canvas: CanvasView, navigator: Navigator, evidence: EvidenceCommands
) -> list[MenuEntry]:
    selection = canvas.session.selection

    def is_discrete_node_selected() -> bool:
        node = selection.single_node
        return node is not None and bool(node.states)

    def is_numeric_node_selected() -> bool:
        node = selection.single_node
        return node is not None and bool(node.scale or node.is_continuous)

    def edit_numeric_finding() -> None:
        if node := selection.single_node:
            navigator.show_page(canvas)
            canvas.reveal_node(node)
            canvas.inline_editor.edit_numeric_finding(node)

    def build_states_menu(name: str, text: str, kind: type[Observed | RuledOut | Do]) -> Menu:
        populate_menu = partial(evidence.populate_states_menu, kind=kind)
        return Menu(name, text, populate_menu, is_discrete_node_selected)

    def build_dialog_command(name: str, text: str, kind: type[Likelihood | Soft]) -> Command:
        open_dialog = partial(evidence.open_uncertain_finding_dialog, kind)
        return Command(name, text, open_dialog, is_enabled=is_discrete_node_selected)

    return [
        build_states_menu("observe", "&Observe", Observed),
        Command(
            "number",
            "Enter a n&umber",
            edit_numeric_finding,
            "#",
            is_enabled=is_numeric_node_selected,
            shortcut_widgets=(canvas,),
        ),
        build_states_menu("rule_out", "&Rule out", RuledOut),
        build_dialog_command("likelihood", "&Likelihood…", Likelihood),
        build_dialog_command("soft", "&Target distribution…", Soft),
        build_states_menu("intervene", "&Intervene", Do),
    ]


def _build_scenario_commands(session: Session, evidence: EvidenceCommands) -> list[Command]:
    scenarios = session.scenarios
    load_next = partial(scenarios.load_adjacent, 1)
    load_previous = partial(scenarios.load_adjacent, -1)
    build_load_command = partial(Command, is_enabled=lambda: session.document.project.scenarios)
    build_edit_command = partial(Command, is_enabled=scenarios.get_current_name)
    return [
        Command(
            "save_scenario",
            "&Save as scenario…",
            evidence.save_scenario,
            "Ctrl+B",
            "bookmark-simple",
        ),
        build_load_command("next_scenario", "&Next scenario", load_next, "F8"),
        build_load_command("previous_scenario", "&Previous scenario", load_previous, "Shift+F8"),
        build_edit_command("rename_scenario", "Rena&me scenario…", evidence.rename_scenario),
        build_edit_command("delete_scenario", "&Delete scenario", evidence.delete_scenario),
    ]
