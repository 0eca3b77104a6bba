"""The result of a query on a dynamic Bayesian network."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.decisions.policies import DecisionResult
from bnstudio.core.inference.hybrid.densities import Density
from bnstudio.core.inference.results import InferenceResult
from bnstudio.core.model.network import Network
from bnstudio.core.model.variable_ref import format_slice_name
from bnstudio.core.utils.array_types import FloatArray, IntArray
lazy from bnstudio.core.data.table import Column, DataTable

PosteriorKind = Literal["smoothed", "filtered"]

_PATH_HEADING = "Path of {}"


@dataclass(frozen=True, eq=False)
class TemporalPosterior:
    """The posterior of each node in each slice.

    The mappings are keyed by node name. A discrete node's marginals have shape (slices, states). A
    continuous node's have shape (slices, 2), for the mean and the standard deviation.

    Attributes
    ----------
    network
        The dynamic Bayesian network.
    slices
        The number of slices.
    known
        The number of slices up to and including the last finding. The rest are a forecast.
    method
        "exact", or the name of the approximate method.
    log_evidence
        The log probability or density of the evidence, if the method gives one.
    filtered
        The marginals given the evidence up to and including each slice.
    smoothed
        The marginals given all the evidence.
    path_codes
        Each discrete node's state indices on the most probable path. If `log_path` is None, as for
        a switching model, each slice is maximised separately.
    log_path
        The log probability of that path.
    decisions
        The solution of the unrolled influence diagram, if the network is one.
    observations
        The observed state index or continuous value in each slice, with NaN if it is missing.
    warnings
        Warnings about the data and from the method.
    stationary_distributions
        Each discrete node's stationary distribution. Empty if the discrete state space is large or
        the network was unrolled.
    """

    network: Network
    slices: int
    known: int
    method: str
    log_evidence: float | None
    filtered: Mapping[str, FloatArray]
    smoothed: Mapping[str, FloatArray]
    path_codes: Mapping[str, IntArray]
    log_path: float | None = None
    decisions: DecisionResult | None = None
    observations: Mapping[str, FloatArray] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    stationary_distributions: Mapping[str, FloatArray] = field(default_factory=dict)

    @property
    def exact(self) -> bool:
        """Whether the marginals come from exact inference."""
        return self.method == "exact"

    @property
    def forecast(self) -> dict[str, FloatArray]:
        """The marginals of the slices after the last finding."""
        return {name: marginals[self.known :] for name, marginals in self.smoothed.items()}

    @property
    def path(self) -> dict[str, list[str]]:
        """Each discrete node's state names on the most probable path."""
        return {
            name: np.array(self.network[name].states, object)[codes].tolist()
            for name, codes in self.path_codes.items()
        }

    def get_marginals(self, kind: PosteriorKind) -> Mapping[str, FloatArray]:
        """Return the smoothed or the filtered marginals."""
        return self.smoothed if kind == "smoothed" else self.filtered

    def to_columns(self, kind: PosteriorKind = "smoothed") -> dict[str, Any]:
        """Return the slice indices, the marginals and the path as columns, keyed by heading."""
        path_columns = {_PATH_HEADING.format(name): states for name, states in self.path.items()}
        return self._build_numeric_columns(kind) | path_columns

    def to_table(self, kind: PosteriorKind = "smoothed") -> DataTable:
        """Return the columns of `to_columns` as a table that shares this posterior's arrays."""
        columns = [
            Column.from_numbers(heading, values)
            for heading, values in self._build_numeric_columns(kind).items()
        ]
        for name, codes in self.path_codes.items():
            columns.append(Column(_PATH_HEADING.format(name), self.network[name].states, codes))
        return DataTable({}, np.arange(self.slices)).with_columns(columns)

    def describe(self) -> str:
        """Summarise the method and, if there is evidence, its probability."""
        beliefs = self.build_slice_beliefs(0)
        sentences = [beliefs.describe()]
        if self.known:
            sentences.append(beliefs.format_evidence_probability())
        return ". ".join(sentence for sentence in sentences if sentence)

    def build_slice_beliefs(self, slice_index: int, kind: PosteriorKind = "smoothed") -> Beliefs:
        """Return the beliefs of one slice, keyed by node names without a slice suffix."""
        decisions = self.decisions
        if decisions is not None:
            decisions = replace(
                decisions,
                utilities=self._select_slice_entries(decisions.utilities, slice_index),
                policies={},
                options=self._select_slice_entries(decisions.options, slice_index),
            )
        marginals = {name: rows[slice_index] for name, rows in self.get_marginals(kind).items()}
        return self._build_beliefs(self.network, marginals, decisions)

    def to_unrolled_beliefs(self, unrolled_network: Network) -> Beliefs:
        """Return the smoothed marginals of all slices as beliefs of `unrolled_network`."""
        marginals = {
            format_slice_name(name, t): rows[t]
            for t in range(self.slices)
            for name, rows in self.smoothed.items()
        }
        return self._build_beliefs(unrolled_network, marginals, decisions=None)

    def _build_numeric_columns(self, kind: PosteriorKind) -> dict[str, Any]:
        columns: dict[str, Any] = {"Slice": np.arange(self.slices)}
        for name, marginals in self.get_marginals(kind).items():
            if states := self.network[name].states:
                headings = [f"P({name}={state})" for state in states]
            else:
                headings = [f"Mean of {name}", f"SD of {name}"]
            columns.update(zip(headings, marginals.T, strict=True))
        return columns

    def _select_slice_entries[Value](
        self, entries: Mapping[str, Value], slice_index: int
    ) -> dict[str, Value]:
        """Return one slice's part of `entries`, with the slice suffix removed from the keys."""
        selected = {}
        for name in self.network:
            unrolled_name = format_slice_name(name, slice_index)
            if unrolled_name in entries:
                selected[name] = entries[unrolled_name]
        return selected

    def _build_beliefs(
        self,
        network: Network,
        marginals: Mapping[str, FloatArray],
        decisions: DecisionResult | None,
    ) -> Beliefs:
        distributions = []
        state_slices = {}
        densities = {}
        offset = 0
        for name, marginal in marginals.items():
            if network[name].states:
                distributions.append(marginal)
                state_slices[name] = slice(offset, offset + len(marginal))
                offset += len(marginal)
            else:
                densities[name] = Density.from_normal(*marginal)

        flat_marginals = np.concatenate(distributions) if distributions else np.empty(0)
        result = InferenceResult(
            self.method, flat_marginals, self.log_evidence, warnings=self.warnings
        )
        return Beliefs(network, state_slices, result, decisions, densities=densities)
