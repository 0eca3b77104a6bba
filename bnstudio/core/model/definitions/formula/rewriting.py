"""Rewriting a formula so that it keeps its meaning when a parent is removed or changes states."""

from collections.abc import Iterable, Iterator

import numpy as np

from bnstudio.core.errors import FormulaError
from bnstudio.core.model.definitions.base import Domain, FamilyDomains
from bnstudio.core.model.definitions.cpt import normalise_rows
from bnstudio.core.model.definitions.formula.name_resolution import (
    find_compared_state,
    find_state_references,
)
from bnstudio.core.model.definitions.formula.parser import (
    COMPARISON_OPERATORS,
    AstNode,
    quote_node_name,
    quote_state_name,
)
from bnstudio.core.model.definitions.formula.tabulation import FormulaTabulator
from bnstudio.core.model.state_change import StateChange
from bnstudio.core.utils.array_types import FloatArray

type Replacements = dict[AstNode, str]
"""The new text of some tokens, or of whole comparisons between two tokens."""


def apply_replacements(text: str, replacements: Replacements) -> str:
    """Return `text` with the replacements made, keeping its brackets balanced."""
    for node in sorted(replacements, key=lambda node: node.start, reverse=True):
        tokens = node.children or (node,)
        first = tokens[0]
        last = tokens[-1]
        # In `(a) == (b)`, the replaced span has brackets whose partners are outside it.
        removed_text = text[first.end : last.start]
        opening = "(" * removed_text.count("(")
        closing = ")" * removed_text.count(")")
        text = text[: first.start] + opening + replacements[node] + closing + text[last.end :]
    return text


def build_state_replacements(
    tree: AstNode, family: FamilyDomains, name: str, change: StateChange
) -> Replacements:
    """Rename the states of the node `name`. A removed state stays, and becomes an error."""
    replacements = {}
    for node, domain in find_state_references(tree, family):
        if domain.name == name and node.value in change.before:
            new_state = change.map_state(node.value)
            if new_state and new_state != node.value:
                replacements[node] = quote_state_name(new_state)
    return replacements


def marginalise_parent(
    text: str, tree: AstNode, family: FamilyDomains, parent: Domain, probabilities: FloatArray
) -> str:
    """Replace each test of `parent` by a Bernoulli draw, and any other use by its mean."""
    uses = [node for node in tree.walk() if node.matches("name", parent.name)]
    tests = dict(_iter_parent_tests(text, tree, family, parent))
    possible_states = np.flatnonzero(probabilities)
    if tests and len(uses) > 1 and len(possible_states) > 1:
        # Separate draws would make the uses independent, so draw the state once and branch.
        one_hot = np.eye(len(probabilities))
        mixture_text = ""
        for state in possible_states[:-1]:
            draw = _format_draw(probabilities[state] / probabilities[state:].sum())
            branch = marginalise_parent(text, tree, family, parent, one_hot[state])
            mixture_text += f"if {draw} then ({branch}) else "
        last_state = one_hot[possible_states[-1]]
        return mixture_text + marginalise_parent(text, tree, family, parent, last_state)

    if parent.effective_scale:
        mean, _ = parent.effective_scale.compute_mean_and_sd(probabilities)
    else:
        mean = int(probabilities.argmax())
    mean_text = f"({mean:.6g})" if mean < 0 else f"{mean:.6g}"
    test_operands = {*test.children for test in tests}
    replacements = {use: mean_text for use in uses if use not in test_operands}
    for test, truth_values in tests.items():
        replacements[test] = _format_draw(float(truth_values @ probabilities))
    return apply_replacements(text, replacements)


def apply_parent_state_change(
    text: str,
    tree: AstNode,
    family: FamilyDomains,
    parent: Domain,
    change: StateChange,
    weights: FloatArray,
) -> str:
    """Rename the states of `parent`, and expand each comparison whose meaning would change.

    `weights` are the old states' probabilities, with which a merged state satisfies a test.
    """
    replacements = build_state_replacements(tree, family, parent.name, change)
    new_scale = parent.scale.with_state_change(change) if parent.scale else None
    new_parent = Domain(parent.name, change.after, new_scale)
    sources = {index: list(old) for index, old in enumerate(change.source_indices) if old}
    kept_states = {parent.states[index] for old in sources.values() for index in old}

    for test, truth_values in _iter_parent_tests(text, tree, family, parent):
        reference = find_compared_state(test, family)
        if not reference or reference.ast_node.value not in kept_states:
            continue
        expected = np.round(
            [normalise_rows(weights[old]) @ truth_values[old] for old in sources.values()], 12
        )
        operands = (replacements.get(node, text[node.start : node.end]) for node in test.children)
        actual = _evaluate_test(test, operands, new_parent, family)
        if actual is None or (actual[list(sources)] != expected).any():
            new_states = [change.after[index] for index in sources]
            replacements.pop(reference.ast_node, None)
            replacements[test] = _format_state_disjunction(parent.name, new_states, expected)
    return apply_replacements(text, replacements)


def _format_state_disjunction(name: str, states: list[str], probabilities: FloatArray) -> str:
    """Format a test of the node `name` that is true in each state with the given probability."""
    terms = []
    for state, probability in zip(states, probabilities, strict=True):
        if not probability:
            continue
        term = f"{quote_node_name(name)} == {quote_state_name(state)}"
        if probability < 1:
            term += f" and {_format_draw(probability)}"
        terms.append(term)
    return f"({' or '.join(terms) or 'false'})"


def _iter_parent_tests(
    text: str, node: AstNode, family: FamilyDomains, parent: Domain
) -> Iterator[tuple[AstNode, FloatArray]]:
    """Yield each Boolean subtree that depends only on `parent`, with P(true) for each state."""
    scale = parent.effective_scale
    if node.matches("name", parent.name) and scale and scale.is_boolean:
        yield node, scale.finite_bounds[:, 0]
        return
    if (
        node.value in COMPARISON_OPERATORS
        and not any(child.children for child in node.children)
        and any(child.matches("name", parent.name) for child in node.children)
    ):
        operands = (text[child.start : child.end] for child in node.children)
        truth_values = _evaluate_test(node, operands, parent, family)
        if truth_values is not None:
            yield node, truth_values
            return
    for child in node.children:
        yield from _iter_parent_tests(text, child, family, parent)


def _evaluate_test(
    test: AstNode, operands: Iterable[str], parent: Domain, family: FamilyDomains
) -> FloatArray | None:
    """Return P(true) for each state, or None if the test is invalid or needs another parent."""
    text = f" {test.value} ".join(operands)
    try:
        return FormulaTabulator(text, FamilyDomains((parent,), family.child)).compute_means()
    except FormulaError:
        return None


def _format_draw(probability: float) -> str:
    if 0 < probability < 1:
        return f"Bernoulli({probability:.12g})"
    return "true" if probability else "false"
