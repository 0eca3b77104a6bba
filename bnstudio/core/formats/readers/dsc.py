"""Reader of MSBN's .dsc, which it rewrites to BIF without changing any line number.

CPT order: each row is labelled with the zero-based indices of its parents' states.

Not supported: whatever the BIF reader does not support.
"""

import re
from typing import override

from bnstudio.core.formats.readers.bif import BifParser
from bnstudio.core.formats.scanner import STRING_PATTERN
from bnstudio.core.model.definitions.base import Domain
from bnstudio.core.project.project import Project

_DSC_SYNTAX = re.compile(
    rf"""(?P<verbatim>{STRING_PATTERN}|//[^\n]*)
    |belief\s+network\s*(?P<network_name>{STRING_PATTERN}|\w*)(?P<brace>\s*\{{)?
    |(?P<prefix>\btype|\bdefault|[])])(?P<prefix_space>\s*)[:=]  # BIF has no separator here.
    |\b(?P<key>\w+)(?=\s*[:=])(?P<key_space>\s*)[:=]             # A property.
    |(?P<block_start>\)\s*\{{\s*)(?=[\d.])                       # Numbers without 'table'.
    """,
    re.VERBOSE,
)


def parse_project(text: str) -> Project:
    """Parse the text of a .dsc file."""
    return _DscParser(_DSC_SYNTAX.sub(_translate_to_bif, text)).parse_project()


def _translate_to_bif(match: re.Match[str]) -> str:
    if match["verbatim"]:
        return match["verbatim"]
    if match["network_name"] is not None:
        body = match["brace"] or " {}"
        return f"network {match['network_name']}{body}"
    if match["prefix"]:
        return f"{match['prefix']}{match['prefix_space']} "
    if match["key"]:
        key = match["key"].replace("name", "label")
        return f"property {key}{match['key_space']}="
    return f"{match['block_start']}table "


class _DscParser(BifParser):
    VARIABLE_KEYWORD = "node"

    @override
    def _build_state_indices(self, parent: Domain) -> dict[str, int]:
        return {str(index): index for index in range(len(parent.states))}
