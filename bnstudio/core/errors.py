"""The exceptions that a user's input can cause. Each message says what is wrong and what to do."""

from collections.abc import Sequence
from os import PathLike

_EXCERPT_RADIUS = 30  # In characters.


class BnError(Exception):
    """The base class of errors for invalid input or a refused request.

    Any other exception that bnstudio raises is a bug.
    """


class ModelError(BnError):
    """An invalid network, or an edit that would make a network invalid."""


class UnknownNodeError(ModelError, KeyError):
    """A name that no node has. It is also a `KeyError`, since a network is a mapping."""

    __str__ = Exception.__str__  # KeyError would put the message in quotes.


class CycleError(ModelError):
    """Arcs that would form a directed cycle.

    Parameters
    ----------
    path
        The names of the nodes along the cycle. It is kept as the attribute `path`.
    """

    def __init__(self, path: Sequence[str]) -> None:
        self.path = tuple(path)
        super().__init__(f"Arcs cannot form a cycle: {' → '.join(path)}.")


class NeedsBinsError(ModelError):
    """An arc from a continuous node to a child that needs it to be discretised first.

    Parameters
    ----------
    parent
        The name of the continuous node. It is kept as the attribute `parent`.
    child
        The name of the node that is not continuous. It is kept as the attribute `child`.
    """

    def __init__(self, parent: str, child: str) -> None:
        self.parent = parent
        self.child = child
        super().__init__(
            f"{parent!r} is continuous, so it can only be a parent of {child!r} once it is "
            "discretised."
        )


class DefinitionError(ModelError):
    """A node definition from which no CPT can be computed.

    The network remains valid, but the posteriors that depend on the node are withheld.
    """


class FormulaError(DefinitionError):
    """A syntax or evaluation error in a formula.

    Parameters
    ----------
    reason
        What is wrong. It is kept as the attribute `reason`.
    text
        The whole formula.
    position
        The zero-based index of the error in `text`. It is kept as the attribute `position`.

    Attributes
    ----------
    excerpt
        The text around the error, with "▸" at `position`.
    """

    def __init__(self, reason: str, text: str, position: int) -> None:
        self.reason = reason
        self.position = position
        text_before = text[max(position - _EXCERPT_RADIUS, 0) : position]
        text_after = text[position : position + _EXCERPT_RADIUS]
        self.excerpt = f"{text_before}▸{text_after}"
        super().__init__(f"{reason} See character {position + 1}: {self.excerpt}")


class EvidenceError(BnError):
    """A finding that is invalid for its node, such as an unknown state."""


class ImpossibleEvidenceError(EvidenceError):
    """Evidence that has probability zero.

    Parameters
    ----------
    message
        The error message.
    conflict
        The names of a minimal set of nodes whose findings are jointly impossible. It is kept as
        the attribute `conflict`.
    """

    def __init__(self, message: str, conflict: Sequence[str]) -> None:
        self.conflict = tuple(conflict)
        super().__init__(message)


class DataError(BnError):
    """A data table that is invalid, or unsuitable for the requested operation."""


class LimitError(BnError):
    """Input that exceeds a documented size limit. It is raised before memory is allocated."""


class ParseError(BnError):
    """Text that cannot be parsed, with the one-based `line` if that is known.

    If the text came from a file, the function that opened it converts this to a `FileError`.
    """

    def __init__(self, message: str, line: int | None = None) -> None:
        self.line = line
        super().__init__(message)


class FileError(BnError):
    """A file that cannot be read or written.

    Parameters
    ----------
    path
        The file. It is kept as the attribute `path`.
    reason
        What is wrong. The message is this, after the path and the line number.
    line
        The one-based line number of the error, if known. It is kept as the attribute `line`.
    """

    def __init__(self, path: str | PathLike[str], reason: str, line: int | None = None) -> None:
        self.path = path
        self.line = line
        location = f"{path}, line {line}" if line else f"{path}"
        super().__init__(f"{location}: {reason}")
