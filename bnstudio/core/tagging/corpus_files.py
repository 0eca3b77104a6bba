"""Reading and writing corpora: CoNLL column files, CoNLL-U and plain text."""

from collections.abc import Container
from dataclasses import replace
from pathlib import Path

from bnstudio.core.errors import BnError, FileError, ParseError
from bnstudio.core.tagging.conll_parser import RowSample, parse_column_file, split_lines
from bnstudio.core.tagging.corpus import CONLLU_COLUMNS, Corpus
from bnstudio.core.tagging.options import CorpusLayout, TaggingConfig
from bnstudio.core.tagging.tokeniser import tokenise_text
from bnstudio.core.utils.file_io import get_format_suffix, read_text, write_bytes
from bnstudio.core.utils.output_policy import check_output
from bnstudio.core.utils.path_types import PathLike

CORPUS_SUFFIXES = (".conll", ".conllu", ".bio", ".iob")


def read_corpus(
    path: PathLike,
    tag_column: str | int = "",
    layout: CorpusLayout = "auto",
    known_words: Container[str] = (),
) -> Corpus:
    """Read a corpus from a CoNLL column file, a CoNLL-U file or plain text.

    Parameters
    ----------
    path
        The file to read.
    tag_column
        The column that holds the tags, as a name such as "xpos" or a position counted from 1. The
        default is UPOS for CoNLL-U, and otherwise the last column.
    layout
        "columns" for one token per line, or "text" for prose. With "auto", a file whose extension
        is .conll, .conllu, .bio or .iob has columns, and any other is detected from its content.
    known_words
        A tagger's vocabulary, in lower case, which guides the tokenisation of plain text.

    Returns
    -------
    Corpus
        The sentences. If the file has no tags, every tag is the missing tag, "_".

    Raises
    ------
    FileError
        If the file cannot be read or parsed.
    DataError
        If `tag_column` is not a column that can hold tags.
    """
    if layout == "auto" and get_format_suffix(path) in CORPUS_SUFFIXES:
        layout = "columns"
    try:
        corpus = parse_corpus(read_text(path), layout, known_words)
    except ParseError as error:
        raise FileError(path, str(error), error.line) from None

    corpus = replace(corpus, path=str(Path(path).absolute()))
    return corpus.with_tag_column(tag_column) if tag_column else corpus


def read_linked_corpus(config: TaggingConfig) -> Corpus:
    """Read the corpus that a project links to, without applying the project's labels."""
    if not config.corpus:
        raise BnError("The project has no corpus. Open one in the Tagging workspace.")
    return read_corpus(config.corpus, config.tag_column, config.layout)


def parse_corpus(
    text: str, layout: CorpusLayout = "auto", known_words: Container[str] = ()
) -> Corpus:
    """Parse `text` as a corpus. `layout` and `known_words` are as in `read_corpus`."""
    if layout != "text":
        lines = split_lines(text)
        sample = RowSample.from_lines(lines)
        if layout != "auto" or sample.is_columnar():
            return parse_column_file(lines, sample)

    sentences = tokenise_text(text, known_words)
    return Corpus.from_sentences([token.word for token in tokens] for tokens in sentences)


def save_corpus(corpus: Corpus, path: PathLike) -> None:
    """Write a corpus as a UTF-8 column file.

    A corpus that was read from a column file keeps its columns, separator and comments. One that
    was read from plain text is written as two columns, the words and the tags.

    Parameters
    ----------
    corpus
        The corpus to write.
    path
        The output file. The extension .conllu requires a corpus that was read from CoNLL-U.

    Raises
    ------
    FileError
        If `path` is the file that the corpus was read from, if its extension is .conllu and the
        corpus lacks CoNLL-U's columns, or if it cannot be written.
    """
    if get_format_suffix(path) == ".conllu" and corpus.column_names != CONLLU_COLUMNS:
        raise FileError(
            path, "Only a corpus that was read from CoNLL-U can be written as CoNLL-U. Use .conll."
        )
    check_output(path, [corpus.path])
    write_bytes(path, format_corpus(corpus).encode())


def format_corpus(corpus: Corpus) -> str:
    """Return the text of a column file, with a blank line after each sentence."""
    lines = []
    for sentence in corpus.sentences:
        rows = zip(*sentence.columns, strict=True)
        sentence_lines = [corpus.separator.join(cells) for cells in rows]
        # In reverse, so that an insertion does not shift the indices of those still to come.
        for token_index, line in reversed(sentence.non_token_lines):
            sentence_lines.insert(token_index, line)
        lines += [*sentence_lines, ""]
    return "\n".join([*lines, *corpus.trailing_lines, ""])
