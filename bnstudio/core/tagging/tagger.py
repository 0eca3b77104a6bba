"""A trained sequence tagger: Viterbi decoding, marginals and k-best tag sequences."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bnstudio.core.errors import BnError
from bnstudio.core.tagging.column_imputation import ImputationTables, impute_column
from bnstudio.core.tagging.corpus import CONLLU_COLUMNS, WORD_COLUMN, Corpus
from bnstudio.core.tagging.corpus_files import parse_corpus
from bnstudio.core.tagging.features import CellsByColumn, find_batch_boundaries
from bnstudio.core.tagging.objective import LinearChainCRF
from bnstudio.core.tagging.schemes import MISSING_TAG, TagScheme
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.formatting import format_list
from bnstudio.core.utils.tasks import Progress, Task, run_task

type SentenceLike = Sequence[str | Sequence[str]] | Mapping[str, Sequence[str]]
"""One sentence: words, tuples of cells with the word first, or cells by column name."""

_TOKENS_PER_BATCH = 100_000
_SENTENCES_FOR_COLUMN_DETECTION = 200

# Added to the score of a tag that the user gave. It is finite, so a valid path always exists.
_FIXED_TAG_BONUS = 1e4


class TagSequence(NamedTuple):
    """One tag for each token of a sentence, and the probability of the whole sequence."""

    tags: list[str]
    probability: float


@dataclass(frozen=True, eq=False)
class TaggingResult:
    """The result of tagging a corpus.

    Attributes
    ----------
    corpus
        The input, with the predicted tags in its tag column.
    confidence
        For each sentence, the marginal probability of each token's predicted tag.
    warnings
        A message if input columns had to be imputed.
    """

    corpus: Corpus
    confidence: list[FloatArray]
    warnings: tuple[str, ...]

    @property
    def tags(self) -> list[tuple[str, ...]]:
        """The predicted tags of each sentence."""
        return self.corpus.tags


@dataclass(frozen=True, eq=False, repr=False)
class Tagger:
    """A trained linear-chain CRF, with the names of its tags and input columns.

    Attributes
    ----------
    tags
        The tag set, in the order of the columns of `marginals` and `transitions`.
    model
        The features and their weights.
    input_columns
        The names of the cells of a token that is given as a tuple.
    imputation_tables
        For each column that the templates read besides the words, the tables that impute it.
    tag_column
        The tag column of the training corpus, or "" if that was the default one.
    """

    tags: tuple[str, ...]
    model: LinearChainCRF
    input_columns: tuple[str, ...]
    imputation_tables: Mapping[str, ImputationTables]
    tag_column: str = ""

    def __repr__(self) -> str:
        return f"<Tagger of {self.summary}>"

    @property
    def summary(self) -> str:
        """The size as text, such as "7 tags, 1,200 features"."""
        return f"{len(self.tags):,} tags, {len(self.model.weights):,} features"

    @property
    def transitions(self) -> FloatArray:
        """The transition scores, with shape (tags + 1, tags + 1).

        Entry [i, j] is the score of `tags[j]` after `tags[i]`, or -inf if the scheme forbids that.
        The last row is for the start of a sentence, and the last column for its end.
        """
        return self.model.transition_scores

    @cached_property
    def scheme(self) -> TagScheme:
        """The tagging scheme, inferred from the tags."""
        return TagScheme.from_tags(self.tags)

    @cached_property
    def known_words(self) -> frozenset[str]:
        """The training words in lower case, if any template reads whole words."""
        words: set[str] = set()
        for transform, vocabulary in self.model.feature_index.encoder.vocabularies.items():
            if transform.column == WORD_COLUMN and transform.function_names in ((), ("lower",)):
                words.update(map(str.lower, vocabulary))
        return frozenset(words)

    def tag(self, tokens: SentenceLike) -> list[str]:
        """Return the most probable tag sequence of one sentence, by the Viterbi algorithm.

        Parameters
        ----------
        tokens
            The words, tuples of cells in the order of `input_columns`, or a mapping from column
            names to cells. An input column that is not given is imputed from the words.

        Returns
        -------
        list of str
            One tag per token.

        Raises
        ------
        BnError
            If `tokens` is a single string. Use `apply` for plain text.
        """
        scores = self._compute_emission_scores(tokens)
        path = self.model.chain.find_viterbi_paths(scores, _build_sentence_offsets(len(scores)))
        return self._get_tag_names(path.tolist())

    def marginals(self, tokens: SentenceLike) -> FloatArray:
        """Return the marginal probability of each tag at each token, by forward-backward.

        Parameters
        ----------
        tokens
            One sentence, as for `tag`.

        Returns
        -------
        numpy.ndarray
            A row for each token and a column for each of `tags`. Each row sums to 1.

        Raises
        ------
        BnError
            If `tokens` is a single string.
        """
        scores = self._compute_emission_scores(tokens)
        posterior = self.model.chain.compute_marginals(scores, _build_sentence_offsets(len(scores)))
        return posterior.marginals[:, : len(self.tags)]

    def best(self, tokens: SentenceLike, count: int) -> list[TagSequence]:
        """Return the most probable tag sequences of one sentence.

        Parameters
        ----------
        tokens
            One sentence, as for `tag`.
        count
            The maximum number of sequences.

        Returns
        -------
        list of TagSequence
            Pairs of tags and their probability, most probable first. Sequences that the scheme
            forbids are omitted, so there may be fewer than `count`.

        Raises
        ------
        BnError
            If `count` is out of range, or `tokens` is a single string.
        """
        if not 1 <= count <= limits.MAX_K_BEST_PATHS:
            raise BnError(
                f"The number of tag sequences must be between 1 and {limits.MAX_K_BEST_PATHS:,}, "
                f"not {count}."
            )
        scores = self._compute_emission_scores(tokens)
        posterior = self.model.chain.compute_marginals(scores, _build_sentence_offsets(len(scores)))
        [log_partition] = posterior.log_normalisers

        sequences = []
        for score, path in self.model.chain.iter_k_best_paths(scores, count):
            probability = min(math.exp(score - log_partition), 1)  # Rounding can exceed 1.
            sequences.append(TagSequence(self._get_tag_names(path), probability))
        return sequences

    def complete_tags(
        self, tokens: SentenceLike, fixed_tags: Sequence[str]
    ) -> tuple[list[str], FloatArray]:
        """Return the most probable tags that agree with `fixed_tags`, and their marginals.

        `fixed_tags` has an entry per token. One that is not in `tags`, such as the missing tag,
        leaves its token unconstrained.
        """
        scores = self._compute_emission_scores(tokens)
        # The tags that cannot start a sentence are those that continue a span.
        continuation_codes = np.flatnonzero(np.isinf(self.transitions[-1, :-1]))
        for index, tag in enumerate(fixed_tags):
            if tag in self.tags:
                scores[index, self.tags.index(tag)] += _FIXED_TAG_BONUS
                # Do not extend a fixed span to the next token, unless that tag is fixed as well.
                scores[index + 1 : index + 2, continuation_codes] -= _FIXED_TAG_BONUS / 2

        path, confidence = self._decode_scores(scores, _build_sentence_offsets(len(fixed_tags)))
        return self._get_tag_names(path.tolist()), confidence

    def apply(self, text: Corpus | str | Iterable[Iterable[str | Sequence[str]]]) -> TaggingResult:
        """Tag every sentence of a corpus, of plain text or of lists of tokens.

        Parameters
        ----------
        text
            A corpus; a string, which is tokenised as the training words were; or sentences, each a
            list of words or of tuples of cells with the word first.

        Returns
        -------
        TaggingResult
            The corpus with its predicted tags, and the confidence of each.

        Raises
        ------
        DataError
            If a sentence is a single string, or the tokens differ in their number of cells.
        """
        if isinstance(text, Corpus):
            corpus = text
        elif isinstance(text, str):
            corpus = parse_corpus(text, "text", self.known_words)
        else:
            corpus = Corpus.from_sentences(text)
        return run_task(self.tag_corpus_task(corpus))

    def tag_corpus_task(self, corpus: Corpus) -> Task[TaggingResult]:
        """Tag a corpus in batches, and report progress after each."""
        corpus = self.align_corpus(corpus)
        columns = self._get_available_columns(corpus)
        offsets = corpus.sentence_offsets
        tag_codes = np.empty(corpus.token_count, np.int64)
        confidence = np.empty(corpus.token_count)

        for start, end in pairwise(find_batch_boundaries(offsets, _TOKENS_PER_BATCH)):
            batch = corpus.select_sentences(range(start, end))
            token_slice = slice(offsets[start], offsets[end])
            self._decode_batch(batch, columns, tag_codes[token_slice], confidence[token_slice])
            yield Progress(end / len(corpus))

        tags = np.array(self.tags, object)[tag_codes].tolist()
        token_ranges = list(pairwise(offsets.tolist()))
        tags_by_index = {index: tags[start:end] for index, (start, end) in enumerate(token_ranges)}
        return TaggingResult(
            corpus.with_tags(tags_by_index),
            [confidence[start:end] for start, end in token_ranges],
            self._build_imputation_warnings(columns),
        )

    def align_corpus(self, corpus: Corpus) -> Corpus:
        """Return `corpus` with its tag column set to the column that this tagger should write.

        If the tag column has the name of one of the tagger's inputs and most of its cells are not
        tags, it is taken as that input, and a new tag column is appended.
        """
        if corpus.has_default_tag_column and self.tag_column in corpus.column_names:
            return corpus.with_tag_column(self.tag_column)
        if corpus.column_names == CONLLU_COLUMNS or corpus.tag_column not in self.imputation_tables:
            return corpus

        sample_size = min(len(corpus), _SENTENCES_FOR_COLUMN_DETECTION)
        cells = corpus.select_sentences(range(sample_size)).get_cells(corpus.tag_column)
        tag_cell_count = sum(cell in self.tags or cell == MISSING_TAG for cell in cells)
        return corpus if 2 * tag_cell_count >= len(cells) else corpus.with_new_tag_column()

    def get_sentence_cells(self, corpus: Corpus, sentence_index: int) -> CellsByColumn:
        """Return the cells of one sentence, for those of the tagger's inputs that `corpus` has."""
        columns = corpus.sentences[sentence_index].columns
        return {
            name: columns[corpus.column_names.index(name)]
            for name in self._get_available_columns(corpus)
        }

    def compute_attribute_keys(
        self, tokens: SentenceLike, sentence_offsets: IntArray | None = None
    ) -> IntArray:
        """Return the attribute keys, with shape (templates, tokens), imputing missing columns.

        `tokens` is one sentence, unless `sentence_offsets` divides it into several.
        """
        cells_by_column = self._collect_cells(tokens)
        words = cells_by_column[WORD_COLUMN]
        for name in self.imputation_tables.keys() - cells_by_column.keys():
            cells_by_column[name] = impute_column(self.imputation_tables[name], words)

        if sentence_offsets is None:
            sentence_offsets = _build_sentence_offsets(len(words))
        return self.model.feature_index.encoder.compute_keys(cells_by_column, sentence_offsets)

    def _collect_cells(self, tokens: SentenceLike) -> dict[str, Sequence[str]]:
        """Return a new dictionary of a sentence's cells by column name."""
        if isinstance(tokens, Mapping):
            return dict(tokens)
        if isinstance(tokens, str):
            raise BnError("Give a list of tokens, or use apply for plain text.")

        rows = [(token,) if isinstance(token, str) else token for token in tokens]
        columns = zip(*rows, strict=False)
        # An empty sentence has no columns, but must still have an entry for its words.
        cells_by_column: dict[str, Sequence[str]] = {WORD_COLUMN: ()}
        cells_by_column.update(zip(self.input_columns, columns, strict=False))
        return cells_by_column

    def _get_available_columns(self, corpus: Corpus) -> list[str]:
        """Return the columns that the tagger reads and that `corpus` has, besides its tags."""
        return [
            name
            for name in (WORD_COLUMN, *self.imputation_tables)
            if name in corpus.column_names and name != corpus.tag_column
        ]

    def _get_tag_names(self, tag_codes: list[int]) -> list[str]:
        return [self.tags[code] for code in tag_codes]

    def _build_imputation_warnings(self, available_columns: Iterable[str]) -> tuple[str, ...]:
        missing_columns = sorted(self.imputation_tables.keys() - set(available_columns))
        if not missing_columns:
            return ()
        warning = (
            f"The tagger also reads {format_list(missing_columns)}, which this text lacks. The "
            "missing values were imputed from the words, at some cost in accuracy."
        )
        return (warning,)

    def _compute_emission_scores(self, tokens: SentenceLike) -> FloatArray:
        """Return the scores of one sentence, with shape (tokens, padded tags)."""
        keys = self.compute_attribute_keys(tokens)
        block = self.model.feature_index.build_block(keys, _build_sentence_offsets(keys.shape[1]))
        return self.model.compute_emission_scores(block)

    def _decode_batch(
        self, batch: Corpus, columns: Sequence[str], tag_codes: IntArray, confidence: FloatArray
    ) -> None:
        """Fill `tag_codes` and `confidence`, which have an entry for each token of `batch`."""
        cells_by_column = {name: batch.get_cells(name) for name in columns}
        keys = self.compute_attribute_keys(cells_by_column, batch.sentence_offsets)
        for block in self.model.feature_index.iter_blocks(keys, batch.sentence_offsets):
            scores = self.model.compute_emission_scores(block)
            path, path_confidence = self._decode_scores(scores, block.sentence_offsets)
            tag_codes[block.token_slice] = path
            confidence[block.token_slice] = path_confidence

    def _decode_scores(
        self, scores: FloatArray, sentence_offsets: IntArray
    ) -> tuple[IntArray, FloatArray]:
        """Return each token's tag code on the Viterbi path, and that tag's marginal."""
        path = self.model.chain.find_viterbi_paths(scores, sentence_offsets)
        marginals = self.model.chain.compute_marginals(scores, sentence_offsets).marginals
        path_marginals = marginals[np.arange(len(path)), path]
        return path, np.minimum(path_marginals, 1)


def _build_sentence_offsets(token_count: int) -> IntArray:
    """Return the offsets that delimit a single sentence."""
    return np.array([0, token_count])
