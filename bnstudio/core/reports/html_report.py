"""Rendering of the report as one self-contained HTML page. `operations.report` composes it."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

lazy import jinja2

from bnstudio.core.elicitation.parameter_tables import build_parameter_table
from bnstudio.core.errors import BnError
from bnstudio.core.model.definitions.conversion import get_node_type
from bnstudio.core.model.edits.cpt_rows import find_definition_error
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.project.project import Project
from bnstudio.core.reports.figures import FigureStyle, render_figure
from bnstudio.core.reports.result_view import ResultView, build_table_view
from bnstudio.core.reports.scenarios import describe_findings
from bnstudio.core.utils.tasks import Progress, Task

_MAX_ROWS = 300
_MIN_DEFINITION_ROWS = 8
_MAX_DEFINITION_COLUMNS = 30
_MAX_DEFINITION_CELLS = 300_000  # Shared equally among the nodes.
_FIGURE_STYLE = FigureStyle((760, 300), 1)


class ReportBlock(NamedTuple):
    """A result view in the report, with its row limit and any figure as a data URI."""

    view: ResultView
    max_rows: int
    figure_uri: str = ""


def build_block(
    view: ResultView, max_rows: int = _MAX_ROWS, *, include_figure: bool = False
) -> ReportBlock:
    """Return a block that shows the first `max_rows` rows of `view`."""
    if not include_figure or view.figure_builder is None:
        return ReportBlock(view, max_rows)
    svg = render_figure(view.figure_builder(_FIGURE_STYLE), "svg")
    return ReportBlock(view, max_rows, _encode_data_uri(svg))


def build_error_block(error: BnError) -> ReportBlock:
    """Return a block that shows only the message of `error`."""
    return build_block(build_table_view("", str(error), [], []))


def render_html_report_task(
    project: Project, sections: Mapping[str, Sequence[ReportBlock]], diagram: bytes, template: Path
) -> Task[str]:
    """Return the page: the SVG `diagram`, the non-empty `sections`, and each node's definition."""
    network = project.network
    node_count = len(network.node_variants)
    nodes = []
    for index, node in enumerate(network.node_variants):
        yield Progress(index / node_count)
        definition = _build_definition_block(network, node, _MAX_DEFINITION_CELLS // node_count)
        nodes.append((node, get_node_type(node), definition))

    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    return environment.from_string(template.read_text(encoding="utf-8")).render(
        network=network,
        notes=[note.text for note in project.diagram.notes],
        diagram=_encode_data_uri(diagram),
        evidence=describe_findings(network, project.evidence),
        sections={heading: blocks for heading, blocks in sections.items() if blocks},
        nodes=nodes,
    )


def _encode_data_uri(svg: bytes) -> str:
    """Encode `svg` for an `img` element, which keeps its markup out of the page's DOM."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def _build_definition_block(network: Network, node: Node, max_cells: int) -> ReportBlock:
    """Show a definition as it was entered: a noisy-MAX by its causes, a formula by its text."""
    table = build_parameter_table(network, node.name)
    summary = node.definition.describe_settings()
    warnings = []
    if error := find_definition_error(network, node.name):
        warnings.append(error)
    if node.unreviewed_mask:
        warnings.append("Not reviewed since its structure changed.")
    if table is None:
        return build_block(build_table_view("", summary, [], [], warnings=warnings))

    column_labels = table.column_labels[:_MAX_DEFINITION_COLUMNS]
    if len(column_labels) < len(table.column_labels):
        warnings.append(f"Only the first {_MAX_DEFINITION_COLUMNS} columns are shown.")
    row_indices = table.get_required_row_indices()

    def format_row(position: int) -> list[str]:
        row_index = row_indices[position]
        values = table.rows[row_index, : len(column_labels)]
        return [*table.get_row_labels(row_index), *(f"{value:,.6g}" for value in values)]

    header = [*(heading for heading, _ in table.header_levels), *column_labels]
    view = ResultView("", summary, header, len(row_indices), format_row, warnings=warnings)
    row_budget = max(max_cells // len(header), _MIN_DEFINITION_ROWS)
    return build_block(view, min(row_budget, _MAX_ROWS))
