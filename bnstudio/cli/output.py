"""Printing: results to standard output, and progress and warnings to standard error."""

import json
import math
import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TextIO

lazy from tqdm import tqdm

from bnstudio.core.errors import BnError
from bnstudio.core.utils.tasks import Task, run_task
lazy from bnstudio.core.reports.result_view import ResultView

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_COLUMN_SEPARATOR = "  "
_PROGRESS_DELAY_SECONDS = 0.5
_PROGRESS_FORMAT = "{l_bar}{bar}| {remaining}"


def write_stdout(text: str) -> None:
    """Write `text` to standard output. A broken pipe, as `head` causes, is not an error."""
    try:
        _write_and_flush(sys.stdout, text)
    except BrokenPipeError:
        pass
    except OSError as error:
        raise BnError(f"Could not write to standard output. {error.strerror}.") from error


def print_diagnostic(text: str) -> None:
    """Write a line to standard error, ignoring a failure to write it."""
    with suppress(OSError):
        _write_and_flush(sys.stderr, text + "\n")


def print_warnings(warnings: Iterable[str]) -> None:
    """Write each distinct warning to standard error."""
    for warning in dict.fromkeys(warnings):
        print_diagnostic(f"warning: {_escape_control_characters(warning)}")


def print_json(result: dict[str, object]) -> None:
    """Print `result` as one line of strict JSON, in which every number must be finite."""
    print(json.dumps(result, allow_nan=False))


def to_json_number(value: float) -> float | None:
    """Return `value`, or None if it is infinite or NaN, which JSON cannot represent."""
    return value if math.isfinite(value) else None


def print_line(text: str) -> None:
    """Print `text`, escaping every control character except tab."""
    fields = [_escape_control_characters(field) for field in text.split("\t")]
    print("\t".join(fields))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table in left-aligned columns."""
    print("\n".join(format_table(header, rows)))


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """Return the lines of a table in left-aligned columns, with control characters escaped."""
    escaped_rows = [[_escape_control_characters(cell) for cell in row] for row in (header, *rows)]
    column_widths = [max(map(len, column)) for column in zip(*escaped_rows, strict=True)]

    lines = []
    for row in escaped_rows:
        padded_cells = map(str.ljust, row, column_widths, strict=True)
        lines.append(_COLUMN_SEPARATOR.join(padded_cells).rstrip())
    return lines


def print_result(
    options: Namespace, result: Mapping[str, object], lines: Iterable[str], warnings: Sequence[str]
) -> None:
    """Print `result` as JSON if `--json` was given, and otherwise print `lines`.

    The warnings go to standard error in both cases, and also under the JSON key "warnings".
    """
    print_warnings(warnings)
    if options.json:
        print_json({**result, "warnings": warnings})
        return
    for line in lines:
        print_line(line)


def emit_views(
    options: Namespace,
    result: Mapping[str, object],
    views: Sequence[ResultView],
    warnings: Sequence[str] = (),
) -> None:
    """Print `views` as `print_result` does, and write the files that `options` name.

    `--top` limits the rows printed for each view. `--out` saves the whole table of the first view,
    and `--plot` saves the figure of the first view that has one.
    """
    lines = []
    for index, view in enumerate(views):
        if index > 0:
            lines.append("")
        lines.extend(_format_view(view, options.top or None))

    if options.out:
        views[0].save_table(options.out)
    if getattr(options, "plot", None):
        # If no view has a figure, the first one raises the error that says so.
        plotted_view = next((view for view in views if view.figure_builder), views[0])
        plotted_view.save_figure(options.plot)

    view_warnings = [*view.warnings for view in views]
    distinct_warnings = list(dict.fromkeys([*warnings, *view_warnings]))
    print_result(options, result, lines, distinct_warnings)


def run_with_progress[ResultT](task: Task[ResultT]) -> ResultT:
    """Run `task` and return its result, with a progress bar if standard error is a terminal."""
    if not sys.stderr.isatty():
        return run_task(task)

    with tqdm(
        total=1, delay=_PROGRESS_DELAY_SECONDS, leave=False, bar_format=_PROGRESS_FORMAT
    ) as progress_bar:
        return run_task(
            task, lambda progress: progress_bar.update(progress.fraction - progress_bar.n)
        )


def _format_view(view: ResultView, max_rows: int | None) -> list[str]:
    """Return the lines of a view: its summary, its table and the number of rows omitted."""
    rows = list(view.iter_rows(max_rows))
    lines = []
    if view.summary:
        lines.append(view.summary)
    if rows:
        lines.extend(format_table(view.header, rows))
    if len(rows) < view.row_count:
        lines.append(f"and {view.row_count - len(rows):,} more")
    return lines


def _write_and_flush(stream: TextIO, text: str) -> None:
    try:
        stream.write(text)
        stream.flush()
    except OSError:
        # Redirect to the null device, or the flush at exit would fail and change the exit status.
        null_descriptor = os.open(os.devnull, os.O_WRONLY)
        os.dup2(null_descriptor, stream.fileno())
        raise


def _escape_control_characters(text: str) -> str:
    """Escape control characters, so that text from a file cannot send terminal commands."""
    return _CONTROL_CHARACTER.sub(lambda match: repr(match[0]).strip("'"), text)
