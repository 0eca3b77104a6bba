"""Conversion of a `ParsedNetwork`'s nodes to a validated `Network`."""

import graphlib
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bnstudio.core.errors import CycleError, DefinitionError
from bnstudio.core.formats.importer import normalisation
from bnstudio.core.formats.importer.parsed_network import (
    PLACEHOLDER_STATES,
    ParsedFamily,
    ParsedNetwork,
    ParsedNode,
)
from bnstudio.core.model import unreviewed_rows
from bnstudio.core.model.definitions.base import Definition, Domain, FamilyDomains
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.definitions.decision import DecisionDefinition
from bnstudio.core.model.definitions.registry import create_default_definition
from bnstudio.core.model.definitions.unsupported import UnsupportedDefinition
from bnstudio.core.model.edits.cpt_rows import describe_row
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node, TransitionModel
from bnstudio.core.model.variable_ref import VariableRef, parse_variable_name
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_count, format_list
lazy from bnstudio.core.formats.importer.equations import Equation
lazy from bnstudio.core.transforms.marginalisation import marginalise_parents

MAX_LISTED_NODES = 1000
"""The most node names that one import warning lists."""


class NetworkBuilder:
    """A single-use builder of the `Network` that a `ParsedNetwork` describes.

    Nodes are built in topological order, because the states of an equation node, on which its
    children depend, may be known only once it is built. A definition that cannot be represented
    becomes an `UnsupportedDefinition`, and missing parameters become uniform and unreviewed.
    """

    def __init__(self, parsed: ParsedNetwork) -> None:
        self._parsed = parsed
        self._cell_count = 0
        self._domains: dict[str, Domain] = {}
        self._missing_rows: dict[VariableRef, list[int]] = {}
        self._undefined_names: set[str] = set()

    def build_network(self) -> Network:
        """Normalise the parsed network in place, and return a network in file order."""
        parsed = self._parsed
        order = _sort_topologically(parsed)
        if not normalisation.can_import_without_unrolling(parsed):
            normalisation.unroll_parsed_network(parsed)
            order = _sort_topologically(parsed)
        sum_weights = normalisation.fold_utility_sums(parsed, order)
        normalisation.convert_gaussian_equations(parsed)

        # Decisions are ranked by their order in the file.
        ranks = {name: index for index, name in enumerate(parsed.nodes)}
        nodes = {}
        for name in order:
            if name in parsed.nodes:  # The sums have been removed.
                parsed_node = parsed.nodes[name]
                utility_weight = sum_weights.get(name, 1.0) * parsed_node.utility_weight
                nodes[name] = self._build_node(parsed_node, ranks[name], utility_weight)
        network = Network((nodes[name] for name in parsed.nodes), parsed.name, parsed.notes)

        if any(node.transition_families for node in parsed.nodes.values()):
            return self._add_transition_models(network)
        return network

    def describe_missing_parameters(self, network: Network) -> list[str]:
        """Return warnings about the tables and rows of the built `network` that the file lacks."""
        warnings = []
        quoted_names = [repr(name) for name in self._parsed.nodes if name in self._undefined_names]
        if quoted_names:
            warnings.append(
                f"The file has no table for {format_list(quoted_names, MAX_LISTED_NODES)}, so a "
                "uniform CPT is used, or zeros for a utility. If that is unexpected, the file may "
                "be truncated."
            )

        for ref, row_indices in self._missing_rows.items():
            if ref.name not in network:
                continue
            first_row = describe_row(network, ref.format_name(network), row_indices[0])
            total = ""
            if len(row_indices) > 1:
                total = f" ({format_count(len(row_indices), 'such row')} in all)"
            warnings.append(f"{first_row} is missing{total} and is now uniform.")
        return warnings

    def _build_node(self, parsed_node: ParsedNode, rank: int, utility_weight: float) -> Node:
        """Build a node without its transition model, and record its domain."""
        name = parsed_node.name
        family = parsed_node.family
        self._check_states(parsed_node)
        parents = [parent for parent in family.parents if self._can_be_parent(parent, parsed_node)]

        with self._parsed.locate_errors(parsed_node.get_family_position(family)):
            try:
                for parent in family.parents:
                    if parent not in parents:
                        raise DefinitionError(f"It cannot have {parent!r} as a parent here.")
                if parsed_node.kind == "equation":
                    self._discretise_equation(parsed_node)
                definition, unreviewed_mask = self._build_definition(parsed_node, family, rank)
            except DefinitionError as error:
                definition = UnsupportedDefinition(str(error))
                unreviewed_mask = unreviewed_rows.NONE
                if parsed_node.kind != "utility":
                    # The node becomes discrete, so it cannot keep continuous parents.
                    parsed_node.kind = "chance"
                    parsed_node.states = parsed_node.states or PLACEHOLDER_STATES
                    parents = [parent for parent in parents if self._parsed.nodes[parent].states]

            arc_notes = {
                parent: note for parent, note in parsed_node.arc_notes.items() if parent in parents
            }
            node = Node(
                name,
                tuple(parsed_node.states),
                tuple(parents),
                definition,
                scale=parsed_node.scale,
                utility_weight=utility_weight,
                unreviewed_mask=unreviewed_mask,
                fault_states=parsed_node.fault_states,
                observation_cost=parsed_node.observation_cost,
                title="" if parsed_node.title == name else parsed_node.title,
                notes=parsed_node.notes,
                arc_notes=arc_notes,
                id=name,
            )
        self._domains[name] = node.domain
        return node

    def _check_states(self, parsed_node: ParsedNode) -> None:
        """Report duplicate or absent states at the node's declaration, not at its table."""
        states = tuple(parsed_node.states)
        has_duplicates = len(set(states)) < len(states)
        lacks_states = parsed_node.kind in ("chance", "decision") and not states
        if has_duplicates or lacks_states:
            with self._parsed.locate_errors(parsed_node.source_position):
                Node(parsed_node.name, states, (), Definition())  # The constructor raises.

    def _can_be_parent(self, name: str, child: ParsedNode) -> bool:
        parent = self._parsed.nodes.get(name)
        if parent is None:
            return False
        return bool(parent.states) or parent.kind == child.kind == "continuous"

    def _discretise_equation(self, parsed_node: ParsedNode) -> None:
        """Turn an equation node into a chance node, inferring states if the file gives none."""
        if not parsed_node.states:
            equation = parsed_node.family.definition_builder
            if parsed_node.transition_families or not isinstance(equation, Equation):
                raise DefinitionError(
                    "It is an equation that is not linear Gaussian, and has no intervals."
                )
            domains = self._get_family_domains(parsed_node, parsed_node.family.parents)
            parsed_node.scale = equation.infer_scale(domains)
            parsed_node.states = parsed_node.scale.format_state_names()

        if parsed_node.scale and parsed_node.scale.has_intervals:
            self._parsed.add_warning(
                "This equation is discretised, so its posterior and those that depend on it are "
                "approximate",
                parsed_node.name,
            )
        parsed_node.kind = "chance"

    def _get_family_domains(self, child: ParsedNode, parents: Sequence[str]) -> FamilyDomains:
        parent_domains = []
        for name in parents:
            ref = parse_variable_name(name, self._parsed.nodes)
            domain = self._domains[ref.name]
            parent_domains.append(replace(domain, name=name) if ref.lag else domain)
        is_continuous = child.kind == "continuous"
        child_domain = Domain(child.name, tuple(child.states), child.scale, is_continuous)
        return FamilyDomains(tuple(parent_domains), child_domain)

    def _build_definition(
        self, parsed_node: ParsedNode, family: ParsedFamily, rank: int
    ) -> tuple[Definition, bytes]:
        """Return the definition of one of the node's families, and its mask of unreviewed rows."""
        if parsed_node.kind == "decision":
            return DecisionDefinition(rank), unreviewed_rows.NONE

        name = parsed_node.name
        is_transition = family is not parsed_node.family
        domains = self._get_family_domains(parsed_node, family.parents)
        if not family.is_compact:
            shape = [size or 1 for size in domains.shape]
            self._cell_count += math.prod(shape)
            limits.check_cpt_shape(name, shape)
            limits.check_network_cells(self._cell_count)

        if family.definition_builder is None:
            if parsed_node.transition_families and not is_transition:
                self._parsed.add_warning(
                    "The file has no table for the first slice, so a uniform CPT is used", name
                )
            else:
                self._undefined_names.add(name)
            return create_default_definition(domains), unreviewed_rows.ALL

        definition_or_rows = family.definition_builder(domains)
        if isinstance(definition_or_rows, Definition):
            definition_or_rows.check_shape(name, domains.shape)
            return definition_or_rows, unreviewed_rows.NONE
        ref = VariableRef(name, is_transition=is_transition)
        return self._build_cpt(ref, definition_or_rows, domains)

    def _build_cpt(
        self, ref: VariableRef, rows: FloatArray, domains: FamilyDomains
    ) -> tuple[CPT, bytes]:
        """Make the rows that contain NaN uniform, and return the CPT and a mask of those rows."""
        is_missing = np.isnan(rows.sum(axis=1))
        if is_missing.any():
            rows[is_missing] = 1 / rows.shape[1]
            self._missing_rows[ref] = np.flatnonzero(is_missing).tolist()
        cpt = CPT(rows.reshape(domains.shape)).with_rounding_removed()
        return cpt, unreviewed_rows.encode_mask(is_missing)

    def _add_transition_models(self, network: Network) -> Network:
        """Turn the first slice, `network`, into a dynamic Bayesian network."""
        nodes = []
        for node in self._marginalise_initial_nodes(network):
            # A network that was not unrolled has at most one transition family for each node.
            for family in self._parsed.nodes[node.name].transition_families.values():
                node = replace(node, transition=self._build_transition_model(node, family))
            nodes.append(node)
        return Network(nodes, network.name, network.notes)

    def _marginalise_initial_nodes(self, network: Network) -> list[Node]:
        """Sum each node before the first slice into its child, and return the other nodes."""
        parsed = self._parsed
        initial_names = [name for name in network if parsed.nodes[name].temporal_type == "before"]
        for name in initial_names:
            parsed.add_warning(
                "This node before the first slice was marginalised into its child", name
            )
        arcs = [(name, child) for name in initial_names for child in network.children[name]]

        nodes = []
        for node in marginalise_parents(network, arcs).nodes:
            if node.name in initial_names:
                continue
            if node.unreviewed_mask:
                # The rows may have changed, so the mask covers either all of them or none.
                was_unreviewed = network[node.name].unreviewed_mask
                mask = unreviewed_rows.ALL if was_unreviewed else unreviewed_rows.NONE
                node = replace(node, unreviewed_mask=mask)
            nodes.append(node)
        return nodes

    def _build_transition_model(self, node: Node, family: ParsedFamily) -> TransitionModel:
        parsed = self._parsed
        parsed_node = parsed.nodes[node.name]
        rank = node.decision_rank if node.kind == "decision" else 0
        with parsed.locate_errors(parsed_node.get_family_position(family)):
            try:
                definition, unreviewed_mask = self._build_definition(parsed_node, family, rank)
            except DefinitionError as error:
                definition = UnsupportedDefinition(str(error))
                unreviewed_mask = unreviewed_rows.NONE

            refs = {name: parse_variable_name(name, parsed.nodes) for name in family.parents}
            variant = replace(
                node,
                parents=tuple(family.parents),
                temporal_refs=refs,
                definition=definition,
                arc_notes={},
                unreviewed_mask=unreviewed_mask,
            )
        return TransitionModel.from_variant(variant)


def _sort_topologically(parsed: ParsedNetwork) -> list[str]:
    """Return the node names, parents first. Raise `ParseError` for a cycle or an unknown parent."""
    _check_parents_declared(parsed)
    parents_by_name = {name: node.family.parents for name, node in parsed.nodes.items()}
    try:
        return list(graphlib.TopologicalSorter(parents_by_name).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1]
        first_node = parsed.nodes[cycle[0]]
        with parsed.locate_errors(first_node.get_family_position(first_node.family)):
            raise CycleError(cycle) from None


def _check_parents_declared(parsed: ParsedNetwork) -> None:
    for node in parsed.nodes.values():
        for family in node.families:
            position = node.get_family_position(family)
            for parent in family.parents:
                if family is not node.family:  # Only a transition family has lagged parents.
                    parent = parse_variable_name(parent, parsed.nodes).name
                parsed.get_node(parent, position)
