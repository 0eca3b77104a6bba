"""Finding a minimal set of findings that is jointly impossible."""

import bisect
from collections.abc import Callable, Sequence

from bnstudio.core.model.evidence import Do, Evidence


def find_conflicting_findings(
    evidence: Evidence, is_impossible: Callable[[Evidence], bool]
) -> Evidence:
    """Return an impossible subset of `evidence` from which no finding can be removed.

    Removing an intervention restores a CPT, which can create a conflict as well as resolve one.
    Interventions are therefore tested one at a time, alternating with the search among the other
    findings, until the subset stops shrinking.
    """
    interventions = {name: finding for name, finding in evidence.items() if isinstance(finding, Do)}
    observed_names = [name for name in evidence if name not in interventions]

    def is_conflicting(names: list[str]) -> bool:
        return is_impossible({**interventions, **{name: evidence[name] for name in names}})

    previous_size = len(evidence) + 1
    while len(observed_names) + len(interventions) < previous_size:
        previous_size = len(observed_names) + len(interventions)
        observed_names = find_minimal_conflict(observed_names, is_conflicting)
        for name in list(interventions):
            intervention = interventions.pop(name)
            if not is_conflicting(observed_names):
                interventions[name] = intervention

    conflicting_names = {*observed_names, *interventions}
    return {name: finding for name, finding in evidence.items() if name in conflicting_names}


def find_minimal_conflict[ItemT](
    items: Sequence[ItemT], is_conflicting: Callable[[list[ItemT]], bool]
) -> list[ItemT]:
    """Return a minimal conflicting subset of `items`, which must conflict as a whole.

    The last item of the shortest conflicting prefix is necessary. Bisection finds it, and the
    search continues among the items before it.
    """
    necessary: list[ItemT] = []
    candidates = list(items)
    while candidates and not is_conflicting(necessary):
        last_index = bisect.bisect_left(
            range(1, len(candidates)),
            True,
            key=lambda length: is_conflicting(necessary + candidates[:length]),
        )
        necessary.insert(0, candidates[last_index])
        del candidates[last_index:]
    return necessary
