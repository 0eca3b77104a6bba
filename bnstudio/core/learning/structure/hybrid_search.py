"""Structure learning for networks that have continuous nodes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import override

import numpy as np

from bnstudio.core.data.encoding import EncodedDataset
from bnstudio.core.inference.hybrid.batch import HybridBatchSolver
from bnstudio.core.learning.options import FitOptions, SearchOptions
from bnstudio.core.learning.structure.gaussian_scores import HybridStructureScorer
from bnstudio.core.learning.structure.learner import StructureLearner
from bnstudio.core.learning.structure.scores import StructureScorer
from bnstudio.core.model.network import Network
from bnstudio.core.utils.tasks import Task, scale_progress


class HybridStructureLearner(StructureLearner):
    """A structure learner with conditional linear Gaussian scores, and one imputation per case."""

    def __init__(
        self,
        network: Network,
        original_network: Network,
        dataset: EncodedDataset,
        search_options: SearchOptions,
        fit_options: FitOptions,
        tiers: Mapping[str, int],
    ) -> None:
        super().__init__(network, original_network, dataset, search_options, fit_options, tiers)
        self._is_continuous = np.array([node.is_continuous for node in network.nodes])
        self._cardinalities = np.maximum(self._cardinalities, 1)

    @override
    def _create_scorer(self, dataset: EncodedDataset, weight_scale: float = 1) -> StructureScorer:
        return HybridStructureScorer(
            dataset,
            self._cardinalities,
            self._search_options,
            self._constraints,
            self._is_continuous,
        )

    @override
    def _replicate_rows(self, unique_rows: EncodedDataset) -> tuple[EncodedDataset, int]:
        return self._dataset, 1

    @override
    def _sample_missing_values_task(
        self, network: Network, dataset: EncodedDataset, rng: np.random.Generator
    ) -> Task[EncodedDataset]:
        """Sample each case's missing values from their joint posterior, by the chain rule.

        Each round samples one value per incomplete case, given those sampled before. The discrete
        values come first, so that the posterior of each continuous value is a single Gaussian.
        """
        assert dataset.continuous_values is not None
        codes = dataset.codes.copy()
        values = dataset.continuous_values.copy()
        dataset = replace(dataset, codes=codes, continuous_values=values)
        sampling_order = np.argsort(self._is_continuous, kind="stable")
        names = list(network)

        while (rows := np.flatnonzero((codes < 0).any(axis=0))).size:
            incomplete_cases = dataset.select_rows(rows)
            solver = HybridBatchSolver(network, incomplete_cases)
            marginals = yield from scale_progress(solver.compute_marginals_task(network))
            is_missing = incomplete_cases.codes[sampling_order] < 0
            next_indices = sampling_order[is_missing.argmax(axis=0)]

            for index in np.unique(next_indices):
                is_next = next_indices == index
                posteriors = np.nan_to_num(marginals[names[index]][is_next])
                if self._is_continuous[index]:
                    means, standard_deviations = posteriors.T
                    values[index, rows[is_next]] = rng.normal(means, standard_deviations)
                    codes[index, rows[is_next]] = 0
                else:
                    thresholds = rng.random((len(posteriors), 1))
                    exceeds_threshold = posteriors.cumsum(axis=1) > thresholds
                    codes[index, rows[is_next]] = exceeds_threshold.argmax(axis=1)

        # A new instance discards the properties that were cached while values were missing.
        return replace(dataset)
