"""Kernels that map tokens to attributes, weights to emission scores, and marginals to counts.

An attribute is a template with values for its terms, such as word[0]=pump, and is identified by an
integer key. A feature is a pair of an attribute and a tag, and has one weight.

An attribute with many features is dense: its weights are copied into a row with an entry for every
tag, so that they can be added with vector instructions. The others are sparse, and their weights
are added one at a time. No kernel checks bounds.
"""

import numpy as np
from numpy.typing import NDArray

from bnstudio.core.utils.array_types import FloatArray, IntArray, OffsetArray
from bnstudio.core.utils.jit.intrinsics import LANE_COUNT, load_vector, store_vector
from bnstudio.core.utils.jit.kernel import inline_kernel, kernel, tiered_kernel
from bnstudio.core.utils.simd import allocate_aligned

type Int32Array = NDArray[np.int32]

type IndexArrays = tuple[OffsetArray, OffsetArray, OffsetArray, OffsetArray]
"""The result of `build_index_arrays`."""

ABSENT = -1
"""The value of a code, key or index that does not exist."""

_HASH_MULTIPLIER = 0x9E3779B97F4A7C15  # 2⁶⁴ divided by the golden ratio.
_HASH_SHIFT = 33  # Keeps the top 31 bits of the product.


@tiered_kernel(lambda codes, terms: 2 * len(codes) * len(terms))
def compute_attribute_keys(
    codes: Int32Array,
    sentence_offsets: IntArray,
    terms: IntArray,
    term_offsets: IntArray,
    key_offsets: IntArray,
) -> IntArray:
    """Return the key of each template's attribute at each token, with shape (templates, tokens).

        keys[t, i] = key_offsets[t] + Σ stride * codes[i + offset, transform]

    The sum is over template t's terms, `terms[term_offsets[t]:term_offsets[t + 1]]`, each a row
    (transform, offset, stride). `codes` has shape (tokens, transforms). A key is ABSENT if a term
    falls outside the sentence or reads an ABSENT code.
    """
    keys = np.empty((len(term_offsets) - 1, sentence_offsets[-1]), np.int64)
    for template in range(len(keys)):
        template_keys = keys[template]
        template_keys[:] = key_offsets[template]
        for term in range(term_offsets[template], term_offsets[template + 1]):
            transform = terms[term, 0]
            offset = terms[term, 1]
            stride = terms[term, 2]
            for sentence in range(len(sentence_offsets) - 1):
                start = sentence_offsets[sentence]
                end = sentence_offsets[sentence + 1]
                for token in range(start, end):
                    is_inside = start <= token + offset < end
                    code = codes[token + offset, transform] if is_inside else ABSENT
                    key = template_keys[token]
                    template_keys[token] = key + code * stride if min(code, key) >= 0 else ABSENT
    return keys


@tiered_kernel(lambda known_keys: 4 * len(known_keys))
def fill_hash_table(known_keys: IntArray, hash_table: Int32Array) -> None:
    """Store the index of each of `known_keys` in an open-addressing hash table.

    `hash_table` must be filled with ABSENT, and its size be a power of two above the key count.
    """
    for index, key in enumerate(known_keys):
        hash_table[_find_slot(key, known_keys, hash_table)] = index


@tiered_kernel(lambda keys: 4 * keys.size)
def look_up_keys(keys: IntArray, known_keys: IntArray, hash_table: Int32Array) -> Int32Array:
    """Return each key's index in `known_keys`, or ABSENT, with shape (templates, tokens)."""
    indices = np.empty(keys.shape, np.int32)
    for template in range(len(keys)):
        for token in range(keys.shape[1]):
            slot = _find_slot(keys[template, token], known_keys, hash_table)
            indices[template, token] = hash_table[slot]
    return indices


@inline_kernel
def _find_slot(key: int, known_keys: IntArray, hash_table: Int32Array) -> int:
    """Return the slot of `key`, or an empty one, by Fibonacci hashing and linear probing."""
    mask = len(hash_table) - 1
    key_hash = (np.uint64(key) * np.uint64(_HASH_MULTIPLIER)) >> np.uint64(_HASH_SHIFT)
    slot = int(np.int64(key_hash)) & mask
    while hash_table[slot] != ABSENT and known_keys[hash_table[slot]] != key:
        slot = (slot + 1) & mask
    return slot


@tiered_kernel(lambda attributes: 6 * attributes.size)
def build_index_arrays(
    attributes: Int32Array,
    dense_row_indices: Int32Array,
    weight_offsets: IntArray,
    weight_tags: Int32Array,
    padded_tag_count: int,
) -> IndexArrays:
    """List the weights that contribute to each emission score.

    `attributes` has shape (templates, tokens), and holds attribute indices or ABSENT.
    `dense_row_indices` has each attribute's dense row, or ABSENT if the attribute is sparse.

    Returns
    -------
    row_starts, token_offsets
        The dense rows of token i begin at `row_starts[token_offsets[i]:token_offsets[i + 1]]` in
        the flat array of rows.
    weight_indices, score_indices
        For each occurrence of a sparse feature, its weight and its index in the flat scores.
    """
    template_count, token_count = attributes.shape
    sparse_capacity = 0
    for attribute in attributes.ravel():
        if attribute != ABSENT and dense_row_indices[attribute] == ABSENT:
            sparse_capacity += weight_offsets[attribute + 1] - weight_offsets[attribute]

    row_starts = np.empty(attributes.size, np.uint32)
    token_offsets = np.zeros(token_count + 1, np.uint32)
    weight_indices = np.empty(sparse_capacity, np.uint32)
    score_indices = np.empty(sparse_capacity, np.uint32)

    dense_count = 0
    sparse_count = 0
    for token in range(token_count):
        for template in range(template_count):
            attribute = attributes[template, token]
            if attribute == ABSENT:
                continue
            if dense_row_indices[attribute] != ABSENT:
                row_starts[dense_count] = dense_row_indices[attribute] * padded_tag_count
                dense_count += 1
                continue
            for weight_index in range(weight_offsets[attribute], weight_offsets[attribute + 1]):
                weight_indices[sparse_count] = weight_index
                score_indices[sparse_count] = token * padded_tag_count + weight_tags[weight_index]
                sparse_count += 1
        token_offsets[token + 1] = dense_count
    return row_starts[:dense_count], token_offsets, weight_indices, score_indices


@tiered_kernel(
    lambda row_starts, weight_indices, base_scores: (
        len(row_starts) * base_scores.shape[1] + len(weight_indices)
    )
)
def compute_emission_scores(
    row_starts: OffsetArray,
    token_offsets: OffsetArray,
    weight_indices: OffsetArray,
    score_indices: OffsetArray,
    dense_weights: FloatArray,
    weights: FloatArray,
    sentence_offsets: IntArray,
    base_scores: FloatArray,
) -> FloatArray:
    """Return the score of each tag at each token, with shape (tokens, padded tags).

        scores[i, y] = base_scores[0, y] + Σ weight(a, y) over the attributes a of token i

    `base_scores` has shape (3, padded tags), a multiple of LANE_COUNT wide. Its row 1 is added at
    the first token of each sentence, and its row 2 at the last. The first four arguments come from
    `build_index_arrays`, and `dense_weights` is the flat array of dense rows.
    """
    token_count = len(token_offsets) - 1
    width = base_scores.shape[1]
    scores: FloatArray = allocate_aligned(token_count, width).ravel()

    for token in range(token_count):
        for first_tag in range(0, width, LANE_COUNT):
            total = load_vector(base_scores, first_tag)
            for i in range(token_offsets[token], token_offsets[token + 1]):
                total += load_vector(dense_weights, row_starts[i] + first_tag)
            store_vector(scores, token * width + first_tag, total)

    for i in range(len(weight_indices)):
        scores[score_indices[i]] += weights[weight_indices[i]]

    for sentence in range(len(sentence_offsets) - 1):
        first_token = sentence_offsets[sentence]
        last_token = sentence_offsets[sentence + 1] - 1
        if first_token <= last_token:
            for tag in range(width):
                scores[first_token * width + tag] += base_scores[1, tag]
                scores[last_token * width + tag] += base_scores[2, tag]
    return scores.reshape(-1, width)


@kernel
def accumulate_feature_counts(
    row_starts: OffsetArray,
    token_offsets: OffsetArray,
    weight_indices: OffsetArray,
    score_indices: OffsetArray,
    dense_counts: FloatArray,
    counts: FloatArray,
    marginals: FloatArray,
) -> None:
    """Add each feature's expected count, by the transpose of `compute_emission_scores`.

        count(a, y) += Σ marginals[i, y] over the tokens i that have attribute a

    `marginals` has shape (tokens, padded tags). Counts of dense attributes go to the flat rows of
    `dense_counts`, and the others to `counts`, which is indexed like the weights.
    """
    width = marginals.shape[1]
    for token in range(len(marginals)):
        for first_tag in range(0, width, LANE_COUNT):
            probabilities = load_vector(marginals, token * width + first_tag)
            for i in range(token_offsets[token], token_offsets[token + 1]):
                start = row_starts[i] + first_tag
                store_vector(dense_counts, start, load_vector(dense_counts, start) + probabilities)

    flat_marginals = marginals.ravel()
    for i in range(len(weight_indices)):
        counts[weight_indices[i]] += flat_marginals[score_indices[i]]
