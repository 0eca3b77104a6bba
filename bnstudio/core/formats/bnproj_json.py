"""The JSON text of a project file: its layout, and parsing it with line numbers in errors."""

import re
from typing import Any
lazy import json

import msgspec

from bnstudio.core.errors import ParseError

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def parse_json(text: str) -> Any:
    """Return the plain value of `text`. Strings may contain escaped lone surrogates."""
    # msgspec refuses lone surrogates, so it checks the syntax with them masked.
    masked_text, escape_count = _SURROGATE_ESCAPE.subn(r"\\u00", text)
    try:
        value = msgspec.json.decode(masked_text)
        return json.loads(text) if escape_count else value
    except msgspec.ValidationError as error:
        raise ParseError(f"This is not a valid bnstudio project: {error}.") from None
    except msgspec.DecodeError as error:
        if match := re.search(r"(.*) \(byte (\d+)\)", str(error)):
            line_number = text.encode().count(b"\n", 0, int(match[2])) + 1
            raise ParseError(f"{match[1]}.", line_number) from None
        last_line = text.rstrip().count("\n") + 1
        raise ParseError("The project ends unexpectedly. It may be truncated.", last_line) from None
    except RecursionError:
        raise ParseError("This is not a bnstudio project: it is nested too deeply.") from None


def format_inline(value: object) -> str:
    """Return `value` as one line of JSON."""
    try:
        return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    except UnicodeEncodeError:  # For a lone surrogate, Python's escape is also JSON's.
        return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def format_indented(value: Any, indent: str = "") -> str:
    """JSON in which a list or object of plain values takes one line, and any other takes many."""
    members = list(value.values()) if isinstance(value, dict) else value
    if not isinstance(members, list | tuple) or not any(
        isinstance(member, dict | list | tuple) for member in members
    ):
        return format_inline(value)
    inner = indent + "  "
    if isinstance(value, dict):
        lines = (
            f"{inner}{format_inline(key)}: {format_indented(member, inner)}"
            for key, member in value.items()
        )
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(members[0], list) and members[0] and not isinstance(members[0][0], list | str):
        # Rows of numbers are encoded in one call, for speed.
        body = inner + format_inline(members)[1:-1].replace("], [", f"],\n{inner}[")
    else:
        body = ",\n".join(inner + format_indented(member, inner) for member in members)
    return f"[\n{body}\n{indent}]"
