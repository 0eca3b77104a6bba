"""A formula as a node's definition. Edits to the network rewrite its text."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self, override

import numpy as np

from bnstudio.core.errors import FormulaError
from bnstudio.core.model.definitions.base import Definition, FamilyDomains
from bnstudio.core.model.definitions.cpt import normalise_rows, tabulate
from bnstudio.core.model.state_change import StateChange
from bnstudio.core.utils.array_types import FloatArray
lazy from bnstudio.core.model.definitions.formula import rewriting
lazy from bnstudio.core.model.definitions.formula.name_resolution import (
    find_state_references,
    iter_result_nodes,
)
lazy from bnstudio.core.model.definitions.formula.parser import (
    AstNode,
    parse_formula,
    quote_node_name,
    quote_state_name,
)
lazy from bnstudio.core.model.definitions.formula.tabulation import FormulaTabulator


@dataclass(frozen=True)
class Formula(Definition):
    """An expression over the parents, whose result is a state, a number or a distribution.

    The text may be invalid. The network then stays valid, and withholds the affected beliefs.
    """

    TITLE = "Formula"
    NODE_KINDS = ("chance", "utility")

    text: str

    @classmethod
    @override
    def create_default(cls, family: FamilyDomains) -> Self:
        child = family.child
        if child.states and not child.effective_scale:
            return cls(quote_state_name(child.states[0]))
        terms = [quote_node_name(parent.name) for parent in family.parents if parent.scale]
        return cls(" + ".join(terms) or "0")

    @cached_property
    def syntax_tree(self) -> AstNode:
        """The parsed text, or a single "end" token if it has a syntax error."""
        try:
            return parse_formula(self.text)
        except FormulaError:
            return AstNode("end", "", 0, 0)

    @property
    def referenced_names(self) -> list[str]:
        """The distinct names in the text, in order of appearance."""
        return list(
            dict.fromkeys(node.value for node in self.syntax_tree.walk() if node.kind == "name")
        )

    @override
    def describe(self) -> str:
        return self.text

    @override
    def describe_settings(self) -> str:
        return self.text

    @override
    def check_evaluation(self, family: FamilyDomains) -> None:
        if family.child.states:
            tabulate(self, family)
        else:
            self.compute_utilities(family)

    @override
    def compute_probabilities(self, family: FamilyDomains) -> FloatArray:
        probabilities, out_of_range = FormulaTabulator(self.text, family).compute_probabilities()
        self._out_of_range_fractions[family] = float(out_of_range.max())
        return probabilities

    def get_out_of_range_warning(self, family: FamilyDomains) -> str:
        """Return a warning if 1% or more of a row fell outside the node's states."""
        if (fraction := self._out_of_range_fractions.get(family, 0)) < 0.01:
            return ""
        return (
            f"In some rows {fraction:.0%} of the formula of {family.child.name!r} falls outside "
            "its states, and goes to the nearest."
        )

    @cached_property
    def _out_of_range_fractions(self) -> dict[FamilyDomains, float]:
        return {}

    @override
    def compute_utilities(self, family: FamilyDomains) -> FloatArray:
        return self.get_or_compute(
            family, lambda: FormulaTabulator(self.text, family).compute_means()
        )

    @override
    def depends_on_parent(self, family: FamilyDomains, axis: int) -> bool:
        return family.parents[axis].name in self.referenced_names

    @override
    def uses_scale(self, family: FamilyDomains, name: str) -> bool:
        references = find_state_references(self.syntax_tree, family)
        state_use_count = sum(reference.domain.name == name for reference in references)
        if name == family.child.name:
            use_count = len(list(iter_result_nodes(self.syntax_tree)))
        else:
            use_count = sum(node.matches("name", name) for node in self.syntax_tree.walk())
        return use_count > state_use_count

    @override
    def with_parents_renamed(self, names: Mapping[str, str]) -> Self:
        replacements = {
            node: quote_node_name(names[node.value])
            for node in self.syntax_tree.walk()
            if node.kind == "name" and node.value in names
        }
        return self._with_text(rewriting.apply_replacements(self.text, replacements))

    @override
    def with_parent_marginalised(
        self, family: FamilyDomains, axis: int, weights: FloatArray | None
    ) -> Self:
        probabilities = normalise_rows(np.ones(family.shape[axis]) if weights is None else weights)
        return self._with_text(
            rewriting.marginalise_parent(
                self.text, self.syntax_tree, family, family.parents[axis], probabilities
            )
        )

    @override
    def with_parent_state_change(
        self, family: FamilyDomains, axis: int, change: StateChange, weights: FloatArray | None
    ) -> Self:
        probabilities = np.ones(family.shape[axis]) if weights is None else weights
        return self._with_text(
            rewriting.apply_parent_state_change(
                self.text, self.syntax_tree, family, family.parents[axis], change, probabilities
            )
        )

    @override
    def with_state_change(self, family: FamilyDomains, change: StateChange) -> Self:
        replacements = rewriting.build_state_replacements(
            self.syntax_tree, family, family.child.name, change
        )
        return self._with_text(rewriting.apply_replacements(self.text, replacements))

    def _with_text(self, text: str) -> Self:
        return self if text == self.text else type(self)(text)
