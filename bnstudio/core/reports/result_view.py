"""`ResultView`: a result's summary, table and figure, shared by the window, terminal and report."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from bnstudio.core.data.csv_writer import save_rows
from bnstudio.core.errors import FileError
from bnstudio.core.reports.figures import PRINT_STYLE, FigureBuilder, save_figure
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.path_types import PathLike

type ColourRole = Literal["accent", "good", "evidence", "danger", "muted"]


class NodeRowRef(NamedTuple):
    """A node's name, and optionally the index of a row of its CPT."""

    node: str
    row_index: int | None = None


@dataclass(frozen=True)
class CanvasHighlights:
    """The annotations that a result draws on the diagram, by node name.

    Attributes
    ----------
    node_tags
        A short label for each node, with its colour.
    highlighted_arcs
        Pairs of adjacent nodes, in either order.
    arc_strengths
        For each (parent, child), a strength in [0, 1] that sets the arc's width.
    intervals
        For each node, the lower and upper bounds of its states' probabilities.
    """

    caption: str = ""
    node_tags: Mapping[str, tuple[str, ColourRole]] = field(default_factory=dict)
    highlighted_arcs: Set[tuple[str, str]] = frozenset()
    arc_strengths: Mapping[tuple[str, str], float] = field(default_factory=dict)
    intervals: Mapping[str, tuple[FloatArray, FloatArray]] = field(default_factory=dict)


@dataclass(frozen=True)
class ResultView:
    """The presentation of one result.

    Attributes
    ----------
    get_row
        Returns the cells of a row, given its index, so that rows are formatted only when shown.
    figure_builder, get_row_figure_builder
        The figure of the whole result, and that of one row.
    get_node_ref
        Returns the part of the network that a row describes.
    """

    title: str
    summary: str
    header: Sequence[str]
    row_count: int
    get_row: Callable[[int], Sequence[str]]
    figure_builder: FigureBuilder | None = None
    get_row_figure_builder: Callable[[int], FigureBuilder] | None = None
    get_node_ref: Callable[[int], NodeRowRef] | None = None
    highlights: CanvasHighlights = field(default_factory=CanvasHighlights)
    warnings: Sequence[str] = ()

    def iter_rows(self, max_row_count: int | None = None) -> Iterator[Sequence[str]]:
        """Yield the cells of each row, up to `max_row_count`."""
        return map(self.get_row, range(self.row_count)[:max_row_count])

    def save_table(self, path: PathLike) -> None:
        """Write the table as CSV or TSV."""
        save_rows(path, self.header, self.iter_rows())

    def save_figure(self, path: PathLike) -> None:
        """Write the figure as PNG, SVG or PDF, or raise `FileError` if there is none."""
        if self.figure_builder is None:
            raise FileError(path, "This result has no figure.")
        save_figure(self.figure_builder(PRINT_STYLE), path)


def build_table_view(
    title: str, summary: str, header: Sequence[str], rows: Sequence[Sequence[str]], **fields: Any
) -> ResultView:
    """Build a view from formatted `rows`. `fields` are the optional fields of `ResultView`."""
    return ResultView(title, summary, header, len(rows), rows.__getitem__, **fields)
