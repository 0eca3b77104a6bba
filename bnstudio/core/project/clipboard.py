"""Copy and paste. The copied fragment is a self-contained project."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from bnstudio.core.diagram.diagram import Diagram
from bnstudio.core.model.decisions import create_last_decision
from bnstudio.core.model.definitions.decision import DecisionDefinition
from bnstudio.core.model.edits.structure import with_parents_renamed
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node, generate_id
from bnstudio.core.model.variable_ref import VariableRef
from bnstudio.core.project.project import Project
from bnstudio.core.project.submodels import find_fully_selected_submodels
from bnstudio.core.transforms.marginalisation import build_root_node, marginalise_parents
from bnstudio.core.utils.formatting import make_unique_name


def copy_fragment(
    project: Project, node_ids: Collection[str], note_indices: Collection[int] = ()
) -> Project:
    """Return a project with some nodes and notes, and the nodes' complete definitions.

    Parents that are not copied are included as *context nodes*: roots with their prior, and with
    no placement. Lagged parents that are not copied are marginalised out.
    """
    network = project.network
    diagram = project.diagram
    cut_arcs = [
        (VariableRef(parent, lag).format_name(network), child)
        for parent, child, lag in network.temporal_arcs
        if network[child].id in node_ids and network[parent].id not in node_ids
    ]
    nodes = [node for node in marginalise_parents(network, cut_arcs).nodes if node.id in node_ids]
    context_names = dict.fromkeys(
        parent for node in nodes for parent in node.parents if network[parent].id not in node_ids
    )
    context_nodes = [build_root_node(network, name) for name in context_names]

    submodel_names = find_fully_selected_submodels(diagram, node_ids)
    placements = {}
    for node in nodes:
        placement = diagram.placements[node.id]
        if placement.submodel not in submodel_names:
            placement = replace(placement, submodel="")
        placements[node.id] = placement
    submodels = {}
    for name in submodel_names:
        submodel = diagram.submodels[name]
        if submodel.parent not in submodel_names:
            submodel = replace(submodel, parent="")
        submodels[name] = submodel

    notes = tuple(diagram.notes[index] for index in sorted(note_indices))
    fragment_diagram = Diagram(placements, notes, submodels=submodels)
    return Project(Network([*context_nodes, *nodes]), fragment_diagram)


def paste_fragment(project: Project, fragment: Project, dx: float, dy: float) -> Project:
    """Add a fragment's nodes under unused names, moved by (`dx`, `dy`).

    A context node is matched to the project's node with the same name and states. If there is
    none, it is marginalised out of its children's definitions.
    """
    network = project.network
    placements = fragment.diagram.placements
    unmatched_names = {
        node.name
        for node in fragment.network.nodes
        if node.id not in placements
        and (node.name not in network or network[node.name].states != node.states)
    }
    cut_arcs = [arc for arc in fragment.network.arcs if arc[0] in unmatched_names]
    source_network = marginalise_parents(fragment.network, cut_arcs)
    source_nodes = [node for node in source_network.nodes if node.id in placements]
    copies = _copy_nodes(source_nodes, network)

    new_ids = {node.id: copy.id for node, copy in zip(source_nodes, copies, strict=True)}
    note_indices = range(len(fragment.diagram.notes))
    moved_diagram = fragment.diagram.with_items_translated(placements, note_indices, dx, dy)
    diagram = _merge_diagrams(project.diagram, moved_diagram, new_ids)
    return project.with_network(network.with_nodes(*copies)).with_diagram(diagram)


def _copy_nodes(nodes: Sequence[Node], network: Network) -> list[Node]:
    """Return copies with new ids, names unused in `network`, and decisions ranked last."""
    used_names = set(network)
    new_names = {}
    for node in nodes:
        new_names[node.name] = make_unique_name(node.name, used_names)
        used_names.add(new_names[node.name])

    first_free_rank = create_last_decision(network).rank
    copies = []
    for node in nodes:
        copy = with_parents_renamed(node, new_names)
        copy = replace(copy, name=new_names[node.name], id=generate_id())
        if copy.kind == "decision":
            definition = DecisionDefinition(first_free_rank + copy.decision_rank)
            copy = replace(copy, definition=definition)
        copies.append(copy)
    return copies


def _merge_diagrams(diagram: Diagram, pasted: Diagram, new_ids: Mapping[str, str]) -> Diagram:
    """Add the items of `pasted`, with its nodes under `new_ids` and its submodels renamed."""
    new_names = {"": ""}
    for name in pasted.submodels:
        new_names[name] = make_unique_name(name, {*diagram.submodels, *new_names.values()})
    submodels = dict(diagram.submodels)
    for name, submodel in pasted.submodels.items():
        submodels[new_names[name]] = replace(submodel, parent=new_names[submodel.parent])

    placements = {}
    for node_id, new_id in new_ids.items():
        placement = pasted.placements[node_id]
        placements[new_id] = replace(placement, submodel=new_names[placement.submodel])
    notes = (*diagram.notes, *pasted.notes)
    return replace(diagram.with_placements(placements), notes=notes, submodels=submodels)
