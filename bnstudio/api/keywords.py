"""Converting the keyword arguments of the public functions on data to a `LearningConfig`.

A public function declares each option that it uses as a keyword parameter that defaults to None,
and passes ``locals()`` to `resolve_learning_inputs` instead of naming every option again.
`tests/api/test_keywords.py` checks the signatures against the option structs.
"""

from collections.abc import Mapping
from typing import Any

from bnstudio.core.data.encoding import EncodedDataset, encode_table
from bnstudio.core.data.table import DataTable
from bnstudio.core.data.table_builder import TableLike, as_table
from bnstudio.core.errors import BnError
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.model.network import Network
from bnstudio.core.operations.column_overrides import apply_column_overrides
from bnstudio.core.utils.options import BaseOptions

type ColumnSettingsLike = Mapping[str, Mapping[str, Any]]
"""Values for fields of `ColumnSettings`, by column name."""


def resolve_learning_inputs(
    data: TableLike, arguments: Mapping[str, Any], *sections: str
) -> tuple[DataTable, LearningConfig]:
    """Return `data` as a table, and the config that a public function's `arguments` specify.

    The config starts as that of the project in the argument `settings`, if there is one. The
    arguments `columns` and `sequence` override its column settings, and those that are named like
    an option in one of `sections`, such as "fit", override that option.
    """
    table = as_table(data)
    project = arguments["settings"]
    config = LearningConfig() if project is None else project.learning_config
    config = config.with_data_path(table.path)

    column_overrides = list((arguments["columns"] or {}).items())
    if sequence_column := arguments.get("sequence"):
        column_overrides.append((sequence_column, {"role": "sequence"}))
    config = apply_column_overrides(config, table, column_overrides)

    for section in sections:
        overrides = get_keyword_values(arguments, type(getattr(config, section)))
        config = config.with_options(section, **overrides)
    return table, config


def resolve_optional_dataset(
    network: Network, data: TableLike | None, arguments: Mapping[str, Any]
) -> EncodedDataset | None:
    """Return `data` encoded for `network`, or None for a function that was called without data.

    Raises
    ------
    BnError
        If there are no data, but an argument says how to interpret them.
    """
    if data is None:
        for name in ("settings", "columns", "sequence"):
            if arguments.get(name):
                raise BnError(f"The argument {name} applies only to data, and none were given.")
        return None

    table, config = resolve_learning_inputs(data, arguments)
    return encode_table(table, network, config.columns)


def get_keyword_values(
    arguments: Mapping[str, Any], options_type: type[BaseOptions]
) -> dict[str, Any]:
    """Return the `arguments` that are fields of `options_type` and are not None."""
    return {
        name: arguments[name]
        for name in options_type.__struct_fields__
        if arguments.get(name) is not None
    }
