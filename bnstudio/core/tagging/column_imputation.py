"""Imputation of an input column, such as parts of speech, for text that has only words.

The imputer backs off through three lookup tables. Their keys are the word, its shape with its last
three characters, and its shape alone.
"""

from collections import Counter
from collections.abc import Sequence

from bnstudio.core.tagging.corpus import WORD_COLUMN
from bnstudio.core.tagging.templates import ColumnTransform

type ImputationTables = list[dict[str, str]]
"""For each back-off level, the most frequent cell by key. Tagger files store these tables."""

_WORD_SHAPE = ColumnTransform(WORD_COLUMN, ("shape",))
_SUFFIX_LENGTH = 3


def fit_imputation_tables(words: Sequence[str], cells: Sequence[str]) -> ImputationTables:
    """Fit the tables that predict `cells` from `words`, which both have an entry per token."""
    # Each distinct pair counts once, since unseen words resemble rare words more than frequent
    # ones. The pairs are in descending order of token frequency, which therefore breaks ties.
    pairs = _rank_pairs(words, cells)
    pair_words = [word for word, _ in pairs]
    pair_cells = [cell for _, cell in pairs]

    tables = []
    for keys in _compute_backoff_keys(pair_words):
        # In reverse, so that the most frequent cell of a key overwrites the others.
        tables.append(dict(reversed(_rank_pairs(keys, pair_cells))))
    return tables


def impute_column(tables: ImputationTables, words: Sequence[str]) -> list[str]:
    """Return each word's cell from the first table that has its key, or "" if none has."""
    distinct_words = list(set(words))
    cells_by_word: dict[str, str] = {}
    for table, keys in zip(tables, _compute_backoff_keys(distinct_words), strict=False):
        for word, key in zip(distinct_words, keys, strict=True):
            if key in table:
                cells_by_word.setdefault(word, table[key])
    return [cells_by_word.get(word, "") for word in words]


def _rank_pairs(keys: Sequence[str], cells: Sequence[str]) -> list[tuple[str, str]]:
    """Return the distinct (key, cell) pairs, most frequent first."""
    pair_counts = Counter(zip(keys, cells, strict=True))
    return [pair for pair, _ in pair_counts.most_common()]


def _compute_backoff_keys(words: Sequence[str]) -> list[Sequence[str]]:
    """Return the keys of `words` at each back-off level, most specific first."""
    shapes = _WORD_SHAPE.transform_cells(words)
    suffix_keys = [
        f"{shape} {word[-_SUFFIX_LENGTH:]}" for shape, word in zip(shapes, words, strict=True)
    ]
    return [words, suffix_keys, shapes]
