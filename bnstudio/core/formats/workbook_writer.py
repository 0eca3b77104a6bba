"""Writing a workbook for experts to fill in, with a sheet for each node's parameters."""

import hashlib
import io
import re
from collections.abc import Iterable
from typing import Any

lazy import xlsxwriter
lazy from xlsxwriter.utility import xl_range

from bnstudio.core.data.table_builder import normalise_cell
from bnstudio.core.elicitation.parameter_tables import (
    ParameterTable,
    build_parameter_table,
)
from bnstudio.core.errors import FileError, ModelError
from bnstudio.core.model.network import Network
from bnstudio.core.utils.file_io import get_format_suffix, write_bytes
from bnstudio.core.utils.formatting import format_list, make_unique_name
from bnstudio.core.utils.path_types import PathLike

NODE_HEADING = "Node"
MAX_SHEET_ROWS = 100_000

_MAX_SHEET_COLUMNS = 10_000
_HEADER_ROW = 4
_CELL_FORMATS: dict[str, dict[str, object]] = {
    "bold": {"bold": True},
    "heading": {"bold": True, "bottom": 1},
    "answer": {"border": 1, "border_color": "#d5dae1"},
    "unreviewed": {"border": 1, "border_color": "#d5dae1", "bg_color": "#fff5e0"},
}


def build_elicitation_table(network: Network, name: str) -> ParameterTable | None:
    """Return the table of node `name` if an expert can fill it with probabilities or utilities."""
    node = network[name]
    if node.definition.has_probability_rows or node.kind == "utility":
        return build_parameter_table(network, name)
    return None


def compute_row_hash(labels: Iterable[str], values: Iterable[float]) -> str:
    """Hash a row. A hidden column stores it, so that the reader can detect unedited rows."""
    row = [*map(normalise_cell, labels), *(f"{value:.10g}" for value in values)]
    return "#" + hashlib.blake2s(repr(row).encode(), digest_size=8).hexdigest()


def save_workbook(network: Network, path: PathLike, *, blank: bool = False) -> list[str]:
    """Write a network's parameters as a workbook, which `pool_workbooks` reads back.

    Parameters
    ----------
    network
        The network.
    path
        An .xlsx file.
    blank
        If True, the current values are omitted, so that they do not anchor the experts.

    Returns
    -------
    list of str
        A warning if some tables were too large to include.
    """
    if get_format_suffix(path) != ".xlsx":
        raise FileError(path, "The extension must be .xlsx.")
    tables = []
    oversized_names = []
    for node in network.node_variants:
        table = build_elicitation_table(network, node.name)
        if table is None:
            continue
        if len(table.rows) > MAX_SHEET_ROWS or len(table.column_labels) > _MAX_SHEET_COLUMNS:
            oversized_names.append(node.name)
        else:
            tables.append(table)
    if not tables:
        raise ModelError("The network has no tables to put in a workbook.")

    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        formats = {name: workbook.add_format(fields) for name, fields in _CELL_FORMATS.items()}
        used_titles = {"history"}  # Excel reserves this title, and ignores case.
        for table in tables:
            title = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", table.node.label)[:25].strip() or "Node"
            unique_title = make_unique_name(title.lower(), used_titles)
            used_titles.add(unique_title)
            worksheet = workbook.add_worksheet(
                title if unique_title == title.lower() else unique_title
            )
            _write_heading(worksheet, table, formats)
            _write_rows(worksheet, table, formats, blank)
    write_bytes(path, buffer.getvalue())
    if oversized_names:
        return [f"Left out for their size: {format_list(map(repr, oversized_names))}."]
    return []


def _write_heading(worksheet: Any, table: ParameterTable, formats: dict[str, Any]) -> None:
    """Write the instructions and the header. `write_string` keeps text from becoming a formula."""
    node = table.node
    request = f"what {node.label} is worth"
    if table.has_probabilities:
        request = f"how likely each state of {node.label} is, as 0.3 or 30%"
    instructions = (
        f"In each row, say {request}. Leave a row empty to pass. Shaded rows are not yet reviewed."
    )
    worksheet.write_string(0, 0, NODE_HEADING)
    worksheet.write_string(0, 1, node.name, formats["bold"])
    worksheet.write_string(1, 0, instructions)
    worksheet.write_string(2, 0, node.notes[:30_000])

    columns = [*table.header_levels, *((label, ()) for label in table.column_labels)]
    hash_column = len(columns) + 1
    if table.has_probabilities:
        columns.append(("(sum)", ()))
    for column, (heading, labels) in enumerate(columns):
        worksheet.write_string(_HEADER_ROW, column, heading, formats["heading"])
        max_length = max(map(len, [heading, *labels]))
        worksheet.set_column(column, column, min(max(max_length + 3, 11), 50))
    worksheet.set_column(hash_column, hash_column, None, None, {"hidden": True})
    worksheet.freeze_panes(_HEADER_ROW + 1, 0)


def _write_rows(
    worksheet: Any, table: ParameterTable, formats: dict[str, Any], blank: bool
) -> None:
    """Write each row's labels, values, sum and hash. An unreviewed row's hash ends in "?"."""
    first_column = len(table.header_levels)
    sum_column = first_column + len(table.column_labels)
    unreviewed_flags = table.unreviewed_flags
    for row, values in enumerate(table.rows.tolist()):
        line = _HEADER_ROW + 1 + row
        labels = table.get_row_labels(row)
        for column, label in enumerate(labels):
            worksheet.write_string(line, column, label)
        cell_format = formats["unreviewed" if unreviewed_flags[row] else "answer"]
        worksheet.write_row(
            line, first_column, [None] * len(values) if blank else values, cell_format
        )
        if not blank:
            suffix = "?" if unreviewed_flags[row] else ""
            worksheet.write_string(line, sum_column + 1, compute_row_hash(labels, values) + suffix)
        if table.has_probabilities:
            formula = f"=SUM({xl_range(line, first_column, line, sum_column - 1)})"
            worksheet.write_formula(line, sum_column, formula, None, 0 if blank else sum(values))
