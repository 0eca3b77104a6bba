"""The base class of the Tagging workspace's pages."""

from typing import override

from PySide6.QtWidgets import QLayout

from bnstudio.gui.state.session import Session
from bnstudio.gui.workspaces.page import WorkspacePage


class TaggingPage(WorkspacePage):
    """A page that is also refreshed when the corpus or the tagger changes."""

    message_topic = "tagging"

    def __init__(self, session: Session, body: QLayout) -> None:
        super().__init__(session, body)
        self.tagging_state = session.tagging
        self.tagging_state.corpus_link.changed.connect(self.refresh_timer.start)
        self.tagging_state.tagger_link.changed.connect(self.refresh_timer.start)

    @override
    def get_inputs(self) -> tuple[object, ...]:
        return self.tagging_state.corpus_link.content, self.tagging_state.tagger_link.content
