"""Encoding of tokens as attribute keys, and the index from attributes to feature weights.

`feature_kernels` defines the terms attribute, feature, dense and sparse.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np

from bnstudio.core.errors import LimitError
from bnstudio.core.tagging import feature_kernels as kernels
from bnstudio.core.tagging.feature_kernels import ABSENT, IndexArrays, Int32Array
from bnstudio.core.tagging.templates import ColumnTransform, FeatureTemplate
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray, IntArray, compute_offsets
from bnstudio.core.utils.simd import allocate_aligned, pad_to_lanes

type CellsByColumn = Mapping[str, Sequence[str]]
"""For each column name, one cell per token."""

_SCORES_PER_BLOCK = 60_000  # Few enough to stay in the CPU cache from one kernel to the next.
_MAX_CACHED_CELLS = 500_000
_MAX_KEY = 2**63 - 1

# An attribute is dense if it has at least this many weights, and one for every so many tags.
_MIN_DENSE_WEIGHTS = 3
_MAX_TAGS_PER_DENSE_WEIGHT = 8


def collect_column_transforms(templates: Sequence[FeatureTemplate]) -> list[ColumnTransform]:
    """Return the distinct transforms that `templates` read, in order of first use."""
    transforms = (transform for template in templates for transform, _ in template.terms)
    return list(dict.fromkeys(transforms))


class AttributeEncoder:
    """An encoder of attributes as int64 keys.

    A key is its template's offset plus a mixed-radix number, whose digits are the indices of the
    terms' values in their vocabularies. Tagger files store keys, so this numbering is part of the
    file format.

    Attributes
    ----------
    vocabularies
        The known values of each transform. An attribute with any other value has the key ABSENT.
    column_names
        The corpus columns that the templates read.
    key_offsets
        Template t has the keys from `key_offsets[t]` up to `key_offsets[t + 1]`.
    """

    def __init__(
        self,
        templates: Sequence[FeatureTemplate],
        vocabularies: Mapping[ColumnTransform, Sequence[str]],
    ) -> None:
        self.templates = templates
        self.vocabularies = vocabularies

        self._transforms_by_column: dict[str, list[ColumnTransform]] = {}
        for transform in vocabularies:
            self._transforms_by_column.setdefault(transform.column, []).append(transform)
        self.column_names = list(self._transforms_by_column)

        self.key_offsets = self._compute_key_offsets()
        self._terms = self._build_term_table()
        self._term_offsets = compute_offsets([len(template.terms) for template in templates])
        self._codes_by_transform = {
            transform: {value: code for code, value in enumerate(vocabulary)}
            for transform, vocabulary in vocabularies.items()
        }
        self._code_caches: dict[str, dict[str, bytes]] = {name: {} for name in self.column_names}

    @classmethod
    def from_cells(
        cls, templates: Sequence[FeatureTemplate], cells_by_column: CellsByColumn
    ) -> AttributeEncoder:
        """Build an encoder whose vocabularies are the sorted values of some training cells."""
        distinct_cells = {column: list(set(cells)) for column, cells in cells_by_column.items()}
        vocabularies = {}
        for transform in collect_column_transforms(templates):
            values = transform.transform_cells(distinct_cells[transform.column])
            vocabularies[transform] = sorted(set(values))
        return cls(templates, vocabularies)

    def compute_keys(self, cells_by_column: CellsByColumn, sentence_offsets: IntArray) -> IntArray:
        """Return the attribute keys of some sentences, with shape (templates, tokens)."""
        column_codes = [
            self._encode_column(name, cells_by_column[name]) for name in self.column_names
        ]
        # The bias template alone reads no column.
        codes = np.concatenate(column_codes, axis=1) if column_codes else np.empty((0, 0), np.int32)
        return kernels.compute_attribute_keys(
            codes, sentence_offsets, self._terms, self._term_offsets, self.key_offsets
        )

    def find_template_indices(self, keys: IntArray) -> IntArray:
        """Return the index of the template that each key belongs to."""
        return np.searchsorted(self.key_offsets, keys, side="right") - 1

    def describe_key(self, key: int) -> str:
        """Return an attribute as text, such as "word[-1]|word[0] = the|pump"."""
        [template_index] = self.find_template_indices(np.array([key])).tolist()
        template = self.templates[template_index]
        if not template.terms:
            return str(template)

        local_key = key - self.key_offsets[template_index]
        codes = np.unravel_index(local_key, self._get_vocabulary_sizes(template))
        values = [
            self.vocabularies[transform][code]
            for (transform, _), code in zip(template.terms, codes, strict=True)
        ]
        return f"{template} = {'|'.join(values)}"

    def _get_vocabulary_sizes(self, template: FeatureTemplate) -> list[int]:
        return [len(self.vocabularies[transform]) for transform, _ in template.terms]

    def _compute_key_offsets(self) -> IntArray:
        key_offsets = [0]  # Python integers, so that the check comes before any overflow.
        for template in self.templates:
            key_count = math.prod(self._get_vocabulary_sizes(template))
            key_offsets.append(key_offsets[-1] + key_count)
            if key_offsets[-1] > _MAX_KEY:
                raise LimitError(f"The template {template} joins too many terms for this corpus.")
        return np.array(key_offsets)

    def _build_term_table(self) -> IntArray:
        """Return a row (transform index, offset, stride) for each term of each template."""
        # This is the order of the columns of codes in `compute_keys`.
        transforms = [*group for group in self._transforms_by_column.values()]
        rows = []
        for template in self.templates:
            sizes = self._get_vocabulary_sizes(template)
            for term_index, (transform, offset) in enumerate(template.terms):
                stride = math.prod(sizes[term_index + 1 :])
                rows.append((transforms.index(transform), offset, stride))
        return np.array(rows, np.int64).reshape(-1, 3)

    def _encode_column(self, column: str, cells: Sequence[str]) -> Int32Array:
        """Return the cells' vocabulary indices, with shape (cells, transforms of the column).

        The codes of each distinct cell are computed once, and cached as bytes to be joined.
        """
        transforms = self._transforms_by_column[column]
        cache = self._code_caches[column]
        if len(cache) > _MAX_CACHED_CELLS:
            # Replace it and do not clear it, since another thread may be reading it.
            cache = {}
            self._code_caches[column] = cache

        new_cells = list(set(cells).difference(cache))
        if new_cells:
            new_codes = []
            for transform in transforms:
                codes_by_value = self._codes_by_transform[transform]
                values = transform.transform_cells(new_cells)
                new_codes.append(list(map(codes_by_value.get, values, repeat(ABSENT))))
            rows = np.array(new_codes, np.int32).T
            cache.update(zip(new_cells, map(np.ndarray.tobytes, rows), strict=True))

        buffer = b"".join(map(cache.__getitem__, cells))
        return np.frombuffer(buffer, np.int32).reshape(-1, len(transforms))


class SentenceBlock(NamedTuple):
    """Consecutive sentences, indexed for the scoring kernels.

    Attributes
    ----------
    token_slice
        The block's range among the tokens that it was built from.
    sentence_offsets
        The sentence boundaries, counted from the block's first token.
    """

    token_slice: slice
    sentence_offsets: IntArray
    index_arrays: IndexArrays


class FeatureIndex:
    """The mapping from attributes to weights, in compressed sparse row form.

    Attribute a has the key `attribute_keys[a]` and the weights from `weight_offsets[a]` up to
    `weight_offsets[a + 1]`. Weight w is for the tag `weight_tags[w]`. In the row of a dense
    attribute, the tags that have no weight stay at 0.
    """

    def __init__(
        self,
        encoder: AttributeEncoder,
        attribute_keys: IntArray,
        weight_offsets: IntArray,
        weight_tags: Int32Array,
        tag_count: int,
    ) -> None:
        self.encoder = encoder
        self.attribute_keys = attribute_keys
        self.weight_offsets = weight_offsets
        self.weight_tags = weight_tags
        self.padded_tag_count = pad_to_lanes(tag_count)
        self._hash_table = _build_hash_table(attribute_keys)

        threshold = max(_MIN_DENSE_WEIGHTS, self.padded_tag_count // _MAX_TAGS_PER_DENSE_WEIGHT)
        is_dense = np.diff(weight_offsets) >= threshold
        self._dense_row_count = int(is_dense.sum())
        self._dense_row_indices = np.where(is_dense, is_dense.cumsum() - 1, ABSENT).astype(np.int32)

        # The weights of the dense attributes, and their positions in the flat array of rows.
        self._dense_weight_indices = np.flatnonzero(is_dense[self.weight_attributes])
        dense_attributes = self.weight_attributes[self._dense_weight_indices]
        rows = self._dense_row_indices[dense_attributes].astype(np.int64)
        columns = weight_tags[self._dense_weight_indices]
        self._dense_positions = rows * self.padded_tag_count + columns

    @classmethod
    def from_training_keys(
        cls, encoder: AttributeEncoder, keys: IntArray, tag_codes: IntArray, tag_count: int
    ) -> tuple[FeatureIndex, IntArray]:
        """Build an index with a weight for each attribute and tag that occur together.

        `keys` has shape (templates, tokens), and `tag_codes` has each token's true tag. The second
        result is the observed count of each feature.
        """
        key_parts = []
        feature_parts = []
        count_parts = []
        attribute_count = 0
        # The templates' key ranges are disjoint and ascending, so the joined keys are sorted.
        for template_keys in keys:
            is_present = template_keys != ABSENT
            distinct_keys, attributes = np.unique(template_keys[is_present], return_inverse=True)
            token_features = attributes * tag_count + tag_codes[is_present]
            features, counts = np.unique(token_features, return_counts=True)

            key_parts.append(distinct_keys)
            feature_parts.append(features + attribute_count * tag_count)
            count_parts.append(counts)
            attribute_count += len(distinct_keys)

        attribute_keys = np.concatenate(key_parts)
        weight_attributes, weight_tags = np.divmod(np.concatenate(feature_parts), tag_count)
        weight_offsets = compute_offsets(np.bincount(weight_attributes))
        index = cls(
            encoder, attribute_keys, weight_offsets, weight_tags.astype(np.int32), tag_count
        )
        return index, np.concatenate(count_parts)

    @cached_property
    def weight_attributes(self) -> IntArray:
        """The attribute index of each weight."""
        return np.repeat(np.arange(len(self.attribute_keys)), np.diff(self.weight_offsets))

    def look_up_attributes(self, keys: IntArray) -> Int32Array:
        """Return the attribute index of each key in a 2-D array, or ABSENT if it has no weights."""
        return kernels.look_up_keys(keys, self.attribute_keys, self._hash_table)

    def describe_attribute(self, attribute: int) -> str:
        """Return the text of the attribute with this index, such as "word[0] = pump"."""
        return self.encoder.describe_key(self.attribute_keys[attribute])

    def iter_blocks(self, keys: IntArray, sentence_offsets: IntArray) -> Iterator[SentenceBlock]:
        """Yield the sentences in blocks whose scores fit in the CPU cache."""
        tokens_per_block = _SCORES_PER_BLOCK // self.padded_tag_count
        for start, end in pairwise(find_batch_boundaries(sentence_offsets, tokens_per_block)):
            yield self.build_block(keys, sentence_offsets[start : end + 1])

    def build_block(self, keys: IntArray, sentence_offsets: IntArray) -> SentenceBlock:
        """Index the sentences that `sentence_offsets` delimits among the columns of `keys`."""
        start = int(sentence_offsets[0])
        end = int(sentence_offsets[-1])
        limits.check_sentence_length(end - start, self.padded_tag_count)

        attributes = self.look_up_attributes(np.ascontiguousarray(keys[:, start:end]))
        index_arrays = kernels.build_index_arrays(
            attributes,
            self._dense_row_indices,
            self.weight_offsets,
            self.weight_tags,
            self.padded_tag_count,
        )
        return SentenceBlock(slice(start, end), sentence_offsets - start, index_arrays)

    def allocate_dense_rows(self) -> FloatArray:
        """Return a flat, aligned array of zeros, with a row for each dense attribute."""
        rows: FloatArray = allocate_aligned(self._dense_row_count, self.padded_tag_count).ravel()
        rows[:] = 0
        return rows

    def build_dense_rows(self, weights: FloatArray) -> FloatArray:
        """Return the flat array of dense rows, filled from `weights`."""
        rows = self.allocate_dense_rows()
        rows[self._dense_positions] = weights[self._dense_weight_indices]
        return rows

    def copy_from_dense_rows(self, rows: FloatArray, output: FloatArray) -> None:
        """Copy the entries of dense `rows` to `output`, which is indexed like the weights."""
        output[self._dense_weight_indices] = rows[self._dense_positions]


def find_batch_boundaries(sentence_offsets: IntArray, tokens_per_batch: int) -> list[int]:
    """Return the sentence indices that delimit batches of about `tokens_per_batch` tokens.

    The first is 0, and the last is the sentence count.
    """
    token_boundaries = np.arange(0, sentence_offsets[-1], tokens_per_batch)
    boundaries = np.searchsorted(sentence_offsets, token_boundaries)
    return sorted({0, *boundaries.tolist(), len(sentence_offsets) - 1})


def _build_hash_table(keys: IntArray) -> Int32Array:
    """Return a hash table of the indices of `keys`, with a load factor below 1/4."""
    hash_table = np.full(4 << len(keys).bit_length(), ABSENT, np.int32)
    kernels.fill_hash_table(keys, hash_table)
    return hash_table
