"""The default search, compared with exhaustive search."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnstudio as bn
from tests.support import build_random_network


def compute_family_bic(frame, child, parents):
    counts = frame.groupby([*parents, child]).size()
    totals = counts.groupby(level=list(parents)).transform("sum") if parents else len(frame)
    row_count = math.prod(frame[parent].nunique() for parent in parents)
    parameter_count = row_count * (frame[child].nunique() - 1)
    return (counts * np.log(counts / totals)).sum() - parameter_count * math.log(len(frame)) / 2


def compute_optimal_bic(frame):
    """Return the highest BIC of any DAG, by enumerating the orders of the columns."""
    scores_by_child = {child: {} for child in frame}
    for child, scores in scores_by_child.items():
        for parent_count in range(len(frame.columns)):
            for parents in itertools.combinations(frame.columns.drop(child), parent_count):
                scores[frozenset(parents)] = compute_family_bic(frame, child, parents)

    def score_best_family(child, predecessors):
        scores = scores_by_child[child]
        return max(score for parents, score in scores.items() if parents <= predecessors)

    def score_order(order):
        return sum(score_best_family(child, set(order[:i])) for i, child in enumerate(order))

    return max(map(score_order, itertools.permutations(frame)))


@pytest.mark.parametrize("seed", range(6))
def test_search_finds_optimal_graph_on_four_variables(seed):
    network = build_random_network(seed, node_count=4, zero_fraction=0)
    frame = pd.DataFrame(bn.sample(network, 800, seed=seed))
    weighted_frame = frame.value_counts().reset_index(name="NumCases")
    expected = compute_optimal_bic(frame)
    assert bn.learn(frame).score == approx(expected)
    assert bn.learn(weighted_frame).score == approx(expected)
