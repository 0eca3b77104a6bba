"""The linear opinion pool, against closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bnstudio as bn
from bnstudio.core.elicitation.opinion_pool import pool_opinions
from bnstudio.core.elicitation.parameter_tables import build_parameter_table
from bnstudio.core.errors import BnError
from bnstudio.core.model import unreviewed_rows

UNANSWERED = [np.nan, np.nan]


@pytest.fixture
def network():
    network = bn.add_node(bn.Network(), "Rain", table=[0.2, 0.8])
    return bn.add_node(network, "Wet", parents=["Rain"], table=[[0.9, 0.1], [0.1, 0.9]])


def build_assessments(node_name, **rows_by_expert):
    return {expert: {node_name: np.array(rows, float)} for expert, rows in rows_by_expert.items()}


@pytest.mark.parametrize(("weights", "expected"), [(None, 0.4), ([3, 1], 0.3), ([0.1, 0.3], 0.5)])
def test_pooled_row_is_the_weighted_mean(network, weights, expected):
    assessments = build_assessments("Rain", A=[[0.2, 0.8]], B=[[0.6, 0.4]])

    result = pool_opinions(network, assessments, weights)

    assert_allclose(result.network["Rain"].cpt.rows, [[expected, 1 - expected]])


def test_weights_are_normalised_over_the_experts_who_answered_a_row(network):
    assessments = build_assessments(
        "Wet", A=[[1, 0], [0.2, 0.8]], B=[[0.5, 0.5], [0.6, 0.4]], C=[[0, 1], UNANSWERED]
    )

    result = pool_opinions(network, assessments, [1, 3, 6])

    assert_allclose(result.network["Wet"].cpt.rows, [[0.25, 0.75], [0.5, 0.5]])


def test_expert_who_omits_a_node_does_not_affect_it(network):
    assessments = build_assessments("Rain", A=[[0.7, 0.3]]) | {"B": {}}

    result = pool_opinions(network, assessments)

    assert result.network["Rain"].cpt.rows.tolist() == [[0.7, 0.3]]
    assert result.network["Wet"] == network["Wet"]


def test_unanswered_row_keeps_its_values_and_stays_unreviewed(network):
    network = network.with_nodes(replace(network["Wet"], unreviewed_mask=unreviewed_rows.ALL))

    result = pool_opinions(network, build_assessments("Wet", A=[[0.9, 0.1], UNANSWERED]))

    table = build_parameter_table(result.network, "Wet")
    assert table.rows.tolist() == [[0.9, 0.1], [0.1, 0.9]]
    assert table.unreviewed_flags.tolist() == [False, True]
    assert result.describe() == "Took 1 row from 1 workbook."


def test_unanimous_row_has_no_rounding_error(network):
    rows = [[0.1, 0.9]]

    result = pool_opinions(network, build_assessments("Rain", A=rows, B=rows, C=rows))

    assert result.network["Rain"].cpt.rows.tolist() == rows
    assert result.disagreements == []


def test_disagreements_are_listed_by_decreasing_distance(network):
    assessments = build_assessments(
        "Wet", A=[[0.9, 0.1], [0.1, 0.9]], B=[[0.8, 0.2], [0.5, 0.5]], C=[[1, 0], UNANSWERED]
    )

    result = pool_opinions(network, assessments)

    assert result.describe() == "Took 2 rows from 3 workbooks. They differ on 2."
    assert result.column_headers == ["Node", "Row", "Differ by", "A", "B", "C"]
    assert [row.format_cells(result.expert_names) for row in result.disagreements] == [
        ["Wet", "no", "40%", "0.1, 0.9", "0.5, 0.5", ""],
        ["Wet", "yes", "20%", "0.9, 0.1", "0.8, 0.2", "1, 0"],
    ]


def test_utility_distance_is_relative_to_the_range_of_the_answers(network):
    network = bn.add_utility(network, "Profit", ["Rain"])

    result = pool_opinions(network, build_assessments("Profit", A=[[-100], [300]], B=[[0], [300]]))

    assert_allclose(build_parameter_table(result.network, "Profit").rows, [[-50], [300]])
    assert [(row.row, row.distance) for row in result.disagreements] == [(0, 0.25)]


def test_node_without_a_parameter_table_is_skipped(network):
    network = bn.add_decision(network, "Cover")

    result = pool_opinions(network, build_assessments("Cover", A=[[1, 0]]))

    assert result.row_count == 0
    assert result.network["Cover"] == network["Cover"]


@pytest.mark.parametrize("weights", [[1], [1, 1, 1], [1, 0], [1, -1], [1, np.inf], [1, np.nan]])
def test_invalid_weights_are_rejected(network, weights):
    assessments = build_assessments("Rain", A=[[0.2, 0.8]], B=[[0.6, 0.4]])

    with pytest.raises(BnError, match="one weight, above 0"):
        pool_opinions(network, assessments, weights)
