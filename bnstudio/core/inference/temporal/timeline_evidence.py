"""The evidence of a temporal query, indexed by node and slice."""

from dataclasses import dataclass

import numpy as np

from bnstudio.core.data.encoding import EncodedDataset
from bnstudio.core.model.evidence import Evidence, Finding, Observed
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray

_MISSING_CODE = -1


@dataclass(frozen=True, eq=False)
class TimelineEvidence:
    """The findings and the data of one sequence, merged.

    Attributes
    ----------
    dataset
        The observations, with one case for each slice of the query.
    other_findings
        The findings that are not observations, keyed by (node name, slice index).
    """

    network: Network
    dataset: EncodedDataset
    other_findings: dict[tuple[str, int], Finding]

    @classmethod
    def encode(
        cls, network: Network, evidence: Evidence, slice_count: int, data: EncodedDataset | None
    ) -> TimelineEvidence:
        """Merge `evidence` with `data` for the first slices. A finding overrides a data value."""
        codes = np.full((len(network), slice_count), _MISSING_CODE, np.int16)
        values = np.full(codes.shape, np.nan) if network.has_continuous_nodes else None
        if data is not None:
            codes[:, : len(data)] = data.codes
            if values is not None:
                values[:, : len(data)] = data.continuous_values

        node_indices = {name: index for index, name in enumerate(network)}
        other_findings: dict[tuple[str, int], Finding] = {}
        for key, finding in evidence.items():
            ref = network.resolve_key(key)
            node = network[ref.name]
            t = ref.slice_index or 0
            cell = (node_indices[ref.name], t)
            if isinstance(finding, Observed):
                # For a continuous node, the code 0 only marks the value as observed.
                codes[cell] = node.get_state_index(finding.state) if node.states else 0
            else:
                codes[cell] = _MISSING_CODE
                other_findings[ref.name, t] = finding
            if values is not None and node.is_continuous:
                values[cell] = float(finding.state) if isinstance(finding, Observed) else np.nan

        warnings = data.warnings if data else ()
        dataset = EncodedDataset(codes, warnings=warnings, continuous_values=values)
        return cls(network, dataset, other_findings)

    @property
    def slice_count(self) -> int:
        """The number of slices of the query, including the forecast."""
        return len(self.dataset)

    def count_known_slices(self) -> int:
        """Return the number of slices up to and including the last one that has evidence."""
        observed_slices = np.flatnonzero(self.dataset.codes.max(axis=0) >= 0)
        last_observed = int(observed_slices.max(initial=-1))
        return 1 + max([last_observed, *(t for _, t in self.other_findings)])

    def build_observations(self) -> dict[str, FloatArray]:
        """Return each node's state code or continuous value in each slice, with NaN if missing."""
        observations = {}
        for index, node in enumerate(self.network.nodes):
            if node.is_continuous and self.dataset.continuous_values is not None:
                observations[node.name] = self.dataset.continuous_values[index]
            else:
                codes = self.dataset.codes[index]
                observations[node.name] = np.where(codes < 0, np.nan, codes)
        return observations
