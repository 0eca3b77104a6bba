"""Converting a table to a numeric feature matrix, for scikit-learn models and projections."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy from sklearn.compose import make_column_transformer
lazy from sklearn.impute import SimpleImputer
lazy from sklearn.pipeline import make_pipeline
lazy from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bnstudio.core.data.encoding import (
    ColumnSettingsMap,
    encode_table,
    match_columns,
    with_column_nodes,
)
from bnstudio.core.data.table import DataTable
from bnstudio.core.errors import LimitError
from bnstudio.core.model.definitions.linear_gaussian import LinearGaussian
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils.array_types import FloatArray, IntArray

MAX_ENCODED_FEATURES = 2000

_OVERSAMPLED_ROW_COUNT = 20_000
# A leading zero, as in 02134, indicates a code and does not match.
_NUMERIC_STATE = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")


@dataclass(frozen=True)
class FeatureSet:
    """The columns that a model uses as features, and how they are read.

    Attributes
    ----------
    schema
        A network without arcs. It has a continuous node for each numeric feature, and a discrete
        node for each categorical one.
    column_settings
        The settings with which a table's columns are parsed.
    """

    schema: Network
    column_settings: ColumnSettingsMap

    @classmethod
    def from_table(
        cls, table: DataTable, settings: ColumnSettingsMap, categorical_names: Collection[str] = ()
    ) -> FeatureSet:
        """Create a feature for each usable column of `table`.

        Here a column with few distinct numbers, such as ratings from 1 to 5, is numeric too,
        unless its settings, its declared states or `categorical_names` make it categorical.
        """
        inferred_schema = with_column_nodes(table, Network(), settings, continuous=True)
        nodes = []
        for parsed_column, name, _ in match_columns(table, Network(), settings):
            if name not in inferred_schema:
                continue
            node = inferred_schema[name]
            is_type_inferred = (
                parsed_column.settings.role == "auto"
                and not parsed_column.column.declared_states
                and name not in categorical_names
            )
            if is_type_inferred and _has_numeric_states(node):
                node = Node(name, (), (), LinearGaussian([0, 1]))
            nodes.append(node)
        return cls(Network(nodes), settings)

    @property
    def names(self) -> list[str]:
        """The names of the features, in the column order of `extract_matrix`."""
        return list(self.schema)

    @property
    def encoded_names(self) -> list[str]:
        """The names of the output columns of `build_encoder(add_missing_indicator=False)`."""
        nodes = self.schema.nodes
        numeric_names = [node.name for node in nodes if not node.states]
        one_hot_names = [f"{node.name} = {state}" for node in nodes for state in node.states]
        return numeric_names + one_hot_names

    def select_features(self, names: Collection[str]) -> FeatureSet:
        """Return the features called `names`, in that order."""
        return replace(self, schema=Network(self.schema[name] for name in names))

    def extract_matrix(self, table: DataTable) -> FloatArray:
        """Return a (rows, features) array of numbers and state indices, with NaN if missing."""
        dataset = encode_table(table, self.schema, self.column_settings)
        values = np.where(dataset.codes >= 0, dataset.codes, np.nan)
        if dataset.continuous_values is not None:
            for index, node in enumerate(self.schema.nodes):
                if node.is_continuous:
                    values[index] = dataset.continuous_values[index]
        return values.T

    def build_encoder(self, *, standardise: bool = True, add_missing_indicator: bool = True) -> Any:
        """Return an unfitted scikit-learn transformer for the result of `extract_matrix`.

        It imputes numeric features with their mean and centres them. It one-hot encodes the
        categorical features, which follow the numeric ones in its output.

        Parameters
        ----------
        standardise
            Whether to scale numeric features to unit variance.
        add_missing_indicator
            Whether to add columns that indicate missing values.

        Raises
        ------
        LimitError
            If there are more than `MAX_ENCODED_FEATURES` encoded features.
        """
        encoded_count = len(self.encoded_names)
        if encoded_count > MAX_ENCODED_FEATURES:
            raise LimitError(
                f"The columns come to {encoded_count:,} features after one-hot encoding, and the "
                f"limit is {MAX_ENCODED_FEATURES:,}. Leave some columns out."
            )

        numeric_indices = []
        categorical_indices = []
        categories = []
        missing_categories = [np.nan] if add_missing_indicator else []
        for index, node in enumerate(self.schema.nodes):
            if node.states:
                categorical_indices.append(index)
                categories.append([*range(len(node.states)), *missing_categories])
            else:
                numeric_indices.append(index)

        numeric_encoder = make_pipeline(
            SimpleImputer(add_indicator=add_missing_indicator, keep_empty_features=True),
            StandardScaler(with_std=standardise),
        )
        categorical_encoder = OneHotEncoder(
            categories=categories, handle_unknown="ignore", sparse_output=False
        )
        return make_column_transformer(
            (numeric_encoder, numeric_indices), (categorical_encoder, categorical_indices)
        )


def sample_weighted_rows(
    weights: FloatArray, max_rows: int, rng: np.random.Generator, *, oversample: bool = False
) -> IntArray:
    """Return shuffled row indices in proportion to `weights`, for a method that takes no weights.

    This is systematic resampling. With integer weights, a row appears as often as its weight says,
    if `max_rows` allows that. With fractional weights, the sample is as large as the table, or has
    at least 20,000 rows with `oversample`, which approximates them better. It never has more than
    `max_rows` rows.
    """
    if (weights == 1).all():
        return rng.permutation(len(weights))[:max_rows]

    if not (weights % 1).any():
        sample_size = int(weights.sum())
    elif oversample:
        sample_size = max(len(weights), _OVERSAMPLED_ROW_COUNT)
    else:
        sample_size = len(weights)
    sample_size = min(sample_size, max_rows)

    positions = (np.arange(sample_size) + 0.5) * weights.sum() / sample_size
    return rng.permutation(np.searchsorted(weights.cumsum(), positions))


def _has_numeric_states(node: Node) -> bool:
    return len(node.states) > 1 and all(map(_NUMERIC_STATE.fullmatch, node.states))
