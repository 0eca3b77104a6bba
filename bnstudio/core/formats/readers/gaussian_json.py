"""Reader of the JSON in which the linear Gaussian networks of bnlearn's repository are shared.

Parameter order: there are no CPTs. Each node has a variance, and coefficients keyed by parent name.

Not supported: discrete nodes, and so conditional linear Gaussian networks.
"""

import re
from functools import partial

import msgspec
import numpy as np

from bnstudio.core.errors import ParseError
from bnstudio.core.formats.importer.parsed_network import ParsedFamily, ParsedNetwork, ParsedNode
from bnstudio.core.formats.importer.project_builder import build_project
from bnstudio.core.model.definitions.base import FamilyDomains
from bnstudio.core.model.definitions.linear_gaussian import LinearGaussian
from bnstudio.core.project.project import Project

_INTERCEPT_KEY = "(Intercept)"


class _Regression(msgspec.Struct):
    """One node's parameters. A scalar may be written as a list of one number."""

    coefficients: dict[str, tuple[float] | float]
    variance: tuple[float] | float
    parents: list[str] = []


class _Document(msgspec.Struct):
    nodes: list[str]
    cpds: dict[str, _Regression]


def parse_project(text: str) -> Project:
    """Parse the JSON text of a linear Gaussian network."""
    document = _decode_document(text)

    def get_line_number(offset: int) -> int:
        return text.count("\n", 0, offset) + 1

    parsed = ParsedNetwork(get_line_number)
    for name in document.nodes:
        parsed.add_node(ParsedNode(name, _find_key_offset(text, name), "continuous"))
    for name, regression in document.cpds.items():
        node = parsed.get_node(name, _find_key_offset(text, name))
        node.family = ParsedFamily(regression.parents, partial(_build_linear_gaussian, regression))
    return build_project(parsed)


def _decode_document(text: str) -> _Document:
    try:
        return msgspec.json.decode(text, type=_Document)
    except (msgspec.DecodeError, RecursionError) as error:
        line_number = None
        if match := re.search(r"byte (\d+)", str(error)):
            line_number = text.encode().count(b"\n", 0, int(match[1])) + 1
        raise ParseError(f"This is not a Gaussian network: {error}.", line_number) from None


def _find_key_offset(text: str, name: str) -> int:
    """Return the offset of the first use of `name` as a JSON key, or 0."""
    return max(text.find(f'"{name}":'), 0)


def _build_linear_gaussian(regression: _Regression, domains: FamilyDomains) -> LinearGaussian:
    coefficients = regression.coefficients
    if coefficients.keys() != {_INTERCEPT_KEY, *regression.parents}:
        raise ParseError(
            f"{domains.child.name!r} needs an intercept, and a coefficient for each parent."
        )
    slopes = [coefficients[parent] for parent in regression.parents]
    parameters = np.hstack([coefficients[_INTERCEPT_KEY], regression.variance, *slopes])
    is_parent_continuous = [True] * len(regression.parents)
    return LinearGaussian(parameters.reshape(*domains.shape[:-1], -1), is_parent_continuous)
