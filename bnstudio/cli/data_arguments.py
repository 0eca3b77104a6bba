"""The arguments that name a data file and say how to interpret it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path

from bnstudio.cli.option_flags import (
    add_option_flag,
    add_option_flags,
    apply_option_flags,
    get_flag_values,
)
from bnstudio.core import formats
from bnstudio.core.data.settings import ColumnSettings
from bnstudio.core.data.table import DataTable
from bnstudio.core.errors import BnError
from bnstudio.core.learning.options import FitOptions, LearningConfig
from bnstudio.core.project.project import Project
from bnstudio.core.utils.options import replace_options
lazy from bnstudio.core.data.readers import read_table
lazy from bnstudio.core.operations.column_overrides import ColumnOverride, apply_column_overrides

ALL_FIT_OPTIONS = FitOptions.__struct_fields__


def add_data_arguments(
    parser: ArgumentParser,
    fit_options: Iterable[str] = (),
    *,
    is_optional: bool = False,
    uses_weights: bool = True,
    uses_sequences: bool = True,
) -> ArgumentParser:
    """Add the argument DATA and the flags that `read_table_and_config` reads, and return `parser`.

    Parameters
    ----------
    fit_options
        The fields of `FitOptions` that the command has flags for.
    is_optional
        Whether DATA can be omitted. If it is, the command should call `reject_data_flags`.
    uses_weights, uses_sequences
        Whether the command takes ``--weights`` and ``--sequence``.
    """
    parser.add_argument(
        "data",
        metavar="DATA",
        nargs="?" if is_optional else None,
        help="a CSV, TSV, text, xlsx, ARFF or Netica case file",
    )
    parser.set_defaults(weights=None, sequence=None, tier=[])

    group = parser.add_argument_group("data")
    group.add_argument("--settings", metavar="PROJECT", help="use this project's saved options")
    add_option_flags(group, LearningConfig, ("sheet", "header_row"))
    group.add_argument(
        "--ignore", action="append", default=[], metavar="COLUMN", help="leave out this column"
    )
    if uses_weights:
        group.add_argument("--weights", metavar="COLUMN", help="the column of case weights")
    if uses_sequences:
        group.add_argument(
            "--sequence", metavar="COLUMN", help="the column that identifies each row's sequence"
        )
    add_option_flag(group, ColumnSettings, "missing", metavar="CODE")
    add_option_flag(group, ColumnSettings, "decimal", metavar="MARK", choices=(".", ","))

    add_option_flags(parser, FitOptions, fit_options)
    return parser


def read_table_and_config(args: Namespace, project: Project) -> tuple[DataTable, LearningConfig]:
    """Read DATA, and return it with the config that the command's flags specify.

    The flags override the config of the project that ``--settings`` names, or else of `project`.
    """
    if args.settings:
        project = formats.load(args.settings)
    config = project.learning_config.with_data_path(str(Path(args.data).absolute()))
    config = apply_option_flags(args, config)

    table = read_table(args.data, config.sheet, config.header_row)
    # The table's path is "" if DATA is a pipe, which leaves no file to link to.
    config = replace_options(config, path=table.path)
    return table, apply_column_overrides(config, table, _get_column_overrides(args, table))


def reject_data_flags(args: Namespace) -> None:
    """Raise `BnError` if a flag for DATA was given. Call it when DATA was omitted."""
    values = {name: getattr(args, name) for name in ("settings", "ignore", "weights", "sequence")}
    names = [name for name, value in values.items() if value]
    names += [*get_flag_values(args, LearningConfig), *get_flag_values(args, ColumnSettings)]
    if names:
        flag = "--" + names[0].replace("_", "-")
        raise BnError(f"{flag} applies only to a DATA file, and none was given.")


def _get_column_overrides(args: Namespace, table: DataTable) -> list[ColumnOverride]:
    overrides: list[ColumnOverride] = []
    if values_for_all_columns := get_flag_values(args, ColumnSettings):
        overrides += [(name, values_for_all_columns) for name in table.columns]

    overrides += [(name, {"role": "ignore"}) for name in args.ignore]
    if args.weights:
        overrides.append((args.weights, {"role": "weight"}))
    if args.sequence:
        overrides.append((args.sequence, {"role": "sequence"}))

    for tier, text in enumerate(args.tier, start=1):
        overrides += [(name, {"tier": tier}) for name in split_column_names(text, table)]
    return overrides


def split_column_names(text: str, table: DataTable) -> list[str]:
    """Split a comma-separated list of column names, unless the whole of `text` is one."""
    if text in table.columns:
        return [text]
    return [name.strip() for name in text.split(",")]
