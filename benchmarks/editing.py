"""Time edits in the window on hailfinder, munin and ten copies of munin. A display is needed.

Usage: python -m benchmarks.editing
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPointF

import bnstudio as bn
from benchmarks.common import (
    format_measurement,
    get_network_path,
    get_peak_memory_mb,
    print_header,
    print_row,
    tile_network,
)
from benchmarks.driving import open_benchmark_window, stub_file_dialogs, time_action
from bnstudio.gui.main_window import MainWindow

NETWORKS = {"hailfinder": ("hailfinder", 1), "munin": ("munin", 1), "Ten munins": ("munin", 10)}


def iter_steps(window: MainWindow, path: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    """Yield each step's name and action. The code between the yields is not timed."""
    session = window.session
    canvas = window.canvas

    def get_trigger(command_id: str) -> Callable[[], None]:
        return window.commands[command_id].trigger

    def add_node() -> None:
        canvas.insert_palette_item("node", QPointF())
        canvas.inline_editor.finish_editing()

    yield "Open", partial(window.file_commands.open_path, path)
    node = session.document.network.nodes[-1]
    yield "Enter a finding", partial(session.set_finding, node.name, bn.Observed(node.states[0]))
    yield "Select a node", partial(canvas.reveal_node, node)
    yield "Move it", partial(canvas.move_selection, QPointF(10, 0))
    yield "Make its table uniform", get_trigger("uniform")
    yield "Undo that", get_trigger("undo")
    yield "Add a node", add_node
    yield "Save", get_trigger("save")

    session.selection.set_keys([node.id for node in session.document.network.nodes[:50]])
    yield "Copy 50 nodes", window.edit_commands.copy_selection
    yield "Paste them", window.edit_commands.paste_fragment
    yield "Delete them", get_trigger("delete")
    yield "Select all", window.edit_commands.select_all
    yield "Move all", partial(canvas.move_selection, QPointF(10, 0))

    session.selection.clear()
    yield "Lay out", get_trigger("layout")
    yield "Undo the layout", get_trigger("undo")
    for suffix in ("png", "svg"):
        stub_file_dialogs(path.with_suffix(f".{suffix}"))
        yield f"Export {suffix.upper()}", get_trigger("export_picture")


def main() -> None:
    """Print a row for each step, with a column for each network."""
    cells_by_step: defaultdict[str, list[str]] = defaultdict(list)
    with open_benchmark_window() as (window, directory):
        for name, copy_count in NETWORKS.values():
            network = tile_network(bn.load(get_network_path(name)).network, copy_count)
            path = directory / f"{name}{copy_count}.bnproj"
            bn.save(bn.laid_out(bn.Project(network)), path)
            for step, action in iter_steps(window, path):
                time_action(window, lambda: None)  # Drains the events of the untimed code.
                total_ms, max_stall_ms = time_action(window, action)
                cells_by_step[step].append(
                    f"{format_measurement(total_ms)} ({format_measurement(max_stall_ms)})"
                )
            cells_by_step["Peak memory, MB"].append(format_measurement(get_peak_memory_mb()))
            window.session.document.undo_stack.setClean()

    print_header("Milliseconds (longest stall)", *NETWORKS)
    for step, cells in cells_by_step.items():
        print_row(step, *cells)


if __name__ == "__main__":
    main()
