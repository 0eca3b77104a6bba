"""Attribution of a change in a target to the findings, and to the paths that transmit it.

A finding's contribution is its Shapley value: its marginal effect on the target, averaged over the
orders in which the findings could have been entered. The contributions sum to the whole change.
"""

import itertools
import math
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnstudio.core.analysis.independence import NodePath, find_active_paths
from bnstudio.core.analysis.target_function import (
    estimate_query_budget,
    prefer_exact_inference,
    resolve_target_and_evidence,
)
from bnstudio.core.analysis.targets import Target
from bnstudio.core.errors import EvidenceError
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.engine import Engine
from bnstudio.core.model.d_separation import BayesBall
from bnstudio.core.model.evidence import Evidence, EvidenceLike, as_evidence
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_list
from bnstudio.core.utils.tasks import Progress, Task, run_task, scale_progress

_ROUNDING_TOLERANCE = 1e-12
_PROGRESS_STEP_COUNT = 100  # A single query counts as the first of this many steps.
_PERMUTATION_SEED = 0

_MAX_PATHS = 3
_MAX_PATH_FLOW_RATIO = 5  # A path is omitted if the best one has this many times its flow.

# The summary names this many items of a list, and only contributions of this relative size.
_MAX_SUMMARY_ITEMS = 3
_MIN_SUMMARY_FRACTION = 0.05


class ShapleyContribution(NamedTuple):
    """One finding's contribution to the change in a target.

    Attributes
    ----------
    node : str
        The node whose finding changed.
    finding : str
        A description of the finding that was entered or retracted.
    share : float
        The Shapley value, in the target's units.
    paths : list of tuple of str
        Up to three active paths from `node` to the target, strongest first.
    """

    node: str
    finding: str
    share: float
    paths: list[NodePath]


@dataclass(frozen=True)
class AttributionResult:
    """The result of `explain`.

    Attributes
    ----------
    network : Network
        The network that was analysed.
    target : Target
        The quantity that is explained.
    value_before, value_after : float
        The target under the baseline evidence and under the new evidence.
    contributions : list of ShapleyContribution
        An entry for each finding that changed, largest absolute value first.
    is_exact : bool
        False if the orders of the findings were sampled, or if inference was approximate.
    """

    network: Network
    target: Target
    value_before: float
    value_after: float
    contributions: list[ShapleyContribution]
    is_exact: bool

    def sentence(self) -> str:
        """Summarise the change and its main causes in English.

        Returns
        -------
        str
            Up to three sentences: the change with its main cause, the other findings that acted in
            the same direction, and those that acted against it.
        """
        label = self.target.label
        before_text = self.target.format_value(self.value_before)
        after_text = self.target.format_value(self.value_after)
        change = self.value_after - self.value_before

        if not self.contributions:
            return f"{label} stays at {after_text}: the findings are the same."
        if not any(contribution.share for contribution in self.contributions):
            return f"{label} stays at {after_text}: no finding bears on it."
        if not change:
            return self._describe_causes(f"{label} stays at {after_text}", change)
        if before_text == after_text:
            change_text = self.target.format_change(change)
            return f"{label} stays near {after_text}: it moved by {change_text}."

        verb = "rose" if change > 0 else "fell"
        return self._describe_causes(f"{label} {verb} from {before_text} to {after_text}", change)

    def _describe_causes(self, opening: str, change: float) -> str:
        """Complete the clause `opening` with the notable contributions."""
        min_size = _MIN_SUMMARY_FRACTION * max(abs(entry.share) for entry in self.contributions)
        notable = [entry for entry in self.contributions if abs(entry.share) >= min_size]
        direction = change or notable[0].share
        aligned = [entry for entry in notable if entry.share * direction > 0]
        main, *supporting = aligned or notable[:1]
        opposing = [entry for entry in notable if entry.share * direction < 0 and entry is not main]

        connective = "chiefly because of" if supporting else "because of"
        text = f"{opening}, {connective} {self._format_contributions([main])}"
        mediator_names = main.paths[0][1:-1] if main.paths else ()
        if mediator_names:
            labels = (self.network[name].label for name in mediator_names)
            text += f", by way of {format_list(labels, _MAX_SUMMARY_ITEMS)}"

        sentences = [f"{text}."]
        if supporting:
            sentences.append(f"{self._format_contributions(supporting)} added to that.")
        if opposing:
            sentences.append(f"{self._format_contributions(opposing)} pulled the other way.")
        return " ".join(sentences)

    def _format_contributions(self, contributions: list[ShapleyContribution]) -> str:
        texts = (
            f"{contribution.finding} ({self.target.format_change(contribution.share)})"
            for contribution in contributions
        )
        return format_list(texts, _MAX_SUMMARY_ITEMS)


def explain(
    engine: Engine,
    target: str,
    state: str | None = None,
    evidence: EvidenceLike | None = None,
    before: EvidenceLike | None = None,
) -> AttributionResult:
    """Attribute the change in a target between two sets of evidence to the individual findings.

    Each finding gets its Shapley value. With many findings, or on a large network, the values are
    estimated from a seeded sample of orders.

    Parameters
    ----------
    engine : Engine
        The engine of the network to analyse. Exact inference is preferred whatever its method.
    target : str
        The name of the target node.
    state : str, optional
        The state whose probability is explained. By default, the target is the mean of a numeric
        node, the expected utility for a decision or a utility node, or else the probability of
        the node's most severe state.
    evidence : mapping, optional
        The new findings, by node name.
    before : mapping, optional
        The baseline findings. By default there are none.

    Returns
    -------
    AttributionResult
        The target's two values, and contributions that sum to their difference.

    Raises
    ------
    ModelError
        If the target is unknown, or depends on an invalid definition.
    EvidenceError
        If `evidence` or `before` is invalid or impossible.
    """
    return run_task(attribute_evidence_task(engine, target, state, evidence, before))


def attribute_evidence_task(
    engine: Engine,
    target: str,
    state: str | None,
    evidence: EvidenceLike | None,
    before: EvidenceLike | None = None,
) -> Task[AttributionResult]:
    """Attribute the change in a target to the findings. See `explain`."""
    network = engine.network
    engine = prefer_exact_inference(engine)
    resolved_target, new_evidence = resolve_target_and_evidence(engine, target, state, evidence)
    old_evidence = as_evidence(network, before or {})
    old_beliefs = yield from _query_task(engine, old_evidence)
    new_beliefs = yield from _query_task(engine, new_evidence)
    old_value = resolved_target.get_value(old_beliefs)
    new_value = resolved_target.get_value(new_beliefs)
    tolerance = _ROUNDING_TOLERANCE * max(abs(old_value), abs(new_value))

    finding_names = list({**new_evidence, **old_evidence})
    changed_names = [
        name for name in finding_names if new_evidence.get(name) != old_evidence.get(name)
    ]
    # With no node blocked and every collider open, this is all that could ever affect the target.
    ball = BayesBall(network, frozenset(), frozenset(), finding_names)
    relevant_names = ball.find_reachable_nodes([target])
    players = [
        name for name in changed_names if name in relevant_names or network.is_influence_diagram
    ]

    game = _EvidenceGame(engine, resolved_target, old_evidence, new_evidence, players)
    values, is_exact = yield from game.compute_shapley_values_task(old_value, new_value)
    value_by_name = dict(zip(players, values.tolist(), strict=True))

    contributions = []
    for name in changed_names:
        yield Progress(1)
        if name in new_evidence:
            description = new_evidence[name].describe(network[name].label)
        else:
            description = f"retracting {old_evidence[name].describe(network[name].label)}"

        shapley_value = 0.0
        paths = []
        if abs(value_by_name.get(name, 0)) > tolerance:
            shapley_value = value_by_name[name]
            baseline = yield from game.query_coalition_task(set(players) - {name})
            active_paths = _find_paths_to_target(network, name, resolved_target, new_evidence)
            paths = _select_strongest_paths(network, active_paths, new_beliefs, baseline)
        contributions.append(ShapleyContribution(name, description, shapley_value, paths))
    contributions.sort(key=lambda contribution: -abs(contribution.share))

    has_changed = abs(new_value - old_value) > tolerance
    return AttributionResult(
        network=network,
        target=resolved_target,
        value_before=old_value if has_changed else new_value,
        value_after=new_value,
        contributions=contributions,
        is_exact=is_exact and new_beliefs.exact,
    )


def _query_task(engine: Engine, evidence: Evidence) -> Task[Beliefs]:
    return scale_progress(engine.query_task(evidence), 0, _PROGRESS_STEP_COUNT)


class _EvidenceGame:
    """A cooperative game whose players are the nodes with changed findings.

    A coalition's value is the target when its members have their new findings, and all other nodes
    their old ones. It is NaN if that evidence is impossible or the target is withheld.
    """

    def __init__(
        self,
        engine: Engine,
        target: Target,
        old_evidence: Evidence,
        new_evidence: Evidence,
        players: list[str],
    ) -> None:
        self._engine = engine
        self._target = target
        self._old_evidence = old_evidence
        self._new_evidence = new_evidence
        self._players = players
        self._value_cache: dict[frozenset[str], float] = {}

    def query_coalition_task(self, coalition: Set[str]) -> Task[Beliefs | None]:
        """Return the posterior for `coalition`, or None if its evidence is impossible."""
        new_findings = {name: self._new_evidence.get(name) for name in coalition}
        try:
            evidence = as_evidence(self._engine.network, {**self._old_evidence, **new_findings})
            return (yield from _query_task(self._engine, evidence))
        except EvidenceError:
            return None

    def compute_shapley_values_task(
        self, old_value: float, new_value: float
    ) -> Task[tuple[FloatArray, bool]]:
        """Return each player's Shapley value, and whether the values are exact."""
        player_count = len(self._players)
        query_budget = estimate_query_budget(self._engine)
        self._value_cache = {frozenset(): old_value, frozenset(self._players): new_value}

        if 2**player_count <= query_budget:
            coalition_values = yield from self._evaluate_all_coalitions_task()
            if not np.isnan(coalition_values).any():
                return _compute_shapley_values(coalition_values, player_count), True

        is_exact = math.factorial(player_count) <= query_budget
        orders: Sequence[Sequence[int]]
        if is_exact:
            orders = list(itertools.permutations(range(player_count)))
        else:
            orders = _sample_antithetic_orders(player_count, query_budget)
        values = yield from self._average_over_orders_task(orders, old_value)
        return values, is_exact

    def _evaluate_all_coalitions_task(self) -> Task[FloatArray]:
        """Return the value of every coalition, indexed by the bit mask of its players."""
        values = np.empty(2 ** len(self._players))
        for mask in range(len(values)):
            yield Progress(mask / len(values))
            members = (name for i, name in enumerate(self._players) if mask >> i & 1)
            values[mask] = yield from self._evaluate_coalition_task(members)
        return values

    def _average_over_orders_task(
        self, orders: Sequence[Sequence[int]], old_value: float
    ) -> Task[FloatArray]:
        """Return each player's mean marginal effect over the orders whose steps are all possible.

        If there is no such order, all are used, and the player that makes the evidence possible
        again gets the whole change since the last possible step.
        """
        effects = np.zeros((len(orders), len(self._players)))
        is_possible = np.ones(len(orders), np.bool_)
        for order_index, order in enumerate(orders):
            previous_value = old_value
            for size, player_index in enumerate(order, 1):
                yield Progress(order_index / len(orders))
                members = (self._players[i] for i in order[:size])
                value = yield from self._evaluate_coalition_task(members)
                if math.isnan(value):
                    is_possible[order_index] = False
                else:
                    effects[order_index, player_index] = value - previous_value
                    previous_value = value

        if is_possible.any():
            effects = effects[is_possible]
        return np.asarray(effects.mean(axis=0))

    def _evaluate_coalition_task(self, members: Iterable[str]) -> Task[float]:
        coalition = frozenset(members)
        if coalition not in self._value_cache:
            beliefs = yield from self.query_coalition_task(coalition)
            if beliefs is None or self._target.node in beliefs.withheld_nodes:
                self._value_cache[coalition] = math.nan
            else:
                self._value_cache[coalition] = self._target.get_value(beliefs)
        return self._value_cache[coalition]


def _compute_shapley_values(coalition_values: FloatArray, player_count: int) -> FloatArray:
    """Return Σ_S (v(S + i) - v(S)) / (n C(n - 1, |S|)) for each player i, over all S without i.

    v is `coalition_values`, indexed by bit mask, and n is `player_count`.
    """
    weight_by_size = np.array(
        [1 / (player_count * math.comb(player_count - 1, size)) for size in range(player_count)]
    )
    all_masks = np.arange(len(coalition_values))
    shapley_values = np.empty(player_count)
    for i in range(player_count):
        player_bit = 1 << i
        masks = all_masks[(all_masks & player_bit) == 0]
        effects = coalition_values[masks | player_bit] - coalition_values[masks]
        shapley_values[i] = weight_by_size[np.bitwise_count(masks)] @ effects
    return shapley_values


def _sample_antithetic_orders(player_count: int, query_budget: int) -> list[list[int]]:
    """Return random permutations of the players, followed by their reverses."""
    pair_count = max(query_budget // player_count // 2, 1)
    rng = np.random.default_rng(_PERMUTATION_SEED)
    orders = rng.random((pair_count, player_count)).argsort().tolist()
    return [*orders, *(order[::-1] for order in orders)]


def _find_paths_to_target(
    network: Network, source: str, target: Target, evidence: Evidence
) -> list[NodePath]:
    """Return the active paths or, if the other findings block them all, those without them."""
    end_names = [name for name in target.get_node_names(network) if name != source]
    source_evidence = {source: evidence[source]} if source in evidence else {}
    for findings in (evidence, source_evidence):
        paths = [*find_active_paths(network, source, end, findings) for end in end_names]
        if paths:
            return paths
    return []


def _select_strongest_paths(
    network: Network, paths: list[NodePath], posterior: Beliefs, baseline: Beliefs | None
) -> list[NodePath]:
    """Return the paths with the greatest flow. `baseline` is the posterior without the finding."""
    if not paths:
        return []
    flows = {path: _compute_path_flow(network, path, posterior, baseline) for path in paths}
    best_paths = sorted(paths, key=lambda path: (-flows[path], len(path)))[:_MAX_PATHS]
    min_flow = max(flows[best_paths[0]] / _MAX_PATH_FLOW_RATIO, _ROUNDING_TOLERANCE)
    return [path for path in best_paths if flows[path] > min_flow] or best_paths[:1]


def _compute_path_flow(
    network: Network, path: NodePath, posterior: Beliefs, baseline: Beliefs | None
) -> float:
    """Return the smallest change in the posterior of an interior node of `path`, or 1 if none.

    Colliders are skipped, because they transmit information without their posterior changing.
    """
    distances = []
    for previous, name, following in zip(path, path[1:], path[2:], strict=False):
        parents = network[name].parents
        is_collider = previous in parents and following in parents
        if not is_collider:
            distances.append(_compute_posterior_distance(name, posterior, baseline))
    return min(distances, default=1)


def _compute_posterior_distance(name: str, posterior: Beliefs, baseline: Beliefs | None) -> float:
    """Return the distance from 0 to 1 between a node's two posteriors, or 1 if one is missing."""
    if baseline is None or name not in posterior or name not in baseline:
        return 1.0
    if name in posterior.densities:
        mean, sd = posterior.moments(name)
        baseline_mean, baseline_sd = baseline.moments(name)
        difference = abs(mean - baseline_mean) + abs(sd - baseline_sd)
        return min(difference / (sd + baseline_sd or 1), 1)
    return float(np.abs(posterior.get_marginal(name) - baseline.get_marginal(name)).sum() / 2)
