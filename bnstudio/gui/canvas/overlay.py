"""The state that the canvas displays on top of the diagram: evidence, results and selection."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field

from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.hybrid.densities import Density
from bnstudio.core.inference.methods import get_method_title
from bnstudio.core.inference.temporal.posterior import PosteriorKind, TemporalPosterior
from bnstudio.core.model.evidence import Do, Evidence, Observed
from bnstudio.core.model.node import Node
from bnstudio.core.reports.result_view import CanvasHighlights
from bnstudio.core.utils.formatting import format_compact_number, format_percent
from bnstudio.gui.state.selection import SelectionKey

NO_VALUE_TEXT = "–"

_CERTAINTY_THRESHOLD = 1 - 1e-9


@dataclass(frozen=True)
class CanvasOverlay:
    """Everything that the items paint, other than the network and its diagram.

    Attributes
    ----------
    evidence
        The findings of the displayed time slice, by node name.
    beliefs
        The latest result of inference, which may predate some edits of the network.
    previous_beliefs
        The result before that, which is marked for comparison.
    scenario_beliefs
        The results that are painted as additional bars, by scenario name.
    explanation_states
        The state to mark in each node, by node name. `explanation_caption` is its legend entry.
    error_keys
        The nodes and arcs of a cycle that was refused.
    conflicting_nodes
        The names of the nodes whose findings are jointly impossible.
    temporal_posterior
        The result for a dynamic Bayesian network, of which `beliefs` is slice `slice_index`.
    highlights
        The tags, arcs and intervals of an analysis.
    """

    evidence: Evidence = field(default_factory=dict)
    beliefs: Beliefs | None = None
    previous_beliefs: Beliefs | None = None
    has_stale_beliefs: bool = False
    scenario_beliefs: Mapping[str, Beliefs] = field(default_factory=dict)
    explanation_states: Mapping[str, str] = field(default_factory=dict)
    explanation_caption: str = ""
    selected_keys: Set[SelectionKey] = frozenset()
    error_keys: Set[SelectionKey] = frozenset()
    conflicting_nodes: Set[str] = frozenset()
    temporal_posterior: TemporalPosterior | None = None
    slice_index: int = 0
    posterior_kind: PosteriorKind = "smoothed"
    highlights: CanvasHighlights = field(default_factory=CanvasHighlights)

    def format_state_values(self, node: Node) -> list[str]:
        """Return each state's probability as text or, for a decision, its expected utility.

        An approximate probability, even one of 0, starts with "≈" unless it is shown as a bound.
        """
        probabilities = get_state_probabilities(self.beliefs, node)
        if self.beliefs is None or probabilities is None:
            return [NO_VALUE_TEXT] * len(node.states)

        if node.kind == "decision":
            utilities = self.get_option_utilities(node)
            return [
                format_compact_number(utilities[state]) if state in utilities else NO_VALUE_TEXT
                for state in node.states
            ]

        texts = [format_percent(probability) for probability in probabilities]
        if self.beliefs.exact or isinstance(self.evidence.get(node.name), Observed | Do):
            return texts
        return [text if text.startswith(("<", ">")) else f"≈{text}" for text in texts]

    def get_option_utilities(self, decision: Node) -> Mapping[str, float]:
        """Return the expected utility of each option of `decision` for which it is known."""
        name = _find_result_name(self.beliefs, decision)
        if name is None or self.beliefs is None or not self.beliefs.decisions:
            return {}
        return self.beliefs.decisions.options.get(name, {})

    def find_best_option_index(self, node: Node) -> int | None:
        """Return the index of the option of a decision that has the highest expected utility.

        The result is None for other nodes, for stale beliefs, if all options are equal, and if
        the optimal choice depends on future observations.
        """
        if node.kind != "decision" or self.has_stale_beliefs:
            return None
        utilities = self.get_option_utilities(node)
        if len(set(utilities.values())) < 2:
            return None

        if node.name not in self.evidence:
            probabilities = get_state_probabilities(self.beliefs, node)
            if not probabilities or max(probabilities) <= _CERTAINTY_THRESHOLD:
                return None
        best_option = max(utilities, key=utilities.__getitem__)
        return node.states.index(best_option)

    def get_expected_utility(self, node: Node) -> float | None:
        """Return the expected value of a utility node, or None if it is not available."""
        if self.beliefs is None or not self.beliefs.decisions:
            return None
        queried_node = self.beliefs.network.nodes_by_id.get(node.id)
        if queried_node is None:
            return None
        return self.beliefs.decisions.utilities.get(queried_node.name)

    def get_credible_intervals(self, node: Node) -> list[tuple[float, float]]:
        """Return each state's (low, high) interval from `highlights`, or [] if it has none."""
        bounds = self.highlights.intervals.get(node.name)
        if node.kind != "chance" or not bounds:
            return []
        return list(zip(*bounds, strict=True))

    def get_temporal_node_name(self, node: Node) -> str | None:
        """Return the name of `node` in `temporal_posterior`, or None if it has no result there."""
        return _find_result_name(self.beliefs, node) if self.temporal_posterior else None

    def has_definition_error(self, node: Node) -> bool:
        """Return whether the definition of `node`, or of its transition model, is invalid.

        An invalid CPT row is known at once. An error in another definition, such as a formula, is
        known only after inference has evaluated it.
        """
        if node.definition.invalid_row_indices:
            return True
        if node.transition and node.transition.definition.invalid_row_indices:
            return True
        if node.has_cpt or self.beliefs is None:
            return False
        return node.name in self.beliefs.definition_errors

    def build_legend_entries(self) -> list[tuple[int | None, str]]:
        """Return the legend as (series index, text) pairs. The index is None for a mere caption."""
        entries: list[tuple[int | None, str]] = []
        if self.beliefs is not None:
            if not self.beliefs.exact:
                entries.append((None, f"≈ Approximate: {get_method_title(self.beliefs.method)}"))
            if decisions := self.beliefs.decisions:
                entries.append((None, f"Expected utility {decisions.expected_utility:,.6g}"))

        if self.temporal_posterior:
            is_forecast = 0 < self.temporal_posterior.known <= self.slice_index
            kind = "forecast" if is_forecast else self.posterior_kind
            entries.append((None, f"Slice {self.slice_index:,}, {kind}"))

        if self.scenario_beliefs:
            entries.append((0, "Current evidence"))
            for series_index, (name, beliefs) in enumerate(self.scenario_beliefs.items(), start=1):
                entries.append((series_index, name if beliefs.exact else f"{name} (approximate)"))

        if self.explanation_states:
            entries.append((None, f"◆ {self.explanation_caption}"))
        if self.highlights.caption:
            entries.append((None, self.highlights.caption))
        return entries


def get_state_probabilities(beliefs: Beliefs | None, node: Node) -> list[float] | None:
    """Return the posterior of a discrete `node`, or None if `beliefs` has none that fits it."""
    name = _find_result_name(beliefs, node)
    if beliefs is None or name is None or not node.states:
        return None
    probabilities: list[float] = beliefs.get_marginal(name).tolist()
    return probabilities


def get_posterior_density(beliefs: Beliefs | None, node: Node) -> Density | None:
    """Return the posterior density of `node`, or None if `beliefs` has none that fits it."""
    name = _find_result_name(beliefs, node)
    if beliefs is None or name is None:
        return None
    return beliefs.densities.get(name)


def get_sampling_intervals(beliefs: Beliefs | None, node: Node) -> list[tuple[float, float]]:
    """Return each state's 95% (low, high) interval, or [] unless `beliefs` came from sampling."""
    name = _find_result_name(beliefs, node)
    if beliefs is None or name is None:
        return []
    bounds = beliefs.interval(name)
    return list(zip(*bounds, strict=True)) if bounds else []


def _find_result_name(beliefs: Beliefs | None, node: Node) -> str | None:
    """Return the name that `node` had when `beliefs` was computed, which may predate a rename.

    The result is None if the node has no posterior there, or if its states have changed since.
    """
    if beliefs is None:
        return None
    queried_node = beliefs.network.nodes_by_id.get(node.id)
    if queried_node and queried_node.states == node.states and queried_node.name in beliefs:
        return queried_node.name
    return None
