"""Finding an assignment of positive probability, or proving that the evidence is impossible.

This is a constraint satisfaction problem. Each CPT that contains a zero is a *constraint* on its
family, and a variable's *domain* is initially the set of states that the evidence allows.
"""

import numpy as np

from bnstudio.core.errors import EvidenceError
from bnstudio.core.inference.evidence_arrays import EvidenceArrays
from bnstudio.core.model.flat_network import FlatNetwork
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray, compute_offsets
from bnstudio.core.utils.jit.kernel import inline_kernel, kernel

_FEASIBLE, _INFEASIBLE, _BUDGET_EXHAUSTED = range(3)

# The search restarts with a growing budget, which is measured in CPT entries visited.
_MAX_ATTEMPTS = 14
_INITIAL_BUDGET = 2e6
_BUDGET_GROWTH = 1.6
_BUDGET_PER_CPT_ENTRY = 20
_REVISION_OVERHEAD = 10


def is_evidence_possible(flat_network: FlatNetwork, evidence: EvidenceArrays) -> bool:
    """Return whether P(evidence) > 0. Raise `EvidenceError` if the search cannot decide."""
    if flat_network.cpts.all():
        return True
    assignment = find_feasible_assignment(flat_network, evidence, np.random.default_rng(0))
    return assignment is not None


def find_feasible_assignment(
    flat_network: FlatNetwork,
    evidence: EvidenceArrays,
    rng: np.random.Generator,
    *,
    overdispersed: bool = False,
) -> IntArray | None:
    """Return a random state for each variable, such that P(states, evidence) > 0.

    Each state is sampled from the variable's CPT row, restricted to its domain. With
    `overdispersed`, the positive entries of the row are equally likely instead.

    Returns
    -------
    IntArray or None
        State indices, of shape (variables,), or None if the evidence is impossible.

    Raises
    ------
    EvidenceError
        If every attempt exhausts its budget, so that the question remains undecided.
    """
    graph = flat_network.graph
    constraints, constraint_offsets = _index_constraints(flat_network)
    cpts = np.sign(flat_network.cpts) if overdispersed else flat_network.cpts
    states = np.zeros(len(graph.cardinalities), np.int64)

    for attempt in range(_MAX_ATTEMPTS):
        in_domain = evidence.to_dense_likelihoods(graph) > 0
        exponentials = rng.exponential(size=graph.state_offsets[-1])
        budget = _INITIAL_BUDGET * _BUDGET_GROWTH**attempt + _BUDGET_PER_CPT_ENTRY * len(cpts)
        status = _search_assignment(
            *graph, cpts, constraints, constraint_offsets, in_domain, exponentials, budget, states
        )
        if status == _FEASIBLE:
            return states
        if status == _INFEASIBLE:
            return None
    raise EvidenceError(
        "The search found no joint state that is consistent with the evidence, which may be "
        "impossible. Retract some findings, or use the exact method."
    )


def _index_constraints(flat_network: FlatNetwork) -> tuple[IntArray, IntArray]:
    """Return `(constraints, offsets)`, an index from each variable to the constraints on it.

    `constraints[offsets[v]:offsets[v + 1]]` are the CPTs with a zero whose family includes v.
    """
    graph = flat_network.graph
    variable_count = len(graph.cardinalities)
    has_zeros = np.minimum.reduceat(flat_network.cpts, graph.cpt_offsets[:-1]) == 0
    member_cpts = np.repeat(np.arange(variable_count), np.diff(graph.family_offsets))

    is_constrained = has_zeros[member_cpts]
    variables = graph.family_members[is_constrained]
    constraints = member_cpts[is_constrained][np.argsort(variables, kind="stable")]
    return constraints, compute_offsets(np.bincount(variables, minlength=variable_count))


@kernel
def _search_assignment(
    cardinalities: IntArray,
    family_members: IntArray,
    family_offsets: IntArray,
    cpt_offsets: IntArray,
    state_offsets: IntArray,
    topological_order: IntArray,
    cpts: FloatArray,
    constraints: IntArray,
    constraint_offsets: IntArray,
    in_domain: BoolArray,
    exponentials: FloatArray,
    budget: float,
    states: IntArray,
) -> int:
    """Run a backtracking search in topological order that maintains generalised arc consistency.

    The first six arguments are the fields of a `FlatGraph`. `in_domain`, which is overwritten, and
    `exponentials`, which are Exp(1) variates, have shape (states,). Returns `_FEASIBLE` with the
    assignment in `states`, `_INFEASIBLE`, or `_BUDGET_EXHAUSTED`.
    """
    variable_count = len(cardinalities)
    # The trail logs each removal from a domain as (variable, state offset), for backtracking.
    trail = np.empty((len(in_domain), 2), np.int64)
    trail_size_at_depth = np.zeros(variable_count + 1, np.int64)
    pending_cpts = np.empty(variable_count + 1, np.int64)  # A stack of constraints to revise.
    is_pending = np.zeros(variable_count, np.bool_)
    is_supported = np.zeros(len(in_domain), np.bool_)
    pending_count = 0
    trail_size = 0
    propagated_count = 0  # The length of the trail's prefix whose constraints have been pushed.
    depth = 0
    for cpt in constraints:
        if not is_pending[cpt]:
            pending_cpts[pending_count] = cpt
            is_pending[cpt] = True
            pending_count += 1

    while budget > 0:
        # Propagate removals until a fixed point is reached or a domain is empty.
        is_consistent = True
        while is_consistent and (pending_count or propagated_count < trail_size):
            if propagated_count < trail_size:
                variable = trail[propagated_count, 0]
                propagated_count += 1
                domain = in_domain[state_offsets[variable] : state_offsets[variable + 1]]
                is_consistent = True in domain
                first_constraint = constraint_offsets[variable]
                for cpt in constraints[first_constraint : constraint_offsets[variable + 1]]:
                    if not is_pending[cpt]:
                        pending_cpts[pending_count] = cpt
                        is_pending[cpt] = True
                        pending_count += 1
                continue

            pending_count -= 1
            cpt = pending_cpts[pending_count]
            is_pending[cpt] = False
            family = family_members[family_offsets[cpt] : family_offsets[cpt + 1]]
            entries = cpts[cpt_offsets[cpt] : cpt_offsets[cpt + 1]]
            budget -= len(entries) + _REVISION_OVERHEAD
            _mark_supported_states(entries, family, state_offsets, in_domain, is_supported)
            for variable in family:
                for offset in range(state_offsets[variable], state_offsets[variable + 1]):
                    if in_domain[offset] and not is_supported[offset]:
                        trail_size = _remove_state(in_domain, trail, trail_size, variable, offset)

        # Backtrack: undo the last decision, and remove the state that it selected.
        if not is_consistent:
            if depth == 0:
                return _INFEASIBLE
            depth -= 1
            while pending_count:
                pending_count -= 1
                is_pending[pending_cpts[pending_count]] = False
            while trail_size > trail_size_at_depth[depth]:
                trail_size -= 1
                in_domain[trail[trail_size, 1]] = True
            variable = topological_order[depth]
            propagated_count = trail_size
            offset = state_offsets[variable] + states[variable]
            trail_size = _remove_state(in_domain, trail, trail_size, variable, offset)
            continue
        if depth == variable_count:
            return _FEASIBLE

        # Decide the next variable. The argmax of p[x] / Exp(1) is a sample proportional to p.
        variable = topological_order[depth]
        trail_size_at_depth[depth] = trail_size
        start = state_offsets[variable]
        cardinality = cardinalities[variable]
        row = 0
        for parent in family_members[family_offsets[variable] : family_offsets[variable + 1] - 1]:
            row = row * cardinalities[parent] + states[parent]
        best_key = -1.0
        for state in range(cardinality):
            probability = cpts[cpt_offsets[variable] + row * cardinality + state]
            key = probability / exponentials[start + state]
            if in_domain[start + state] and key > best_key:
                best_key = key
                states[variable] = state
        for state in range(cardinality):
            if in_domain[start + state] and state != states[variable]:
                trail_size = _remove_state(in_domain, trail, trail_size, variable, start + state)
        depth += 1
        budget -= cardinality
    return _BUDGET_EXHAUSTED


@inline_kernel
def _mark_supported_states(
    cpt_entries: FloatArray,
    family: IntArray,
    state_offsets: IntArray,
    in_domain: BoolArray,
    is_supported: BoolArray,
) -> None:
    """Set `is_supported` for the states of one family.

    A state is supported if it occurs in a family configuration whose CPT entry is positive and
    whose states are all in their domains.
    """
    configuration = np.empty(len(family), np.int64)  # The state offset of each family member.
    for axis, variable in enumerate(family):
        configuration[axis] = state_offsets[variable]
        for offset in range(state_offsets[variable], state_offsets[variable + 1]):
            is_supported[offset] = False

    for entry in cpt_entries:
        is_feasible = entry > 0
        for axis in range(len(family)):
            is_feasible = is_feasible and in_domain[configuration[axis]]
        if is_feasible:
            for axis in range(len(family)):
                is_supported[configuration[axis]] = True

        # Advance to the next configuration in C order.
        for axis in range(len(family) - 1, -1, -1):
            configuration[axis] += 1
            if configuration[axis] < state_offsets[family[axis] + 1]:
                break
            configuration[axis] = state_offsets[family[axis]]


@inline_kernel
def _remove_state(
    in_domain: BoolArray, trail: IntArray, trail_size: int, variable: int, offset: int
) -> int:
    """Remove the state at `offset` from its domain and log that. Return the new trail size."""
    in_domain[offset] = False
    trail[trail_size, 0] = variable
    trail[trail_size, 1] = offset
    return trail_size + 1
