"""A compiled network with its settings, and the caches that its queries share."""

from functools import cached_property

from bnstudio.core.inference.compiled_network import CompiledNetwork, EncodedQuery
from bnstudio.core.inference.exact.junction_tree import JunctionTree
from bnstudio.core.inference.exact.solver import ExactSolver
from bnstudio.core.inference.methods import METHODS, Capability, DiscreteProblem, get_method
from bnstudio.core.inference.settings import InferenceSettings
from bnstudio.core.model.flat_network import FlatNetwork


class InferenceContext:
    """What every query on one static network needs. It is safe to share among threads.

    Attributes
    ----------
    method
        The method that `settings` names, or exact inference if there is no discrete variable.
    uses_junction_tree
        Whether `method` tries exact inference.
    """

    def __init__(self, compiled: CompiledNetwork, settings: InferenceSettings) -> None:
        self.compiled = compiled
        self.network = compiled.network
        self.settings = settings
        self.method = get_method(settings.method)
        if not compiled.lowered_network:
            self.method = METHODS["exact"]
        self.uses_junction_tree = Capability.EXACT in self.method.capabilities
        self._last_reduced: InferenceContext | None = None

    @cached_property
    def junction_tree(self) -> JunctionTree:
        """The junction tree of the lowered network, triangulated on first use."""
        return JunctionTree(self.compiled.flat_network.graph, self.settings.memory)

    @cached_property
    def exact_solver(self) -> ExactSolver:
        """The solver for the network's own CPTs, without interventions."""
        return ExactSolver(self.compiled.flat_network, self.junction_tree)

    def get_exact_solver(self, flat_network: FlatNetwork) -> ExactSolver:
        """Return a solver for `flat_network`, which has this network's graph and any CPTs."""
        if flat_network is self.compiled.flat_network:
            return self.exact_solver
        return ExactSolver(flat_network, self.junction_tree)

    def build_problem(self, query: EncodedQuery) -> DiscreteProblem:
        """Return the network's CPTs with the interventions of `query` applied."""
        flat_network = self.compiled.flat_network
        if query.interventions:
            flat_network = flat_network.with_interventions(query.interventions)
        return DiscreteProblem(flat_network, self.settings, self.get_exact_solver)

    def derive_context(
        self, compiled: CompiledNetwork, settings: InferenceSettings
    ) -> InferenceContext:
        """Return a context that reuses this one's junction tree if the graph is the same."""
        if compiled is self.compiled and settings == self.settings:
            return self
        context = InferenceContext(compiled, settings)
        if (
            "junction_tree" in vars(self)
            and settings.memory == self.settings.memory
            and compiled.flat_network.graph.has_same_structure(self.compiled.flat_network.graph)
        ):
            context.junction_tree = self.junction_tree
        return context

    def derive_reduced_context(
        self, compiled: CompiledNetwork, settings: InferenceSettings
    ) -> InferenceContext:
        """Return the context of a reduced network, reusing the previous reduction's tree."""
        context = (self._last_reduced or self).derive_context(compiled, settings)
        self._last_reduced = context
        return context
