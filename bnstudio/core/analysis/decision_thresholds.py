"""Decision thresholds: the values of one parameter at which the optimal policy changes.

Under a fixed policy, expected utility times P(evidence) is linear in the parameter. Under the
optimal policy it is the upper envelope of those lines, so intersecting them finds the nearest
breakpoint exactly, after solving the influence diagram a few times.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnstudio.core.analysis.parameters import Parameter
from bnstudio.core.analysis.sensitivity import SensitivityResult
from bnstudio.core.errors import ModelError
from bnstudio.core.model.flat_network import FlatNetwork
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.tasks import Progress, Task, run_task

_BOUND_MARGIN = 1e-7  # As a fraction of the parameter's range.
_OUT_OF_BOUNDS_TOLERANCE = 1e-6
_TIE_TOLERANCE = 1e-11  # As a fraction of the largest total utility.
_MAX_ITERATIONS = 50
_MIN_UTILITY_SCALE = 1e-300


class DecisionThreshold(NamedTuple):
    """A value of one parameter beyond which an optimal decision changes.

    Attributes
    ----------
    parameter : Parameter
        The parameter that is varied.
    at : float
        The parameter's value at the threshold.
    decision : str
        The first decision node whose choice changes.
    was, becomes : str
        The optimal option before and beyond the threshold.
    when : dict of str to str
        The configuration of the decision's parents in which the choice changes.
    """

    parameter: Parameter
    at: float
    decision: str
    was: str
    becomes: str
    when: dict[str, str]

    def describe(self) -> str:
        """Describe the change of decision.

        Returns
        -------
        str
            Text such as "Drill: yes → no, when Result = open".
        """
        text = f"{self.decision}: {self.was} → {self.becomes}"
        if not self.when:
            return text
        condition = ", ".join(f"{name} = {state}" for name, state in self.when.items())
        return f"{text}, when {condition}"


class ThresholdSearch:
    """A solver that optimises the open decisions again as one parameter varies.

    `result` must be the sensitivity of an expected utility. An `index` is a parameter's position
    in `ParameterVector.values`.
    """

    def __init__(self, result: SensitivityResult) -> None:
        function = result.target_function
        if function.influence_diagram is None:
            raise ModelError("A choice can flip only if the target is a decision or a utility.")

        self._function = function
        self._diagram = function.influence_diagram
        self._parameters = function.parameters
        self._log_evidence_derivatives = result.log_evidence_derivatives
        self._policy_slices = {
            name: function.get_cpt_slice(name) for name in self._diagram.open_decisions
        }
        utility_scale = sum(float(np.abs(weights).max()) for _, weights in function.terms)
        self._tie_tolerance = _TIE_TOLERANCE * utility_scale

    def compute_max_expected_utilities(
        self, parameter: Parameter, values: FloatArray
    ) -> FloatArray:
        """Return the maximum expected utility at each of `values`, or NaN if out of bounds."""
        index = parameter.vector_index
        clipped_values = self._clip_to_interior(index, values)
        utilities = [
            self._diagram.compute_expected_utility(self._solve_at(index, value))
            for value in clipped_values
        ]
        tolerances = _OUT_OF_BOUNDS_TOLERANCE * (1 + np.abs(values))
        return np.where(np.abs(clipped_values - values) <= tolerances, utilities, np.nan)

    def find_thresholds(self, index: int) -> list[DecisionThreshold]:
        """Return the nearest threshold, if any, on each side of the parameter's current value."""
        parameters = self._parameters
        bounds = np.array([parameters.lower_bounds[index], parameters.upper_bounds[index]])
        thresholds = [
            self._find_nearest_threshold(index, bound)
            for bound in self._clip_to_interior(index, bounds).tolist()
        ]
        return [threshold for threshold in thresholds if threshold is not None]

    def _find_nearest_threshold(self, index: int, end: float) -> DecisionThreshold | None:
        """Return the first threshold between the parameter's current value and `end`.

        The search starts inside the bounds, so a choice in a parent configuration that only this
        change makes possible counts as a new choice, not as a threshold.
        """
        current_value = float(self._parameters.values[index])
        start = self._clip_to_interior(index, np.array(current_value)).item()
        if start == current_value:
            start_solution = self._function.solver.flat_network
        else:
            start_solution = self._solve_at(index, start)

        alternative = None
        for _ in range(_MAX_ITERATIONS):
            end_solution = self._solve_at(index, end)
            gain = self._compute_regret(end_solution, start_solution)
            if gain <= self._tie_tolerance:
                break
            alternative = end_solution
            loss = max(self._compute_regret(start_solution, end_solution), 0)

            # Move `end` to where the lines of the two policies intersect. The weights are
            # P(evidence) at each end, relative to its current value.
            evidence_slope = self._log_evidence_derivatives[index]
            start_weight = 1 + evidence_slope * (start - current_value)
            end_weight = 1 + evidence_slope * (end - current_value)
            total_regret = loss * start_weight + gain * end_weight
            end = start + (end - start) * loss * start_weight / total_regret

        if alternative is None:
            return None
        return self._build_threshold(index, float(end), start_solution, alternative)

    def _compute_regret(self, solution: FlatNetwork, policy_source: FlatNetwork) -> float:
        """Return the expected utility that `solution` loses with another network's policies."""
        optimal_utility = self._diagram.compute_expected_utility(solution)
        suboptimal = self._replace_policies(solution, policy_source)
        return optimal_utility - self._diagram.compute_expected_utility(suboptimal)

    def _build_threshold(
        self, index: int, value: float, current: FlatNetwork, alternative: FlatNetwork
    ) -> DecisionThreshold | None:
        """Describe the first choice that the current policy reaches and `alternative` changes."""
        function = self._function
        solver = self._diagram.create_exact_solver(self._replace_policies(alternative, current))
        family_marginals, _ = solver.compute_family_marginals(function.evidence_arrays)

        for name, policy_slice in self._policy_slices.items():
            options = function.network[name].states
            shape = (-1, len(options))
            row_probabilities = family_marginals[policy_slice].reshape(shape).sum(axis=1)
            old_policy = current.cpts[policy_slice].reshape(shape)
            new_policy = alternative.cpts[policy_slice].reshape(shape)
            changed_probabilities = row_probabilities * (old_policy != new_policy).any(axis=1)
            if changed_probabilities.any():
                row = int(changed_probabilities.argmax())
                return DecisionThreshold(
                    parameter=self._parameters.get_parameter(index),
                    at=value,
                    decision=name,
                    was=options[old_policy[row].argmax()],
                    becomes=options[new_policy[row].argmax()],
                    when=function.compiled.lowered_network.get_parent_configuration(name, row),
                )
        return None

    def _clip_to_interior(self, index: int, values: FloatArray) -> FloatArray:
        """Keep `values` off the bounds, where the evidence or a policy's row may be impossible."""
        lower = self._parameters.lower_bounds[index]
        upper = self._parameters.upper_bounds[index]
        margin = _BOUND_MARGIN * (upper - lower)
        return np.clip(values, lower + margin, upper - margin)

    def _solve_at(self, index: int, value: float) -> FlatNetwork:
        """Return the network with one parameter set to `value`, and its optimal policies."""
        values = self._parameters.compute_covaried_values(index, value)
        [flat_network] = self._function.build_flat_networks(values[None])
        unsolved = self._replace_policies(flat_network, self._function.compiled.flat_network)
        return self._diagram.apply_optimal_policies(unsolved)

    def _replace_policies(self, flat_network: FlatNetwork, source: FlatNetwork) -> FlatNetwork:
        cpts = flat_network.cpts.copy()
        for policy_slice in self._policy_slices.values():
            cpts[policy_slice] = source.cpts[policy_slice]
        return replace(flat_network, cpts=cpts)


def flips(result: SensitivityResult) -> list[DecisionThreshold]:
    """Find the changes of a single parameter that change an optimal decision.

    A probability is searched from 0 to 1. A utility is searched beyond the range of its table by
    twice the largest absolute utility in the network.

    Parameters
    ----------
    result : SensitivityResult
        The result of `sensitivity` with a decision or a utility node as the target.

    Returns
    -------
    list of DecisionThreshold
        The nearest threshold on each side of each parameter, smallest change first. A utility's
        change is measured relative to the larger of its two values.

    Raises
    ------
    ModelError
        If the target of `result` is not the expected utility.
    """
    return run_task(find_decision_thresholds_task(result))


def find_decision_thresholds_task(result: SensitivityResult) -> Task[list[DecisionThreshold]]:
    """Find the decision thresholds of every parameter. See `flips`."""
    search = ThresholdSearch(result)
    parameters = result.target_function.parameters
    reported_indices = parameters.reported_indices
    indices = reported_indices[parameters.is_in_use[reported_indices]].tolist()

    thresholds = []
    for step, index in enumerate(indices):
        yield Progress(step / len(indices))
        thresholds += search.find_thresholds(index)
    return sorted(thresholds, key=_compute_change_size)


def _compute_change_size(threshold: DecisionThreshold) -> float:
    """Return the absolute change of a probability, or the relative change of a utility."""
    parameter = threshold.parameter
    change = abs(threshold.at - parameter.value)
    if parameter.state:
        return change
    return change / max(abs(parameter.value), abs(threshold.at), _MIN_UTILITY_SCALE)
