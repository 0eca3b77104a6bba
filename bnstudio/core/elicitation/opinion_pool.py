"""Combining several experts' assessments by a linear opinion pool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnstudio.core.elicitation.parameter_tables import ParameterTable, build_parameter_table
from bnstudio.core.errors import BnError
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_count

_MIN_TOTAL_WEIGHT = 1e-300  # Avoids 0 / 0 in an unanswered row.
_AGREEMENT_TOLERANCE = 1e-9  # Relative to the range of a node's values.

type ExpertAssessment = Mapping[str, FloatArray]
"""By node name, the rows of its `ParameterTable`. An unanswered row is NaN."""


class Disagreement(NamedTuple):
    """A row on which the experts differ.

    `distance` is the largest difference between two experts in any one probability. For a utility,
    it is relative to the range of all the node's values.
    """

    node: str
    row: int
    condition: str
    distance: float
    answers: dict[str, list[float]]

    def format_cells(self, experts: Sequence[str]) -> list[str]:
        """Format the row as cells under `OpinionPoolResult.column_headers`."""
        answer_texts = (
            ", ".join(f"{value:.3g}" for value in self.answers.get(expert, ()))
            for expert in experts
        )
        return [self.node, self.condition, f"{self.distance:.0%}", *answer_texts]


@dataclass(frozen=True)
class OpinionPoolResult:
    """The pooled network. `disagreements` is sorted by decreasing distance."""

    network: Network
    expert_names: tuple[str, ...]
    row_count: int
    disagreements: list[Disagreement]
    warnings: tuple[str, ...] = ()

    @property
    def column_headers(self) -> list[str]:
        """The header of the table of disagreements."""
        return ["Node", "Row", "Differ by", *self.expert_names]

    def describe(self) -> str:
        """Summarise how many rows were pooled, and on how many the experts differ."""
        rows = format_count(self.row_count, "row")
        workbooks = format_count(len(self.expert_names), "workbook")
        summary = f"Took {rows} from {workbooks}."
        if len(self.expert_names) > 1:
            summary += f" They differ on {len(self.disagreements):,}."
        return summary


def pool_opinions(
    network: Network,
    assessments: Mapping[str, ExpertAssessment],
    weights: Sequence[float] | None = None,
) -> OpinionPoolResult:
    """Set each answered row to the weighted mean of its answers, and mark it as reviewed."""
    expert_names = tuple(assessments)
    expert_weights = np.ones(len(expert_names)) if weights is None else np.array(weights, float)
    are_valid = (expert_weights > 0) & (expert_weights < np.inf)
    if expert_weights.shape != (len(expert_names),) or not are_valid.all():
        raise BnError("Give each workbook one weight, above 0.")

    nodes = []
    row_count = 0
    disagreements = []
    for node in network.node_variants:
        if not any(node.name in assessment for assessment in assessments.values()):
            continue
        table = build_parameter_table(network, node.name)
        if table is None:
            continue

        # The axes are (expert, row, column).
        unanswered = np.full(table.rows.shape, np.nan)
        answers = np.array(
            [assessment.get(node.name, unanswered) for assessment in assessments.values()]
        )
        answer_weights = expert_weights[:, None, None] * ~np.isnan(answers)
        is_answered = answer_weights.any(axis=(0, 2))
        max_answers = np.fmax.reduce(answers)
        spreads = max_answers - np.fmin.reduce(answers)
        weighted_sums = (np.nan_to_num(answers) * answer_weights).sum(axis=0)
        means = weighted_sums / np.maximum(answer_weights.sum(axis=0), _MIN_TOTAL_WEIGHT)
        # A unanimous row is copied, so that averaging adds no rounding error.
        means = np.where(spreads.any(axis=1, keepdims=True), means, max_answers)

        pooled_rows = np.where(is_answered[:, None], means, table.rows)
        nodes.append(table.with_rows(pooled_rows, is_answered)[node.name])
        row_count += int(is_answered.sum())
        disagreements += _find_disagreements(table, expert_names, answers, spreads.max(axis=1))
    disagreements.sort(key=lambda disagreement: -disagreement.distance)
    return OpinionPoolResult(network.with_nodes(*nodes), expert_names, row_count, disagreements)


def _find_disagreements(
    table: ParameterTable, expert_names: Sequence[str], answers: FloatArray, spreads: FloatArray
) -> list[Disagreement]:
    """Return the rows on which the experts differ. `spreads` has the largest difference by row."""
    value_range = 1.0 if table.has_probabilities else np.nanmax(answers) - np.nanmin(answers)
    disagreements = []
    for row in np.flatnonzero(spreads > _AGREEMENT_TOLERANCE * value_range).tolist():
        answers_by_expert = {
            expert: answer.tolist()
            for expert, answer in zip(expert_names, answers[:, row], strict=True)
            if not np.isnan(answer[0])
        }
        condition = ", ".join(table.get_row_labels(row))
        distance = float(spreads[row] / value_range)
        disagreements.append(
            Disagreement(table.node.name, row, condition, distance, answers_by_expert)
        )
    return disagreements
