"""The Text menu: corpora, taggers, and findings from text."""

from functools import partial
from pathlib import Path

from bnstudio.core.errors import BnError
from bnstudio.core.project.project import Project
from bnstudio.core.tagging import corpus_files
from bnstudio.core.tagging.corpus import CONLLU_COLUMNS
from bnstudio.core.tagging.options import TAGGER_SUFFIX
from bnstudio.core.utils.file_io import get_format_suffix
from bnstudio.core.utils.tasks import as_task
from bnstudio.gui.analyses.evidence_extraction import EvidenceExtractionPanel
from bnstudio.gui.commands.actions import SEPARATOR, Command, MenuEntry
from bnstudio.gui.commands.learning import LearningCommands
from bnstudio.gui.commands.navigator import Navigator
from bnstudio.gui.state.session import Session
from bnstudio.gui.state.staleness import reject_when_stale
from bnstudio.gui.workspaces.data.learning_dialogs import LearningConfigDialog
lazy from bnstudio.core.tagging.evidence_extraction import extract_findings_task
lazy from bnstudio.core.tagging.tagger_files import save_tagger

_TEXT_SUFFIXES = (".txt", ".tsv")
_MAX_INSPECTED_LABELS = 100


class TaggingCommands:
    """The commands of the Text menu."""

    def __init__(
        self, session: Session, navigator: Navigator, learning_commands: LearningCommands
    ) -> None:
        self._session = session
        self._navigator = navigator
        self._learning_commands = learning_commands
        self._tagging = session.tagging

    def build_menu(self) -> list[MenuEntry]:
        """Return the entries of the Text menu."""
        corpus_link = self._tagging.corpus_link
        tagger_link = self._tagging.tagger_link

        def has_corpus() -> bool:
            return corpus_link.content is not None

        def can_extract() -> bool:
            table = self._session.data_link.table
            return all((tagger_link.content, self._tagging.setup.rules, table))

        suffixes = (*corpus_files.CORPUS_SUFFIXES, *_TEXT_SUFFIXES, ".gz")
        patterns = " ".join(f"*{suffix}" for suffix in suffixes)
        corpus_filter = f"Corpora ({patterns})"
        return [
            Command(
                "open_corpus",
                "&Open corpus…",
                partial(self._choose_file, "corpus", corpus_filter),
                icon_name="folder-open",
            ),
            Command(
                "reload_corpus",
                "Re&load corpus",
                corpus_link.reload,
                is_enabled=lambda: self._tagging.setup.corpus,
            ),
            Command(
                "export_corpus",
                "&Export corpus…",
                self._export_corpus,
                icon_name="export",
                is_enabled=has_corpus,
            ),
            SEPARATOR,
            Command("train", "&Train", self._start_training, "Shift+F5", "play", has_corpus),
            Command(
                "open_tagger",
                "O&pen tagger…",
                partial(self._choose_file, "tagger", f"Taggers (*{TAGGER_SUFFIX})"),
            ),
            Command(
                "save_tagger",
                "&Save tagger as…",
                self._save_tagger,
                is_enabled=lambda: tagger_link.content,
            ),
            SEPARATOR,
            Command(
                "report",
                "Findings from a &report",
                self._show_extraction_panel,
                "Ctrl+Shift+R",
                "article",
                self._navigator.has_project,
            ),
            Command(
                "extract",
                "Findings from a text &column…",
                self._open_extraction_dialog,
                is_enabled=can_extract,
            ),
        ]

    def can_open(self, path: Path) -> bool:
        """Return whether `path` is a corpus or a tagger.

        A text file counts as a corpus only on the Tagging page, and otherwise as data.
        """
        suffix = get_format_suffix(path)
        if suffix in _TEXT_SUFFIXES and self._navigator.is_current_page("tagging_page"):
            return True
        return suffix in (*corpus_files.CORPUS_SUFFIXES, TAGGER_SUFFIX)

    def open_path(self, path: Path, kind: str = "") -> None:
        """Link a corpus or a tagger to the project, and show the Tagging page.

        `path` is read as a tagger if `kind` is "tagger" or it has the tagger suffix.
        """
        if not self._navigator.has_project():
            self._session.document.reset(Project())
        self._session.messages.dismiss("tagging")
        absolute_path = str(path.absolute())
        if kind == "tagger" or get_format_suffix(path) == TAGGER_SUFFIX:
            self._tagging.tagger_link.load_and_link(
                "Open tagger",
                lambda project: project.with_tagging(tagger=absolute_path),
                self._show_error,
            )
        else:
            # A corpus that has only moved keeps its reader options.
            has_same_name = Path(self._tagging.setup.corpus).name == path.name
            reader_options = {} if has_same_name else {"tag_column": "", "layout": "auto"}
            self._tagging.corpus_link.load_and_link(
                "Open corpus",
                lambda project: project.with_tagging(corpus=absolute_path, **reader_options),
                self._show_error,
            )
        self._navigator.show_page(self._navigator.tagging_workspace)

    def _choose_file(self, kind: str, name_filter: str) -> None:
        path = self._session.file_dialogs.ask_open_path(
            f"Open {kind}",
            f"{name_filter};;All files (*)",
            initial_path=self._tagging.setup.corpus,
            record_as_input=False,
        )
        if path:
            self.open_path(path, kind)

    def _start_training(self) -> None:
        self._navigator.show_page(self._navigator.tagging_workspace)
        self._navigator.tagging_workspace.train_page.start_training()

    def _show_extraction_panel(self) -> None:
        self._navigator.show_analysis(EvidenceExtractionPanel).text_edit.setFocus()

    def _export_corpus(self) -> None:
        corpus = self._tagging.corpus_link.content
        setup = self._tagging.setup
        assert corpus is not None
        if corpus.column_names == CONLLU_COLUMNS:
            suffixes = {"CoNLL-U": ".conllu"}
        else:
            suffixes = {"Columns": ".conll", "Columns as text": ".txt"}
        choice = self._session.file_dialogs.ask_save_path("Export corpus", suffixes)
        if choice is None:
            return

        path, _ = choice
        task = as_task(lambda: corpus_files.save_corpus(setup.apply_labels(corpus), path))
        self._session.start_write_job(path, task)

    def _save_tagger(self) -> None:
        tagger_link = self._tagging.tagger_link
        tagger = tagger_link.content
        if not tagger:
            return
        choice = self._session.file_dialogs.ask_save_path("Save tagger", {"Tagger": TAGGER_SUFFIX})
        if choice is None:
            return

        path = choice[0].absolute()
        try:
            save_tagger(tagger, path)
        except BnError as error:
            self._show_error(error)
            return
        tagger_link.link_loaded_content(
            "Save tagger", lambda project: project.with_tagging(tagger=str(path)), tagger
        )

    def _open_extraction_dialog(self) -> None:

        tagger = self._tagging.tagger_link.content
        rules = self._tagging.setup.rules
        table = self._session.data_link.table
        assert tagger is not None
        assert table is not None

        def start_extraction(dialog: LearningConfigDialog) -> None:
            column = dialog.fields["column"].currentData()
            self._learning_commands.export_extended_table(
                lambda _network, current_table, _config: extract_findings_task(
                    tagger, rules, current_table, column
                )
            )

        def get_max_label_length(column_name: str) -> int:
            labels = table[column_name].labels[:_MAX_INSPECTED_LABELS]
            return max(map(len, labels), default=0)

        description = (
            "Write the data with a column for each node that the rules can find in the text."
        )
        dialog = LearningConfigDialog(self._session, "Find findings", description, start_extraction)
        names = sorted(table.columns, key=get_max_label_length, reverse=True)
        dialog.add_choice_field("column", "Column of text", names, names)
        reject_when_stale(dialog, self._session, lambda: self._tagging.tagger_link.content)
        dialog.open()

    def _show_error(self, error: BnError) -> None:
        self._session.messages.show_message("tagging", str(error), "error")
