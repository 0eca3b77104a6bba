"""Kernels that count a family's cases and score the families that differ from it by one parent.

A family is an array of variable indices: the parents, then the child. Its counts are a flat array
in C order over those variables, so N[j, k] is the count of parent configuration j and child state
k. `codes` has the shape (variables, cases). An empty `weights` means that every weight is 1.
Nothing here checks bounds.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnstudio.core.data.encoding import StateCodes
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray
from bnstudio.core.utils.jit.intrinsics import count_set_bits
from bnstudio.core.utils.jit.kernel import inline_kernel, kernel

type BitSets = NDArray[np.uint64]
"""Sets of cases. The last axis has one bit for each case, in 64-bit words."""

# The values of `score_kind`. `_score_counts` has their formulas.
PENALISED_LIKELIHOOD = 0
BDEU = 1
K2 = 2

_MAX_FAMILY_CELLS = 1_000_000
# Bit sets cost a pass over the words for each cell, so larger families are counted case by case.
_MAX_BIT_SET_CELLS = 400


@kernel
def accumulate_family_counts(
    codes: StateCodes,
    weights: FloatArray,
    family: IntArray,
    cardinalities: IntArray,
    counts: FloatArray,
) -> None:
    """Add each case's weight to N[j, k] in `counts`, unless a value of `family` is missing."""
    cell_indices = _compute_cell_indices(codes, family, cardinalities)
    for case in range(len(cell_indices)):
        if cell_indices[case] >= 0:
            counts[cell_indices[case]] += weights[case] if len(weights) else 1.0


@kernel
def score_neighbouring_families(
    codes: StateCodes,
    weights: FloatArray,
    state_bit_sets: BitSets,
    state_offsets: IntArray,
    cardinalities: IntArray,
    family: IntArray,
    candidate_mask: BoolArray,
    score_kind: int,
    hyperparameter: float,
    weight_scale: float,
) -> FloatArray:
    """Score `family`, and the families that have one parent fewer or one more.

    The cases must be complete. Row `state_offsets[v] + s` of `state_bit_sets` is the set of cases
    in which variable v has state s; it is unused if there are `weights`. The last three parameters
    are those of `_score_counts`.

    Returns
    -------
    FloatArray
        Shape (variables,). The child's entry is the score of `family` itself, a parent's is the
        score without it, and that of a variable in `candidate_mask` is the score with it as a
        further parent. Other entries, and those of families that are too large, are -inf.
    """
    child = family[-1]
    scores = np.full(len(cardinalities), -np.inf)
    state_count = cardinalities[child]
    cell_count = 1
    for variable in family:
        cell_count *= cardinalities[variable]

    # Exactly one of the two representations is used. The other gets an empty input, so that its
    # loops below do not run.
    use_bit_sets = len(weights) == 0 and cell_count <= _MAX_BIT_SET_CELLS
    bit_set_count = cell_count if use_bit_sets else 0
    cell_bit_sets = _build_cell_bit_sets(
        state_bit_sets, state_offsets, family if use_bit_sets else family[:0]
    )
    cell_indices = _compute_cell_indices(
        codes[:, :0] if use_bit_sets else codes[:, :], family, cardinalities
    )

    counts = np.zeros(cell_count)
    for cell in range(bit_set_count):
        counts[cell] = _count_intersection(cell_bit_sets[cell], cell_bit_sets[cell])
    for case in range(len(cell_indices)):
        counts[cell_indices[case]] += weights[case] if len(weights) else 1.0
    scores[child] = _score_counts(counts, state_count, score_kind, hyperparameter, weight_scale)

    # Remove each parent, by summing over its axis.
    stride = cell_count
    for parent in family[:-1]:
        stride //= cardinalities[parent]
        reduced_counts = np.zeros(cell_count // cardinalities[parent])
        for cell in range(cell_count):
            outer_index = cell // (stride * cardinalities[parent])
            reduced_counts[outer_index * stride + cell % stride] += counts[cell]
        scores[parent] = _score_counts(
            reduced_counts, state_count, score_kind, hyperparameter, weight_scale
        )

    # Add each candidate, as the first axis.
    for candidate, cardinality in enumerate(cardinalities):
        if not candidate_mask[candidate] or scores[candidate] > -np.inf:
            continue
        if cell_count * cardinality > _MAX_FAMILY_CELLS:
            continue

        extended_counts = np.zeros(cardinality * cell_count)
        for cell in range(bit_set_count):
            # The count of the candidate's last state follows by subtraction.
            remainder = counts[cell]
            for state in range(cardinality - 1):
                if remainder:
                    count = _count_intersection(
                        cell_bit_sets[cell], state_bit_sets[state_offsets[candidate] + state]
                    )
                    extended_counts[state * cell_count + cell] = count
                    remainder = remainder - count
            extended_counts[(cardinality - 1) * cell_count + cell] = remainder
        for case in range(len(cell_indices)):
            extended_cell = codes[candidate, case] * cell_count + cell_indices[case]
            extended_counts[extended_cell] += weights[case] if len(weights) else 1.0
        scores[candidate] = _score_counts(
            extended_counts, state_count, score_kind, hyperparameter, weight_scale
        )
    return scores


@inline_kernel
def _score_counts(
    counts: FloatArray,
    state_count: int,
    score_kind: int,
    hyperparameter: float,
    weight_scale: float,
) -> float:
    """Return the score of a family with N = `counts` * `weight_scale`.

    N has q rows of r = `state_count` cells, and N[j] is the sum of row j.

    `PENALISED_LIKELIHOOD`, with a penalty of `hyperparameter` for each free parameter, is::

        sum_jk N[j, k] * log(N[j, k] / N[j]) - hyperparameter * q * (r - 1)

    `BDEU`, with a = hyperparameter / (q * r), and `K2`, with a = 1, are::

        sum_j (lgamma(a * r) - lgamma(N[j] + a * r) + sum_k (lgamma(N[j, k] + a) - lgamma(a)))
    """
    pseudo_count = hyperparameter / len(counts) if score_kind == BDEU else 1.0
    score = 0.0
    if score_kind == PENALISED_LIKELIHOOD:
        score = -hyperparameter * (len(counts) // state_count) * (state_count - 1)

    for row_start in range(0, len(counts), state_count):
        row_sum = 0.0
        for cell in range(row_start, row_start + state_count):
            count = counts[cell] * weight_scale
            if count > 0:
                row_sum += count
                if score_kind == PENALISED_LIKELIHOOD:
                    score += count * math.log(count)
                else:
                    score += math.lgamma(count + pseudo_count) - math.lgamma(pseudo_count)

        if row_sum > 0 and score_kind == PENALISED_LIKELIHOOD:
            score -= row_sum * math.log(row_sum)
        elif row_sum > 0:
            score += math.lgamma(pseudo_count * state_count) - math.lgamma(
                row_sum + pseudo_count * state_count
            )
    return score


@inline_kernel
def _compute_cell_indices(codes: Any, family: IntArray, cardinalities: IntArray) -> IntArray:
    """Return each case's index in the counts of `family`, or -1 if it has a missing value."""
    cell_indices = np.zeros(codes.shape[1], np.int64)
    for variable in family:
        for case in range(len(cell_indices)):
            code = codes[variable, case]
            is_missing = code < 0 or cell_indices[case] < 0
            cell_indices[case] = (
                -1 if is_missing else cell_indices[case] * cardinalities[variable] + code
            )
    return cell_indices


@inline_kernel
def _build_cell_bit_sets(
    state_bit_sets: BitSets, state_offsets: IntArray, family: IntArray
) -> BitSets:
    """Return the set of cases in each cell of `family`, with the shape (cells, words)."""
    cell_bit_sets = np.full((1, state_bit_sets.shape[1]), ~np.uint64(0))
    for variable in family:
        offset = state_offsets[variable]
        cardinality = state_offsets[variable + 1] - state_offsets[variable]
        split_bit_sets = np.empty(
            (len(cell_bit_sets) * cardinality, state_bit_sets.shape[1]), np.uint64
        )
        for cell in range(len(split_bit_sets)):
            cell_cases = cell_bit_sets[cell // cardinality]
            state_cases = state_bit_sets[offset + cell % cardinality]
            intersection = split_bit_sets[cell]
            for word in range(len(intersection)):
                intersection[word] = cell_cases[word] & state_cases[word]
        cell_bit_sets = split_bit_sets
    return cell_bit_sets


@inline_kernel
def _count_intersection(first: BitSets, second: BitSets) -> float:
    """Return the number of cases that are in both sets, each of shape (words,)."""
    count = 0
    for word in range(len(first)):
        count += count_set_bits(first[word] & second[word])
    return float(count)
