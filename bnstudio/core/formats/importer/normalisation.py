"""In-place rewrites of a `ParsedNetwork` that remove constructs which bnstudio's model lacks.

These are nodes outside the time slices, sums of utilities, and equation nodes.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from bnstudio.core.errors import DefinitionError
from bnstudio.core.formats.importer.parsed_network import ParsedFamily, ParsedNetwork, ParsedNode
from bnstudio.core.formats.importer.tables import create_unsupported_builder
from bnstudio.core.model.definitions.base import Domain, FamilyDomains
from bnstudio.core.model.variable_ref import format_slice_name, parse_variable_name
from bnstudio.core.utils import limits
lazy from bnstudio.core.formats.importer.equations import Equation

_DEFAULT_SLICE_COUNT = 10
_SLICE_MARGIN = 200
# The state count assumed for an equation node when its family is checked against the CPT limit.
_NOMINAL_STATE_COUNT = 1000


def can_import_without_unrolling(parsed: ParsedNetwork) -> bool:
    """Return whether `parsed` is static, or has one initial and one transition model."""
    nodes = parsed.nodes.values()
    if not any(node.transition_families for node in nodes):
        is_repeated = [node.temporal_type == "each" for node in nodes]
        return all(is_repeated) or not any(is_repeated)

    for node in nodes:
        if node.temporal_type == "before":
            if not _can_marginalise_into_child(node, nodes):
                return False
        elif (
            node.temporal_type != "each" or node.kind == "sum" or len(node.transition_families) > 1
        ):
            return False
    return True


def _can_marginalise_into_child(node: ParsedNode, nodes: Collection[ParsedNode]) -> bool:
    """Return whether `node` is a root with at most one child, which is temporal and of its kind."""
    children = [child for child in nodes if node.name in child.family.parents]
    if node.family.parents or len(children) > 1:
        return False
    return all(child.kind == node.kind and child.transition_families for child in children)


def unroll_parsed_network(parsed: ParsedNetwork) -> None:
    """Replace each repeated node by one copy for each time slice, laid out from left to right."""
    slice_count = parsed.slice_count or _DEFAULT_SLICE_COUNT
    templates = parsed.nodes
    limits.check_node_count(slice_count * len(templates))
    x_coordinates = [node.centre[0] for node in templates.values() if node.centre] or [0]
    slice_width = max(x_coordinates) - min(x_coordinates) + _SLICE_MARGIN

    parsed.nodes = {}
    for template in templates.values():
        slice_indices: Sequence[int]
        if template.temporal_type == "each":
            slice_indices = range(slice_count)
        elif template.temporal_type == "after":
            slice_indices = [slice_count - 1]
        else:
            slice_indices = [0]
        for slice_index in slice_indices:
            parsed.add_node(_copy_into_slice(template, slice_index, templates, slice_width))

    parsed.add_warning(
        "The model does not repeat in the same way in every slice, so it was unrolled to "
        f"{slice_count} slices"
    )


def _copy_into_slice(
    template: ParsedNode, slice_index: int, templates: Mapping[str, ParsedNode], slice_width: float
) -> ParsedNode:
    """Return the static node that stands for `template` in one slice."""

    def format_unrolled_name(name: str) -> str:
        ref = parse_variable_name(name, templates)
        if templates[ref.name].temporal_type == "each":
            return format_slice_name(ref.name, slice_index - ref.lag)
        return ref.name

    applicable_keys = [key for key in template.transition_families if key <= slice_index]
    family_key = max(applicable_keys, default=0)
    family = template.transition_families.get(family_key, template.family)
    new_names = {parent: format_unrolled_name(parent) for parent in family.parents}

    node = replace(
        template,
        name=format_unrolled_name(template.name),
        family=_rename_parents(family, new_names),
        transition_families={},
        temporal_type="each",
        sum_weights={0: template.sum_weights.get(family_key, ())},
        arc_notes={},
        name_mapping="",
    )
    if template.title:
        slice_suffix = node.name[len(template.name) :]
        node.title += slice_suffix
    if template.centre:
        x, y = template.centre
        node.centre = (x + slice_index * slice_width, y)
    return node


def _rename_parents(family: ParsedFamily, new_names: Mapping[str, str]) -> ParsedFamily:
    """Rename the parents of `family`, in its equation too."""
    builder = family.definition_builder
    if isinstance(builder, Equation):
        parent_names = dict(new_names)
        for identifier, parent in builder.parent_names.items():
            parent_names[identifier] = new_names.get(parent, parent)
        builder = replace(builder, parent_names=parent_names)
    parents = [new_names[parent] for parent in family.parents]
    return family._replace(parents=parents, definition_builder=builder)


def fold_utility_sums(parsed: ParsedNetwork, topological_order: Sequence[str]) -> dict[str, float]:
    """Remove the 'sum' nodes, and return the weight of each of their parents in the total utility.

    Weights multiply along nested sums. A sum without one weight for each parent becomes an
    unsupported utility node.
    """
    total_weights: dict[str, float] = {}
    for name in reversed(topological_order):
        node = parsed.nodes[name]
        if node.kind != "sum":
            continue

        parent_weights = node.sum_weights.get(0, ())
        if len(parent_weights) != len(node.family.parents):
            reason = "It combines utilities by other means than weights."
            node.kind = "utility"
            node.family = ParsedFamily((), create_unsupported_builder(reason))
            continue

        for parent, weight in zip(node.family.parents, parent_weights, strict=True):
            contribution = total_weights.get(name, 1) * float(weight)
            total_weights[parent] = total_weights.get(parent, 0) + contribution
        del parsed.nodes[name]
        parsed.add_warning("This sum of utilities became their weights", name)
        if node.notes:
            parsed.add_note(f"{name}: {node.notes}")
    return total_weights


def convert_gaussian_equations(parsed: ParsedNetwork) -> None:
    """Turn equation nodes into continuous nodes wherever that needs no discretisation."""
    for name in _find_gaussian_equations(parsed.nodes):
        node = parsed.nodes[name]
        if node.scale:
            parsed.add_omission_warning(
                "the intervals of an equation that is exact without them", name
            )
        node.kind = "continuous"
        node.states = ()
        node.scale = None
        node.family = _to_gaussian_family(node.family)
        node.transition_families = {
            key: _to_gaussian_family(family) for key, family in node.transition_families.items()
        }


def _find_gaussian_equations(nodes: Mapping[str, ParsedNode]) -> list[str]:
    """Return the equation nodes that can be continuous, in file order.

    Such a node is linear Gaussian, and all its children and equation parents can be continuous.
    """
    equation_names = {name for name, node in nodes.items() if node.kind == "equation"}
    if not equation_names:
        return []

    gaussian_names = set()
    equation_arcs = []
    for name, node in nodes.items():
        if name in equation_names and all(
            _is_linear_gaussian(family, nodes) for family in node.families
        ):
            gaussian_names.add(name)
        for parent in (*family.parents for family in node.families):
            parent_name = parse_variable_name(parent, nodes).name
            if parent_name in equation_names:
                equation_arcs.append({parent_name, name})

    # An arc out of an equation needs both ends continuous or neither. Iterate to a fixed point.
    previous_count = None
    while len(gaussian_names) != previous_count:
        previous_count = len(gaussian_names)
        gaussian_names -= {*ends for ends in equation_arcs if not ends <= gaussian_names}
    return [name for name in nodes if name in gaussian_names]


def _is_linear_gaussian(family: ParsedFamily, nodes: Mapping[str, ParsedNode]) -> bool:
    """Return whether `family` is linear Gaussian if all its equation parents are continuous."""
    parent_domains = []
    for name in family.parents:
        parent = nodes[parse_variable_name(name, nodes).name]
        if parent.kind == "equation":
            parent_domains.append(Domain(name, (), None, is_continuous=True))
        else:
            parent_domains.append(Domain(name, tuple(parent.states), parent.scale))
    domains = FamilyDomains(tuple(parent_domains), Domain("", (), None, is_continuous=True))
    limits.check_cpt_shape("an equation", (*domains.shape[:-1], _NOMINAL_STATE_COUNT))

    if not isinstance(family.definition_builder, Equation):
        return False
    try:
        family.definition_builder.to_linear_gaussian(domains)
    except DefinitionError:
        return False
    return True


def _to_gaussian_family(family: ParsedFamily) -> ParsedFamily:
    assert isinstance(family.definition_builder, Equation)
    return family._replace(definition_builder=family.definition_builder.to_linear_gaussian)
