"""Exporting elicitation workbooks for experts, and reading them back."""

from functools import partial

from bnstudio.core.elicitation.opinion_pool import OpinionPoolResult
from bnstudio.core.errors import BnError
from bnstudio.core.formats.workbook_reader import pool_workbooks
from bnstudio.core.formats.workbook_writer import save_workbook
from bnstudio.core.utils.tasks import as_task
from bnstudio.gui.analyses.expert_disagreement import ExpertDisagreementPanel
from bnstudio.gui.commands.navigator import Navigator
from bnstudio.gui.state.jobs import Job
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import file_dialogs

_MESSAGE_TOPIC = "workbooks"
_WORKBOOK_FORMATS = {"Workbook with the current parameters": ".xlsx", "Blank workbook": ".xlsx"}


def export_workbook(session: Session) -> None:
    """Ask for a path, and write a workbook with the current parameters or with empty cells."""
    network = session.document.network
    choice = session.file_dialogs.ask_save_path("Export a workbook", _WORKBOOK_FORMATS)
    if choice is None:
        return

    path, format_name = choice
    is_blank = format_name.startswith("Blank")
    session.start_write_job(
        path,
        as_task(lambda: save_workbook(network, path, blank=is_blank)),
        partial(session.messages.show_warnings, _MESSAGE_TOPIC),
    )


def read_workbooks(session: Session, navigator: Navigator) -> None:
    """Ask for workbooks, and apply their pooled parameters unless the network changes meanwhile."""
    network = session.document.network
    paths = session.file_dialogs.ask_open_paths(
        "Read one workbook, or pool several", file_dialogs.WORKBOOK_FILTER
    )
    if not paths:
        return

    def show_error(error: BnError) -> None:
        session.messages.show_message(_MESSAGE_TOPIC, str(error), "error")

    def apply_result(result: OpinionPoolResult) -> None:
        if session.document.network is not network:
            show_error(BnError("The network was edited meanwhile, so nothing was applied."))
            return

        session.document.apply_edit(
            "Read workbooks", lambda project: project.with_network(result.network)
        )
        session.messages.show_warnings(_MESSAGE_TOPIC, result.warnings)
        if len(result.expert_names) > 1:
            navigator.show_analysis(ExpertDisagreementPanel).set_opinion_pool_result(result)
        else:
            session.messages.show_notice(result.describe())

    job = Job("Reading workbooks", apply_result, show_error)
    session.jobs.start(job, as_task(lambda: pool_workbooks(network, paths)))
