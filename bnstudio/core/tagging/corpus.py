"""An immutable corpus of sentences, in which every token has one cell per column."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from bnstudio.core.errors import DataError
from bnstudio.core.tagging.schemes import MISSING_TAG, TagScheme
from bnstudio.core.utils.array_types import IntArray, compute_offsets
from bnstudio.core.utils.formatting import format_count, format_list

ID_COLUMN = "id"
WORD_COLUMN = "word"
CONLLU_COLUMNS = (
    ID_COLUMN,
    WORD_COLUMN,
    "lemma",
    "upos",
    "xpos",
    "feats",
    "head",
    "deprel",
    "deps",
    "misc",
)


class Sentence(NamedTuple):
    """One sentence, stored by column.

    Attributes
    ----------
    columns
        For each of the corpus's columns, one cell per token.
    first_line_number
        The line of the first token in its file, from 1, or 0 if there is no column file.
    non_token_lines
        Comments and other lines that are written back unchanged, as pairs of the index of the
        next token and the line's text.
    """

    columns: tuple[tuple[str, ...], ...]
    first_line_number: int = 0
    non_token_lines: tuple[tuple[int, str], ...] = ()

    def get_line_number(self, token_index: int) -> int:
        """Return the line of a token in its column file, or 0 if there is no such file."""
        if not self.first_line_number:
            return 0
        skipped_line_count = sum(0 < index <= token_index for index, _ in self.non_token_lines)
        return self.first_line_number + token_index + skipped_line_count


def build_default_column_names(column_count: int) -> tuple[str, ...]:
    """Return the names "word", "column2", "column3" and so on."""
    return (WORD_COLUMN, *(f"column{position}" for position in range(2, column_count + 1)))


def get_default_tag_column(column_names: tuple[str, ...]) -> str:
    """Return the conventional tag column: "upos" in CoNLL-U, and otherwise the last."""
    return "upos" if column_names == CONLLU_COLUMNS else column_names[-1]


@dataclass(frozen=True, eq=False)
class Corpus:
    """A sequence of sentences with named columns, one of which holds the tags.

    Attributes
    ----------
    separator
        The cell separator with which the corpus is written.
    trailing_lines
        The lines of the file that follow the last sentence, such as comments.
    path
        The absolute path of the file that the corpus was read from, if any.
    """

    sentences: Sequence[Sentence]
    column_names: tuple[str, ...] = (WORD_COLUMN, "column2")
    tag_column: str = "column2"
    separator: str = "\t"
    trailing_lines: tuple[str, ...] = ()
    path: str = ""

    @classmethod
    def from_sentences(cls, sentences: Iterable[Iterable[str | Sequence[str]]]) -> Corpus:
        """Build a corpus from lists of tokens.

        A token is a word, or a tuple of cells with the word first and the tag last. If the tokens
        are only words, the corpus gets a column of missing tags.
        """
        sentence_columns = []
        cell_counts: set[int] = set()
        for position, sentence in enumerate(sentences, 1):
            if isinstance(sentence, str):
                raise DataError(f"Sentence {position} must be a list of tokens, not one string.")
            rows = [(token,) if isinstance(token, str) else token for token in sentence]
            cell_counts.update(map(len, rows))
            if len(cell_counts) > 1 or 0 in cell_counts:
                raise DataError(
                    f"Sentence {position} has a token with the wrong number of cells. All tokens "
                    "must have the same number of cells, with the word first."
                )
            sentence_columns.append(tuple(zip(*rows, strict=True)))

        column_count = max(cell_counts, default=1)
        column_names = build_default_column_names(column_count)
        empty_columns = ((),) * column_count
        corpus = cls(
            [Sentence(columns or empty_columns) for columns in sentence_columns],
            column_names,
            tag_column=column_names[-1],
        )
        return corpus if column_count > 1 else corpus.with_new_tag_column()

    def __len__(self) -> int:
        return len(self.sentences)

    def __repr__(self) -> str:
        return f"<Corpus of {self.summary}>"

    @property
    def token_count(self) -> int:
        """The total number of tokens."""
        return int(self.sentence_offsets[-1])

    @property
    def summary(self) -> str:
        """The size as text, such as "2 sentences, 9 tokens"."""
        return f"{format_count(len(self), 'sentence')}, {format_count(self.token_count, 'token')}"

    @property
    def has_default_tag_column(self) -> bool:
        """Whether the tags are in the conventional column for this layout."""
        return self.tag_column == get_default_tag_column(self.column_names)

    @property
    def extra_columns(self) -> tuple[str, ...]:
        """The columns between the words and the tags, which templates refer to as "extra".

        CoNLL-U has none, because its other columns would leak the tags into the features.
        """
        if self.column_names == CONLLU_COLUMNS:
            return ()
        word_index = self.column_names.index(WORD_COLUMN)
        tag_index = self.column_names.index(self.tag_column)
        return self.column_names[word_index + 1 : tag_index]

    @cached_property
    def sentence_offsets(self) -> IntArray:
        """The corpus-wide index of each sentence's first token, followed by the token count."""
        return compute_offsets([len(sentence.columns[0]) for sentence in self.sentences])

    @cached_property
    def words(self) -> list[tuple[str, ...]]:
        """The words of each sentence."""
        return self._get_cells_by_sentence(WORD_COLUMN)

    @cached_property
    def tags(self) -> list[tuple[str, ...]]:
        """The tags of each sentence."""
        return self._get_cells_by_sentence(self.tag_column)

    @cached_property
    def tag_counts(self) -> Counter[str]:
        """The number of tokens with each tag, including the missing tag."""
        return Counter(self.get_cells(self.tag_column))

    @cached_property
    def scheme(self) -> TagScheme:
        """The tagging scheme, inferred from the tags."""
        return TagScheme.from_tags(self.tag_counts)

    @cached_property
    def fully_tagged_indices(self) -> list[int]:
        """The indices of the non-empty sentences that have no missing tag."""
        return [index for index, tags in enumerate(self.tags) if tags and MISSING_TAG not in tags]

    @cached_property
    def indices_by_key(self) -> Mapping[str, list[int]]:
        """The indices of the sentences that share each key from `get_sentence_key`."""
        indices_by_key: dict[str, list[int]] = {}
        for index in range(len(self)):
            indices_by_key.setdefault(self.get_sentence_key(index), []).append(index)
        return indices_by_key

    def get_sentence_key(self, sentence_index: int) -> str:
        """Return the text that identifies a sentence in a project file.

        It is the words and, unless every tag is missing, a tab and the tags.
        """
        key = " ".join(self.words[sentence_index])
        tags = self.tags[sentence_index]
        if set(tags) == {MISSING_TAG}:
            return key
        return key + "\t" + " ".join(tags)

    def get_cells(self, column_name: str) -> list[str]:
        """Return one column as a flat list, with a cell for every token of the corpus."""
        return list(chain.from_iterable(self._get_cells_by_sentence(column_name)))

    def select_sentences(self, indices: Iterable[int]) -> Corpus:
        """Return a corpus of the sentences at `indices`, in that order."""
        return replace(self, sentences=[self.sentences[index] for index in indices])

    def with_tag_column(self, column: str | int) -> Corpus:
        """Return a copy whose tag column is `column`: a name, or a position counted from 1."""
        names_by_position = {
            str(position): name
            for position, name in enumerate(self.column_names, 1)
            if name not in (WORD_COLUMN, ID_COLUMN)
        }
        name = names_by_position.get(str(column), str(column).lower())
        if name not in names_by_position.values():
            choices = format_list(names_by_position.values())
            raise DataError(f"The tags cannot be in column {column!r}. Choose from {choices}.")
        return replace(self, tag_column=name)

    def with_new_tag_column(self) -> Corpus:
        """Return a copy with an appended tag column in which every tag is missing."""
        # Default names count from the word column, which an ID column may precede.
        position = len(self.column_names) - self.column_names.index(WORD_COLUMN) + 1
        name = f"column{position}"

        sentences = []
        for columns, first_line_number, non_token_lines in self.sentences:
            tags = (MISSING_TAG,) * len(columns[0])
            sentences.append(Sentence((*columns, tags), first_line_number, non_token_lines))
        return replace(
            self, sentences=sentences, column_names=(*self.column_names, name), tag_column=name
        )

    def with_tags(self, tags_by_index: Mapping[int, Sequence[str]]) -> Corpus:
        """Return a copy in which the sentences at the given indices have new tags."""
        sentences = list(self.sentences)
        tag_column_index = self.column_names.index(self.tag_column)
        for index, tags in tags_by_index.items():
            columns = list(sentences[index].columns)
            columns[tag_column_index] = tuple(tags)
            sentences[index] = sentences[index]._replace(columns=tuple(columns))
        return replace(self, sentences=sentences)

    def _get_cells_by_sentence(self, column_name: str) -> list[tuple[str, ...]]:
        column_index = self.column_names.index(column_name)
        return [sentence.columns[column_index] for sentence in self.sentences]
