"""Switching a node's definition type or kind, so that switching back restores its numbers.

The histories belong to an editing session, and are not saved with the project.
"""

from collections import defaultdict
from dataclasses import dataclass, replace

from bnstudio.core.model.definitions.base import Definition
from bnstudio.core.model.definitions.conversion import (
    NodeType,
    convert_definition,
    get_node_type,
    set_node_type,
)
from bnstudio.core.model.edits.cpt_rows import find_definition_error
from bnstudio.core.model.evidence import Evidence
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.project.project import Project, StructureEdit
from bnstudio.core.project.snapshots import NodeSnapshot


@dataclass(frozen=True)
class _Switch:
    """`origin` is the last definition that the user edited before the switch to `result`."""

    origin: NodeSnapshot
    result: NodeSnapshot


class DefinitionHistory:
    """The definitions that each node has had. It only grows, so undo and redo need no handling."""

    def __init__(self) -> None:
        self._switches: defaultdict[tuple[str, bool], list[_Switch]] = defaultdict(list)

    def switch_project_definition(
        self, project: Project, name: str, definition_type: type[Definition]
    ) -> Project:
        """As `switch_definition`. The result records its edits, for the next switch to replay."""
        structure_edits = project.structure_edits or ()
        network = self.switch_definition(project.network, name, definition_type, structure_edits)
        return replace(project.with_network(network), structure_edits=structure_edits)

    def switch_definition(
        self,
        network: Network,
        name: str,
        definition_type: type[Definition],
        structure_edits: tuple[StructureEdit, ...] = (),
    ) -> Network:
        """Give node `name` a definition of type `target`: its previous one, or a conversion.

        A conversion starts from the last definition that was edited, so passing through other types
        loses nothing. A plain table is made from that definition too, unless it is invalid.
        """
        if isinstance(network[name].definition, definition_type):
            return network
        current = NodeSnapshot(network, name, structure_edits)
        switches = self._switches[current.node.variant_id]
        origin = current.with_definition(self._find_origin(current))
        source = origin.network
        candidates = [origin]
        if not definition_type.is_plain_table or find_definition_error(source, name):
            candidates += [switch.origin for switch in reversed(switches)]
        for candidate in candidates:
            if isinstance(candidate.node.definition, definition_type) and (
                previous := candidate.replay_edits(current)
            ):
                result = current.with_definition(previous).network
                break
        else:
            result = convert_definition(source, name, definition_type)
        switches.append(_Switch(origin, replace(current, network=result)))
        return result

    def _find_origin(self, current: NodeSnapshot) -> Node:
        """Return the node itself, unless a switch made its definition and nobody has edited it."""
        node = current.node
        for switch in reversed(self._switches[node.variant_id]):
            if type(switch.result.node.definition) is not type(node.definition):
                continue
            result = switch.result.replay_edits(current)
            if result and result.definition == node.definition:
                was_reviewed_since = result.unreviewed_mask and not node.unreviewed_mask
                if was_reviewed_since:
                    return node
                return switch.origin.replay_edits(current) or node
        return node


class KindHistory:
    """The project as it was when each node last had each kind."""

    def __init__(self) -> None:
        self._projects: dict[tuple[str, NodeType], Project] = {}
        # The results of the latest run of switches of one node, with no other edit in between.
        self._consecutive: dict[tuple[str, NodeType], Project] = {}

    def switch_kind(self, project: Project, name: str, kind: NodeType) -> Project:
        """Change the kind of node `name`, restoring the states, numbers and findings it had."""
        node = project.network[name]
        if kind == get_node_type(node):
            return project
        network = set_node_type(project.network, name, kind)
        current_key = node.id, get_node_type(node)
        target_key = node.id, kind
        if self._consecutive.get(current_key) is not project:
            self._consecutive = {current_key: project}
        self._projects[current_key] = project
        if target_key not in self._consecutive:
            result = project.with_network(network)
            if previous := self._projects.get(target_key):
                result = _restore_node(result, previous, node.id)
            self._consecutive[target_key] = result
        return self._consecutive[target_key]


def _restore_node(project: Project, previous: Project, node_id: str) -> Project:
    """Copy a node's states, numbers and findings from `previous`, if they still apply."""
    network = project.network
    node = network.nodes_by_id[node_id]
    previous_name = previous.network.nodes_by_id[node_id].name
    snapshot = NodeSnapshot(previous.network, previous_name)
    old = snapshot.adapt_to_parents(NodeSnapshot(network, node.name))
    if old is None or (network.children[node.name] and old.states != node.states):
        return project
    restored = replace(
        node,
        states=old.states,
        scale=old.scale,
        fault_states=old.fault_states,
        definition=old.definition,
        unreviewed_mask=old.unreviewed_mask,
    )
    project = project.with_network(network.with_nodes(restored))

    def restore_finding(evidence: Evidence, previous_evidence: Evidence) -> Evidence:
        if network.is_temporal or previous_name not in previous_evidence:
            return evidence
        return {**evidence, node.name: previous_evidence[previous_name]}

    return replace(
        project,
        evidence=restore_finding(project.evidence, previous.evidence),
        scenarios={
            title: restore_finding(evidence, previous.scenarios.get(title, {}))
            for title, evidence in project.scenarios.items()
        },
    )
