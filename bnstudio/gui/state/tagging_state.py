"""The project's linked corpus and tagger, and edits to its tagging configuration."""

from collections.abc import Sequence
from dataclasses import replace

from bnstudio.core.project.project import Project
from bnstudio.core.tagging.corpus import Corpus
from bnstudio.core.tagging.corpus_files import read_corpus
from bnstudio.core.tagging.options import CorpusLayout, TaggingConfig
from bnstudio.gui.state.document import Document
from bnstudio.gui.state.jobs import JobManager
from bnstudio.gui.state.linked_file import LinkedFile
lazy from bnstudio.core.tagging.tagger import Tagger
lazy from bnstudio.core.tagging.tagger_files import load_tagger


class TaggingState:
    """The tagging state. `corpus_link` has the file's tags, without the user's labels."""

    def __init__(self, document: Document, jobs: JobManager) -> None:
        self._document = document
        self.corpus_link: LinkedFile[Corpus] = LinkedFile(
            document,
            jobs,
            lambda project: (
                project.tagging.corpus,
                project.tagging.tag_column,
                project.tagging.layout,
            ),
            _read_corpus,
        )
        self.tagger_link: LinkedFile[Tagger] = LinkedFile(
            document, jobs, lambda project: (project.tagging.tagger,), _read_tagger
        )

    @property
    def setup(self) -> TaggingConfig:
        """The project's tagging configuration."""
        return self._document.project.tagging

    def edit_setup(self, text: str, merge: object = None, **choices: object) -> bool:
        """Set fields of the tagging configuration, as one undo step named `text`."""
        return self._document.apply_edit(
            text, lambda project: project.with_tagging(**choices), merge
        )

    def set_sentence_tags(self, text: str, sentence_index: int, tags: Sequence[str]) -> None:
        """Label one sentence of the corpus, as an undo step named `text`."""
        corpus = self.corpus_link.content
        assert corpus is not None

        def edit(project: Project) -> Project:
            return replace(
                project,
                tagging=project.tagging.with_sentence_labels(corpus, sentence_index, tags),
            )

        self._document.apply_edit(text, edit)

    def describe_missing_corpus(self) -> str:
        """Return the placeholder text that explains why no corpus is loaded."""
        if self.corpus_link.error:
            return f"{self.corpus_link.error}\nOpen the corpus again. Your labels are kept."
        if self.setup.corpus:
            return "Reading…"
        return "Open a corpus, or drop one here: CoNLL columns, CoNLL-U or plain text."

    def describe_missing_tagger(self) -> str:
        """Return the placeholder text that explains why no tagger is loaded."""
        if error := self.tagger_link.error:
            return f"{error}\nOpen the tagger again, or train another, from the Text menu."
        if self.setup.tagger:
            return "Reading…"
        return "Train or open a tagger first, from the Text menu."


def warm_up_tagger(tagger: Tagger) -> Tagger:
    """Load the tagger's kernels, so that later calls do not block the main thread."""
    tagger.apply("a b")
    tagger.best(["a", "b"], 2)
    return tagger


def _read_corpus(path: str, tag_column: str, layout: CorpusLayout) -> Corpus:
    corpus = read_corpus(path, tag_column, layout)
    # Fill the cached properties on the worker, so that they do not block the main thread.
    _ = corpus.fully_tagged_indices, corpus.scheme, corpus.indices_by_key
    return corpus


def _read_tagger(path: str) -> Tagger:

    return warm_up_tagger(load_tagger(path))
