"""The immutable network, its validation and its graph queries."""

import graphlib
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
lazy import difflib

import numpy as np

from bnstudio.core.errors import CycleError, ModelError, NeedsBinsError, UnknownNodeError
from bnstudio.core.model.definitions.base import FamilyDomains
from bnstudio.core.model.definitions.cpt import CPT, tabulate
from bnstudio.core.model.node import Node, TransitionModel
from bnstudio.core.model.variable_ref import MAX_LAG, VariableRef, parse_suffix, parse_variable_name
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_count


class Network(Mapping[str, Node]):
    """An immutable Bayesian network, influence diagram or dynamic Bayesian network.

    It maps names to nodes, in insertion order, and is always acyclic and consistent. Indexing also
    accepts a `VariableRef` or its text form, and then returns a view of the node: its transition
    variant, or a placeholder for a lag or a slice.

    Parameters
    ----------
    nodes
        The nodes. A parent need not precede its children.
    name
        The network's name.
    notes
        Free text about the network.

    Attributes
    ----------
    nodes_by_id
        The nodes by `Node.id`.
    node_variants
        The nodes, followed by the transition variants of those that have a transition model.
    is_temporal
        Whether any arc has a lag.

    Raises
    ------
    CycleError
        If the arcs form a directed cycle.
    ModelError
        If a name or id is repeated, a parent is unknown, or a definition does not fit its family.
    LimitError
        If there are too many nodes or parameters.
    """

    def __init__(
        self,
        nodes: Iterable[Node] = (),
        name: str = "",
        notes: str = "",
        *,
        _validated_base: Network | None = None,
    ) -> None:
        self.name = name
        self.notes = notes
        self.nodes = tuple(nodes)
        limits.check_node_count(len(self.nodes))
        self._by_name: dict[str, Node] = {}
        for node in self.nodes:
            if self._by_name.setdefault(node.name, node) is not node:
                raise ModelError(f"There is already a node called {node.name!r}.")
        self.nodes_by_id: Mapping[str, Node] = {node.id: node for node in self.nodes}
        if len(self.nodes_by_id) < len(self.nodes):
            raise ModelError("Two nodes have the same id.")
        self._transition_variants = {
            node.name: self._create_transition_variant(node, node.transition)
            for node in self.nodes
            if node.transition
        }
        self.node_variants = (*self.nodes, *self._transition_variants.values())
        limits.check_network_cells(
            sum(node.definition.stored_cell_count for node in self.node_variants)
        )
        self.is_temporal = len(self.node_variants) > len(self.nodes)

        if _validated_base is None or self.is_temporal:
            self._check_changes({})
        else:
            self._check_changes(_validated_base._by_name)

    def __getitem__(self, name: str | VariableRef) -> Node:
        if name in self._by_name:
            return self._by_name[name]

        ref = name if isinstance(name, VariableRef) else self.resolve_name(str(name))
        node = self.get_node(ref.name)
        if ref.is_transition:
            return self.get_transition_variant(node)
        if ref.lag or ref.slice_index is not None:
            return node.create_placeholder(ref, self._by_name)
        return node

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self.nodes)

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Network)
            and (self.name, self.notes, self.nodes) == (other.name, other.notes, other.nodes)
        )

    def __repr__(self) -> str:
        return f"<Network {self.name!r}: {self.summary}>"

    @property
    def summary(self) -> str:
        """The node and arc counts, as in '8 nodes, 8 arcs'."""
        arc_count = len(self.arcs) + len(self.temporal_arcs)
        return f"{format_count(len(self), 'node')}, {format_count(arc_count, 'arc')}"

    @cached_property
    def arcs(self) -> tuple[tuple[str, str], ...]:
        """Every (parent, child) pair."""
        return tuple((parent, node.name) for node in self.nodes for parent in node.parents)

    @cached_property
    def temporal_arcs(self) -> tuple[tuple[str, str, int], ...]:
        """Every (parent, child, lag) with a lag above 0."""
        return tuple(
            (parent.name, node.name, parent.lag)
            for node in self.nodes
            if node.transition
            for parent in node.transition.parents
            if parent.lag
        )

    @cached_property
    def has_continuous_nodes(self) -> bool:
        """Whether any node is continuous."""
        return any(node.is_continuous for node in self.nodes)

    @cached_property
    def children(self) -> Mapping[str, Sequence[str]]:
        """The names of each node's children in the same slice."""
        children: dict[str, list[str]] = {name: [] for name in self}
        for parent, child in self.arcs:
            children[parent].append(child)
        return children

    @cached_property
    def is_influence_diagram(self) -> bool:
        """Whether there is a decision or utility node."""
        return any(node.kind != "chance" for node in self.nodes)

    def has_same_model(self, other: Network) -> bool:
        """Return whether `other` differs only in annotations, which inference ignores."""
        if self is other:
            return True
        return list(map(_get_model_fields, self.nodes)) == list(map(_get_model_fields, other.nodes))

    def with_nodes(self, *changed: Node) -> Network:
        """Return a copy in which each of `changed` replaces the node with its id, or is appended.

        A transition variant replaces its node's transition model.
        """
        nodes = dict(self.nodes_by_id)
        for node in changed:
            if node.name in node.temporal_refs:
                nodes[node.id] = _store_transition_variant(nodes[node.id], node)
            else:
                nodes[node.id] = node
        return Network(nodes.values(), self.name, self.notes, _validated_base=self)

    def get_node(self, name: str) -> Node:
        """Return the node with exactly this `name`. Unlike indexing, this parses no suffix."""
        if name in self._by_name:
            return self._by_name[name]
        names_by_lower_case = {node_name.lower(): node_name for node_name in self._by_name}
        matches = difflib.get_close_matches(str(name).lower(), names_by_lower_case, n=1)
        hint = f" Did you mean {names_by_lower_case[matches[0]]!r}?" if matches else ""
        raise UnknownNodeError(f"There is no node called {name!r}.{hint}")

    def resolve_name(self, text: str) -> VariableRef:
        """Return what `text` denotes. A node's exact name takes precedence over a suffix."""
        return parse_variable_name(text, self._by_name)

    def resolve_key(self, key: str) -> VariableRef:
        """Return what the key of a finding, a target or a check denotes.

        In a dynamic Bayesian network such a key names a node of the unrolled network. So 'Rain[0]'
        is 'Rain' in slice 0 even if there is a node 'Rain[0]', whose slice 0 is 'Rain[0][0]'.
        """
        if self.is_temporal:
            ref = parse_suffix(key)
            if ref.slice_index is not None and ref.name in self._by_name:
                return ref
        return self.resolve_name(key)

    def get_keyed_node(self, key: str) -> Node:
        """Return the node, or its placeholder in a slice, that `key` denotes in `resolve_key`."""
        return self[self.resolve_key(key) if self.is_temporal else key]

    def get_transition_variant(self, node: Node) -> Node:
        """Return `node` as it is defined in the later slices, even if that is as in the first."""
        if node.transition:
            return self._transition_variants[node.name]
        return node.create_transition_variant(self._by_name)

    def get_variant_for_slice(self, node: Node, slice_index: int) -> Node:
        """Return `node`, or its transition variant once all of its lagged parents exist."""
        if node.transition and slice_index >= node.max_lag:
            return self._transition_variants[node.name]
        return node

    def get_last_variant(self, node: Node) -> Node:
        """Return the variant that has all of the node's parents, lagged or not."""
        return self.get_variant_for_slice(node, MAX_LAG)

    def find_variant_by_id(self, variant_id: tuple[str, bool]) -> Node | None:
        """Return the node or transition variant with this `Node.variant_id`, if it exists."""
        node_id, is_transition = variant_id
        node = self.nodes_by_id.get(node_id)
        if node and is_transition:
            return self._transition_variants.get(node.name)
        return node

    def get_cpt_shape(self, node: Node) -> tuple[int, ...]:
        """Return the state counts of (*parents, node). A continuous parent counts as 1."""
        parent_counts = (len(parent.states) or 1 for parent in self._get_parent_nodes(node))
        return (*parent_counts, len(node.states))

    def get_family_domains(self, node: Node) -> FamilyDomains:
        """Return the domains of `node` and its parents, under the names in `node.parents`."""
        parents = (self[node.temporal_refs.get(parent, parent)] for parent in node.parents)
        return FamilyDomains(tuple(parent.domain for parent in parents), node.domain)

    def table(self, name: str) -> CPT:
        """Return the CPT of a discrete chance node, computed from its definition if necessary.

        Parameters
        ----------
        name
            The node's name.

        Returns
        -------
        CPT
            The table, whose `values` have the axes (*parents, node).

        Raises
        ------
        DefinitionError
            If the definition cannot be evaluated.
        ModelError
            If the node is not a discrete chance node.
        LimitError
            If the CPT would be too large.
        """
        node = self[name]
        return tabulate(node.definition, self.get_family_domains(node))

    def compute_utilities(self, name: str) -> FloatArray:
        """Return a utility node's unweighted values, with an axis for each parent."""
        node = self[name]
        return node.definition.compute_utilities(self.get_family_domains(node))

    def extract_ancestral_subnetwork(self, names: Iterable[str]) -> Network:
        """Return the first-slice network of the nodes in `names` and their ancestors."""
        ancestral_set = self.find_ancestral_set(names)
        nodes = (node for node in self.nodes if node.name in ancestral_set)
        return Network(
            replace(node, transition=None) if node.transition else node for node in nodes
        )

    def get_parent_configuration(self, name: str, row: int) -> dict[str, str]:
        """Return the state of each parent in the CPT row with the index `row`."""
        node = self[name]
        state_indices = np.unravel_index(row, self.get_cpt_shape(node)[:-1])
        return {
            parent: self[parent].states[state_index]
            for parent, state_index in zip(node.parents, state_indices, strict=True)
        }

    def find_ancestral_set(self, names: Iterable[str]) -> set[str]:
        """Return `names` and the names of all their ancestors."""
        return set(run_breadth_first_search(names, lambda name: self[name].parents))

    def find_directed_path(self, start: str, end: str) -> list[str]:
        """Return a shortest directed path from `start` to `end` inclusive, or [] if none exists."""
        successors = run_breadth_first_search([end], lambda name: self[name].parents)
        if start not in successors:
            return []
        path = [start]
        while path[-1] != end:
            path.append(successors[path[-1]])
        return path

    def _check_changes(self, base_nodes: Mapping[str, Node]) -> None:
        """Validate the families and arcs that differ from those of the valid `base_nodes`."""
        changed_nodes = {
            node.name: node for node in self.node_variants if base_nodes.get(node.name) is not node
        }
        removed_names = base_nodes.keys() - self._by_name.keys()
        affected_names = changed_nodes.keys() | removed_names
        for node in self.node_variants:
            if node.name in changed_nodes or not affected_names.isdisjoint(node.parents):
                self._check_family(node)

        relinked_nodes = [
            node
            for name, node in changed_nodes.items()
            if name not in base_nodes or base_nodes[name].parents != node.parents
        ]
        # A single new node has no children, so its only possible cycle is a self-loop.
        if len(relinked_nodes) > 1 or any(
            node.name in base_nodes or node.name in node.parents for node in relinked_nodes
        ):
            self.topological_order  # noqa: B018 - sorting raises CycleError.

    def _get_parent_nodes(self, node: Node) -> list[Node]:
        """Return the node behind each parent, whatever its lag."""
        if node.temporal_refs:
            return [self[parent.name] for parent in node.parent_refs]
        return [self[parent] for parent in node.parents]

    def _create_transition_variant(self, node: Node, transition: TransitionModel) -> Node:
        """Check `transition` against `node`, whose model it is, and return the variant."""
        variant = node.create_transition_variant(self._by_name)
        for parent in transition.parents:
            is_valid = parent == VariableRef(parent.name, parent.lag) and 0 <= parent.lag <= MAX_LAG
            if not is_valid or parent.name not in self._by_name:
                raise _create_unknown_parent_error(variant, parent.format_name())

        same_slice_parents = {parent.name for parent in transition.parents if not parent.lag}
        has_lagged_parent = len(same_slice_parents) < len(transition.parents)
        if same_slice_parents != set(node.parents) or not has_lagged_parent:
            raise ModelError(
                f"In later slices, {node.name!r} needs its own parents and some from earlier "
                "slices."
            )
        if variant.is_continuous != node.is_continuous:
            raise ModelError(f"{node.name!r} must be continuous in every slice or in none.")
        return variant

    def _check_family(self, node: Node) -> None:
        """Raise `ModelError` unless the definition of `node` fits its parents and states."""
        if node.name in self._by_name:
            for name in node.parents:
                if name not in self._by_name:
                    raise _create_unknown_parent_error(node, name)
        parents = self._get_parent_nodes(node)
        for parent in parents:
            if not parent.states:
                check_arc_node_types(parent, node)
        if node.is_continuous:
            is_parent_continuous = tuple(parent.is_continuous for parent in parents)
            node.definition.check_continuous_parents(node.name, is_parent_continuous)

        shape = self.get_cpt_shape(node)
        node.definition.check_shape(node.name, shape)
        if len(node.unreviewed_mask) > 1 and (
            not node.definition.has_row_per_configuration
            or len(node.unreviewed_mask) != math.prod(shape[:-1])
        ):
            raise ModelError(f"The unreviewed rows of {node.name!r} do not match its table.")

    @cached_property
    def topological_order(self) -> tuple[str, ...]:
        """The node names, with every parent before its children."""
        sorter = graphlib.TopologicalSorter({node.name: node.parents for node in self.nodes})
        try:
            return tuple(sorter.static_order())
        except graphlib.CycleError as error:
            raise CycleError(error.args[1]) from None


def _get_model_fields(node: Node) -> tuple[object, ...]:
    """Return the fields of `node` that inference results depend on."""
    return (
        node.id,
        node.name,
        node.states,
        node.parents,
        node.definition,
        node.scale,
        node.utility_weight,
        node.transition,
    )


def _create_unknown_parent_error(node: Node, parent_name: str) -> ModelError:
    return ModelError(f"{node.name!r} has the parent {parent_name!r}, which is not a node.")


def _store_transition_variant(node: Node, variant: Node) -> Node:
    """Return `node` with the transition model in `variant`, or none if its last lag is removed."""
    if not variant.ref.is_transition:
        raise ModelError(
            f"{variant.name!r} is a value of {node.name!r} and cannot be edited. Edit "
            f"{node.name!r}, or its definition for the later slices."
        )
    if any(parent.lag for parent in variant.parent_refs):
        return replace(node, transition=TransitionModel.from_variant(variant))
    if node.transition is None:
        raise ModelError(
            f"{node.name!r} has no separate definition {variant.name!r} for the later slices. "
            "First add an arc to it with a lag."
        )
    return replace(node, transition=None)


def check_arc_node_types(parent: Node, child: Node) -> None:
    """Raise unless the kinds and domains of `parent` and `child` allow an arc between them."""
    if parent.kind == "utility":
        raise ModelError(f"{parent.name!r} is a utility, so no arc can leave it.")
    if parent.is_continuous and not child.is_continuous:
        raise NeedsBinsError(parent.name, child.name)


def run_breadth_first_search[VertexT](
    sources: Iterable[VertexT], get_neighbours: Callable[[VertexT], Iterable[VertexT]]
) -> dict[VertexT, VertexT]:
    """Map each vertex reachable from `sources` to its predecessor. A source maps to itself."""
    predecessors = {source: source for source in sources}
    queue = deque(predecessors)
    while queue:
        vertex = queue.popleft()
        for neighbour in get_neighbours(vertex):
            if neighbour not in predecessors:
                predecessors[neighbour] = vertex
                queue.append(neighbour)
    return predecessors
