"""D-separation queries, answered by the Bayes ball algorithm."""

from collections.abc import Iterable, Set

from bnstudio.core.model.evidence import Do, Evidence, Observed
from bnstudio.core.model.network import Network, run_breadth_first_search

BallVisit = tuple[str, bool]
"""A node's name, and whether it was reached from a parent."""


class BayesBall:
    """A traversal of the active trails of a network.

    Parameters
    ----------
    network
        The network to traverse.
    observed
        The nodes whose states are known. They block chains and forks.
    intervened
        The nodes whose incoming arcs are cut.
    findings
        The nodes with a finding of any kind. A collider is open if it is among these or their
        ancestors, which together are `evidence_ancestors`.
    """

    def __init__(
        self, network: Network, observed: Set[str], intervened: Set[str], findings: Iterable[str]
    ) -> None:
        self.network = network
        self.observed = observed
        self.intervened = intervened
        self.evidence_ancestors = run_breadth_first_search(findings, self.get_active_parents)

    @classmethod
    def from_evidence(
        cls, network: Network, evidence: Evidence, ignored_names: Set[str] = frozenset()
    ) -> BayesBall:
        """Return the traversal given `evidence`, without the findings on `ignored_names`.

        An intervention, or a decision with a finding, cuts its incoming arcs even if it is ignored.
        """
        intervened = {
            name
            for name, finding in evidence.items()
            if isinstance(finding, Do) or network[name].kind == "decision"
        }
        observed = {
            name for name, finding in evidence.items() if isinstance(finding, Observed | Do)
        }
        return cls(network, observed - ignored_names, intervened, evidence.keys() - ignored_names)

    def get_active_parents(self, name: str) -> tuple[str, ...]:
        """Return the parents of a node, or none if its incoming arcs are cut."""
        return () if name in self.intervened else self.network[name].parents

    def get_next_visits(self, visit: BallVisit) -> list[BallVisit]:
        """Return the visits that extend an active trail from `visit`, children first."""
        name, from_parent = visit
        is_observed = name in self.observed
        visits = []
        if not is_observed:
            children = self.network.children[name]
            visits += [(child, True) for child in children if child not in self.intervened]

        passes_to_parents = name in self.evidence_ancestors if from_parent else not is_observed
        if passes_to_parents:
            visits += [(parent, False) for parent in self.get_active_parents(name)]
        return visits

    def find_reachable_nodes(self, names: Iterable[str], *, from_parent: bool = False) -> set[str]:
        """Return the nodes on the active trails that start at `names`.

        With `from_parent`, each trail enters its first node as if from an additional parent.
        """
        first_visits = [(name, from_parent) for name in names]
        visits = run_breadth_first_search(first_visits, self.get_next_visits)
        return {name for name, _ in visits}


def find_requisite_observations(
    network: Network,
    observed: Set[str],
    targets: Iterable[str],
    other_findings: Iterable[str],
    intervened: Set[str],
) -> set[str]:
    """Return the `observed` nodes that are d-connected to `targets`, given all other findings."""
    ball = BayesBall(network, observed, intervened, [*observed, *other_findings])
    return ball.find_reachable_nodes(targets) & observed


def find_nodes_affected_by_cpts(
    network: Network, names: Iterable[str], evidence: Evidence
) -> tuple[set[str], bool]:
    """Return the nodes whose posteriors depend on the CPTs of `names`, and whether P(e) does.

    Each CPT acts as one more parent of its node, and this is d-connection from those parents.
    """
    ball = BayesBall.from_evidence(network, evidence)
    active_names = [name for name in names if name not in ball.intervened]
    affected_names = ball.find_reachable_nodes(active_names, from_parent=True) - ball.observed
    affects_evidence = any(name in ball.evidence_ancestors for name in active_names)
    return affected_names, affects_evidence
