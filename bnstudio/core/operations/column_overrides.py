"""Applying the column settings that a caller gives as keywords or flags to a `LearningConfig`."""

from collections.abc import Iterable, Mapping
from typing import Any

from bnstudio.core.data.table import DataTable
from bnstudio.core.data.table_builder import normalise_cell
from bnstudio.core.learning.options import LearningConfig

type ColumnOverride = tuple[str, Mapping[str, Any]]
"""A column's name, and new values for fields of its `ColumnSettings`."""


def apply_column_overrides(
    config: LearningConfig, table: DataTable, overrides: Iterable[ColumnOverride]
) -> LearningConfig:
    """Return `config` with `overrides` applied in order.

    Names are resolved as by ``table[name]``. Missing-value codes and recoded values may be numbers.
    The discretisation method may be omitted: `edges` implies "edges", and `against` implies
    "supervised".

    Raises
    ------
    BnError
        If `table` lacks a column, or a setting is not valid.
    """
    for name, values in overrides:
        column_name = name if name in table.columns else table[name].name
        config = config.with_column(column_name, **_normalise_column_values(values))
    return config


def _normalise_column_values(values: Mapping[str, Any]) -> dict[str, Any]:
    normalised = dict(values)
    if values.get("missing") is not None:
        normalised["missing"] = [normalise_cell(code) for code in values["missing"]]
    if "recode" in values:
        normalised["recode"] = {
            normalise_cell(old): normalise_cell(new) for old, new in values["recode"].items()
        }

    bins = values.get("bins")
    if isinstance(bins, Mapping):
        normalised["bins"] = {"method": _infer_bin_method(bins), **bins}
    return normalised


def _infer_bin_method(bins: Mapping[str, Any]) -> str:
    if "edges" in bins:
        return "edges"
    if "against" in bins:
        return "supervised"
    return "quantile"
