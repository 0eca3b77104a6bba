"""Identifiers that other tools accept, and the property from which we restore the real names."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
lazy from urllib.parse import quote, unquote

NAME_MAPPING_PROPERTY = "bnstudio"

_RESERVED_WORDS = frozenset(
    [
        "bnet",
        "class",
        "continuous",
        "data",
        "decision",
        "default",
        "discrete",
        "function",
        "instance",
        "net",
        "network",
        "node",
        "normal",
        "potential",
        "probability",
        "property",
        "states",
        "table",
        "temporal",
        "type",
        "utility",
        "variable",
    ]
)
_MAX_LENGTH = 30  # Netica's limit.
_IDENTIFIER = re.compile(rf"[A-Za-z]\w{{0,{_MAX_LENGTH - 1}}}", re.ASCII)
_COMPARISON_PREFIXES = {"<=": "le_", ">=": "ge_", "≤": "le_", "≥": "ge_", "<": "lt_", ">": "gt_"}


def build_safe_identifiers(
    names: Iterable[str], allowed_pattern: re.Pattern[str] | None = None
) -> dict[str, str]:
    """Map each name to a distinct identifier. Valid names and `allowed_pattern` are unchanged."""
    names = list(names)
    identifiers = {}
    for name in names:
        is_valid = _IDENTIFIER.fullmatch(name) and name not in _RESERVED_WORDS
        if is_valid or (allowed_pattern and allowed_pattern.fullmatch(name)):
            identifiers[name] = name

    used_identifiers = {identifier.lower() for identifier in identifiers}
    for name in names:
        if name in identifiers:
            continue
        stem = _build_stem(name)
        identifier = stem
        count = 1
        while identifier.lower() in used_identifiers:
            count += 1
            identifier = f"{stem}_{count}"
        identifiers[name] = identifier
        used_identifiers.add(identifier.lower())
    return {name: identifiers[name] for name in names}


def _build_stem(name: str) -> str:
    """Transliterate `name` to an ASCII identifier, leaving room for a numeric suffix."""
    text = re.sub(
        "|".join(_COMPARISON_PREFIXES), lambda match: _COMPARISON_PREFIXES[match[0]], name
    )
    text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    text = re.sub(r"[\W_]+", "_", text).strip("_")
    if not text[:1].isalpha() or text in _RESERVED_WORDS:
        text = f"x{text}"
    return text[: _MAX_LENGTH - 6]


def encode_name_mapping(name: str, identifier: str, states: Mapping[str, str]) -> str:
    """Encode "identifier:name" pairs, for the node and then its renamed states.

    `states` maps names to identifiers. The result is empty if nothing was renamed.
    """
    pairs = [(identifier, name)]
    pairs += [(written, state) for state, written in states.items() if written != state]
    if pairs == [(name, name)]:
        return ""
    return ",".join(
        ":".join(quote(text, safe="", errors="backslashreplace") for text in pair) for pair in pairs
    )


def decode_name_mapping(text: str, identifier: str) -> tuple[str, dict[str, str]]:
    """Return the node's real name, and its states' by identifier.

    If another tool has renamed the node since it was exported, its `identifier` is kept.
    """
    pairs = []
    for entry in text.split(","):
        written, _, original = entry.partition(":")
        pairs.append((unquote(written), unquote(original)))
    written_identifier, name = pairs[0]
    if written_identifier != identifier or not name.strip():
        name = identifier
    return name, {written: state for written, state in pairs[1:] if state.strip()}


def escape_property(text: str) -> str:
    """Percent-encode the punctuation and keywords on which BIF parsers fail, even in quotes."""
    return re.sub(
        r'[%=;{}"\\\x00-\x1f]|p(?=robability|roperty)|v(?=ariable)|t(?=able|ype)|d(?=efault)|(?<=/)[/*]',
        lambda match: f"%{ord(match[0]):02X}",
        text,
    )


def unescape_property(text: str) -> str:
    """Invert `escape_property`."""
    return re.sub(r"%([0-7][0-9A-F])", lambda match: chr(int(match[1], 16)), text)
