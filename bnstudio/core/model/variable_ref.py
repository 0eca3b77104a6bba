"""References to the variables of a dynamic Bayesian network, and their text form.

- ``Rain`` is ``VariableRef("Rain")``, the node itself.
- ``Rain(t-1)`` has ``lag=1``: the node's value one slice earlier.
- ``Rain[3]`` has ``slice_index=3``: its value in that slice, counted from 0.
- ``Rain(t)`` has ``is_transition=True``: its definition for the later slices.

A node's name can be any text, including one of these forms. That name then denotes the node, and
the lag or transition is written with a prime, as in ``Rain(t-1)'``. A slice never has a prime,
because it is a node's name in the unrolled network: see `Network.resolve_key`.
"""

import re
from collections.abc import Container
from typing import NamedTuple

MAX_LAG = 100

_PRIME = "'"
_SUFFIXED_NAME = re.compile(
    rf"""(?P<name>.+?)
    (?: \(t (?:-(?P<lag>[1-9][0-9]{{0,2}}))? \) {_PRIME}*
      | \[ (?P<slice_index>0|[1-9][0-9]{{0,8}}) \] )""",
    re.DOTALL | re.VERBOSE,
)


class VariableRef(NamedTuple):
    """A node, optionally at a lag, in a slice, or as its transition model (at most one of them)."""

    name: str
    lag: int = 0
    slice_index: int | None = None
    is_transition: bool = False

    @property
    def suffix(self) -> str:
        """The text that follows the node's name. It is empty for the node itself."""
        if self.slice_index is not None:
            return format_slice_name("", self.slice_index)
        if self.lag:
            return f"(t-{self.lag})"
        return "(t)" if self.is_transition else ""

    def format_name(self, node_names: Container[str] = ()) -> str:
        """Return the text form. A lag or transition gets primes until it is not in `node_names`."""
        text = self.name + self.suffix
        if self.lag or self.is_transition:
            while text in node_names:
                text += _PRIME
        return text


def format_slice_name(name: str, slice_index: int) -> str:
    """Return the name of a node in one slice of the unrolled network, such as 'Rain[3]'."""
    return f"{name}[{slice_index}]"


def parse_suffix(text: str) -> VariableRef:
    """Split the last suffix, if any, off `text`, without regard to which nodes exist."""
    match = _SUFFIXED_NAME.fullmatch(text)
    if match is None:
        return VariableRef(text)
    if match["slice_index"]:
        return VariableRef(match["name"], slice_index=int(match["slice_index"]))
    if match["lag"]:
        return VariableRef(match["name"], lag=int(match["lag"]))
    return VariableRef(match["name"], is_transition=True)


def parse_variable_name(text: str, node_names: Container[str]) -> VariableRef:
    """Return what `text` denotes among `node_names`. An exact name takes precedence over a suffix.

    Text that denotes nothing is returned whole, as the name of an unknown node.
    """
    if text in node_names:
        return VariableRef(text)
    ref = parse_suffix(text)
    if ref.name in node_names and ref.format_name(node_names) == text:
        return ref
    return VariableRef(text)
