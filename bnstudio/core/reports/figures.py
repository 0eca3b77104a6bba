"""The size and colours that all figures share, and rendering them to bytes."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

lazy from matplotlib.artist import Artist
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.legend import Legend

from bnstudio.core.utils.file_io import get_image_format, write_bytes
from bnstudio.core.utils.path_types import PathLike

SERIES_COLOURS = ("#3d8bd4", "#e69f00", "#009e73", "#cc79a7")
LINE_STYLES = ("-", "--", "-.", ":")

_METADATA_WITHOUT_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_PRINT_COLOURS = {"surface": "white", "text": "black", "border": "#d5dae1"}


@dataclass(frozen=True)
class FigureStyle:
    """A figure's colours and `size` in logical pixels, each of `pixel_ratio` image pixels."""

    size: tuple[int, int] = (900, 360)
    pixel_ratio: float = 2
    colours: Mapping[str, str] = field(default_factory=lambda: _PRINT_COLOURS)

    def create_figure(self) -> Figure:
        """Create an empty figure with a constrained layout."""
        inches = self.size[0] / 96, self.size[1] / 96
        return Figure(
            inches, 96 * self.pixel_ratio, facecolor=self.colours["surface"], layout="constrained"
        )

    def style_axes(self, axes: Axes, x_label: str, y_label: str, *, show_grid: bool = True) -> None:
        """Label `axes` and apply the colours. The labels are never parsed as mathtext."""
        text_colour = self.colours["text"]
        axes.set_facecolor(self.colours["surface"])
        axes.set_xlabel(
            elide_middle(x_label, self.size[0] // 8),
            color=text_colour,
            fontsize=9,
            parse_math=False,
        )
        axes.set_ylabel(
            elide_middle(y_label, self.size[1] // 7),
            color=text_colour,
            fontsize=9,
            parse_math=False,
        )
        axes.set_axisbelow(True)
        axes.xaxis.get_offset_text().set_color(text_colour)
        axes.tick_params(colors=text_colour, labelsize=8, length=0, which="both")
        axes.yaxis.get_offset_text().set_color(text_colour)
        if show_grid:
            axes.grid(color=self.colours["border"], linewidth=0.6)
        for spine in axes.spines.values():
            spine.set_visible(False)

    def add_side_legend(
        self, axes: Axes, lines: Sequence[Artist], labels: Sequence[str], title: str = ""
    ) -> None:
        """Add a legend to the right of `axes`."""
        legend = axes.legend(
            lines,
            labels,
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            frameon=False,
            title=elide_middle(title, 18),
            alignment="left",
        )
        self._style_legend(legend)

    def add_top_legend(self, axes: Axes, lines: Sequence[Any], labels: Sequence[str]) -> None:
        """Add a legend above the figure, which takes no width from it."""
        self._style_legend(
            axes.figure.legend(
                lines,
                labels,
                loc="outside upper right",
                ncols=max(self.size[0] // 230, 2),
                frameon=False,
                borderpad=0,
                fontsize=8,
            )
        )

    def add_colour_bar(self, axes: Axes, mappable: Any, name: str) -> None:
        """Add a colour bar labelled `name` beside `axes`."""
        bar = axes.figure.colorbar(mappable, ax=axes, aspect=30)
        bar.set_label(
            elide_middle(name, self.size[1] // 7),
            color=self.colours["text"],
            fontsize=9,
            parse_math=False,
        )
        bar.ax.tick_params(colors=self.colours["text"], labelsize=8, length=0)
        bar.ax.spines[:].set_visible(False)

    def _style_legend(self, legend: Legend) -> None:
        for text in (*legend.get_texts(), legend.get_title()):
            text.set(color=self.colours["text"], fontsize=9, parse_math=False)


PRINT_STYLE = FigureStyle()
type FigureBuilder = Callable[[FigureStyle], "Figure"]


def render_figure(figure: Figure, image_format: str = "png") -> bytes:
    """Return the figure as PNG, SVG or PDF data, without a timestamp."""
    buffer = io.BytesIO()
    warnings.filterwarnings("ignore", "Glyph .* missing from font|constrained_layout not applied")
    figure.savefig(buffer, format=image_format, metadata=_METADATA_WITHOUT_DATE.get(image_format))
    return buffer.getvalue()


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write the figure in the format that the extension of `path` names."""
    write_bytes(path, render_figure(figure, get_image_format(path)))


def elide_middle(text: str, max_length: int) -> str:
    """Put `text` on one line and shorten it in the middle, where names differ least often."""
    line = " ".join(text.split())
    if len(line) <= max_length:
        return line
    tail_start = len(line) - (max_length - 1) // 2
    return f"{line[: max_length // 2]}…{line[tail_start:]}"
