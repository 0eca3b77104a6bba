"""Kernels for collaborative filtering: neighbourhood prediction and matrix factorisation."""

import math

import numpy as np

from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.jit.kernel import kernel

type CSRArrays = tuple[IntArray, IntArray, FloatArray]
"""The row offsets, column indices and values of a matrix in compressed sparse row form."""

PEARSON_SIMILARITY = 0
PRODUCT_SIMILARITY = 1
SHRUNK_PEARSON_SIMILARITY = 2

_SHRINKAGE = 100.0
_SHRUNK_PRIOR_WEIGHT = 0.1
_MIN_SQUARED_NORM = 1e-18  # Below this, a row counts as constant and its similarity as undefined.

# The columns of `sums` in `compute_similarities`. The shrunk measure uses only the first four.
_COUNT = 0
_SUM_AB = 1
_SUM_AA = 2  # Holds Σa²b² for PRODUCT_SIMILARITY.
_SUM_BB = 3
_SUM_A = 4
_SUM_B = 5
_SHRUNK_SUM_COUNT = 4
SUM_COUNT = 6


@kernel
def compute_similarities(
    row: int,
    matrix: CSRArrays,
    transpose: CSRArrays,
    measure: int,
    sums: FloatArray,
    similarities: FloatArray,
) -> None:
    """Fill `similarities` with the similarity of `row` to each row of `matrix`.

    Let a and b be the values of the two rows in the n columns that both have.

        PEARSON_SIMILARITY = Σab / √(Σa² Σb²)
        PRODUCT_SIMILARITY = Σab / √(Σa²b²)
        SHRUNK_PEARSON_SIMILARITY = Σab / √(Σa² Σb²) * (n − 1) / (n − 1 + 100)

    The first two centre a and b on their means over those columns. A similarity is 0 where it is
    undefined, and for `row` itself. `sums` is a scratch array of shape (rows, SUM_COUNT).
    """
    row_offsets, column_indices, values = matrix
    column_offsets, row_indices, transpose_values = transpose
    is_shrunk = measure == SHRUNK_PEARSON_SIMILARITY
    sums[:] = 0

    # In the inner loops, unsigned indices spare numba's test for a negative index.
    if not is_shrunk:
        for i in range(row_offsets[row], row_offsets[row + 1]):
            column = column_indices[i]
            value = values[i]
            for j in range(
                np.uint64(column_offsets[column]), np.uint64(column_offsets[column + 1])
            ):
                other_row = np.uint64(row_indices[j])
                sums[other_row, _COUNT] += 1
                sums[other_row, _SUM_A] += value
                sums[other_row, _SUM_B] += transpose_values[j]

    for i in range(row_offsets[row], row_offsets[row + 1]):
        column = column_indices[i]
        value = values[i]
        for j in range(np.uint64(column_offsets[column]), np.uint64(column_offsets[column + 1])):
            other_row = np.uint64(row_indices[j])
            a = value
            b = transpose_values[j]
            if is_shrunk:
                sums[other_row, _COUNT] += 1
            else:
                a -= sums[other_row, _SUM_A] / sums[other_row, _COUNT]
                b -= sums[other_row, _SUM_B] / sums[other_row, _COUNT]
            sums[other_row, _SUM_AB] += a * b
            sums[other_row, _SUM_AA] += a * a * b * b if measure == PRODUCT_SIMILARITY else a * a
            sums[other_row, _SUM_BB] += b * b

    for i in range(len(similarities)):
        squared_norm = sums[i, _SUM_AA]
        if measure != PRODUCT_SIMILARITY:
            squared_norm *= sums[i, _SUM_BB]
        count = sums[i, _COUNT]
        scale = (count - 1) / (count - 1 + _SHRINKAGE) if is_shrunk else 1.0
        if squared_norm > _MIN_SQUARED_NORM:
            similarities[i] = scale * sums[i, _SUM_AB] / math.sqrt(squared_norm)
        else:
            similarities[i] = 0.0
    similarities[row] = 0


@kernel
def compute_weighted_deviations(
    query_rows: IntArray,
    query_columns: IntArray,
    matrix: CSRArrays,
    transpose: CSRArrays,
    measure: int,
    max_neighbours: int,
) -> FloatArray:
    """Predict the entry of `matrix` at each query (r, c) from the rows s that have column c.

        prediction = Σ similarity(r, s) * matrix[s, c] / Σ |similarity(r, s)|

    The sums are over the `max_neighbours` rows with the largest |similarity|, and any that tie with
    the last. The result is NaN if there are none. The shrunk measure uses only positive
    similarities, and adds 0.1 to the denominator, which shrinks a weakly supported prediction to 0.

    Similarities are recomputed whenever the row changes, so sort the queries by row.
    """
    column_offsets, row_indices, transpose_values = transpose
    row_count = len(matrix[0]) - 1
    is_shrunk = measure == SHRUNK_PEARSON_SIMILARITY
    prior_weight = _SHRUNK_PRIOR_WEIGHT if is_shrunk else 0.0

    sums = np.empty((row_count, _SHRUNK_SUM_COUNT if is_shrunk else SUM_COUNT))
    similarities = np.empty(row_count)
    strengths = np.empty(row_count)
    predictions = np.full(len(query_rows), np.nan)

    for query in range(len(query_rows)):
        if query == 0 or query_rows[query] != query_rows[query - 1]:
            compute_similarities(query_rows[query], matrix, transpose, measure, sums, similarities)
        start = column_offsets[query_columns[query]]
        end = column_offsets[query_columns[query] + 1]

        # Collect the positive strengths without a branch, and find the least that qualifies.
        candidate_count = 0
        for i in range(start, end):
            similarity = similarities[row_indices[i]]
            strengths[candidate_count] = similarity if is_shrunk else abs(similarity)
            candidate_count += strengths[candidate_count] > 0
        min_strength = 0.0
        if candidate_count > max_neighbours:
            rank = candidate_count - max_neighbours
            min_strength = np.partition(strengths[:candidate_count], rank)[rank]

        weighted_sum = 0.0
        total_strength = 0.0
        for i in range(start, end):
            similarity = similarities[row_indices[i]]
            strength = similarity if is_shrunk else abs(similarity)
            if strength > 0 and strength >= min_strength:
                weighted_sum += similarity * transpose_values[i]
                total_strength += strength
        if total_strength:
            predictions[query] = weighted_sum / (total_strength + prior_weight)
    return predictions


@kernel
def update_factors(
    matrix: CSRArrays,
    row_factors: FloatArray,
    column_factors: FloatArray,
    penalties: FloatArray,
    constant_factor: int,
) -> None:
    """Update `row_factors` in place, by one pass of coordinate descent for each row r.

        loss(r) = Σ (matrix[r, c] − row_factors[r] · column_factors[c])² over the stored columns c
                  + Σ penalties[k] * row_factors[r, k]² over the factors k

    The factors have shapes (rows, factors) and (columns, factors), and `penalties` must be
    positive. The factor with index `constant_factor` is not updated: it stays at 1, to multiply the
    bias of the column.
    """
    row_offsets, column_indices, values = matrix
    factor_count = row_factors.shape[1]
    max_row_length = np.diff(row_offsets).max()
    # The factors of one row's columns, transposed so that the inner loops are contiguous.
    gathered_factors = np.empty((factor_count, max_row_length))
    residuals = np.empty(max_row_length)

    for row in range(len(row_factors)):
        start = row_offsets[row]
        row_length = row_offsets[row + 1] - start
        for i in range(row_length):
            column = column_indices[start + i]
            residual = values[start + i]
            for k in range(factor_count):
                gathered_factors[k, i] = column_factors[column, k]
                residual -= row_factors[row, k] * column_factors[column, k]
            residuals[i] = residual

        for k in range(factor_count):
            if k == constant_factor:
                continue
            squared_norm = 0.0
            inner_product = 0.0
            for i in range(row_length):
                squared_norm += gathered_factors[k, i] ** 2
                inner_product += gathered_factors[k, i] * residuals[i]

            negative_gradient = inner_product - penalties[k] * row_factors[row, k]
            step = negative_gradient / (penalties[k] + squared_norm)
            row_factors[row, k] += step
            for i in range(row_length):
                residuals[i] -= step * gathered_factors[k, i]
