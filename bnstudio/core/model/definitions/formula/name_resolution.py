"""Resolving which words of a formula are states of a parent or of the node itself."""

from collections.abc import Iterator
from typing import NamedTuple

from bnstudio.core.model.definitions.base import Domain, FamilyDomains
from bnstudio.core.model.definitions.formula.parser import COMPARISON_OPERATORS, AstNode


class StateReference(NamedTuple):
    """A token that names a state of `domain`. The state may not exist."""

    ast_node: AstNode
    domain: Domain


def find_compared_state(node: AstNode, family: FamilyDomains) -> StateReference | None:
    """Return the state in a comparison such as `Smoker == "yes"` or `yes == Smoker`, or None."""
    if not node.children or node.value not in COMPARISON_OPERATORS:
        return None
    parents = {domain.name: domain for domain in family.parents}
    for variable, operand in (node.children, node.children[::-1]):
        if variable.kind == "name" and variable.value in parents:
            parent = parents[variable.value]
            if _is_state(operand, parent, family):
                return StateReference(operand, parent)
    return None


def iter_result_nodes(tree: AstNode) -> Iterator[AstNode]:
    """Yield the subtrees that can be the formula's result: the branches of its conditionals."""
    if tree.matches("call", "if"):
        for branch in tree.children[1:]:
            yield from iter_result_nodes(branch)
    else:
        yield tree


def find_state_references(tree: AstNode, family: FamilyDomains) -> list[StateReference]:
    """Return the states that are compared with a parent, then those that are results."""
    references = []
    for node in tree.walk():
        if reference := find_compared_state(node, family):
            references.append(reference)
    for node in iter_result_nodes(tree):
        if _is_state(node, family.child, family):
            references.append(StateReference(node, family.child))
    return references


def _is_state(node: AstNode, domain: Domain, family: FamilyDomains) -> bool:
    """Return whether `node` is a string, or an unquoted state name that no parent shadows."""
    if node.kind == "text":
        return True
    is_shadowed = any(parent.name == node.value for parent in family.parents)
    return node.kind == "name" and node.value in domain.states and not is_shadowed
