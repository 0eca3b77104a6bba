"""Detection of a network file's format from its text, without importing any reader."""

import re

from bnstudio.core.errors import ParseError

DNE_NETWORK_START = re.compile(r"^[ \t]*bnet\s+\w+\s*[{(]", re.MULTILINE)

# The other patterns are compiled on use, since most files need only a few of them.
_C_COMMENTS = r"(?s)(?:\s++|//[^\n]*+|/\*.*?\*/)*+"
# Everything up to and including the "<" of the root element.
_XML_PROLOGUE = r"(?s)(?:\s++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*+(?:\[.*?\]\s*)?>)*+<"
_PREFIX_PATTERNS = {
    "bnproj": r"\s*\{",
    "readers.xdsl": _XML_PROLOGUE + r"smile\b",
    "readers.pgmx": _XML_PROLOGUE + r"ProbModelXML\b",
    "readers.xmlbif": _XML_PROLOGUE + r"(?i:BIF)\b",
    "readers.dsc": _C_COMMENTS + r"belief\s+network\b",
    "readers.bif": _C_COMMENTS + r"(?i:network|variable|probability)\b",
    "readers.net": (
        r"(?:\s++|%[^\n]*+)*+"
        r"(?:net\s*\{|class\s+\w+\s*(?:%[^\n]*\s*)?\{|(?:discrete\s+|continuous\s+)?node\s+\w+\s*\{)"
    ),
    "readers.uai": r"(?i)(?:\s++|#[^\n]*+)*+(?:BAYES|MARKOV)(?!\S)",
}


def detect_reader(text: str) -> str:
    """Return the name of the module whose `parse_project` reads `text`.

    The name is relative to `bnstudio.core.formats`. Raise `ParseError` if no format matches.
    """
    if _is_gaussian_json(text):
        return "readers.gaussian_json"
    if _is_dne(text):
        return "readers.dne"
    for module_name, pattern in _PREFIX_PATTERNS.items():
        if re.match(pattern, text):
            return module_name
    raise ParseError(
        "This is neither a bnstudio project nor a network in a format that it reads: BIF, GeNIe, "
        "Netica, Hugin, XMLBIF, UAI, MSBN or OpenMarkov."
    )


def _is_gaussian_json(text: str) -> bool:
    """Return whether `text` is JSON with "cpds" and without a project's format number."""
    return bool(
        re.match(r"\s*\{", text)
        and re.search(r'"cpds"\s*:\s*\{', text)
        and not re.search(r'"format"\s*:\s*\d', text)
    )


def _is_dne(text: str) -> bool:
    """Return whether `text` has a `bnet` block after only comments, or after Netica's marker.

    Netica ignores whatever precedes the marker, such as the headers of an email.
    """
    if "bnet" not in text:
        return False
    network_start = DNE_NETWORK_START.search(text)
    if not network_start:
        return False

    preamble = text[: network_start.start()]
    if re.match(_XML_PROLOGUE + r"\w", preamble):  # An XML file that quotes a Netica file.
        return False
    return "~->[DNET-1]->~" in preamble or bool(re.fullmatch(_C_COMMENTS, preamble))
