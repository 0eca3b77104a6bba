"""Detection and parsing of column files (CoNLL and CoNLL-U), which have one token per line."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bnstudio.core.errors import ParseError
from bnstudio.core.tagging.corpus import (
    CONLLU_COLUMNS,
    ID_COLUMN,
    WORD_COLUMN,
    Corpus,
    Sentence,
    build_default_column_names,
    get_default_tag_column,
)
from bnstudio.core.tagging.schemes import MISSING_TAG
from bnstudio.core.utils.formatting import format_count

_MAX_SAMPLE_ROWS = 2000
_MAX_SCANNED_LINES = 10_000
_MAX_SENTENCES_FOR_ID_DETECTION = 50
_MAX_QUOTED_LENGTH = 60  # Of a line in an error message.

# Thresholds that distinguish space-separated columns from prose.
_MIN_EQUAL_WIDTH_FRACTION = 0.6
_MIN_TAG_LIKE_FRACTION = 0.7
_MIN_WORDS_PER_TAG = 5

_DOCUMENT_START = "-DOCSTART-"
_METADATA_COMMENT = re.compile(r"#\s*\w[\w. ]*=")
_HEADER_LINE = re.compile(
    r"(?i)(words?|tokens?|form|text)\s.*\b(tags?|labels?|ner|u?pos|chunks?|entity|class)"
)
_CONLLU_ID = re.compile(r"\d+([-.]\d+)?")
_CONLLU_NON_WORD_ID = re.compile(r"\d+[-.]\d+")  # A multiword token or an empty node.
_TAG_LIKE_CELL = re.compile(r"[BIESLU][-_].+|[^a-z0-9]+")
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")+)"')


class RowSample(NamedTuple):
    """The first rows of a text, split into cells, from which its layout is detected."""

    rows: list[list[str]]
    separator: str

    @classmethod
    def from_lines(cls, lines: Sequence[str]) -> RowSample:
        """Sample the first lines that are not blank, a comment or a header."""
        content_lines = [line for line in lines[:_MAX_SCANNED_LINES] if line and line[0] != "#"]
        content_lines = content_lines[:_MAX_SAMPLE_ROWS]
        if len(content_lines) > 1 and _HEADER_LINE.fullmatch(content_lines[0].rstrip()):
            del content_lines[0]

        tabbed_line_count = sum("\t" in line for line in content_lines)
        separator = "\t" if 2 * tabbed_line_count > len(content_lines) else " "
        rows = [_split_cells(line, separator) for line in content_lines]

        # A trailing column that is empty in every row comes from stray tabs.
        used_column_count = max(
            (position for row in rows for position, cell in enumerate(row, 1) if cell), default=0
        )
        return cls([row[:used_column_count] for row in rows], separator)

    @property
    def column_count(self) -> int:
        """The most common number of cells in a row. There must be at least one row."""
        [(column_count, _)] = Counter(map(len, self.rows)).most_common(1)
        return column_count

    def is_conllu(self) -> bool:
        """Return whether most rows have CoNLL-U's ten cells and start with a token ID."""
        if self.column_count != len(CONLLU_COLUMNS):
            return False
        id_count = sum(_CONLLU_ID.fullmatch(row[0]) is not None for row in self.rows)
        return 2 * id_count > len(self.rows)

    def is_columnar(self) -> bool:
        """Return whether the rows look like tokens with tags rather than lines of prose.

        Lines of prose vary in length, and end in words that neither look like tags nor recur.
        """
        rows = self.rows
        if not rows:
            return False
        if self.separator == "\t":
            return 2 * sum(" " in row[-1] for row in rows) < len(rows)

        column_count = self.column_count
        if sum(len(row) == column_count for row in rows) < _MIN_EQUAL_WIDTH_FRACTION * len(rows):
            return False
        if column_count == 1:
            return True

        last_cells = [
            row[-1] for row in rows if row[-1] not in (".", "!", "?") and not row[-1].isdecimal()
        ]
        distinct_word_count = len({row[0] for row in rows})
        has_small_tag_set = _MIN_WORDS_PER_TAG * len(set(last_cells)) < distinct_word_count
        if has_small_tag_set and 2 * len(last_cells) > len(rows):
            return True

        # In prose that is all upper case, every word looks like a tag.
        is_upper_case = all(cell.isupper() for row in rows for cell in row[:-1] if cell.isalpha())
        if is_upper_case or len(rows) == 1:
            return False
        tag_like_count = sum(_TAG_LIKE_CELL.fullmatch(cell) is not None for cell in last_cells)
        return tag_like_count > _MIN_TAG_LIKE_FRACTION * len(rows)


def split_lines(text: str) -> list[str]:
    """Split `text` into stripped lines. Trailing tabs are kept, since they delimit empty cells."""
    return [line.lstrip(" \t\ufeff\xa0").rstrip(" \xa0") for line in text.split("\n")]


def parse_column_file(lines: Sequence[str], sample: RowSample) -> Corpus:
    """Parse the lines of a column file, with the layout that `sample` shows.

    A file with only a word column gets a column of missing tags.
    """
    if not sample.rows:
        raise ParseError("There are no tokens in the corpus.")

    column_count = sample.column_count
    is_conllu = sample.is_conllu()
    sentences, trailing_lines = _parse_sentences(
        lines, sample.separator, column_count, is_conllu=is_conllu
    )

    column_names = CONLLU_COLUMNS if is_conllu else _infer_column_names(sentences, sample)
    tag_column = get_default_tag_column(column_names)
    separator = sample.separator if column_count > 1 else "\t"
    corpus = Corpus(sentences, column_names, tag_column, separator, trailing_lines)
    return corpus.with_new_tag_column() if tag_column == WORD_COLUMN else corpus


def _parse_sentences(
    lines: Sequence[str], separator: str, column_count: int, *, is_conllu: bool
) -> tuple[list[Sentence], tuple[str, ...]]:
    """Return the sentences, and the non-token lines that follow the last one."""
    sentences = []
    rows: list[list[str]] = []
    non_token_lines: list[tuple[int, str]] = []
    first_line_number = 0
    may_have_quotes = separator == "\t" and not is_conllu

    for line_number, line in enumerate([*lines, ""], 1):
        if not line:
            if rows:
                columns = tuple(zip(*rows, strict=True))
                sentences.append(Sentence(columns, first_line_number, tuple(non_token_lines)))
                rows = []
                non_token_lines = []
            elif non_token_lines and non_token_lines[-1][1].startswith(_DOCUMENT_START):
                non_token_lines.append((0, ""))  # Keep the blank line after the marker.
            continue

        cells = _split_cells(line, separator)
        if "" in cells or (may_have_quotes and '"' in line):
            cells = _normalise_cells(cells, column_count)

        if is_conllu:
            is_token = line[0] != "#" and not _CONLLU_NON_WORD_ID.fullmatch(cells[0])
        elif rows:
            is_token = True  # Comments and headers occur only before a sentence.
        elif line[0] == "#":
            is_token = len(cells) == column_count and not _is_comment(line, separator)
        else:
            is_header = not sentences and _HEADER_LINE.fullmatch(line.rstrip()) is not None
            is_token = not is_header and not line.startswith(_DOCUMENT_START)

        if not is_token:
            non_token_lines.append((len(rows), line))
            continue
        if len(cells) != column_count:
            raise ParseError(
                f"This line has {format_count(len(cells), 'column')}, and most have "
                f"{column_count}: {line[:_MAX_QUOTED_LENGTH]!r}. Give each token its own line, "
                "and end a sentence with a blank line.",
                line_number,
            )
        if not rows:
            first_line_number = line_number
        rows.append(cells)

    return sentences, tuple(line for _, line in non_token_lines)


def _split_cells(line: str, separator: str) -> list[str]:
    """Split a line. Tab-separated cells may hold spaces, and a no-break space never separates."""
    if separator == "\t" and "\t" in line:
        return [cell.strip(" ") for cell in line.split("\t")]
    if line.isascii():
        return line.split()
    return re.split(r"[ \t]+", line.rstrip("\t"))


def _normalise_cells(cells: list[str], column_count: int) -> list[str]:
    """Drop empty cells that are padding, mark the others as missing, and remove CSV quoting."""
    if len(cells) != column_count:
        if any(cells[column_count:]):
            cells = [cell for cell in cells if cell]
        else:
            cells = cells[:column_count]

    normalised_cells = []
    for cell in cells:
        if match := _QUOTED_CELL.fullmatch(cell):
            normalised_cells.append(match[1].replace('""', '"'))
        else:
            normalised_cells.append(cell or MISSING_TAG)
    return normalised_cells


def _is_comment(line: str, separator: str) -> bool:
    """Return whether a "#" line is a comment although it has as many cells as a token."""
    if separator == "\t":
        return "\t" not in line
    return _METADATA_COMMENT.match(line) is not None


def _infer_column_names(sentences: Sequence[Sentence], sample: RowSample) -> tuple[str, ...]:
    """Return default column names, preceded by "id" if the first column numbers the tokens."""
    column_count = sample.column_count
    if column_count > 1 and _has_token_ids(sentences):
        return (ID_COLUMN, *build_default_column_names(column_count - 1))

    data_rows = sample.rows[1:]  # The first row may be an unrecognised header.
    if column_count > 2 and data_rows and all(row[0].isdecimal() for row in data_rows):
        raise ParseError(
            "The first column holds only numbers. Put the words first, and a blank line after "
            "each sentence."
        )
    return build_default_column_names(column_count)


def _has_token_ids(sentences: Sequence[Sentence]) -> bool:
    """Return whether the first column counts each sentence's tokens, always from 0 or from 1."""
    first_columns = [
        sentence.columns[0] for sentence in sentences[:_MAX_SENTENCES_FOR_ID_DETECTION]
    ]
    if all(len(cells) == 1 for cells in first_columns):
        return False
    return any(all(_is_counter(cells, start) for cells in first_columns) for start in (0, 1))


def _is_counter(cells: Sequence[str], start: int) -> bool:
    return all(cell == str(value) for value, cell in enumerate(cells, start))
