"""The results of solving an influence diagram."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnstudio.core.utils.array_types import FloatArray, IntArray


class PolicyRow(NamedTuple):
    """A policy's entry for one configuration of the decision's parents.

    Attributes
    ----------
    given
        The state of each parent.
    choice
        The optimal option.
    utilities
        The expected utility of each option.
    """

    given: dict[str, str]
    choice: str
    utilities: dict[str, float]


@dataclass(frozen=True, eq=False)
class Policy:
    """The optimal option of a decision for each configuration of its requisite observations.

    Attributes
    ----------
    parent_states
        The states of each requisite observation: a node that is known before the decision and
        can change its optimal option. The last one varies fastest across the configurations.
    options
        The decision's options.
    expected_utilities
        The expectation of the utilities that the decision can affect, of shape
        (configurations, options). The row of an impossible configuration is NaN.
    best_option_indices
        The index of the optimal option in each configuration.
    """

    parent_states: Mapping[str, tuple[str, ...]]
    options: tuple[str, ...]
    expected_utilities: FloatArray
    best_option_indices: IntArray

    def rows(self) -> Iterator[PolicyRow]:
        """Iterate over the policy as a table.

        Yields
        ------
        PolicyRow
            The entry for each configuration that has a positive probability.
        """
        configurations = itertools.product(*self.parent_states.values())
        for states, utilities, best_index in zip(
            configurations, self.expected_utilities, self.best_option_indices, strict=True
        ):
            if not np.isnan(utilities[0]):
                yield PolicyRow(
                    given=dict(zip(self.parent_states, states, strict=True)),
                    choice=self.options[best_index],
                    utilities=dict(zip(self.options, utilities.tolist(), strict=True)),
                )


@dataclass(frozen=True, eq=False)
class DecisionResult:
    """The solution of an influence diagram under some evidence.

    Attributes
    ----------
    expected_utility
        The maximum expected utility, which is the weighted sum of `utilities`.
    utilities
        Each utility node's expected value, before its weight is applied.
    policies
        The optimal policy of each open decision.
    options
        `options[decision][option]` is the expected utility of choosing that option regardless of
        any observation, with the other open decisions optimised.
    """

    expected_utility: float
    utilities: Mapping[str, float]
    policies: Mapping[str, Policy]
    options: Mapping[str, Mapping[str, float]]


class InformationValue(NamedTuple):
    """The expected value of perfect information about one node.

    Attributes
    ----------
    node
        The name of the chance node that would be observed.
    before
        The name of the decision just before which it would be observed.
    value
        The gain in maximum expected utility.
    """

    node: str
    before: str
    value: float
