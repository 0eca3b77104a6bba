"""What the foreign writers share: restricting a project to a format, and reporting the losses.

A writer's `SUPPORTED_FEATURES` is a set of names, such as "decisions", "continuous" or "time".
"""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import replace
from re import Pattern

import numpy as np

from bnstudio.core.analysis.options import AnalysisConfig
from bnstudio.core.data.settings import SamplingOptions
from bnstudio.core.errors import ModelError
from bnstudio.core.formats import identifiers
from bnstudio.core.inference.settings import EngineOptions
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.model.decisions import decision_order
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.definitions.deterministic import Deterministic
from bnstudio.core.model.definitions.linear_gaussian import LinearGaussian
from bnstudio.core.model.definitions.noisy_max import NoisyMax
from bnstudio.core.model.definitions.utility import UtilityTable
from bnstudio.core.model.edits.cpt_rows import find_definition_error, find_definition_errors
from bnstudio.core.model.evidence import Evidence, Observed
from bnstudio.core.model.lowering import lower_network
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.model.scale import Scale
from bnstudio.core.project.project import Project
from bnstudio.core.project.unrolling import build_unrolled_project
from bnstudio.core.tagging.options import TaggingConfig
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_list

_MAX_EXPANDED_CELLS = 2**20
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def _is_genie_noisy_max(definition: NoisyMax) -> bool:
    """Return whether the last state is off and each parent has a state with no effect."""
    descending_order = tuple(reversed(range(len(definition.strength_order))))
    if definition.strength_order != descending_order:
        return False
    return all(cause[:, -1].max() == 1 for cause in definition.cause_tables)


def is_scale_supported(node: Node, features: Set[str]) -> bool:
    """Return whether a format can keep the numeric values or intervals of the node's states.

    Intervals must be ascending and contiguous. Values must ascend, unless any order is supported.
    """
    if not (node.scale and "levels" in features):
        return False
    pairs = itertools.pairwise(node.scale.bounds)
    if node.scale.has_intervals:
        return all(first[1] == second[0] for first, second in pairs)
    return "levels in any order" in features or all(first < second for first, second in pairs)


def get_scale_levels(scale: Scale) -> list[float]:
    """Return the states' values or, for contiguous intervals, all their edges."""
    levels = [low for low, _ in scale.bounds]
    if scale.has_intervals:
        levels.append(scale.bounds[-1][1])
    return levels


def is_definition_supported(node: Node, features: Set[str]) -> bool:
    """Return whether a format with `features` can keep `node` without lowering it.

    An unsupported discrete node is written as a CPT, and a continuous one is left out.
    """
    if node.kind != "chance":
        return "decisions" in features
    match node.definition:
        case CPT():
            return True
        case LinearGaussian():
            return "continuous" in features
        case Deterministic():
            return "deterministic" in features
        case NoisyMax() as noisy_max:
            return "noisy-max" in features and _is_genie_noisy_max(noisy_max)
    return False


def is_temporal_structure_supported(network: Network, features: Set[str]) -> bool:
    """Return whether a format can keep a dynamic Bayesian network without unrolling it."""
    if "time" not in features or any(lag != 1 for _, _, lag in network.temporal_arcs):
        return False
    for node in network.nodes:
        if node.utility_weight != 1:
            return False
        if node.transition is None:
            continue
        if node.is_continuous or type(node.definition) is not type(node.transition.definition):
            return False
        if not is_definition_supported(network.get_transition_variant(node), features):
            return False
    return True


def get_observed_states(evidence: Evidence) -> dict[str, str]:
    """Return the hard observations in `evidence`, as a state for each node."""
    return {
        name: finding.state for name, finding in evidence.items() if isinstance(finding, Observed)
    }


def restrict_to_features(project: Project, features: Set[str]) -> Project:
    """Return the project with only what a format supports, lowering or unrolling the rest."""
    network = project.network
    if network.is_temporal and not is_temporal_structure_supported(network, features):
        unrolled_project = build_unrolled_project(project, project.get_slice_count())
        project = replace(unrolled_project, timeline=project.timeline)
        network = project.network

    lowered_network = lower_network(network, _MAX_EXPANDED_CELLS)
    nodes: dict[str, Node] = {}
    for node in network.nodes:
        if is_definition_supported(node, features):
            nodes[node.name] = _tabulate_utility(network, node) if node.kind == "utility" else node
        elif node.name in lowered_network:
            nodes[node.name] = replace(lowered_network[node.name], transition=node.transition)
    if "decisions" in features and not network.is_temporal:
        _add_no_forgetting_arcs(nodes, decision_order(network))
    if network and not nodes:
        raise ModelError("This format can hold none of the nodes. Save as .bnproj, .xdsl or .net.")

    # Lowering decomposes a large noisy-MAX into a chain of auxiliary nodes.
    auxiliary_parents = (
        parent for node in nodes.values() for parent in node.parents if parent not in network
    )
    auxiliary_names = lowered_network.find_ancestral_set(auxiliary_parents) - network.keys()
    auxiliary_nodes = [node for node in lowered_network.nodes if node.name in auxiliary_names]
    restricted_network = Network([*nodes.values(), *auxiliary_nodes], network.name, network.notes)
    return replace(project, network=restricted_network)


def _tabulate_utility(network: Network, node: Node) -> Node:
    """Return a utility node defined by a table, which is all zeros if its definition is invalid."""
    if find_definition_error(network, node.name):
        utilities = np.zeros(network.get_cpt_shape(node)[:-1])
    else:
        utilities = network.compute_utilities(node.name)
    return replace(node, definition=UtilityTable(utilities))


def _add_no_forgetting_arcs(nodes: dict[str, Node], decision_names: Iterable[str]) -> None:
    """Give each decision an arc from all earlier information, so that tools see their order."""
    known_names: list[str] = []
    for name in decision_names:
        parents = tuple(dict.fromkeys([*nodes[name].parents, *known_names]))
        known_names += [*nodes[name].parents, name]
        nodes[name] = replace(nodes[name], parents=parents)


def describe_unsupported_features(project: Project, title: str, features: Set[str]) -> list[str]:
    """Return a warning for each part of `project` that the format called `title` cannot hold."""
    network = project.network
    is_unrolled = network.is_temporal and not is_temporal_structure_supported(network, features)
    warnings = []
    if is_unrolled:
        warnings.append(f"these time arcs, so {project.get_slice_count():,} slices are unrolled")
    for description, names in _find_node_losses(network, features).items():
        if names:
            warnings.append(f"{description}: {format_list(map(repr, names))}")
    project_losses = _find_project_losses(project, features, is_unrolled)
    warnings += [description for description, is_lost in project_losses.items() if is_lost]
    return [f"{title} cannot hold {warning}." for warning in warnings]


def _find_node_losses(network: Network, features: Set[str]) -> dict[str, list[str]]:
    """Return the names of the affected nodes, for each kind of loss."""
    has_decisions = "decisions" in features

    def select_nodes(is_affected: Callable[[Node], object]) -> list[str]:
        return [node.name for node in network.node_variants if is_affected(node)]

    def is_tabulated(node: Node) -> bool:
        if node.kind == "utility":
            return has_decisions and not node.definition.is_plain_table
        is_discrete_chance = node.kind == "chance" and bool(node.states)
        return is_discrete_chance and not is_definition_supported(node, features)

    return {
        "continuous nodes, which are left out": select_nodes(
            lambda node: node.is_continuous and not is_definition_supported(node, features)
        ),
        "decisions, which become uniform chance nodes": select_nodes(
            lambda node: node.kind == "decision" and not has_decisions
        ),
        "utilities, which are left out": select_nodes(
            lambda node: node.kind == "utility" and not has_decisions
        ),
        "the weights of utilities, which are multiplied in": select_nodes(
            lambda node: node.utility_weight != 1 and has_decisions and "weights" not in features
        ),
        "these compact definitions, which become tables": select_nodes(is_tabulated),
        "the mark on invalid definitions, so other tools may give wrong beliefs": list(
            find_definition_errors(network)
        ),
        "the numbers of states": select_nodes(
            lambda node: node.scale and not is_scale_supported(node, features)
        ),
        "units": select_nodes(
            lambda node: node.scale and node.scale.unit and "units" not in features
        ),
    }


def _find_project_losses(
    project: Project, features: Set[str], is_unrolled: bool
) -> dict[str, object]:
    """Return a value for each kind of loss, which is true if the project has that loss."""
    network = project.network
    diagram = project.diagram
    nodes = network.node_variants
    placements = diagram.placements.values()

    def is_exportable(evidence: Evidence) -> bool:
        is_hard = len(get_observed_states(evidence)) == len(evidence)
        if network.is_temporal or not is_hard:
            return False
        return not any(network[name].is_continuous for name in evidence)

    def is_locked(node: Node) -> bool:
        is_partly_locked = node.is_linear_gaussian and node.gaussian.learnable_parameters != "all"
        return node.is_locked or is_partly_locked

    keeps_evidence = "evidence" in features and is_exportable(project.evidence)
    keeps_scenarios = "scenarios" in features and all(
        map(is_exportable, project.scenarios.values())
    )
    has_colours = any(placement.colour for placement in placements)
    has_counts = any(node.definition.counts is not None for node in nodes)
    has_roles = any(node.fault_states or node.observation_cost for node in network.nodes)
    has_costs = any(node.observation_cost not in (None, 1) for node in network.nodes)
    return {
        "names, titles, notes or positions": network and "names" not in features,
        "the current evidence": project.evidence and not keeps_evidence,
        "scenarios": project.scenarios and not keeps_scenarios,
        "notes on arcs": any(node.arc_notes for node in nodes),
        "text notes on the canvas": diagram.notes and (is_unrolled or "text notes" not in features),
        "submodels": diagram.submodels and (is_unrolled or "submodels" not in features),
        "node colours": has_colours and "colours" not in features,
        "the compact view of nodes": any(placement.compact for placement in placements),
        "the marks on unreviewed rows": any(node.unreviewed_mask for node in nodes),
        "case counts": has_counts and "counts" not in features,
        "locks, or arcs' confidence": diagram.arc_annotations or any(map(is_locked, nodes)),
        "experts' experience": any(node.definition.get_experience().any() for node in nodes),
        "the marks on faults and tests": has_roles and "roles" not in features,
        "the costs of tests": has_costs and "roles" in features,
        "the target, the watch list or checks": project.analysis != AnalysisConfig(),
        "the settings of the engine": project.engine != EngineOptions(),
        "the settings for sampling cases": project.sampling != SamplingOptions(),
        "characters that are not valid Unicode": any(map(_SURROGATE.search, _iter_texts(project))),
        "the link to data, or its settings": project.learning_config != LearningConfig(),
        "the corpus, labels, tagger or rules of tagging": project.tagging != TaggingConfig(),
    }


def _iter_texts(project: Project) -> Iterator[str]:
    """Yield the user's texts that some foreign format can hold."""
    yield from (project.network.name, project.network.notes, *project.scenarios)
    yield from project.diagram.submodels
    yield from (note.text for note in project.diagram.notes)
    for node in project.network.nodes:
        yield from (node.name, node.title, node.notes, *node.states)
        if node.scale:
            yield node.scale.unit


class IdentifierMap:
    """The identifiers under which a network's nodes and states are written.

    Names that match `state_pattern` or `node_pattern` are valid in the format, and are kept.
    """

    def __init__(
        self,
        network: Network,
        state_pattern: Pattern[str] | None = None,
        node_pattern: Pattern[str] | None = None,
    ) -> None:
        self.node_identifiers = identifiers.build_safe_identifiers(network, node_pattern)
        by_states = {
            states: identifiers.build_safe_identifiers(states, state_pattern)
            for states in {node.states for node in network.nodes}
        }
        self.state_identifiers = {node.name: by_states[node.states] for node in network.nodes}

    def get_parent_identifiers(self, node: Node) -> list[str]:
        """Return the identifier of each parent's node, whatever its lag."""
        return [self.node_identifiers[parent.name] for parent in node.parent_refs]

    def create_unused_identifier(self, stem: str) -> str:
        """Return an identifier based on `stem` that no node has."""
        invalid_name = f"{stem} "  # The space forces a new identifier to be generated.
        names = [*self.node_identifiers.values(), invalid_name]
        return identifiers.build_safe_identifiers(names)[invalid_name]

    def get_label(self, node: Node) -> str:
        """Return the node's display title, or "" if its identifier already serves as one."""
        if node.title or self.node_identifiers[node.name] == node.name:
            return node.title
        return node.name

    def encode_name_mapping(self, node: Node) -> str:
        """Return the property from which the reader restores the node's names."""
        return identifiers.encode_name_mapping(
            node.name, self.node_identifiers[node.name], self.state_identifiers[node.name]
        )


def build_network_identifier(network: Network) -> str:
    """Return a valid identifier for the network's name."""
    name = network.name or "unknown"
    return identifiers.build_safe_identifiers([name])[name]


def format_space_separated(values: FloatArray) -> str:
    """Format `values` in row-major order, with enough digits to round-trip."""
    return " ".join(map(repr, values.ravel().tolist()))


def get_exported_parameters(node: Node, network: Network) -> FloatArray:
    """Return a chance node's CPT, or a utility node's values multiplied by its weight."""
    if node.kind == "utility":
        return np.array(network.compute_utilities(node.name) * node.utility_weight)
    return network.table(node.name).values
