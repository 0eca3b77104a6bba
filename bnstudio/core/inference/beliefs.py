"""`Beliefs`, the result of a query, indexed by node and state names."""

from collections.abc import Iterator, Mapping, Set

from bnstudio.core.errors import ModelError, UnknownNodeError
from bnstudio.core.inference.decisions.policies import DecisionResult
from bnstudio.core.inference.methods import get_method_title
from bnstudio.core.inference.results import InferenceResult, SamplingReport
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_probability_from_log
lazy from bnstudio.core.inference.hybrid.densities import Density


class Beliefs(Mapping[str, dict[str, float]]):
    """The posteriors of a query: `beliefs[node][state]` is a probability.

    A continuous node maps to "mean" and "sd". A decision maps to the probability with which its
    optimal policy takes each option. Utility nodes and withheld nodes are left out.

    Attributes
    ----------
    method : str
        The name of the method that was used.
    log_evidence : float or None
        The natural logarithm of P(evidence), or None if it is undefined or was not estimated. From
        mean field it is a lower bound.
    report : SamplingReport or IterationReport or None
        The diagnostics of an approximate method.
    decisions : DecisionResult or None
        The expected utility and the policies of an influence diagram.
    withheld_nodes : set of str
        The nodes whose posterior depends on an invalid definition, such as a CPT row that does not
        sum to 1.
    warnings : tuple of str
        The method's warnings, followed by those about invalid definitions.
    """

    def __init__(
        self,
        network: Network,
        state_slices: Mapping[str, slice],
        result: InferenceResult,
        decisions: DecisionResult | None = None,
        withheld_nodes: Set[str] = frozenset(),
        definition_warnings: tuple[str, ...] = (),
        definition_errors: Mapping[str, str] = frozendict(),
        densities: Mapping[str, Density] = frozendict(),
    ) -> None:
        self.network = network
        self.state_slices = state_slices
        self.decisions = decisions
        self.withheld_nodes = withheld_nodes
        self.definition_errors = definition_errors
        self.densities = densities
        self.method, self.marginals, self.log_evidence, self.report, self.method_warnings = result
        self.warnings = self.method_warnings + definition_warnings

    @property
    def exact(self) -> bool:
        """Whether the posteriors come from exact inference."""
        return self.method == "exact"

    def describe(self) -> str:
        """Return one line that names the method, with its diagnostics if it is approximate."""
        if self.exact:
            return "Exact"
        description = f"Approximate. {get_method_title(self.method)}"
        if self.report:
            description += f": {self.report.describe()}"
        return description

    def format_evidence_probability(self) -> str:
        """Format P(evidence) as an equality, a bound or an estimate. Return "" if it is unknown."""
        if self.log_evidence is None:
            return ""
        quantity = "Likelihood" if self.densities else "P(evidence)"
        relation = {"exact": "=", "mean-field": "≥"}.get(self.method, "≈")
        return f"{quantity} {relation} {format_probability_from_log(self.log_evidence)}"

    def get_marginal(self, name: str) -> FloatArray:
        """Return the posterior of a discrete node, in the order of its states."""
        return self.marginals[self._get_state_slice(name)]

    def density(self, name: str) -> Density:
        """Return the posterior density of a continuous node.

        Parameters
        ----------
        name
            The node's name.

        Returns
        -------
        Density
            A mixture of normal distributions.

        Raises
        ------
        UnknownNodeError
            If the node is not continuous, or its posterior is withheld.
        """
        if name not in self.densities or name in self.withheld_nodes:
            raise UnknownNodeError(
                f"{self.network[name].name!r} has no density: it is not continuous, or is withheld."
            )
        return self.densities[name]

    def moments(self, name: str) -> tuple[float, float]:
        """Return the posterior mean and standard deviation of a node.

        Parameters
        ----------
        name
            A continuous node, or one whose states are numbers or intervals.

        Returns
        -------
        mean, sd : float
        """
        node = self.network[name]
        if node.is_continuous:
            density = self.density(name)
            return density.mean, density.sd
        scale = node.domain.effective_scale
        if scale is None:
            raise ModelError(f"The states of {name!r} have no numeric values.")
        return scale.compute_mean_and_sd(self.get_marginal(name))

    def interval(self, name: str) -> tuple[FloatArray, FloatArray] | None:
        """Return the 95% confidence interval of each state's sampled probability.

        Parameters
        ----------
        name
            The node's name.

        Returns
        -------
        tuple of ndarray, or None
            The lower and upper bounds. None if the node is continuous, or no sampler was used.
        """
        if not isinstance(self.report, SamplingReport) or name in self.densities:
            return None
        states = self._get_state_slice(name)
        return self.report.lower_bounds[states], self.report.upper_bounds[states]

    def get_trace(self, name: str) -> FloatArray | None:
        """Return a sampler's running estimate for a node, of shape (chain, checkpoint, state)."""
        if not isinstance(self.report, SamplingReport):
            return None
        return self.report.trace[..., self._get_state_slice(name)]

    def find_widest_interval_node(self) -> str:
        """Return the name of the node with the widest confidence interval."""

        def compute_width(name: str) -> float:
            interval = self.interval(name) if name in self else None
            if interval is None:
                return 0.0
            lower_bounds, upper_bounds = interval
            return float((upper_bounds - lower_bounds).max())

        return max(self or self.state_slices, key=compute_width)

    def __getitem__(self, name: str) -> dict[str, float]:
        if name in self.densities:
            mean, sd = self.moments(name)
            return {"mean": mean, "sd": sd}
        return dict(zip(self.network[name].states, self.get_marginal(name).tolist(), strict=True))

    def __contains__(self, name: object) -> bool:
        has_posterior = name in self.state_slices or name in self.densities
        return has_posterior and name not in self.withheld_nodes

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.network if name in self)

    def __len__(self) -> int:
        return len(self.state_slices) + len(self.densities) - len(self.withheld_nodes)

    def __repr__(self) -> str:
        return f"<Beliefs of {len(self)} nodes. {self.describe()}>"

    def _get_state_slice(self, name: str) -> slice:
        if name in self.withheld_nodes:
            raise UnknownNodeError(
                f"The belief of {name!r} is withheld, because it depends on an invalid definition."
            )
        if name not in self.state_slices:
            raise UnknownNodeError(f"{self.network[name].name!r} has no states.")
        return self.state_slices[name]
